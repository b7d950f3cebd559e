package scorer

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"byline/config"
	"byline/ensemble"
	"byline/internal/bundle"
	"byline/internal/install"
	"byline/internal/text"
)

// sentence is model-written.
const sentence = "The <b>café</b> on Quay Street reopened in May, and its owner said that trade was slow. "

func shipped(t testing.TB) *bundle.Bundle {
	t.Helper()
	b, err := bundle.Open(install.Model())
	require.NoError(t, err)
	return b
}

func settings(device, precision string) config.Scorer {
	cfg := config.Defaults[config.Scorer]()
	cfg.Device, cfg.Precision = device, precision
	return cfg
}

func open(t testing.TB, cfg config.Scorer) *Scorer {
	t.Helper()
	s, err := Open(t.Context(), shipped(t), cfg)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	return s
}

// scoreAll scores articles of 1 to 16 sentences, at most limit at once.
func scoreAll(t *testing.T, s *Scorer, limit int) [][]ensemble.Window {
	t.Helper()
	scores := make([][]ensemble.Window, 16)
	var group errgroup.Group
	group.SetLimit(limit)
	for i := range scores {
		group.Go(func() (err error) {
			scores[i], err = s.Score(t.Context(), text.Normalize(strings.Repeat(sentence, i+1)))
			return err
		})
	}
	require.NoError(t, group.Wait())
	return scores
}

func TestWindowsTileTheTextAsReceived(t *testing.T) {
	source := "\ufeff  " + strings.Repeat(sentence+"🙂\x00", 60) + "\n\n"
	windows, err := open(t, settings("cpu", "auto")).Score(t.Context(), text.Normalize(source))
	require.NoError(t, err)
	require.Greater(t, len(windows), 3)
	at := 0
	for _, w := range windows {
		assert.Equal(t, at, w.Start)
		assert.Greater(t, w.End, w.Start+500)
		at = w.End
	}
	assert.Equal(t, utf8.RuneCountInString(source), at)
}

func TestInt8ScoresDoNotDependOnOtherArticles(t *testing.T) {
	s := open(t, settings("cpu", "auto"))
	assert.Equal(t, fmt.Sprintf("cpu (int8, %d threads)", runtime.GOMAXPROCS(0)), s.Device())
	assert.Equal(t, scoreAll(t, s, 1), scoreAll(t, s, 16))
}

// This is the GPU's graph and scheduler, on the CPU's kernels.
func TestPaddedFP16BatchesScoreAsSingleWindowsDo(t *testing.T) {
	s := open(t, settings("cpu", "fp16"))
	alone := scoreAll(t, s, 1)

	largest := 0
	s.engine.scheduler = newBatcher(func(windows [][]int64) ([][]float32, error) {
		largest = max(largest, len(windows))
		return s.engine.session.run(windows)
	}, 2048, s.size, 50*time.Millisecond)
	for i, windows := range scoreAll(t, s, 16) {
		for j, w := range windows {
			assert.InDeltaSlice(t, alone[i][j].Logits, w.Logits, 0.02)
		}
	}
	assert.Greater(t, largest, 1)
}

func TestOpenRefusesScoresThatDifferFromTheReference(t *testing.T) {
	b := shipped(t)
	b.References[0].Logits[0][0] += 2 * b.Tolerance
	_, err := Open(t.Context(), b, settings("cpu", "auto"))
	assert.ErrorContains(t, err, "from the bundle's reference score")
}

func TestARequestedGPUNeverFallsBack(t *testing.T) {
	cfg := settings("cuda", "auto")
	cfg.GPU = 999 // absent even where there is a GPU
	_, err := Open(t.Context(), shipped(t), cfg)
	assert.ErrorContains(t, err, "make build DEVICE=cuda")

	_, err = Open(t.Context(), shipped(t), settings("cuda", "int8"))
	assert.ErrorContains(t, err, "runs on a CPU only")
}

func TestAMissingGraphIsNamed(t *testing.T) {
	_, err := Open(t.Context(), shipped(t), settings("cpu", "fp32"))
	assert.ErrorContains(t, err, "no fp32 graph")
}

func TestScoreEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := open(t, settings("cpu", "auto")).Score(ctx, text.Normalize(strings.Repeat(sentence, 1000)))
	assert.ErrorIs(t, err, context.Canceled)
}

func BenchmarkScore(b *testing.B) {
	cfg := settings("auto", "auto")
	cfg.Threads = 1
	s := open(b, cfg)
	for _, words := range []int{64, 608, 9600} {
		b.Run(fmt.Sprintf("%d words", words), func(b *testing.B) {
			article := text.Normalize(strings.Repeat(sentence, words/16))
			for b.Loop() {
				_, err := s.Score(b.Context(), article)
				require.NoError(b, err)
			}
		})
	}
}
