package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"byline/config"
	"byline/consumer"
	"byline/ensemble"
	"byline/internal/article"
	"byline/internal/broker"
)

// asProgram makes the test binary act as byline, so that tests can signal a real process.
const asProgram = "TEST_AS_BYLINE"

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
	}
	os.Exit(m.Run())
}

// platform is a broker and a client that writes articles and reads all that comes of them.
type platform struct {
	*kgo.Client
	addr string
	read map[string][]*kgo.Record
}

func newPlatform(t *testing.T) *platform {
	t.Helper()
	kafka := config.Defaults[config.Kafka]()
	b, err := broker.Start("127.0.0.1:0", kafka.Topics()...)
	require.NoError(t, err)
	t.Cleanup(b.Close)
	client, err := kgo.NewClient(kgo.SeedBrokers(b.Addr()), kgo.DefaultProduceTopic("articles"), kgo.ConsumeTopics(kafka.OutputTopics()...))
	require.NoError(t, err)
	t.Cleanup(client.Close)
	return &platform{client, b.Addr(), map[string][]*kgo.Record{}}
}

func (p *platform) await(t *testing.T, topic string, n int) []*kgo.Record {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	for len(p.read[topic]) < n {
		fetches := p.PollFetches(ctx)
		require.NoError(t, fetches.Err(), "%d of %d records on %s", len(p.read[topic]), n, topic)
		fetches.EachRecord(func(r *kgo.Record) { p.read[r.Topic] = append(p.read[r.Topic], r) })
	}
	return p.read[topic]
}

// startWorker returns a function that sends SIGTERM, requires a clean exit and gives the log.
func (p *platform) startWorker(t *testing.T, env ...string) (stop func() string) {
	t.Helper()
	var log bytes.Buffer
	cmd := exec.CommandContext(t.Context(), os.Args[0], "run", "--brokers", p.addr, "--log-level", "debug")
	cmd.Env, cmd.Stderr = append(os.Environ(), append(env, asProgram+"=1")...), &log
	require.NoError(t, cmd.Start())
	return func() string {
		require.NoError(t, cmd.Process.Signal(syscall.SIGTERM))
		require.NoError(t, cmd.Wait(), &log)
		return log.String()
	}
}

func TestRunGivesScoresVerdictsOnceEachAcrossARestart(t *testing.T) {
	p, sample := newPlatform(t), sampleRows(t)
	var rows []row
	var records []*kgo.Record
	for i := range 120 {
		rows = append(rows, row{ID: fmt.Sprint("a", i), Text: sample[i%len(sample)].Text})
		records = append(records, kgo.KeyStringRecord(rows[i].ID, encodeLines(t, rows[i])))
	}
	require.NoError(t, p.ProduceSync(t.Context(), append(records, kgo.KeyStringRecord("bad", "{Eastmere"))...).FirstErr())

	stop := p.startWorker(t)
	p.await(t, "verdicts", 1)
	log := stop()
	stop = p.startWorker(t)
	want, flagged := map[string]ensemble.Verdict{}, 0
	for i, v := range score(t, rows...) {
		v.Source = &ensemble.Source{Topic: "articles", Partition: int(records[i].Partition), Offset: records[i].Offset}
		want[v.ID] = v
		if v.Flagged() {
			flagged++
		}
	}
	got := map[string]ensemble.Verdict{}
	for _, r := range p.await(t, "verdicts", len(rows)) {
		require.NotContains(t, got, string(r.Key), "a second verdict")
		got[string(r.Key)] = decodeLines[ensemble.Verdict](t, string(r.Value))[0]
	}
	assert.Equal(t, want, got)
	assert.Len(t, p.await(t, "verdicts.flagged", flagged), flagged)
	assert.Equal(t, "{Eastmere", string(p.await(t, "articles.dead-letter", 1)[0].Value))
	assert.NotContains(t, log+stop(), "Eastmere")
}

func TestRunNamesArticlesWithoutAnIDAndTracesThem(t *testing.T) {
	var mu sync.Mutex
	var exported []byte
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		exported = append(exported, body...)
	}))
	defer collector.Close()

	const traceID = "30313233343536373839616263646566" // "0123456789abcdef" in the exported bytes
	p, value := newPlatform(t), encodeLines(t, row{Text: sampleRows(t)[1].Text})
	keyed, binary := kgo.KeyStringRecord("the-key", value), kgo.KeyStringRecord("\xff\x01", value)
	keyed.Headers = []kgo.RecordHeader{{Key: "traceparent", Value: []byte("00-" + traceID + "-00f067aa0ba902b7-01")}}
	require.NoError(t, p.ProduceSync(t.Context(), keyed, binary).FirstErr())

	stop := p.startWorker(t, "OTEL_EXPORTER_OTLP_ENDPOINT="+collector.URL)
	ids := map[string]string{}
	for _, r := range p.await(t, "verdicts", 2) {
		var v ensemble.Verdict
		require.NoError(t, json.Unmarshal(r.Value, &v))
		ids[string(r.Key)] = v.ID
		assert.Equal(t, v.ID == "the-key", strings.Contains(fmt.Sprintf("%s", r.Headers), traceID))
	}
	stop()
	assert.Equal(t, map[string]string{"the-key": "the-key", "\xff\x01": fmt.Sprintf("articles:%d:%d", binary.Partition, binary.Offset)}, ids)

	mu.Lock()
	defer mu.Unlock()
	for _, part := range []string{"0123456789abcdef", "normalise", "tokenise", "infer", "stack"} {
		assert.Contains(t, string(exported), part)
	}
	assert.NotContains(t, string(exported), "Eastmere")
}

// A process loads the library once, so this needs one of its own.
func TestALibraryThatIsNotONNXRuntimeGetsTheRemedy(t *testing.T) {
	for _, library := range []string{"absent.so", "libm.so.6"} {
		cmd := exec.CommandContext(t.Context(), os.Args[0], "score", "--onnxruntime", library, "-")
		cmd.Env = append(os.Environ(), asProgram+"=1")
		output, err := cmd.CombinedOutput()
		require.Error(t, err)
		assert.Contains(t, string(output), "run `make build`, or point --onnxruntime")
	}
}

func TestOddPayloadsGetAVerdictOrARejection(t *testing.T) {
	decoder, err := article.NewDecoder(config.Defaults[config.Input](), nil)
	require.NoError(t, err)
	d, err := openDetector(t.Context(), config.Defaults[config.Scorer]())
	require.NoError(t, err)
	defer d.Close()
	machine := sampleRows(t)[1].Text
	payload := func(text string) string { return encodeLines(t, row{Text: text}) }

	for name, c := range map[string]struct{ value, want string }{
		"BOM":           {"\ufeff" + payload(machine), ensemble.AI},
		"NUL":           {payload("Sport.\x00" + machine), ensemble.AI},
		"invalid UTF-8": {strings.Replace(payload(machine), "Saturday", "Sat\xffurday", 1), ensemble.AI},
		"emoji":         {payload(machine + " ⚽🎉"), ensemble.AI},
		"right to left": {payload(strings.Repeat("افتتحت البلدية الجسر الجديد صباح الخميس. ", 20)), ensemble.UnsupportedLanguage},
		"no spaces":     {payload(strings.Repeat("x", 1<<20)), ensemble.TooShort},
		"no text":       {`{"id": 1}`, article.CauseNoText},
	} {
		answer, err := processor{decoder: decoder, detector: d}.Process(t.Context(), consumer.Record{Value: []byte(c.value)})
		if rejection, ok := errors.AsType[*consumer.Rejection](err); ok {
			assert.Equal(t, c.want, rejection.Cause, name)
			continue
		}
		require.NoError(t, err, name)
		v := decodeLines[ensemble.Verdict](t, string(answer.Value))[0]
		assert.Equal(t, c.want, cmp.Or(v.Reason, v.Label), name)
		assert.Equal(t, v.Label == ensemble.Abstain, answer.Unscored, name)
	}
}

// ONNX Runtime's telemetry, which is on by default, starts by storing a device id.
func TestScoringLeavesNothingInTheHomeFolder(t *testing.T) {
	home := t.TempDir()
	cmd := exec.CommandContext(t.Context(), os.Args[0], "score", "samples.jsonl")
	cmd.Env = []string{asProgram + "=1", "HOME=" + home}
	require.NoError(t, cmd.Run())
	left, err := os.ReadDir(home)
	require.NoError(t, err)
	assert.Empty(t, left)
}
