package scorer

import (
	"context"
	"slices"
	"time"
)

// batcher gathers windows from all articles into batches for a GPU. A batch
// leaves when it holds the token budget or its first window has waited long
// enough, and the next is gathered while it runs.
type batcher struct {
	run     runner
	budget  int // tokens in a batch, padding included
	longest int // tokens in a full window
	wait    time.Duration

	requests chan *request
	stop     chan struct{}
	stopped  chan struct{}
}

type request struct {
	window []int64
	logits []float32
	done   chan error
}

func newBatcher(run runner, budget, longest int, wait time.Duration) *batcher {
	b := &batcher{
		run: run, budget: budget, longest: longest, wait: wait,
		requests: make(chan *request), stop: make(chan struct{}), stopped: make(chan struct{}),
	}
	batches := make(chan []*request)
	go b.gather(batches)
	go func() {
		defer close(b.stopped)
		for batch := range batches {
			b.answer(batch)
		}
	}()
	return b
}

func (b *batcher) score(ctx context.Context, window []int64) ([]float32, error) {
	r := &request{window: window, done: make(chan error, 1)}
	select {
	case b.requests <- r:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	select {
	case err := <-r.done:
		return r.logits, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (b *batcher) capacity() int { return max(1, b.budget/b.longest) }

func (b *batcher) close() {
	close(b.stop)
	<-b.stopped
}

func (b *batcher) gather(batches chan<- []*request) {
	defer close(batches)
	var (
		batch   []*request
		tokens  int
		overdue bool
		timeout <-chan time.Time
	)
	for {
		// An overdue batch goes on filling for as long as the device is busy.
		requests, device := b.requests, batches
		if tokens >= b.budget {
			requests = nil
		} else if !overdue {
			device = nil
		}
		select {
		case r := <-requests:
			if batch == nil {
				timeout = time.After(b.wait)
			}
			batch, tokens = append(batch, r), tokens+len(r.window)
		case <-timeout:
			overdue = true
		case device <- batch:
			batch, tokens, overdue, timeout = nil, 0, false, nil
		case <-b.stop:
			return
		}
	}
}

// answer runs requests longest first, so that windows of like length share their padding.
func (b *batcher) answer(requests []*request) {
	slices.SortStableFunc(requests, func(x, y *request) int { return len(y.window) - len(x.window) })
	for len(requests) > 0 {
		n := min(len(requests), max(1, b.budget/len(requests[0].window)))
		b.runOrSplit(requests[:n])
		requests = requests[n:]
	}
}

// runOrSplit halves a batch that fails. That gets past a device short of
// memory, and keeps one window's error from its neighbours.
func (b *batcher) runOrSplit(batch []*request) {
	windows := make([][]int64, len(batch))
	for i, r := range batch {
		windows[i] = r.window
	}
	logits, err := b.run(windows)
	if err != nil && len(batch) > 1 {
		b.runOrSplit(batch[:len(batch)/2])
		b.runOrSplit(batch[len(batch)/2:])
		return
	}
	for i, r := range batch {
		if err == nil {
			r.logits = logits[i]
		}
		r.done <- err
	}
}
