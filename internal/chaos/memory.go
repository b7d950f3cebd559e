package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"byline/internal/kafkatest"
)

const (
	maxResident = 1_000_000_000
	// maxGrowth allows for the garbage collector's sawtooth.
	maxGrowth = 64 << 20
	samples   = 40
	warmUp    = 300 // records
	// paddingBytes gives records the size of real articles, at no cost to the model.
	paddingBytes = 4000
	// settling is time enough to commit what was written, even to a new coordinator.
	settling = 5 * time.Second
)

// memory watches one worker behind a backlog, and then with its output refused.
func memory(ctx context.Context, s *stage) error {
	s.feed.padding = strings.Repeat("x", paddingBytes) // the producer compresses it
	s.feed.send(ctx, warmUp)
	if err := s.startWorkers(ctx, 0); err != nil {
		return err
	}
	if _, err := s.awaitProgress(ctx, warmUp); err != nil {
		return err
	}
	// A worker that swallowed the backlog at once would be flat from then on.
	warm, err := s.resident()
	if err != nil {
		return err
	}
	limit := min(maxResident, warm+int64(s.backlog)*paddingBytes/2)
	log.Printf("the warm worker holds %s, and may hold %s", megabytes(warm), megabytes(limit))
	s.feed.send(ctx, s.backlog)

	rows := [][]any{{"State", "Watched", "Records committed", "Still waiting", "Peak, first half", "Peak, second half"}}
	defer func() { table(s.report, rows...) }()
	var progress int64
	watch := func(state string, stalled bool) error {
		before, err := s.awaitProgress(ctx, 0)
		if err != nil {
			return err
		}
		resident, err := s.sample(ctx)
		if err != nil {
			return err
		}
		if progress, err = s.awaitProgress(ctx, 0); err != nil {
			return err
		}
		early, late := peaks(resident)
		committed, waiting := progress-before, int64(s.feed.sent())-progress
		rows = append(rows, []any{state, seconds(s.watch), committed, waiting, megabytes(early), megabytes(late)})
		return cmp.Or(pressed(committed, waiting, stalled), flat(resident, limit))
	}

	broker := s.cluster.Nodes[0]
	return inTurn(
		func() error { return s.feed.stop(ctx) },
		func() error { return watch(fmt.Sprint("Backlog of ", s.backlog), false) },
		func() error { return s.stallVerdicts(ctx, broker) },
		func() error { return sleep(ctx, settling) },
		func() error { return watch("Output topic stalled", true) },
		func() error { return broker.Start(ctx) },
		func() error { _, err := s.awaitProgress(ctx, progress+1); return err },
		func() error { return s.stopWorkers(ctx, 0) },
	)
}

// pressed fails a watch that did not see the state it was meant to.
func pressed(committed, waiting int64, stalled bool) error {
	switch {
	case waiting <= 0:
		return errors.New("no record waited by the end of the watch; the backlog is too small for this machine")
	case stalled && committed != 0:
		return fmt.Errorf("%d records were committed while the verdict topic refused writes", committed)
	case !stalled && committed <= 0:
		return errors.New("no record of the backlog was committed")
	}
	return nil
}

// stallVerdicts has the verdict topic demand every replica, and takes one away.
func (s *stage) stallVerdicts(ctx context.Context, broker *kafkatest.Node) error {
	err := kafkatest.Await(ctx, "the verdict topic demands every replica", func(ctx context.Context) error {
		altered, err := s.admin.AlterTopicConfigs(ctx, []kadm.AlterConfig{{Name: "min.insync.replicas", Value: new(fmt.Sprint(brokers))}}, s.verdicts)
		if err != nil {
			return err
		}
		return altered[0].Err
	})
	if err != nil {
		return err
	}
	broker.Kill()
	return kafkatest.Await(ctx, "the worker's writes are refused", func(context.Context) error {
		if !strings.Contains(s.workers[0].Log(), "Not Enough Replicas") {
			return errors.New("it has logged no refusal")
		}
		return nil
	})
}

// awaitProgress returns how many records are committed, once it is at least so many.
func (s *stage) awaitProgress(ctx context.Context, least int64) (total int64, err error) {
	err = kafkatest.Await(ctx, fmt.Sprint(least, " records are committed"), func(ctx context.Context) error {
		offsets, err := s.committed(ctx)
		total = 0
		for _, offset := range offsets {
			total += offset
		}
		if err == nil && total < least {
			return fmt.Errorf("%d are", total)
		}
		return err
	})
	return total, err
}

// sample reads the resident memory of the first worker, at even intervals.
func (s *stage) sample(ctx context.Context) ([]int64, error) {
	var resident []int64
	for range samples {
		if err := sleep(ctx, s.watch/samples); err != nil {
			return nil, err
		}
		now, err := s.resident()
		if err != nil {
			return nil, err
		}
		resident = append(resident, now)
	}
	return resident, nil
}

func (s *stage) resident() (int64, error) {
	statm, err := os.ReadFile(fmt.Sprintf("/proc/%d/statm", s.workers[0].PID()))
	var size, pages int64
	if err == nil {
		_, err = fmt.Sscan(string(statm), &size, &pages)
	}
	return pages * int64(os.Getpagesize()), err
}

func peaks(resident []int64) (early, late int64) {
	return slices.Max(resident[:len(resident)/2]), slices.Max(resident[len(resident)/2:])
}

func flat(resident []int64, limit int64) error {
	early, late := peaks(resident)
	if peak := max(early, late); peak >= limit {
		return fmt.Errorf("the worker holds %s, which is over %s", megabytes(peak), megabytes(limit))
	}
	if late > early+maxGrowth {
		return fmt.Errorf("the worker grew from %s to %s", megabytes(early), megabytes(late))
	}
	return nil
}

func megabytes(bytes int64) string { return fmt.Sprintf("%d MB", bytes/1e6) }
