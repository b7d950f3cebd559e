package tensor

import (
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
