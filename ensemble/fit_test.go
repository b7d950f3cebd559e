package ensemble

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"byline/config"
)

var (
	testGenerators = []string{"claude", "llama", "openai"}
	testMembers    = []Member{{Name: "one"}, {Name: "who", Classes: testGenerators}, {Name: "twin"}}
)

func defaults(t *testing.T) config.Stack {
	t.Helper()
	var cfg config.Stack
	require.NoError(t, kong.ApplyDefaults(&cfg))
	return cfg
}

// world draws articles whose windows' logits lie gap either side of zero, with
// noise of the article's, the window's and the member's own.
type world struct {
	*rand.Rand
	gap float64
}

func newWorld(gap float64) world { return world{rand.New(rand.NewPCG(7, 7)), gap} }

func (w world) article(ai bool, windows int) Example {
	e := Example{AI: ai, Scores: Scores{Words: 190 * windows, Language: "en"}}
	level, generator := w.NormFloat64()-w.gap, w.IntN(len(testGenerators))
	if ai {
		level, e.Generator = level+2*w.gap, testGenerators[generator]
	}
	for i := range windows {
		shared := level + 1.5*w.NormFloat64()
		logits := make([]float32, 5)
		for k := 1; k <= 3; k++ {
			logits[k] = float32(w.NormFloat64())
		}
		logits[1+generator] += 2
		logits[0], logits[4] = float32(shared+0.2*w.NormFloat64()), float32(shared+0.2*w.NormFloat64())
		e.Windows = append(e.Windows, Window{Start: 1000 * i, End: 1000 * (i + 1), Tokens: 250, Logits: logits})
	}
	return e
}

// heldOut has the shortcut of real corpora: its human articles are the longer.
func (w world) heldOut(n int) []Example {
	examples := make([]Example, n)
	for i := range examples {
		if i%3 == 0 {
			examples[i] = w.article(false, 1+w.IntN(6))
		} else {
			examples[i] = w.article(true, 1+w.IntN(2))
		}
		examples[i].Group = fmt.Sprint(i / 4)
	}
	return examples
}

func (w world) fit(t *testing.T, n int) *Stack {
	t.Helper()
	s, err := Fit(testMembers, w.heldOut(n), defaults(t))
	require.NoError(t, err)
	return s
}

func (w world) flaggedShare(s *Stack, ai bool, windows int) (share float64) {
	const n = 4000
	for range n {
		if s.Judge(w.article(ai, windows).Scores).Flagged() {
			share += 1.0 / n
		}
	}
	return share
}

func TestFittedStackKeepsItsPromises(t *testing.T) {
	w := newWorld(4)
	s := w.fit(t, 4500)

	t.Run("false positives", func(t *testing.T) {
		// The target is for the held-out mix of lengths, and for anything longer.
		// Short articles are noisier, and take more than their share.
		mix := 0.0
		for windows := 1; windows <= 6; windows++ {
			share := w.flaggedShare(s, false, windows)
			assert.LessOrEqual(t, share, 0.015, "%d windows", windows)
			mix += share / 6
		}
		assert.LessOrEqual(t, mix, 0.005)
		assert.LessOrEqual(t, w.flaggedShare(s, false, 50), 0.005)
	})
	t.Run("recall", func(t *testing.T) {
		for _, windows := range []int{1, 8} {
			assert.Greater(t, w.flaggedShare(s, true, windows), 0.95, "%d windows", windows)
		}
	})
	t.Run("precision of names", func(t *testing.T) {
		var named, right float64
		for range 2000 {
			e := w.article(true, 1+w.IntN(2))
			if v := s.Judge(e.Scores); v.Flagged() && v.Generator.Name != Unknown {
				named++
				if v.Generator.Name == e.Generator {
					right++
				}
			}
		}
		assert.Greater(t, named, 1000.0)
		assert.GreaterOrEqual(t, right/named, 0.9)
	})
}

func TestProbabilityIsCalibratedForEqualClasses(t *testing.T) {
	w := newWorld(1)
	s := w.fit(t, 3000)
	var gap, articles [4]float64
	for i := range 20000 {
		p := *s.Judge(w.article(i%2 == 1, 2).Scores).AIProbability
		gap[int(4*p)] += p - float64(i%2)
		articles[int(4*p)]++
	}
	for bin := range gap {
		assert.InDelta(t, 0, gap[bin]/articles[bin], 0.05, "bin %d", bin)
	}
}

func TestLengthAloneFlagsNothing(t *testing.T) {
	w := newWorld(0)
	s := w.fit(t, 3000)
	assert.Less(t, w.flaggedShare(s, true, 1), 0.02)
	assert.InDelta(t, 0.5, *s.Judge(w.article(true, 1).Scores).AIProbability, 0.05)
}

func TestFitIsDeterministicAndSurvivesJSON(t *testing.T) {
	s := newWorld(6).fit(t, 100)
	assert.Equal(t, s, newWorld(6).fit(t, 100))
	assert.Equal(t, []string{"en"}, s.Languages)
	assert.Greater(t, newWorld(6).flaggedShare(s, true, 1), 0.95)

	data, err := json.Marshal(s)
	require.NoError(t, err)
	var read Stack
	require.NoError(t, json.Unmarshal(data, &read))
	assert.Equal(t, s, &read)
}

func TestFitCopesWithTinySets(t *testing.T) {
	for _, gap := range []float64{-5, 0, 2, 100} {
		w := newWorld(gap)
		for n := 7; n < 40; n += 2 {
			assert.GreaterOrEqual(t, w.fit(t, n).Detection.Threshold, 0.5)
		}
	}
}

func TestFitWithoutAttribution(t *testing.T) {
	w := newWorld(6)
	unlabelled, bare := w.heldOut(100), w.heldOut(100)
	for i := range unlabelled {
		unlabelled[i].Generator = ""
		for k := range bare[i].Windows {
			bare[i].Windows[k].Logits = bare[i].Windows[k].Logits[:1]
		}
	}
	for members, examples := range map[int][]Example{3: unlabelled, 1: bare} {
		s, err := Fit(testMembers[:members], examples, defaults(t))
		require.NoError(t, err)
		assert.Nil(t, s.Attribution)
		assert.Equal(t, &Generator{Name: Unknown}, s.Judge(examples[1].Scores).Generator)
	}
}

func TestLanguagesNeedBothClasses(t *testing.T) {
	rows := func(n int, language string, ai bool) []Example {
		return slices.Repeat([]Example{{AI: ai, Scores: Scores{Language: language}}}, n)
	}
	assert.Equal(t, []string{"en", "es"}, wellRepresented(slices.Concat(
		rows(100, "en", false), rows(100, "en", true), rows(30, "es", false), rows(30, "es", true),
		rows(2, "fr", false), rows(2, "fr", true), rows(50, "de", true), rows(900, "", true))))
	assert.Equal(t, []string{"en"}, wellRepresented(slices.Concat(rows(9, "en", false), rows(5, "de", true))))
	assert.Empty(t, wellRepresented(rows(9, "", true)))
}

func TestFitExplainsWhatIsWrong(t *testing.T) {
	type input struct {
		members []Member
		heldOut []Example
		cfg     config.Stack
	}
	for want, spoil := range map[string]func(*input){
		"false-positive-rate is NaN":  func(in *input) { in.cfg.FalsePositiveRate = math.NaN() },
		"generator-precision is 2":    func(in *input) { in.cfg.GeneratorPrecision = 2 },
		"generator-floor is -1":       func(in *input) { in.cfg.GeneratorFloor = -1 },
		"min-words is 0":              func(in *input) { in.cfg.MinWords = 0 },
		"stack-folds is 1":            func(in *input) { in.cfg.Folds = 1 },
		"no detection member":         func(in *input) { in.members = in.members[1:2] },
		"name is empty or repeated":   func(in *input) { in.members[2].Name = "one" },
		"5 logits; the members give":  func(in *input) { in.members = in.members[:2] },
		"article 3: it has no window": func(in *input) { in.heldOut[3].Windows = nil },
		"not finite":                  func(in *input) { in.heldOut[3].Windows[0].Logits[0] = float32(math.NaN()) },
		"human are in 1 groups":       func(in *input) { in.heldOut = in.heldOut[:6] },
		"30 of all 30 were left out":  func(in *input) { in.cfg.MinWords = 5000 },
	} {
		in := input{slices.Clone(testMembers), newWorld(4).heldOut(30), defaults(t)}
		spoil(&in)
		_, err := Fit(in.members, in.heldOut, in.cfg)
		assert.ErrorContains(t, err, want)
	}
}

func TestFitCopesWithDegenerateMembers(t *testing.T) {
	for name, spoil := range map[string]func(e *Example, logits []float32){
		"constant":  func(_ *Example, logits []float32) { clear(logits) },
		"identical": func(_ *Example, logits []float32) { logits[4] = logits[0] },
		"saturated": func(_ *Example, logits []float32) {
			for k := range logits {
				logits[k] *= 1000
			}
		},
		"generators in one group": func(e *Example, _ []float32) {
			if e.Group != "0" && e.Group != "1" {
				e.Generator = ""
			} else {
				e.Group = "0"
			}
		},
	} {
		heldOut := newWorld(2).heldOut(600)
		for i := range heldOut {
			for _, w := range heldOut[i].Windows {
				spoil(&heldOut[i], w.Logits)
			}
		}
		_, err := Fit(testMembers, heldOut, defaults(t))
		assert.NoError(t, err, name)
	}
}
