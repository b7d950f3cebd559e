// Command byline-train trains model bundles for the byline worker.
package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"byline/config"
	"byline/internal/cli"
	"byline/internal/corpus"
	"byline/trainer"
)

func main() {
	cli.Program{
		Name:        "byline-train",
		Description: "Trains the models that tell whether a person or a language model wrote an article.",
		Grammar: &struct {
			cli.Root
			Fit  fitCommand  `cmd:"" help:"Train a complete bundle on labelled articles."`
			Pull pullCommand `cmd:"" help:"Download backbones ahead of training, and print their folders."`
		}{},
	}.Main()
}

type fitCommand struct {
	Files config.Files `embed:""`
	// More lets one --data take several files, as a shell pattern gives them.
	More   []string      `arg:"" optional:"" name:"file" help:"More files, as --data."`
	Train  config.Train  `embed:"" group:"Training"`
	Stack  config.Stack  `embed:"" group:"Verdicts"`
	Input  config.Input  `embed:"" group:"Input"`
	Labels config.Labels `embed:"" group:"Input"`
}

func (*fitCommand) Help() string {
	return `A run that is interrupted resumes when the same command is given again.

Example:

    byline-train fit --data news.jsonl.gz reviewed.csv --out models/mine`
}

func (c *fitCommand) Run(ctx context.Context, streams cli.Streams) error {
	files := slices.Concat(c.Files.Data, c.More)
	if len(files) == 0 {
		return errors.New("--data is missing: name one or more files of labelled articles")
	}
	b, err := trainer.Fit(ctx, trainer.Job{
		Train: c.Train, Stack: c.Stack, Rows: corpus.Labelled(files, streams.In, c.Input, c.Labels),
		Out: c.Files.Out, Checkpoint: c.Files.Checkpoint, Log: streams.Err,
	})
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(streams.Out, "Wrote bundle %s. Measure it on other articles:\n  byline eval --model %s FILE\n", b.Version, c.Files.Out)
	return err
}

type pullCommand struct {
	Names []string `arg:"" name:"name" help:"Hugging Face names, such as FacebookAI/roberta-base."`
}

func (c *pullCommand) Run(ctx context.Context, streams cli.Streams) error {
	for _, name := range c.Names {
		dir, err := trainer.Pull(ctx, name, streams.Err)
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintln(streams.Out, dir); err != nil {
			return err
		}
	}
	return nil
}
