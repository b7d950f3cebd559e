package consumer

import (
	"cmp"
	"context"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/offsetcommit"
	"github.com/segmentio/kafka-go/protocol/offsetfetch"
)

// maxOwed keeps the marks well under the 4,096 bytes that Kafka allows a commit.
const maxOwed = 100

// progress knows which letters of one partition have been sent: all before the
// offset, which stops at the first that still waits, and those that marks cover.
type progress struct {
	partitionID
	offset, end int64
	marks

	waiting bool            // this run has passed a letter that still waits
	held    map[string]bool // kinds whose mark has come to a waiting letter that Owed does not list
}

// marks is the metadata of a commit.
type marks struct {
	TopicID string           `json:"topic_id"`
	Next    map[string]int64 `json:"next,omitempty"` // by kind: the letters before it have been tried
	Owed    []int64          `json:"owed,omitempty"` // those of them that failed
}

// kind is shared by the letters that a run's settings choose or leave together.
func (l *letter) kind() string { return l.origin.topic + "/" + l.cause }

func (p *progress) sent(l *letter) bool {
	return l.Offset < p.Next[l.kind()] && !slices.Contains(p.Owed, l.Offset)
}

// note takes the outcome of each letter that was waiting, in order.
func (p *progress) note(l *letter) {
	failed := l.problem != ""
	if (failed || !l.tried) && !p.waiting {
		p.offset, p.waiting = l.Offset, true
	}
	if !l.tried {
		p.held[l.kind()] = true // its topic may appear while we run
		return
	}
	p.Owed = slices.DeleteFunc(p.Owed, func(offset int64) bool { return offset == l.Offset })
	if failed && len(p.Owed) < maxOwed {
		p.Owed = append(p.Owed, l.Offset)
	} else if failed {
		p.held[l.kind()] = true // a repeat is better than a letter forgotten
	}
	if !p.held[l.kind()] {
		p.Next[l.kind()] = max(p.Next[l.kind()], l.Offset+1)
	}
}

// advance follows the notes on all letters before next.
func (p *progress) advance(next int64) {
	if !p.waiting {
		p.offset = next
	}
	maps.DeleteFunc(p.Next, func(_ string, next int64) bool { return next <= p.offset })
	p.Owed = slices.DeleteFunc(p.Owed, func(offset int64) bool { return offset < p.offset })
}

// loadProgress returns each partition of the topic, with its end as of now.
func (r *replay) loadProgress(ctx context.Context, topic string) ([]*progress, error) {
	t := r.client.cluster.layout.Load().topics[topic]
	if len(t.leaders) == 0 {
		return nil, fmt.Errorf("topic %q does not exist; check dead-letter-topic", topic)
	}
	id := hex.EncodeToString(t.id[:])
	var partitions []*progress
	for i := range t.leaders {
		p := &progress{partitionID: partitionID{topic, int32(i)}, marks: marks{TopicID: id, Next: map[string]int64{}}, held: map[string]bool{}}
		last, err := r.lastCommit(ctx, p.partitionID)
		if err != nil {
			return nil, err
		}
		if p.end, err = r.end(ctx, p.partitionID); err != nil {
			return nil, err
		}
		// Kafka's own tools leave no marks, and then the offset stands alone.
		var saved marks
		if json.Unmarshal([]byte(last.Metadata), &saved) != nil {
			saved = marks{}
		}
		if cmp.Or(saved.TopicID, id) != id || last.CommittedOffset > p.end {
			r.client.log.Warn("the dead-letter topic was recreated or truncated; reading it from the earliest offset", "partition", i)
		} else {
			p.offset, p.Owed = max(last.CommittedOffset, 0), saved.Owed
			maps.Copy(p.Next, saved.Next)
		}
		partitions = append(partitions, p)
	}
	return partitions, nil
}

func (r *replay) lastCommit(ctx context.Context, p partitionID) (last offsetfetch.ResponsePartition, err error) {
	err = r.persist(ctx, "read the offsets of group "+r.group, func(ctx context.Context) error {
		res, err := call[*offsetfetch.Response](ctx, r.client.cluster, &offsetfetch.Request{
			GroupID: r.group, Topics: []offsetfetch.RequestTopic{{Name: p.topic, PartitionIndexes: []int32{p.partition}}},
		})
		if err != nil || kafka.Error(res.ErrorCode) == kafka.GroupIdNotFound {
			return err
		}
		for _, t := range res.Topics {
			for _, answer := range t.Partitions {
				last = answer
			}
		}
		return errorOf(cmp.Or(res.ErrorCode, last.ErrorCode))
	})
	return last, err
}

func (r *replay) commit(ctx context.Context, p *progress) error {
	if r.opts.DryRun {
		return nil
	}
	metadata, err := json.Marshal(p.marks)
	if err != nil {
		return err
	}
	return r.persist(ctx, "commit the offsets of group "+r.group, func(ctx context.Context) error {
		res, err := call[*offsetcommit.Response](ctx, r.client.cluster, &offsetcommit.Request{
			GroupID: r.group, GenerationID: -1, RetentionTimeMs: -1,
			Topics: []offsetcommit.RequestTopic{{Name: p.topic, Partitions: []offsetcommit.RequestPartition{{
				PartitionIndex: p.partition, CommittedOffset: p.offset, CommittedLeaderEpoch: -1, CommittedMetadata: string(metadata),
			}}}},
		})
		if err != nil {
			return err
		}
		for _, t := range res.Topics {
			for _, answer := range t.Partitions {
				err = cmp.Or(err, errorOf(answer.ErrorCode))
			}
		}
		return err
	})
}
