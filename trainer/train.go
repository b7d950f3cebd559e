package trainer

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"byline/trainer/internal/progress"
	"byline/trainer/internal/tensor"
)

const checkpointEvery = 3 * time.Minute

// train runs the steps from first on. Each step's randomness comes from the
// seed and its number alone, so a resumed run continues as the original would.
func (r *run) train(ctx context.Context, m *model, draw *sampler, first int) error {
	optimizer := newAdamW(m.s, m.params, learns(r.FrozenLayers))
	bar := progress.Count(r.log, "Training", r.Steps-first)
	defer bar.Exit() //nolint:errcheck // a bar that cannot be drawn is no reason to stop
	saved, recent := time.Now(), 0.693

	for step := first; step < r.Steps; step++ {
		rng := rand.New(rand.NewPCG(r.Seed, uint64(step)))
		b, err := draw.draw(r.Batch/2, rng)
		if err != nil {
			return err
		}
		o := objective{temperature: r.Temperature, reversal: r.Reversal * reversalSchedule(step, r.Steps), dropout: dropout(m.s, rng)}
		m.s.Scope(func() {
			if loss, class, ok := r.loss(m, b, o); ok {
				loss.Backward()
				recent += (class - recent) / 50
			}
		})
		if err := optimizer.step(step+1, r.LearningRate*schedule(step, r.Steps)); err != nil {
			return err
		}

		bar.Describe(fmt.Sprintf("Training, cross-entropy %.3f", recent))
		_ = bar.Add(1)
		if stopping := context.Cause(ctx); stopping != nil || step+1 == r.Steps || time.Since(saved) > checkpointEvery {
			if err := r.checkpoint.save(download(m.params), step+1); err != nil {
				return err
			}
			if stopping != nil {
				return fmt.Errorf("%w: stopped after step %d of %d; run the same command to go on", stopping, step+1, r.Steps)
			}
			saved = time.Now()
		}
	}
	return nil
}

// loss passes a batch through the trunk once, and each member takes the pairs
// from its own sources. It also gives the EAGLE members' mean cross-entropy. ok
// is false if no member learns from this batch.
func (r *run) loss(m *model, b batch, o objective) (total tensor.Tensor, class float64, ok bool) {
	x := m.trunk(b.windows)
	total = m.s.Floats([]float32{0})
	var detecting, attributing, classes []tensor.Tensor
	for _, member := range r.members {
		var rows, sources []int64
		var ai []float32
		for pair, generator := range b.generators {
			source, row := int64(slices.Index(member.Sources, generator)), int64(2*pair)
			if source < 0 {
				continue
			}
			rows, sources, ai = append(rows, row), append(sources, source), append(ai, 1)
			if !member.attributes() {
				rows, sources, ai = append(rows, row+1), append(sources, source), append(ai, 0)
			}
		}
		if len(rows) == 0 {
			continue
		}
		for _, row := range slices.Clone(rows) {
			rows = append(rows, row+int64(len(b.windows)/2))
		}
		features := m.features(x, member.Name).Rows(rows)
		if member.attributes() {
			attributing = append(attributing, o.attribution(m, member.Name, features, sources, member.classWeights))
		} else {
			terms := o.eagle(m, member.Name, features, ai, sources)
			detecting, classes = append(detecting, terms.total(r.Train)), append(classes, terms.class)
		}
	}
	for i, loss := range detecting {
		total = total.Add(loss.Scale(1 / float64(len(detecting))))
		class += classes[i].Item() / float64(len(detecting))
	}
	for _, loss := range attributing {
		total = total.Add(loss.Scale(r.AttributionWeight / float64(len(attributing))))
	}
	return total, class, len(detecting)+len(attributing) > 0
}
