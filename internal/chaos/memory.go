package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"

	"byline/internal/kafkatest"
)

const (
	maxResident = 1_000_000_000
	// maxGrowth allows for the garbage collector's sawtooth.
	maxGrowth = 64 << 20
	samples   = 40
	warmUp    = 300 // records
)

// memory watches one worker behind a backlog, and then with its output refused.
func memory(ctx context.Context, s *stage) error {
	s.feed.send(ctx, s.backlog)
	if err := s.feed.stop(ctx); err != nil {
		return err
	}
	if err := s.startWorkers(ctx, 0); err != nil {
		return err
	}
	rows := [][]any{{"State", "Watched", "Records committed", "Still waiting", "Peak, first half", "Peak, second half"}}
	defer func() { table(s.report, rows...) }()
	var progress int64
	watch := func(state string) error {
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
		rows = append(rows, []any{state, seconds(s.watch), progress - before, int64(s.backlog) - progress, megabytes(early), megabytes(late)})
		return flat(resident)
	}

	broker := s.cluster.Nodes[0]
	return inTurn(
		func() error { _, err := s.awaitProgress(ctx, warmUp); return err },
		func() error { return watch(fmt.Sprint("Backlog of ", s.backlog)) },
		func() error { return s.stallVerdicts(ctx, broker) },
		func() error { return watch("Output topic stalled") },
		func() error { return broker.Start(ctx) },
		func() error { _, err := s.awaitProgress(ctx, progress+1); return err },
		func() error { return s.stopWorkers(ctx, 0) },
	)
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
		statm, err := os.ReadFile(fmt.Sprintf("/proc/%d/statm", s.workers[0].PID()))
		var size, pages int64
		if err == nil {
			_, err = fmt.Sscan(string(statm), &size, &pages)
		}
		if err != nil {
			return nil, err
		}
		resident = append(resident, pages*int64(os.Getpagesize()))
	}
	return resident, nil
}

func peaks(resident []int64) (early, late int64) {
	return slices.Max(resident[:len(resident)/2]), slices.Max(resident[len(resident)/2:])
}

func flat(resident []int64) error {
	early, late := peaks(resident)
	if peak := max(early, late); peak >= maxResident {
		return fmt.Errorf("the worker holds %s, which is over %s", megabytes(peak), megabytes(maxResident))
	}
	if late > early+maxGrowth {
		return fmt.Errorf("the worker grew from %s to %s", megabytes(early), megabytes(late))
	}
	return nil
}

func megabytes(bytes int64) string { return fmt.Sprintf("%d MB", bytes/1e6) }
