package ensemble

import (
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
)

// Attribution decides which generator wrote an article's machine part.
type Attribution struct {
	Generators []string    `json:"generators"`
	Classifier *Classifier `json:"classifier"`
	// A generator is named when its probability is at least Threshold. At 1,
	// none ever is.
	Threshold float64 `json:"threshold"`
}

func (a *Attribution) validate(members []Member) error {
	_, inputs := widths(members)
	switch {
	case a.Classifier == nil:
		return errors.New("classifier is missing")
	case inputs == 0:
		return errors.New("there is no attribution member")
	case len(a.Generators) < 2 || !distinctNames(a.Generators):
		return fmt.Errorf("generators are %q; there must be two or more, all different", a.Generators)
	case !(a.Threshold >= 0 && a.Threshold <= 1):
		return fmt.Errorf("threshold is %v; it must be from 0 to 1", a.Threshold)
	}
	return a.Classifier.validate(len(a.Generators), inputs)
}

// minLogProbability stops one member's certainty from vetoing a generator.
const minLogProbability = -8

// attributionInput averages each attribution member's log-probabilities over
// the windows, and centres them: only their differences carry evidence.
func attributionInput(members []Member, windows []Window) []float64 {
	var input []float64
	for at, m := range columns(members) {
		if m.detects() {
			continue
		}
		mean, logits := make([]float64, m.Width()), make([]float64, m.Width())
		for _, w := range windows {
			for k := range logits {
				logits[k] = float64(w.Logits[at+k])
			}
			for k, logP := range logSoftmax(logits) {
				mean[k] += max(logP, minLogProbability) / float64(len(windows))
			}
		}
		floats.AddConst(-floats.Sum(mean)/float64(len(mean)), mean)
		input = append(input, mean...)
	}
	return input
}

// likeliest returns the best of the generators under a classifier.
func likeliest(c *Classifier, generators []string, input []float64) Generator {
	logits := c.logits(input)
	best := floats.MaxIdx(logits)
	own := logits[best]
	logits[best] = math.Inf(-1)
	return Generator{Name: generators[best], Probability: probability(own - floats.LogSumExp(logits))}
}

func (a *Attribution) name(members []Member, windows []Window) *Generator {
	if a == nil {
		return &Generator{Name: Unknown}
	}
	g := likeliest(a.Classifier, a.Generators, attributionInput(members, windows))
	if g.Probability < a.Threshold {
		g.Name = Unknown
	}
	return &g
}
