package tensor

import (
	"math"

	lib "github.com/sugarme/gotch/libtch"
)

// Add is t + u. Like the other element-wise operations, it broadcasts.
func (t Tensor) Add(u Tensor) Tensor { return t.binary(lib.AtgAdd, u) }

// Mul is t * u.
func (t Tensor) Mul(u Tensor) Tensor { return t.binary(lib.AtgMul, u) }

// MatMul is the matrix product, over any leading dimensions.
func (t Tensor) MatMul(u Tensor) Tensor { return t.binary(lib.AtgMatmul, u) }

// Scale is t * v.
func (t Tensor) Scale(v float64) Tensor { return t.withScalar(lib.AtgMulScalar, v) }

// Shift is t + v.
func (t Tensor) Shift(v float64) Tensor { return t.withScalar(lib.AtgAddScalar, v) }

// Sqrt is the square root of each element.
func (t Tensor) Sqrt() Tensor { return t.unary(lib.AtgSqrt) }

// ReLU is max(t, 0).
func (t Tensor) ReLU() Tensor { return t.unary(lib.AtgRelu) }

// GELU is the exact form, which BERT uses.
func (t Tensor) GELU() Tensor {
	return t.s.op(func(out *lib.Ctensor) { lib.AtgGelu(out, t.c, "none") })
}

// Norm is the Euclidean length of all elements.
func (t Tensor) Norm() Tensor { return t.unary(lib.AtgNorm) }

// Unit scales each row to length 1.
func (t Tensor) Unit() Tensor {
	length := t.s.scalarOp(2, func(out *lib.Ctensor, p lib.Cscalar) { lib.AtgNormScalaroptDim(out, t.c, p, []int64{-1}, 1, 1) })
	return t.binary(lib.AtgDiv, length.withScalar(lib.AtgClampMin, 1e-12))
}

// Softmax normalises the last dimension, and gives elements of dtype.
func (t Tensor) Softmax(dtype DType) Tensor {
	return t.s.op(func(out *lib.Ctensor) { lib.AtgSoftmax(out, t.c, -1, dtype.CInt()) })
}

// Linear is t·weightᵀ + bias.
func (t Tensor) Linear(weight, bias Tensor) Tensor {
	return t.s.op(func(out *lib.Ctensor) { lib.AtgLinear(out, t.c, weight.c, bias.c) })
}

// LayerNorm normalises the last dimension.
func (t Tensor) LayerNorm(weight, bias Tensor, epsilon float64) Tensor {
	return t.s.op(func(out *lib.Ctensor) { lib.AtgLayerNorm(out, t.c, weight.Shape(), 1, weight.c, bias.c, epsilon, 1) })
}

// Attend is scaled dot-product attention of the queries t, all [batch, heads, tokens, width].
func (t Tensor) Attend(keys, values Tensor, dtype DType) Tensor {
	if t.s.device.IsCuda() {
		return t.attendFused(keys, values, dtype)
	}
	// On a CPU, the fused kernel spends more on setting up its small products than it saves.
	scale := 1 / math.Sqrt(float64(t.Shape()[3]))
	return t.Scale(scale).MatMul(keys.Transpose(2, 3)).Softmax(dtype).MatMul(values)
}

func (t Tensor) attendFused(keys, values Tensor, dtype DType) Tensor {
	// gotch cannot leave the mask out, so it gets one that hides nothing.
	tokens := keys.Shape()[2]
	mask := t.s.Floats(make([]float32, tokens), 1, 1, 1, tokens).As(dtype)
	return t.s.op(func(out *lib.Ctensor) {
		lib.AtgScaledDotProductAttention(out, t.c, keys.c, values.c, mask.c, 0, 0, 0, 1)
	})
}

const reduceMean = 1

// CrossEntropy is the mean loss of the logits t [rows, classes]. Weights, one a
// class, may be nil.
func (t Tensor) CrossEntropy(classes []int64, weights []float32) Tensor {
	var weight Tensor
	if weights != nil {
		weight = t.s.Floats(weights)
	}
	return t.s.op(func(out *lib.Ctensor) {
		lib.AtgCrossEntropyLoss(out, t.c, t.s.Ints(classes).c, weight.c, reduceMean, -100, 0)
	})
}

// BinaryCrossEntropy is the mean loss of the logits t [rows, 1].
func (t Tensor) BinaryCrossEntropy(targets []float32) Tensor {
	return t.s.op(func(out *lib.Ctensor) {
		lib.AtgBinaryCrossEntropyWithLogits(out, t.c, t.s.Floats(targets, int64(len(targets)), 1).c, nil, nil, reduceMean)
	})
}

// ZerosLike has t's shape.
func (t Tensor) ZerosLike() Tensor { return t.unary(lib.AtgZerosLike) }

// SetZero clears t in place.
func (t Tensor) SetZero() { t.unary(lib.AtgZero_) }

// SetScaled is t *= v.
func (t Tensor) SetScaled(v float64) { t.withScalar(lib.AtgMulScalar_, v) }

// MoveToward is t += share * (target - t).
func (t Tensor) MoveToward(target Tensor, share float64) {
	t.s.scalarOp(share, func(out *lib.Ctensor, share lib.Cscalar) { lib.AtgLerp_(out, t.c, target.c, share) })
}

// AddQuotient is t += a / b.
func (t Tensor) AddQuotient(a, b Tensor) {
	t.s.op(func(out *lib.Ctensor) { lib.AtgAddcdiv_(out, t.c, a.c, b.c) })
}
