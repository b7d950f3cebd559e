package ensemble

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// plainStack passes its members' logits through, and flags from a logit of 2.2.
func plainStack() *Stack {
	return &Stack{
		Members: testMembers, Languages: []string{"en"}, MinWords: 50,
		Detection: Detection{
			Classifier: &Classifier{Kind: Logistic, Weights: [][]float64{{0.5, 0.5}}, Bias: []float64{0}},
			Tail:       1.5, Slope: 1, Threshold: 0.9,
		},
		Attribution: &Attribution{
			Generators: testGenerators, Threshold: 0.8,
			Classifier: &Classifier{Kind: Logistic, Weights: softVote(testGenerators, testGenerators), Bias: make([]float64, 3)},
		},
	}
}

// scored gives each logit a window of 100 code points. Machine windows look
// like openai and human ones like claude.
func scored(logits ...float32) Scores {
	s := Scores{Words: 500}
	for i, z := range logits {
		s.Windows = append(s.Windows, Window{Start: 100 * i, End: 100 * (i + 1), Tokens: 200, Logits: []float32{z, -z, 0, z, z}})
	}
	return s
}

func times(n int, logit float32) []float32 { return slices.Repeat([]float32{logit}, n) }

func TestLabelsAndSegments(t *testing.T) {
	for name, c := range map[string]struct {
		logits  []float32
		label   string
		machine [][2]int
	}{
		"human":                        {times(4, -6), Human, nil},
		"doubtful":                     {[]float32{-0.1}, Human, nil},
		"machine":                      {times(3, 6), AI, [][2]int{{0, 300}}},
		"machine with a weak window":   {[]float32{7, -4, 7}, AI, [][2]int{{0, 300}}},
		"machine with a weak opening":  {[]float32{-1, 7}, AI, [][2]int{{0, 200}}},
		"appended to a doubtful human": {[]float32{-1, 0, -1, 7}, Mixed, [][2]int{{300, 400}}},
		"machine with a human credit":  {append(times(9, 7), -7), AI, [][2]int{{0, 900}}},
		"appended":                     {[]float32{-6, -6, -6, -6, 7}, Mixed, [][2]int{{400, 500}}},
		"prepended":                    {[]float32{7, -6}, Mixed, [][2]int{{0, 100}}},
		"inserted twice":               {[]float32{-6, 7, 7, -6, -6, 7, 7, -6}, Mixed, [][2]int{{100, 300}, {500, 700}}},
		"inserted, barely flagged":     {[]float32{-6, 5, -6}, Mixed, [][2]int{{100, 200}}},
		"after a long human opening":   {append(times(200, -6), times(4, 7)...), Mixed, [][2]int{{20000, 20400}}},
		"long human, one stray window": {append(times(50, -6), 7), Human, nil},
		"long machine, a human page":   {append(times(50, 7), times(3, -6)...), Mixed, [][2]int{{0, 5000}}},
	} {
		t.Run(name, func(t *testing.T) {
			v := plainStack().Judge(scored(c.logits...))
			assert.Equal(t, c.label, v.Label)
			var machine [][2]int
			for _, s := range v.Segments {
				if s.AIProbability > 0.5 {
					machine = append(machine, [2]int{s.Start, s.End})
				}
			}
			assert.Equal(t, c.machine, machine)
			if v.Flagged() {
				assert.Equal(t, "openai", v.Generator.Name, "only the machine part is attributed")
			}
		})
	}
}

func TestEveryVerdictIsCoherent(t *testing.T) {
	s, random := plainStack(), rand.New(rand.NewPCG(5, 5))
	for range 2000 {
		logits := make([]float32, 1+random.IntN(40))
		level := 4 * random.NormFloat64()
		for i := range logits {
			logits[i] = float32(level + 4*random.NormFloat64())
		}
		v := s.Judge(scored(logits...))
		require.Equal(t, v.Flagged(), *v.AIProbability > s.Detection.Threshold)
		require.Equal(t, v.Flagged(), v.Generator != nil)
		at := 0
		for _, segment := range v.Segments {
			require.Equal(t, at, segment.Start)
			require.Greater(t, segment.End, at)
			at = segment.End
		}
		require.Equal(t, 100*len(logits), at)
	}
}

func TestOneDoubtfulWindowDoesNotRaiseAHumanArticle(t *testing.T) {
	s := plainStack()
	assert.Less(t, *s.Judge(scored(-6, -6, 3, -6)).AIProbability, *s.Judge(scored(-1)).AIProbability)
}

func TestVerdictJSON(t *testing.T) {
	scores := scored(3)
	scores.Windows[0].Logits = []float32{2, 0, 0, 1, 4}
	scores.Evasion = []string{"invisible"}
	v := plainStack().Judge(scores)
	v.ID, v.Model, v.Source = "a1", "v1", &Source{Topic: "articles"}
	data, err := json.Marshal(v)
	require.NoError(t, err)
	assert.JSONEq(t, `{"id": "a1", "label": "ai", "ai_probability": 0.9525741,
		"generator": {"name": "unknown", "probability": 0.576117},
		"segments": [{"start": 0, "end": 100, "ai_probability": 0.9525741}],
		"members": {"one": 0.880797, "twin": 0.9820138}, "evasion": ["invisible"], "model": "v1",
		"source": {"topic": "articles", "partition": 0, "offset": 0}}`, string(data))
}

func TestAbstentions(t *testing.T) {
	s := plainStack()
	assert.Empty(t, s.Abstains(50, "en"))
	assert.Empty(t, s.Abstains(50, ""))
	narrow := scored(9)
	narrow.Windows[0].Logits = []float32{9}
	for _, c := range []struct {
		reason string
		scores Scores
	}{
		{TooShort, Scores{Words: 49, Language: "en"}},
		{UnsupportedLanguage, Scores{Words: 500, Language: "fr"}},
		{InvalidScores, scored()},
		{InvalidScores, scored(9, float32(math.NaN()))},
		{InvalidScores, scored(float32(math.Inf(1)))},
		{InvalidScores, narrow},
	} {
		data, err := json.Marshal(s.Judge(c.scores))
		require.NoError(t, err)
		assert.JSONEq(t, `{"id": "", "label": "abstain", "reason": "`+c.reason+`", "model": ""}`, string(data))
	}
}

func TestValidateRefusesABrokenStack(t *testing.T) {
	require.NoError(t, plainStack().Validate())
	require.Error(t, (*Stack)(nil).Validate())
	for want, spoil := range map[string]func(*Stack){
		"no detection member":              func(s *Stack) { s.Members = nil },
		"repeated class":                   func(s *Stack) { s.Members = []Member{{Name: "a"}, {"b", []string{"x", "x"}}} },
		"min_words is 0":                   func(s *Stack) { s.MinWords = 0 },
		"detection: classifier is missing": func(s *Stack) { s.Detection.Classifier = nil },
		`kind is "forest"`:                 func(s *Stack) { s.Detection.Classifier.Kind = "forest" },
		"a row has 1 weights":              func(s *Stack) { s.Detection.Classifier.Weights[0] = []float64{1} },
		"detection: a number":              func(s *Stack) { s.Detection.Intercept = math.NaN() },
		"slope -1":                         func(s *Stack) { s.Detection.Slope = -1 },
		"threshold is 0.4":                 func(s *Stack) { s.Detection.Threshold = 0.4 },
		"attribution: classifier is":       func(s *Stack) { s.Attribution.Classifier = nil },
		"no attribution member":            func(s *Stack) { s.Members = []Member{{Name: "a"}, {Name: "b"}} },
		"two or more":                      func(s *Stack) { s.Attribution.Generators = nil },
		"the labels need 2":                func(s *Stack) { s.Attribution.Generators = testGenerators[:2] },
		"attribution: a number":            func(s *Stack) { s.Attribution.Classifier.Weights[1][1] = 1e308 },
		"threshold is NaN":                 func(s *Stack) { s.Attribution.Threshold = math.NaN() },
	} {
		s := plainStack()
		spoil(s)
		assert.ErrorContains(t, s.Validate(), want)
	}
}
