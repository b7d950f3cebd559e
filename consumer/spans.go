package consumer

import (
	"context"
	"slices"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"byline/config"
)

// maxLinks is how many links the SDK keeps on a span by default.
const maxLinks = 128

// propagator is fixed, so that a trace passes through a worker that exports none.
var propagator = propagation.NewCompositeTextMapPropagator(propagation.TraceContext{}, propagation.Baggage{})

// spans traces each article from its fetch to the acknowledgement of its answer.
type spans struct {
	tracer          trace.Tracer
	group, clientID string
}

func newSpans(provider trace.TracerProvider, cfg config.Kafka) spans {
	if provider == nil {
		provider = otel.GetTracerProvider()
	}
	return spans{provider.Tracer(scope, trace.WithSchemaURL(schemaURL)), cfg.Group, cfg.ClientID}
}

// begin opens the job's span, under the producer's, and returns its context.
func (s spans) begin(ctx context.Context, j *job) context.Context {
	ctx = trace.ContextWithSpanContext(ctx, trace.SpanContext{}) // never the caller's of Run
	ctx = propagator.Extract(ctx, (*carrier)(&j.Headers))
	name, attributes := processSpan(j, s.group, s.clientID)
	ctx, j.span = s.tracer.Start(ctx, name,
		trace.WithSpanKind(trace.SpanKindConsumer), trace.WithTimestamp(j.fetched), trace.WithAttributes(attributes...))
	j.span.AddEvent("dequeued")
	propagator.Inject(ctx, (*carrier)(&j.carried))
	return ctx
}

func withSpan(ctx context.Context, j *job) context.Context { return trace.ContextWithSpan(ctx, j.span) }

func (spans) failed(j *job, err error) { j.span.RecordError(err) }

func (spans) written(j *job) {
	if j.rejection != nil {
		j.span.SetAttributes(errorType(j.rejection.Cause))
		j.span.SetStatus(codes.Error, "dead letter")
	}
	j.span.End()
}

// released ends the span of a job that a drain left to the next owner.
func (spans) released(j *job) {
	if j.span != nil {
		j.span.AddEvent("released")
		j.span.End()
	}
}

// sending opens the span of one write, linked both ways with its traced articles.
// A write of more than maxLinks articles gets several spans.
func (s spans) sending(ctx context.Context, topic string, messages []*message) (end func(error)) {
	var open []trace.Span
	for chunk := range slices.Chunk(messages, maxLinks) {
		var links []trace.Link
		for _, m := range chunk {
			if m.job.span.IsRecording() {
				links = append(links, trace.Link{SpanContext: m.job.span.SpanContext()})
			}
		}
		if len(links) == 0 {
			continue
		}
		name, attributes := sendSpan(topic, s.clientID, len(chunk))
		_, span := s.tracer.Start(ctx, name, trace.WithNewRoot(),
			trace.WithSpanKind(trace.SpanKindClient), trace.WithLinks(links...), trace.WithAttributes(attributes...))
		for _, m := range chunk {
			m.job.span.AddEvent(name)
			m.job.span.AddLink(trace.Link{SpanContext: span.SpanContext()})
		}
		open = append(open, span)
	}
	return func(err error) {
		for _, span := range open {
			if err != nil {
				span.SetStatus(codes.Error, err.Error())
			}
			span.End()
		}
	}
}

// carrier lets the propagator read and add headers.
type carrier []Header

// Get returns the last header of a name, as Kafka's clients do.
func (c *carrier) Get(key string) string {
	for _, h := range slices.Backward(*c) {
		if h.Key == key {
			return string(h.Value)
		}
	}
	return ""
}

func (c *carrier) Set(key, value string) { *c = append(*c, Header{Key: key, Value: []byte(value)}) }

func (c *carrier) Keys() []string {
	keys := make([]string, len(*c))
	for i, h := range *c {
		keys[i] = h.Key
	}
	return keys
}
