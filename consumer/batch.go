package consumer

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"iter"
	"slices"
	"time"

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

// batch is what a reader of committed records sees of a record batch.
type batch struct {
	records []Record
	next    int64 // the offset after it, even if compaction took its last records
}

// batches decodes the whole batches one by one. Transaction markers and aborted
// batches come without records.
func (p *fetchedPartition) batches() iter.Seq2[batch, error] {
	return func(yield func(batch, error) bool) {
		aborts := newAborts(p.Aborted)
		for rest := p.Batches; len(rest) >= afterLength; {
			size := afterLength + int(binary.BigEndian.Uint32(rest[afterLength-4:]))
			if size > len(rest) {
				return // cut off by the size limit; the next fetch starts with it
			}
			b, err := decodeBatch(rest[:size], aborts)
			if err != nil {
				yield(batch{}, fmt.Errorf("%w: %w", errUnreadable, err))
				return
			}
			if !yield(b, nil) {
				return
			}
			rest = rest[size:]
		}
	}
}

func decodeBatch(raw []byte, aborts *aborts) (batch, error) {
	var h batchHeader
	if _, err := binary.Decode(raw, binary.BigEndian, &h); err != nil || h.Magic != 2 {
		return batch{}, errors.New("not in the format that Kafka has written since 0.11")
	}
	if crc32.Checksum(raw[afterCRC:], castagnoli) != h.CRC {
		return batch{}, errors.New("its checksum does not match")
	}
	b := batch{next: h.BaseOffset + int64(h.LastOffsetDelta) + 1}
	aborted := aborts.covers(h.ProducerID, b.next-1) && h.Attributes.Transactional()
	if h.Count <= 0 || aborted && !h.Attributes.Control() {
		return b, nil
	}
	records, err := decodeRecords(raw, h)
	if err != nil {
		return batch{}, err
	}
	if !h.Attributes.Control() {
		b.records = records
	} else if key := records[0].Key; len(key) >= 4 && binary.BigEndian.Uint16(key[2:]) == abortMarker {
		aborts.end(h.ProducerID)
	}
	return b, nil
}

func decodeRecords(raw []byte, h batchHeader) ([]Record, error) {
	var set protocol.RecordSet
	sized := append(binary.BigEndian.AppendUint32(make([]byte, 0, 4+len(raw)), uint32(len(raw))), raw...)
	if _, err := set.ReadFrom(bytes.NewBuffer(sized)); err != nil {
		return nil, err
	}
	stream, ok := set.Records.(*protocol.RecordStream)
	if !ok {
		return nil, errors.New("it holds no records")
	}
	var records []Record
	for range h.Count {
		r, err := stream.Records[0].ReadRecord() // the stream itself would skip a marker
		if err != nil {
			return nil, fmt.Errorf("record %d of %d: %w", len(records)+1, h.Count, err)
		}
		key, keyErr := readAndRelease(r.Key)
		value, valueErr := readAndRelease(r.Value)
		if err := cmp.Or(keyErr, valueErr); err != nil {
			return nil, err
		}
		if h.Attributes&logAppendTime != 0 {
			r.Time = time.UnixMilli(h.MaxTimestamp)
		}
		records = append(records, Record{Offset: r.Offset, Key: key, Value: value, Headers: r.Headers, Time: r.Time})
	}
	return records, nil
}

// readAndRelease keeps null and empty apart.
func readAndRelease(b protocol.Bytes) ([]byte, error) {
	if b == nil {
		return nil, nil
	}
	defer b.Close()
	return protocol.ReadAll(b)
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
