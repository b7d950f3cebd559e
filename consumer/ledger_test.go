package consumer

import (
	"context"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// TestLedgerAgainstModel fetches, skips, scores and writes in a random order.
// After every step the position must be the first unwritten record, or else the
// end of what was fetched; and records must reach the writer once, in order.
func TestLedgerAgainstModel(t *testing.T) {
	t.Parallel()
	const maxRecords, maxBytes, steps = 12, 400, 400
	for seed := range uint64(100) {
		rng := rand.New(rand.NewPCG(seed, 0))
		g := newLedger(maxRecords, maxBytes)
		next, unwritten := map[partitionID]int64{}, map[partitionID][]int64{}
		for p := range int32(3) {
			id := partitionID{"articles", p}
			next[id] = rng.Int64N(100)
			g.open(id, next[id])
		}
		var scoring []*job
		records, bytes := 0, 0

		for step := 0; step < steps || records > 0; step++ {
			l := g.lanes[rng.IntN(len(g.lanes))]
			switch id, action := l.partitionID, rng.IntN(6); {
			case action < 2 && step < steps:
				r := Record{Offset: next[id] + rng.Int64N(3), Value: make([]byte, rng.IntN(100))}
				if records == maxRecords || bytes+len(r.Value) > maxBytes {
					if step%50 == 0 { // it must wait, and keep nothing when it gives up
						ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
						require.Error(t, g.admit(ctx, l, r, time.Time{}), "seed %d", seed)
						cancel()
					}
					break
				}
				require.NoError(t, g.admit(t.Context(), l, r, time.Time{}))
				j, err := g.take(t.Context(), l)
				require.NoError(t, err)
				scoring = append(scoring, j)
				unwritten[id], next[id] = append(unwritten[id], r.Offset), r.Offset+1
				records, bytes = records+1, bytes+len(r.Value)
			case action == 2:
				next[id] += rng.Int64N(5)
				g.seek(l, next[id])
			case action < 5 && len(scoring) > 0:
				i := rng.IntN(len(scoring))
				g.finish(scoring[i])
				scoring = slices.Delete(scoring, i, i+1)
			default:
				var batch []*job
				for range rng.IntN(len(g.scored) + 1) {
					j := <-g.scored
					id := j.lane.partitionID
					require.NotContains(t, scoring, j, "seed %d", seed)
					require.Equal(t, unwritten[id][0], j.Offset, "seed %d", seed)
					unwritten[id] = unwritten[id][1:]
					records, bytes = records-1, bytes-len(j.Value)
					batch = append(batch, j)
				}
				g.written(batch)
			}

			positions := g.positions()
			for id, want := range next {
				if len(unwritten[id]) > 0 {
					want = unwritten[id][0]
				}
				require.Equal(t, want, positions[id].offset, "seed %d, step %d, %s", seed, step, id)
			}
			require.Less(t, step, 100*steps, "seed %d: a record never reached the writer", seed)
		}
		require.True(t, g.records.TryAcquire(maxRecords) && g.bytes.TryAcquire(maxBytes), "seed %d: room was lost", seed)
	}
}

func TestBalancerSpreadsSmallTopics(t *testing.T) {
	t.Parallel()
	topics := []string{"a", "b", "c", "d"}
	got := new(balancer).AssignGroups(
		[]kafka.GroupMember{{ID: "2", Topics: topics[:3]}, {ID: "1", Topics: topics}},
		[]kafka.Partition{{Topic: "d"}, {Topic: "c"}, {Topic: "b"}, {Topic: "a"}},
	)
	assert.Equal(t, kafka.GroupMemberAssignments{"1": {"a": {0}, "c": {0}, "d": {0}}, "2": {"b": {0}}}, got)
}

func TestLayoutNeverGoesBackToAnOlderLeader(t *testing.T) {
	t.Parallel()
	known := topicLayout{id: topicID{1}, leaders: []int32{1, 1}, epochs: []int32{5, 5}}
	stale := topicLayout{id: topicID{1}, leaders: []int32{2, 2, 2}, epochs: []int32{4, 6, 0}}
	stale.keepNewer(known)
	assert.Equal(t, []int32{1, 2, 2}, stale.leaders)
	assert.Equal(t, []int32{5, 6, 0}, stale.epochs)

	recreated := topicLayout{id: topicID{2}, leaders: []int32{2}, epochs: []int32{0}}
	recreated.keepNewer(known)
	assert.Equal(t, []int32{2}, recreated.leaders)
}
