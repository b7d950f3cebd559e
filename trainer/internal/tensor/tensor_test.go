package tensor

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestALibtorchErrorIsReturned(t *testing.T) {
	err := Run(false, func(s *Session) error {
		s.Floats([]float32{1, 2}).Add(s.Floats([]float32{1, 2, 3}))
		return nil
	})
	require.ErrorContains(t, err, "must match the size")
	assert.NotContains(t, err.Error(), "\n")
}

func TestScopesFreeAllButWhatIsKept(t *testing.T) {
	require.NoError(t, Run(false, func(s *Session) error {
		kept := s.Keep(func() Tensor { return s.Floats([]float32{1, 2}).Scale(2).Shift(1) })
		s.Scope(func() { kept.Mul(kept) })
		assert.Len(t, s.live, 1)
		assert.Equal(t, []float32{3, 5}, kept.Values())
		return nil
	}))
}

func TestNoGradNests(t *testing.T) {
	require.NoError(t, Run(false, func(s *Session) error {
		x := s.Floats([]float32{3}).Trainable()
		s.NoGrad(func() {
			s.NoGrad(func() {})
			x.SetScaled(2) // libtorch refuses this on a leaf when gradients are on
		})
		x.Mul(x).Backward()
		grad, reached := x.Grad()
		require.True(t, reached)
		assert.Equal(t, []float32{12}, grad.Values())
		return nil
	}))
}

// The fused form is the one that a GPU takes.
func TestFusedAttentionEqualsThePlainForm(t *testing.T) {
	require.NoError(t, Run(false, func(s *Session) error {
		rng := rand.New(rand.NewPCG(1, 2))
		random := func() Tensor {
			values := make([]float32, 2*3*5*8)
			for i := range values {
				values[i] = float32(rng.NormFloat64())
			}
			return s.Floats(values, 2, 3, 5, 8)
		}
		q, k, v := random(), random(), random()
		assert.InDeltaSlice(t, q.Attend(k, v, Float32).Values(), q.attendFused(k, v, Float32).Values(), 1e-5)
		return nil
	}))
}
