package trainer

import (
	"math"

	"byline/trainer/internal/tensor"
	"byline/trainer/internal/weights"
)

// model is the trunk and its members on libtorch. Parameters are float32 and
// are cast to dtype where they are used.
type model struct {
	s      *tensor.Session
	layout weights.Layout
	dtype  tensor.DType
	params map[string]tensor.Tensor
}

func newModel(s *tensor.Session, layout weights.Layout, set weights.Set, dtype tensor.DType) *model {
	return &model{s: s, layout: layout, dtype: dtype, params: upload(s, set)}
}

func upload(s *tensor.Session, set weights.Set) map[string]tensor.Tensor {
	tensors := make(map[string]tensor.Tensor, len(set))
	for name, array := range set {
		tensors[name] = s.Floats(array.Data, array.Shape...)
	}
	return tensors
}

func download(tensors map[string]tensor.Tensor) weights.Set {
	set := make(weights.Set, len(tensors))
	for name, t := range tensors {
		set[name] = weights.Array{Shape: t.Shape(), Data: t.Values()}
	}
	return set
}

// trunk encodes windows of one length, and gives [windows, tokens, hidden].
func (m *model) trunk(windows [][]int64) tensor.Tensor {
	x := m.s.Keep(func() tensor.Tensor { return m.embed(windows) })
	for i := range m.layout.Shared {
		x = m.s.Keep(func() tensor.Tensor { return m.layer(x, weights.TrunkLayer(i)) })
	}
	return x
}

// features is a member's view of each window, [windows, hidden] in float32: the
// first token of its last layer.
func (m *model) features(x tensor.Tensor, member string) tensor.Tensor {
	return m.s.Keep(func() tensor.Tensor {
		last := m.layout.Own - 1
		for i := range last {
			x = m.layer(x, weights.MemberLayer(member, i))
		}
		return m.firstTokenLayer(x, weights.MemberLayer(member, last)).As(tensor.Float32)
	})
}

// head applies one of the small layers on top of the features, in float32.
func (m *model) head(features tensor.Tensor, name string) tensor.Tensor {
	return features.Linear(m.params[name+weights.Weight], m.params[name+weights.Bias])
}

func (m *model) embed(windows [][]int64) tensor.Tensor {
	var ids []int64
	for _, window := range windows {
		ids = append(ids, window...)
	}
	tokens := int64(len(windows[0]))
	words := m.params[weights.Words].Rows(ids).Reshape(-1, tokens, m.layout.Hidden)
	return m.norm(words.Add(m.params[weights.Positions].Narrow(0, 0, tokens)).As(m.dtype), weights.EmbeddingNorm)
}

func (m *model) layer(x tensor.Tensor, name string) tensor.Tensor {
	shape := x.Shape()
	byHead := func(block string) tensor.Tensor {
		return m.linear(x, name+block).Reshape(shape[0], shape[1], m.layout.Heads, -1).Transpose(1, 2)
	}
	attended := byHead(weights.Query).Attend(byHead(weights.Key), byHead(weights.Value), m.dtype)
	return m.finishLayer(x, attended.Transpose(1, 2).Reshape(shape...), name)
}

// firstTokenLayer equals layer's output for the first token, without a
// full-width product over the sequence. With one query q, the scores q·(Kx+b)
// are (qK)·x plus a constant that softmax ignores; and since the attention
// weights p sum to 1, Σp(Vx+b) is V(Σpx)+b.
func (m *model) firstTokenLayer(x tensor.Tensor, name string) tensor.Tensor {
	hidden, heads := m.layout.Hidden, m.layout.Heads
	width := hidden / heads
	byHead := func(block string) tensor.Tensor {
		return m.param(name+block+weights.Weight).Reshape(heads, width, hidden)
	}
	first := x.Narrow(1, 0, 1).Reshape(-1, hidden)
	query := m.linear(first, name+weights.Query).Scale(1/math.Sqrt(float64(width))).Reshape(-1, heads, width)
	folded := query.Transpose(0, 1).MatMul(byHead(weights.Key)).Transpose(0, 1)
	pooled := x.MatMul(folded.Transpose(1, 2)).Transpose(1, 2).Softmax(m.dtype).MatMul(x)
	attended := pooled.Transpose(0, 1).MatMul(byHead(weights.Value).Transpose(1, 2)).Transpose(0, 1)
	return m.finishLayer(first, attended.Reshape(-1, hidden).Add(m.param(name+weights.Value+weights.Bias)), name)
}

func (m *model) finishLayer(x, attended tensor.Tensor, name string) tensor.Tensor {
	x = m.norm(m.linear(attended, name+weights.Mix).Add(x), name+weights.AttentionNorm)
	inner := m.linear(x, name+weights.Expand).GELU()
	return m.norm(m.linear(inner, name+weights.Contract).Add(x), name+weights.OutputNorm)
}

func (m *model) linear(x tensor.Tensor, name string) tensor.Tensor {
	return x.Linear(m.param(name+weights.Weight), m.param(name+weights.Bias))
}

func (m *model) norm(x tensor.Tensor, name string) tensor.Tensor {
	return x.LayerNorm(m.param(name+weights.Weight), m.param(name+weights.Bias), m.layout.Epsilon)
}

func (m *model) param(name string) tensor.Tensor { return m.params[name].As(m.dtype) }
