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
	"golang.org/x/sync/semaphore"
)

// maxRetrying is how many records may wait for a retry while others are scored.
// Beyond it the runtime is failing, and gets no new ones.
const maxRetrying = 16

// stallBytes is how much of a record one stall timeout is for.
const stallBytes = 1 << 20

// scorer calls the Processor. It belongs to the worker, so that a call which a
// drain abandoned still counts against the concurrency.
type scorer struct {
	*worker
	processor Processor
	calls     *semaphore.Weighted // Process calls in flight
	started   *semaphore.Weighted // those, and the records that wait to retry
	jury      jury
	huge      hugeCalls
}

func newScorer(w *worker, p Processor, concurrency int) *scorer {
	return &scorer{
		worker:    w,
		processor: p,
		calls:     semaphore.NewWeighted(int64(concurrency)),
		started:   semaphore.NewWeighted(int64(concurrency + maxRetrying)),
	}
}

// dispatch starts the ledger's jobs in order until intake ends. The started ones
// are thus a prefix of each partition, which a drain can write and commit whole.
func (s *scorer) dispatch(intake, scoring context.Context, g *ledger, running *sync.WaitGroup) error {
	for {
		var j *job
		select {
		case j = <-g.unscored:
		case <-intake.Done():
			return intake.Err()
		}
		if err := s.started.Acquire(intake, 1); err != nil {
			return err
		}
		if err := s.calls.Acquire(intake, 1); err != nil {
			s.started.Release(1)
			return err
		}
		ctx := s.spans.begin(scoring, j)
		running.Go(func() {
			defer s.started.Release(1)
			if s.score(ctx, intake, j) {
				g.finish(j)
			}
		})
	}
}

// score gives the job its verdict or rejection, and reports false if a drain
// came first. The caller has acquired its first call.
func (s *scorer) score(ctx, intake context.Context, j *job) bool {
	if j.oversize > 0 {
		s.calls.Release(1)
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
			s.jury.succeeded(j.Record)
			return true
		}
		if rejection, ok := errors.AsType[*Rejection](err); ok && rejection != nil {
			j.rejection = rejection
			return true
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
		if strikes >= poisonStrikes && s.jury.convict() {
			j.rejection = &Rejection{Cause: causePoison, Detail: err.Error()}
			return true
		}
		if sleep(intake, delays.NextBackOff()) != nil || s.calls.Acquire(intake, 1) != nil {
			return false
		}
	}
}

// runtimeWorks reports whether a record that succeeded before still does.
func (s *scorer) runtimeWorks(ctx, intake context.Context) bool {
	probe, ok := s.jury.probe()
	if !ok || s.calls.Acquire(intake, 1) != nil {
		return false
	}
	// The probe is no part of the failing article's trace.
	_, err := s.call(trace.ContextWithSpanContext(ctx, trace.SpanContext{}), probe)
	return err == nil
}

// call makes one Process call, which the caller has acquired.
func (s *scorer) call(ctx context.Context, r Record) (v Verdict, err error) {
	defer s.calls.Release(1)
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
