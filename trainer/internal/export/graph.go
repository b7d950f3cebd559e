package export

import (
	"fmt"

	"github.com/advancedclimatesystems/gonnx/onnx"
	"google.golang.org/protobuf/proto"
)

// The operator sets that the graphs use. Operators named with the prefix below
// are ONNX Runtime's fused ones.
const (
	irVersion = 8
	opset     = 17
	fused     = "com.microsoft"
)

type elementType = onnx.TensorProto_DataType

// graph collects nodes. Values are referred to by name.
type graph struct {
	onnx.GraphProto
	declared map[string]bool
}

// op adds a standard operator and returns its output.
func (g *graph) op(kind string, inputs []string, attributes ...*onnx.AttributeProto) string {
	return g.node("", kind, 1, inputs, attributes...)[0]
}

// fusedOp is op for one of ONNX Runtime's own operators.
func (g *graph) fusedOp(kind string, inputs []string, attributes ...*onnx.AttributeProto) string {
	return g.node(fused, kind, 1, inputs, attributes...)[0]
}

func (g *graph) node(domain, kind string, outputs int, inputs []string, attributes ...*onnx.AttributeProto) []string {
	node := &onnx.NodeProto{Name: fmt.Sprintf("%s_%d", kind, len(g.Node)), Domain: domain, OpType: kind, Input: inputs, Attribute: attributes}
	for i := range outputs {
		node.Output = append(node.Output, fmt.Sprintf("%s:%d", node.Name, i))
	}
	g.Node = append(g.Node, node)
	return node.Output
}

func in(names ...string) []string { return names }

func (g *graph) cast(x string, to elementType) string {
	return g.op("Cast", in(x), intAttr("to", int64(to)))
}

func (g *graph) reshape(x string, shape ...int64) string {
	return g.op("Reshape", in(x, g.ints(shape...)))
}

// declare adds a constant, once.
func (g *graph) declare(tensor *onnx.TensorProto) string {
	if !g.declared[tensor.Name] {
		g.declared[tensor.Name] = true
		g.Initializer = append(g.Initializer, tensor)
	}
	return tensor.Name
}

func (g *graph) ints(values ...int64) string {
	return g.declare(&onnx.TensorProto{Name: fmt.Sprint("ints", values), DataType: int32(onnx.TensorProto_INT64), Dims: []int64{int64(len(values))}, Int64Data: values})
}

func (g *graph) index(value int64) string {
	return g.declare(&onnx.TensorProto{Name: fmt.Sprint("index", value), DataType: int32(onnx.TensorProto_INT64), Int64Data: []int64{value}})
}

func (g *graph) number(value float32) string {
	return g.declare(&onnx.TensorProto{Name: fmt.Sprint("number", value), DataType: int32(onnx.TensorProto_FLOAT), FloatData: []float32{value}})
}

// output publishes x under a name.
func (g *graph) output(x string, info *onnx.ValueInfoProto) {
	g.op("Identity", in(x))
	g.Node[len(g.Node)-1].Output[0] = info.Name
	g.Output = append(g.Output, info)
}

func (g *graph) marshal() ([]byte, error) {
	return proto.MarshalOptions{Deterministic: true}.Marshal(&onnx.ModelProto{
		IrVersion:    irVersion,
		ProducerName: "byline-train",
		OpsetImport:  []*onnx.OperatorSetIdProto{{Version: opset}, {Domain: fused, Version: 1}},
		Graph:        &g.GraphProto,
	})
}

type dimension = *onnx.TensorShapeProto_Dimension

func fixed(size int64) dimension {
	return &onnx.TensorShapeProto_Dimension{Value: &onnx.TensorShapeProto_Dimension_DimValue{DimValue: size}}
}

func free(name string) dimension {
	return &onnx.TensorShapeProto_Dimension{Value: &onnx.TensorShapeProto_Dimension_DimParam{DimParam: name}}
}

func valueInfo(name string, element elementType, shape ...dimension) *onnx.ValueInfoProto {
	tensor := &onnx.TypeProto_Tensor{ElemType: int32(element), Shape: &onnx.TensorShapeProto{Dim: shape}}
	return &onnx.ValueInfoProto{Name: name, Type: &onnx.TypeProto{Value: &onnx.TypeProto_TensorType{TensorType: tensor}}}
}

func intAttr(name string, value int64) *onnx.AttributeProto {
	return &onnx.AttributeProto{Name: name, Type: onnx.AttributeProto_INT, I: value}
}

func intsAttr(name string, values ...int64) *onnx.AttributeProto {
	return &onnx.AttributeProto{Name: name, Type: onnx.AttributeProto_INTS, Ints: values}
}

func floatAttr(name string, value float64) *onnx.AttributeProto {
	return &onnx.AttributeProto{Name: name, Type: onnx.AttributeProto_FLOAT, F: float32(value)}
}
