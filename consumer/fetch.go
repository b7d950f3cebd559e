package consumer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/fetch"
	"golang.org/x/sync/errgroup"
)

const (
	// fetchWait is how long a broker holds a fetch that has nothing to return.
	fetchWait = 500 * time.Millisecond
	// A broker returns its first batch whole, whatever these limits. Small ones
	// make the partitions take turns, and keep little outside the ledger.
	fetchBytes          = 1 << 20
	fetchPartitionBytes = 256 << 10

	// A partition that has its share of the queue keeps the others of its broker
	// waiting for sharePatience. Then it sits out, and is looked at every crowdedWait.
	sharePatience = 250 * time.Millisecond
	crowdedWait   = 50 * time.Millisecond

	readCommitted = 1
)

var errLeaderMoved = errors.New("a partition's leader has moved")

// cursor reads one partition. One goroutine at a time holds it, and only that
// one changes the lane's next offset.
type cursor struct {
	*lane
	epoch   *int32 // of the leader that is asked, if known
	retry   *retrier
	retryAt time.Time // a failing partition sits out, so as not to slow the rest
}

// fetch fills the ledger, with one long poll per broker.
func (s *session) fetch(ctx context.Context) error {
	if err := s.recall(ctx); err != nil {
		return err
	}
	var cursors []*cursor
	for _, l := range s.ledger.lanes {
		cursors = append(cursors, &cursor{lane: l, retry: s.retrier("read " + l.String())})
	}
	for {
		byLeader := map[int32][]*cursor{}
		l := s.cluster.layout.Load()
		for _, c := range cursors {
			leader := l.leader(c.partitionID)
			byLeader[leader] = append(byLeader[leader], c)
		}
		polls, ctx := errgroup.WithContext(ctx)
		for leader, cursors := range byLeader {
			polls.Go(func() error { return s.poll(ctx, leader, cursors) })
		}
		if err := polls.Wait(); !errors.Is(err, errLeaderMoved) {
			return err
		}
	}
}

// poll reads the cursors for as long as one broker leads them all.
func (s *session) poll(ctx context.Context, leader int32, cursors []*cursor) error {
	for {
		l, now, wait := s.cluster.layout.Load(), time.Now(), fetchWait
		var due []*cursor
		for _, c := range cursors {
			switch {
			case l.leader(c.partitionID) != leader:
				return errLeaderMoved
			case c.retryAt.After(now):
				wait = min(wait, c.retryAt.Sub(now))
			case s.ledger.crowded(c.lane):
				wait = min(wait, crowdedWait)
			default:
				c.epoch = l.epoch(c.partitionID)
				due = append(due, c)
			}
		}
		if len(due) == 0 {
			if err := sleep(ctx, wait); err != nil {
				return err
			}
			continue
		}

		failures := s.read(ctx, leader, due, wait)
		if err := ctx.Err(); err != nil {
			return err
		}
		for _, c := range due {
			if failures[c] == nil {
				c.retry.succeeded()
				continue
			}
			delay, err := c.retry.failed(failures[c])
			if err != nil {
				return err
			}
			c.retryAt = time.Now().Add(delay)
		}
		if len(failures) > 0 {
			s.cluster.relocate(ctx)
		}
		// The broker fills its answer in the order asked, so another goes first.
		cursors = append(cursors[1:], cursors[0])
	}
}

// read makes one fetch, admits what it brings, and returns who failed and why.
func (s *session) read(ctx context.Context, leader int32, cursors []*cursor, wait time.Duration) map[*cursor]error {
	failures := map[*cursor]error{}
	cursors = slices.DeleteFunc(slices.Clone(cursors), func(c *cursor) bool {
		if leader == noLeader {
			failures[c] = kafka.LeaderNotAvailable
		} else if err := s.place(ctx, leader, c); err != nil {
			failures[c] = err
		}
		return failures[c] != nil
	})
	if len(cursors) == 0 {
		return failures
	}

	res, err := call[*fetchResponse](ctx, s.cluster, rawFetch{s.cluster.to(leader, fetchRequest(cursors, wait))})
	fetched := time.Now()
	var answers map[partitionID]*fetchedPartition
	if err == nil {
		answers, err = res.byPartition(), errorOf(res.ErrorCode)
	}
	for _, c := range cursors {
		if err != nil {
			failures[c] = err
		} else if answer := answers[c.partitionID]; answer != nil { // a throttled answer is empty
			if err := s.take(ctx, leader, c, answer, fetched); err != nil {
				failures[c] = err
			}
		}
	}
	return failures
}

func fetchRequest(cursors []*cursor, wait time.Duration) *fetch.Request {
	req := &fetch.Request{
		ReplicaID:      -1,
		MaxWaitTime:    int32(wait.Milliseconds()),
		MinBytes:       1,
		MaxBytes:       fetchBytes,
		IsolationLevel: readCommitted,
		SessionEpoch:   -1, // no fetch session
	}
	for _, c := range cursors {
		if n := len(req.Topics); n == 0 || req.Topics[n-1].Topic != c.topic {
			req.Topics = append(req.Topics, fetch.RequestTopic{Topic: c.topic})
		}
		t := &req.Topics[len(req.Topics)-1]
		// With the epoch, a deposed leader that has yet to hear of it refuses the
		// fetch. Without, it would say that our offset is past the log's end.
		epoch := noEpoch
		if c.epoch != nil {
			epoch = *c.epoch
		}
		t.Partitions = append(t.Partitions, fetch.RequestPartition{
			Partition:          c.partition,
			CurrentLeaderEpoch: epoch,
			FetchOffset:        c.next,
			LogStartOffset:     -1,
			PartitionMaxBytes:  fetchPartitionBytes,
		})
	}
	return req
}

// take admits the records of one partition's answer.
func (s *session) take(ctx context.Context, leader int32, c *cursor, answer *fetchedPartition, fetched time.Time) error {
	if kafka.Error(answer.ErrorCode) == kafka.OffsetOutOfRange {
		return s.reset(ctx, leader, c)
	}
	if err := errorOf(answer.ErrorCode); err != nil {
		return err
	}
	s.ledger.setEnd(c.lane, answer.HighWatermark)
	for b, err := range answer.batchesWithin(s.cfg.MaxRecordBytes) {
		if err != nil {
			return fmt.Errorf("offset %d: %w", c.next, err)
		}
		for _, r := range b.records {
			switch {
			case r.Offset < c.next: // a batch comes whole, even if we start inside it
			case r.Value == nil && r.oversize == 0:
				s.metrics.tombstone(ctx, c.partitionID)
				s.ledger.seek(c.lane, r.Offset+1)
			case !s.ledger.awaitShare(ctx, c.lane, sharePatience):
				return nil // the rest is fetched again
			default:
				r.Topic, r.Partition = c.topic, int(c.partition)
				if err := s.ledger.admit(ctx, c.lane, r, fetched); err != nil {
					return err
				}
			}
		}
		s.ledger.seek(c.lane, max(c.next, b.next))
	}
	return nil
}
