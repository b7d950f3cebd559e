package ensemble

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCeilingSeldomMissesItsRate(t *testing.T) {
	const rate, trials = 0.005, 400
	random := rand.New(rand.NewPCG(2, 2))
	for _, n := range []int{30, 300, 2000} {
		misses, mean := 0.0, 0.0
		for range trials {
			scores := make([]float64, n)
			for i := range scores {
				scores[i] = random.ExpFloat64()
			}
			actual := math.Exp(-humanCeiling(scores, rate, 1))
			mean += actual / trials
			if actual > rate {
				misses++
			}
		}
		assert.Less(t, misses/trials, 1.5*risk, "%d articles", n)
		assert.Greater(t, mean, rate/4, "%d articles: too timid", n)
	}
}

func TestTailScale(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	logits := make([]float64, 20000)
	for i := range logits {
		logits[i] = 2.5*random.ExpFloat64() - 7
	}
	assert.InDelta(t, 2.5, tailScale(logits), 0.3)
	assert.Equal(t, 1.0, tailScale([]float64{-3, -3}))
}

func TestNamingThreshold(t *testing.T) {
	guesses := func(n int, p float64, right bool) []guess { return slices.Repeat([]guess{{p, right}}, n) }
	sure := slices.Concat(guesses(50, 0.6, false), guesses(50, 0.6, true), guesses(50, 0.7, true), guesses(50, 0.95, true))
	assert.Equal(t, 0.7, namingThreshold(sure, 0.9, 0))
	assert.Equal(t, 0.8, namingThreshold(sure, 0.9, 0.8), "the floor")
	assert.Equal(t, 1.0, namingThreshold(guesses(5, 0.99, true), 0.9, 0), "five right may be luck")
	assert.Equal(t, 1.0, namingThreshold(sure, 1, 0), "no sample shows perfection")
	assert.Equal(t, 1.0, namingThreshold(nil, 0.9, 0))
}
