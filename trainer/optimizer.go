package trainer

import (
	"errors"
	"maps"
	"math"
	"slices"
	"strings"

	"byline/trainer/internal/tensor"
	"byline/trainer/internal/weights"
)

const (
	beta1, beta2 = 0.9, 0.98
	adamEpsilon  = 1e-6
	weightDecay  = 0.01
	maxGradient  = 1.0  // the norm that gradients are clipped to
	headBoost    = 5.0  // heads start from noise, so they learn faster
	warmUp       = 0.06 // share of the steps

	// A parameter's moments are kept under its name and these.
	firstMoment, secondMoment = ":mean", ":square"
)

// adamW is written out because gotch's optimiser cannot save its state.
type adamW struct {
	s     *tensor.Session
	state map[string]tensor.Tensor // the parameters and their moments
	names []string                 // the parameters that learn
}

// newAdamW makes the chosen parameters trainable, and adds to state the moments that it lacks.
func newAdamW(s *tensor.Session, state map[string]tensor.Tensor, learns func(name string) bool) *adamW {
	a := &adamW{s: s, state: state}
	for _, name := range slices.Sorted(maps.Keys(state)) {
		if strings.HasSuffix(name, firstMoment) || strings.HasSuffix(name, secondMoment) || !learns(name) {
			continue
		}
		if _, resumed := state[name+firstMoment]; !resumed {
			state[name+firstMoment], state[name+secondMoment] = state[name].ZerosLike(), state[name].ZerosLike()
		}
		state[name], a.names = state[name].Trainable(), append(a.names, name)
	}
	return a
}

// step applies and clears the gradients. number counts from 1.
func (a *adamW) step(number int, rate float64) (err error) {
	a.s.NoGrad(func() {
		grads, squares := make([]tensor.Tensor, len(a.names)), a.s.Floats([]float32{0})
		for i, name := range a.names {
			grad, reached := a.state[name].Grad()
			if !reached {
				grad = a.state[name].ZerosLike()
			}
			norm := grad.Norm()
			grads[i], squares = grad, squares.Add(norm.Mul(norm))
		}
		norm := math.Sqrt(squares.Item())
		if math.IsNaN(norm) || math.IsInf(norm, 0) {
			err = errors.New("training diverged: lower --learning-rate")
			return
		}
		for i, name := range a.names {
			a.s.Scope(func() {
				if norm > maxGradient {
					grads[i].SetScaled(maxGradient / norm)
				}
				a.update(name, grads[i], float64(number), rate)
				grads[i].SetZero()
			})
		}
	})
	return err
}

func (a *adamW) update(name string, grad tensor.Tensor, number, rate float64) {
	param, mean, square := a.state[name], a.state[name+firstMoment], a.state[name+secondMoment]
	if strings.HasPrefix(name, "head.") {
		rate *= headBoost
	}
	if strings.HasSuffix(name, weights.Weight) && !strings.Contains(name, "norm.") {
		param.SetScaled(1 - rate*weightDecay)
	}
	mean.MoveToward(grad, 1-beta1)
	square.MoveToward(grad.Mul(grad), 1-beta2)
	// Both bias corrections and the step size are folded into the denominator.
	correction := math.Sqrt(1 - math.Pow(beta2, number))
	denominator := square.Sqrt().Shift(adamEpsilon * correction)
	denominator.SetScaled(-(1 - math.Pow(beta1, number)) / (rate * correction))
	param.AddQuotient(mean, denominator)
}

// schedule is the share of the peak learning rate at a step: up, then down in a line.
func schedule(step, steps int) float64 {
	done := (float64(step) + 0.5) / float64(steps)
	return min(done/warmUp, (1-done)/(1-warmUp))
}

// reversalSchedule rises from 0 to 1 (Ganin et al. 2016), so that the domain
// head is worth deceiving before the trunk tries to.
func reversalSchedule(step, steps int) float64 {
	return 2/(1+math.Exp(-10*float64(step)/float64(steps))) - 1
}
