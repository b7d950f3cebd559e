package consumer

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"strings"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/listoffsets"
	"github.com/segmentio/kafka-go/protocol/offsetfetch"
)

// notePrefix starts the metadata of a commit, which goes on with the topic's id.
const notePrefix = "topic-id="

// note spells the id as Kafka's tools do.
func (id topicID) note() string {
	if id == (topicID{}) {
		return ""
	}
	return notePrefix + base64.RawURLEncoding.EncodeToString(id[:])
}

// notedID is zero for a commit by anyone else, such as an operator's reset.
func notedID(note string) topicID {
	text, ours := strings.CutPrefix(note, notePrefix)
	id, err := base64.RawURLEncoding.DecodeString(text)
	if !ours || err != nil || len(id) != len(topicID{}) {
		return topicID{}
	}
	return topicID(id)
}

// recall learns which topic each lane's offset belongs to, from the metadata of
// its commit, which kafka-go does not read; and which topics the group has begun.
func (s *session) recall(ctx context.Context) error {
	partitions := map[string][]int32{}
	for _, l := range s.ledger.lanes {
		// Other members' partitions too.
		known := partitions[l.topic]
		for len(known) < max(int(l.partition)+1, s.cluster.layout.Load().partitions(l.topic)) {
			known = append(known, int32(len(known)))
		}
		partitions[l.topic] = known
	}
	if len(partitions) == 0 {
		return nil
	}
	req := &offsetfetch.Request{GroupID: s.gen.GroupID}
	for topic, indexes := range partitions {
		req.Topics = append(req.Topics, offsetfetch.RequestTopic{Name: topic, PartitionIndexes: indexes})
	}
	noted := map[partitionID]topicID{}
	err := s.retrier("read the group's offsets").do(ctx, func() error {
		res, err := call[*offsetfetch.Response](ctx, s.cluster, req)
		if err != nil {
			return err
		}
		err = errorOf(res.ErrorCode)
		for _, t := range res.Topics {
			for _, p := range t.Partitions {
				noted[partitionID{t.Name, p.PartitionIndex}] = notedID(p.Metadata)
				s.begun[t.Name] = s.begun[t.Name] || p.CommittedOffset >= 0
				err = cmp.Or(err, errorOf(p.ErrorCode))
			}
		}
		return err
	})
	if err != nil {
		return err
	}
	// An older layout could lack the id that the last owner committed.
	now, err := s.freshLayout(ctx)
	if err != nil {
		return err
	}
	for _, l := range s.ledger.lanes {
		s.ledger.move(l, position{l.next, cmp.Or(noted[l.partitionID], now.topics[l.topic].id)})
	}
	return nil
}

// place gives a cursor an offset if the group has none for it, or if its offset
// belongs to a topic that has since been replaced.
func (s *session) place(ctx context.Context, leader int32, c *cursor) error {
	id, recreated := s.identify(c)
	if recreated {
		return s.reset(ctx, leader, c)
	}
	if c.next >= 0 {
		return nil
	}
	first, err := s.listOffset(ctx, leader, c.partitionID, kafka.FirstOffset)
	if err != nil {
		return err
	}
	start := first
	if s.skipsBacklog(c.partitionID, id) {
		if start, err = s.listOffset(ctx, leader, c.partitionID, kafka.LastOffset); err != nil {
			return err
		}
	}
	if start > first {
		s.log.Warn("skipping the backlog, as start-offset is latest and the group is new to the topic",
			"topic", c.topic, "partition", c.partition, "earliest", first, "offset", start, "skipped", start-first)
	}
	s.ledger.seek(c.lane, start)
	return nil
}

// skipsBacklog is false for a partition that may hold news: one of a topic that
// the group has begun, or that appeared since start-up. A worker that joins just
// after another's first commit thus reads too much, never too little.
func (s *session) skipsBacklog(p partitionID, id topicID) bool {
	return s.cfg.StartOffset == "latest" && !s.begun[p.topic] &&
		id == s.atStart.topics[p.topic].id && int(p.partition) < s.atStart.partitions(p.topic)
}

// identify returns the id of the cursor's topic, and whether it has changed.
func (s *session) identify(c *cursor) (id topicID, recreated bool) {
	id = cmp.Or(s.cluster.layout.Load().topics[c.topic].id, c.topicID)
	return id, id != c.topicID && c.topicID != topicID{}
}

// reset moves a cursor that has lost its place to the earliest record, whatever
// start-offset says: a repeated verdict is better than a lost article.
func (s *session) reset(ctx context.Context, leader int32, c *cursor) error {
	first, err := s.listOffset(ctx, leader, c.partitionID, kafka.FirstOffset)
	if err != nil {
		return err
	}
	s.cluster.relocate(ctx) // a new id noticed only later would reset it twice
	id, recreated := s.identify(c)
	log := s.log.With("topic", c.topic, "partition", c.partition, "offset", c.next, "earliest", first)
	switch {
	case recreated:
		log.Error("the topic was recreated; reading it from the earliest offset")
		s.metrics.offsetReset(ctx, c.partitionID, "recreated")
	case c.next < first:
		log.Error("records expired before they were read; continuing at the earliest offset", "missed", first-c.next)
		s.metrics.offsetReset(ctx, c.partitionID, "expired")
	default:
		log.Error("the offset is past the end of the log, which was recreated or truncated; reading it again from the earliest offset")
		s.metrics.offsetReset(ctx, c.partitionID, "past_end")
	}
	s.ledger.move(c.lane, position{first, id})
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
