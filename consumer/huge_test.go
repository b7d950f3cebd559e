package consumer_test

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"byline/consumer"
)

// produceLarge takes records over the brokers' default limit, which must compress.
func (r *rig) produceLarge(records ...*kgo.Record) {
	r.t.Helper()
	r.produceWith(r.newClient(kgo.ProducerBatchMaxBytes(32<<20), kgo.ProducerBatchCompression(kgo.ZstdCompression())), records...)
}

func TestSlowArticleHoldsUpOnlyItsPartition(t *testing.T) {
	t.Parallel()
	for name, limits := range map[string]struct{ records, bytes int }{
		"records": {16, 1 << 20},
		"bytes":   {1000, 1024},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := embedded(t, nil, kfake.NumBrokers(1)).withTopics() // one fetch serves all partitions
			r.cfg.QueueRecords, r.cfg.QueueBytes = limits.records, limits.bytes
			behind := texts(append([]string{"held"}, slices.Repeat([]string{"behind the slow one"}, 200)...)...)
			r.produce(behind...)
			g := r.newGate()
			r.start(g.holding("held"))
			r.awaitGate(g, 1, 1)

			others := slices.DeleteFunc(articles(300), func(record *kgo.Record) bool { return record.Partition == 0 })
			r.produce(others...)
			r.eventually("the others are committed", func() bool { return r.committed(r.input, 1)+r.committed(r.input, 2) == 200 })
			assert.LessOrEqual(t, r.committed(r.input, 0), int64(0))
			g.open()
			r.awaitCommitted()
			assert.Zero(t, r.audit(append(behind, others...)))
		})
	}
}

func TestHugeArticlesLeaveSlotsForOtherPartitions(t *testing.T) {
	t.Parallel()
	r := anyBroker(t)
	huge := texts(append(slices.Repeat([]string{strings.Repeat("huge ", 30_000)}, 2*concurrency), "behind them")...)
	r.produceLarge(huge...)
	g := r.newGate()
	w := r.start(g.holding("huge"))
	r.awaitGate(g, concurrency/2, 0)

	others := slices.DeleteFunc(articles(30), func(record *kgo.Record) bool { return record.Partition == 0 })
	r.produce(others...)
	r.eventually("the others are committed", func() bool { return r.committed(r.input, 1)+r.committed(r.input, 2) == 20 })
	held, passed := g.counts()
	assert.Equal(t, concurrency/2, held)
	assert.Equal(t, len(others), passed, "nothing overtakes a record that waits")

	w.cancel() // a drain, with huge records both started and waiting
	g.open()
	w.stop()
	r.start(echo)
	r.awaitCommitted()
	assert.Zero(t, r.audit(append(huge, others...)))
}

func TestHugeArticleIsScoredOnceAcrossRebalances(t *testing.T) {
	t.Parallel()
	r := anyBroker(t)
	r.cfg.DrainTimeout = time.Second
	records := texts(strings.Repeat("huge ", 100_000))
	r.produce(records...)
	var calls atomic.Int32
	g := r.newGate()
	w := r.start(func(ctx context.Context, record consumer.Record) (consumer.Verdict, error) {
		calls.Add(1)
		select {
		case <-g.opened:
			return echo(ctx, record)
		case <-ctx.Done():
			return consumer.Verdict{}, ctx.Err()
		}
	})
	r.eventually("it is being scored", func() bool { return calls.Load() > 0 })
	for added := 1; added <= 2; added++ {
		_, err := r.admin.CreatePartitions(r.ctx(), 1, r.input)
		require.NoError(t, err)
		w.awaitLog(r.input + "/" + strconv.Itoa(partitions+added-1))
	}
	g.open()
	r.awaitCommitted()
	assert.EqualValues(t, 1, calls.Load())
	assert.Zero(t, r.audit(records))
}

func TestHugeArticleIsNoStall(t *testing.T) {
	t.Parallel()
	r := anyBroker(t)
	r.cfg.StallTimeout = 3 * time.Second
	records := texts(strings.Repeat("huge", 2<<20))
	r.produceLarge(records...)
	g := r.newGate()
	w := r.start(g.holding("huge"))
	r.awaitGate(g, 1, 0)
	time.Sleep(r.cfg.StallTimeout + time.Second)
	g.open()
	r.awaitCommitted()
	w.stop()
	assert.Zero(t, r.audit(records))
}

func TestRecordTooLargeToKeepIsPointedTo(t *testing.T) {
	t.Parallel()
	r := anyBroker(t)
	r.cfg.MaxRecordBytes = 1 << 20
	r.produceLarge(texts("before", strings.Repeat("bomb", 4<<20), "after")...)
	r.start(echo)
	r.awaitCommitted()

	assert.Equal(t, []string{"before", "after"}, r.answered())
	dead := r.read(r.cfg.DeadLetterTopic)
	require.Len(t, dead, 1)
	assert.Equal(t, "record_too_large", header(dead[0], consumer.HeaderCause))
	assert.Contains(t, header(dead[0], consumer.HeaderDetail), "max-record-bytes is 1048576")
	assert.Equal(t, "1", header(dead[0], consumer.HeaderOffset))
	assert.Equal(t, "key,value,headers", header(dead[0], consumer.HeaderOmitted))
}
