package consumer

import (
	"context"
	"sync"

	"github.com/segmentio/kafka-go"
)

// session is the work of one generation of the group. Nothing in it survives
// the generation, so it cannot touch a partition that has moved on.
type session struct {
	*membership
	gen    *kafka.Generation
	ledger *ledger
	begun  map[string]bool // the topics in which the group had an offset when fetching began

	// owned ends when the group turns out to have gone on without us. The
	// partitions' new owners repeat whatever we would still write.
	owned  context.Context
	fenced context.CancelFunc
}

func newSession(m *membership, gen *kafka.Generation) *session {
	s := &session{membership: m, gen: gen, ledger: newLedger(m.cfg.QueueRecords, m.cfg.QueueBytes), begun: map[string]bool{}}
	s.owned, s.fenced = context.WithCancel(context.WithoutCancel(m.stopping))
	for topic, assignments := range gen.Assignments {
		for _, a := range assignments {
			s.ledger.open(partitionID{topic, int32(a.ID)}, a.Offset)
		}
	}
	return s
}

// run works until the generation ends or should, and then drains from front to
// back. All that was written is committed, so the next owner repeats nothing.
func (s *session) run(generationEnded <-chan struct{}) {
	defer s.fenced()
	s.log.Info("joined the group", "group", s.cfg.Group, "generation", s.gen.ID, "partitions", s.ledger.names())
	defer s.metrics.observeLag(s.ledger)()

	var calls sync.WaitGroup
	scoring, abandonScoring := context.WithCancel(s.owned)
	defer abandonScoring()
	flush := make(chan struct{})
	committer := newCommitter(s)

	var (
		heartbeats = s.start(func(ctx context.Context) error { return s.keepAlive(ctx, generationEnded) })
		commits    = s.start(committer.run)
		writes     = s.start(func(ctx context.Context) error { return s.write(ctx, flush) })
		dispatch   = s.start(func(ctx context.Context) error { return s.scorer.dispatch(ctx, scoring, s.ledger, &calls) })
		fetches    = s.start(s.fetch)
		watch      = s.start(s.watchTopics)
	)
	select {
	case <-generationEnded:
	case <-s.stopping.Done():
	case <-watch.done: // the assignment is outdated, or we are fenced
	}

	dispatch.stop()
	fetches.stop()
	watch.stop()

	scored := make(chan struct{})
	go func() {
		calls.Wait()
		close(scored)
	}()
	s.await(scored, scoreShare, "scoring")
	abandonScoring()

	close(flush)
	s.await(writes.done, writeShare, "writing")
	writes.stop()

	commits.stop()
	s.fail(committer.finish())
	heartbeats.stop()
	for _, j := range s.ledger.unwritten() {
		s.spans.released(j)
	}
}

// await gives one step of the drain its time.
func (s *session) await(done <-chan struct{}, share float64, step string) {
	ctx, cancel := s.grace(s.owned, share)
	defer cancel()
	select {
	case <-done:
	case <-ctx.Done():
		s.log.Warn("gave up on unfinished work; its records will be read again", "step", step)
	}
}

// watchTopics returns when the group must be joined anew to cover the input.
func (s *session) watchTopics(ctx context.Context) error {
	for {
		if err := sleep(ctx, s.cfg.MetadataInterval); err != nil {
			return err
		}
		l, err := s.freshLayout(ctx)
		if err != nil {
			return err
		}
		if !s.current() || s.balancer.outdated(l, s.topics) {
			return nil
		}
	}
}

// task is one of a session's goroutines.
type task struct {
	cancel context.CancelFunc
	done   chan struct{}
}

// start runs f as a task whose error is a fault of the worker.
func (s *session) start(f func(context.Context) error) task {
	ctx, cancel := context.WithCancel(s.owned)
	t := task{cancel, make(chan struct{})}
	go func() {
		defer close(t.done)
		s.fail(f(ctx))
	}()
	return t
}

func (t task) stop() {
	t.cancel()
	<-t.done
}
