package telemetry

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel"
	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/grpc"
)

// setenv replaces the OTEL_* variables with name=value pairs.
func setenv(t *testing.T, pairs ...string) {
	t.Helper()
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "OTEL_") {
			t.Setenv(name, "")
		}
	}
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
}

// emit sets up, records, and shuts down as a caller does after a signal.
func emit(t *testing.T, spans int) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	shutdown, err := Setup(ctx, "v1.2.3")
	require.NoError(t, err)
	counter, err := otel.Meter("test").Int64Counter("some.counter")
	require.NoError(t, err)
	for range spans {
		_, span := otel.Tracer("test").Start(ctx, "some span")
		counter.Add(ctx, 1)
		span.End()
	}
	cancel()
	require.NoError(t, shutdown(ctx))
}

func TestWhatIsExported(t *testing.T) {
	const endpoint = "OTEL_EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:4318"
	for _, c := range []struct {
		env           []string
		want, problem string
	}{
		{},
		{env: []string{endpoint}, want: overHTTP},
		{env: []string{"OTEL_TRACES_EXPORTER=otlp"}, want: overHTTP},
		{env: []string{"OTEL_EXPORTER_OTLP_METRICS_ENDPOINT=http://127.0.0.1:4318"}},
		{env: []string{endpoint, "OTEL_TRACES_EXPORTER=none"}},
		{env: []string{endpoint, "OTEL_SDK_DISABLED=true"}},
		{env: []string{endpoint, "OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf", "OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=grpc"}, want: overGRPC},
		{env: []string{endpoint, "OTEL_EXPORTER_OTLP_PROTOCOL=thrift"}, problem: `OTEL_EXPORTER_OTLP_PROTOCOL is "thrift"`},
		{env: []string{"OTEL_TRACES_EXPORTER=zipkin"}, problem: `OTEL_TRACES_EXPORTER is "zipkin"`},
	} {
		setenv(t, c.env...)
		got, err := protocolFor("TRACES")
		assert.Equal(t, c.want, got, c.env)
		if c.problem == "" {
			assert.NoError(t, err, c.env)
		} else {
			assert.ErrorContains(t, err, c.problem)
		}
	}
}

func TestExportOverHTTP(t *testing.T) {
	var bodies sync.Map
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies.Store(r.URL.Path, string(body))
	}))
	defer server.Close()
	setenv(t, "OTEL_EXPORTER_OTLP_ENDPOINT="+server.URL, "OTEL_SERVICE_NAME=night-desk")
	emit(t, 1)
	for path, name := range map[string]string{"/v1/traces": "some span", "/v1/metrics": "some.counter"} {
		body, ok := bodies.Load(path)
		require.True(t, ok, path)
		for _, want := range []string{name, "night-desk", "v1.2.3"} {
			assert.Contains(t, body, want)
		}
	}
}

type traceService struct {
	collector.UnimplementedTraceServiceServer
	requests chan *collector.ExportTraceServiceRequest
}

func (s traceService) Export(_ context.Context, req *collector.ExportTraceServiceRequest) (*collector.ExportTraceServiceResponse, error) {
	s.requests <- req
	return new(collector.ExportTraceServiceResponse), nil
}

func TestExportOverGRPC(t *testing.T) {
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	server, service := grpc.NewServer(), traceService{requests: make(chan *collector.ExportTraceServiceRequest, 1)}
	collector.RegisterTraceServiceServer(server, service)
	go func() { _ = server.Serve(ln) }()
	defer server.Stop()

	setenv(t, "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=http://"+ln.Addr().String(), "OTEL_EXPORTER_OTLP_PROTOCOL=grpc")
	emit(t, 1)
	require.Len(t, service.requests, 1)
	assert.Contains(t, (<-service.requests).String(), `"byline"`)
}

// The collector never answers, and the exporter would wait an hour for it. If
// that held up spans or the shutdown, the test would not end.
func TestSilentCollectorHoldsNothingUp(t *testing.T) {
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer ln.Close()
	setenv(t, "OTEL_EXPORTER_OTLP_ENDPOINT=http://"+ln.Addr().String(),
		"OTEL_EXPORTER_OTLP_TIMEOUT=3600000", "OTEL_BSP_EXPORT_TIMEOUT=3600000", "OTEL_METRIC_EXPORT_TIMEOUT=3600000")
	emit(t, 10_000) // more than the queue holds
	assert.NotNil(t, otel.GetErrorHandler().(*warner).last.Load(), "the failure is logged")
}
