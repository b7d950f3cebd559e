package trainer

import (
	"encoding/json"
	"io"
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"byline/config"
	"byline/internal/window"
	"byline/trainer/internal/backbone"
	"byline/trainer/internal/tensor"
	"byline/trainer/internal/weights"
)

// The backbones that `make test` downloads.
const (
	bert    = "intfloat/e5-small-v2"
	roberta = "FacebookAI/roberta-base"
)

func backboneDir(t testing.TB, name string) string {
	t.Helper()
	hub := backbone.NewHub(io.Discard)
	hub.Offline = true
	dir, err := hub.Resolve(t.Context(), name)
	require.NoError(t, err, "run the tests with `make test`, which downloads it")
	return dir
}

func loadBackbone(t testing.TB, name string) (*backbone.Backbone, *window.Tokenizer) {
	t.Helper()
	b, err := backbone.Load(backboneDir(t, name))
	require.NoError(t, err)
	tokenizer, err := window.NewTokenizer(b.Tokenizer)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, tokenizer.Close()) })
	return b, tokenizer
}

func readFixture(t *testing.T, name string, into any) {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name + ".json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, into))
}

func onCPU(t testing.TB, fn func(s *tensor.Session)) {
	t.Helper()
	require.NoError(t, tensor.Run(false, func(s *tensor.Session) error {
		fn(s)
		return nil
	}))
}

func assertClose(t *testing.T, want, got []float32, tolerance float64, what string) {
	t.Helper()
	require.NotEmpty(t, want, what)
	require.Len(t, got, len(want), what)
	var worst float32
	for i := range want {
		worst = max(worst, want[i]-got[i], got[i]-want[i])
	}
	t.Logf("%s: largest difference %.2g", what, worst)
	assert.True(t, float64(worst) <= tolerance, "%s: off by %g", what, worst) // so that NaN fails
}

func TestEncoderMatchesTransformers(t *testing.T) {
	var cases []struct {
		Backbone, Sentence string
		Repeats            int
		IDs                []int64
		First, Last        []float32
	}
	readFixture(t, "encoder", &cases)
	require.Len(t, cases, 4)

	for _, name := range []string{bert, roberta} {
		t.Run(name, func(t *testing.T) {
			b, tokenizer := loadBackbone(t, name)
			assert.Equal(t, 512, b.Positions())
			onCPU(t, func(s *tensor.Session) {
				m := newModel(s, b.Layout, b.Weights, tensor.Float32)
				m.layout.Shared--
				top := weights.TrunkLayer(m.layout.Shared)
				for _, c := range cases {
					if c.Backbone != name {
						continue
					}
					tokens, err := tokenizer.Encode(strings.TrimSpace(strings.Repeat(c.Sentence, c.Repeats)))
					require.NoError(t, err)
					require.Equal(t, c.IDs, tokenizer.Frame(tokens.IDs[:min(510, len(tokens.IDs))]))

					below := m.trunk([][]int64{c.IDs})
					hidden := m.layer(below, top).Values()
					assertClose(t, c.First, hidden[:len(c.First)], 1e-4, "first token")
					assertClose(t, c.Last, hidden[len(hidden)-len(c.Last):], 1e-4, "last token")
					assertClose(t, c.First, m.firstTokenLayer(below, top).Values(), 1e-4, "first token, folded")
				}
			})
		})
	}
}

func TestLossesAndGradientsMatchPyTorch(t *testing.T) {
	var fixture struct {
		Params                weights.Set
		AI                    []float32
		Domains               []int64
		Temperature, Reversal float64
		Weights               [3]float64
		Losses                map[string]struct {
			Value float64
			Grads map[string][]float32
		}
	}
	readFixture(t, "loss", &fixture)
	require.Len(t, fixture.Losses, 4)
	cfg := config.Train{ClassWeight: fixture.Weights[0], ContrastiveWeight: fixture.Weights[1], DomainWeight: fixture.Weights[2]}
	o := objective{temperature: fixture.Temperature, reversal: fixture.Reversal, dropout: func(x tensor.Tensor) tensor.Tensor { return x }}

	for name, want := range fixture.Losses {
		t.Run(name, func(t *testing.T) {
			onCPU(t, func(s *tensor.Session) {
				m := newModel(s, weights.Layout{}, fixture.Params, tensor.Float32)
				for key, param := range m.params {
					m.params[key] = param.Trainable()
				}
				terms := o.eagle(m, "m", m.params["features"], fixture.AI, fixture.Domains)
				loss := map[string]tensor.Tensor{"class": terms.class, "contrastive": terms.contrastive, "domain": terms.domain, "total": terms.total(cfg)}[name]
				assert.InDelta(t, want.Value, loss.Item(), 1e-5)
				loss.Backward()
				for key, param := range m.params {
					grad, reached := param.Grad()
					require.Equal(t, want.Grads[key] != nil, reached, key)
					if reached {
						assertClose(t, want.Grads[key], grad.Values(), 1e-5, key)
					}
				}
			})
		})
	}
}

func TestOptimizerMatchesPyTorch(t *testing.T) {
	var fixture struct {
		Before, After weights.Set
		Rate          float64
		Steps         int
	}
	readFixture(t, "optimizer", &fixture)
	onCPU(t, func(s *tensor.Session) {
		state := upload(s, fixture.Before)
		optimizer := newAdamW(s, state, learns(0))
		for step := range fixture.Steps {
			for name := range maps.Keys(fixture.Before) {
				state[name].Norm().Mul(state[name].Norm()).Backward()
			}
			require.NoError(t, optimizer.step(step+1, fixture.Rate))
		}
		for name, want := range fixture.After {
			assertClose(t, want.Data, state[name].Values(), 1e-5, name)
		}
	})
}
