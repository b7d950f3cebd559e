// Command chaos runs three workers on three Kafka brokers, breaks both in seeded
// ways, and has kcat audit the topics. It prints its results as Markdown, and
// exits with 1 if a guarantee did not hold. Run it with make chaos.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/alecthomas/kong"
)

type options struct {
	Short  bool     `help:"Run each kind of fault once, on fewer records."`
	Seed   uint64   `default:"1" help:"Decides the articles, and the order, targets and lengths of the faults."`
	Only   []string `default:"restarts,faults,memory" enum:"restarts,faults,memory" help:"Scenarios to run: ${enum}."`
	Worker string   `default:"bin/byline" type:"existingfile" help:"The worker's binary."`
	Model  string   `placeholder:"DIR" help:"Model bundle. Default: the shipped model."`
	Keep   bool     `help:"Keep the logs and data of a run that passes, too."`
}

// scale is the size of a run.
type scale struct {
	records int           // at least, in the faults scenario
	rate    int           // records a second
	backlog int           // records
	watch   time.Duration // of memory, in each of two states
	limit   time.Duration // of the whole run
}

var (
	full  = scale{records: 50_000, rate: 100, backlog: 500_000, watch: 40 * time.Second, limit: 45 * time.Minute}
	short = scale{records: 2_000, rate: 30, backlog: 50_000, watch: 10 * time.Second, limit: 15 * time.Minute}
)

func main() {
	log.SetFlags(log.Ltime)
	var opts options
	kong.Parse(&opts, kong.Name("chaos"))
	if err := run(opts, os.Stdout); err != nil {
		log.Fatal("FAILED: ", err)
	}
}

func run(opts options, report io.Writer) (err error) {
	size, began := full, time.Now()
	if opts.Short {
		size = short
	}
	signalled, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	ctx, cancel := context.WithTimeout(signalled, size.limit)
	defer cancel()

	dir, err := os.MkdirTemp("", "byline-chaos-")
	if err != nil {
		return err
	}
	defer func() {
		if opts.Keep || err != nil && signalled.Err() == nil {
			log.Print("logs and data are in ", dir)
		} else {
			err = errors.Join(err, os.RemoveAll(dir))
		}
	}()
	log.Print("starting three brokers")
	l, err := openLab(ctx, opts, size, dir, report)
	if err != nil {
		return err
	}
	defer l.close()

	for _, scenario := range []struct {
		name string
		run  func(context.Context, *stage) error
	}{{"restarts", restarts}, {"faults", faults}, {"memory", memory}} {
		if !slices.Contains(opts.Only, scenario.name) {
			continue
		}
		log.Print("scenario: ", scenario.name)
		if err := l.play(ctx, scenario.name, scenario.run); err != nil {
			return fmt.Errorf("%s, with seed %d: %w", scenario.name, opts.Seed, cmp.Or(context.Cause(ctx), err))
		}
	}
	_, err = fmt.Fprintf(report, "Passed with seed %d in %s.\n", opts.Seed, time.Since(began).Round(time.Second))
	return err
}

// table prints rows as Markdown. The first is the heading.
func table(w io.Writer, rows ...[]any) {
	var b strings.Builder
	for i, row := range rows {
		for _, cell := range row {
			fmt.Fprintf(&b, "| %v ", cell)
		}
		b.WriteString("|\n")
		if i == 0 {
			b.WriteString(strings.Repeat("|---", len(row)) + "|\n")
		}
	}
	_, _ = fmt.Fprintln(w, b.String())
}

// sleep waits for d, or returns why ctx ended.
func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return context.Cause(ctx)
}

// inTurn takes the steps until one fails.
func inTurn(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}
