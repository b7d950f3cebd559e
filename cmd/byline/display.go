package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"

	"github.com/fatih/color"
	"golang.org/x/term"

	"byline/ensemble"
)

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// display shows verdicts to a person, as a table.
type display struct {
	out     io.Writer
	started bool
}

func newDisplay(out io.Writer) *display { return &display{out: out} }

var labelColors = map[string]*color.Color{
	ensemble.Human:   color.New(color.FgGreen),
	ensemble.AI:      color.New(color.FgRed),
	ensemble.Mixed:   color.New(color.FgYellow),
	ensemble.Abstain: color.New(color.Faint),
}

// verdict prints a row, and under a mixed article each of its segments.
func (d *display) verdict(v ensemble.Verdict, source string) error {
	var rows strings.Builder
	if !d.started {
		d.started = true
		fmt.Fprintf(&rows, "%-8s %7s  %-21s %s\n", "LABEL", "P(AI)", "GENERATOR OR REASON", "ARTICLE")
	}
	probability, note, id := "", v.Reason, printable(v.ID)
	if v.AIProbability != nil {
		probability = percent(*v.AIProbability)
	}
	if v.Generator != nil {
		note = printable(v.Generator.Name)
	}
	if len(v.Evasion) > 0 {
		id += " (disguised: " + strings.Join(v.Evasion, ", ") + ")"
	}
	fmt.Fprintf(&rows, "%s %7s  %-21s %s\n", labelColors[v.Label].Sprintf("%-8s", v.Label), probability, note, id)
	if v.Label == ensemble.Mixed {
		letters := []rune(source)
		for _, s := range v.Segments {
			tint := labelColors[ensemble.Human]
			if s.AIProbability >= 0.5 {
				tint = labelColors[ensemble.AI]
			}
			passage := tint.Sprint(excerpt(string(letters[s.Start:s.End]), 56))
			fmt.Fprintf(&rows, "%-8s %7s  %-21s %s\n", "", percent(s.AIProbability), fmt.Sprintf("characters %d-%d", s.Start, s.End), passage)
		}
	}
	_, err := io.WriteString(d.out, rows.String())
	return err
}

func (d *display) problem(message string) error {
	_, err := fmt.Fprintf(d.out, "%-8s %s\n", "error", printable(message))
	return err
}

// percent never rounds to certainty.
func percent(p float64) string {
	switch {
	case p > 0.999:
		return ">99.9%"
	case p < 0.001:
		return "<0.1%"
	}
	return fmt.Sprintf("%.1f%%", 100*p)
}

// excerpt is the start of a text, on one line.
func excerpt(s string, most int) string {
	letters := []rune(printable(s[:min(len(s), 8*most)]))
	if len(letters) > most {
		return string(letters[:most]) + "…"
	}
	return string(letters)
}

// printable keeps users' text from moving the cursor or recolouring the terminal.
func printable(s string) string {
	return strings.Join(strings.FieldsFunc(s, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " ")
}
