package ensemble

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRegressionMatchesScikitLearn(t *testing.T) {
	var fixtures []struct {
		X, Weights   [][]float64
		Class        []int
		Weight, Bias []float64
		Penalty      float64
	}
	data, err := os.ReadFile("testdata/sklearn.json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &fixtures))
	require.Len(t, fixtures, 2)

	for _, f := range fixtures {
		var samples []sample
		for i, x := range f.X {
			samples = append(samples, sample{x: x, class: f.Class[i], weight: f.Weight[i]})
		}
		var r regression
		for _, row := range f.Weights {
			r.prior = append(r.prior, make([]float64, len(row)))
		}
		got, err := r.fit(samples, f.Penalty)
		require.NoError(t, err)
		assert.InDeltaSlice(t, f.Bias, got.Bias, 1e-4)
		for k, row := range f.Weights {
			assert.InDeltaSlice(t, row, got.Weights[k], 1e-4)
		}
	}
}

func TestNearDuplicatesAreNotPlayedOff(t *testing.T) {
	// The second input is mostly the first one's noise, so subtracting it pays.
	random := rand.New(rand.NewPCG(1, 1))
	var samples []sample
	for i := range 400 {
		signal, noise := float64(i%2*2-1), random.NormFloat64()
		samples = append(samples, sample{x: []float64{signal + noise, 0.7*signal + noise}, class: i % 2, weight: 1})
	}
	r := regression{prior: [][]float64{{0.5, 0.5}}}
	free, err := r.fit(samples, 0.001)
	require.NoError(t, err)
	require.Less(t, free.Weights[0][1], -2.0)

	r.nonNegative = true
	held, err := r.fit(samples, 0.001)
	require.NoError(t, err)
	assert.InDelta(t, 2, held.Weights[0][0], 0.5)
	assert.Zero(t, held.Weights[0][1])
}

func TestFoldsKeepGroupsWholeAndSpreadClasses(t *testing.T) {
	var articles []article
	for i := range 60 {
		articles = append(articles, article{Example: Example{AI: true, Group: string(rune('a' + i%15))}})
	}
	articles = append(articles, make([]article, 10)...) // Human, with no group.
	assignFolds(articles, groupsOf(articles), 5)

	var held [5][2]int
	for i, a := range articles {
		held[a.fold][a.class()]++
		if a.AI {
			assert.Equal(t, articles[i%15].fold, a.fold)
			assert.InDelta(t, 0.5, a.weight, 1e-12)
		}
	}
	for _, fold := range held {
		assert.Equal(t, [2]int{2, 12}, fold)
	}
}

func TestProbabilityKeepsOrderNearItsEnds(t *testing.T) {
	previous := 0.0
	for logit := -200.0; logit <= 200; logit += 0.25 {
		p := probability(logit)
		require.Greater(t, p, previous, "logit %v", logit)
		previous = p
	}
	assert.Less(t, probability(math.Inf(1)), 1.0)
	assert.Positive(t, probability(math.Inf(-1)))
	assert.Equal(t, 0.9999546021, probability(10))
}
