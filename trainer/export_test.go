package trainer

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"byline/config"
	"byline/internal/bundle"
	"byline/internal/text"
	"byline/scorer"
	"byline/trainer/internal/export"
	"byline/trainer/internal/tensor"
	"byline/trainer/internal/weights"
)

// The graphs are compared on pretrained weights, whose outliers are what tests quantisation.
func TestExportedGraphsMatchLibtorch(t *testing.T) {
	for _, c := range []struct {
		backbone       string
		layers, shared int
	}{{bert, 4, 3}, {bert, 2, 0}, {roberta, 2, 1}} {
		t.Run(fmt.Sprintf("%s, %d of %d layers shared", c.backbone, c.shared, c.layers), func(t *testing.T) {
			pretrained, tokenizer := loadBackbone(t, c.backbone)
			cfg := config.Defaults[config.Train]()
			cfg.Layers, cfg.SharedLayers, cfg.Window, cfg.AttributionMembers = c.layers, c.shared, 512, 1
			members, err := planMembers(&dataset{generators: []string{"a", "b"}}, cfg)
			require.NoError(t, err)
			layout, set, err := initialWeights(pretrained, members, cfg)
			require.NoError(t, err)
			// Members start as copies; one that differs shows that each output reads its own layer.
			set[weights.MemberLayer(members[1].Name, 0)+weights.Query+weights.Weight] = set[weights.MemberLayer(members[1].Name, 0)+weights.Key+weights.Weight]

			b := &bundle.Bundle{Dir: t.TempDir(), Manifest: bundle.Manifest{Window: cfg.Window}}
			trained := export.Model{Layout: layout, Weights: set}
			for _, m := range members {
				b.Members, trained.Members = append(b.Members, m.Member), append(trained.Members, m.Name)
			}
			files, err := trained.Files()
			require.NoError(t, err)
			files[bundle.TokenizerFile] = pretrained.Tokenizer
			for name, data := range files {
				require.NoError(t, b.Add(name, data))
			}

			// 510 tokens fill a window exactly, and one more needs two.
			texts := []string{referenceTexts[0], "one" + strings.Repeat(" two", 509), "one" + strings.Repeat(" two", 510)}
			var want []float32
			onCPU(t, func(s *tensor.Session) {
				m := newModel(s, layout, set, tensor.Float32)
				for i, source := range texts {
					windows, err := tokenizer.Split(text.Normalize(source).Text, cfg.Window)
					require.NoError(t, err)
					assert.Len(t, windows, max(1, i))
					for _, w := range windows {
						want = append(want, m.logits(w.IDs, members)...)
					}
				}
			})
			for precision, tolerance := range map[bundle.Precision]float64{bundle.FP32: 1e-4, bundle.FP16: 0.02, bundle.Int8: 0.06} {
				var got []float32
				require.NoError(t, withScorer(b, precision, func(s *scorer.Scorer) error {
					for _, source := range texts {
						windows, err := s.Score(t.Context(), text.Normalize(source))
						require.NoError(t, err)
						for _, w := range windows {
							got = append(got, w.Logits...)
						}
					}
					return nil
				}))
				assertClose(t, want, got, tolerance, string(precision))
			}
		})
	}
}

func TestRoBERTaControlTokensInAnArticleAreText(t *testing.T) {
	_, tokenizer := loadBackbone(t, roberta)
	tokens, err := tokenizer.Encode("before </s> <s> <pad> after")
	require.NoError(t, err)
	for _, id := range tokens.IDs {
		assert.Greater(t, id, uint32(3))
	}
}
