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
	topicID topicID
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
	jobs     []*job  // admitted and not yet written, in order
	bytes    int64   // their weight
	taken    int     // how many of them have gone to the scorer
	released int     // how many of them have gone to the writer
	next     int64   // the offset after all that was fetched; negative until known
	topicID  topicID // of the topic that next belongs to
	end      int64   // the log's end, as of the last fetch; negative before the first

	grown  chan struct{} // signalled when a job is admitted
	shrunk chan struct{} // signalled when jobs are written
}

// position is where to resume. An offset means nothing in a recreated topic, so
// it goes with the topic's id.
type position struct {
	offset  int64
	topicID topicID
}

// position need not advance by one: tombstones, markers and compacted records
// never become jobs.
func (l *lane) position() position {
	if len(l.jobs) > 0 {
		return position{l.jobs[0].Offset, l.jobs[0].topicID}
	}
	return position{l.next, l.topicID}
}

// ledger holds every record between fetch and write. It bounds their number and
// size, puts them back in order after scoring, and knows what may be committed.
type ledger struct {
	scored chan *job // has room for every job, so a send never blocks

	records, bytes *semaphore.Weighted
	maxBytes       int

	mu    sync.Mutex
	lanes []*lane
}

func newLedger(records, bytes int) *ledger {
	return &ledger{
		scored:   make(chan *job, records),
		records:  semaphore.NewWeighted(int64(records)),
		bytes:    semaphore.NewWeighted(int64(bytes)),
		maxBytes: bytes,
	}
}

// open adds a partition. It is called before the ledger is shared.
func (g *ledger) open(p partitionID, offset int64) {
	g.lanes = append(g.lanes, &lane{partitionID: p, next: offset, end: -1, grown: make(chan struct{}, 1), shrunk: make(chan struct{}, 1)})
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

// crowded reports whether a lane holds as much as is still free. Stopping there,
// one that is held up by a slow record leaves room for the others.
func (g *ledger) crowded(l *lane) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.lanes) == 1 || len(l.jobs) == 0 {
		return false
	}
	records, bytes := cap(g.scored), int64(g.maxBytes)
	for _, l := range g.lanes {
		records, bytes = records-len(l.jobs), bytes-l.bytes
	}
	return len(l.jobs) >= records || l.bytes >= bytes
}

// awaitShare reports false if a crowded lane has nothing written for a while.
func (g *ledger) awaitShare(ctx context.Context, l *lane, patience time.Duration) bool {
	for g.crowded(l) {
		select {
		case <-l.shrunk:
		case <-time.After(patience):
			return false
		case <-ctx.Done():
			return false
		}
	}
	return true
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
	j := &job{Record: r, lane: l, topicID: l.topicID, fetched: fetched}
	g.mu.Lock()
	defer g.mu.Unlock()
	l.jobs, l.next = append(l.jobs, j), r.Offset+1
	l.bytes += g.weight(r)
	signal(l.grown)
	return nil
}

// take waits for the lane's next job to score.
func (g *ledger) take(ctx context.Context, l *lane) (*job, error) {
	for {
		var j *job
		g.mu.Lock()
		if l.taken < len(l.jobs) {
			j = l.jobs[l.taken]
			l.taken++
		}
		g.mu.Unlock()
		if j != nil {
			return j, nil
		}
		select {
		case <-l.grown:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// backlogged reports whether any job waits to be taken.
func (g *ledger) backlogged() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.ContainsFunc(g.lanes, func(l *lane) bool { return l.taken < len(l.jobs) })
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// seek notes that the lane's next record is at offset or later.
func (g *ledger) seek(l *lane, offset int64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	l.next = offset
}

// move is seek, in the topic that has the id.
func (g *ledger) move(l *lane, to position) {
	g.mu.Lock()
	defer g.mu.Unlock()
	l.next, l.topicID = to.offset, to.topicID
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
		l.taken--
		l.released--
		g.bytes.Release(g.weight(j.Record))
		g.records.Release(1)
		l.bytes -= g.weight(j.Record)
		signal(l.shrunk)
	}
}

// positions returns what is safe to commit.
func (g *ledger) positions() map[partitionID]position {
	return perLane(g, func(l *lane) (position, bool) { return l.position(), l.position().offset >= 0 })
}

// lags returns how far each position is behind the end of its log.
func (g *ledger) lags() map[partitionID]int64 {
	return perLane(g, func(l *lane) (int64, bool) { return max(0, l.end-l.position().offset), l.end >= 0 })
}

// perLane leaves out the lanes whose value is not yet known.
func perLane[V any](g *ledger, f func(*lane) (value V, known bool)) map[partitionID]V {
	g.mu.Lock()
	defer g.mu.Unlock()
	values := make(map[partitionID]V, len(g.lanes))
	for _, l := range g.lanes {
		if v, known := f(l); known {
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
