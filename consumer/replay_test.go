package consumer_test

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"byline/config"
	"byline/consumer"
)

type tallies = map[string]*consumer.Tally

func (r *rig) tryReplay(ctx context.Context, opts config.Replay) (tallies, error) {
	return consumer.Replay(ctx, r.cfg, opts, slog.New(slog.NewTextHandler(r.t.Output(), &slog.HandlerOptions{Level: slog.LevelError})))
}

func (r *rig) replay(causes ...string) tallies {
	r.t.Helper()
	got, err := r.tryReplay(r.ctx(), config.Replay{Causes: causes})
	require.NoError(r.t, err)
	return got
}

// letter returns a dead letter for partition 0 of the input. Further headers,
// as name, value, override the usual ones.
func (r *rig) letter(cause, value string, headers ...string) *kgo.Record {
	record := &kgo.Record{Topic: r.cfg.DeadLetterTopic, Value: []byte(value)}
	usual := []string{consumer.HeaderCause, cause, consumer.HeaderTopic, r.input, consumer.HeaderPartition, "0", consumer.HeaderOffset, "0"}
	for pair := range slices.Chunk(append(usual, headers...), 2) {
		record.Headers = append(record.Headers, kgo.RecordHeader{Key: pair[0], Value: []byte(pair[1])})
	}
	return record
}

func (r *rig) briefs(topic string) (values []string) {
	for _, record := range r.read(topic) {
		values = append(values, brief(record.Value))
	}
	return values
}

func TestReplayRestoresOriginalsOnceWhileTheyFailAgain(t *testing.T) {
	t.Parallel()
	r := bareBroker(t)
	r.createTopic(r.cfg.DeadLetterTopic, partitions, "max.message.bytes", "4000")
	r.withTopics(r.cfg.DeadLetterTopic)
	own := []kgo.RecordHeader{{Key: "desk", Value: []byte("sport")}, {Key: "desk", Value: []byte("news")}}
	originals := []*kgo.Record{
		{Partition: 0, Key: []byte("k"), Value: []byte("bad 1"), Headers: own},
		{Partition: 1, Key: []byte("k"), Value: []byte("bad 2")},
		{Partition: 2, Value: []byte{}},
		{Partition: 1, Key: []byte("large value"), Value: []byte("bad" + noise(9000)), Headers: own},
		{Partition: 2, Key: []byte("large header"), Value: []byte("bad 3"), Headers: []kgo.RecordHeader{{Key: "large", Value: []byte(noise(9000))}}},
	}
	r.produce(originals...)
	r.start(echo)
	r.awaitCommitted()

	describe := func(records []*kgo.Record) (described []string) {
		for _, x := range records {
			described = append(described, fmt.Sprintf("%d %t %q %t %q %q", x.Partition, x.Key == nil, x.Key, x.Value == nil, x.Value, x.Headers))
		}
		return described
	}
	assert.Equal(t, tallies{"unreadable": {Sent: len(originals)}}, r.replay())
	assert.ElementsMatch(t, describe(slices.Repeat(originals, 2)), describe(r.read(r.input)))
	r.awaitCommitted()
	assert.Equal(t, tallies{"unreadable": {Sent: len(originals)}}, r.replay(), "only the new letters")
}

func TestReplayStopsAtTheEndsItSawFirst(t *testing.T) {
	t.Parallel()
	r := embedded(t, nil).withTopics()
	r.produce(r.letter("a", "early"))
	late := r.letter("a", "late")
	late.Partition = partitions - 1
	arrived := make(chan error, 1)
	r.fake.ControlKey(int16(kmsg.Fetch), func(kmsg.Request) (kmsg.Response, error, bool) {
		r.fake.DropControl()
		r.fake.SleepControl(func() { arrived <- r.client.ProduceSync(t.Context(), late).FirstErr() })
		return nil, nil, false
	})
	assert.Equal(t, tallies{"a": {Sent: 1}}, r.replay())
	require.NoError(t, <-arrived)
	assert.Equal(t, tallies{"a": {Sent: 1}}, r.replay())
	assert.Equal(t, []string{"early", "late"}, r.briefs(r.input))
}

func TestReplayOfOneCauseLeavesTheOthers(t *testing.T) {
	t.Parallel()
	r := anyBroker(t)
	const each = 700 // more than one step in all
	var letters []*kgo.Record
	var a, b []string
	for i := range each {
		a, b = append(a, fmt.Sprint("a", i)), append(b, fmt.Sprint("b", i))
		letters = append(letters, r.letter("a", a[i]), r.letter("b", b[i]))
	}
	r.produce(letters...)

	counted, err := r.tryReplay(r.ctx(), config.Replay{DryRun: true})
	require.NoError(t, err)
	assert.Equal(t, tallies{"a": {Sent: each}, "b": {Sent: each}}, counted)
	assert.Equal(t, tallies{"a": {Left: each}, "b": {Sent: each}}, r.replay("b"))
	assert.Equal(t, tallies{"a": {Left: each}}, r.replay("b"))
	assert.Equal(t, tallies{"a": {Sent: each}}, r.replay())
	assert.Empty(t, r.replay())
	assert.Equal(t, slices.Concat(b, a), r.briefs(r.input))
}

func TestReplayKeepsWhatItCannotSendForALaterRun(t *testing.T) {
	t.Parallel()
	r := bareBroker(t)
	wire := r.input + ".wire"
	r.createTopic(r.input, 1, "max.message.bytes", "4000")
	r.createTopic(wire, 1)
	r.withTopics(r.input).produce(kgo.StringRecord("expired"), kgo.KeyStringRecord("another", "stays"))
	var expired kadm.Offsets
	expired.AddOffset(r.input, 0, 1, -1)
	_, err := r.admin.DeleteRecords(r.ctx(), expired)
	require.NoError(t, err)

	omitted := func(offset string) *kgo.Record {
		return r.letter("omitted", "", consumer.HeaderOmitted, "value", consumer.HeaderOffset, offset)
	}
	tombstone, large := r.letter("a", ""), noise(12000)
	tombstone.Value = nil
	r.produce(
		&kgo.Record{Topic: r.cfg.DeadLetterTopic, Value: []byte("no headers")}, tombstone,
		r.letter("\x1b[2J", "odd cause"), r.letter("a", "odd partition", consumer.HeaderPartition, "-1"),
		omitted("0"), omitted("1"), omitted("99"),
		r.letter("a", "wire", consumer.HeaderTopic, wire), r.letter("a", large), r.letter("a", "fine"),
		r.letter("b", "no such partition", consumer.HeaderPartition, "1"),
	)
	want := tallies{consumer.Foreign: {Failed: 4}, "omitted": {Failed: 3}, "a": {Sent: 1, Failed: 2}, "b": {Failed: 1}}
	assert.Equal(t, want, r.replay())
	want["a"].Sent = 0
	assert.Equal(t, want, r.replay())
	assert.Equal(t, map[int32]int64{0: 3}, r.ends(r.input))

	r.cfg.InputTopics = []string{r.input, wire}
	_, err = r.admin.AlterTopicConfigs(r.ctx(), []kadm.AlterConfig{{Name: "max.message.bytes", Value: new("40000")}}, r.input)
	require.NoError(t, err)
	r.eventually("the large letter is sent", func() bool { return r.replay("a")["a"].Failed == 0 })
	assert.NotContains(t, r.replay(), "a")
	assert.Equal(t, map[int32]int64{0: 4}, r.ends(r.input))
	assert.Equal(t, []string{"wire"}, r.briefs(wire))
}

func TestReplayForgetsNoneOfManyFailures(t *testing.T) {
	t.Parallel()
	r := anyBroker(t)
	const many = 1500 // their offsets would not fit in a commit
	var letters []*kgo.Record
	for range many {
		letters = append(letters, r.letter("a", "no such partition", consumer.HeaderPartition, "99"))
	}
	r.produce(append(letters, r.letter("a", "fine"))...)
	assert.Equal(t, tallies{"a": {Sent: 1, Failed: many}}, r.replay())
	assert.Equal(t, many, r.replay()["a"].Failed)
}

func TestReplayThatFailsHalfwayLosesNothing(t *testing.T) {
	t.Parallel()
	r := embedded(t, nil).withTopics()
	r.produce(r.letter("a", strings.Repeat("a step of its own ", 50_000)), r.letter("a", strings.Repeat("to here ", 50_000)),
		r.letter("a", "last", consumer.HeaderPartition, "1"))
	r.fake.Fault(
		kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: r.input, Partitions: []int32{0}, Err: kerr.NotEnoughReplicas, Count: 2},
		kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: r.input, Partitions: []int32{1}, Err: kerr.TopicAuthorizationFailed, Count: 3},
	)
	got, err := r.tryReplay(r.ctx(), config.Replay{})
	require.ErrorContains(t, err, "Write on the input topics")
	assert.Equal(t, tallies{"a": {Sent: 2}}, got)
	assert.Equal(t, tallies{"a": {Sent: 1}}, r.replay())
	assert.Equal(t, map[int32]int64{0: 2, 1: 1, 2: 0}, r.ends(r.input))
}

func TestReplayInterruptedInAWriteRepeatsNothing(t *testing.T) {
	t.Parallel()
	r := embedded(t, nil).withTopics()
	r.produce(r.letter("a", "once"))
	ctx, interrupt := context.WithCancel(r.ctx())
	defer interrupt()
	r.fake.ControlKey(int16(kmsg.Produce), func(kmsg.Request) (kmsg.Response, error, bool) {
		interrupt()
		return nil, nil, false
	})
	_, err := r.tryReplay(ctx, config.Replay{})
	require.ErrorIs(t, err, context.Canceled)
	assert.Empty(t, r.replay())
	assert.Equal(t, []string{"once"}, r.briefs(r.input))
}

func TestReplayReadsARecreatedTopicFromItsStart(t *testing.T) {
	t.Parallel()
	r := embedded(t, nil).withTopics()
	r.produce(r.letter("a", "old"))
	r.replay()
	_, err := r.admin.DeleteTopic(r.ctx(), r.cfg.DeadLetterTopic)
	require.NoError(t, err)
	_, err = r.tryReplay(r.ctx(), config.Replay{})
	require.ErrorContains(t, err, "check dead-letter-topic")

	r.createTopic(r.cfg.DeadLetterTopic, partitions)
	r.produceWith(r.newClient(), r.letter("a", "new 1"), r.letter("a", "new 2"))
	assert.Equal(t, tallies{"a": {Sent: 2}}, r.replay())
}

func TestReplayReadsOnInsideALargeBatch(t *testing.T) {
	t.Parallel()
	r := anyBroker(t)
	r.cfg.StallTimeout = patience / 3
	batching := r.newClient(kgo.ManualFlushing(), kgo.ProducerBatchMaxBytes(32<<20), kgo.ProducerBatchCompression(kgo.ZstdCompression()))
	for _, word := range []string{"one ", "two "} {
		batching.Produce(r.ctx(), r.letter("a", strings.Repeat(word, 300_000)), func(_ *kgo.Record, err error) { assert.NoError(t, err) })
	}
	require.NoError(t, batching.Flush(r.ctx()))
	assert.Equal(t, tallies{"a": {Sent: 2}}, r.replay())
	assert.Equal(t, []string{strings.Repeat("one ", 10), strings.Repeat("two ", 10)}, r.briefs(r.input))
}
