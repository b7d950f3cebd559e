package export

import (
	"encoding/binary"
	"math"
	"strconv"

	"github.com/advancedclimatesystems/gonnx/onnx"

	"byline/trainer/internal/weights"
)

// store is a file of tensors in ONNX's external data format. Graphs that share
// one hold each tensor once.
type store struct {
	file    string
	data    []byte
	tensors map[string]*onnx.TensorProto
}

const alignment = 64

func (s *store) put(name string, element elementType, shape []int64, raw []byte) *onnx.TensorProto {
	if s.tensors[name] == nil {
		s.data = append(s.data, make([]byte, -len(s.data)&(alignment-1))...)
		s.tensors[name] = &onnx.TensorProto{
			Name: name, DataType: int32(element), Dims: shape, DataLocation: onnx.TensorProto_EXTERNAL,
			ExternalData: []*onnx.StringStringEntryProto{
				{Key: "location", Value: s.file},
				{Key: "offset", Value: strconv.Itoa(len(s.data))},
				{Key: "length", Value: strconv.Itoa(len(raw))},
			},
		}
		s.data = append(s.data, raw...)
	}
	return s.tensors[name]
}

func (s *store) floats(name string, array weights.Array) *onnx.TensorProto {
	raw := make([]byte, 0, 4*len(array.Data))
	for _, v := range array.Data {
		raw = binary.LittleEndian.AppendUint32(raw, math.Float32bits(v))
	}
	return s.put(name, onnx.TensorProto_FLOAT, array.Shape, raw)
}

// quantized stores a matrix as symmetric int8 with a scale for each row, or for
// each column of its transpose.
func (s *store) quantized(name string, matrix weights.Array, transposed bool) (values, scales *onnx.TensorProto) {
	rows, columns := matrix.Shape[0], matrix.Shape[1]
	levels := make([]byte, len(matrix.Data))
	scale := weights.Array{Shape: []int64{rows, 1}, Data: make([]float32, rows)}
	for r := range rows {
		row := matrix.Data[r*columns:][:columns]
		peak := 1e-12 // a row of zeros still needs a scale
		for _, v := range row {
			peak = max(peak, math.Abs(float64(v)))
		}
		scale.Data[r] = float32(peak / 127)
		for c, v := range row {
			levels[r*columns+int64(c)] = byte(int8(math.Round(float64(v) * 127 / peak)))
		}
	}
	shape := matrix.Shape
	if transposed {
		levels, shape, scale.Shape = transpose(levels, rows, columns), []int64{columns, rows}, []int64{rows}
	}
	return s.put(name, onnx.TensorProto_INT8, shape, levels), s.floats(name+".scale", scale)
}

func transpose[E any](data []E, rows, columns int64) []E {
	out := make([]E, len(data))
	for r := range rows {
		for c := range columns {
			out[c*rows+r] = data[r*columns+c]
		}
	}
	return out
}
