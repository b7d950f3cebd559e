package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"sync"

	"go.opentelemetry.io/otel"

	"byline/config"
	"byline/ensemble"
	"byline/internal/bundle"
	"byline/internal/corpus"
	"byline/internal/install"
	"byline/internal/text"
	"byline/scorer"
)

var tracer = otel.Tracer("byline")

// detector joins a bundle's scorer to its stack. Every command gets its verdicts here.
type detector struct {
	*scorer.Scorer
	bundle *bundle.Bundle
	// Normalising briefly takes some thirty times an article's size, so large ones take turns.
	large sync.Mutex
}

const largeArticle = 256 << 10

func openDetector(ctx context.Context, cfg config.Scorer) (*detector, error) {
	b, err := bundle.Open(cmp.Or(cfg.Model, install.Model()))
	if err != nil {
		return nil, err
	}
	s, err := scorer.Open(ctx, b, cfg)
	if err != nil {
		return nil, err
	}
	return &detector{Scorer: s, bundle: b}, nil
}

// judge also returns the article's length in words.
func (d *detector) judge(ctx context.Context, id, source string) (verdict ensemble.Verdict, words int, err error) {
	_, span := tracer.Start(ctx, "normalise")
	article := d.normalize(source)
	scores := ensemble.Scores{Words: article.Words, Language: text.Language(article.Text), Evasion: article.Evasion}
	span.End()

	if d.bundle.Stack.Abstains(scores.Words, scores.Language) == "" {
		if scores.Windows, err = d.Score(ctx, article); err != nil {
			return verdict, 0, err
		}
	}

	_, span = tracer.Start(ctx, "stack")
	defer span.End()
	verdict = d.bundle.Stack.Judge(scores)
	verdict.ID, verdict.Model = id, d.bundle.Version
	return verdict, article.Words, nil
}

func (d *detector) normalize(source string) text.Normalized {
	if len(source) > largeArticle {
		d.large.Lock()
		defer d.large.Unlock()
	}
	return text.Normalize(source)
}

// judged is a row of a file with its verdict, or why the row could not be read.
type judged struct {
	row        corpus.Row
	verdict    ensemble.Verdict
	words      int
	unreadable *corpus.RowError
}

// judgeRows scores rows concurrently and hands them to emit in their order. It
// stops at the first error that is not one row's own.
func (d *detector) judgeRows(ctx context.Context, rows iter.Seq2[corpus.Row, error], emit func(judged) error) error {
	type result struct {
		judged
		err error
	}
	// The scorer must outlive its calls. The reader is not waited for: it may be
	// blocked on a terminal.
	var scoring sync.RWMutex
	defer func() { scoring.Lock(); scoring.Unlock() }() //nolint:staticcheck // a barrier
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	// Reading ahead keeps the cores busy while a long article holds up the output.
	pending := make(chan chan result, 4*d.Concurrency())
	go func() {
		defer close(pending)
		for row, err := range rows {
			done := make(chan result, 1)
			select {
			case pending <- done:
			case <-ctx.Done():
				return
			}
			go func() {
				scoring.RLock()
				defer scoring.RUnlock()
				r := result{judged{row: row}, cmp.Or(err, ctx.Err())}
				if errors.As(r.err, &r.unreadable) {
					r.err = nil
				} else if r.err == nil {
					if r.verdict, r.words, r.err = d.judge(ctx, row.ID, row.Text); r.err != nil {
						r.err = fmt.Errorf("%s:%d: %w", row.File, row.Line, r.err)
					}
				}
				done <- r
			}()
		}
	}()

	for {
		select {
		case done, more := <-pending:
			if !more {
				return context.Cause(ctx)
			}
			r := <-done
			if r.err != nil {
				return cmp.Or(context.Cause(ctx), r.err)
			}
			if err := emit(r.judged); err != nil {
				return err
			}
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
