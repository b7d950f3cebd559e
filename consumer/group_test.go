package consumer_test

import (
	"context"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"byline/consumer"
)

func (r *rig) group() kadm.DescribedGroup {
	groups, _ := r.admin.DescribeGroups(r.ctx(), r.cfg.Group)
	return groups[r.cfg.Group]
}

func TestCommitNeverPassesUnfinishedWork(t *testing.T) {
	t.Parallel()
	r := anyBroker(t)
	r.cfg.DrainTimeout = 3 * time.Second
	records := texts("before", "held", "after 1", "after 2")
	r.produce(records...)
	g := r.newGate()
	w := r.start(g.holding("held"))
	r.awaitGate(g, 1, 3)
	r.eventually("the first record is committed", func() bool { return r.committed(r.input, 0) == 1 })
	w.stop() // with the model still hung
	assert.EqualValues(t, 1, r.committed(r.input, 0))
	assert.Equal(t, []string{"before"}, r.answered())

	r.start(echo)
	r.awaitCommitted()
	assert.Zero(t, r.audit(records))
}

func TestRestartAndScaleOutRepeatNothing(t *testing.T) {
	t.Parallel()
	r := anyBroker(t)
	r.cfg.CommitInterval = time.Hour // only the drains commit
	records := articles(3000)
	r.produce(records...)
	var hurry atomic.Bool
	paced := func(ctx context.Context, record consumer.Record) (consumer.Verdict, error) {
		if !hurry.Load() {
			time.Sleep(100 * time.Millisecond)
		}
		return uneven(ctx, record)
	}
	busy := func(w *worker) *worker {
		r.eventually("the worker is busy", func() bool { return w.measured("verdicts") >= 10 })
		return w
	}

	busy(r.start(paced)).stop()
	first := busy(r.start(paced))
	second := busy(r.start(paced))
	first.stop()
	hurry.Store(true)
	second.awaitLog(r.input + "/0 " + r.input + "/1 " + r.input + "/2")
	r.eventually("all is answered", func() bool { return len(r.read(r.cfg.OutputTopic)) >= len(records) })
	second.stop()

	r.awaitCommitted()
	assert.Zero(t, r.audit(records))
	assert.Empty(t, r.group().Members, "a stopped worker leaves the group")
}

func TestDrainMayOutlastTheSessionTimeout(t *testing.T) {
	t.Parallel()
	r := anyBroker(t)
	r.cfg.SessionTimeout, r.cfg.QueueRecords = 6*time.Second, 8
	records := articles(60)
	r.produce(records...)
	g := r.newGate()
	slow := r.start(g.holding(""))
	r.awaitGate(g, concurrency, 0)

	r.start(echo)
	r.eventually("the group rebalances", func() bool { return r.group().State == "PreparingRebalance" })
	time.Sleep(r.cfg.SessionTimeout + 2*time.Second)
	g.open()
	r.awaitCommitted()
	assert.Zero(t, r.audit(records))
	assert.NotContains(t, slow.logged(), "went on without")
	assert.Positive(t, slow.measured("verdicts"))
}

func TestLostPartitionsAreNeverCommitted(t *testing.T) {
	t.Parallel()
	r := embedded(t, nil).withTopics()
	r.cfg.QueueRecords = 4 // of which one partition gets two
	records := texts("held", "1", "2", "3", "4", "5")
	r.produce(records...)
	g := r.newGate()
	zombie := r.start(g.holding("held"))
	r.awaitGate(g, 1, 1)

	// The group drops the worker, which hears nothing of it.
	id := r.group().Members[0].MemberID
	r.fake.ControlKey(int16(kmsg.Heartbeat), func(req kmsg.Request) (kmsg.Response, error, bool) {
		r.fake.KeepControl()
		return req.ResponseKind(), nil, req.(*kmsg.HeartbeatRequest).MemberID == id
	})
	leave := &kmsg.LeaveGroupRequest{Group: r.cfg.Group, Members: []kmsg.LeaveGroupRequestMember{{MemberID: id}}}
	_, err := leave.RequestWith(r.ctx(), r.client)
	require.NoError(t, err)
	heir := r.start(echo)
	r.awaitCommitted()
	heir.stop()

	zombie.cancel() // so that it commits its two records, and no more
	g.open()
	require.NoError(t, zombie.wait())
	assert.Contains(t, zombie.logged(), "went on without")
	assert.EqualValues(t, len(records), r.committed(r.input, 0))
	r.audit(records)
}

func TestMissingTopicsAreAwaitedAndNeverCreated(t *testing.T) {
	t.Parallel()
	r := embedded(t, nil, kfake.AllowAutoTopicCreation())
	late := r.input + ".late"
	r.cfg.InputTopics = append(r.cfg.InputTopics, late)
	w := r.start(echo)
	for _, topic := range r.cfg.Topics() {
		w.awaitLog(`create it, or correct its name" topic=` + topic + "\n")
		require.Nil(t, r.fake.TopicInfo(topic))
	}

	r.withTopics(late).produce(texts("present")...)
	r.awaitCommitted()
	require.Nil(t, r.fake.TopicInfo(late))

	r.createTopic(late, 1)
	r.produce(&kgo.Record{Topic: late, Value: []byte("late")})
	r.awaitCommitted(late)
	assert.Equal(t, []string{"present", "late"}, r.answered())
	assert.Equal(t, 2, strings.Count(w.logged(), "joined the group"))
}

func TestAddedPartitionsArePickedUp(t *testing.T) {
	t.Parallel()
	r := anyBroker(t)
	r.start(echo)
	r.start(echo)
	r.eventually("both have joined", func() bool { g := r.group(); return g.State == "Stable" && len(g.Members) == 2 })
	_, err := r.admin.CreatePartitions(r.ctx(), 2, r.input)
	require.NoError(t, err)
	r.produceWhenKnown(&kgo.Record{Partition: partitions, Value: []byte("a")})
	r.produceWhenKnown(&kgo.Record{Partition: partitions + 1, Value: []byte("b")})
	r.awaitCommitted()
	assert.ElementsMatch(t, []string{"a", "b"}, r.answered())
}

func TestOutageDoesNotCostASessionTimeout(t *testing.T) {
	t.Parallel()
	r := embedded(t, nil).withTopics()
	r.cfg.SessionTimeout = 5 * time.Minute // beyond the test's patience
	w := r.start(echo)
	records := articles(30)
	r.produce(records[:15]...)
	r.awaitCommitted()

	r.network.set(down)
	w.awaitLog("cannot join the consumer group")
	r.network.set(up)
	r.produce(records[15:]...)
	r.awaitCommitted()
	r.audit(records)
}

func TestOutageUnderLoadLosesNothing(t *testing.T) {
	t.Parallel()
	r := embedded(t, nil).withTopics()
	records := articles(900)
	r.produce(records...)
	g := r.newGate()
	w := r.start(g.holding("article 450"))
	r.awaitGate(g, 1, 0)
	r.network.set(down)
	g.open()
	w.awaitLog("cannot write to")
	r.fake.RehashCoordinators()
	r.network.set(up)
	r.awaitCommitted()
	r.audit(records)
}

func TestFirstBrokerThatOnlyAcceptsIsPassedOver(t *testing.T) {
	t.Parallel()
	r := anyBroker(t)
	deadEnd, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer deadEnd.Close()
	go func() {
		for conn, err := deadEnd.Accept(); err == nil; conn, err = deadEnd.Accept() {
			conn.Close()
		}
	}()
	r.cfg.Brokers = append([]string{deadEnd.Addr().String()}, r.cfg.Brokers...)
	r.produce(texts("article")...)
	r.start(echo)
	r.awaitCommitted()
	assert.Equal(t, []string{"article"}, r.answered())
}

func TestShutdownWhileCutOff(t *testing.T) {
	t.Parallel()
	for name, state := range map[string]linkState{"down": down, "silent": silent} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := embedded(t, nil).withTopics()
			r.cfg.DrainTimeout = 500 * time.Millisecond
			r.produce(texts("held")...)
			g := r.newGate()
			w := r.start(g.holding("held"))
			r.awaitGate(g, 1, 0)
			r.network.set(state)
			g.open()
			w.stop()
			assert.Contains(t, w.logged(), "gave up on unfinished work")
		})
	}
}

func TestIdleShutdownWaitsForNoTimeout(t *testing.T) {
	t.Parallel()
	r := anyBroker(t)
	r.cfg.DrainTimeout, r.cfg.CommitInterval, r.cfg.MetadataInterval = time.Hour, time.Hour, time.Hour
	w := r.start(echo)
	w.awaitLog("joined the group")
	w.stop()
	assert.Empty(t, r.group().Members)
}

func TestDeniedAccessEndsWithItsRemedy(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		key    kmsg.Key
		err    *kerr.Error
		remedy string
	}{
		"describe": {kmsg.Metadata, kerr.TopicAuthorizationFailed, "Read on the input topics"},
		"read":     {kmsg.Fetch, kerr.TopicAuthorizationFailed, "Read on the input topics"},
		"write":    {kmsg.Produce, kerr.TopicAuthorizationFailed, "Write on the output topics"},
		"join":     {kmsg.JoinGroup, kerr.GroupAuthorizationFailed, "Read on the consumer group"},
		"commit":   {kmsg.OffsetCommit, kerr.GroupAuthorizationFailed, "Read on the consumer group"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := embedded(t, nil).withTopics()
			r.produce(texts("article")...)
			denial := r.fake.Fault(kfake.Fault{Keys: []kmsg.Key{c.key}, Err: c.err, Count: -1})
			require.ErrorContains(t, r.start(echo).wait(), c.remedy)
			denial.Remove()
			assert.LessOrEqual(t, r.committed(r.input, 0), int64(0))
		})
	}
}

func TestUnreachableBrokersAreNamed(t *testing.T) {
	t.Parallel()
	r := embedded(t, nil)
	r.cfg.ConnectTimeout = 300 * time.Millisecond
	r.network.set(down)
	require.ErrorContains(t, r.start(echo).wait(), "no broker at "+r.cfg.Brokers[0])
}
