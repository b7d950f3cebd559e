package consumer

import (
	"bytes"
	"runtime"
	"testing"

	"github.com/segmentio/kafka-go/compress"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// packed returns the body of a batch of equal records.
func packed(t testing.TB, codec compress.Compression, count int32, value []byte) (batchHeader, []byte) {
	var body bytes.Buffer
	w := codec.Codec().NewWriter(&body)
	for i := range count {
		record := kmsg.Record{OffsetDelta: i, Value: value}
		record.Length = int32(len(record.AppendTo(nil)) - 1)
		_, err := w.Write(record.AppendTo(nil))
		require.NoError(t, err)
	}
	require.NoError(t, w.Close())
	return batchHeader{Attributes: protocol.Attributes(codec), Count: count}, body.Bytes()
}

// It measures the heap, so it is not parallel.
func TestBatchIsNeverHeldDecompressed(t *testing.T) {
	const count, size = 128, 1 << 20
	heap := func() int64 {
		var m runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&m)
		return int64(m.HeapAlloc)
	}
	for _, codec := range []compress.Compression{compress.Gzip, compress.Snappy, compress.Lz4, compress.Zstd} {
		h, body := packed(t, codec, count, make([]byte, size))
		before, next := heap(), int64(0)
		for r, err := range unpack(h, body, 2*size) {
			require.NoError(t, err)
			require.Equal(t, next, r.Offset)
			require.Len(t, r.Value, size)
			if next++; next == count/2 {
				assert.Less(t, heap()-before, int64(count*size/4), codec)
			}
		}
		assert.EqualValues(t, count, next)
	}
}

// A batch yields all the records that it claims, or an error.
func FuzzUnpack(f *testing.F) {
	h, body := packed(f, compress.Gzip, 3, []byte("article"))
	f.Add(uint8(h.Attributes), uint8(h.Count), body)
	f.Add(uint8(h.Attributes), uint8(h.Count+1), body)
	f.Add(uint8(0), uint8(1), []byte{0xfe, 0xff, 0xff, 0xff, 0x0f, 0, 0, 0})
	f.Fuzz(func(t *testing.T, attributes, count uint8, body []byte) {
		read := 0
		for r, err := range unpack(batchHeader{Attributes: protocol.Attributes(attributes), Count: int32(count)}, body, 64) {
			if err != nil {
				return
			}
			require.LessOrEqual(t, sizeOf(r.Key, r.Value, r.Headers), 64)
			read++
		}
		require.EqualValues(t, count, read)
	})
}
