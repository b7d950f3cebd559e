package ensemble

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/optimize"
)

// sample is one row of a classifier's training data.
type sample struct {
	x []float64
	// class is 0 or 1 in a yes-or-no task.
	class  int
	weight float64
	fold   int
}

// regression describes a logistic regression to fit.
type regression struct {
	// prior is what the penalty pulls the weights towards. It also gives their
	// shape: one row for a yes-or-no task, else one for each class.
	prior [][]float64
	// nonNegative forbids playing near-duplicate inputs off against each other,
	// which fits held-out articles slightly better and new sources far worse.
	nonNegative bool
}

// biasPenalty keeps the bias finite when a class is missing from the samples.
const biasPenalty = 1e-7

// fit minimises the weighted mean cross-entropy plus penalty/2 times the
// squared distance of the weights from the prior.
func (r regression) fit(samples []sample, penalty float64) (*Classifier, error) {
	o := newObjective(r, samples, penalty)
	params := slices.Clone(o.prior)
	for {
		var err error
		if params, err = o.minimise(params); err != nil {
			return nil, err
		}
		worst := floats.MinIdx(params[:o.weights])
		if !r.nonNegative || params[worst] >= 0 {
			return o.classifier(params), nil
		}
		params[worst] = 0
		o.pinned = append(o.pinned, worst)
	}
}

// objective is a regression's loss over flat parameters: the rows of weights,
// then the biases.
type objective struct {
	samples         []sample
	penalty, total  float64
	prior           []float64
	inputs, weights int
	// pinned weights stay at zero.
	pinned []int
}

func newObjective(r regression, samples []sample, penalty float64) *objective {
	weights := slices.Concat(r.prior...)
	o := &objective{
		samples: samples, penalty: penalty, inputs: len(r.prior[0]), weights: len(weights),
		prior: append(weights, make([]float64, len(r.prior))...),
	}
	for _, s := range samples {
		o.total += s.weight
	}
	return o
}

// classifier views params, without copying them.
func (o *objective) classifier(params []float64) *Classifier {
	return &Classifier{
		Kind: Logistic, Penalty: o.penalty,
		Weights: slices.Collect(slices.Chunk(params[:o.weights], o.inputs)), Bias: params[o.weights:],
	}
}

// evaluate returns the loss and writes its gradient.
func (o *objective) evaluate(gradient, params []float64) (loss float64) {
	for i, p := range params {
		penalty, distance := o.penalty, p-o.prior[i]
		if i >= o.weights {
			penalty = biasPenalty
		}
		loss += penalty * distance * distance / 2
		gradient[i] = penalty * distance
	}
	model, slope := o.classifier(params), o.classifier(gradient)
	for _, s := range o.samples {
		share, residuals := s.weight/o.total, model.logits(s.x)
		loss += share * crossEntropy(residuals, s.class)
		for k, residual := range residuals {
			floats.AddScaled(slope.Weights[k], share*residual, s.x)
			slope.Bias[k] += share * residual
		}
	}
	for _, i := range o.pinned {
		gradient[i] = 0
	}
	return loss
}

func (o *objective) minimise(start []float64) ([]float64, error) {
	// gonum asks for the loss and then the gradient of one point. A single pass
	// over the samples yields both.
	var at []float64
	var loss float64
	gradient := make([]float64, len(start))
	visit := func(params []float64) float64 {
		if !slices.Equal(at, params) {
			at, loss = append(at[:0], params...), o.evaluate(gradient, params)
		}
		return loss
	}
	result, err := optimize.Minimize(optimize.Problem{
		Func: visit,
		Grad: func(dst, params []float64) { visit(params); copy(dst, gradient) },
	}, start, &optimize.Settings{GradientThreshold: 1e-6, MajorIterations: 200}, &optimize.LBFGS{})
	// The line search gives up with an error when rounding hides any further
	// gain, so the result is judged by its gradient.
	if err != nil && (result == nil || !(floats.Norm(result.Gradient, math.Inf(1)) < 1e-3)) {
		return nil, fmt.Errorf("logistic regression did not converge: %w", err)
	}
	return result.X, nil
}

// crossEntropy returns a sample's loss, and replaces its logits with the
// loss's derivative by each.
func crossEntropy(logits []float64, class int) float64 {
	if len(logits) == 1 {
		sign := float64(1 - 2*class)
		against := sign * logits[0]
		logits[0] = sign * sigmoid(against)
		return max(against, 0) + math.Log1p(math.Exp(-math.Abs(against)))
	}
	loss := -logSoftmax(logits)[class]
	for k, logP := range logits {
		logits[k] = math.Exp(logP)
	}
	logits[class]--
	return loss
}
