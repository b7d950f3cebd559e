package main

import (
	"context"
	"fmt"
	"time"
)

// restarts scales out, restarts every worker and scales in, all gracefully and
// with records waiting. Nothing may be written twice.
func restarts(ctx context.Context, s *stage) error {
	s.feed.flow(ctx)
	busy := func(step func() error) func() error {
		return func() error {
			s.feed.send(ctx, 5*s.rate)
			return inTurn(func() error { return sleep(ctx, 200*time.Millisecond) }, step)
		}
	}
	err := inTurn(
		busy(func() error { return s.startWorkers(ctx, 0) }),
		busy(func() error { return s.startWorkers(ctx, 1, 2) }),
		busy(func() error { return s.rollWorkers(ctx) }),
		busy(func() error { return s.stopWorkers(ctx, 0, 1) }),
		busy(func() error { return s.startWorkers(ctx, 0, 1) }),
	)
	if err != nil {
		return err
	}
	found, err := s.finish(ctx)
	if err == nil && len(found.duplicates) > 0 {
		return fmt.Errorf("graceful restarts gave %d duplicates", len(found.duplicates))
	}
	return err
}
