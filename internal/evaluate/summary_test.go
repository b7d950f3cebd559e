package evaluate

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"byline/ensemble"
)

func judged(ai bool, label string, p float64) Case {
	return Case{AI: ai, Words: 300, Verdict: ensemble.Verdict{
		Label: label, AIProbability: &p, Members: map[string]float64{"same": p, "contrary": 1 - p},
	}}
}

func abstained(ai bool, words int, reason string) Case {
	return Case{AI: ai, Words: words, Verdict: ensemble.Verdict{Label: ensemble.Abstain, Reason: reason}}
}

func TestMeasuresMatchScikitLearn(t *testing.T) {
	var want struct {
		Probability                         []float64
		Written, Named                      []string
		AUROC, Recall, Brier, F1, Precision float64
	}
	data, err := os.ReadFile("testdata/sklearn.json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &want))
	var cases []Case
	for i, p := range want.Probability {
		c := judged(want.Written[i] != "", ensemble.AI, p)
		c.Generator, c.Verdict.Generator = want.Written[i], &ensemble.Generator{Name: want.Named[i]}
		cases = append(cases, c)
	}

	s := Summarize(cases)
	assert.InDelta(t, want.AUROC, *s.AUROC, 1e-12)
	assert.InDelta(t, want.Recall, *s.RecallAtOnePercent, 1e-12)
	assert.InDelta(t, want.Brier, s.Calibration.Brier, 1e-12)
	assert.InDelta(t, want.F1, s.Attribution.MacroF1, 1e-12)
	assert.InDelta(t, want.Precision, *s.Attribution.Precision.Share, 1e-12)
	require.Len(t, s.Members, 2)
	assert.InDelta(t, 1-want.AUROC, *s.Members[0].AUROC, 1e-12)
	assert.Equal(t, Member{"same", s.Ranking}, s.Members[1])
}

func TestAbstainingGainsNothing(t *testing.T) {
	s := Summarize([]Case{
		judged(true, ensemble.AI, 0.99), judged(true, ensemble.Mixed, 0.98),
		abstained(true, 100, ensemble.UnsupportedLanguage), abstained(true, 99, ensemble.TooShort),
		judged(false, ensemble.Human, 0.01), judged(false, ensemble.Mixed, 0.9), abstained(false, 500, ensemble.UnsupportedLanguage),
	})
	assert.Equal(t, rate(2, 3), s.Recall)
	assert.Equal(t, rate(1, 2), s.FalsePositives)
	assert.InDelta(t, 2.0/3, *s.RecallAtOnePercent, 1e-12)
	assert.InDelta(t, 2.0/3, *s.AUROC, 1e-12)
	assert.Equal(t, map[string]int{ensemble.TooShort: 1, ensemble.UnsupportedLanguage: 2}, s.Abstentions)
	assert.Equal(t, map[string]int{ensemble.AI: 1, ensemble.Mixed: 1, ensemble.Abstain: 2}, s.Confusion[ensemble.AI])
}

func TestRecallAtOnePercentAllowsOneInAHundred(t *testing.T) {
	cases := append(slices.Repeat([]Case{judged(false, ensemble.Human, 0.1)}, 99),
		judged(false, ensemble.AI, 0.9), judged(true, ensemble.AI, 0.8), judged(true, ensemble.Human, 0.1))
	assert.InDelta(t, 0.5, *Summarize(cases).RecallAtOnePercent, 1e-12)
	assert.InDelta(t, 0, *Summarize(cases[1:]).RecallAtOnePercent, 1e-12)
}

func TestPartsPutFalsePositivesBesideRecall(t *testing.T) {
	cases := []Case{judged(true, ensemble.AI, 0.9), judged(true, ensemble.Human, 0.2), judged(false, ensemble.AI, 0.8)}
	cases[0].Generator, cases[0].Words, cases[0].Slice = "claude", 199, "sport"
	cases[2].Words = 1600
	s := Summarize(cases)
	describe := func(parts []Part) (out []string) {
		for _, p := range parts {
			out = append(out, p.Name+": "+p.Recall.counts()+", "+p.FalsePositives.counts())
		}
		return out
	}
	assert.Equal(t, []string{"claude: 1 of 1, 1 of 1", "unknown: 0 of 1, 1 of 1"}, describe(s.ByGenerator))
	assert.Equal(t, []string{"100-199: 1 of 1, 0 of 0", "200-399: 0 of 1, 0 of 0", "1600+: 0 of 0, 1 of 1"}, describe(s.ByLength))
	assert.Equal(t, []string{"(none): 0 of 1, 1 of 1", "sport: 1 of 1, 0 of 0"}, describe(s.BySlice))
	assert.Empty(t, Summarize(cases[1:]).BySlice)
}

func TestCalibrationWeighsClassesEqually(t *testing.T) {
	cases := append(slices.Repeat([]Case{judged(false, ensemble.Human, 0.25)}, 9), judged(true, ensemble.Human, 0.25))
	c := Summarize(cases).Calibration
	require.Len(t, c.Bins, 1)
	assert.InDelta(t, 0.5, c.Bins[0].Observed, 1e-12)
	assert.InDelta(t, 0.25, c.Error, 1e-12)
}

func TestSparseCasesStillPrint(t *testing.T) {
	human, machine, silent := judged(false, ensemble.Human, 0.5), judged(true, ensemble.AI, 0.5), abstained(true, 200, ensemble.TooShort)
	machine.Generator = "claude"
	for _, cases := range [][]Case{nil, {human}, {machine}, {silent}, {human, silent}, {human, machine}} {
		s := Summarize(cases)
		assert.Equal(t, len(cases) == 2, s.AUROC != nil)
		_, err := json.Marshal(s)
		require.NoError(t, err)
		var out strings.Builder
		require.NoError(t, s.WriteText(&out))
		require.NoError(t, WriteReport(&out, "", cases))
		assert.NotContains(t, out.String(), "NaN")
	}
}
