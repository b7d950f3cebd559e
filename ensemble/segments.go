package ensemble

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

const (
	// switchCost is the evidence, in log-odds, that a change of author needs: 20
	// to 1. An island within an article pays it twice.
	switchCost = 3
	// The human part of a flagged article is substantial from this share of its
	// tokens, or this many of them.
	substantialShare  = 0.15
	substantialTokens = 500
)

// run is windows[from:to], by one kind of author.
type run struct {
	from, to int
	machine  bool
}

// split divides a flagged article into its likeliest human and machine runs,
// by Viterbi's algorithm. The most machine-like window is always in a machine
// run, so that every flag points at some text.
func (d *Detection) split(logits []float64) []run {
	// lead[i] is by how much the best path to window i is likelier if it ends in
	// the machine state. With two states, that is all that the search needs.
	lead := make([]float64, len(logits))
	peak, carried := floats.MaxIdx(logits), 0.0
	// A doubtful window goes to the person: it must get halfway to the threshold.
	doubt := math.Log(d.Threshold/max(1-d.Threshold, 1e-9)) / 2
	for i, logit := range logits {
		lead[i] = carried + d.calibrate(logit) - doubt
		if i == peak {
			lead[i] = math.Inf(1)
		}
		carried = max(-switchCost, min(switchCost, lead[i]))
	}

	last := len(logits) - 1
	runs := []run{{from: last, to: last + 1, machine: lead[last] > 0}}
	for i := last - 1; i >= 0; i-- {
		current := &runs[len(runs)-1]
		if math.Abs(lead[i]) > switchCost && (lead[i] > 0) != current.machine {
			runs = append(runs, run{from: i, to: i + 1, machine: !current.machine})
		} else {
			current.from = i
		}
	}
	slices.Reverse(runs)
	return runs
}

func machineWindows(runs []run, windows []Window) []Window {
	var machine []Window
	for _, r := range runs {
		if r.machine {
			machine = append(machine, windows[r.from:r.to]...)
		}
	}
	return machine
}

// flaggedLabel tells mixed from ai. The machine part needs no test of size:
// the scan's charge has already asked more evidence of a small one.
func flaggedLabel(machine, all []Window) string {
	human := tokens(all) - tokens(machine)
	if human > 0 && human >= min(substantialTokens, substantialShare*tokens(all)) {
		return Mixed
	}
	return AI
}

func tokens(windows []Window) (n float64) {
	for _, w := range windows {
		n += float64(w.Tokens)
	}
	return n
}
