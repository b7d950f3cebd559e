package scorer

import "context"

// runner gives the graph members' logits for each window of a batch.
type runner func(windows [][]int64) ([][]float32, error)

// scheduler decides when, and with which others, a window is run.
type scheduler interface {
	// score blocks until the window has run or ctx ends.
	score(ctx context.Context, window []int64) ([]float32, error)
	// capacity is how many windows keep the device busy.
	capacity() int
	// close waits for what is running. No call to score may follow.
	close()
}

// pool runs one window a call on each core, first come first served.
type pool struct {
	run   runner
	cores chan struct{}
}

func newPool(run runner, cores int) *pool {
	return &pool{run: run, cores: make(chan struct{}, cores)}
}

func (p *pool) score(ctx context.Context, window []int64) ([]float32, error) {
	select {
	case p.cores <- struct{}{}:
		defer func() { <-p.cores }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	logits, err := p.run([][]int64{window})
	if err != nil {
		return nil, err
	}
	return logits[0], nil
}

func (p *pool) capacity() int { return cap(p.cores) }

func (p *pool) close() {
	for range cap(p.cores) {
		p.cores <- struct{}{}
	}
}
