package consumer

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"byline/config"
)

// A replay sends and commits this much at a time, and so a crash repeats no more.
const (
	stepLetters = 1000
	stepBytes   = 1 << 20
)

// Foreign is the cause under which a replay counts records that are not dead letters.
const Foreign = "(foreign)"

// Tally is what a replay made of the waiting dead letters of one cause.
type Tally struct {
	Sent   int // in a dry run, those that would be
	Failed int // each is logged with its reason, and tried again by the next run
	Left   int // their cause was not chosen
}

// replay is one run of Replay.
type replay struct {
	client  *session // in no group: it only makes requests
	inputs  []string
	opts    config.Replay
	group   string
	tallies map[string]*Tally
}

// Replay sends the dead letters that exist now, and that no earlier run has sent,
// back to the partitions they came from. It returns its tallies by cause, even
// with an error. A letter that cannot be sent is counted, and is no error.
//
// A letter is recorded as sent only once its topic has acknowledged it.
func Replay(ctx context.Context, cfg config.Kafka, opts config.Replay, log *slog.Logger) (map[string]*Tally, error) {
	if err := cfg.Validate(); err != nil {
		return nil, err
	}
	r := &replay{inputs: cfg.InputTopics, opts: opts, group: opts.GroupFor(cfg), tallies: map[string]*Tally{}}
	if r.group == cfg.Group {
		return nil, fmt.Errorf("replay-group is %q, and so is group; they must differ", r.group)
	}
	if err := r.connect(ctx, cfg, log); err != nil {
		return nil, err
	}
	defer r.client.cluster.close()

	// Every end is known before anything is sent, or a letter could come round again.
	partitions, err := r.loadProgress(ctx, cfg.DeadLetterTopic)
	if err != nil {
		return nil, err
	}

	// An interrupted run finishes its step, so that the next one repeats nothing.
	finishing, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(cfg.DrainTimeout, cancel) })()
	for _, p := range partitions {
		if err := r.sweep(ctx, finishing, p); err != nil {
			return r.tallies, err
		}
	}
	return r.tallies, nil
}

// sweep replays one partition of the dead-letter topic.
func (r *replay) sweep(ctx, finishing context.Context, p *progress) error {
	// A group that cannot be written to must show before a letter is sent.
	if err := r.commit(ctx, p); err != nil {
		return err
	}
	var step []*letter
	size := 0
	for record, err := range r.records(ctx, p.partitionID, p.offset, p.end) {
		if err != nil {
			return err
		}
		l := openLetter(record)
		if p.sent(l) {
			continue
		}
		if len(r.opts.Causes) == 0 || slices.Contains(r.opts.Causes, l.cause) {
			if err := r.address(ctx, l); err != nil {
				return err
			}
		}
		step, size = append(step, l), size+l.size()
		if len(step) >= stepLetters || size >= stepBytes {
			if err := r.finishStep(finishing, p, step, record.Offset+1); err != nil {
				return err
			}
			step, size = nil, 0
		}
	}
	return r.finishStep(finishing, p, step, p.end)
}

// finishStep sends the letters that come before next, and records how each fared.
func (r *replay) finishStep(ctx context.Context, p *progress, step []*letter, next int64) error {
	if err := r.send(ctx, step); err != nil {
		return err
	}
	for _, l := range step {
		if r.tallies[l.cause] == nil {
			r.tallies[l.cause] = new(Tally)
		}
		switch tally := r.tallies[l.cause]; {
		case l.problem != "":
			tally.Failed++
			r.client.log.Warn("cannot replay a dead letter", "letter", l.source(), "cause", l.cause, "reason", l.problem)
		case l.message == nil:
			tally.Left++
		default:
			tally.Sent++
		}
		p.note(l)
	}
	p.advance(next)
	return r.commit(ctx, p)
}
