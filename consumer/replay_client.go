package consumer

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"slices"

	"github.com/segmentio/kafka-go"

	"byline/config"
)

// connect makes the worker's start-up check, as a worker whose input is the
// dead-letter topic and that knows nothing of the verdict topics.
func (r *replay) connect(ctx context.Context, cfg config.Kafka, log *slog.Logger) error {
	cluster, err := newCluster(cfg)
	if err != nil {
		return err
	}
	cluster.transport.MetadataTopics = append(slices.Clone(cfg.InputTopics), cfg.DeadLetterTopic)
	cfg.InputTopics, cfg.DeadLetterTopic = []string{cfg.DeadLetterTopic}, ""
	r.client = &session{membership: &membership{worker: &worker{cfg: cfg, log: log, cluster: cluster}}}
	if err = r.client.check(ctx); err != nil {
		cluster.close()
	}
	return replayRights(err)
}

// replayRights replaces the worker's remedy, which has reading and writing the other way round.
func replayRights(err error) error {
	if errors.Is(err, kafka.TopicAuthorizationFailed) {
		return fmt.Errorf("%w; grant this principal Read on the dead-letter topic, and Read and Write on the input topics", kafka.TopicAuthorizationFailed)
	}
	return err
}

// persist retries until the stall timeout.
func (r *replay) persist(ctx context.Context, operation string, attempt func(context.Context) error) error {
	patience, cancel := context.WithTimeout(ctx, r.client.cfg.StallTimeout)
	defer cancel()
	retry := r.client.retrier(operation)
	err := retry.do(patience, func() error {
		err := attempt(patience)
		if err != nil {
			r.client.cluster.relocate(patience)
		}
		return err
	})
	if err != nil && ctx.Err() == nil && patience.Err() != nil {
		return fmt.Errorf("cannot %s within stall-timeout (%s): %w", operation, r.client.cfg.StallTimeout, retry.last)
	}
	return replayRights(err)
}

// withLeader persists in a request to a partition's leader.
func (r *replay) withLeader(ctx context.Context, verb string, p partitionID, attempt func(context.Context, int32) error) error {
	return r.persist(ctx, verb+" "+p.String(), func(ctx context.Context) error {
		leader := r.client.cluster.layout.Load().leader(p)
		if leader == noLeader {
			return kafka.LeaderNotAvailable
		}
		return attempt(ctx, leader)
	})
}

func (r *replay) end(ctx context.Context, p partitionID) (end int64, err error) {
	err = r.withLeader(ctx, "find the end of", p, func(ctx context.Context, leader int32) (err error) {
		end, err = r.client.listOffset(ctx, leader, p, kafka.LastOffset)
		return err
	})
	return end, err
}

// records yields the committed records from next up to end that have not expired.
func (r *replay) records(ctx context.Context, p partitionID, next, end int64) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		for next < end {
			var b batch
			err := r.withLeader(ctx, "read", p, func(ctx context.Context, leader int32) (err error) {
				b, err = r.read(ctx, leader, p, next)
				return err
			})
			if err != nil {
				yield(Record{}, err)
				return
			}
			for _, record := range b.records {
				record.Topic, record.Partition = p.topic, int(p.partition)
				if record.Offset < end && !yield(record, nil) {
					return
				}
			}
			next = b.next
		}
	}
}

// read makes one fetch, which gets past offset or fails.
func (r *replay) read(ctx context.Context, leader int32, p partitionID, offset int64) (all batch, err error) {
	req := fetchRequest([]*cursor{{lane: &lane{partitionID: p, next: offset}}}, fetchWait)
	res, err := call[*fetchResponse](ctx, r.client.cluster, rawFetch{r.client.cluster.to(leader, req)})
	if err != nil {
		return all, err
	}
	answer := res.byPartition()[p]
	switch {
	case answer == nil: // throttled, or refused as a whole
		err = errorOf(res.ErrorCode)
	case kafka.Error(answer.ErrorCode) == kafka.OffsetOutOfRange:
		all.next, err = r.client.listOffset(ctx, leader, p, kafka.FirstOffset)
	case answer.ErrorCode != 0:
		err = errorOf(answer.ErrorCode)
	default:
		size := 0
		for b, err := range answer.batches() {
			if err != nil {
				return all, fmt.Errorf("offset %d: %w", offset, err)
			}
			if b.next <= offset { // a batch comes whole, even if we start inside it
				continue
			}
			all = batch{append(all.records, b.records...), b.next}
			for _, record := range b.records {
				size += sizeOf(record.Key, record.Value, record.Headers)
			}
			if size >= stepBytes { // a small answer may decompress to a great deal
				break
			}
		}
	}
	if err == nil && all.next <= offset {
		err = fmt.Errorf("the broker returned nothing at offset %d", offset)
	}
	return all, err
}

// send returns once each letter that has a message is acknowledged, or has a problem.
func (r *replay) send(ctx context.Context, letters []*letter) error {
	if r.opts.DryRun {
		return nil
	}
	queues := map[partitionID][]*message{}
	for _, l := range letters {
		if l.message != nil {
			queues[l.origin] = append(queues[l.origin], l.message)
		}
	}
	for p, queue := range queues {
		err := r.withLeader(ctx, "write to", p, func(ctx context.Context, leader int32) (err error) {
			for len(queue) > 0 && err == nil {
				err = r.client.produceTo(ctx, leader, p.topic, map[int32][]*message{p.partition: nextBatch(queue)})
				queue = slices.DeleteFunc(queue, func(m *message) bool { return m.settled })
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	for _, l := range letters {
		if l.message != nil && l.message.job.rejection != nil {
			l.problem = "it was refused by " + l.message.job.rejection.Detail
		}
	}
	return nil
}
