package scorer

import (
	"context"
	"errors"
	"slices"

	"byline/internal/bundle"
	"byline/internal/text"
)

// Reference records the logits that the scorer gives a text.
func (s *Scorer) Reference(ctx context.Context, source string) (bundle.Reference, error) {
	windows, err := s.Score(ctx, text.Normalize(source))
	reference := bundle.Reference{Text: source}
	for _, w := range windows {
		reference.Logits = append(reference.Logits, w.Logits)
	}
	return reference, err
}

// Drift is the furthest that any logit is from its reference. The references
// pass through the normaliser, tokenizer and runtime, so it shows a fault in any.
func (s *Scorer) Drift(ctx context.Context, references []bundle.Reference) (float32, error) {
	var drift float32
	for _, reference := range references {
		now, err := s.Reference(ctx, reference.Text)
		if err != nil {
			return 0, err
		}
		got, want := slices.Concat(now.Logits...), slices.Concat(reference.Logits...)
		if len(got) != len(want) {
			return 0, errors.New("a reference text is cut into other windows than in training: copy the bundle again")
		}
		for i := range got {
			drift = max(drift, got[i]-want[i], want[i]-got[i])
		}
	}
	return drift, nil
}
