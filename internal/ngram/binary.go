package ngram

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
)

const formatVersion = 1

var magic = [4]byte{'B', 'Y', 'N', 'G'}

// header opens a stored model. The sections follow it, little-endian.
type header struct {
	Magic               [4]byte
	Version, Generators uint32
}

// sections lists what is stored after the header, in order.
func (m *Model) sections() []any {
	return []any{
		m.words[:],
		&m.detection.scale, m.detection.bias, m.detection.weights,
		&m.attribution.scale, m.attribution.bias, m.attribution.weights,
	}
}

// MarshalBinary implements encoding.BinaryMarshaler.
func (m *Model) MarshalBinary() ([]byte, error) {
	var buf bytes.Buffer
	h := header{magic, formatVersion, uint32(m.Generators())}
	for _, section := range append([]any{h}, m.sections()...) {
		if err := binary.Write(&buf, binary.LittleEndian, section); err != nil {
			return nil, fmt.Errorf("n-gram model: %w", err)
		}
	}
	return buf.Bytes(), nil
}

// UnmarshalBinary implements encoding.BinaryUnmarshaler. After an error, the
// model is unchanged.
func (m *Model) UnmarshalBinary(data []byte) error {
	r := bytes.NewReader(data)
	var h header
	if err := binary.Read(r, binary.LittleEndian, &h); err != nil || h.Magic != magic {
		return errors.New("not an n-gram model")
	}
	if h.Version != formatVersion {
		return fmt.Errorf("n-gram model has format %d; this build reads format %d", h.Version, formatVersion)
	}
	// Checked first, so that a corrupt count cannot ask for much memory.
	if int64(h.Generators) > int64(len(data)/attributionBuckets) {
		return fmt.Errorf("n-gram model of %d bytes is too short for %d generators", len(data), h.Generators)
	}
	read := &Model{detection: newHead(1, buckets), attribution: newHead(int(h.Generators), attributionBuckets)}
	for _, section := range read.sections() {
		if err := binary.Read(r, binary.LittleEndian, section); err != nil {
			return fmt.Errorf("n-gram model is cut short: %w", err)
		}
	}
	if r.Len() > 0 {
		return fmt.Errorf("n-gram model has %d bytes too many", r.Len())
	}
	if !read.detection.finite() || !read.attribution.finite() {
		return errors.New("n-gram model holds a number that is not finite")
	}
	*m = *read
	return nil
}

func newHead(width, rows int) head {
	return head{bias: make([]float32, width), weights: make([]int8, width*rows)}
}

func (h head) finite() bool {
	sum := float64(h.scale)
	for _, b := range h.bias {
		sum += float64(b)
	}
	return !math.IsNaN(sum) && !math.IsInf(sum, 0)
}
