package main

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"log/slog"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"byline/config"
	"byline/ensemble"
	"byline/internal/broker"
	"byline/internal/cli"
	"byline/internal/corpus"
)

// samples are model-written articles about invented events.
//
//go:embed samples.jsonl
var samples []byte

type demoCommand struct {
	Files   []string      `arg:"" optional:"" name:"file" help:"Your own articles, in any form that score reads. Default: the built-in samples."`
	Samples bool          `help:"Send the built-in samples as well as the files."`
	Scorer  config.Scorer `embed:"" group:"Model"`
	Input   config.Input  `embed:"" group:"Input"`
}

func (c *demoCommand) Run(ctx context.Context, streams cli.Streams) error {
	var sources []iter.Seq2[corpus.Row, error]
	if c.Samples || len(c.Files) == 0 {
		sources = append(sources, corpus.Articles([]string{"-"}, bytes.NewReader(samples), config.Defaults[config.Input]()))
		_, _ = fmt.Fprintln(streams.Out, "The built-in samples are all model-written.")
	}
	if len(c.Files) > 0 {
		sources = append(sources, corpus.Articles(c.Files, streams.In, c.Input))
	}
	var rows []corpus.Row
	for _, source := range sources {
		for row, err := range source {
			if err != nil {
				return err
			}
			rows = append(rows, row)
		}
	}
	if len(rows) == 0 {
		return errors.New("the files hold no articles")
	}

	worker := runCommand{Kafka: config.Defaults[config.Kafka](), Scorer: c.Scorer, Input: config.Defaults[config.Input]()}
	b, err := broker.Start("127.0.0.1:0", worker.Kafka.Topics()...)
	if err != nil {
		return err
	}
	defer b.Close()
	worker.Kafka.Brokers = []string{b.Addr()}
	_, _ = fmt.Fprintf(streams.Out, "Sending %d articles through a Kafka broker on %s and a worker.\n\n", len(rows), b.Addr())

	group, ctx := errgroup.WithContext(ctx)
	working, stop := context.WithCancel(ctx)
	group.Go(func() error { return worker.work(working, slog.New(slog.DiscardHandler)) })
	group.Go(func() error {
		defer stop()
		return stream(ctx, worker.Kafka, rows, streams.Out)
	})
	return group.Wait()
}

// stream plays the platform: it produces the rows, and shows their verdicts in the same order.
func stream(ctx context.Context, kafka config.Kafka, rows []corpus.Row, out io.Writer) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(kafka.Brokers...), kgo.DefaultProduceTopic(kafka.InputTopics[0]),
		kgo.ConsumeTopics(kafka.OutputTopic, kafka.DeadLetterTopic))
	if err != nil {
		return err
	}
	defer client.Close()
	records := make([]*kgo.Record, len(rows))
	for i, row := range rows {
		value, err := json.Marshal(map[string]string{"id": row.ID, "title": row.Title, "text": row.Text})
		if err != nil {
			return err
		}
		records[i] = &kgo.Record{Key: []byte(strconv.Itoa(i)), Value: value}
	}
	for _, result := range client.ProduceSync(ctx, records...) {
		if errors.Is(result.Err, kerr.MessageTooLarge) {
			id := rows[slices.Index(records, result.Record)].ID
			return fmt.Errorf("article %s is over Kafka's default limit of 1 MB: `byline score` reads it", printable(id))
		} else if result.Err != nil {
			return fmt.Errorf("produce the articles: %w", result.Err)
		}
	}

	screen, answers := newDisplay(out), map[string]*kgo.Record{}
	for i, row := range rows {
		for answers[string(records[i].Key)] == nil {
			fetches := client.PollFetches(ctx)
			if err := fetches.Err(); err != nil {
				return err
			}
			fetches.EachRecord(func(r *kgo.Record) { answers[string(r.Key)] = r })
		}
		answer := answers[string(records[i].Key)]
		if answer.Topic == kafka.DeadLetterTopic {
			return fmt.Errorf("article %s became a dead letter: `byline score` on its file gives the cause", printable(row.ID))
		}
		var verdict ensemble.Verdict
		if err := json.Unmarshal(answer.Value, &verdict); err != nil {
			return err
		}
		if err := screen.verdict(verdict, row.Text); err != nil {
			return err
		}
	}
	return nil
}
