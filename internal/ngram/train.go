package ngram

import (
	"math"
	"math/rand/v2"
	"slices"
)

// Example is one window of normalised text.
type Example struct {
	Text string
	AI   bool
	// Generator is an index into the classes, or -1 if there is none.
	Generator int
	// Weight is relative to the other examples of the same class: Train makes
	// the classes equal. An example without a positive weight is skipped, unless
	// its whole class is without.
	Weight float64
}

// Stopping early, with a rate that falls to zero, is the only regularisation.
// More passes or a higher rate fit familiar sources better and new ones worse.
const (
	epochs          = 4
	detectionRate   = 0.5
	attributionRate = 0.6
	biasRate        = 0.01
	// A small corpus gets more passes, up to this many steps.
	minSteps = 2000
	// maxWeight keeps one example of a rare class from undoing the rest.
	maxWeight = 20
)

// Train fits a model by stochastic gradient descent. Features are extracted
// anew on each pass, so memory does not grow with them. The same input gives
// the same model.
func Train(examples []Example, generators int, seed uint64) *Model {
	m := new(Model)
	m.words.learn(examples)
	detection := newLearner(1, buckets, detectionRate, examples, func(e Example) int {
		if e.AI {
			return 0
		}
		return 1
	})
	attribution := newLearner(generators, attributionBuckets, attributionRate, examples, func(e Example) int {
		if !e.AI || e.Generator >= generators {
			return -1
		}
		return e.Generator
	})

	f, random := new(features), rand.New(rand.NewPCG(seed, 0))
	passes := max(epochs, minSteps/max(1, len(examples)))
	for pass := range passes {
		for n, i := range random.Perm(len(examples)) {
			remaining := 1 - (float64(pass)+float64(n)/float64(len(examples)))/float64(passes)
			f.extract(examples[i].Text, &m.words)
			detection.step(f, i, remaining)
			attribution.step(f, i, remaining)
		}
	}
	m.detection, m.attribution = detection.quantise(), attribution.quantise()
	return m
}

// learner is a head in training. With one output, class 0 is that output and
// class 1 its absence.
type learner struct {
	bias, weights, residuals []float32
	// For each example, its class and its learning rate, which is 0 to skip it.
	classes []int
	rates   []float64
}

func newLearner(width, rows int, rate float64, examples []Example, classOf func(Example) int) *learner {
	l := &learner{
		bias: make([]float32, width), weights: make([]float32, width*rows), residuals: make([]float32, width),
		classes: make([]int, len(examples)), rates: make([]float64, len(examples)),
	}
	totals, counts, labelled := map[int]float64{}, map[int]float64{}, 0.0
	for i, e := range examples {
		if l.classes[i] = classOf(e); l.classes[i] >= 0 {
			totals[l.classes[i]] += usableWeight(e)
			counts[l.classes[i]]++
			labelled++
		}
	}
	for i, class := range l.classes {
		if class < 0 {
			continue
		}
		share := 1 / counts[class]
		if totals[class] > 0 {
			share = usableWeight(examples[i]) / totals[class]
		}
		l.rates[i] = rate * min(maxWeight, share*labelled/float64(len(counts)))
	}
	return l
}

func usableWeight(e Example) float64 {
	if e.Weight > 0 && !math.IsInf(e.Weight, 1) {
		return e.Weight
	}
	return 0
}

// step learns from example i, whose features are f.
func (l *learner) step(f *features, i int, remaining float64) {
	if l.rates[i] == 0 {
		return
	}
	width := len(l.bias)
	forward(l.residuals, l.bias, l.weights, 1, f)
	softmax(l.residuals)
	if class := l.classes[i]; class < width {
		l.residuals[class]--
	}
	for k := range l.residuals {
		l.residuals[k] *= float32(l.rates[i] * remaining)
		l.bias[k] -= l.residuals[k] * biasRate
	}
	mask := len(l.weights)/width - 1
	for family := range families {
		ids, value := f.family(family)
		for _, id := range ids {
			row := l.weights[(int(id)&mask)*width:][:width]
			for k, residual := range l.residuals {
				row[k] -= residual * value
			}
		}
	}
}

// softmax turns logits into probabilities, in place. A lone logit competes
// with zero.
func softmax(logits []float32) {
	top, sum := slices.Max(logits), 0.0
	if len(logits) == 1 {
		sum = math.Exp(float64(-top))
	}
	for k, logit := range logits {
		logits[k] = float32(math.Exp(float64(logit - top)))
		sum += float64(logits[k])
	}
	for k, odds := range logits {
		logits[k] = float32(float64(odds) / sum)
	}
}

func (l *learner) quantise() head {
	h := head{bias: l.bias, weights: make([]int8, len(l.weights))}
	for _, w := range l.weights {
		h.scale = max(h.scale, max(w, -w)/math.MaxInt8)
	}
	if h.scale > 0 {
		for i, w := range l.weights {
			h.weights[i] = int8(math.Round(float64(w / h.scale)))
		}
	}
	return h
}
