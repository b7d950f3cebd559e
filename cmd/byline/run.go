package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"unicode/utf8"

	"byline/config"
	"byline/consumer"
	"byline/ensemble"
	"byline/internal/article"
	"byline/internal/install"
	"byline/internal/telemetry"
)

type runCommand struct {
	Kafka    config.Kafka    `embed:"" group:"Kafka"`
	Scorer   config.Scorer   `embed:"" group:"Model"`
	Input    config.Input    `embed:"" group:"Input"`
	Registry config.Registry `embed:"" group:"Schema Registry"`
}

func (*runCommand) Help() string {
	return `SIGTERM finishes the articles under way, commits and leaves the group.
Traces follow the standard OTEL_* variables.

Example:

    byline run --brokers kafka-1:9092,kafka-2:9092 --input-topic stories --text-field content.body`
}

func (c *runCommand) Run(ctx context.Context) error {
	flush, err := telemetry.Setup(ctx, install.Version)
	if err != nil {
		return err
	}
	defer func() {
		if err := flush(context.WithoutCancel(ctx)); err != nil {
			slog.Warn("the last traces were not exported", "cause", err)
		}
	}()
	return c.work(ctx, slog.Default())
}

func (c *runCommand) work(ctx context.Context, log *slog.Logger) error {
	registry, err := article.NewRegistry(c.Registry, log)
	if err != nil {
		return err
	}
	decoder, err := article.NewDecoder(c.Input, registry)
	if err != nil {
		return err
	}
	if registry != nil {
		if err := registry.Check(ctx); err != nil {
			return err
		}
	}
	// A signal during loading is a clean stop, which the consumer sees.
	d, err := openDetector(context.WithoutCancel(ctx), c.Scorer)
	if err != nil {
		return err
	}
	log.Info("model loaded", "version", d.bundle.Version, "members", len(d.bundle.Members), "device", d.Device())
	// The detector is not closed: a call that outlived the drain may still be using it.
	return consumer.Run(ctx, c.Kafka, processor{decoder, d}, consumer.Options{Concurrency: d.Concurrency(), Logger: log})
}

// processor answers a Kafka record with a verdict.
type processor struct {
	decoder  *article.Decoder
	detector *detector
}

func (p processor) Process(ctx context.Context, r consumer.Record) (consumer.Verdict, error) {
	a, err := p.decoder.Decode(ctx, r.Value)
	if bad, ok := errors.AsType[*article.Error](err); ok {
		return consumer.Verdict{}, &consumer.Rejection{Cause: bad.Cause, Detail: bad.Detail}
	} else if errors.Is(err, article.ErrAccess) {
		return consumer.Verdict{}, &consumer.Fatal{Err: err}
	} else if err != nil {
		return consumer.Verdict{}, err
	}
	verdict, _, err := p.detector.judge(ctx, cmp.Or(a.ID, recordID(r)), a.Text)
	if err != nil {
		return consumer.Verdict{}, err
	}
	verdict.Source = &ensemble.Source{Topic: r.Topic, Partition: r.Partition, Offset: r.Offset}
	value, err := json.Marshal(verdict)
	return consumer.Verdict{Value: value, Flagged: verdict.Flagged(), Unscored: verdict.Label == ensemble.Abstain}, err
}

// recordID names an article that has no id. A binary key will not do: JSON would
// replace its bytes, and two articles could get one id.
func recordID(r consumer.Record) string {
	if len(r.Key) > 0 && utf8.Valid(r.Key) {
		return string(r.Key)
	}
	return fmt.Sprintf("%s:%d:%d", r.Topic, r.Partition, r.Offset)
}
