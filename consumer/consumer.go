// Package consumer reads records from Kafka as a member of a consumer group,
// has a Processor answer each, writes the answers, and only then commits. It
// knows nothing about models.
//
// One generation of the group is one session, through which a record goes:
//
//	fetch -> ledger -> score -> ledger (back in order) -> write -> commit
package consumer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"sync/atomic"
	"time"

	"byline/config"
)

// worker is what outlives a session.
type worker struct {
	cfg     config.Kafka
	log     *slog.Logger
	cluster *cluster
	scorer  *scorer
	spans   spans
	metrics *metrics

	// How many verdicts each topic may refuse.
	outputRefusals, flaggedRefusals allowance

	// atStart is the cluster as the start-up check saw it.
	atStart *layout

	// running ends when Run returns.
	running context.Context
	// stopping ends when the caller asks for a shutdown, or on a fault.
	stopping context.Context
	stop     context.CancelFunc
	fault    atomic.Pointer[error]
}

// Run consumes the input topics until ctx is cancelled; it then finishes the
// work in hand, commits, leaves the group and returns nil. It retries whatever
// can heal, and returns an error that names the remedy for what cannot.
//
// Delivery is at least once: an offset is committed only when the verdict or
// dead letter of every record before it has been acknowledged.
func Run(ctx context.Context, cfg config.Kafka, p Processor, opts Options) error {
	if err := cfg.Validate(); err != nil {
		return err
	}
	if opts.Concurrency < 0 {
		return fmt.Errorf("concurrency is %d; it must be at least 1, or 0 for one per processor", opts.Concurrency)
	}
	w := &worker{cfg: cfg, log: cmp.Or(opts.Logger, slog.Default()), spans: newSpans(opts.TracerProvider, cfg)}
	running, returned := context.WithCancel(context.WithoutCancel(ctx))
	defer returned()
	w.running = running
	w.stopping, w.stop = context.WithCancel(running)
	defer w.stop()
	defer context.AfterFunc(ctx, w.stop)() // a deadline, too, is a plain shutdown

	var err error
	if w.metrics, err = newMetrics(opts.MeterProvider); err != nil {
		return err
	}
	if w.cluster, err = newCluster(cfg); err != nil {
		return err
	}
	defer w.cluster.close()
	w.scorer = newScorer(w, p, cmp.Or(opts.Concurrency, runtime.GOMAXPROCS(0)))

	w.fail(w.check(w.stopping))
	for w.stopping.Err() == nil {
		w.fail(w.subscribe())
	}
	if fault := w.fault.Load(); fault != nil {
		return *fault
	}
	return nil
}

// fail shuts the worker down in the usual way, and makes Run return the first
// such error. A nil error, or a cancellation, is no fault.
func (w *worker) fail(err error) {
	if err != nil && !errors.Is(err, context.Canceled) {
		w.fault.CompareAndSwap(nil, &err)
		w.stop()
	}
}

// Shares of the drain timeout that the steps of a shutdown get. Each has its
// own, so that a hung model leaves time to write and commit what is finished.
const (
	scoreShare  = 0.50
	writeShare  = 0.25
	commitShare = 0.15
	leaveShare  = 0.10
)

// grace bounds one step of a drain: by its share of the drain timeout in a
// shutdown, and by all of it in a rebalance, where nobody waits to kill us.
func (w *worker) grace(parent context.Context, share float64) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(parent)
	limit := time.AfterFunc(w.cfg.DrainTimeout, cancel)
	unwatch := context.AfterFunc(w.stopping, func() {
		time.AfterFunc(time.Duration(share*float64(w.cfg.DrainTimeout)), cancel)
	})
	return ctx, func() {
		limit.Stop()
		unwatch()
		cancel()
	}
}

// sleep waits for d, or returns ctx's error.
func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err()
}
