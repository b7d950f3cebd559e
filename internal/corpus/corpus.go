// Package corpus streams articles, labelled or not, out of the files that people keep them in.
package corpus

import (
	"fmt"
	"io"
	"iter"
	"strings"

	"byline/config"
	"byline/internal/article"
)

// Row is an article and where it was read.
type Row struct {
	article.Article
	Label     string // "human" or "ai"; "" from Articles
	Generator string // trimmed and in lower case; "" for a human row
	Group     string
	File      string
	Line      int // where the row starts, from 1; in Parquet, the row's number

	columns columns
}

// columns is a row's values by column name or JSON path.
type columns interface{ Field(name string) string }

// Column returns any other value of the row, or "" when it has none of that name.
func (r Row) Column(name string) string {
	if r.columns == nil {
		return ""
	}
	return r.columns.Field(name)
}

// RowError is one unreadable row: reading goes on after it. Any other error ends the sequence.
type RowError struct {
	File string
	Line int
	Err  error
}

func (e *RowError) Error() string { return fmt.Sprintf("%s:%d: %v", e.File, e.Line, e.Err) }
func (e *RowError) Unwrap() error { return e.Err }

// Articles yields the rows of files and folders in order, each as soon as it is read. The path "-"
// is stdin. A row without an id gets "file:line".
func Articles(paths []string, stdin io.Reader, cfg config.Input) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		watchFields(yield, []field{idField(cfg)}, func(yield func(Row, error) bool) {
			(&reader{cfg: cfg, stdin: stdin, yield: yield}).run(paths)
		})
	}
}

// Labelled is Articles with each row's label, generator and group. A row whose label is missing or
// unknown is a *RowError.
func Labelled(paths []string, stdin io.Reader, cfg config.Input, labels config.Labels) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		spellings, err := labels.Spellings()
		if err != nil {
			yield(Row{}, err)
			return
		}
		watchFields(yield, append(labelFields(labels), idField(cfg)), func(yield func(Row, error) bool) {
			(&reader{cfg: cfg, stdin: stdin, yield: yield, labeller: &labeller{labels, spellings}}).run(paths)
		})
	}
}

type labeller struct {
	config.Labels
	spellings map[string]string
}

func (l *labeller) label(row *Row) error {
	value := strings.TrimSpace(row.Column(l.LabelField))
	if value == "" {
		return fmt.Errorf("the row has no %q; label-field says where the label is", l.LabelField)
	}
	if row.Label = l.spellings[config.LabelKey(value)]; row.Label == "" {
		return fmt.Errorf("label %.40q is in neither human-labels nor ai-labels; list it in the one that it means", value)
	}
	if row.Label == "ai" {
		row.Generator = strings.ToLower(strings.TrimSpace(row.Column(l.GeneratorField)))
	}
	row.Group = strings.TrimSpace(row.Column(l.GroupField))
	return nil
}
