// Package weights holds a model's parameters in plain Go memory, as they pass
// between a backbone, libtorch, checkpoints and the ONNX exporter.
package weights

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"os"

	"github.com/nlpodyssey/safetensors"
	"github.com/x448/float16"
)

// Array is a row-major tensor. A linear layer's weight is [outputs, inputs].
type Array struct {
	Shape []int64
	Data  []float32
}

// Set is arrays by name.
type Set map[string]Array

// Read returns the floating-point tensors of a safetensors file, and its metadata.
func Read(path string) (Set, map[string]string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, nil, err
	}
	file, err := safetensors.Deserialize(data)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	_, header, err := safetensors.ReadMetadata(data)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	set := Set{}
	for _, named := range file.Tensors() {
		view := named.TensorView
		decode, isFloat := decoders[view.DType()]
		if !isFloat {
			continue
		}
		raw, size := view.Data(), int(view.DType().Size())
		array := Array{Data: make([]float32, len(raw)/size)}
		for i := range array.Data {
			array.Data[i] = decode(raw[i*size:])
		}
		for _, d := range view.Shape() {
			array.Shape = append(array.Shape, int64(d))
		}
		set[named.Name] = array
	}
	return set, header.Metadata(), nil
}

var decoders = map[safetensors.DType]func([]byte) float32{
	safetensors.F32:  func(b []byte) float32 { return math.Float32frombits(binary.LittleEndian.Uint32(b)) },
	safetensors.F16:  func(b []byte) float32 { return float16.Frombits(binary.LittleEndian.Uint16(b)).Float32() },
	safetensors.BF16: func(b []byte) float32 { return math.Float32frombits(uint32(binary.LittleEndian.Uint16(b)) << 16) },
}

// Write saves a safetensors file. A crash leaves the earlier file at path whole.
func (s Set) Write(path string, metadata map[string]string) error {
	views := map[string]safetensors.TensorView{}
	for name, array := range s {
		shape := make([]uint64, len(array.Shape))
		for i, d := range array.Shape {
			shape[i] = uint64(d)
		}
		raw, err := binary.Append(nil, binary.LittleEndian, array.Data)
		if err != nil {
			return err
		}
		if views[name], err = safetensors.NewTensorView(safetensors.F32, shape, raw); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	file, err := os.Create(path + ".partial")
	if err != nil {
		return err
	}
	buffered := bufio.NewWriter(file)
	if err := errors.Join(safetensors.SerializeToWriter(views, metadata, buffered), buffered.Flush(), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
