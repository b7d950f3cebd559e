package consumer

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/heartbeat"
	"github.com/segmentio/kafka-go/protocol/offsetcommit"
)

// committer commits the ledger's positions in the name of its generation, which
// the broker refuses once the partitions have moved.
//
// It does not use Generation.CommitOffsets, whose one connection is never
// reopened: a blip would lose the last commit and repeat its records.
type committer struct {
	*session
	committed map[partitionID]position
}

func newCommitter(s *session) *committer { return &committer{s, s.ledger.positions()} }

func (c *committer) run(ctx context.Context) error {
	for {
		if err := sleep(ctx, c.cfg.CommitInterval); err != nil {
			return err
		}
		if err := c.commit(ctx); err != nil {
			return err
		}
	}
}

// finish makes the last commit of the session.
func (c *committer) finish() error {
	ctx, cancel := c.grace(c.owned, commitShare)
	defer cancel()
	err := c.commit(ctx)
	if err != nil {
		c.log.Warn("could not commit; the latest verdicts will be written again")
	}
	return err
}

func (c *committer) commit(ctx context.Context) error {
	return c.retrier("commit offsets").do(ctx, func() error {
		moved := c.ledger.positions()
		maps.DeleteFunc(moved, func(p partitionID, at position) bool {
			committed, ok := c.committed[p]
			return ok && committed == at
		})
		if len(moved) == 0 {
			return nil
		}
		err := c.send(ctx, moved)
		if err == nil {
			maps.Copy(c.committed, moved)
		}
		c.noticeFencing(err)
		return err
	})
}

func (c *committer) send(ctx context.Context, positions map[partitionID]position) error {
	byTopic := map[string][]offsetcommit.RequestPartition{}
	for p, at := range positions {
		byTopic[p.topic] = append(byTopic[p.topic], offsetcommit.RequestPartition{
			PartitionIndex: p.partition, CommittedOffset: at.offset, CommittedMetadata: at.topicID.note(), CommittedLeaderEpoch: -1,
		})
	}
	req := &offsetcommit.Request{GroupID: c.gen.GroupID, GenerationID: c.gen.ID, MemberID: c.gen.MemberID, RetentionTimeMs: -1}
	for topic, partitions := range byTopic {
		req.Topics = append(req.Topics, offsetcommit.RequestTopic{Name: topic, Partitions: partitions})
	}
	res, err := call[*offsetcommit.Response](ctx, c.cluster, req)
	if err != nil {
		return err
	}
	for _, t := range res.Topics {
		for _, p := range t.Partitions {
			// A deleted topic has no use for its offsets.
			if err := errorOf(p.ErrorCode); err != nil && !errors.Is(err, kafka.UnknownTopicOrPartition) {
				return fmt.Errorf("%s: %w", partitionID{t.Name, p.PartitionIndex}, err)
			}
		}
	}
	return nil
}

// keepAlive sends heartbeats through the drain. kafka-go's stop at the first
// word of a rebalance, and a drain may outlast the session timeout.
func (s *session) keepAlive(ctx context.Context, generationEnded <-chan struct{}) error {
	select {
	case <-generationEnded:
	case <-ctx.Done():
	}
	for ctx.Err() == nil {
		res, err := call[*heartbeat.Response](ctx, s.cluster, s.cluster.toCoordinator(s.gen.GroupID, &heartbeat.Request{
			GroupID: s.gen.GroupID, GenerationID: s.gen.ID, MemberID: s.gen.MemberID,
		}))
		if err == nil {
			s.noticeFencing(errorOf(res.ErrorCode))
		}
		_ = sleep(ctx, s.heartbeatInterval())
	}
	return ctx.Err()
}

func (s *session) noticeFencing(err error) {
	if errors.Is(err, kafka.IllegalGeneration) || errors.Is(err, kafka.UnknownMemberId) {
		s.log.Warn("the group went on without this worker; dropping its uncommitted work", "generation", s.gen.ID)
		s.fenced()
	}
}
