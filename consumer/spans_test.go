package consumer_test

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.opentelemetry.io/otel/codes"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"byline/consumer"
)

const producerSpan = "00-0123456789abcdef0123456789abcdef-0123456789abcdef-01"

func traced(values ...string) []*kgo.Record {
	records := texts(values...)
	for _, record := range records {
		record.Headers = []kgo.RecordHeader{{Key: "traceparent", Value: []byte(producerSpan)}, {Key: "tracestate", Value: []byte("desk=sport")}}
	}
	return records
}

func traceparent(c trace.SpanContext) string {
	return fmt.Sprintf("00-%s-%s-01", c.TraceID(), c.SpanID())
}

func TestSpansJoinProducerToVerdict(t *testing.T) {
	t.Parallel()
	r := anyBroker(t)
	recorder := tracetest.NewSpanRecorder()
	provider := sdk.NewTracerProvider(sdk.WithSpanProcessor(recorder))
	records := traced(append([]string{"held private", "bad private"}, slices.Repeat([]string{"private"}, 300)...)...)
	r.produce(records...)
	g := r.newGate() // makes one batch, with more articles than a span has links
	w := r.start(func(ctx context.Context, record consumer.Record) (consumer.Verdict, error) {
		ctx, span := provider.Tracer("test").Start(ctx, "infer")
		defer span.End()
		return g.holding("held")(ctx, record)
	}, func(o *consumer.Options) { o.TracerProvider = provider })
	r.awaitGate(g, 1, len(records)-1)
	g.open()
	r.awaitCommitted()
	w.stop()

	articles, children, linked := map[string]sdk.ReadOnlySpan{}, map[string]bool{}, map[string]bool{}
	for _, span := range recorder.Ended() {
		require.NotContains(t, fmt.Sprint(span.Attributes(), span.Events(), span.Status()), "private")
		switch span.Name() {
		case "process " + r.input:
			require.Equal(t, producerSpan, traceparent(span.Parent()))
			articles[traceparent(span.SpanContext())] = span
		case "infer":
			children[traceparent(span.Parent())] = true
		default:
			for _, link := range span.Links() {
				linked[traceparent(link.SpanContext)] = true
			}
		}
	}
	written := append(r.read(r.cfg.DeadLetterTopic), r.read(r.cfg.OutputTopic)...)
	require.Len(t, written, len(records))
	require.Len(t, articles, len(records))
	for i, record := range written {
		id := header(record, "traceparent")
		require.Contains(t, articles, id)
		assert.True(t, children[id], "Process runs under the article's span")
		assert.True(t, linked[id], "a send span links to the article")
		assert.Equal(t, i == 0, articles[id].Status().Code == codes.Error)
	}
}

func TestTraceContextPassesWithoutAnExporter(t *testing.T) {
	t.Parallel()
	r := anyBroker(t)
	r.produce(append(traced("ai", "bad"), texts("untraced")...)...)
	r.start(echo)
	r.awaitCommitted()
	for _, topic := range r.cfg.OutputTopics() {
		first := r.read(topic)[0]
		assert.Equal(t, producerSpan, header(first, "traceparent"), topic)
		assert.Equal(t, "desk=sport", header(first, "tracestate"), topic)
	}
	assert.Empty(t, r.read(r.cfg.OutputTopic)[1].Headers)
}
