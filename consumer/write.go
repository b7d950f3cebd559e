package consumer

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// linger is how long a write waits for company, if more records are queued. It
// costs latency only behind a backlog, and there saves most requests.
const linger = 10 * time.Millisecond

// write delivers scored jobs, one batch at a time. Once flush is closed, it
// returns when none is left.
func (s *session) write(ctx context.Context, flush <-chan struct{}) error {
	for {
		var first *job
		select {
		case first = <-s.ledger.scored:
		case <-flush:
			if len(s.ledger.scored) == 0 {
				return nil
			}
			continue
		case <-ctx.Done():
			return ctx.Err()
		}
		if s.ledger.backlogged() {
			if err := sleep(ctx, linger); err != nil {
				return err
			}
		}
		jobs := []*job{first}
		for range len(s.ledger.scored) {
			jobs = append(jobs, <-s.ledger.scored)
		}
		if err := s.deliver(ctx, jobs); err != nil {
			return err
		}
		s.ledger.written(jobs)
		for _, j := range jobs {
			s.settle(ctx, j)
		}
	}
}

// deliver writes to one topic after another. So a flagged verdict is always in
// the verdict topic too, and a refused verdict takes its place in order among
// the dead letters. One that only the flagged topic refuses has both a verdict
// and a dead letter, whose replay makes up for the missing copy.
func (s *session) deliver(ctx context.Context, jobs []*job) error {
	for _, output := range []struct {
		topic    string
		message  func(*job) *message
		refusals *allowance
	}{
		{s.cfg.OutputTopic, verdictOf, &s.outputRefusals},
		{s.cfg.FlaggedTopic, flaggedOf, &s.flaggedRefusals},
		{s.cfg.DeadLetterTopic, deadLetterOf, new(allowance)}, // a refused letter is an error of send
	} {
		var messages []*message
		for _, j := range jobs {
			if m := output.message(j); m != nil {
				messages = append(messages, m)
			}
		}
		if output.topic == "" || len(messages) == 0 {
			continue
		}
		if err := s.send(ctx, output.topic, slices.Clone(messages)); err != nil {
			return err
		}
		if err := tolerate(output.refusals, output.topic, messages); err != nil {
			return err
		}
	}
	return nil
}

// tolerate fails once a topic has refused too many verdicts for the fault to be theirs.
func tolerate(refusals *allowance, topic string, sent []*message) error {
	for _, m := range sent {
		if m.refusal == nil {
			refusals.earn()
		} else if !refusals.spend() {
			remedy := "set its cleanup.policy to delete, as a compacted topic refuses records without a key"
			if tooLarge(m.refusal) {
				remedy = "raise its max.message.bytes"
			}
			return fmt.Errorf("topic %s refuses too many verdicts, the last for %s: %w; %s, then restart the worker and replay the %s dead letters",
				topic, m.job.source(), m.refusal, remedy, causeRefused)
		}
	}
	return nil
}

// send returns once every message is acknowledged, or replaced by a dead letter.
func (s *session) send(ctx context.Context, topic string, messages []*message) (err error) {
	end := s.spans.sending(ctx, topic, messages)
	defer func() { end(err) }()

	patience, cancel := context.WithTimeout(ctx, s.cfg.StallTimeout)
	defer cancel()
	retry := s.retrier("write to " + topic)
	err = retry.do(patience, func() (err error) {
		for len(messages) > 0 && err == nil {
			messages, err = s.produce(patience, topic, messages)
		}
		if err != nil {
			s.cluster.relocate(patience)
		}
		return err
	})
	if err != nil && ctx.Err() == nil && patience.Err() != nil {
		return fmt.Errorf("stalled: a write to %s has not succeeded within stall-timeout (%s); the last attempt gave: %w; check the topic and its replicas",
			topic, s.cfg.StallTimeout, retry.last)
	}
	return err
}

func (s *session) settle(ctx context.Context, j *job) {
	s.spans.written(j)
	if j.rejection == nil {
		s.metrics.verdict(ctx, j.lane.partitionID)
		return
	}
	s.metrics.deadLetter(ctx, j.lane.partitionID, j.rejection.Cause)
	s.log.WarnContext(withSpan(ctx, j), "wrote a dead letter", "source", j.source(), "cause", j.rejection.Cause)
}
