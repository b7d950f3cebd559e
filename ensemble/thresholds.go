package ensemble

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// risk is the chance allowed that a lucky held-out sample makes a threshold
// miss its target.
const risk = 0.1

func descending(values []float64) []float64 {
	return slices.SortedFunc(slices.Values(values), func(a, b float64) int { return cmp.Compare(b, a) })
}

// tailScale fits an exponential tail to the highest 2% of human windows'
// logits, or the highest ten. It is at least 1, which is what Bayes' rule
// charges for a search when the logits are exact.
func tailScale(logits []float64) float64 {
	sorted := descending(logits)
	top := min(max(10, len(sorted)/50), len(sorted)-1)
	return max(1, stat.Mean(sorted[:top], nil)-sorted[top])
}

// humanCeiling returns a score that at most the given share of human articles
// exceed, judging by a sample of their scores.
func humanCeiling(scores []float64, rate, tail float64) float64 {
	sorted, n := descending(scores), float64(len(scores))
	exceeding := distuv.Binomial{N: n, P: rate}
	allowed := -1
	for exceeding.CDF(float64(allowed+1)) <= risk {
		allowed++
	}
	if allowed >= 0 {
		return sorted[allowed]
	}
	// Even the highest score vouches only for a higher rate, so go on from it
	// along the tail.
	vouched := 1 - math.Pow(risk, 1/n)
	return sorted[0] + tail*math.Log(vouched/rate)
}

// guess is an out-of-fold attribution.
type guess struct {
	probability float64
	right       bool
}

// namingThreshold returns the lowest probability, not below floor, from which
// the guesses reach the precision; 1 if there is none.
func namingThreshold(guesses []guess, precision, floor float64) float64 {
	slices.SortFunc(guesses, func(a, b guess) int { return cmp.Compare(b.probability, a.probability) })
	threshold, right := 1.0, 0.0
	for i, g := range guesses {
		if g.right {
			right++
		}
		if i+1 < len(guesses) && guesses[i+1].probability == g.probability {
			continue // No threshold parts a tie.
		}
		// The chance of so many right, were the true precision only the target.
		luck := distuv.Binomial{N: float64(i + 1), P: precision}.Survival(right - 1)
		if luck <= risk {
			threshold = g.probability
		}
	}
	return max(threshold, floor)
}
