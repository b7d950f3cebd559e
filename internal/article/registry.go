package article

import (
	"encoding/binary"
	"errors"
)

// unframe takes off Schema Registry's framing: a zero byte, then the schema's id in four.
func unframe(value []byte) (schema uint32, body []byte, ok bool) {
	const header = 5
	if len(value) < header || value[0] != 0 {
		return 0, nil, false
	}
	return binary.BigEndian.Uint32(value[1:header]), value[header:], true
}

// decodeFramed reads the body of a framed record. JSON describes itself, so no registry is asked.
func (d *Decoder) decodeFramed(schema uint32, body []byte) (Article, error) {
	object, err := d.ParseJSON(body)
	if err == nil {
		return d.FromJSON(object)
	}
	if fault, ok := errors.AsType[*Error](err); ok && fault.Cause != CauseTooLarge && len(body) > 0 && body[0] != '{' {
		return Article{}, errorf(CauseUnsupportedFormat,
			"the value has Schema Registry framing (schema %d) and its body is not JSON; Avro and Protobuf are not supported", schema)
	}
	return Article{}, err
}
