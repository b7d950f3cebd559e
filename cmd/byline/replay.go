package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"slices"
	"text/tabwriter"

	"byline/config"
	"byline/consumer"
	"byline/internal/cli"
)

type replayCommand struct {
	Replay config.Replay `embed:"" group:"Replay"`
	Kafka  config.Kafka  `embed:"" group:"Kafka"`
}

func (*replayCommand) Help() string {
	return `Give it the workers' Kafka settings. It sends the letters that exist at its start and
that no earlier run has sent, and exits with 1 if one could not be sent.

Examples:

    byline replay --config byline.yaml --dry-run
    byline replay --config byline.yaml --cause no_text`
}

func (c *replayCommand) Run(ctx context.Context, streams cli.Streams) error {
	tallies, err := consumer.Replay(ctx, c.Kafka, c.Replay, slog.Default())
	if errors.Is(err, context.Canceled) {
		err = errors.New("interrupted; run it again to send the rest")
	}
	if err != nil && len(tallies) == 0 {
		return err
	}
	failed := 0
	for _, t := range tallies {
		failed += t.Failed
	}
	if err == nil && failed > 0 {
		err = fmt.Errorf("%d of the dead letters cannot be replayed; the log gives the place and reason of each", failed)
	}
	return errors.Join(err, c.summarise(streams.Out, tallies))
}

func (c *replayCommand) summarise(out io.Writer, tallies map[string]*consumer.Tally) error {
	if len(tallies) == 0 {
		_, err := fmt.Fprintf(out, "No dead letters are waiting in %s.\n", c.Kafka.DeadLetterTopic)
		return err
	}
	sent := "SENT"
	if c.Replay.DryRun {
		sent = "TO SEND"
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintf(table, "CAUSE\t%s\tFAILED\tNOT CHOSEN\n", sent) // buffered until Flush
	for _, cause := range slices.Sorted(maps.Keys(tallies)) {
		t := tallies[cause]
		_, _ = fmt.Fprintf(table, "%s\t%d\t%d\t%d\n", cause, t.Sent, t.Failed, t.Left)
	}
	return table.Flush()
}
