package article

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func answering(t *testing.T, status int) *fakeRegistry {
	fake := startRegistry(t)
	fake.before = func(w http.ResponseWriter, _ *http.Request) bool {
		w.WriteHeader(status)
		return true
	}
	return fake
}

func TestLackOfAccessEndsTheCheckAndTheWait(t *testing.T) {
	untrusted := &fakeRegistry{}
	untrusted.Server = httptest.NewTLSServer(untrusted)
	defer untrusted.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for remedy, fake := range map[string]*fakeRegistry{
		"registry-username": answering(t, http.StatusUnauthorized),
		"right to read":     answering(t, http.StatusForbidden),
		"registry-ca-file":  untrusted,
	} {
		d := fake.decoder(t, nil)
		d.registry.renewalGrace = 0
		_, later := d.Decode(ctx, framed(1, str("x")))
		require.NoError(t, ctx.Err())
		for _, err := range []error{d.registry.Check(ctx), later} {
			require.ErrorIs(t, err, ErrAccess)
			require.ErrorContains(t, err, remedy)
			assert.NotErrorAs(t, err, new(*Error))
		}
	}
}

func TestTheCheckOnlyWarnsOfAnOutage(t *testing.T) {
	down := startRegistry(t)
	down.before = func(http.ResponseWriter, *http.Request) bool { panic(http.ErrAbortHandler) }
	for logged, fake := range map[string]*fakeRegistry{
		"INFO .*connected":            answering(t, http.StatusOK),
		"WARN .*HTTP 503":             answering(t, http.StatusServiceUnavailable),
		"WARN .*check registry-url":   answering(t, http.StatusNotFound),
		"WARN .*runs at registry-url": down,
	} {
		require.NoError(t, fake.connect(t, nil).Check(t.Context()))
		assert.Regexp(t, logged, fake.log.String())
	}
}
