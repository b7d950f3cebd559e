package main

import (
	"context"
	"encoding/json"
	"fmt"

	"byline/config"
	"byline/internal/cli"
	"byline/internal/corpus"
)

type scoreCommand struct {
	Files  []string      `arg:"" name:"file" help:"JSONL, CSV, TSV, Parquet or text files, or folders of them; - is standard input."`
	Output config.Output `embed:""`
	Scorer config.Scorer `embed:"" group:"Model"`
	Input  config.Input  `embed:"" group:"Input"`
}

func (*scoreCommand) Help() string {
	return `When piped, or with --json, it prints one JSON line for each article, in input order.

Examples:

    byline score story.txt
    byline score archive.jsonl.gz > verdicts.jsonl`
}

// rowFailure takes the place of an unreadable row's verdict.
type rowFailure struct {
	Error string `json:"error"`
	Line  int    `json:"line"`
	File  string `json:"file"`
}

func (c *scoreCommand) Run(ctx context.Context, streams cli.Streams) error {
	d, err := openDetector(ctx, c.Scorer)
	if err != nil {
		return err
	}
	defer d.Close()

	lines, screen := json.NewEncoder(streams.Out), newDisplay(streams.Out)
	piped := c.Output.JSON || !isTerminal(streams.Out)
	rows, unreadable := 0, 0
	err = d.judgeRows(ctx, corpus.Articles(c.Files, streams.In, c.Input), func(j judged) error {
		rows++
		switch bad := j.unreadable; {
		case bad != nil && piped:
			unreadable++
			return lines.Encode(rowFailure{bad.Err.Error(), bad.Line, bad.File})
		case bad != nil:
			unreadable++
			return screen.problem(bad.Error())
		case piped:
			return lines.Encode(j.verdict)
		}
		return screen.verdict(j.verdict, j.row.Text)
	})
	if err == nil && unreadable > 0 {
		return fmt.Errorf("%d of %d rows could not be read", unreadable, rows)
	}
	return err
}
