package evaluate

import (
	"cmp"
	_ "embed" // For the page's template.
	"html/template"
	"io"
	"slices"
)

//go:embed report.html
var reportSource string

// mistakesShown is how many of each kind of mistake the page quotes.
const mistakesShown = 10

type report struct {
	Title            string
	Articles         int
	Figures          []figure
	ROC, Calibration template.HTML
	Tables           []table
	Mistakes         []mistakes
}

type mistakes struct {
	Title string
	Total int
	Worst []*Case
}

// WriteReport writes one HTML page that needs no script and no other file.
func WriteReport(w io.Writer, title string, cases []Case) error {
	page, err := template.New("report").Parse(reportSource)
	if err != nil {
		return err
	}
	s := Summarize(cases)
	r := report{Title: title, Articles: s.Articles, Figures: s.figures(), Tables: s.tables(), Mistakes: []mistakes{
		worst("Human articles flagged", cases, false),
		worst("Machine articles missed", cases, true),
	}}
	if s.AUROC != nil {
		if r.ROC, err = rocPlot(filter(cases, (*Case).counts), s.Detection); err != nil {
			return err
		}
	}
	if s.Calibration != nil {
		if r.Calibration, err = calibrationPlot(s.Calibration); err != nil {
			return err
		}
	}
	return page.Execute(w, r)
}

// worst finds the mistakes on one class, the most confident first.
func worst(title string, cases []Case, ai bool) mistakes {
	wrong := filter(cases, func(c *Case) bool { return c.counts() && c.AI == ai && c.Verdict.Flagged() != ai })
	confidence := func(c *Case) float64 {
		if ai && c.judged() {
			return -stackScore(c)
		}
		return stackScore(c) // An abstention comes last.
	}
	slices.SortStableFunc(wrong, func(a, b *Case) int { return cmp.Compare(confidence(b), confidence(a)) })
	return mistakes{title, len(wrong), wrong[:min(len(wrong), mistakesShown)]}
}
