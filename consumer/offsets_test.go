package consumer_test

import (
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
	"go.opentelemetry.io/otel/attribute"
)

func (r *rig) setOffset(offset int64) {
	var offsets kadm.Offsets
	offsets.AddOffset(r.input, 0, offset, -1)
	r.eventually("the offset is set", func() bool { return r.admin.CommitAllOffsets(r.ctx(), r.cfg.Group, offsets) == nil })
}

func TestExpiredRecordsAreReported(t *testing.T) {
	t.Parallel()
	r := anyBroker(t)
	r.cfg.StartOffset = "latest" // applies to a new group only
	r.produce(texts("read", "expired", "expired", "kept")...)
	r.setOffset(1)
	var before kadm.Offsets
	before.AddOffset(r.input, 0, 3, -1)
	_, err := r.admin.DeleteRecords(r.ctx(), before)
	require.NoError(t, err)

	w := r.start(echo)
	r.awaitCommitted()
	assert.Equal(t, []string{"kept"}, r.answered())
	assert.Regexp(t, "level=ERROR .*records expired.* missed=2", w.logged())
	assert.EqualValues(t, 1, w.measured("offset_resets", attribute.String("reason", "expired")))
}

func TestOffsetPastTheEndStartsOver(t *testing.T) {
	t.Parallel()
	r := anyBroker(t)
	r.produce(texts("one", "two")...)
	r.setOffset(500)

	w := r.start(echo)
	r.awaitCommitted()
	assert.Equal(t, []string{"one", "two"}, r.answered())
	assert.Regexp(t, "level=ERROR .*past the end", w.logged())
	assert.EqualValues(t, 1, w.measured("offset_resets", attribute.String("reason", "past_end")))
}

func TestRecreatedTopicIsReadFromItsStart(t *testing.T) {
	t.Parallel()
	r := anyBroker(t)
	r.produce(texts("old 1", "old 2", "old 3")...)
	w := r.start(echo)
	r.awaitCommitted()

	_, err := r.admin.DeleteTopic(r.ctx(), r.input)
	require.NoError(t, err)
	w.awaitLog("waiting for a topic")
	r.createTopic(r.input, partitions)
	r.client = r.newClient() // a client holds on to a topic's id
	r.admin = kadm.NewClient(r.client)
	r.produce(texts("new")...)
	r.awaitCommitted()
	assert.Equal(t, []string{"old 1", "old 2", "old 3", "new"}, r.answered())
}

func TestTopicRecreatedAndRefilledUnseen(t *testing.T) {
	t.Parallel()
	r := embedded(t, nil).withTopics()
	r.produce(texts("old")...)
	w := r.start(echo)
	r.awaitCommitted()

	// The worker sees neither a missing topic nor an offset out of range.
	hidden := r.fake.Fault(kfake.Fault{
		Keys: []kmsg.Key{kmsg.Fetch, kmsg.Metadata}, Topic: r.input, Err: kerr.LeaderNotAvailable, Count: -1,
		When: func(req kmsg.Request) bool { return req.GetVersion() <= 11 }, // the rig's client asks for newer ones
	})
	require.NoError(t, r.fake.DeleteTopic(r.input))
	r.createTopic(r.input, partitions)
	r.produceWith(r.newClient(), texts("new 1", "new 2")...)
	hidden.Remove()

	r.eventually("the new topic is read from its start", func() bool { return slices.Contains(r.answered(), "new 1") })
	assert.Positive(t, w.measured("offset_resets", attribute.String("reason", "recreated")))
}

func TestBrokerWithoutTopicIDs(t *testing.T) {
	t.Parallel()
	r := embedded(t, nil, kfake.MaxVersions(kversion.V2_1_0())).withTopics()
	records := articles(30)
	r.produce(records...)
	w := r.start(echo)
	r.awaitCommitted()
	w.stop()
	assert.Zero(t, r.audit(records))
	assert.Empty(t, r.group().Members)
}

func TestLatestSkipsOnlyTheBacklog(t *testing.T) {
	t.Parallel()
	r := anyBroker(t)
	r.cfg.StartOffset = "latest"
	r.produce(texts("backlog")...)
	w := r.start(echo)
	r.awaitCommitted()
	w.stop()
	assert.Regexp(t, "skipping the backlog.* partition=0 .*skipped=1", w.logged())

	r.produce(texts("while stopped")...)
	r.start(echo)
	r.awaitCommitted()
	_, err := r.admin.CreatePartitions(r.ctx(), 1, r.input)
	require.NoError(t, err)
	r.produceWhenKnown(&kgo.Record{Partition: partitions, Value: []byte("new partition")})
	r.awaitCommitted()
	assert.ElementsMatch(t, []string{"while stopped", "new partition"}, r.answered())
}

func TestLatestReadsAPartitionAddedWhileStopped(t *testing.T) {
	t.Parallel()
	r := anyBroker(t)
	r.cfg.StartOffset = "latest"
	w := r.start(echo)
	r.awaitCommitted()
	w.stop()

	_, err := r.admin.CreatePartitions(r.ctx(), 1, r.input)
	require.NoError(t, err)
	r.produceWhenKnown(&kgo.Record{Partition: partitions, Value: []byte("new partition")})
	r.start(echo)
	r.eventually("the new partition is committed", func() bool { return r.committed(r.input, partitions) == 1 })
	assert.Equal(t, []string{"new partition"}, r.answered())
}

func TestLatestSkipsNothingOnceAnyPartitionHasAnOffset(t *testing.T) {
	t.Parallel()
	r := anyBroker(t)
	r.cfg.StartOffset = "latest"
	records := articles(30)
	r.produce(records...)
	r.setOffset(0)
	r.start(echo)
	r.start(echo) // one of them is not given the partition that has the offset
	r.awaitCommitted()
	r.audit(records)
}

// produceWhenKnown produces to a partition that has just been added.
func (r *rig) produceWhenKnown(record *kgo.Record) {
	record.Topic = r.input
	r.eventually("the partition takes records", func() bool {
		r.client.ForceMetadataRefresh()
		attempt := *record
		return r.client.ProduceSync(r.ctx(), &attempt).FirstErr() == nil
	})
}

func TestTopicRecreatedBetweenWorkers(t *testing.T) {
	t.Parallel()
	r := anyBroker(t)
	r.produce(texts("old")...)
	w := r.start(echo)
	r.awaitCommitted()
	w.stop()
	last, err := r.admin.FetchOffsets(r.ctx(), r.cfg.Group)
	require.NoError(t, err)

	_, err = r.admin.DeleteTopic(r.ctx(), r.input)
	require.NoError(t, err)
	r.client = r.newClient() // a client holds on to a topic's id
	r.admin = kadm.NewClient(r.client)
	r.eventually("the topic is gone", func() bool { return len(r.ends(r.input)) == 0 })
	r.createTopic(r.input, partitions)
	r.produce(texts("new 1", "new 2")...)
	// Kafka drops a deleted topic's offsets, but takes a commit that comes late.
	r.eventually("the old offsets are back", func() bool { return r.admin.CommitAllOffsets(r.ctx(), r.cfg.Group, last.Offsets()) == nil })

	w = r.start(echo)
	r.awaitCommitted()
	assert.Equal(t, []string{"old", "new 1", "new 2"}, r.answered())
	assert.Positive(t, w.measured("offset_resets", attribute.String("reason", "recreated")))
}

func TestDeposedLeaderCannotResetTheOffset(t *testing.T) {
	t.Parallel()
	r := embedded(t, nil).withTopics()
	r.fake.ShufflePartitionLeaders() // a new epoch
	records := articles(30)
	r.produce(records[:15]...)
	w := r.start(echo)
	r.awaitCommitted()

	// It answers as a broker does that is still in epoch 0, with a shorter log.
	var answers atomic.Int32
	r.fake.ControlKey(int16(kmsg.Fetch), func(request kmsg.Request) (kmsg.Response, error, bool) {
		req := request.(*kmsg.FetchRequest)
		p := kmsg.NewFetchResponseTopicPartition()
		p.Partition, p.ErrorCode = req.Topics[0].Partitions[0].Partition, kerr.OffsetOutOfRange.Code
		if req.Topics[0].Partitions[0].CurrentLeaderEpoch > 0 {
			p.ErrorCode = kerr.UnknownLeaderEpoch.Code
		}
		res := req.ResponseKind().(*kmsg.FetchResponse)
		res.Topics = []kmsg.FetchResponseTopic{{Topic: r.input, Partitions: []kmsg.FetchResponseTopicPartition{p}}}
		answers.Add(1)
		return res, nil, true
	})
	r.eventually("it has answered", func() bool { return answers.Load() > 0 })
	r.produce(records[15:]...)
	r.awaitCommitted()
	assert.Zero(t, r.audit(records))
	assert.NotContains(t, w.logged(), "past the end")
}
