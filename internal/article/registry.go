package article

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net/url"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v7"
	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/twmb/avro"
	"golang.org/x/sync/singleflight"

	"byline/config"
)

const (
	cachedSchemas = 256
	maxReferences = 256 // for one schema, direct or not

	// A replica may not yet know a schema that was registered a moment ago.
	replicaLag = 500 * time.Millisecond
	// A refusal is remembered so that a flood of such records does not flood the registry, and
	// forgotten so that a replay can succeed.
	refusalLifetime = 10 * time.Second
	// An expired token may be renewed in its file a moment later.
	renewalGrace = 10 * time.Second
)

// Registry finds the writers' schemas in a Schema Registry. It is safe for concurrent use.
type Registry struct {
	client *registryClient
	log    *slog.Logger

	answers *lru.Cache[uint32, answer]
	flights singleflight.Group
	failing atomic.Bool

	replicaLag, refusalLifetime, renewalGrace time.Duration
}

// answer is what the registry says of an id: an Avro schema, a refusal, or neither for JSON Schema.
type answer struct {
	schema  *avroSchema
	refusal error // an *Error
	at      time.Time
}

// NewRegistry returns nil if cfg names no registry. It checks the settings and their files, and makes no request.
func NewRegistry(cfg config.Registry, log *slog.Logger) (*Registry, error) {
	if err := cfg.Validate(); err != nil || cfg.URL == "" {
		return nil, err
	}
	client, err := newRegistryClient(cfg)
	if err != nil {
		return nil, err
	}
	answers, err := lru.New[uint32, answer](cachedSchemas)
	if err != nil {
		return nil, err
	}
	return &Registry{client: client, log: log, answers: answers, replicaLag: replicaLag, refusalLifetime: refusalLifetime, renewalGrace: renewalGrace}, nil
}

// Check is for start-up, and returns only an ErrAccess. Any other failure may pass, and is a warning.
func (r *Registry) Check(ctx context.Context) error {
	switch err := r.client.probe(ctx); {
	case err == nil:
		r.log.InfoContext(ctx, "connected to the schema registry")
	case errors.Is(err, ErrAccess):
		return err
	case ctx.Err() == nil:
		r.log.WarnContext(ctx, "cannot reach the schema registry; records that need it will wait", "error", err)
	}
	return nil
}

// schema returns nil for a JSON Schema. It waits out a failing registry until ctx ends: an error that
// recurred while other records passed would get this one dead-lettered as poison. Only an ErrAccess
// that outlasts renewalGrace ends the wait sooner.
func (r *Registry) schema(ctx context.Context, id uint32) (*avroSchema, error) {
	if a, ok := r.cached(id); ok {
		return a.schema, a.refusal
	}
	delays := backoff.NewExponentialBackOff()
	delays.InitialInterval, delays.Multiplier, delays.MaxInterval = 25*time.Millisecond, 2, 5*time.Second
	delays.Reset()
	var retry <-chan time.Time
	var deniedSince time.Time
	failure := errors.New("the registry has not answered")
	for flight := r.ask(ctx, id); ; {
		select {
		case result := <-flight:
			if result.Err == nil {
				a := result.Val.(answer)
				return a.schema, a.refusal
			}
			if errors.Is(result.Err, ErrAccess) {
				if !errors.Is(failure, ErrAccess) {
					deniedSince = time.Now()
				} else if time.Since(deniedSince) >= r.renewalGrace {
					return nil, result.Err
				}
			}
			failure, retry = result.Err, time.After(delays.NextBackOff())
		case <-retry:
			flight = r.ask(ctx, id)
		case <-ctx.Done():
			return nil, fmt.Errorf("waiting for schema %d: %w: %w", id, ctx.Err(), failure)
		}
	}
}

func (r *Registry) cached(id uint32) (answer, bool) {
	a, ok := r.answers.Get(id)
	return a, ok && (a.refusal == nil || time.Since(a.at) < r.refusalLifetime)
}

// ask makes one attempt for all who wait for an id, so the end of one's context does not end it.
func (r *Registry) ask(ctx context.Context, id uint32) <-chan singleflight.Result {
	ctx = context.WithoutCancel(ctx)
	return r.flights.DoChan(strconv.FormatUint(uint64(id), 10), func() (any, error) {
		if a, ok := r.cached(id); ok {
			return a, nil
		}
		if id > math.MaxInt32 { // a registry would answer as it does to a wrong URL
			return answer{refusal: errorf(CauseUnknownSchema, "the value starts with a zero byte, but %d is no schema's id", id)}, nil
		}
		schema, err := r.load(ctx, id)
		if errors.Is(err, errNotRegistered) {
			time.Sleep(r.replicaLag)
			schema, err = r.load(ctx, id)
		}
		if errors.Is(err, errNotRegistered) {
			err = errorf(CauseUnknownSchema, "%v; check that the producer uses the registry at registry-url", err)
		}
		if _, refused := errors.AsType[*Error](err); err != nil && !refused {
			if !r.failing.Swap(true) {
				r.log.ErrorContext(ctx, "cannot read the schema registry; records that need it wait", "schema", id, "error", err)
			}
			return nil, err
		}
		if r.failing.Swap(false) {
			r.log.InfoContext(ctx, "the schema registry answers again")
		}
		a := answer{schema, err, time.Now()}
		r.answers.Add(id, a)
		return a, nil
	})
}

func (r *Registry) load(ctx context.Context, id uint32) (*avroSchema, error) {
	root, err := r.client.get(ctx, fmt.Sprintf("/schemas/ids/%d", id))
	switch {
	case err != nil:
		return nil, fmt.Errorf("schema %d: %w", id, err)
	case root.Type == "JSON":
		return nil, nil
	case root.Type != "" && root.Type != "AVRO":
		return nil, errorf(CauseUnsupportedFormat, "schema %d is of type %.20s; send Avro or JSON", id, root.Type)
	}

	var types avro.SchemaCache
	seen := map[reference]bool{}
	var parse func(registered) (*avro.Schema, error)
	parse = func(s registered) (*avro.Schema, error) {
		for _, ref := range s.References {
			if seen[ref] {
				continue
			}
			if seen[ref] = true; len(seen) > maxReferences {
				return nil, errorf(CauseUnsupportedFormat, "schema %d has more than %d references", id, maxReferences)
			}
			// A deleted version still serves the schemas that refer to it.
			referred, err := r.client.get(ctx, fmt.Sprintf("/subjects/%s/versions/%d?deleted=true", url.PathEscape(ref.Subject), ref.Version))
			if err != nil {
				return nil, fmt.Errorf("version %d of %.200q, which schema %d refers to: %w", ref.Version, ref.Subject, id, err)
			}
			if _, err := parse(referred); err != nil {
				return nil, err
			}
		}
		parsed, err := parseAvroSchema(&types, s.Schema)
		if err != nil {
			return nil, errorf(CauseUnsupportedFormat, "schema %d is not a valid Avro schema: %v", id, err)
		}
		return parsed, nil
	}
	parsed, err := parse(root)
	if err != nil {
		return nil, err
	}
	return newAvroSchema(id, parsed), nil
}
