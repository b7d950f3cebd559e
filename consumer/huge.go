package consumer

import (
	"context"
	"crypto/sha256"
	"slices"
	"sync"
)

const (
	// hugeBytes is the size from which scoring may take longer than a drain.
	hugeBytes = 128 << 10
	// hugeKept bounds the calls that are remembered.
	hugeKept = 16
)

func (r Record) huge() bool { return len(r.Value) >= hugeBytes }

// hugeCalls lets the scoring of a huge record outlast its session, and keeps the
// verdict for the next. Started afresh at every rebalance, it might never end.
type hugeCalls struct {
	mu    sync.Mutex
	calls []*hugeCall // oldest first
}

type hugeCall struct {
	source string
	sum    [sha256.Size]byte // in a recreated topic, the source is another record's

	done    chan struct{}
	verdict Verdict
	err     error
}

// join returns the record's call, and whether it is new and so the caller's to make.
func (h *hugeCalls) join(r Record) (_ *hugeCall, isNew bool) {
	call := &hugeCall{source: r.source(), sum: sha256.Sum256(slices.Concat(r.Key, r.Value)), done: make(chan struct{})}
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, c := range h.calls {
		if c.source == call.source && c.sum == call.sum {
			return c, false
		}
	}
	h.calls = append(h.calls, call)
	return call, true
}

// drop forgets a call whose outcome a session has taken, or that failed.
func (h *hugeCalls) drop(call *hugeCall) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.calls = slices.DeleteFunc(h.calls, func(c *hugeCall) bool { return c == call })
}

// finish keeps an outcome, in place of the oldest that nobody came back for.
func (h *hugeCalls) finish(call *hugeCall) {
	h.mu.Lock()
	defer h.mu.Unlock()
	close(call.done)
	if len(h.calls) > hugeKept {
		if i := slices.IndexFunc(h.calls, (*hugeCall).finished); i >= 0 {
			h.calls = slices.Delete(h.calls, i, i+1)
		}
	}
}

func (c *hugeCall) finished() bool {
	select {
	case <-c.done:
		return true
	default:
		return false
	}
}

// attempt is call, except that a huge record's call ends only with the worker.
func (s *scorer) attempt(ctx context.Context, r Record) (Verdict, error) {
	if !r.huge() {
		return s.call(ctx, r)
	}
	call, isNew := s.huge.join(r)
	if isNew {
		lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
		defer cancel()
		defer context.AfterFunc(s.running, cancel)()
		call.verdict, call.err = s.call(lasting, r)
		s.huge.finish(call)
	} else {
		s.slots.release(r)
		select {
		case <-call.done:
		case <-ctx.Done():
			return Verdict{}, ctx.Err()
		}
	}
	if call.err != nil || ctx.Err() == nil {
		s.huge.drop(call)
	}
	return call.verdict, call.err
}
