// Package telemetry sets up OpenTelemetry from the standard OTEL_* variables.
package telemetry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetricgrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/resource"
	"go.opentelemetry.io/otel/sdk/trace"
)

const (
	// flushTimeout is the longest that a dead collector holds up a shutdown.
	flushTimeout = 2 * time.Second
	// warnEvery keeps a dead collector from filling the log.
	warnEvery = time.Minute

	overGRPC = "grpc"
	overHTTP = "http/protobuf"
)

// Setup installs the global tracer and meter providers. A signal is exported,
// over OTLP, only if the environment names an endpoint or the exporter for it.
// Export runs in the background and drops what does not fit its queue.
//
// shutdown flushes for at most two seconds. A collector that cannot be reached
// is logged, and is no error.
func Setup(ctx context.Context, version string) (shutdown func(context.Context) error, err error) {
	traces, tracesErr := protocolFor("TRACES")
	metrics, metricsErr := protocolFor("METRICS")
	if err := errors.Join(tracesErr, metricsErr); err != nil {
		return nil, err
	}
	otel.SetTextMapPropagator(propagation.NewCompositeTextMapPropagator(propagation.TraceContext{}, propagation.Baggage{}))
	otel.SetErrorHandler(new(warner))

	res, err := resource.New(ctx,
		resource.WithAttributes(attribute.String("service.name", "byline"), attribute.String("service.version", version)),
		resource.WithHost(), resource.WithTelemetrySDK(),
		resource.WithFromEnv(), // last, so that it wins
	)
	if err != nil {
		return nil, fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}

	var providers flushers
	if traces != "" {
		exporter, err := spanExporter(ctx, traces)
		if err != nil {
			return nil, fmt.Errorf("OTLP trace exporter: %w", err)
		}
		provider := trace.NewTracerProvider(trace.WithResource(res), trace.WithBatcher(exporter))
		otel.SetTracerProvider(provider)
		providers = append(providers, provider.Shutdown)
	}
	if metrics != "" {
		exporter, err := metricExporter(ctx, metrics)
		if err != nil {
			return nil, errors.Join(fmt.Errorf("OTLP metric exporter: %w", err), providers.shutdown(ctx))
		}
		provider := metric.NewMeterProvider(metric.WithResource(res), metric.WithReader(metric.NewPeriodicReader(exporter)))
		otel.SetMeterProvider(provider)
		providers = append(providers, provider.Shutdown)
	}
	return providers.shutdown, nil
}

// protocolFor returns the OTLP protocol of a signal, or "" if it is not exported.
func protocolFor(signal string) (string, error) {
	if strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true") {
		return "", nil
	}
	name := "OTEL_" + signal + "_EXPORTER"
	switch exporter := os.Getenv(name); strings.ToLower(exporter) {
	case "otlp":
	case "none":
		return "", nil
	case "":
		if _, endpoint := otlpSetting(signal, "ENDPOINT"); endpoint == "" {
			return "", nil
		}
	default:
		return "", fmt.Errorf("%s is %q; it must be otlp or none", name, exporter)
	}
	name, protocol := otlpSetting(signal, "PROTOCOL")
	if protocol = cmp.Or(protocol, overHTTP); protocol != overHTTP && protocol != overGRPC {
		return "", fmt.Errorf("%s is %q; it must be %s or %s", name, protocol, overHTTP, overGRPC)
	}
	return protocol, nil
}

// otlpSetting returns the signal's own variable if set, else the shared one.
func otlpSetting(signal, setting string) (name, value string) {
	if name = "OTEL_EXPORTER_OTLP_" + signal + "_" + setting; os.Getenv(name) == "" {
		name = "OTEL_EXPORTER_OTLP_" + setting
	}
	return name, os.Getenv(name)
}

func spanExporter(ctx context.Context, protocol string) (trace.SpanExporter, error) {
	if protocol == overGRPC {
		return otlptracegrpc.New(ctx)
	}
	return otlptracehttp.New(ctx)
}

func metricExporter(ctx context.Context, protocol string) (metric.Exporter, error) {
	if protocol == overGRPC {
		return otlpmetricgrpc.New(ctx)
	}
	return otlpmetrichttp.New(ctx)
}

type flushers []func(context.Context) error

// shutdown flushes even under a cancelled context, which is what a caller has
// after a signal.
func (f flushers) shutdown(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), flushTimeout)
	defer cancel()
	var wg sync.WaitGroup
	for _, flush := range f {
		wg.Go(func() {
			if err := flush(ctx); err != nil {
				otel.Handle(err)
			}
		})
	}
	wg.Wait()
	return nil
}

// warner logs the SDK's errors, at most one every warnEvery.
type warner struct {
	last atomic.Pointer[time.Time]
}

func (w *warner) Handle(err error) {
	last, now := w.last.Load(), time.Now()
	if (last == nil || now.Sub(*last) >= warnEvery) && w.last.CompareAndSwap(last, &now) {
		slog.Warn("cannot export telemetry; scoring is not affected", "error", err)
	}
}
