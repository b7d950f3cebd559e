package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"byline/internal/kafkatest"
)

// sentences are model-written, in two voices so that verdicts differ. Five of one
// voice make an article of about 60 words.
var sentences = [][]string{{
	"The initiative underscores a growing commitment to sustainability, innovation and inclusive growth.",
	"Experts emphasize that the findings highlight the importance of collaboration across sectors.",
	"As the landscape continues to evolve, stakeholders remain cautiously optimistic about the future.",
	"The announcement marks a significant milestone in the region's ongoing economic transformation.",
	"Moreover, officials stressed that transparency will play a crucial role in fostering trust.",
	"Ultimately, the project serves as a testament to the resilience of local communities.",
	"Critics, however, have raised concerns about the long-term implications of the proposal.",
	"Looking ahead, the council plans to explore additional measures to enhance accessibility.",
}, {
	"Mr Okafor, 58, said the van had been parked there since Tuesday night.",
	"Police shut Mill Road at about 6.40am and buses were sent round by the quay.",
	"\"We rang them three times and nobody came,\" his daughter Ines told the court.",
	"The club, who are 14th, have not won away since beating Eastmere in March.",
	"Shares closed down 3p at 212p, having been as low as 198p before lunch.",
	"A spokesman would not say how much the repairs to the pier had cost.",
	"She was fined 240 pounds and told to pay 85 more in costs.",
	"The inquest, which was due to last two days, was put off until June.",
}}

// unreadable are values that must become dead letters.
var unreadable = []string{"", `{"id": "cut off", "text": "The council`, `{"id": "no text"}`, "not JSON at all"}

// feed writes a scenario's input.
type feed struct {
	stage *stage

	mu    sync.Mutex
	rng   *rand.Rand
	count int
	// padding fills a field of each article that the workers ignore.
	padding string

	answered atomic.Int64 // how many are known to be committed
	stopFlow func()
}

func newFeed(s *stage) *feed {
	return &feed{stage: s, rng: rand.New(rand.NewPCG(s.Seed, 1)), stopFlow: func() {}}
}

func (f *feed) sent() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.count
}

// next makes a record. Of 100, one is a tombstone, two are unreadable, 30 are
// too short for the model, and 20 have no key.
func (f *feed) next() *kgo.Record {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.count++
	id := fmt.Sprint("a", f.count)
	r := &kgo.Record{Topic: f.stage.input, Partition: int32(f.count) % f.stage.partitions.Load(), Key: []byte(id)}
	switch draw := f.rng.IntN(100); {
	case draw < 1:
		return r
	case draw < 3:
		r.Value = []byte(unreadable[f.rng.IntN(len(unreadable))])
	default:
		voice := sentences[f.rng.IntN(len(sentences))]
		length := 5
		if draw < 33 {
			length = 1
		}
		var text []string
		for _, i := range f.rng.Perm(len(voice))[:length] {
			text = append(text, voice[i])
		}
		r.Value, _ = json.Marshal(struct { // strings always marshal
			article
			Padding string `json:"padding,omitempty"`
		}{article{id, strings.Join(text, " ")}, f.padding})
	}
	if f.rng.IntN(5) == 0 {
		r.Key = nil
	}
	return r
}

// send queues n records. It waits only while the client's buffer is full.
func (f *feed) send(ctx context.Context, n int) {
	for i := 0; i < n && ctx.Err() == nil; i++ {
		f.stage.client.Produce(ctx, f.next(), func(_ *kgo.Record, err error) {
			if err != nil {
				f.stage.abort(fmt.Errorf("writing the input: %w", err))
			}
		})
	}
}

// flow sends records at the run's rate, until stop. It stays within a minute of
// the workers, so a slow machine gets a longer run and not an endless backlog.
func (f *feed) flow(ctx context.Context) {
	const ticks = 10
	flowing, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() {
		for sleep(flowing, time.Second/ticks) == nil {
			if f.sent()-int(f.answered.Load()) < 60*f.stage.rate {
				f.send(ctx, f.stage.rate/ticks)
			}
		}
	})
	f.stopFlow = func() {
		cancel()
		running.Wait()
	}
}

// stop returns once all that was sent is acknowledged.
func (f *feed) stop(ctx context.Context) error {
	f.stopFlow()
	ctx, cancel := context.WithTimeout(ctx, kafkatest.Patience)
	defer cancel()
	return f.stage.client.Flush(ctx)
}

// mark writes a record to each partition, and returns them with their offsets.
func (f *feed) mark(ctx context.Context) ([]*kgo.Record, error) {
	marks := make([]*kgo.Record, f.stage.partitions.Load())
	for p := range marks {
		marks[p] = f.next()
		marks[p].Partition = int32(p)
	}
	ctx, cancel := context.WithTimeout(ctx, kafkatest.Patience)
	defer cancel()
	done := make(chan error, 1) // a write in flight pays no heed to its context
	go func() { done <- f.stage.client.ProduceSync(ctx, marks...).FirstErr() }()
	select {
	case err := <-done:
		return marks, err
	case <-ctx.Done():
		return nil, fmt.Errorf("writing the input: %w", context.Cause(ctx))
	}
}

// knows returns nil once the producer has heard of that many partitions.
func (f *feed) knows(partitions int32) error {
	f.stage.client.ForceMetadataRefresh()
	leader, _, err := f.stage.client.PartitionLeader(f.stage.input, partitions-1)
	if err == nil && leader < 0 {
		return errors.New("it knows no leader")
	}
	return err
}
