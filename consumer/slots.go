package consumer

import (
	"context"

	"golang.org/x/sync/semaphore"
)

// maxRetrying is how many records of a size may wait for a retry while others
// are scored. Beyond it the runtime is failing, and gets no new ones.
const maxRetrying = 16

// slots bounds the Process calls in flight. Huge records get at most half, so
// that ordinary ones pass while they are scored.
type slots struct {
	calls, hugeCalls *semaphore.Weighted
	// Records in a call or waiting for one. Huge ones wait long, so they count apart.
	ordinaryStarted, hugeStarted *semaphore.Weighted
}

func newSlots(concurrency int) slots {
	all, half := int64(concurrency), int64(max(1, concurrency/2))
	return slots{
		calls:           semaphore.NewWeighted(all),
		hugeCalls:       semaphore.NewWeighted(half),
		ordinaryStarted: semaphore.NewWeighted(all + maxRetrying),
		hugeStarted:     semaphore.NewWeighted(half + maxRetrying),
	}
}

func (s slots) started(r Record) *semaphore.Weighted {
	if r.huge() {
		return s.hugeStarted
	}
	return s.ordinaryStarted
}

// acquire waits for the right to make one call.
func (s slots) acquire(ctx context.Context, r Record) error {
	if r.huge() {
		if err := s.hugeCalls.Acquire(ctx, 1); err != nil {
			return err
		}
	}
	err := s.calls.Acquire(ctx, 1)
	if err != nil && r.huge() {
		s.hugeCalls.Release(1)
	}
	return err
}

func (s slots) release(r Record) {
	s.calls.Release(1)
	if r.huge() {
		s.hugeCalls.Release(1)
	}
}
