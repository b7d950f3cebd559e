package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"byline/internal/kafkatest"
)

const (
	workers           = 3
	initialPartitions = 6
	outputPartitions  = 3
)

// topics names a scenario's topics, or holds something for each.
type topics[T any] struct{ input, verdicts, flagged, dead T }

func (t *topics[T]) all() []*T { return []*T{&t.input, &t.verdicts, &t.flagged, &t.dead} }

// stage is one scenario's own topics, group and workers.
type stage struct {
	*lab
	topics[string]
	name       string // also the group's
	rng        *rand.Rand
	partitions atomic.Int32 // of the input
	feed       *feed

	workers [workers]*worker // nil unless running
	flags   []string         // for the workers
	abort   context.CancelCauseFunc
}

// worker is a process whose exit fails the scenario, unless it was told to go.
type worker struct {
	*kafkatest.Process
	dismissed atomic.Bool
}

func (l *lab) play(ctx context.Context, name string, scenario func(context.Context, *stage) error) error {
	s := &stage{
		lab: l, name: name, rng: rand.New(rand.NewPCG(l.Seed, 0)),
		topics: topics[string]{name + ".articles", name + ".verdicts", name + ".flagged", name + ".dead-letter"},
	}
	ctx, s.abort = context.WithCancelCause(ctx)
	defer s.abort(nil)
	s.feed = newFeed(s)
	s.partitions.Store(initialPartitions)
	for _, topic := range s.all() {
		partitions := int32(outputPartitions)
		if *topic == s.input {
			partitions = initialPartitions
		}
		err := l.awaitPartitions(ctx, *topic, partitions, func(ctx context.Context) error {
			_, err := l.admin.CreateTopic(ctx, partitions, brokers, nil, *topic)
			return err
		})
		if err != nil {
			return err
		}
	}
	defer func() {
		for i, w := range s.workers {
			if w != nil {
				s.killWorker(i)
			}
		}
	}()
	err := scenario(ctx, s)
	return cmp.Or(context.Cause(ctx), err)
}

// startWorkers returns once they are in the group.
func (s *stage) startWorkers(ctx context.Context, which ...int) error {
	for _, i := range which {
		args := slices.Concat([]string{
			"run", "--brokers", strings.Join(s.cluster.Proxied(), ","), "--group", s.name,
			"--input-topic", s.input, "--output-topic", s.verdicts, "--flagged-topic", s.flagged, "--dead-letter-topic", s.dead,
			"--model=" + s.Model, "--device", "cpu", "--threads", "1",
		}, s.flags)
		p, err := kafkatest.Spawn(filepath.Join(s.dir, fmt.Sprintf("%s-worker-%d.log", s.name, i)), s.Worker, args...)
		if err != nil {
			return err
		}
		w := &worker{Process: p}
		s.workers[i] = w
		go func() {
			_ = p.Wait(context.Background()) // even a clean exit is a fault, unless asked for
			if !w.dismissed.Load() {
				s.abort(p.Alive())
			}
		}()
	}
	return s.awaitGroup(ctx)
}

func (s *stage) dismiss(i int) *worker {
	w := s.workers[i]
	w.dismissed.Store(true)
	s.workers[i] = nil
	return w
}

func (s *stage) killWorker(i int) { s.dismiss(i).Kill() }

// stopWorkers requires each to exit with status 0.
func (s *stage) stopWorkers(ctx context.Context, which ...int) error {
	ctx, cancel := context.WithTimeout(ctx, kafkatest.Patience)
	defer cancel()
	for _, i := range which {
		w := s.dismiss(i)
		defer w.Kill()
		if err := w.Terminate(ctx); err != nil {
			return err
		}
	}
	return nil
}

// rollWorkers restarts each worker in turn, gracefully.
func (s *stage) rollWorkers(ctx context.Context) error {
	for _, i := range s.rng.Perm(workers) {
		if err := s.stopWorkers(ctx, i); err != nil {
			return err
		}
		if err := s.startWorkers(ctx, i); err != nil {
			return err
		}
	}
	return nil
}

// awaitGroup waits until the group is stable, with as many members as there are workers.
func (s *stage) awaitGroup(ctx context.Context) error {
	running := len(slices.DeleteFunc(slices.Clone(s.workers[:]), func(w *worker) bool { return w == nil }))
	return kafkatest.Await(ctx, fmt.Sprint("the group has ", running, " members"), func(ctx context.Context) error {
		groups, err := s.admin.DescribeGroups(ctx, s.name)
		if g := groups[s.name]; err == nil && (g.State != "Stable" || len(g.Members) != running) {
			return errors.Join(fmt.Errorf("it is %s with %d", g.State, len(g.Members)), g.Err)
		}
		return err
	})
}

// committed returns the group's offsets, by partition.
func (s *stage) committed(ctx context.Context) (map[int32]int64, error) {
	fetched, err := s.admin.FetchOffsets(ctx, s.name)
	offsets := map[int32]int64{}
	for p, o := range fetched[s.input] {
		offsets[p] = max(0, o.At)
	}
	return offsets, cmp.Or(err, fetched.Error())
}

// catchUp adds an article to every partition, and waits until all are committed.
func (s *stage) catchUp(ctx context.Context) error {
	sent := s.feed.sent()
	marks, err := s.feed.mark(ctx)
	if err != nil {
		return err
	}
	defer s.feed.answered.Store(int64(sent))
	return kafkatest.Await(ctx, "the workers have caught up", func(ctx context.Context) error {
		offsets, err := s.committed(ctx)
		for _, r := range marks {
			if err == nil && offsets[r.Partition] <= r.Offset {
				return fmt.Errorf("partition %d is at %d, before %d", r.Partition, offsets[r.Partition], r.Offset)
			}
		}
		return err
	})
}

// finish ends the flow, stops the workers once all is committed, and audits the topics.
func (s *stage) finish(ctx context.Context) (*findings, error) {
	if err := s.feed.stop(ctx); err != nil {
		return nil, err
	}
	if err := s.catchUp(ctx); err != nil {
		return nil, err
	}
	if err := s.stopWorkers(ctx, 0, 1, 2); err != nil {
		return nil, err
	}
	var read topics[[]record]
	for i, topic := range s.all() {
		var err error
		if *read.all()[i], err = kcat(ctx, s.cluster.Direct(), *topic); err != nil {
			return nil, err
		}
	}
	// This also shows that the brokers, and kcat, lost none of the input.
	if sent := s.feed.sent(); len(read.input) < sent {
		return nil, fmt.Errorf("%d records were acknowledged, and kcat read %d", sent, len(read.input))
	}
	found := audit(read)
	found.print(s.report, s.name)
	return found, found.err()
}
