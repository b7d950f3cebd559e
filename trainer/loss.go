package trainer

import (
	"math/rand/v2"
	"slices"

	"byline/config"
	"byline/trainer/internal/tensor"
	"byline/trainer/internal/weights"
)

// The heads that only training uses.
func projectionHead(member string) string { return "head." + member + ".projection" }
func domainHead(member string) string     { return "head." + member + ".domain" }

// eagleLoss holds the terms of EAGLE's objective (Bhattacharjee et al. 2024, equation 6).
type eagleLoss struct{ class, contrastive, domain tensor.Tensor }

func (l eagleLoss) total(cfg config.Train) tensor.Tensor {
	return l.class.Scale(cfg.ClassWeight).Add(l.contrastive.Scale(cfg.ContrastiveWeight)).Add(l.domain.Scale(cfg.DomainWeight))
}

// objective is what a step's losses depend on beside the model and the batch.
type objective struct {
	temperature float64
	reversal    float64
	dropout     func(tensor.Tensor) tensor.Tensor
}

// eagle scores one member's features: n original windows, then their perturbed
// views. ai and domains label the n.
func (o objective) eagle(m *model, member string, features tensor.Tensor, ai []float32, domains []int64) eagleLoss {
	projected := m.head(m.head(features, projectionHead(member)+".0").ReLU(), projectionHead(member)+".1")
	originals := features.Narrow(0, 0, int64(len(ai)))
	return eagleLoss{
		// The mean over both views is the paper's (L + L̃) / 2.
		class:       m.head(o.dropout(features), weights.Classifier(member)).BinaryCrossEntropy(slices.Concat(ai, ai)),
		contrastive: simCLR(m.s, projected, o.temperature),
		domain:      m.head(o.dropout(reverseGradient(originals, o.reversal)), domainHead(member)).CrossEntropy(domains, nil),
	}
}

// attribution scores a member's features of machine windows, in both views. It
// has no reversal: this member is to keep what EAGLE's members forget.
func (o objective) attribution(m *model, member string, features tensor.Tensor, generators []int64, classWeights []float32) tensor.Tensor {
	return m.head(o.dropout(features), weights.Classifier(member)).CrossEntropy(slices.Concat(generators, generators), classWeights)
}

// simCLR asks each row of z to pick its other view, half of z away, out of all other rows.
func simCLR(s *tensor.Session, z tensor.Tensor, temperature float64) tensor.Tensor {
	rows := z.Shape()[0]
	self, partners := make([]float32, rows*rows), make([]int64, rows)
	for i := range rows {
		self[i*rows+i], partners[i] = -1e9, (i+rows/2)%rows
	}
	z = z.Unit()
	return z.MatMul(z.Transpose(0, 1)).Scale(1/temperature).Add(s.Floats(self, rows, rows)).CrossEntropy(partners, nil)
}

// reverseGradient is x going forward, and multiplies the gradient by -strength going back.
func reverseGradient(x tensor.Tensor, strength float64) tensor.Tensor {
	return x.Detach().Scale(1 + strength).Add(x.Scale(-strength))
}

const dropoutRate = 0.1

// dropout draws its masks in Go, because gotch cannot seed libtorch.
func dropout(s *tensor.Session, rng *rand.Rand) func(tensor.Tensor) tensor.Tensor {
	return func(x tensor.Tensor) tensor.Tensor {
		shape := x.Shape()
		mask := make([]float32, shape[0]*shape[1])
		for i := range mask {
			if rng.Float32() >= dropoutRate {
				mask[i] = 1 / (1 - dropoutRate)
			}
		}
		return x.Mul(s.Floats(mask, shape...))
	}
}
