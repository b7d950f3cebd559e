package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"byline/config"
	"byline/ensemble"
	"byline/internal/cli"
	"byline/internal/corpus"
	"byline/internal/evaluate"
)

type evalCommand struct {
	Files  []string      `arg:"" name:"file" help:"Labelled JSONL, CSV, TSV or Parquet files; - is standard input."`
	Output config.Output `embed:""`
	Eval   config.Eval   `embed:""`
	Scorer config.Scorer `embed:"" group:"Model"`
	Input  config.Input  `embed:"" group:"Input"`
	Labels config.Labels `embed:"" group:"Input"`
}

func (*evalCommand) Help() string {
	return `Example:

    byline eval --by outlet --report report.html reviewed.csv`
}

func (c *evalCommand) Run(ctx context.Context, streams cli.Streams) error {
	if err := checkReportPath(c.Eval.Report); err != nil {
		return fmt.Errorf("--report %s: %w", c.Eval.Report, err)
	}
	d, err := openDetector(ctx, c.Scorer)
	if err != nil {
		return err
	}
	defer d.Close()
	cases, err := c.judgeAll(ctx, d, streams)
	if err != nil {
		return err
	}

	summary := evaluate.Summarize(cases)
	if c.Output.JSON {
		encoder := json.NewEncoder(streams.Out)
		encoder.SetIndent("", "  ")
		err = encoder.Encode(summary)
	} else {
		err = summary.WriteText(streams.Out)
	}
	if err != nil || c.Eval.Report == "" {
		return err
	}
	var names []string
	for _, file := range c.Files {
		names = append(names, filepath.Base(file))
	}
	var page bytes.Buffer
	if err := evaluate.WriteReport(&page, fmt.Sprintf("Model %s on %s", d.bundle.Version, strings.Join(names, ", ")), cases); err != nil {
		return err
	}
	return os.WriteFile(c.Eval.Report, page.Bytes(), 0o644)
}

// checkReportPath runs before the scoring. The extension keeps "--report *.jsonl"
// from overwriting the first file.
func checkReportPath(path string) error {
	if path == "" {
		return nil
	}
	info, err := os.Stat(path)
	if extension := strings.ToLower(filepath.Ext(path)); extension != ".html" && extension != ".htm" || err == nil && info.IsDir() {
		return errors.New("it must name a file that ends in .html")
	}
	_, err = os.Stat(filepath.Dir(path))
	return err
}

// judgeAll stops at an unreadable row: figures for only part of a file would mislead.
func (c *evalCommand) judgeAll(ctx context.Context, d *detector, streams cli.Streams) ([]evaluate.Case, error) {
	var cases []evaluate.Case
	sliced := false
	err := d.judgeRows(ctx, corpus.Labelled(c.Files, streams.In, c.Input, c.Labels), func(j judged) error {
		if j.unreadable != nil {
			return j.unreadable
		}
		one := evaluate.Case{Verdict: j.verdict, AI: j.row.Label == ensemble.AI, Generator: j.row.Generator, Words: j.words}
		if c.Eval.By != "" {
			one.Slice = j.row.Column(c.Eval.By)
			sliced = sliced || one.Slice != ""
		}
		if c.Eval.Report != "" {
			one.Excerpt = excerpt(j.row.Text, 300)
		}
		cases = append(cases, one)
		return nil
	})
	switch {
	case err != nil:
		return nil, err
	case len(cases) == 0:
		return nil, errors.New("the files hold no labelled articles")
	case c.Eval.By != "" && !sliced:
		return nil, fmt.Errorf("--by: no row has a value in column %q", c.Eval.By)
	}
	return cases, nil
}
