// Package evaluate measures verdicts against labels, and presents the result
// for terminals, as JSON and as a page.
package evaluate

import (
	"maps"
	"slices"

	"byline/ensemble"
)

// Case is a labelled article with its verdict.
type Case struct {
	Verdict   ensemble.Verdict
	AI        bool
	Generator string
	Words     int
	// Slice is the value of a column that the user chose, or "".
	Slice   string
	Excerpt string
}

// answerFrom is the length in words from which an abstention on a machine
// article is a miss. Otherwise a detector could raise its recall by abstaining.
const answerFrom = 100

func (c Case) judged() bool { return c.Verdict.AIProbability != nil }

// counts reports whether the case enters the measures. An abstention on a human
// article does not: it would lower the false-positive rate for nothing.
func (c Case) counts() bool { return c.judged() || c.AI && c.Words >= answerFrom }

// Summary holds every measure. One that the cases cannot give is nil.
type Summary struct {
	Articles int `json:"articles"`
	// Confusion counts the verdicts' labels under each true label.
	Confusion map[string]map[string]int `json:"confusion"`
	// Abstentions are counted by reason.
	Abstentions map[string]int `json:"abstentions"`
	Detection
	Attribution *Attribution `json:"attribution"`
	// ByGenerator sets each generator's articles against all human ones.
	ByGenerator []Part       `json:"by_generator"`
	ByLength    []Part       `json:"by_length"`
	BySlice     []Part       `json:"by_slice"`
	Members     []Member     `json:"members"`
	Calibration *Calibration `json:"calibration"`
}

// Detection measures how well verdicts tell machine from human.
type Detection struct {
	Ranking
	// Recall and FalsePositives count ai and mixed verdicts, on machine and on
	// human articles.
	Recall         Rate `json:"recall"`
	FalsePositives Rate `json:"false_positives"`
}

// Part is the detection measures on some of the cases.
type Part struct {
	Name string `json:"name"`
	Detection
}

// Member is how well one detection member ranks the cases alone.
type Member struct {
	Name string `json:"name"`
	Ranking
}

// Rate is a share with its counts.
type Rate struct {
	Count int      `json:"count"`
	Of    int      `json:"of"`
	Share *float64 `json:"share"`
}

func rate(count, of int) Rate {
	if of == 0 {
		return Rate{}
	}
	return Rate{count, of, new(float64(count) / float64(of))}
}

// Summarize measures the cases, which may be of one class or none.
func Summarize(cases []Case) Summary {
	s := Summary{
		Articles:    len(cases),
		Confusion:   map[string]map[string]int{ensemble.Human: {}, ensemble.AI: {}},
		Abstentions: map[string]int{},
	}
	for _, c := range cases {
		s.Confusion[c.truth()][c.Verdict.Label]++
		if c.Verdict.Label == ensemble.Abstain {
			s.Abstentions[c.Verdict.Reason]++
		}
	}
	counted := filter(cases, (*Case).counts)
	s.Detection, s.Attribution, s.Calibration = detect(counted), attribute(counted), calibrate(counted)
	s.ByGenerator, s.ByLength, s.BySlice = byGenerator(counted), byLength(counted), bySlice(counted)
	s.Members = members(counted)
	return s
}

func (c Case) truth() string {
	if c.AI {
		return ensemble.AI
	}
	return ensemble.Human
}

func filter(cases []Case, keep func(*Case) bool) []*Case {
	var kept []*Case
	for i := range cases {
		if keep(&cases[i]) {
			kept = append(kept, &cases[i])
		}
	}
	return kept
}

func detect(cases []*Case) Detection {
	flagged, all := map[bool]int{}, map[bool]int{}
	for _, c := range cases {
		all[c.AI]++
		if c.Verdict.Flagged() {
			flagged[c.AI]++
		}
	}
	return Detection{
		Ranking: roc(cases, stackScore).ranking(),
		Recall:  rate(flagged[true], all[true]), FalsePositives: rate(flagged[false], all[false]),
	}
}

func members(cases []*Case) []Member {
	var out []Member
	for _, name := range memberNames(cases) {
		out = append(out, Member{name, roc(cases, memberScore(name)).ranking()})
	}
	return out
}

func memberNames(cases []*Case) []string {
	names := map[string]float64{}
	for _, c := range cases {
		maps.Copy(names, c.Verdict.Members)
	}
	return sortedKeys(names)
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
