package evaluate

import (
	"fmt"
	"strconv"
	"strings"

	"byline/ensemble"
)

// table is a part of a summary, worded once for the terminal and the page.
type table struct {
	Title, Note string
	Head        []string
	Rows        [][]string
}

// figure is a headline measure.
type figure struct{ Name, Value, Detail string }

// missing stands for a measure that the cases cannot give.
const missing = "-"

func decimal(v *float64) string {
	if v == nil {
		return missing
	}
	return strconv.FormatFloat(*v, 'f', 4, 64)
}

func percent(v *float64) string {
	if v == nil {
		return missing
	}
	return strconv.FormatFloat(100**v, 'f', 2, 64) + "%"
}

func (r Rate) counts() string { return fmt.Sprintf("%d of %d", r.Count, r.Of) }

func (r Rate) String() string {
	if r.Share == nil {
		return missing
	}
	return fmt.Sprintf("%s (%d/%d)", percent(r.Share), r.Count, r.Of)
}

func (s Summary) figures() []figure {
	figures := []figure{
		{"False positives", percent(s.FalsePositives.Share), s.FalsePositives.counts() + " human articles flagged"},
		{"Recall", percent(s.Recall.Share), s.Recall.counts() + " machine articles flagged"},
		{"Recall at 1% false positives", percent(s.RecallAtOnePercent), "threshold set on these articles"},
		{"AUROC", decimal(s.AUROC), "0.5 is chance"},
	}
	if a := s.Attribution; a != nil {
		figures = append(figures,
			figure{"Generator precision", percent(a.Precision.Share), a.Precision.counts() + " names right"},
			figure{"Generator macro-F1", decimal(&a.MacroF1), a.Named.counts() + " named; unknown is a miss"})
	}
	return figures
}

// tables returns the tables that have rows.
func (s Summary) tables() []table {
	var tables []table
	for _, t := range []table{
		s.confusionTable(),
		partsTable("By generator", "generator", "Each generator against all human articles.", s.ByGenerator),
		partsTable("By length", "words", "", s.ByLength),
		partsTable("By slice", "slice", "", s.BySlice),
		s.membersTable(),
		s.Attribution.table(),
		s.Attribution.confusionTable(),
		s.Calibration.table(),
	} {
		if len(t.Rows) > 0 {
			tables = append(tables, t)
		}
	}
	return tables
}

func countsRow(name string, columns []string, counts map[string]int) []string {
	row := []string{name}
	for _, column := range columns {
		row = append(row, strconv.Itoa(counts[column]))
	}
	return row
}

func (s Summary) confusionTable() table {
	labels := []string{ensemble.Human, ensemble.Mixed, ensemble.AI, ensemble.Abstain}
	t := table{Title: "Verdicts", Head: append([]string{"written by"}, labels...), Rows: [][]string{
		countsRow("a person", labels, s.Confusion[ensemble.Human]),
		countsRow("a model", labels, s.Confusion[ensemble.AI]),
	}}
	var reasons []string
	for _, reason := range sortedKeys(s.Abstentions) {
		reasons = append(reasons, fmt.Sprintf("%d %s", s.Abstentions[reason], reason))
	}
	if len(reasons) > 0 {
		t.Note = fmt.Sprintf("Abstentions: %s. Those on machine articles of %d words or more are misses.",
			strings.Join(reasons, ", "), answerFrom)
	}
	return t
}

const recallAtOnePercent = "recall at 1% FP"

func partsTable(title, column, note string, parts []Part) table {
	t := table{Title: title, Note: note, Head: []string{column, "recall", "false positives", recallAtOnePercent, "AUROC"}}
	for _, p := range parts {
		t.Rows = append(t.Rows, []string{p.Name, p.Recall.String(), p.FalsePositives.String(), percent(p.RecallAtOnePercent), decimal(p.AUROC)})
	}
	return t
}

func (s Summary) membersTable() table {
	if s.AUROC == nil || len(s.Members) == 0 {
		return table{}
	}
	t := table{Title: "Members against the stack", Head: []string{"member", recallAtOnePercent, "AUROC"}}
	for _, m := range append([]Member{{"(stack)", s.Ranking}}, s.Members...) {
		t.Rows = append(t.Rows, []string{m.Name, percent(m.RecallAtOnePercent), decimal(m.AUROC)})
	}
	return t
}

func (a *Attribution) table() table {
	if a == nil {
		return table{}
	}
	t := table{Title: "Attribution", Head: []string{"generator", "right when named", "named rightly", "F1"}}
	for _, g := range a.Generators {
		t.Rows = append(t.Rows, []string{g.Name, g.Precision.String(), g.Recall.String(), decimal(&g.F1)})
	}
	return t
}

func (a *Attribution) confusionTable() table {
	if a == nil {
		return table{}
	}
	given := map[string]bool{}
	for _, g := range a.Generators {
		for name := range g.NamedAs {
			given[name] = true
		}
	}
	delete(given, ensemble.Unknown)
	names := append(sortedKeys(given), ensemble.Unknown)
	t := table{Title: "Names given", Note: "Unknown includes articles that were not flagged.", Head: append([]string{"written by"}, names...)}
	for _, g := range a.Generators {
		t.Rows = append(t.Rows, countsRow(g.Name, names, g.NamedAs))
	}
	return t
}

func (c *Calibration) table() table {
	if c == nil {
		return table{}
	}
	t := table{
		Title: "Calibration", Head: []string{"probability", "articles", "predicted", "observed"},
		Note: fmt.Sprintf("Classes weighted equally. Calibration error %s, Brier score %s.", decimal(&c.Error), decimal(&c.Brier)),
	}
	for _, b := range c.Bins {
		t.Rows = append(t.Rows, []string{fmt.Sprintf("%.1f-%.1f", b.From, b.To), strconv.Itoa(b.Articles), percent(&b.Predicted), percent(&b.Observed)})
	}
	return t
}
