package consumer

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/segmentio/kafka-go"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"
)

// Header is one header of a record.
type Header = kafka.Header

// Record is one record of an input topic. Its slices are shared: read them,
// but do not change them.
type Record struct {
	Topic     string
	Partition int
	Offset    int64
	Key       []byte // nil if the record has no key
	Value     []byte // never nil, since tombstones are skipped; may be empty
	Headers   []Header
	Time      time.Time

	// Probe marks a record that already has its verdict, and is passed again
	// to learn whether the runtime works. The result is discarded.
	Probe bool

	// oversize is the size of a record that was too large to keep. It has only
	// its place, and never reaches the Processor.
	oversize int64
}

func (r Record) source() string {
	return fmt.Sprintf("%s/%d@%d", r.Topic, r.Partition, r.Offset)
}

// Verdict is the answer to a record.
type Verdict struct {
	Value   []byte
	Flagged bool // also write it to the flagged topic
	// Unscored says that the model had no part in it, as in an abstention. Such
	// a verdict is no evidence that the runtime works.
	Unscored bool
}

// Rejection is the error for a record that is itself at fault. The record is
// dead-lettered at once.
type Rejection struct {
	// Cause is one of a few fixed names, such as "invalid_json". It labels
	// metrics, logs and spans.
	Cause string
	// Detail is for a person. It goes to the dead letter only, so it may quote
	// the record.
	Detail string
}

func (r *Rejection) Error() string {
	if r.Detail == "" {
		return r.Cause
	}
	return r.Cause + ": " + r.Detail
}

// Fatal is the error for a fault that is not the record's and cannot heal. It
// ends the worker, and the record is not committed. Err names the remedy.
type Fatal struct{ Err error }

func (f *Fatal) Error() string { return f.Err.Error() }
func (f *Fatal) Unwrap() error { return f.Err }

// Processor turns a record into its verdict.
//
// Process is called concurrently, for records of all partitions, and may be
// called again for the same record. Its context carries the article's span. An
// error that wraps a *Rejection dead-letters the record, and one that wraps a
// *Fatal ends the worker. Any other error, or a panic, is taken for the runtime's
// fault and retried; it is logged, so it must not quote the article.
//
// A call that outlasts a drain has its context cancelled and is abandoned: it
// may still be running when Run returns. That of a huge record is cancelled only
// when Run returns, since its verdict may serve after a rebalance.
type Processor interface {
	Process(ctx context.Context, r Record) (Verdict, error)
}

// Options are what Run needs besides its settings. The zero value is usable.
type Options struct {
	Concurrency    int                  // Process calls in flight; 0: GOMAXPROCS
	Logger         *slog.Logger         // nil: the default one
	TracerProvider trace.TracerProvider // nil: the global one
	MeterProvider  metric.MeterProvider // nil: the global one
}
