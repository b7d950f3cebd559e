package consumer

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"iter"
	"math"
	"slices"

	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/fetch"
)

// rawFetch is a fetch whose record batches stay undecoded. kafka-go's decoding
// of a whole response forgets where a compacted batch ends, hides a corrupt
// batch behind a sound one, and decompresses everything at once.
type rawFetch struct{ *addressed }

func (f rawFetch) RawExchange(rw io.ReadWriter) (protocol.Message, error) {
	if err := protocol.WriteRequest(rw, f.version, 0, f.clientID, f.Message); err != nil {
		return nil, err
	}
	body, err := readResponse(rw)
	if err != nil {
		return nil, err
	}
	res := new(fetchResponse)
	return res, protocol.Unmarshal(body, f.version, res)
}

// fetchResponse is fetch.Response from version 4, the first with transactions.
type fetchResponse struct {
	ThrottleTimeMs int32 `kafka:"min=v4,max=v11"`
	ErrorCode      int16 `kafka:"min=v7,max=v11"`
	SessionID      int32 `kafka:"min=v7,max=v11"`
	Topics         []struct {
		Topic      string             `kafka:"min=v4,max=v11"`
		Partitions []fetchedPartition `kafka:"min=v4,max=v11"`
	} `kafka:"min=v4,max=v11"`
}

type fetchedPartition struct {
	Partition            int32                       `kafka:"min=v4,max=v11"`
	ErrorCode            int16                       `kafka:"min=v4,max=v11"`
	HighWatermark        int64                       `kafka:"min=v4,max=v11"`
	LastStableOffset     int64                       `kafka:"min=v4,max=v11"`
	LogStartOffset       int64                       `kafka:"min=v5,max=v11"`
	Aborted              []fetch.ResponseTransaction `kafka:"min=v4,max=v11"`
	PreferredReadReplica int32                       `kafka:"min=v11,max=v11"`
	Batches              []byte                      `kafka:"min=v4,max=v11"`
}

func (*fetchResponse) ApiKey() protocol.ApiKey { return protocol.Fetch } //nolint:revive // kafka-go's name

func (r *fetchResponse) byPartition() map[partitionID]*fetchedPartition {
	answers := map[partitionID]*fetchedPartition{}
	for _, t := range r.Topics {
		for i, p := range t.Partitions {
			answers[partitionID{t.Topic, p.Partition}] = &t.Partitions[i]
		}
	}
	return answers
}

// batchHeader is the fixed start of a record batch, as it is on the wire.
type batchHeader struct {
	BaseOffset      int64
	Length          uint32 // of all that follows this field
	LeaderEpoch     int32
	Magic           int8
	CRC             uint32 // of all that follows this field
	Attributes      protocol.Attributes
	LastOffsetDelta int32
	FirstTimestamp  int64
	MaxTimestamp    int64
	ProducerID      int64
	ProducerEpoch   int16
	BaseSequence    int32
	Count           int32
}

const (
	afterLength = 12
	afterCRC    = 21

	logAppendTime protocol.Attributes = 1 << 3
	abortMarker                       = 0
)

var (
	errUnreadable = errors.New("unreadable record batch")
	castagnoli    = crc32.MakeTable(crc32.Castagnoli)
)

// batch is what a reader of committed records sees of a record batch, or of a
// part of one.
type batch struct {
	records []Record
	next    int64 // the offset after it, even if compaction took its last records
}

// batches is for a reader that needs every record whole.
func (p *fetchedPartition) batches() iter.Seq2[batch, error] { return p.batchesWithin(math.MaxInt) }

// batchesWithin decodes the whole batches a record at a time, and marks those
// larger than limit as oversize. Transaction markers and aborted batches come
// without records.
func (p *fetchedPartition) batchesWithin(limit int) iter.Seq2[batch, error] {
	return func(yield func(batch, error) bool) {
		aborts := newAborts(p.Aborted)
		for rest := p.Batches; len(rest) >= afterLength; {
			size := afterLength + int(binary.BigEndian.Uint32(rest[afterLength-4:]))
			if size > len(rest) {
				return // cut off by the size limit; the next fetch starts with it
			}
			more, err := decodeBatch(rest[:size], aborts, limit, func(b batch) bool { return yield(b, nil) })
			if err != nil {
				yield(batch{}, fmt.Errorf("%w: %w", errUnreadable, err))
			}
			if !more {
				return
			}
			rest = rest[size:]
		}
	}
}

// decodeBatch reports whether it reached the batch's end and yield wants more.
func decodeBatch(raw []byte, aborts *aborts, limit int, yield func(batch) bool) (bool, error) {
	var h batchHeader
	headerSize, err := binary.Decode(raw, binary.BigEndian, &h)
	if err != nil || h.Magic != 2 {
		return false, errors.New("not in the format that Kafka has written since 0.11")
	}
	if crc32.Checksum(raw[afterCRC:], castagnoli) != h.CRC {
		return false, errors.New("its checksum does not match")
	}
	end := batch{next: h.BaseOffset + int64(h.LastOffsetDelta) + 1}
	aborted := aborts.covers(h.ProducerID, end.next-1) && h.Attributes.Transactional()
	if aborted && !h.Attributes.Control() {
		return yield(end), nil
	}
	for r, err := range unpack(h, raw[headerSize:], limit) {
		switch {
		case err != nil:
			return false, err
		case !h.Attributes.Control():
			if !yield(batch{[]Record{r}, r.Offset + 1}) {
				return false, nil
			}
		case len(r.Key) >= 4 && binary.BigEndian.Uint16(r.Key[2:]) == abortMarker:
			aborts.end(h.ProducerID)
		}
	}
	return yield(end), nil
}

// aborts follows the aborted transactions of one answer, in offset order. Each
// runs from its first offset to its producer's next abort marker.
type aborts struct {
	ahead []fetch.ResponseTransaction
	open  map[int64]bool
}

func newAborts(aborted []fetch.ResponseTransaction) *aborts {
	ahead := slices.SortedFunc(slices.Values(aborted), func(a, b fetch.ResponseTransaction) int {
		return cmp.Compare(a.FirstOffset, b.FirstOffset)
	})
	return &aborts{ahead, map[int64]bool{}}
}

func (a *aborts) covers(producer, offset int64) bool {
	for ; len(a.ahead) > 0 && a.ahead[0].FirstOffset <= offset; a.ahead = a.ahead[1:] {
		a.open[a.ahead[0].ProducerID] = true
	}
	return a.open[producer]
}

func (a *aborts) end(producer int64) { delete(a.open, producer) }
