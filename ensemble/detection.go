package ensemble

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// Detection decides whether an article holds machine writing.
type Detection struct {
	// Classifier gives one window's logit. It never sees how many windows there
	// are, so it cannot learn that machine articles tend to be short.
	Classifier *Classifier `json:"classifier"`
	// Tail is how far human windows' logits stray: the rise that makes one e
	// times rarer. It sets the price of searching a long article.
	Tail float64 `json:"tail"`
	// Slope and Intercept calibrate a mean logit, for equally likely classes.
	Slope     float64 `json:"slope"`
	Intercept float64 `json:"intercept"`
	// An article is flagged when its probability is above Threshold.
	Threshold float64 `json:"threshold"`
	// FalsePositiveRate and Humans record the target that Threshold was set for,
	// and on how many held-out human articles.
	FalsePositiveRate float64 `json:"false_positive_rate"`
	Humans            int     `json:"humans"`
}

func (d *Detection) validate(members []Member) error {
	switch {
	case d.Classifier == nil:
		return errors.New("classifier is missing")
	case !moderate(d.Tail, d.Slope, d.Intercept, d.FalsePositiveRate):
		return errImmoderate
	case d.Tail < 0 || d.Slope <= 0:
		return fmt.Errorf("tail is %v and slope %v; tail must be at least 0 and slope above 0", d.Tail, d.Slope)
	case !(d.Threshold >= 0.5 && d.Threshold <= 1):
		return fmt.Errorf("threshold is %v; it must be from 0.5 to 1", d.Threshold)
	}
	inputs, _ := widths(members)
	return d.Classifier.validate(1, inputs)
}

// maxMemberLogit stops one member, far out of its depth, from outvoting the rest.
const maxMemberLogit = 30

// detectionInputs returns the detection members' logits for each window.
func detectionInputs(members []Member, windows []Window) [][]float64 {
	width, _ := widths(members)
	flat := make([]float64, 0, width*len(windows))
	for _, w := range windows {
		for at, m := range columns(members) {
			if m.detects() {
				flat = append(flat, max(-maxMemberLogit, min(maxMemberLogit, float64(w.Logits[at]))))
			}
		}
	}
	return slices.Collect(slices.Chunk(flat, width))
}

func windowLogits(c *Classifier, inputs [][]float64) []float64 {
	logits := make([]float64, len(inputs))
	for i, x := range inputs {
		logits[i] = c.logits(x)[0]
	}
	return logits
}

// memberProbabilities gives each detection member's mean logit as a probability.
func memberProbabilities(members []Member, inputs [][]float64) map[string]float64 {
	sums := make([]float64, len(inputs[0]))
	for _, x := range inputs {
		floats.Add(sums, x)
	}
	out := make(map[string]float64, len(sums))
	for _, m := range members {
		if m.detects() {
			out[m.Name] = probability(sums[len(out)] / float64(len(inputs)))
		}
	}
	return out
}

// runLengths are the numbers of consecutive windows that scan searches. A
// fixed few keep it linear, and longer runs contain these.
var runLengths = []int{1, 2, 3, 4, 6, 8, 12, 16, 32}

// scan returns the mean logit of the whole article or of its
// most machine-like run of windows, whichever is higher after a charge for the
// search. A run has n/length places to appear by chance, so it must be that
// many times rarer; averaging makes a long run stray less than one window.
func (d *Detection) scan(logits []float64) float64 {
	n := len(logits)
	sums := make([]float64, n+1)
	floats.CumSum(sums[1:], logits)
	best := stat.Mean(logits, nil)
	for _, length := range runLengths {
		k := float64(length)
		charge := d.Tail * math.Log(float64(n)/k) / math.Sqrt(k)
		for end := length; end <= n; end++ {
			best = max(best, (sums[end]-sums[end-length])/k-charge)
		}
	}
	return best
}

func (d *Detection) calibrate(score float64) float64 { return d.Slope*score + d.Intercept }

// probability is that of the scan if it clears the threshold, and else that of
// the whole text. Most long human articles have one doubtful window, which
// should not rank them above short machine articles that are doubtful throughout.
func (d *Detection) probability(logits []float64) float64 {
	if p := probability(d.calibrate(d.scan(logits))); d.flags(p) {
		return p
	}
	return probability(d.calibrate(stat.Mean(logits, nil)))
}

func (d *Detection) flags(probability float64) bool { return probability > d.Threshold }
