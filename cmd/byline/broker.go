package main

import (
	"context"
	"fmt"
	"strings"

	"byline/config"
	"byline/internal/broker"
	"byline/internal/cli"
)

type brokerCommand struct {
	Broker config.Broker `embed:""`
}

func (c *brokerCommand) Run(ctx context.Context, streams cli.Streams) error {
	topics := config.Defaults[config.Kafka]().Topics()
	b, err := broker.Start(c.Broker.Listen, topics...)
	if err != nil {
		return err
	}
	defer b.Close()
	if _, err := fmt.Fprintf(streams.Out, "Listening on %s with topics %s. Ctrl-C stops it and forgets the records.\n", b.Addr(), strings.Join(topics, ", ")); err != nil {
		return err
	}
	<-ctx.Done()
	return nil
}
