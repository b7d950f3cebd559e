package ngram

import "math"

const (
	lexiconBits = 17
	// functionBand starts at one word in 2,000: about the 200 commonest.
	functionBand = 5
)

// lexicon holds how common each word was in training, in bands from 0 (rare or
// unseen) to 7. Learning it, not listing function words, suits any language.
type lexicon [1 << lexiconBits]uint8

func slot(t token) uint64 { return t.hash >> (64 - lexiconBits) }

func (l *lexicon) band(t token) uint8 { return l[slot(t)] }

// learn fills the lexicon. Names are left out, so that a politician in the
// news does not become a function word.
func (l *lexicon) learn(examples []Example) {
	counts := make([]float64, len(l))
	var total float64
	var tokens []token
	for _, e := range examples {
		tokens = tokenise(tokens[:0], e.Text)
		for _, t := range tokens {
			if t.ordinary() {
				counts[slot(t)]++
				total++
			}
		}
	}
	for i, n := range counts {
		if n > 0 {
			// Band 1 starts at 2 words in a million, and each is 4 times the last.
			l[i] = uint8(min(7, max(0, 1+math.Log2(n/total/2e-6)/2)))
		}
	}
}
