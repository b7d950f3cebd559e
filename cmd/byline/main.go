// Command byline is the worker that scores articles from Kafka, and its tools.
package main

import "byline/internal/cli"

func program() cli.Program {
	return cli.Program{
		Name:        "byline",
		Description: "Tells whether a person or a language model wrote each article, and which model.",
		Grammar: &struct {
			cli.Root
			Run    runCommand    `cmd:"" help:"Score articles from Kafka and write verdicts back."`
			Replay replayCommand `cmd:"" help:"Send dead letters back to their topics, once their cause is fixed."`
			Score  scoreCommand  `cmd:"" help:"Score files, with the same verdicts and no Kafka."`
			Eval   evalCommand   `cmd:"" help:"Measure a model on labelled files."`
			Broker brokerCommand `cmd:"" help:"Run an in-memory Kafka broker, for trying things out."`
			Demo   demoCommand   `cmd:"" help:"Stream articles through a broker and a worker, and show the verdicts."`
		}{},
	}
}

func main() { program().Main() }
