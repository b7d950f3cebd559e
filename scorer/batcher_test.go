package scorer

import (
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// device answers each window with its first token, and records the batches. The
// tests run on synctest's clock, so its delays and theirs are exact.
type device struct {
	refuse  func(windows [][]int64) bool
	batches [][][]int64
}

var errDevice = errors.New("out of memory")

func (d *device) run(windows [][]int64) ([][]float32, error) {
	if d.refuse != nil && d.refuse(windows) {
		return nil, errDevice
	}
	d.batches = append(d.batches, windows)
	time.Sleep(10 * time.Millisecond)
	logits := make([][]float32, len(windows))
	for i, w := range windows {
		logits[i] = []float32{float32(w[0])}
	}
	return logits, nil
}

// submit sends windows of these lengths at once, and returns their errors.
func submit(t *testing.T, b *batcher, lengths []int) []error {
	t.Helper()
	errs := make([]error, len(lengths))
	var all sync.WaitGroup
	for i, length := range lengths {
		all.Go(func() {
			var logits []float32
			if logits, errs[i] = b.score(t.Context(), slices.Repeat([]int64{int64(i)}, length)); errs[i] == nil {
				assert.Equal(t, []float32{float32(i)}, logits)
			}
		})
	}
	all.Wait()
	b.close()
	return errs
}

func TestBatchesKeepToTheTokenBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rng, lengths, d := rand.New(rand.NewPCG(3, 4)), make([]int, 500), &device{}
		for i := range lengths {
			lengths[i] = 1 + rng.IntN(256)
		}
		require.NoError(t, errors.Join(submit(t, newBatcher(d.run, 4096, 256, time.Millisecond), lengths)...))
		for _, batch := range d.batches {
			longest := slices.MaxFunc(batch, func(a, b []int64) int { return len(a) - len(b) })
			assert.LessOrEqual(t, len(batch)*len(longest), 4096)
		}
		assert.Less(t, len(d.batches), 60)
	})
}

func TestABatchWaitsOnlyUntilItIsFullOrOverdue(t *testing.T) {
	for wait, lengths := range map[time.Duration][]int{time.Second: {100}, 0: {256, 256}} {
		synctest.Test(t, func(t *testing.T) {
			start, d := time.Now(), &device{}
			require.NoError(t, errors.Join(submit(t, newBatcher(d.run, 512, 256, time.Second), lengths)...))
			assert.Equal(t, wait+10*time.Millisecond, time.Since(start))
		})
	}
}

func TestAFailedBatchIsSplit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := &device{refuse: func(windows [][]int64) bool {
			return len(windows) > 3 || slices.ContainsFunc(windows, func(w []int64) bool { return w[0] == 7 })
		}}
		want := make([]error, 16)
		want[7] = errDevice
		assert.Equal(t, want, submit(t, newBatcher(d.run, 4096, 256, time.Millisecond), slices.Repeat([]int{100}, 16)))
	})
}
