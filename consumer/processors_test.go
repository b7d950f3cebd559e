package consumer_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"byline/consumer"
)

type processor func(context.Context, consumer.Record) (consumer.Verdict, error)

func (p processor) Process(ctx context.Context, r consumer.Record) (consumer.Verdict, error) {
	return p(ctx, r)
}

// echo answers with the record's source and text. It flags what starts with "ai",
// and rejects what is empty or starts with "bad".
func echo(_ context.Context, r consumer.Record) (consumer.Verdict, error) {
	text := brief(r.Value)
	if text == "" || strings.HasPrefix(text, "bad") {
		return consumer.Verdict{}, fmt.Errorf("decoding: %w", &consumer.Rejection{Cause: "unreadable", Detail: "starts with " + text})
	}
	return consumer.Verdict{
		Value:   fmt.Appendf(nil, "%s %d %d %q", r.Topic, r.Partition, r.Offset, text),
		Flagged: strings.HasPrefix(text, "ai"),
	}, nil
}

// uneven is echo, with delays that make records finish out of order.
func uneven(ctx context.Context, r consumer.Record) (consumer.Verdict, error) {
	time.Sleep(time.Duration(r.Offset*7%5) * time.Millisecond)
	return echo(ctx, r)
}

// gate holds chosen records until it is opened. Like native code, it pays no
// heed to the context.
type gate struct {
	open   func()
	opened chan struct{}

	mu           sync.Mutex
	held, passed int
}

func (r *rig) newGate() *gate {
	g := &gate{opened: make(chan struct{})}
	g.open = sync.OnceFunc(func() { close(g.opened) })
	context.AfterFunc(r.t.Context(), g.open)
	return g
}

// holding returns echo, held for texts that start with prefix.
func (g *gate) holding(prefix string) processor {
	return func(ctx context.Context, r consumer.Record) (consumer.Verdict, error) {
		if strings.HasPrefix(string(r.Value), prefix) {
			g.count(&g.held, 1)
			<-g.opened
		} else {
			g.count(&g.passed, 1)
		}
		return echo(ctx, r)
	}
}

func (g *gate) count(n *int, add int) int {
	g.mu.Lock()
	defer g.mu.Unlock()
	*n += add
	return *n
}

func (g *gate) counts() (held, passed int) { return g.count(&g.held, 0), g.count(&g.passed, 0) }

func (r *rig) awaitGate(g *gate, held, passed int) {
	r.t.Helper()
	r.eventually(fmt.Sprintf("%d records are held and %d have passed", held, passed), func() bool {
		h, p := g.counts()
		return h >= held && p >= passed
	})
}
