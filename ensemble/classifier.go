package ensemble

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Logistic is the Kind of a logistic regression.
const Logistic = "logistic"

// Classifier is a fitted stacker. Kind says how to read its other fields.
type Classifier struct {
	Kind string `json:"kind"`
	// Weights has one row for a yes-or-no task, else one for each class.
	Weights [][]float64 `json:"weights"`
	Bias    []float64   `json:"bias"`
	// Penalty records the regularisation that cross-validation chose.
	Penalty float64 `json:"penalty"`
}

func (c *Classifier) logits(x []float64) []float64 {
	out := slices.Clone(c.Bias)
	for k, row := range c.Weights {
		out[k] += floats.Dot(row, x)
	}
	return out
}

func (c *Classifier) validate(outputs, inputs int) error {
	if c.Kind != Logistic {
		return fmt.Errorf("kind is %q; this build knows %q", c.Kind, Logistic)
	}
	if len(c.Weights) != outputs || len(c.Bias) != outputs {
		return fmt.Errorf("%d rows of weights and %d biases; the labels need %d", len(c.Weights), len(c.Bias), outputs)
	}
	for _, row := range c.Weights {
		if len(row) != inputs {
			return fmt.Errorf("a row has %d weights; the members give %d logits", len(row), inputs)
		}
	}
	if !moderate(slices.Concat(c.Weights...)...) || !moderate(c.Bias...) || !moderate(c.Penalty) {
		return errImmoderate
	}
	return nil
}

// maxMagnitude is far above any real logit or weight, and so far below
// overflow that no sum of their products can reach it.
const maxMagnitude = 1e6

var errImmoderate = errors.New("a number is not finite, or beyond a million")

func moderate[F float32 | float64](values ...F) bool {
	return !slices.ContainsFunc(values, func(v F) bool { return !(math.Abs(float64(v)) <= maxMagnitude) })
}
