package tensor

import (
	"unsafe"

	"github.com/sugarme/gotch"
	lib "github.com/sugarme/gotch/libtch"
)

// DType is the type of a tensor's elements.
type DType = gotch.DType

// The types that models compute in.
const (
	Float32  = gotch.Float
	BFloat16 = gotch.BFloat16
)

// Tensor is a handle that is valid until the scope that made it ends.
type Tensor struct {
	s *Session
	c lib.Ctensor
}

// Floats copies values to the device.
func (s *Session) Floats(values []float32, shape ...int64) Tensor {
	return upload(s, values, shape, gotch.Float)
}

// Ints copies values to the device.
func (s *Session) Ints(values []int64, shape ...int64) Tensor {
	return upload(s, values, shape, gotch.Int64)
}

// upload takes no shape to mean a vector.
func upload[E any](s *Session, values []E, shape []int64, dtype DType) Tensor {
	if len(shape) == 0 {
		shape = []int64{int64(len(values))}
	}
	if count(shape) != len(values) {
		panic("tensor: the shape does not match the number of values")
	}
	return s.Keep(func() Tensor {
		host := s.adopt(lib.AtTensorOfData(unsafe.Pointer(unsafe.SliceData(values)), shape, uint(len(shape)), dtype.Size(), int(dtype.CKind())))
		return s.op(func(out *lib.Ctensor) { lib.AtgTo(out, host.c, s.device.CInt()) })
	})
}

func count(shape []int64) int {
	n := 1
	for _, d := range shape {
		n *= int(d)
	}
	return n
}

// Shape is the size of each dimension.
func (t Tensor) Shape() []int64 {
	shape := make([]int64, lib.AtDim(t.c))
	lib.AtShape(t.c, unsafe.Pointer(unsafe.SliceData(shape)))
	check()
	return shape
}

// Values copies the elements out, in row-major order.
func (t Tensor) Values() []float32 {
	values := make([]float32, count(t.Shape()))
	t.s.Scope(func() {
		lib.AtCopyData(t.As(Float32).c, unsafe.Pointer(unsafe.SliceData(values)), uint(len(values)), Float32.Size())
		check()
	})
	return values
}

// Item is the value of a tensor with one element.
func (t Tensor) Item() float64 { return float64(t.Values()[0]) }

// Trainable makes t a leaf that collects gradients.
func (t Tensor) Trainable() Tensor {
	return t.s.op(func(out *lib.Ctensor) { lib.AtgSetRequiresGrad(out, t.c, 1) })
}

// Backward adds the gradient of t to every trainable leaf that it depends on.
func (t Tensor) Backward() {
	lib.AtBackward(t.c, 0, 0)
	check()
}

// Grad is the gradient that t has collected, if any has reached it.
func (t Tensor) Grad() (Tensor, bool) {
	grad := t.unary(lib.AtgGrad)
	return grad, lib.AtDefined(grad.c)
}

// Detach is t without its history.
func (t Tensor) Detach() Tensor { return t.unary(lib.AtgDetach) }

// As converts the elements.
func (t Tensor) As(dtype DType) Tensor {
	return t.s.op(func(out *lib.Ctensor) { lib.AtgTotype(out, t.c, dtype.CInt()) })
}

// Reshape takes -1 for one dimension that follows from the others.
func (t Tensor) Reshape(shape ...int64) Tensor {
	return t.s.op(func(out *lib.Ctensor) { lib.AtgReshape(out, t.c, shape, len(shape)) })
}

// Transpose swaps two dimensions.
func (t Tensor) Transpose(a, b int64) Tensor {
	return t.s.op(func(out *lib.Ctensor) { lib.AtgTranspose(out, t.c, a, b) })
}

// Narrow is length indices of dimension dim, from start.
func (t Tensor) Narrow(dim, start, length int64) Tensor {
	return t.s.op(func(out *lib.Ctensor) { lib.AtgNarrow(out, t.c, dim, start, length) })
}

// Rows gathers from the first dimension.
func (t Tensor) Rows(rows []int64) Tensor {
	return t.s.op(func(out *lib.Ctensor) { lib.AtgIndexSelect(out, t.c, 0, t.s.Ints(rows).c) })
}

func (t Tensor) unary(fn func(*lib.Ctensor, lib.Ctensor)) Tensor {
	return t.s.op(func(out *lib.Ctensor) { fn(out, t.c) })
}

func (t Tensor) binary(fn func(*lib.Ctensor, lib.Ctensor, lib.Ctensor), u Tensor) Tensor {
	return t.s.op(func(out *lib.Ctensor) { fn(out, t.c, u.c) })
}

func (t Tensor) withScalar(fn func(*lib.Ctensor, lib.Ctensor, lib.Cscalar), v float64) Tensor {
	return t.s.scalarOp(v, func(out *lib.Ctensor, v lib.Cscalar) { fn(out, t.c, v) })
}
