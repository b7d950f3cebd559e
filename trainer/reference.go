package trainer

import (
	"context"
	"fmt"
	"math"

	"byline/internal/bundle"
	"byline/internal/text"
	"byline/scorer"
	"byline/trainer/internal/tensor"
	"byline/trainer/internal/weights"
)

// referenceTexts are scored into every bundle. They are model-written, and differ
// in style and typography so that they exercise the normaliser and both ends of the scale.
var referenceTexts = []string{
	"The ferry didn’t run on Tuesday, or Wednesday. “Gearbox,” said the skipper, Pål Varga, 61, and went back under " +
		"the deck.\n\nAbout 40 people — mostly nurses — use it daily. The county, asked twice, wouldn't say who pays the $9,300.",
	"## A New Era for Local Transit\n\nIn a significant development, officials have unveiled a **comprehensive** plan aimed at " +
		"enhancing mobility and fostering sustainable growth. The initiative underscores the city's ongoing commitment to " +
		"innovation, highlighting the crucial role of collaboration in addressing the challenges that lie ahead.",
}

const (
	// exportTolerance is how far the fp32 graph may be from libtorch.
	exportTolerance = 1e-3
	// Another processor rounds differently, which moves int8 logits about as far
	// as quantisation does. A broken kernel moves them much further.
	toleranceMargin, minTolerance = 3, 0.5
)

// probe gives the members' logits for each window of the reference texts, in float32.
func (r *run) probe(m *model) ([][]float32, error) {
	var logits [][]float32
	for _, source := range referenceTexts {
		windows, err := r.tokenizer.Split(text.Normalize(source).Text, r.Window)
		if err != nil {
			return nil, err
		}
		for _, w := range windows {
			logits = append(logits, m.logits(w.IDs, r.members))
		}
	}
	return logits, nil
}

func (m *model) logits(window []int64, members []member) (logits []float32) {
	exact := *m
	exact.dtype = tensor.Float32
	m.s.NoGrad(func() {
		x := exact.trunk([][]int64{window})
		for _, member := range members {
			logits = append(logits, exact.head(exact.features(x, member.Name), weights.Classifier(member.Name)).Values()...)
		}
	})
	return logits
}

// recordReferences scores the reference texts with the fp32 graph, proves the
// export against libtorch's logits, and sets the tolerance from the other graphs.
func recordReferences(ctx context.Context, b *bundle.Bundle, probe [][]float32) error {
	err := withScorer(b, bundle.FP32, func(s *scorer.Scorer) error {
		for _, source := range referenceTexts {
			reference, err := s.Reference(ctx, source)
			if err != nil {
				return err
			}
			for _, got := range reference.Logits {
				for i, want := range probe[0] {
					if math.Abs(float64(got[i]-want)) > exportTolerance {
						return fmt.Errorf("the exported graph gives a logit of %g where libtorch gives %g", got[i], want)
					}
				}
				probe = probe[1:]
			}
			b.References = append(b.References, reference)
		}
		return nil
	})
	b.Tolerance = minTolerance
	for _, precision := range []bundle.Precision{bundle.Int8, bundle.FP16} {
		if err != nil {
			break
		}
		err = withScorer(b, precision, func(s *scorer.Scorer) error {
			drift, err := s.Drift(ctx, b.References)
			b.Tolerance = max(b.Tolerance, toleranceMargin*drift)
			return err
		})
	}
	return err
}
