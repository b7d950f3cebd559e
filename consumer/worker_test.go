package consumer_test

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"byline/consumer"
)

const concurrency = 4

// worker is one call of Run, with its log and metrics.
type worker struct {
	rig     *rig
	cancel  context.CancelFunc
	done    chan struct{}
	err     error
	metrics *metric.ManualReader

	mu  sync.Mutex
	log strings.Builder
}

// start runs a worker with the rig's settings as they are now.
func (r *rig) start(p processor, adjust ...func(*consumer.Options)) *worker {
	ctx, cancel := context.WithCancel(context.Background())
	w := &worker{rig: r, cancel: cancel, done: make(chan struct{}), metrics: metric.NewManualReader()}
	opts := consumer.Options{
		Concurrency:   concurrency,
		Logger:        slog.New(slog.NewTextHandler(w, &slog.HandlerOptions{Level: slog.LevelDebug})),
		MeterProvider: metric.NewMeterProvider(metric.WithReader(w.metrics)),
	}
	for _, f := range adjust {
		f(&opts)
	}
	cfg := r.cfg
	go func() {
		defer close(w.done)
		w.err = consumer.Run(ctx, cfg, p, opts)
	}()
	r.t.Cleanup(func() {
		cancel()
		<-w.done
		if r.t.Failed() {
			r.t.Logf("the worker returned %v and logged:\n%s", w.err, w.logged())
		}
	})
	return w
}

func (w *worker) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.log.Write(p)
}

func (w *worker) logged() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.log.String()
}

func (w *worker) awaitLog(text string) {
	w.rig.t.Helper()
	w.rig.eventually("the log says "+text, func() bool { return strings.Contains(w.logged(), text) })
}

// wait returns what Run did.
func (w *worker) wait() error {
	w.rig.t.Helper()
	select {
	case <-w.done:
	case <-time.After(patience):
		require.Fail(w.rig.t, "Run did not return")
	}
	return w.err
}

func (w *worker) stop() {
	w.rig.t.Helper()
	w.cancel()
	require.NoError(w.rig.t, w.wait())
}

// measured sums the points of a metric that have the attributes; -1 if none has.
func (w *worker) measured(name string, with ...attribute.KeyValue) int64 {
	var collected metricdata.ResourceMetrics
	require.NoError(w.rig.t, w.metrics.Collect(w.rig.t.Context(), &collected))
	var points []metricdata.DataPoint[int64]
	for _, scope := range collected.ScopeMetrics {
		for _, m := range scope.Metrics {
			if m.Name != "byline.consumer."+name {
				continue
			}
			switch data := m.Data.(type) {
			case metricdata.Sum[int64]:
				points = data.DataPoints
			case metricdata.Gauge[int64]:
				points = data.DataPoints
			}
		}
	}
	sum := int64(-1)
	for _, p := range points {
		matches := true
		for _, want := range with {
			got, _ := p.Attributes.Value(want.Key)
			matches = matches && got == want.Value
		}
		if matches {
			sum = max(sum, 0) + p.Value
		}
	}
	return sum
}
