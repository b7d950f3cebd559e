// Package scorer turns an article's text into its members' logits, window by
// window, on ONNX Runtime.
package scorer

import (
	"context"
	"errors"
	"fmt"
	"math"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"golang.org/x/sync/errgroup"

	"byline/config"
	"byline/ensemble"
	"byline/internal/bundle"
	"byline/internal/ngram"
	"byline/internal/text"
	"byline/internal/window"
)

var tracer = otel.Tracer("byline/scorer")

// Scorer scores articles with one bundle. It is safe for concurrent use, and an
// article's scores on a CPU do not depend on what else is being scored.
type Scorer struct {
	size      int
	tokenizer *window.Tokenizer
	ngram     *ngram.Model // nil without n-gram members
	engine    *engine
}

// Open loads a bundle and checks that this machine gives its reference scores.
func Open(ctx context.Context, b *bundle.Bundle, cfg config.Scorer) (*Scorer, error) {
	s, err := New(b, cfg)
	if err != nil {
		return nil, err
	}
	drift, err := s.Drift(ctx, b.References)
	if err == nil && drift > b.Tolerance {
		err = fmt.Errorf("on %s a logit is %.3g from the bundle's reference score, and %.3g is allowed: "+
			"use the ONNX Runtime that `make build` installs, or another --device or --precision", s.Device(), drift, b.Tolerance)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("model bundle %s: %w", b.Dir, err), s.Close())
	}
	return s, nil
}

// New is Open without the check, for a bundle that has no reference scores yet.
func New(b *bundle.Bundle, cfg config.Scorer) (*Scorer, error) {
	s := &Scorer{size: b.Window}
	var err error
	if s.ngram, err = loadNgram(b); err != nil {
		return nil, err
	}
	definition, err := b.Read(bundle.TokenizerFile)
	if err != nil {
		return nil, err
	}
	if s.tokenizer, err = window.NewTokenizer(definition); err != nil {
		return nil, err
	}
	if s.engine, err = openEngine(b, cfg); err != nil {
		return nil, errors.Join(err, s.tokenizer.Close())
	}
	return s, nil
}

// loadNgram also checks the members' order: the graph's logits, then the n-gram model's.
func loadNgram(b *bundle.Bundle) (*ngram.Model, error) {
	width := 0
	for _, member := range b.Members {
		if member.Kind == bundle.KindNgram {
			width += member.Width()
		} else if member.Kind != bundle.KindGraph || width > 0 {
			return nil, fmt.Errorf("this release cannot run member %s, of kind %q: upgrade Byline", member.Name, member.Kind)
		}
	}
	if width == 0 {
		return nil, nil
	}
	data, err := b.Read(bundle.NgramFile)
	if err != nil {
		return nil, err
	}
	model := new(ngram.Model)
	if err := model.UnmarshalBinary(data); err != nil {
		return nil, fmt.Errorf("%s: %w", bundle.NgramFile, err)
	}
	if 1+model.Generators() != width {
		return nil, fmt.Errorf("%s gives %d logits and the manifest lists %d", bundle.NgramFile, 1+model.Generators(), width)
	}
	return model, nil
}

// Device describes what the scorer runs on.
func (s *Scorer) Device() string { return s.engine.description }

// Concurrency is how many articles to score at once, so that the device stays
// busy while others are decoded and tokenised.
func (s *Scorer) Concurrency() int { return 2 * s.engine.capacity() }

// Close frees the native parts. No call to Score may be under way or follow.
func (s *Scorer) Close() error { return errors.Join(s.engine.close(), s.tokenizer.Close()) }

// Score reads all of an article. Its windows tile the text as it was received.
func (s *Scorer) Score(ctx context.Context, article text.Normalized) ([]ensemble.Window, error) {
	_, span := tracer.Start(ctx, "tokenise")
	windows, err := s.tokenizer.Split(article.Text, s.size)
	span.End()
	if err != nil {
		return nil, err
	}

	ctx, span = tracer.Start(ctx, "infer")
	defer span.End()
	span.SetAttributes(attribute.Int("byline.windows", len(windows)))
	scored := make([]ensemble.Window, len(windows))
	// The limit lets other articles' windows in between those of a huge one.
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(s.engine.capacity())
	start := 0
	for i, w := range windows {
		end := article.Length
		if i < len(windows)-1 {
			end = article.SourceOffset(w.End)
		}
		scored[i] = ensemble.Window{Start: start, End: end, Tokens: len(w.IDs)}
		start = end
		group.Go(func() (err error) {
			scored[i].Logits, err = s.logits(ctx, w.IDs, article.Text[w.Start:w.End])
			return err
		})
	}
	if err := group.Wait(); err != nil {
		span.SetStatus(codes.Error, err.Error())
		return nil, err
	}
	return scored, nil
}

func (s *Scorer) logits(ctx context.Context, ids []int64, prose string) ([]float32, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	logits, err := s.engine.score(ctx, ids)
	if err != nil {
		return nil, err
	}
	if s.ngram != nil {
		cheap := make([]float32, 1+s.ngram.Generators())
		s.ngram.Logits(prose, cheap)
		logits = append(logits, cheap...)
	}
	for _, logit := range logits {
		if v := float64(logit); math.IsNaN(v) || math.IsInf(v, 0) {
			return nil, fmt.Errorf("the model gave a logit of %v on %s", v, s.Device())
		}
	}
	return logits, nil
}
