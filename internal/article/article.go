// Package article turns the bytes of a record into an article, for the worker and the file readers alike.
package article

import (
	"bytes"
	"context"
	"fmt"
	"unicode/utf8"

	"byline/config"
)

// Article is what gets scored. Text is the string as received: verdict offsets count its code points.
type Article struct {
	ID    string // "" when absent; the caller supplies the fallback
	Title string
	Text  string
}

// The causes of an Error. Dead letters and metrics carry them, so they never change.
const (
	CauseEmpty             = "empty"
	CauseTooLarge          = "too_large"
	CauseTooDeep           = "too_deep"
	CauseInvalidJSON       = "invalid_json"
	CauseInvalidAvro       = "invalid_avro"
	CauseUnknownSchema     = "unknown_schema"
	CauseNoRegistry        = "no_registry"
	CauseNoText            = "no_text"
	CauseUnsupportedFormat = "unsupported_format"
)

// Error is the record's own fault: retrying cannot help. Detail never holds article text.
type Error struct {
	Cause  string
	Detail string
}

func (e *Error) Error() string { return e.Cause + ": " + e.Detail }

func errorf(cause, format string, args ...any) error {
	return &Error{Cause: cause, Detail: fmt.Sprintf(format, args...)}
}

// Decoder reads records as config.Input describes them. It is safe for concurrent use.
type Decoder struct {
	cfg      config.Input
	registry *Registry
}

// NewDecoder fails only on invalid settings. With a nil registry, Avro is refused.
func NewDecoder(cfg config.Input, registry *Registry) (*Decoder, error) {
	if err := cfg.Validate(); err != nil {
		return nil, err
	}
	return &Decoder{cfg: cfg, registry: registry}, nil
}

// Decode reads one record's value, and keeps no reference to it. While the registry fails, a record
// that needs it waits. Every error is an *Error, unless ctx ends during that wait or it is an ErrAccess.
func (d *Decoder) Decode(ctx context.Context, value []byte) (Article, error) {
	if d.cfg.Payload == "text" {
		return d.DecodeText(value)
	}
	var object Object
	var err error
	if id, body, framed := unframe(value); framed {
		object, err = d.parseFramed(ctx, id, body)
	} else {
		object, err = d.ParseJSON(value)
	}
	if err != nil {
		return Article{}, err
	}
	return d.FromJSON(object)
}

// DecodeText reads a value that is the article's text and nothing else.
func (d *Decoder) DecodeText(value []byte) (Article, error) {
	value, err := d.admit(value)
	if err != nil {
		return Article{}, err
	}
	if schema, _, ok := unframe(value); ok {
		return Article{}, errorf(CauseUnsupportedFormat, "the value has Schema Registry framing (schema %d), but payload is text", schema)
	}
	if invalid := invalidBytes(value); 100*invalid > maxInvalidPercent*len(value) {
		return Article{}, errorf(CauseUnsupportedFormat, "the value is binary or in another encoding: %d of its %d bytes are invalid, which is over %d%%; send UTF-8",
			invalid, len(value), maxInvalidPercent)
	}
	return Article{Text: string(value)}, nil
}

// maxInvalidPercent lets Western text in a legacy encoding pass. Of random bytes, over 40% are invalid.
const maxInvalidPercent = 20

func invalidBytes(value []byte) (n int) {
	for len(value) > 0 {
		r, size := utf8.DecodeRune(value)
		if r == utf8.RuneError && size == 1 {
			n++
		}
		value = value[size:]
	}
	return n
}

// CheckSize refuses a record of size bytes if it is over the limit.
func (d *Decoder) CheckSize(size int) error {
	if size > d.cfg.MaxArticleBytes {
		return errorf(CauseTooLarge, "the record is larger than max-article-bytes, which is %d", d.cfg.MaxArticleBytes)
	}
	return nil
}

// admit makes the checks that come before any parsing, and takes off a byte-order mark.
func (d *Decoder) admit(value []byte) ([]byte, error) {
	if err := d.CheckSize(len(value)); err != nil {
		return nil, err
	}
	if bytes.HasPrefix(value, []byte("\xff\xfe")) || bytes.HasPrefix(value, []byte("\xfe\xff")) {
		return nil, errorf(CauseUnsupportedFormat, "the value is UTF-16; send UTF-8")
	}
	if bytes.HasPrefix(value, []byte("\x1f\x8b")) {
		return nil, errorf(CauseUnsupportedFormat, "the value is gzipped; use the producer's compression instead")
	}
	if bytes.HasPrefix(value, []byte("Obj\x01")) || bytes.HasPrefix(value, []byte("\xc3\x01")) {
		return nil, errorf(CauseUnsupportedFormat, "the value is an Avro file or single object; send it in Schema Registry framing")
	}
	value = bytes.TrimPrefix(value, []byte("\ufeff"))
	if len(bytes.TrimSpace(value)) == 0 {
		return nil, errorf(CauseEmpty, "the record is empty")
	}
	return value, nil
}
