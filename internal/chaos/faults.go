package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"slices"
	"syscall"
	"time"

	"byline/internal/kafkatest"
)

// fault is one kind of harm. What deal leaves broken stays so until the workers
// have recovered, and is then put right by the function that it returns, if any.
type fault struct {
	name  string
	times int // in a full run
	deal  func(context.Context, *stage) (repair func() error, err error)
}

var kinds = []fault{
	{"`kill -9` of a worker", 16, killWorker},
	{"`kill -9` of a broker", 10, killBroker},
	{"Worker paused for up to 5 s", 12, pauseWorker},
	{"Broker paused for up to 5 s", 8, pauseBroker},
	{"Rolling restart of the workers", 6, func(ctx context.Context, s *stage) (func() error, error) { return nil, s.rollWorkers(ctx) }},
	{"Rolling restart of the brokers", 2, rollBrokers},
	{"Leaders and coordinator moved", 22, moveLeaders},
	{"Partition added", 6, addPartition},
	{"Connections cut for up to 2 s", 18, cutConnections},
}

// sessionTimeout is shorter than the longer pauses, so those make zombies.
const sessionTimeout = 3 * time.Second

// incident is a fault that was dealt.
type incident struct {
	kind     string
	began    time.Time
	recovery time.Duration
}

// faults deals them one after another, while records flow.
func faults(ctx context.Context, s *stage) error {
	var plan []fault
	for _, kind := range kinds {
		if s.Short {
			kind.times = 1
		}
		plan = append(plan, slices.Repeat([]fault{kind}, kind.times)...)
	}
	s.rng.Shuffle(len(plan), func(i, j int) { plan[i], plan[j] = plan[j], plan[i] })

	s.flags = []string{"--session-timeout", sessionTimeout.String(), "--metadata-interval", "1s"}
	if err := s.startWorkers(ctx, 0, 1, 2); err != nil {
		return err
	}
	s.feed.flow(ctx)
	var incidents []incident
	for i, f := range plan {
		in, err := s.suffer(ctx, f)
		if err != nil {
			return fmt.Errorf("fault %d (%s): %w", i+1, f.name, err)
		}
		incidents = append(incidents, in)
		log.Printf("%d/%d %s: recovered in %s, all in %s; %d records so far", i+1, len(plan), f.name, seconds(in.recovery), seconds(time.Since(in.began)), s.feed.sent())
	}
	// A run that was quicker than planned makes up its number.
	for s.feed.sent() < s.records {
		s.feed.send(ctx, 10*s.rate)
		if err := s.catchUp(ctx); err != nil {
			return err
		}
	}
	found, err := s.finish(ctx)
	if found != nil {
		s.printIncidents(incidents, found.duplicates)
	}
	return err
}

func (s *stage) suffer(ctx context.Context, f fault) (incident, error) {
	// A burst, so that the fault finds work under way.
	s.feed.send(ctx, s.rate/2)
	if err := sleep(ctx, s.between(50*time.Millisecond, 250*time.Millisecond)); err != nil {
		return incident{}, err
	}
	in := incident{kind: f.name, began: time.Now()}
	repair, err := f.deal(ctx, s)
	if err != nil {
		return in, err
	}
	dealt := time.Now()
	if err := s.catchUp(ctx); err != nil {
		return in, err
	}
	in.recovery = time.Since(dealt)
	if repair != nil {
		if err := repair(); err != nil {
			return in, err
		}
	}
	if err := s.awaitHealth(ctx); err != nil {
		return in, err
	}
	return in, s.awaitGroup(ctx)
}

func (s *stage) between(least, most time.Duration) time.Duration {
	return least + time.Duration(s.rng.Int64N(int64(most-least)))
}

func killWorker(ctx context.Context, s *stage) (func() error, error) {
	i := s.rng.IntN(workers)
	s.killWorker(i)
	return func() error { return s.startWorkers(ctx, i) }, nil
}

func killBroker(ctx context.Context, s *stage) (func() error, error) {
	broker := s.cluster.Nodes[s.rng.IntN(brokers)]
	broker.Kill()
	return func() error { return broker.Start(ctx) }, nil
}

func pauseWorker(ctx context.Context, s *stage) (func() error, error) {
	return nil, s.pause(ctx, s.workers[s.rng.IntN(workers)].Process)
}

func pauseBroker(ctx context.Context, s *stage) (func() error, error) {
	return nil, s.pause(ctx, s.cluster.Nodes[s.rng.IntN(brokers)].Process)
}

func (s *stage) pause(ctx context.Context, p *kafkatest.Process) error {
	p.Signal(syscall.SIGSTOP)
	defer p.Signal(syscall.SIGCONT)
	const longest = 5 * time.Second
	if s.Short { // its only pause must outlast a session
		return sleep(ctx, longest)
	}
	return sleep(ctx, s.between(time.Second, longest))
}

func rollBrokers(ctx context.Context, s *stage) (func() error, error) {
	for _, i := range s.rng.Perm(brokers) {
		if err := s.awaitHealth(ctx); err != nil {
			return nil, err
		}
		if err := s.cluster.Nodes[i].Restart(ctx); err != nil {
			return nil, err
		}
	}
	return nil, nil
}

func moveLeaders(ctx context.Context, s *stage) (func() error, error) {
	return nil, s.lead(ctx, []string{s.input, s.verdicts, s.flagged, s.dead, "__consumer_offsets"}, func() int32 { return s.rng.Int32N(brokers) })
}

func addPartition(ctx context.Context, s *stage) (func() error, error) {
	want := s.partitions.Load() + 1
	err := s.awaitPartitions(ctx, s.input, want, func(ctx context.Context) error {
		res, err := s.admin.UpdatePartitions(ctx, int(want), s.input)
		return cmp.Or(err, res.Error())
	})
	if err != nil {
		return nil, err
	}
	// The producer refuses a partition that it has not heard of.
	err = kafkatest.Await(ctx, "the producer knows the partition", func(context.Context) error { return s.feed.knows(want) })
	s.partitions.Store(want)
	return nil, err
}

// cutConnections cuts the workers off from one, two or all brokers.
func cutConnections(ctx context.Context, s *stage) (func() error, error) {
	for _, i := range s.rng.Perm(brokers)[:1+s.rng.IntN(brokers)] {
		s.cluster.Nodes[i].Proxy.Cut()
		defer s.cluster.Nodes[i].Proxy.Mend()
	}
	return nil, sleep(ctx, s.between(0, 2*time.Second))
}

// printIncidents charges each duplicate to the last fault before it was written.
func (s *stage) printIncidents(incidents []incident, duplicates []time.Time) {
	repeats := map[string]int{}
	for _, written := range duplicates {
		next, _ := slices.BinarySearchFunc(incidents, written, func(in incident, t time.Time) int { return in.began.Compare(t) })
		repeats[incidents[max(0, next-1)].kind]++
	}
	rows := [][]any{{"Fault", "Times", "Duplicates", "Median recovery", "Longest recovery"}}
	for _, kind := range kinds {
		var times []time.Duration
		for _, in := range incidents {
			if in.kind == kind.name {
				times = append(times, in.recovery)
			}
		}
		slices.Sort(times)
		rows = append(rows, []any{kind.name, len(times), repeats[kind.name], seconds(times[len(times)/2]), seconds(times[len(times)-1])})
	}
	table(s.report, rows...)
}

func seconds(d time.Duration) string { return fmt.Sprintf("%.1f s", d.Seconds()) }
