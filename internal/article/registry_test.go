package article

import (
	"bytes"
	"context"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log/slog"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"byline/config"
)

// fakeRegistry serves schemas on loopback.
type fakeRegistry struct {
	*httptest.Server
	schemas  sync.Map // by path
	requests atomic.Int64
	before   func(http.ResponseWriter, *http.Request) (answered bool)
	log      bytes.Buffer
}

func startRegistry(t testing.TB) *fakeRegistry {
	f := &fakeRegistry{}
	f.Server = httptest.NewServer(f)
	t.Cleanup(f.Close)
	return f
}

func (f *fakeRegistry) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if f.requests.Add(1); f.before != nil && f.before(w, r) {
		return
	}
	w.Header().Set("Content-Type", "application/vnd.schemaregistry.v1+json")
	s, ok := f.schemas.Load(r.URL.EscapedPath())
	if !ok {
		w.WriteHeader(http.StatusNotFound)
		s = registered{ErrorCode: 40403}
	}
	_ = json.NewEncoder(w).Encode(s)
}

func (f *fakeRegistry) add(id uint32, s registered) {
	f.schemas.Store(fmt.Sprintf("/schemas/ids/%d", id), s)
}

func (f *fakeRegistry) addStory(id uint32) {
	f.add(id, registered{Schema: storySchema, References: []reference{{"staff/person", 3}, {"staff/person", 3}}})
	f.schemas.Store("/subjects/staff%2Fperson/versions/3", registered{Schema: personSchema})
}

func (f *fakeRegistry) connect(t testing.TB, change func(*config.Registry)) *Registry {
	cfg := config.Defaults[config.Registry]()
	if cfg.URL = f.URL + "/"; change != nil {
		change(&cfg)
	}
	r, err := NewRegistry(cfg, slog.New(slog.NewTextHandler(&f.log, nil)))
	require.NoError(t, err)
	r.replicaLag, r.refusalLifetime, r.renewalGrace = 0, time.Hour, time.Hour
	return r
}

func (f *fakeRegistry) decoder(t testing.TB, change func(*config.Registry)) *Decoder {
	d, err := NewDecoder(settings(t, nil), f.connect(t, change))
	require.NoError(t, err)
	return d
}

func requireRead(t *testing.T, d *Decoder, value []byte) {
	t.Helper()
	got, err := d.Decode(t.Context(), value)
	require.NoError(t, err)
	require.Equal(t, "x", got.Text)
}

func tempFile(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestASchemaIsFetchedOnceAndTheCacheIsBounded(t *testing.T) {
	fake := startRegistry(t)
	for id := range uint32(2 * cachedSchemas) {
		fake.add(id, registered{Schema: withText("")})
	}
	d := fake.decoder(t, nil)
	var all sync.WaitGroup
	for range 50 {
		all.Go(func() {
			_, err := d.Decode(t.Context(), framed(1, str("x")))
			assert.NoError(t, err)
		})
	}
	all.Wait()
	requireRead(t, d, framed(2, `{"text":"x"}`))
	assert.EqualValues(t, 1, fake.requests.Load())

	for id := range uint32(2 * cachedSchemas) {
		requireRead(t, d, framed(id, str("x")))
	}
	assert.Equal(t, cachedSchemas, d.registry.answers.Len())
}

func TestWhatTheRegistryRulesOutIsTheRecordsFault(t *testing.T) {
	fake := startRegistry(t)
	fake.add(1, registered{Schema: `syntax = "proto3";`, Type: "PROTOBUF"})
	fake.add(2, registered{Schema: `{}`, Type: "JSON"})
	fake.add(3, registered{Schema: `{"type":"story"}`})
	fake.add(4, registered{Schema: storySchema, References: []reference{{"gone", 1}}})
	loop := registered{Schema: storySchema, References: []reference{{"loop", 1}}}
	fake.add(5, loop)
	fake.schemas.Store("/subjects/loop/versions/1", loop)
	fake.add(6, registered{Schema: strings.Repeat(" ", maxAnswerBytes)})
	d := fake.decoder(t, nil)
	for id, want := range map[uint32][2]string{
		1:              {CauseUnsupportedFormat, "PROTOBUF"},
		2:              {CauseInvalidJSON, "JSON"},
		3:              {CauseUnsupportedFormat, "not a valid Avro schema"},
		4:              {CauseUnknownSchema, `"gone"`},
		5:              {CauseUnsupportedFormat, "staff.Person"},
		6:              {CauseUnsupportedFormat, "larger"},
		7:              {CauseUnknownSchema, "schema 7"},
		math.MaxUint32: {CauseUnknownSchema, "no schema's id"},
	} {
		_, err := d.Decode(t.Context(), framed(id, str("secret")))
		requireFault(t, err, want[0], want[1])
	}
	assert.Empty(t, fake.log.String())
}

func TestAnUnknownIDIsConfirmedAndThenForgotten(t *testing.T) {
	fake := startRegistry(t)
	d := fake.decoder(t, nil)
	for range 5 {
		_, err := d.Decode(t.Context(), framed(1, str("x")))
		requireFault(t, err, CauseUnknownSchema, "registry-url")
	}
	assert.EqualValues(t, 2, fake.requests.Load())
	fake.add(1, registered{Schema: withText("")})
	d.registry.refusalLifetime = 0
	requireRead(t, d, framed(1, str("x")))
}

func TestAFailingRegistryIsWaitedOut(t *testing.T) {
	status := func(code int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(code)
			_, _ = io.WriteString(w, `{"error_code":404,"message":"secret"}`)
		}
	}
	for name, c := range map[string]struct {
		fault  http.HandlerFunc
		remedy string
	}{
		"5xx":        {status(503), "HTTP 503"},
		"throttled":  {status(429), "HTTP 429"},
		"denied":     {status(401), "registry-username"},
		"forbidden":  {status(403), "right to read"},
		"wrong path": {status(404), "check registry-url"},
		"redirected": {status(302), "check registry-url"},
		"login page": {status(200), "check registry-url"},
		"cut off":    {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, "runs at registry-url"},
		"hangs":      {func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }, "Timeout"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fake := startRegistry(t)
			fake.add(1, registered{Schema: withText("")})
			fake.add(2, registered{Schema: withText(""), References: []reference{{"person", 1}}})
			fake.schemas.Store("/subjects/person/versions/1", registered{Schema: personSchema})
			impatient, giveUp := context.WithCancel(t.Context())
			defer giveUp()
			var failures atomic.Int64
			var healed atomic.Bool
			fake.before = func(w http.ResponseWriter, r *http.Request) bool {
				if healed.Load() || !strings.HasPrefix(r.URL.Path, "/subjects") {
					return false
				}
				if failures.Add(1) == 3 {
					giveUp()
				}
				c.fault(w, r)
				return true
			}
			d := fake.decoder(t, func(r *config.Registry) {
				if r.Token = "secret"; name == "hangs" {
					r.Timeout = 500 * time.Millisecond
				}
			})
			requireRead(t, d, framed(1, str("x")))

			_, err := d.Decode(impatient, framed(2, str("x")))
			require.ErrorIs(t, err, context.Canceled)
			assert.NotErrorAs(t, err, new(*Error))
			assert.ErrorContains(t, err, c.remedy)
			requireRead(t, d, framed(1, str("x")))
			requireRead(t, d, framed(3, `{"text":"x"}`))

			healed.Store(true)
			requireRead(t, d, framed(2, str("x")))
			log := fake.log.String()
			assert.Equal(t, strings.Count(log, "answers again"), strings.Count(log, "level=ERROR"), "one line an outage")
			assert.Contains(t, log, c.remedy)
			assert.NotContains(t, log+err.Error(), "secret")
		})
	}
}

func TestCredentials(t *testing.T) {
	const basic = "Basic dXNlcjpzZWNyZXQ="
	for name, c := range map[string]struct {
		change func(*config.Registry)
		want   string
	}{
		"none":          {nil, ""},
		"password":      {func(r *config.Registry) { r.Username, r.Password = "user", "secret" }, basic},
		"password file": {func(r *config.Registry) { r.Username, r.PasswordFile = "user", tempFile(t, "secret\r\n") }, basic},
		"token":         {func(r *config.Registry) { r.Token = "secret" }, "Bearer secret"},
	} {
		fake := startRegistry(t)
		fake.add(1, registered{Schema: withText("")})
		fake.before = func(_ http.ResponseWriter, r *http.Request) bool {
			assert.Equal(t, c.want, r.Header.Get("Authorization"), name)
			return false
		}
		requireRead(t, fake.decoder(t, c.change), framed(1, str("x")))
	}
}

func TestARenewedTokenIsPickedUpOverTLS(t *testing.T) {
	file := tempFile(t, "old\n")
	fake := &fakeRegistry{before: func(w http.ResponseWriter, r *http.Request) bool {
		if r.Header.Get("Authorization") == "Bearer new" {
			return false
		}
		assert.NoError(t, os.WriteFile(file, []byte("new\n"), 0o600))
		w.WriteHeader(http.StatusUnauthorized)
		return true
	}}
	fake.Server = httptest.NewTLSServer(fake)
	defer fake.Close()
	fake.add(1, registered{Schema: withText("")})

	_, err := fake.connect(t, nil).load(t.Context(), 1)
	require.ErrorContains(t, err, "registry-ca-file")
	authority := tempFile(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: fake.Certificate().Raw})))
	requireRead(t, fake.decoder(t, func(r *config.Registry) { r.CAFile, r.TokenFile = authority, file }), framed(1, str("x")))
}

func TestInvalidRegistrySettingsAreNamed(t *testing.T) {
	const address = "https://127.0.0.1:1"
	for want, cfg := range map[string]config.Registry{
		"registry-url is empty":      {Token: "secret"},
		"registry-url must be":       {URL: "user:secret@127.0.0.1"},
		"holds credentials":          {URL: "https://user:secret@127.0.0.1"},
		"is not https":               {URL: "http://127.0.0.1", CAFile: "ca.pem"},
		"registry-username is empty": {URL: address, Password: "secret"},
		"exactly one":                {URL: address, Username: "user"},
		"and a registry token":       {URL: address, Username: "user", Password: "secret", Token: "secret"},
		"registry-token and":         {URL: address, Token: "secret", TokenFile: "token"},
		"registry-token-file: open":  {URL: address, TokenFile: "absent"},
		"registry-password-file":     {URL: address, Username: "user", PasswordFile: tempFile(t, "\n")},
		"no PEM certificate":         {URL: address, CAFile: tempFile(t, "secret")},
	} {
		cfg.Timeout = time.Second
		_, err := NewRegistry(cfg, nil)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "secret")
	}
}
