package consumer

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/leavegroup"
)

// membership is the worker's place in the group, for one set of input topics.
type membership struct {
	*worker
	topics   []string
	group    *kafka.ConsumerGroup
	balancer balancer
	memberID string

	// hangUp cuts the group's connections, which keeps kafka-go from rejoining.
	hangUp    context.CancelFunc
	connected context.Context
	evictions sync.WaitGroup
}

// subscribe takes part in the group until the worker stops, or an input topic
// appears or disappears.
func (w *worker) subscribe() error {
	topics, err := w.awaitTopics(w.stopping)
	if err != nil {
		return err
	}
	m := &membership{worker: w, topics: topics}
	m.connected, m.hangUp = context.WithCancel(context.Background())
	defer m.hangUp()
	m.group, err = kafka.NewConsumerGroup(kafka.ConsumerGroupConfig{
		ID:                w.cfg.Group,
		Brokers:           []string{anyBroker},
		Topics:            topics,
		Dialer:            w.cluster.dialer(m.connected),
		GroupBalancers:    []kafka.GroupBalancer{&m.balancer},
		HeartbeatInterval: w.heartbeatInterval(),
		SessionTimeout:    w.cfg.SessionTimeout,
		// Time for the three steps of a drain, and to notice the rebalance.
		RebalanceTimeout: 3*w.cfg.DrainTimeout + w.cfg.SessionTimeout,
		JoinGroupBackoff: 500 * time.Millisecond,
	})
	if err != nil {
		return err
	}
	defer m.leave()
	return m.run()
}

func (w *worker) heartbeatInterval() time.Duration {
	return min(w.cfg.SessionTimeout/10, time.Second)
}

func (m *membership) run() error {
	// A join under way gets a moment to finish: only its answer holds the member
	// id, without which we could not leave and the group would wait for us.
	joining, cancel := context.WithCancel(m.connected)
	defer cancel()
	defer context.AfterFunc(m.stopping, func() { time.AfterFunc(m.cfg.DrainTimeout/4, cancel) })()

	retry := m.retrier("join the consumer group")
	for m.current() {
		gen, err := m.group.Next(joining)
		switch {
		case err == nil:
			retry.succeeded()
			m.memberID = gen.MemberID
			m.serve(gen)
		case joining.Err() != nil:
			return joining.Err()
		case !errors.Is(err, kafka.RebalanceInProgress):
			m.cluster.nextSeed()
			m.evictFormerSelf()
			if _, err := retry.failed(err); err != nil {
				return err
			}
		}
	}
	return nil
}

// current reports whether this membership should go on.
func (m *membership) current() bool {
	return m.stopping.Err() == nil && slices.Equal(m.topics, m.cluster.layout.Load().existing(m.cfg.InputTopics))
}

// serve runs one session. kafka-go joins the next generation as soon as the
// function given to Start returns, so that one is held until the drain is over.
func (m *membership) serve(gen *kafka.Generation) {
	generation, drained := make(chan context.Context), make(chan struct{})
	defer close(drained)
	gen.Start(func(ctx context.Context) {
		generation <- ctx
		<-drained
	})
	ctx := <-generation
	if m.current() {
		newSession(m, gen).run(ctx.Done())
	}
	if !m.current() {
		m.hangUp()
	}
}

// evictFormerSelf removes the member id that kafka-go drops after any error.
// Left in the group, it would hold up the next join for a session timeout.
func (m *membership) evictFormerSelf() {
	id := m.memberID
	if id == "" {
		return
	}
	m.memberID = ""
	m.evictions.Go(func() {
		ctx, cancel := context.WithTimeout(m.connected, m.cfg.SessionTimeout)
		defer cancel()
		_ = m.remove(ctx, id) // at worst the id expires
	})
}

func (m *membership) leave() {
	m.hangUp()
	m.evictions.Wait()
	_ = m.group.Close() // always nil
	if m.memberID == "" {
		return
	}
	ctx, cancel := m.grace(context.Background(), leaveShare)
	defer cancel()
	if err := m.remove(ctx, m.memberID); err != nil {
		m.log.Warn("could not leave the group; this worker's partitions move after session-timeout")
		return
	}
	m.log.Info("left the group", "group", m.cfg.Group)
}

func (m *membership) remove(ctx context.Context, memberID string) error {
	return m.retrier("leave the consumer group").do(ctx, func() error {
		res, err := call[*leavegroup.Response](ctx, m.cluster, &leavegroup.Request{
			GroupID: m.cfg.Group,
			Members: []leavegroup.RequestMember{{MemberID: memberID}},
		})
		if err != nil || kafka.Error(res.ErrorCode) == kafka.UnknownMemberId {
			return err
		}
		return errorOf(res.ErrorCode)
	})
}
