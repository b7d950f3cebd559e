package consumer_test

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"byline/consumer"
)

func TestOnlyCommittedTransactionsAreRead(t *testing.T) {
	t.Parallel()
	r := anyBroker(t)
	a := r.newClient(kgo.TransactionalID(r.cfg.Group + "a"))
	b := r.newClient(kgo.TransactionalID(r.cfg.Group + "b"))
	begin := func(c *kgo.Client, values ...string) {
		require.NoError(t, c.BeginTransaction())
		r.produceWith(c, texts(values...)...)
	}
	end := func(c *kgo.Client, how kgo.TransactionEndTry) { require.NoError(t, c.EndTransaction(r.ctx(), how)) }

	begin(a, "first")
	end(a, kgo.TryCommit)
	begin(a, "aborted", strings.Repeat("aborted, and longer than a fetch ", 20_000))
	begin(b, "interleaved")
	r.produceWith(a, texts("aborted too")...)
	r.produce(texts("plain")...)
	end(a, kgo.TryAbort)
	end(b, kgo.TryCommit)
	begin(a, "after an abort")
	end(a, kgo.TryCommit)
	begin(b, "aborted tail")
	end(b, kgo.TryAbort)

	w := r.start(echo)
	r.awaitCommitted()
	assert.Equal(t, []string{"first", "interleaved", "plain", "after an abort"}, r.answered())
	assert.Empty(t, r.read(r.cfg.DeadLetterTopic))
	r.eventually("the lag is 0", func() bool { return w.measured("lag") == 0 })
}

// storedBatch encodes a batch that spans first to last, and still holds the kept
// offsets.
func storedBatch(first, last int64, kept ...int64) []byte {
	b := kmsg.RecordBatch{FirstOffset: first, Magic: 2, LastOffsetDelta: int32(last - first), ProducerID: -1, NumRecords: int32(len(kept))}
	for _, offset := range kept {
		record := kmsg.Record{OffsetDelta: int32(offset - first), Value: fmt.Append(nil, offset)}
		record.Length = int32(len(record.AppendTo(nil)) - 1)
		b.Records = record.AppendTo(b.Records)
	}
	raw := b.AppendTo(nil)
	binary.BigEndian.PutUint32(raw[8:], uint32(len(raw)-12))
	binary.BigEndian.PutUint32(raw[17:], crc32.Checksum(raw[21:], crc32.MakeTable(crc32.Castagnoli)))
	return raw
}

// serveLog has the broker answer fetches of the input from stored batches: two
// whole ones at a time, and the start of a third.
func (r *rig) serveLog(batches ...[]byte) {
	next := func(b []byte) int64 {
		return int64(binary.BigEndian.Uint64(b)) + int64(binary.BigEndian.Uint32(b[23:])) + 1
	}
	r.fake.ControlKey(int16(kmsg.Fetch), func(request kmsg.Request) (kmsg.Response, error, bool) {
		r.fake.KeepControl()
		req := request.(*kmsg.FetchRequest)
		if len(req.Topics) == 0 || req.Topics[0].Topic != r.input {
			return nil, nil, false
		}
		p := kmsg.NewFetchResponseTopicPartition()
		p.HighWatermark = next(batches[len(batches)-1])
		rest := slices.DeleteFunc(slices.Clone(batches), func(b []byte) bool { return next(b) <= req.Topics[0].Partitions[0].FetchOffset })
		if len(rest) > 2 {
			rest = [][]byte{rest[0], rest[1], rest[2][:30]}
		} else if len(rest) == 0 {
			r.fake.SleepControl(func() { time.Sleep(50 * time.Millisecond) })
		}
		p.RecordBatches = slices.Concat(rest...)
		res := req.ResponseKind().(*kmsg.FetchResponse)
		res.Topics = []kmsg.FetchResponseTopic{{Topic: r.input, Partitions: []kmsg.FetchResponseTopicPartition{p}}}
		return res, nil, true
	})
}

func TestCompactedLogIsReadToItsEnd(t *testing.T) {
	t.Parallel()
	r := embedded(t, nil)
	r.createTopic(r.input, 1)
	r.withTopics(r.input)
	r.serveLog(
		storedBatch(3, 9, 4, 7),
		storedBatch(10, 19),
		storedBatch(40, 41, 41),
		storedBatch(42, 5000, 42),
		storedBatch(5001, 1_000_000),
	)
	r.start(echo)
	r.eventually("the empty tail is committed", func() bool { return r.committed(r.input, 0) == 1_000_001 })
	assert.Equal(t, []string{"4", "7", "41", "42"}, r.answered())
}

func TestCorruptBatchIsNeverSkipped(t *testing.T) {
	t.Parallel()
	r := embedded(t, nil)
	r.createTopic(r.input, 1)
	r.withTopics(r.input)
	corrupt := storedBatch(1, 1, 1)
	corrupt[len(corrupt)-2]++
	r.serveLog(storedBatch(0, 0, 0), corrupt, storedBatch(2, 2, 2))

	err := r.start(echo).wait()
	require.ErrorContains(t, err, r.input+"/0: offset 1: unreadable record batch")
	require.ErrorContains(t, err, "--reset-offsets")
	assert.LessOrEqual(t, r.committed(r.input, 0), int64(1))
	assert.NotContains(t, r.answered(), "2")
}

func TestTombstoneIsSkippedAndEmptyValueIsNot(t *testing.T) {
	t.Parallel()
	r := anyBroker(t)
	r.produce(
		&kgo.Record{Key: []byte("deleted")},
		&kgo.Record{Key: []byte("empty"), Value: []byte{}},
		kgo.StringRecord("kept"),
		&kgo.Record{Key: []byte("deleted last")},
	)
	w := r.start(echo)
	r.awaitCommitted()

	assert.Equal(t, []string{"kept"}, r.answered())
	dead := r.read(r.cfg.DeadLetterTopic)
	require.Len(t, dead, 1)
	assert.Equal(t, "empty", string(dead[0].Key))
	assert.Equal(t, []byte{}, dead[0].Value)
	assert.EqualValues(t, 2, w.measured("tombstones"))
}

func TestEveryCodecIsReadAndWritten(t *testing.T) {
	t.Parallel()
	for number, codec := range []kgo.CompressionCodec{
		kgo.NoCompression(), kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression(),
	} {
		name := []string{"none", "gzip", "snappy", "lz4", "zstd"}[number]
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := anyBroker(t)
			r.cfg.Compression = name
			records := articles(30)
			for _, record := range records {
				record.Value = append(record.Value, strings.Repeat(" and so on", 2000)...)
			}
			r.produceWith(r.newClient(kgo.ProducerBatchCompression(codec)), records...)
			require.EqualValues(t, number, r.read(r.input)[0].Attrs.CompressionType())

			r.start(echo)
			r.awaitCommitted()
			assert.Zero(t, r.audit(records))
			assert.EqualValues(t, number, r.read(r.cfg.OutputTopic)[0].Attrs.CompressionType())
		})
	}
}

func TestQueueIsBounded(t *testing.T) {
	t.Parallel()
	for name, limits := range map[string]struct{ records, bytes int }{
		"records": {10, 1 << 20},
		"bytes":   {1000, 10_500},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := bareBroker(t)
			r.createTopic(r.input, 1) // alone, a partition gets the whole queue
			r.withTopics(r.input)
			r.cfg.QueueRecords, r.cfg.QueueBytes = limits.records, limits.bytes
			records := texts(fmt.Sprintf("%-1000s", "held"))
			for range 49 {
				records = append(records, texts(fmt.Sprintf("%-1000s", "next"))...)
			}
			records = append(records, texts(strings.Repeat("larger than the queue ", 1000))...)
			r.produce(records...)

			g := r.newGate()
			w := r.start(g.holding("held"), func(o *consumer.Options) { o.Concurrency = 64 })
			r.awaitGate(g, 1, 9)
			time.Sleep(200 * time.Millisecond) // room for an overrun to show
			_, passed := g.counts()
			assert.Equal(t, 9, passed)
			assert.EqualValues(t, len(records), w.measured("lag"))

			g.open()
			r.awaitCommitted()
			assert.Zero(t, r.audit(records))
		})
	}
}
