package consumer

import (
	"context"
	"errors"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
)

// metrics accounts for every record, by input partition.
type metrics struct {
	meter                                     metric.Meter
	verdicts, deadLetters, tombstones, resets metric.Int64Counter
	lag                                       metric.Int64ObservableGauge
}

func newMetrics(provider metric.MeterProvider) (*metrics, error) {
	if provider == nil {
		provider = otel.GetMeterProvider()
	}
	m := &metrics{meter: provider.Meter(scope, metric.WithSchemaURL(schemaURL))}
	var err error
	m.lag, err = m.meter.Int64ObservableGauge("byline.consumer.lag", metric.WithUnit("{record}"),
		metric.WithDescription("Offsets from the first unanswered record to the end of the partition."))
	counter := func(name, unit, description string) metric.Int64Counter {
		c, e := m.meter.Int64Counter("byline.consumer."+name, metric.WithUnit(unit), metric.WithDescription(description))
		err = errors.Join(err, e)
		return c
	}
	m.verdicts = counter("verdicts", "{record}", "Records answered with a verdict.")
	m.deadLetters = counter("dead_letters", "{record}", "Records answered with a dead letter, by cause.")
	m.tombstones = counter("tombstones", "{record}", "Records skipped for their null value.")
	m.resets = counter("offset_resets", "{reset}", "Times that an offset was outside its log, by reason.")
	return m, err
}

func at(p partitionID, more ...attribute.KeyValue) metric.MeasurementOption {
	return metric.WithAttributes(append(partitionAttributes(p), more...)...)
}

func (m *metrics) verdict(ctx context.Context, p partitionID) { m.verdicts.Add(ctx, 1, at(p)) }

func (m *metrics) tombstone(ctx context.Context, p partitionID) { m.tombstones.Add(ctx, 1, at(p)) }

func (m *metrics) deadLetter(ctx context.Context, p partitionID, cause string) {
	m.deadLetters.Add(ctx, 1, at(p, attribute.String("cause", cause)))
}

func (m *metrics) offsetReset(ctx context.Context, p partitionID, reason string) {
	m.resets.Add(ctx, 1, at(p, attribute.String("reason", reason)))
}

// observeLag reports a session's partitions until stop is called, so that a
// partition that has moved leaves no stale figure behind.
func (m *metrics) observeLag(g *ledger) (stop func()) {
	registration, err := m.meter.RegisterCallback(func(_ context.Context, o metric.Observer) error {
		for p, lag := range g.lags() {
			o.ObserveInt64(m.lag, lag, at(p))
		}
		return nil
	}, m.lag)
	if err != nil {
		otel.Handle(err)
		return func() {}
	}
	return func() { _ = registration.Unregister() }
}
