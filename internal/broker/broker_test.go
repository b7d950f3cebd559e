package broker_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"byline/internal/broker"
)

const topic = "articles"

func start(t *testing.T) (context.Context, string) {
	t.Helper()
	b, err := broker.Start("127.0.0.1:0", topic)
	require.NoError(t, err)
	t.Cleanup(b.Close)
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	return ctx, b.Addr()
}

func articles(n int) []string {
	lines := make([]string, n)
	for i := range lines {
		lines[i] = fmt.Sprintf(`{"id":%d,"text":%q}`, i, strings.Repeat("A model-written line of news. ", 60))
	}
	return lines
}

func requireSame(t *testing.T, want, got []string) {
	t.Helper()
	require.Len(t, got, len(want))
	have := map[string]bool{}
	for _, line := range got {
		have[line] = true
	}
	for _, line := range want {
		require.True(t, have[line], "missing: %.40s", line)
	}
}

func TestKcat(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("kcat"); err != nil {
		t.Skip("kcat is not installed, so the broker is not tried with librdkafka")
	}
	lines := articles(2000)
	file := filepath.Join(t.TempDir(), "articles.jsonl")
	require.NoError(t, os.WriteFile(file, []byte(strings.Join(lines, "\n")+"\n"), 0o600))

	for number, codec := range []string{"none", "gzip", "snappy", "lz4", "zstd"} {
		t.Run(codec, func(t *testing.T) {
			t.Parallel()
			ctx, addr := start(t)
			kcat := func(args ...string) []string {
				var stderr strings.Builder
				cmd := exec.CommandContext(ctx, "kcat", append([]string{"-b", addr}, args...)...)
				cmd.Stderr = &stderr
				out, err := cmd.Output()
				require.NoError(t, err, stderr.String())
				return strings.Split(strings.TrimSuffix(string(out), "\n"), "\n")
			}
			kcat("-P", "-t", topic, "-z", codec, "-l", file)
			requireSame(t, lines, kcat("-C", "-e", "-t", topic))
			requireSame(t, lines, kcat("-G", "readers", "-X", "auto.offset.reset=earliest", "-e", topic))

			// librdkafka quietly stops compressing if it doubts the broker.
			client, err := kgo.NewClient(kgo.SeedBrokers(addr), kgo.ConsumeTopics(topic))
			require.NoError(t, err)
			defer client.Close()
			records := client.PollFetches(ctx).Records()
			require.NotEmpty(t, records)
			assert.EqualValues(t, number, records[0].Attrs.CompressionType())
		})
	}
}

func TestGoClients(t *testing.T) {
	t.Parallel()
	ctx, addr := start(t)
	lines := articles(200)

	writer := &kafka.Writer{Addr: kafka.TCP(addr), Topic: topic, RequiredAcks: kafka.RequireAll, BatchTimeout: time.Millisecond}
	defer writer.Close()
	var messages []kafka.Message
	for _, line := range lines[:100] {
		messages = append(messages, kafka.Message{Value: []byte(line)})
	}
	require.NoError(t, writer.WriteMessages(ctx, messages...))

	client, err := kgo.NewClient(kgo.SeedBrokers(addr), kgo.DefaultProduceTopic(topic), kgo.ConsumeTopics(topic), kgo.ConsumerGroup("franz-go"))
	require.NoError(t, err)
	defer client.Close()
	for _, line := range lines[100:] {
		require.NoError(t, client.ProduceSync(ctx, kgo.StringRecord(line)).FirstErr())
	}

	var got []string
	for len(got) < len(lines) {
		fetches := client.PollFetches(ctx)
		require.NoError(t, fetches.Err())
		fetches.EachRecord(func(r *kgo.Record) { got = append(got, string(r.Value)) })
	}
	requireSame(t, lines, got)

	reader := kafka.NewReader(kafka.ReaderConfig{Brokers: []string{addr}, Topic: topic, GroupID: "kafka-go", MaxWait: 2 * time.Second})
	defer reader.Close()
	for got = nil; len(got) < len(lines); {
		m, err := reader.ReadMessage(ctx)
		require.NoError(t, err)
		got = append(got, string(m.Value))
	}
	requireSame(t, lines, got)
}

func TestAddressInUse(t *testing.T) {
	t.Parallel()
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer ln.Close()
	_, err = broker.Start(ln.Addr().String())
	require.ErrorContains(t, err, "choose another host:port")
}
