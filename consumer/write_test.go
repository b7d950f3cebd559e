package consumer_test

import (
	"context"
	"crypto/rand"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.opentelemetry.io/otel/attribute"

	"byline/consumer"
)

func TestVerdictsKeepKeyAndOrder(t *testing.T) {
	t.Parallel()
	r := anyBroker(t)
	records := append(articles(600), &kgo.Record{Key: []byte{}, Value: []byte("an empty key is a key")})
	r.produce(records...)
	w := r.start(uneven)
	r.awaitCommitted()
	w.stop()
	assert.Zero(t, r.audit(records))
	assert.EqualValues(t, len(records), w.measured("verdicts"))

	keys := map[string][]byte{}
	for _, record := range records {
		keys[string(record.Value)] = record.Key
	}
	java := kgo.StickyKeyPartitioner(nil).ForTopic(r.cfg.OutputTopic)
	for _, verdict := range r.read(r.cfg.OutputTopic) {
		a := parse(t, verdict)
		require.Equal(t, keys[a.text], verdict.Key)
		if verdict.Key == nil {
			require.Equal(t, a.partition, verdict.Partition)
		} else {
			require.EqualValues(t, java.Partition(verdict, partitions), verdict.Partition)
		}
	}
}

func TestFlaggedAndDeadLetterTopics(t *testing.T) {
	t.Parallel()
	r := anyBroker(t)
	bad := &kgo.Record{Key: []byte("k"), Value: []byte("bad \x00\xff"), Headers: []kgo.RecordHeader{
		{Key: "desk", Value: []byte("sport")}, {Key: "null"}, {Key: consumer.HeaderCause, Value: []byte("earlier")},
		{Key: consumer.HeaderOmitted, Value: []byte("value")},
	}}
	r.produce(append(texts("human", "ai"), bad)...)
	w := r.start(echo)
	r.awaitCommitted()
	w.stop()

	assert.Equal(t, []string{"human", "ai"}, r.answered())
	assert.Equal(t, []answer{{r.input, 0, 1, "ai"}}, r.answers(r.cfg.FlaggedTopic))
	dead := r.read(r.cfg.DeadLetterTopic)
	require.Len(t, dead, 1)
	assert.Equal(t, bad.Key, dead[0].Key)
	assert.Equal(t, bad.Value, dead[0].Value)
	assert.Equal(t, []kgo.RecordHeader{
		{Key: "desk", Value: []byte("sport")},
		{Key: "null"},
		{Key: "byline.cause", Value: []byte("unreadable")},
		{Key: "byline.detail", Value: []byte("starts with bad \x00")},
		{Key: "byline.source.topic", Value: []byte(r.input)},
		{Key: "byline.source.partition", Value: []byte("0")},
		{Key: "byline.source.offset", Value: []byte("2")},
	}, dead[0].Headers)
	assert.EqualValues(t, 1, w.measured("dead_letters", attribute.String("cause", "unreadable")))
	assert.NotContains(t, w.logged(), "starts with")
}

func TestFlaggedTopicIsOptional(t *testing.T) {
	t.Parallel()
	r := bareBroker(t)
	r.cfg.FlaggedTopic = ""
	r.withTopics().produce(texts("ai")...)
	r.start(echo)
	r.awaitCommitted()
	assert.Equal(t, []string{"ai"}, r.answered())
}

func TestLoneArticleWaitsForNoTimerAndAllReplicas(t *testing.T) {
	t.Parallel()
	r := embedded(t, nil).withTopics()
	r.cfg.CommitInterval, r.cfg.MetadataInterval = time.Hour, time.Hour
	var acks atomic.Int32
	writes := r.fake.Fault(kfake.Fault{
		Keys: []kmsg.Key{kmsg.Produce}, Topic: r.cfg.OutputTopic, Observe: true, Count: -1,
		When: func(req kmsg.Request) bool { acks.Store(int32(req.(*kmsg.ProduceRequest).Acks)); return true },
	})
	w := r.start(echo)
	w.awaitLog("joined the group")
	r.produce(texts("alone")...)
	require.NoError(t, writes.Wait(r.ctx(), 1))
	assert.EqualValues(t, -1, acks.Load())
	w.stop()
	assert.EqualValues(t, 1, r.committed(r.input, 0), "a shutdown commits")
}

// noise returns text that hardly compresses.
func noise(size int) string {
	var b strings.Builder
	for b.Len() < size {
		b.WriteString(rand.Text())
	}
	return b.String()
}

func TestOversizeRecordsFailAlone(t *testing.T) {
	t.Parallel()
	r := bareBroker(t)
	r.createTopic(r.cfg.OutputTopic, 1, "max.message.bytes", "4000")
	r.createTopic(r.cfg.DeadLetterTopic, 1, "max.message.bytes", "4000")
	r.withTopics(r.cfg.OutputTopic, r.cfg.DeadLetterTopic)
	records := texts("held", "bad 1", "bad, but compresses"+strings.Repeat(".", 9000), "ai verbose", "bad"+noise(9000), "bad headers", "bad 2", "last")
	records[4].Key = []byte("kept")
	records[5].Headers = []kgo.RecordHeader{{Key: "large", Value: []byte(noise(9000))}}
	r.produce(records...)

	g := r.newGate() // makes them one batch
	r.start(func(ctx context.Context, record consumer.Record) (consumer.Verdict, error) {
		v, err := g.holding("held")(ctx, record)
		if string(record.Value) == "ai verbose" {
			v.Value = []byte(noise(9000))
		}
		return v, err
	})
	r.awaitGate(g, 1, len(records)-1)
	g.open()
	r.awaitCommitted()

	assert.Equal(t, []string{"held", "last"}, r.answered())
	assert.Empty(t, r.read(r.cfg.FlaggedTopic))
	type letter struct{ offset, cause, omitted, key, value string }
	var letters []letter
	for _, d := range r.read(r.cfg.DeadLetterTopic) {
		require.NotNil(t, d.Value)
		letters = append(letters, letter{
			header(d, consumer.HeaderOffset), header(d, consumer.HeaderCause), header(d, consumer.HeaderOmitted), string(d.Key), string(d.Value),
		})
	}
	assert.Equal(t, []letter{
		{"1", "unreadable", "", "", "bad 1"},
		{"2", "unreadable", "", "", string(records[2].Value)},
		{"3", "verdict_refused", "", "", "ai verbose"},
		{"4", "unreadable", "value", "kept", ""},
		{"5", "unreadable", "key,value,headers", "", ""},
		{"6", "unreadable", "", "", "bad 2"},
	}, letters)
}

func TestDeadLetterThatCannotFitStopsTheWorker(t *testing.T) {
	t.Parallel()
	r := bareBroker(t)
	r.createTopic(r.cfg.DeadLetterTopic, 1, "max.message.bytes", "100")
	r.withTopics(r.cfg.DeadLetterTopic).produce(texts("bad")...)
	require.ErrorContains(t, r.start(echo).wait(), "raise the dead-letter topic's max.message.bytes")
	assert.LessOrEqual(t, r.committed(r.input, 0), int64(0))
}

func TestPartialWriteFailuresRepeatNothing(t *testing.T) {
	t.Parallel()
	r := embedded(t, nil, kfake.NumBrokers(1)).withTopics()
	records := articles(300)
	r.produce(records...)
	faults := r.fake.Fault(kfake.Fault{
		Keys: []kmsg.Key{kmsg.Produce}, Topic: r.cfg.OutputTopic, Partitions: []int32{1}, Err: kerr.NotEnoughReplicas, Count: 5,
	})
	r.start(uneven)
	r.awaitCommitted()
	assert.Equal(t, 5, faults.Hits())
	assert.Zero(t, r.audit(records))
}

func TestUnacknowledgedWriteIsRepeated(t *testing.T) {
	t.Parallel()
	r := embedded(t, nil).withTopics()
	records := articles(100)
	r.produce(records...)
	r.fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: r.cfg.OutputTopic, Err: kerr.NotEnoughReplicasAfterAppend, Count: 3})
	r.start(uneven)
	r.awaitCommitted()
	assert.Positive(t, r.audit(records))
}

func TestLeadersMoveUnderLoad(t *testing.T) {
	t.Parallel()
	r := embedded(t, nil).withTopics()
	r.cfg.QueueRecords, r.cfg.MetadataInterval = 32, time.Hour // only errors refresh the layout
	var records []*kgo.Record
	w := r.start(uneven)
	for range 8 {
		more := articles(90)
		r.produce(more...)
		records = append(records, more...)
		r.eventually("the records are under way", func() bool { return w.measured("verdicts") > int64(len(records)-80) })
		r.fake.ShufflePartitionLeaders()
	}
	r.awaitCommitted()
	assert.Zero(t, r.audit(records))
}

func TestStalledOutputCommitsNothing(t *testing.T) {
	t.Parallel()
	r := embedded(t, nil).withTopics()
	r.cfg.StallTimeout = 2 * time.Second
	r.produce(texts("ai")...)
	r.fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: r.cfg.FlaggedTopic, Err: kerr.NotEnoughReplicas, Count: -1})

	require.ErrorContains(t, r.start(echo).wait(), "stall-timeout")
	assert.LessOrEqual(t, r.committed(r.input, 0), int64(0))
	assert.Empty(t, r.read(r.cfg.DeadLetterTopic))
}
