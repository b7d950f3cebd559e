package trainer

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"byline/config"
	"byline/ensemble"
	"byline/internal/bundle"
	"byline/internal/install"
	"byline/internal/ngram"
	"byline/scorer"
	"byline/trainer/internal/export"
)

// assemble writes the bundle: the graphs, the n-gram members, the reference
// scores and the stack.
func (r *run) assemble(ctx context.Context, b *bundle.Bundle, trained export.Model, probe [][]float32) error {
	files, err := trained.Files()
	if err != nil {
		return err
	}
	var tokenizer bytes.Buffer
	if err := json.Compact(&tokenizer, r.backbone.Tokenizer); err != nil {
		return err
	}
	files[bundle.TokenizerFile] = tokenizer.Bytes()
	b.Window = r.Window
	for _, m := range r.members {
		b.Members = append(b.Members, m.Member)
	}
	if r.Ngram {
		if files[bundle.NgramFile], err = r.trainNgram(ctx, b); err != nil {
			return err
		}
	}
	for name, data := range files {
		if err := b.Add(name, data); err != nil {
			return err
		}
	}

	if err := recordReferences(ctx, b, probe); err != nil {
		return err
	}
	if b.Stack, err = r.fitStack(ctx, b); err != nil {
		return err
	}
	if !r.KeepFP32 {
		if err := errors.Join(b.Remove(bundle.FP32.GraphFile()), b.Remove(export.FullFile)); err != nil {
			return err
		}
	}
	b.Training = map[string]any{
		"trainer": install.Version, "recipe": r.Train, "data_sha256": r.checkpoint.data,
		"articles": len(r.data.train), "held_out": len(r.data.heldOut),
	}
	return b.Seal(time.Now().UTC().Format("2006.01.02"))
}

// trainNgram trains the cheap members on the windows that the scorer would cut.
func (r *run) trainNgram(ctx context.Context, b *bundle.Bundle) ([]byte, error) {
	classes := r.data.classes()
	examples := make([][]ngram.Example, len(r.data.train))
	err := r.each(ctx, "Cutting windows for the n-gram members", len(examples), func(i int) error {
		s := r.data.train[i]
		windows, err := r.tokenizer.Split(s.Text, r.Window)
		for _, w := range windows {
			examples[i] = append(examples[i], ngram.Example{
				Text: s.Text[w.Start:w.End], AI: s.ai, Generator: slices.Index(classes, s.generator),
				Weight: s.weight / float64(len(windows)), // or long articles, mostly human, would rule
			})
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	b.Members = append(b.Members, bundle.Member{Member: ensemble.Member{Name: "ngram"}, Kind: bundle.KindNgram, Sources: r.data.generators})
	if len(classes) > 0 {
		b.Members = append(b.Members, bundle.Member{Member: ensemble.Member{Name: "ngram-attribution", Classes: classes}, Kind: bundle.KindNgram, Sources: classes})
	}
	return ngram.Train(slices.Concat(examples...), len(classes), r.Seed).MarshalBinary()
}

// fitStack scores the held-out articles as a worker on a CPU would, so that the
// thresholds allow for quantisation.
func (r *run) fitStack(ctx context.Context, b *bundle.Bundle) (*ensemble.Stack, error) {
	examples := r.data.examples()
	err := withScorer(b, bundle.Int8, func(s *scorer.Scorer) error {
		return r.each(ctx, "Scoring held-out articles", len(examples), func(i int) (err error) {
			examples[i].Windows, err = s.Score(ctx, r.data.heldOut[i].Normalized)
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	return ensemble.Fit(b.StackMembers(), examples, r.stack)
}

func withScorer(b *bundle.Bundle, precision bundle.Precision, use func(*scorer.Scorer) error) error {
	s, err := scorer.New(b, config.Scorer{Device: "cpu", Precision: string(precision)})
	if err != nil {
		return err
	}
	return errors.Join(use(s), s.Close())
}
