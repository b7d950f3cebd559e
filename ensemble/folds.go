package ensemble

import (
	"cmp"
	"math"
	"slices"
)

// article is a held-out example with its place in cross-validation.
type article struct {
	Example
	fold int
	// weight shrinks with the number of like articles in the group: a hundred
	// rewrites of one story are not a hundred pieces of evidence.
	weight float64
	// flagged is the out-of-fold verdict, once detection has been fitted.
	flagged bool
}

func (a article) class() int {
	if a.AI {
		return 1
	}
	return 0
}

// group lists the indices of a group's human and machine articles.
type group [2][]int

func (g group) size() int { return len(g[0]) + len(g[1]) }

// groupsOf returns the groups, largest first.
func groupsOf(articles []article) []group {
	var groups []group
	index := map[string]int{}
	for i, a := range articles {
		at, known := index[a.Group]
		if !known || a.Group == "" {
			at, index[a.Group] = len(groups), len(groups)
			groups = append(groups, group{})
		}
		groups[at][a.class()] = append(groups[at][a.class()], i)
	}
	slices.SortStableFunc(groups, func(a, b group) int { return cmp.Compare(b.size(), a.size()) })
	return groups
}

// assignFolds gives each group, whole, to the fold that has least of its kind,
// and sets the articles' weights.
func assignFolds(articles []article, groups []group, folds int) {
	held := make([][2]int, min(folds, len(groups)))
	for _, g := range groups {
		crowding := func(fold int) int { return held[fold][0]*len(g[0]) + held[fold][1]*len(g[1]) }
		best := 0
		for fold := range held {
			if crowding(fold) < crowding(best) {
				best = fold
			}
		}
		for class, members := range g {
			held[best][class] += len(members)
			for _, i := range members {
				articles[i].fold, articles[i].weight = best, 1/math.Sqrt(float64(len(members)))
			}
		}
	}
}

// balance divides each sample's weight by its class's total to the given
// power: 1 makes the classes equal, and 0.5 goes half way.
func balance(samples []sample, power float64) {
	totals := map[int]float64{}
	for _, s := range samples {
		totals[s.class] += s.weight
	}
	for i, s := range samples {
		samples[i].weight /= math.Pow(totals[s.class], power)
	}
}

// penalties are tried from the strongest down.
var penalties = []float64{10, 1, 0.1, 0.01, 0.001}

// tuned is a classifier fitted on all samples, with its cross-validation twins.
type tuned struct {
	*Classifier
	without map[int]*Classifier
}

// outOfFold returns the classifier that never saw the fold.
func (t tuned) outOfFold(fold int) *Classifier { return cmp.Or(t.without[fold], t.Classifier) }

// tune weakens the penalty for as long as that clearly lowers the out-of-fold
// loss. A gain of under 1% is not worth what it risks on new sources.
func (r regression) tune(samples []sample) (best tuned, err error) {
	bestLoss, bestPenalty := math.Inf(1), penalties[0]
	for _, penalty := range penalties {
		without, loss, err := r.crossValidate(samples, penalty)
		if err != nil {
			return tuned{}, err
		}
		if loss < 0.99*bestLoss {
			best.without, bestLoss, bestPenalty = without, loss, penalty
		} else if loss > bestLoss {
			break
		}
	}
	best.Classifier, err = r.fit(samples, bestPenalty)
	return best, err
}

func (r regression) crossValidate(samples []sample, penalty float64) (without map[int]*Classifier, loss float64, err error) {
	without = map[int]*Classifier{}
	for _, s := range samples {
		if without[s.fold] == nil {
			rest := slices.DeleteFunc(slices.Clone(samples), func(other sample) bool { return other.fold == s.fold })
			if without[s.fold], err = r.fit(rest, penalty); err != nil {
				return nil, 0, err
			}
		}
		loss += s.weight * crossEntropy(without[s.fold].logits(s.x), s.class)
	}
	return without, loss, nil
}
