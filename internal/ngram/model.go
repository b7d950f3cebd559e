// Package ngram is the ensemble's cheap member: logistic regression on hashed
// n-grams of words, characters and style. It errs on other articles than the
// transformer members do, which is its worth to the stack.
package ngram

// attributionBuckets is smaller than buckets, because each bucket holds a
// weight for every generator.
const attributionBuckets = 1 << 17

// Model detects and attributes machine text. Get one from Train or
// UnmarshalBinary; it is then safe for concurrent use.
type Model struct {
	words                  lexicon
	detection, attribution head
}

// head is a quantised linear layer with one output for each bias.
type head struct {
	bias  []float32
	scale float32
	// weights has a row of len(bias) for each of a power of two of buckets.
	weights []int8
}

// Generators is the number of generators that the model tells apart.
func (m *Model) Generators() int { return len(m.attribution.bias) }

// Logits scores a window of normalised text. It writes the logit for "ai" to
// dst[0] and one for each generator after it.
func (m *Model) Logits(text string, dst []float32) {
	f := scratch.Get().(*features)
	defer scratch.Put(f)
	m.score(f, text, dst)
}

func (m *Model) score(f *features, text string, dst []float32) {
	f.extract(text, &m.words)
	forward(dst[:1], m.detection.bias, m.detection.weights, m.detection.scale, f)
	forward(dst[1:1+m.Generators()], m.attribution.bias, m.attribution.weights, m.attribution.scale, f)
}

// forward applies a linear layer, quantised or still in training.
func forward[W int8 | float32](dst, bias []float32, weights []W, scale float32, f *features) {
	width := copy(dst, bias)
	if width == 0 {
		return
	}
	mask := len(weights)/width - 1
	for family := range families {
		ids, value := f.family(family)
		for k := range dst {
			var sum float32
			for _, id := range ids {
				sum += float32(weights[(int(id)&mask)*width+k])
			}
			dst[k] += sum * value * scale
		}
	}
}
