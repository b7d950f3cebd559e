package consumer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/compress"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/produce"
	"golang.org/x/sync/errgroup"
)

const (
	acksAll = -1
	// replicationTimeout ends before requestTimeout, so that the broker answers.
	replicationTimeout = 10 * time.Second
	// maxBatchBytes is well under Kafka's default max.message.bytes.
	maxBatchBytes = 512 << 10
)

var codecs = map[string]compress.Compression{
	"none": compress.None, "gzip": compress.Gzip, "snappy": compress.Snappy, "lz4": compress.Lz4, "zstd": compress.Zstd,
}

// produce writes the next batch of each partition, and returns the messages that
// remain, in order. A partition never has two batches in flight, and what it
// acknowledged is never sent again, whatever became of the other partitions.
func (s *session) produce(ctx context.Context, topic string, messages []*message) ([]*message, error) {
	l := s.cluster.layout.Load()
	if l.partitions(topic) == 0 {
		return messages, errors.New("the topic does not exist; create it")
	}
	var (
		requests errgroup.Group // no shared context: a cancelled write may be repeated
		batches  = map[int32]map[int32][]*message{}
	)
	for partition, queue := range route(messages, l.partitions(topic)) {
		leader := l.leader(partitionID{topic, partition})
		if batches[leader] == nil {
			batches[leader] = map[int32][]*message{}
		}
		batches[leader][partition] = nextBatch(queue)
	}
	for leader, batches := range batches {
		requests.Go(func() error { return s.produceTo(ctx, leader, topic, batches) })
	}
	err := requests.Wait()
	return slices.DeleteFunc(messages, func(m *message) bool { return m.settled }), err
}

// route partitions by key as Java's producer does. Records without a key follow
// their input partition, which keeps them in order.
func route(messages []*message, partitions int) map[int32][]*message {
	ids := make([]int, partitions)
	for i := range ids {
		ids[i] = i
	}
	queues := map[int32][]*message{}
	for _, m := range messages {
		p := m.job.Partition % partitions
		if m.key != nil {
			p = kafka.Murmur2Balancer{}.Balance(kafka.Message{Key: m.key}, ids...)
		}
		queues[int32(p)] = append(queues[int32(p)], m)
	}
	return queues
}

func nextBatch(queue []*message) []*message {
	if queue[0].squeezed {
		return queue[:1]
	}
	queue = queue[:min(len(queue), cmp.Or(queue[0].limit, len(queue)))]
	size := 0
	for i, m := range queue {
		if size += sizeOf(m.key, m.value, m.headers); size > maxBatchBytes && i > 0 {
			return queue[:i]
		}
	}
	return queue
}

// produceTo sends one request, with a batch for each partition.
func (s *session) produceTo(ctx context.Context, leader int32, topic string, batches map[int32][]*message) error {
	if leader == noLeader {
		return kafka.LeaderNotAvailable
	}
	t := produce.RequestTopic{Topic: topic}
	for partition, batch := range batches {
		t.Partitions = append(t.Partitions, produce.RequestPartition{Partition: partition, RecordSet: s.recordSet(batch)})
	}
	res, err := call[*produce.Response](ctx, s.cluster, s.cluster.to(leader, &produce.Request{
		Acks:    acksAll,
		Timeout: int32(replicationTimeout.Milliseconds()),
		Topics:  []produce.RequestTopic{t},
	}))
	if err != nil {
		return err
	}
	for _, t := range res.Topics {
		for _, p := range t.Partitions {
			if batch, ok := batches[p.Partition]; ok {
				delete(batches, p.Partition)
				if failure := acknowledge(topic, batch, errorOf(p.ErrorCode)); failure != nil {
					err = fmt.Errorf("partition %d: %w", p.Partition, failure)
				}
			}
		}
	}
	if err == nil && len(batches) > 0 {
		return errors.New("the broker did not answer for every partition")
	}
	return err
}

func (s *session) recordSet(batch []*message) protocol.RecordSet {
	records := make([]protocol.Record, len(batch))
	for i, m := range batch {
		records[i] = protocol.Record{Key: protocol.NewBytes(m.key), Value: protocol.NewBytes(m.value), Headers: m.headers}
	}
	codec := codecs[s.cfg.Compression]
	if batch[0].squeezed {
		codec = compress.Gzip // dense, and every client reads it
	}
	return protocol.RecordSet{Version: 2, Attributes: protocol.Attributes(codec), Records: protocol.NewRecordReader(records...)}
}

// acknowledge applies a partition's answer to its batch. A batch that is refused
// for its content is halved until the message at fault is alone.
func acknowledge(topic string, batch []*message, answer error) error {
	switch {
	case answer == nil:
		for _, m := range batch {
			m.settled = true
		}
	case !tooLarge(answer) && !errors.Is(answer, kafka.InvalidRecord):
		return answer
	case len(batch) == 1:
		return batch[0].refused(topic, answer)
	default:
		for _, m := range batch {
			m.limit = len(batch) / 2
		}
	}
	return nil
}

func tooLarge(err error) bool {
	return errors.Is(err, kafka.MessageSizeTooLarge) || errors.Is(err, kafka.RecordListTooLarge)
}
