package consumer

import (
	"context"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/otel/trace"
	"golang.org/x/sync/semaphore"
)

// job is a record on its way from being fetched to being written.
type job struct {
	Record
	lane    *lane
	fetched time.Time

	// Set when scoring starts.
	span    trace.Span
	carried []Header // the trace context, for whatever is written

	// Set when scoring ends: a verdict, or why there is none.
	verdict   Verdict
	rejection *Rejection
	done      bool
}

// lane is the ledger's account of one partition.
type lane struct {
	partitionID
	jobs     []*job // admitted and not yet written, in order
	released int    // how many of them have gone to the writer
	next     int64  // the offset after all that was fetched; negative until known
	end      int64  // the log's end, as of the last fetch; negative before the first
}

// position is the offset to resume from. Offsets need not be consecutive:
// tombstones, markers and compacted records never become jobs.
func (l *lane) position() int64 {
	if len(l.jobs) > 0 {
		return l.jobs[0].Offset
	}
	return l.next
}

// ledger holds every record between fetch and write. It bounds their number and
// size, puts them back in order after scoring, and knows what may be committed.
type ledger struct {
	// Both have room for every job, so a send never blocks.
	unscored chan *job
	scored   chan *job

	records, bytes *semaphore.Weighted
	maxBytes       int

	mu    sync.Mutex
	lanes []*lane
}

func newLedger(records, bytes int) *ledger {
	return &ledger{
		unscored: make(chan *job, records),
		scored:   make(chan *job, records),
		records:  semaphore.NewWeighted(int64(records)),
		bytes:    semaphore.NewWeighted(int64(bytes)),
		maxBytes: bytes,
	}
}

// open adds a partition. It is called before the ledger is shared.
func (g *ledger) open(p partitionID, offset int64) {
	g.lanes = append(g.lanes, &lane{partitionID: p, next: offset, end: -1})
}

func (g *ledger) names() []string {
	names := make([]string, len(g.lanes))
	for i, l := range g.lanes {
		names[i] = l.String()
	}
	slices.Sort(names)
	return names
}

// weight is capped so that a record larger than the whole queue passes alone.
func (g *ledger) weight(r Record) int64 {
	return int64(min(sizeOf(r.Key, r.Value, r.Headers), g.maxBytes))
}

func sizeOf(key, value []byte, headers []Header) int {
	size := len(key) + len(value)
	for _, h := range headers {
		size += len(h.Key) + len(h.Value)
	}
	return size
}

// admit waits for room, then queues the lane's next record for scoring.
func (g *ledger) admit(ctx context.Context, l *lane, r Record, fetched time.Time) error {
	if err := g.records.Acquire(ctx, 1); err != nil {
		return err
	}
	if err := g.bytes.Acquire(ctx, g.weight(r)); err != nil {
		g.records.Release(1)
		return err
	}
	j := &job{Record: r, lane: l, fetched: fetched}
	g.mu.Lock()
	defer g.mu.Unlock()
	l.jobs, l.next = append(l.jobs, j), r.Offset+1
	g.unscored <- j
	return nil
}

// seek notes that the lane's next record is at offset or later.
func (g *ledger) seek(l *lane, offset int64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	l.next = offset
}

func (g *ledger) setEnd(l *lane, end int64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	l.end = end
}

// finish passes a scored job to the writer, once all before it have gone.
func (g *ledger) finish(j *job) {
	g.mu.Lock()
	defer g.mu.Unlock()
	j.done = true
	for l := j.lane; l.released < len(l.jobs) && l.jobs[l.released].done; l.released++ {
		g.scored <- l.jobs[l.released]
	}
}

// written retires jobs, in the order in which they came from scored.
func (g *ledger) written(jobs []*job) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, j := range jobs {
		l := j.lane
		l.jobs[0] = nil
		l.jobs = l.jobs[1:]
		l.released--
		g.bytes.Release(g.weight(j.Record))
		g.records.Release(1)
	}
}

// positions returns the offsets that are safe to commit.
func (g *ledger) positions() map[partitionID]int64 {
	return g.perLane((*lane).position)
}

// lags returns how far each position is behind the end of its log.
func (g *ledger) lags() map[partitionID]int64 {
	return g.perLane(func(l *lane) int64 {
		if l.end < 0 {
			return -1
		}
		return max(0, l.end-l.position())
	})
}

// perLane leaves out the lanes whose value is negative, that is, not yet known.
func (g *ledger) perLane(f func(*lane) int64) map[partitionID]int64 {
	g.mu.Lock()
	defer g.mu.Unlock()
	values := make(map[partitionID]int64, len(g.lanes))
	for _, l := range g.lanes {
		if v := f(l); v >= 0 {
			values[l.partitionID] = v
		}
	}
	return values
}

func (g *ledger) unwritten() []*job {
	g.mu.Lock()
	defer g.mu.Unlock()
	var jobs []*job
	for _, l := range g.lanes {
		jobs = append(jobs, l.jobs...)
	}
	return jobs
}
