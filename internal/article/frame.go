package article

import (
	"bytes"
	"context"
	"encoding/binary"
)

// unframe takes off Schema Registry's framing: a zero byte, then the schema's id in four.
func unframe(value []byte) (id uint32, body []byte, ok bool) {
	const header = 5
	if len(value) < header || value[0] != 0 {
		return 0, nil, false
	}
	return binary.BigEndian.Uint32(value[1:header]), value[header:], true
}

// parseFramed reads the body of a framed record. A JSON object describes itself, so it needs no registry.
func (d *Decoder) parseFramed(ctx context.Context, id uint32, body []byte) (Object, error) {
	if err := d.CheckSize(len(body)); err != nil {
		return Object{}, err
	}
	object, notJSON := d.ParseJSON(body)
	switch {
	case notJSON == nil:
		return object, nil
	case d.registry == nil && (len(body) == 0 || bytes.HasPrefix(body, []byte(`{"`))):
		return Object{}, notJSON
	case d.registry == nil:
		// Waiting would let one stray record stop a worker that has no use for a registry.
		return Object{}, errorf(CauseNoRegistry,
			"the value has Schema Registry framing (schema %d) and is not JSON; to read Avro, set registry-url and replay the record", id)
	}
	writer, err := d.registry.schema(ctx, id)
	if err != nil {
		return Object{}, err
	}
	if writer == nil {
		return Object{}, notJSON
	}
	return writer.parse(body, d.cfg)
}
