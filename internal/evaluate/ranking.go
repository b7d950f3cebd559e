package evaluate

import (
	"slices"

	"gonum.org/v1/gonum/integrate"
	"gonum.org/v1/gonum/stat"
)

// Ranking measures an order of articles, whatever the threshold. It takes both
// classes.
type Ranking struct {
	AUROC *float64 `json:"auroc"`
	// RecallAtOnePercent is the best recall of any threshold that flags at most
	// 1% of the human articles.
	RecallAtOnePercent *float64 `json:"recall_at_1_percent_false_positives"`
}

// unranked is below every probability.
const unranked = -1

func stackScore(c *Case) float64 {
	if !c.judged() {
		return unranked
	}
	return *c.Verdict.AIProbability
}

func memberScore(name string) func(*Case) float64 {
	return func(c *Case) float64 {
		if p, ok := c.Verdict.Members[name]; ok {
			return p
		}
		return unranked
	}
}

// curve is a ROC curve with a point for each distinct score, from (0, 0) up.
// It is empty unless there are both classes.
type curve struct{ falsePositives, recall []float64 }

func roc(cases []*Case, score func(*Case) float64) curve {
	scores, machine := make([]float64, len(cases)), make([]bool, len(cases))
	for i, c := range cases {
		scores[i], machine[i] = score(c), c.AI
	}
	if !slices.Contains(machine, true) || !slices.Contains(machine, false) {
		return curve{}
	}
	stat.SortWeightedLabeled(scores, machine, nil)
	recall, falsePositives, _ := stat.ROC(nil, scores, machine, nil)
	return curve{falsePositives, recall}
}

func (c curve) ranking() Ranking {
	if len(c.recall) == 0 {
		return Ranking{}
	}
	return Ranking{new(integrate.Trapezoidal(c.falsePositives, c.recall)), new(c.recallAt(0.01))}
}

func (c curve) recallAt(falsePositives float64) float64 {
	// The margin keeps one in a hundred within 1% after rounding.
	beyond, _ := slices.BinarySearch(c.falsePositives, falsePositives+1e-12)
	return max(0, c.recall[beyond-1])
}
