package consumer

import (
	"context"
	"errors"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/listoffsets"
)

// findStart places a cursor for which the group has no offset.
func (s *session) findStart(ctx context.Context, leader int32, c *cursor) error {
	if c.next >= 0 {
		return nil
	}
	which := kafka.FirstOffset
	// A partition that appeared since start-up holds no backlog, only news.
	if s.cfg.StartOffset == "latest" && int(c.partition) < s.atStart.partitions(c.topic) {
		which = kafka.LastOffset
	}
	offset, err := s.listOffset(ctx, leader, c.partitionID, which)
	if err == nil {
		s.ledger.seek(c.lane, offset)
	}
	return err
}

// reset moves a cursor that is outside its log to the earliest record, whatever
// start-offset says: a repeated verdict is better than a lost article.
func (s *session) reset(ctx context.Context, leader int32, c *cursor) error {
	first, err := s.listOffset(ctx, leader, c.partitionID, kafka.FirstOffset)
	if err != nil {
		return err
	}
	log := s.log.With("topic", c.topic, "partition", c.partition, "offset", c.next, "earliest", first)
	if c.next < first {
		log.Error("records expired before they were read; continuing at the earliest offset", "missed", first-c.next)
		s.metrics.offsetReset(ctx, c.partitionID, "expired")
	} else {
		log.Error("the offset is past the end of the log, which was recreated or truncated; reading it again from the earliest offset")
		s.metrics.offsetReset(ctx, c.partitionID, "past_end")
	}
	s.ledger.seek(c.lane, first)
	return nil
}

func (s *session) listOffset(ctx context.Context, leader int32, p partitionID, which int64) (int64, error) {
	res, err := call[*listoffsets.Response](ctx, s.cluster, s.cluster.to(leader, &listoffsets.Request{
		ReplicaID:      -1,
		IsolationLevel: readCommitted,
		Topics: []listoffsets.RequestTopic{{
			Topic:      p.topic,
			Partitions: []listoffsets.RequestPartition{{Partition: p.partition, CurrentLeaderEpoch: -1, Timestamp: which}},
		}},
	}))
	if err != nil {
		return 0, err
	}
	if len(res.Topics) != 1 || len(res.Topics[0].Partitions) != 1 {
		return 0, errors.New("the broker listed no offset")
	}
	answer := res.Topics[0].Partitions[0]
	if answer.ErrorCode == 0 && answer.Offset < 0 {
		return 0, kafka.OffsetNotAvailable
	}
	return answer.Offset, errorOf(answer.ErrorCode)
}
