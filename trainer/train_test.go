package trainer

import (
	"fmt"
	"math/rand/v2"
	"os"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"byline/config"
	"byline/trainer/internal/tensor"
)

func residentBytes(b *testing.B) float64 {
	debug.FreeOSMemory()
	statm, err := os.ReadFile("/proc/self/statm")
	require.NoError(b, err)
	var size, resident int
	_, err = fmt.Sscan(string(statm), &size, &resident)
	require.NoError(b, err)
	return float64(resident * os.Getpagesize())
}

// BenchmarkStep shows a leak as resident memory that grows with -benchtime.
func BenchmarkStep(b *testing.B) {
	pretrained, _ := loadBackbone(b, bert)
	r := &run{Train: config.Defaults[config.Train]()}
	r.Layers, r.SharedLayers, r.AttributionMembers = 2, 1, 0
	var err error
	r.members, err = planMembers(&dataset{generators: []string{"a"}}, r.Train)
	require.NoError(b, err)
	layout, set, err := initialWeights(pretrained, r.members, r.Train)
	require.NoError(b, err)
	windows := batch{windows: slices.Repeat([][]int64{{101, 2000, 2001, 102}}, 4), generators: []string{"a"}}

	onCPU(b, func(s *tensor.Session) {
		m, steps := newModel(s, layout, set, tensor.Float32), 0
		optimizer := newAdamW(s, m.params, learns(0))
		o := objective{temperature: r.Temperature, reversal: 1, dropout: dropout(s, rand.New(rand.NewPCG(1, 1)))}
		step := func() {
			s.Scope(func() {
				loss, _, _ := r.loss(m, windows, o)
				loss.Backward()
			})
			steps++
			require.NoError(b, optimizer.step(steps, 1e-5))
		}
		for range 50 {
			step()
		}
		warm := residentBytes(b)
		for b.Loop() {
			step()
		}
		b.ReportMetric((residentBytes(b)-warm)/(1<<20), "MiB-grown")
	})
}
