package consumer

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// unpack decompresses a batch's records one at a time: a megabyte on the wire
// can hold gigabytes. Of a record over the limit, only its place is kept.
func unpack(h batchHeader, body []byte, limit int) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		var plain io.Reader = bytes.NewReader(body)
		if compression := h.Attributes.Compression(); compression != 0 {
			codec := compression.Codec()
			if codec == nil {
				yield(Record{}, fmt.Errorf("unknown codec %d", compression))
				return
			}
			decompressor := codec.NewReader(plain)
			defer decompressor.Close()
			plain = decompressor
		}
		in := bufio.NewReader(plain)
		for i := range h.Count {
			r, err := readRecord(in, h, limit)
			if err != nil {
				yield(Record{}, fmt.Errorf("record %d of %d: %w", i+1, h.Count, err))
				return
			}
			if !yield(r, nil) {
				return
			}
		}
	}
}

func readRecord(in *bufio.Reader, h batchHeader, limit int) (Record, error) {
	size, err := binary.ReadVarint(in)
	if err != nil {
		return Record{}, err
	}
	if size < 0 {
		return Record{}, errors.New("its length is negative")
	}
	if size > int64(limit) {
		return skipRecord(in, h, size)
	}
	raw, err := readBytes(in, binary.AppendVarint(nil, size), size)
	if err != nil {
		return Record{}, err
	}
	var wire kmsg.Record
	if err := wire.ReadFrom(raw); err != nil {
		return Record{}, err
	}
	r := Record{Offset: h.BaseOffset + int64(wire.OffsetDelta), Key: wire.Key, Value: wire.Value, Time: time.UnixMilli(h.FirstTimestamp + wire.TimestampDelta64)}
	if h.Attributes&logAppendTime != 0 {
		r.Time = time.UnixMilli(h.MaxTimestamp)
	}
	for _, header := range wire.Headers {
		r.Headers = append(r.Headers, Header{Key: header.Key, Value: header.Value})
	}
	return r, nil
}

// skipRecord reads a record's offset, which follows its attributes and time.
func skipRecord(in *bufio.Reader, h batchHeader, size int64) (Record, error) {
	head, err := in.Peek(int(min(size, 1+2*binary.MaxVarintLen64)))
	if err != nil {
		return Record{}, err
	}
	fields := bytes.NewReader(head[1:])
	_, timeErr := binary.ReadVarint(fields)
	delta, offsetErr := binary.ReadVarint(fields)
	_, skipErr := io.CopyN(io.Discard, in, size)
	return Record{Offset: h.BaseOffset + delta, oversize: size}, cmp.Or(timeErr, offsetErr, skipErr)
}
