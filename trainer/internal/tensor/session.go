// Package tensor is the part of libtorch that training needs, through gotch.
//
// It calls gotch's libtch layer. The ts layer above it leaks a C allocation for
// every operation and frees tensors by finalizer, so a long run's memory grows.
// Here tensors are swept by scope, and model code has no frees in it.
package tensor

// #include <malloc.h>
import "C"

import (
	"errors"
	"runtime"
	"strings"

	"github.com/sugarme/gotch"
	lib "github.com/sugarme/gotch/libtch"
	"github.com/sugarme/gotch/ts"
)

// Session owns tensors on one device. It is valid only inside Run, on the
// goroutine that Run calls.
type Session struct {
	device gotch.Device
	live   []lib.Ctensor // a stack: scopes free from the top
}

// failure carries a libtorch error up to Run, so that model code reads as maths.
type failure struct{ error }

// HasCUDA reports whether the linked libtorch can use a GPU.
func HasCUDA() bool { return gotch.CUDA.IsAvailable() }

// Run calls fn on a locked thread, because libtorch keeps its gradient mode and
// last error per thread. It frees every tensor that fn made.
func Run(cuda bool, fn func(*Session) error) (err error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	// Keep freed activations in the heap for the next step, instead of having
	// the kernel unmap them and fault them in again.
	C.mallopt(C.M_MMAP_MAX, 0)
	C.mallopt(C.M_TRIM_THRESHOLD, 1<<31-1)
	defer C.malloc_trim(0)

	s := &Session{device: gotch.CPU}
	if cuda {
		s.device = gotch.CudaBuilder(0)
	}
	defer func() {
		s.sweep(0)
		switch p := recover().(type) {
		case nil:
		case failure:
			err = p.error
		default:
			panic(p)
		}
	}()
	return fn(s)
}

// Scope frees the tensors that fn makes.
func (s *Session) Scope(fn func()) {
	mark := len(s.live)
	fn()
	s.sweep(mark)
}

// Keep is Scope for a function with a result, which passes to the outer scope.
func (s *Session) Keep(fn func() Tensor) Tensor {
	var kept lib.Ctensor
	s.Scope(func() { kept = lib.AtShallowClone(fn().c) })
	return s.adopt(kept)
}

// NoGrad is Scope with gradients off. It nests.
func (s *Session) NoGrad(fn func()) {
	was := lib.AtGradSetEnabled(0)
	defer lib.AtGradSetEnabled(was)
	s.Scope(fn)
}

func (s *Session) sweep(mark int) {
	for _, c := range s.live[mark:] {
		lib.AtFree(c)
	}
	s.live = s.live[:mark]
}

func (s *Session) adopt(c lib.Ctensor) Tensor {
	check()
	s.live = append(s.live, c)
	return Tensor{s, c}
}

// op runs a libtorch operator that writes its result to out.
func (s *Session) op(call func(out *lib.Ctensor)) Tensor {
	var out lib.Ctensor
	call(&out)
	return s.adopt(out)
}

// scalarOp is op for an operator that takes a number.
func (s *Session) scalarOp(v float64, call func(out *lib.Ctensor, v lib.Cscalar)) Tensor {
	scalar := lib.AtsFloat(v)
	defer lib.AtsFree(scalar)
	return s.op(func(out *lib.Ctensor) { call(out, scalar) })
}

func check() {
	if err := ts.TorchErr(); err != nil {
		message, _, _ := strings.Cut(err.Error(), "\n") // C++ and Go stack traces follow
		panic(failure{errors.New(message)})
	}
}
