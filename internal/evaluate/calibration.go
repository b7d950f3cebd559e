package evaluate

import "math"

// Calibration compares probabilities with outcomes. The two classes are given
// equal weight, because that is the prior that ai_probability assumes.
type Calibration struct {
	// Error is the bins' mean gap between Predicted and Observed, by weight.
	Error float64 `json:"error"`
	Brier float64 `json:"brier"`
	// Bins leaves out the empty ones.
	Bins []Bin `json:"bins"`
}

// Bin is the articles with a probability from From to To.
type Bin struct {
	From     float64 `json:"from"`
	To       float64 `json:"to"`
	Articles int     `json:"articles"`
	// Predicted is their mean probability, and Observed their share of machine
	// articles.
	Predicted float64 `json:"predicted"`
	Observed  float64 `json:"observed"`
}

const bins = 10

func calibrate(cases []*Case) *Calibration {
	judged := groupBy(cases, (*Case).judged)[true]
	classes := groupBy(judged, func(c *Case) bool { return c.AI })
	if len(classes) < 2 {
		return nil
	}
	out := new(Calibration)
	binned := groupBy(judged, func(c *Case) int { return min(bins-1, int(stackScore(c)*bins)) })
	for i := range bins {
		var total, predicted, observed float64
		for _, c := range binned[i] {
			weight, p, outcome := 0.5/float64(len(classes[c.AI])), stackScore(c), 0.0
			if c.AI {
				outcome = 1
			}
			total, predicted, observed = total+weight, predicted+weight*p, observed+weight*outcome
			out.Brier += weight * (p - outcome) * (p - outcome)
		}
		if total > 0 {
			out.Error += math.Abs(predicted - observed)
			out.Bins = append(out.Bins, Bin{float64(i) / bins, float64(i+1) / bins, len(binned[i]), predicted / total, observed / total})
		}
	}
	return out
}
