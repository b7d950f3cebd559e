package consumer

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/trace"
	"golang.org/x/sync/errgroup"
)

// stallBytes is how much of a record one stall timeout is for.
const stallBytes = 1 << 20

// scorer calls the Processor. It belongs to the worker, so that a call which a
// drain abandoned still counts against the concurrency.
type scorer struct {
	*worker
	processor Processor
	slots     slots
	jury      jury
	huge      hugeCalls
}

func newScorer(w *worker, p Processor, concurrency int) *scorer {
	return &scorer{worker: w, processor: p, slots: newSlots(concurrency)}
}

// dispatch starts the ledger's jobs until intake ends. Each partition queues for
// a slot by itself, so one that waits with a huge record delays no other.
func (s *scorer) dispatch(intake, scoring context.Context, g *ledger, running *sync.WaitGroup) error {
	var lanes errgroup.Group
	for _, l := range g.lanes {
		lanes.Go(func() error { return s.dispatchLane(intake, scoring, g, l, running) })
	}
	return lanes.Wait()
}

// dispatchLane starts a partition's jobs in order. The started ones are thus a
// prefix of it, which a drain can write and commit whole.
func (s *scorer) dispatchLane(intake, scoring context.Context, g *ledger, l *lane, running *sync.WaitGroup) error {
	for {
		j, err := g.take(intake, l)
		if err != nil {
			return err
		}
		started := s.slots.started(j.Record)
		if err := started.Acquire(intake, 1); err != nil {
			return err
		}
		if err := s.slots.acquire(intake, j.Record); err != nil {
			started.Release(1)
			return err
		}
		ctx := s.spans.begin(scoring, j)
		running.Go(func() {
			defer started.Release(1)
			if s.score(ctx, intake, j) {
				g.finish(j)
			}
		})
	}
}

// score gives the job its verdict or rejection, and reports false if a drain
// or a fault came first. The caller has acquired its first call.
func (s *scorer) score(ctx, intake context.Context, j *job) bool {
	if j.oversize > 0 {
		s.slots.release(j.Record)
		j.rejection = &Rejection{Cause: causeOversize, Detail: fmt.Sprintf("the record is %d bytes, and max-record-bytes is %d", j.oversize, s.cfg.MaxRecordBytes)}
		return true
	}
	var lastFailure atomic.Pointer[error]
	patience := s.cfg.StallTimeout * time.Duration(1+len(j.Value)/stallBytes)
	defer time.AfterFunc(patience, func() { s.fail(stalled(j, patience, lastFailure.Load())) }).Stop()

	delays := newDelays()
	for failures, strikes := uint(1), 0; ; failures++ {
		verdict, err := s.attempt(ctx, j.Record)
		if ctx.Err() != nil {
			return false // abandoned: its answer may be the cancellation's doing
		}
		if err == nil {
			j.verdict = verdict
			if !verdict.Unscored {
				s.jury.succeeded(j.Record)
			}
			return true
		}
		if rejection, ok := errors.AsType[*Rejection](err); ok && rejection != nil {
			j.rejection = rejection
			return true
		}
		if _, fatal := errors.AsType[*Fatal](err); fatal {
			s.fail(fmt.Errorf("cannot score %s: %w", j.source(), err))
			return false
		}
		if intake.Err() != nil {
			return false
		}
		lastFailure.Store(&err)
		if worthLogging(failures) {
			s.spans.failed(j, err)
			s.log.WarnContext(ctx, "cannot score an article; retrying", "source", j.source(), "error", err, "attempts", failures)
		}

		if strikes++; !s.runtimeWorks(ctx, intake) {
			strikes = 0
		}
		if strikes >= poisonStrikes && s.jury.convictions.spend() {
			j.rejection = &Rejection{Cause: causePoison, Detail: err.Error()}
			return true
		}
		if sleep(intake, delays.NextBackOff()) != nil || s.slots.acquire(intake, j.Record) != nil {
			return false
		}
	}
}

// runtimeWorks reports whether a record that succeeded before still does.
func (s *scorer) runtimeWorks(ctx, intake context.Context) bool {
	probe, ok := s.jury.probe()
	if !ok || s.slots.acquire(intake, probe) != nil {
		return false
	}
	// The probe is no part of the failing article's trace.
	v, err := s.call(trace.ContextWithSpanContext(ctx, trace.SpanContext{}), probe)
	return err == nil && !v.Unscored
}

// call makes one Process call, which the caller has acquired.
func (s *scorer) call(ctx context.Context, r Record) (v Verdict, err error) {
	defer s.slots.release(r)
	defer func() {
		switch p := recover().(type) {
		case nil:
			return
		case runtime.Error:
			err = fmt.Errorf("panic: %w", p)
		default:
			err = fmt.Errorf("panic with a value of type %T", p) // the value may quote the article
		}
		s.log.DebugContext(ctx, "the processor panicked", "source", r.source(), "stack", string(debug.Stack()))
	}()
	if v, err = s.processor.Process(ctx, r); err == nil && len(v.Value) == 0 {
		// Written as it is, it would be a tombstone.
		err = errors.New("the processor returned an empty verdict")
	}
	return v, err
}

// stalled blames no part of the processor, which may wait on more than a model.
func stalled(j *job, patience time.Duration, lastFailure *error) error {
	why := "no attempt has returned; check the model's device and any schema registry, or raise stall-timeout"
	if lastFailure != nil {
		why = "the last attempt gave: " + (*lastFailure).Error() + "; remove that cause"
	}
	return fmt.Errorf("stalled: %s has not been scored within %s (stall-timeout); %s, then restart the worker", j.source(), patience, why)
}
