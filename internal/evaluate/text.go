package evaluate

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"unicode"
)

// WriteText writes the summary as aligned tables.
func (s Summary) WriteText(w io.Writer) error {
	var buf bytes.Buffer
	out := tabwriter.NewWriter(&buf, 0, 0, 2, ' ', 0)
	writeRow(out, "Articles", fmt.Sprint(s.Articles), "")
	for _, f := range s.figures() {
		writeRow(out, f.Name, f.Value, f.Detail)
	}
	for _, t := range s.tables() {
		fmt.Fprintf(out, "\n%s\n", t.Title)
		for _, row := range append([][]string{t.Head}, t.Rows...) {
			fmt.Fprint(out, "  ")
			writeRow(out, row...)
		}
		if t.Note != "" {
			fmt.Fprintf(out, "  %s\n", printable(t.Note))
		}
	}
	if err := out.Flush(); err != nil {
		return err
	}
	_, err := buf.WriteTo(w)
	return err
}

func writeRow(w io.Writer, cells ...string) {
	safe := make([]string, len(cells))
	for i, cell := range cells {
		safe[i] = printable(cell)
	}
	fmt.Fprintln(w, strings.TrimRight(strings.Join(safe, "\t"), "\t"))
}

// printable keeps a value from a user's file from breaking a table or
// steering the terminal.
func printable(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return ' '
	}, s)
}
