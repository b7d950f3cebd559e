// Package export writes a trained model as ONNX graphs: one shared trunk, with
// every member as an output.
package export

import (
	"math"

	"github.com/advancedclimatesystems/gonnx/onnx"

	"byline/internal/bundle"
	"byline/trainer/internal/weights"
)

// The files that hold the graphs' weights. The int8 and fp16 graphs share one:
// ONNX Runtime widens the weights as it loads the fp16 graph.
const (
	QuantizedFile = "weights.bin"
	FullFile      = "fp32.bin"
)

// Model is what is exported.
type Model struct {
	Layout  weights.Layout
	Weights weights.Set
	Members []string
}

// Files returns the graph of each precision and their weights, by file name.
func (m Model) Files() (map[string][]byte, error) {
	quantized := &store{file: QuantizedFile, tensors: map[string]*onnx.TensorProto{}}
	full := &store{file: FullFile, tensors: map[string]*onnx.TensorProto{}}
	files := map[string][]byte{}
	for _, b := range []*builder{
		{Model: m, precision: bundle.Int8, store: quantized},
		{Model: m, precision: bundle.FP16, store: quantized},
		{Model: m, precision: bundle.FP32, store: full},
	} {
		b.build()
		data, err := b.marshal()
		if err != nil {
			return nil, err
		}
		files[b.precision.GraphFile()] = data
	}
	files[QuantizedFile], files[FullFile] = quantized.data, full.data
	return files, nil
}

// builder writes the model in one precision. It mirrors the trainer's encoder.
type builder struct {
	Model
	graph
	precision bundle.Precision
	store     *store
	padding   string // [batch, 1, tokens], added to attention scores; "" without batches
}

func (b *builder) build() {
	b.Name, b.declared = "byline", map[string]bool{}
	batch := func() dimension { return fixed(1) }
	if b.precision.Batched() {
		batch = func() dimension { return free("batch") }
	}
	b.Input = append(b.Input, valueInfo(bundle.InputIDs, onnx.TensorProto_INT64, batch(), free("tokens")))
	tokens := b.op("Gather", in(b.op("Shape", in(bundle.InputIDs)), b.index(1)))
	positions := b.op("Range", in(b.index(0), tokens, b.index(1)))
	if b.precision.Batched() {
		b.Input = append(b.Input, valueInfo(bundle.InputLengths, onnx.TensorProto_INT32, batch()))
		lengths := b.reshape(b.cast(bundle.InputLengths, onnx.TensorProto_INT64), -1, 1, 1)
		padded := b.cast(b.op("GreaterOrEqual", in(positions, lengths)), onnx.TensorProto_FLOAT)
		b.padding = b.narrow(b.op("Mul", in(padded, b.number(-10000))))
	}

	x := b.embed(positions)
	for i := range b.Layout.Shared {
		x = b.layer(x, weights.TrunkLayer(i))
	}
	for _, member := range b.Members {
		own := x
		for i := range b.Layout.Own - 1 {
			own = b.layer(own, weights.MemberLayer(member, i))
		}
		features := b.reshape(b.firstTokenLayer(own, weights.MemberLayer(member, b.Layout.Own-1)), -1, b.Layout.Hidden)
		// The classifier is too small to gain from rounding.
		name := weights.Classifier(member)
		if b.precision == bundle.FP16 {
			features = b.cast(features, onnx.TensorProto_FLOAT)
		}
		logits := b.op("Gemm", in(features, b.exact(name+weights.Weight), b.exact(name+weights.Bias)), intAttr("transB", 1))
		b.output(logits, valueInfo(member, onnx.TensorProto_FLOAT, batch(), fixed(b.Weights[name+weights.Bias].Shape[0])))
	}
}

func (b *builder) embed(positions string) string {
	var words string
	if b.precision == bundle.FP32 {
		words = b.op("Gather", in(b.exact(weights.Words), bundle.InputIDs))
	} else {
		values, scales := b.store.quantized(weights.Words, b.Weights[weights.Words], false)
		words = b.dequantize(b.op("Gather", in(b.declare(values), bundle.InputIDs)), b.op("Gather", in(b.declare(scales), bundle.InputIDs)))
	}
	return b.addAndNorm(words, b.op("Gather", in(b.floats(weights.Positions), positions)), weights.EmbeddingNorm)
}

func (b *builder) layer(x, name string) string {
	h := b.Layout.Hidden
	packed := b.linear(x, name+weights.Query, name+weights.Key, name+weights.Value)
	inputs := b.node("", "Split", 3, in(packed, b.ints(h, h, h)), intAttr("axis", 2))
	if b.precision.Batched() {
		inputs = append(inputs[:3:3], "", bundle.InputLengths)
	}
	return b.finishLayer(x, b.fusedOp("MultiHeadAttention", inputs, intAttr("num_heads", b.Layout.Heads)), name)
}

// firstTokenLayer is layer for the first token alone, [batch, 1, hidden]. See the
// trainer's function of this name for why it needs no product over the sequence.
func (b *builder) firstTokenLayer(x, name string) string {
	hidden, heads := b.Layout.Hidden, b.Layout.Heads
	width := hidden / heads
	swap := func(x string) string { return b.op("Transpose", in(x), intsAttr("perm", 1, 0, 2)) }

	first := b.op("Gather", in(x, b.ints(0)), intAttr("axis", 1))
	query := swap(b.reshape(b.linear(first, name+weights.Query), -1, heads, width))
	keys := b.reshape(b.matrix(name+weights.Key+weights.Weight), heads, width, hidden)
	folded := swap(b.op("MatMul", in(query, keys)))
	scores := b.fusedOp("FusedMatMul", in(folded, x), intAttr("transB", 1), floatAttr("alpha", 1/math.Sqrt(float64(width))))
	if b.padding != "" {
		scores = b.op("Add", in(scores, b.padding))
	}
	pooled := swap(b.op("MatMul", in(b.op("Softmax", in(scores)), x)))
	values := b.op("Transpose", in(b.reshape(b.matrix(name+weights.Value+weights.Weight), heads, width, hidden)), intsAttr("perm", 0, 2, 1))
	attended := b.reshape(swap(b.op("MatMul", in(pooled, values))), -1, 1, hidden)
	return b.finishLayer(first, b.op("Add", in(attended, b.floats(name+weights.Value+weights.Bias))), name)
}

func (b *builder) finishLayer(x, attended, name string) string {
	x = b.addAndNorm(b.linear(attended, name+weights.Mix), x, name+weights.AttentionNorm)
	inner := b.fusedOp("Gelu", in(b.linear(x, name+weights.Expand)))
	return b.addAndNorm(b.contract(inner, name+weights.Contract), x, name+weights.OutputNorm)
}

// addAndNorm is not SkipLayerNormalization, whose CPU kernel takes several times as long.
func (b *builder) addAndNorm(x, skip, name string) string {
	return b.op("LayerNormalization", in(b.op("Add", in(x, skip)), b.floats(name+weights.Weight), b.floats(name+weights.Bias)),
		floatAttr("epsilon", b.Layout.Epsilon))
}

// contract is linear for the feed-forward block's second half. Activations are
// quantised on one scale for a whole window, and here a few tokens are ten times
// the rest, which would lose most of their precision. So each is scaled to 1 first.
func (b *builder) contract(x, name string) string {
	if b.precision != bundle.Int8 {
		return b.linear(x, name)
	}
	peak := b.op("Max", in(b.op("ReduceMax", in(x), intsAttr("axes", -1)), b.number(1)))
	values, scales := b.store.quantized(name+weights.Weight, b.Weights[name+weights.Weight], true)
	product := b.fusedOp("DynamicQuantizeMatMul", in(b.op("Mul", in(x, b.op("Reciprocal", in(peak)))), b.declare(values), b.declare(scales)))
	return b.op("Add", in(b.op("Mul", in(product, peak)), b.floats(name+weights.Bias)))
}

// linear applies the named layers to x in one product, and joins their outputs.
func (b *builder) linear(x string, names ...string) string {
	var weight, bias weights.Array
	for _, name := range names {
		weight.Data = append(weight.Data, b.Weights[name+weights.Weight].Data...)
		bias.Data = append(bias.Data, b.Weights[name+weights.Bias].Data...)
	}
	outputs, inputs := int64(len(bias.Data)), int64(len(weight.Data)/len(bias.Data))
	weight.Shape, bias.Shape = []int64{outputs, inputs}, []int64{outputs}
	offset := b.narrow(b.declare(b.store.floats(names[0]+weights.Bias, bias)))

	var matrix string
	if b.precision == bundle.FP32 {
		transposed := weights.Array{Shape: []int64{inputs, outputs}, Data: transpose(weight.Data, outputs, inputs)}
		matrix = b.declare(b.store.floats(names[0]+weights.Weight, transposed))
	} else {
		values, scales := b.store.quantized(names[0]+weights.Weight, weight, true)
		if b.precision == bundle.Int8 {
			return b.fusedOp("DynamicQuantizeMatMul", in(x, b.declare(values), b.declare(scales), "", offset))
		}
		matrix = b.dequantize(b.declare(values), b.declare(scales))
	}
	return b.op("Add", in(b.op("MatMul", in(x, matrix)), offset))
}

// matrix is a large constant in the graph's floating-point type.
func (b *builder) matrix(name string) string {
	if b.precision == bundle.FP32 {
		return b.exact(name)
	}
	values, scales := b.store.quantized(name, b.Weights[name], false)
	return b.dequantize(b.declare(values), b.declare(scales))
}

// dequantize avoids DequantizeLinear, which ONNX Runtime would not fold at load.
func (b *builder) dequantize(values, scales string) string {
	return b.narrow(b.op("Mul", in(b.cast(values, onnx.TensorProto_FLOAT), scales)))
}

// exact is a float32 constant, and floats the same in the graph's floating-point type.
func (b *builder) exact(name string) string  { return b.declare(b.store.floats(name, b.Weights[name])) }
func (b *builder) floats(name string) string { return b.narrow(b.exact(name)) }

// narrow converts a float32 value to the graph's floating-point type.
func (b *builder) narrow(x string) string {
	if b.precision == bundle.FP16 {
		return b.cast(x, onnx.TensorProto_FLOAT16)
	}
	return x
}
