package trainer

import (
	"math/rand/v2"
	"slices"
	"sort"

	"byline/internal/window"
	"byline/trainer/internal/thesaurus"
)

// batch is pairs of a machine and a human window, all of one length. A pair is
// of its machine window's domain, as a domain in EAGLE is one generator's
// articles together with human ones.
type batch struct {
	windows    [][]int64 // machine, human, machine, human...; then the perturbed views in that order
	generators []string  // one a pair
}

// sampler draws batches in which length says nothing about the label, and topic little.
type sampler struct {
	tokenizer      *window.Tokenizer
	synonyms       thesaurus.Thesaurus
	synonymRate    float64
	room           int // tokens in a window, control tokens aside
	machine, human urn
	humanByGroup   map[string][]entry
}

type entry struct {
	*sample
	tokens int
}

const (
	// lengthStep keeps the number of shapes small, since libtorch compiles kernels for each.
	lengthStep = 16
	// sameStory is how often a machine window is paired with a human one from its own group.
	sameStory = 0.5
)

func newSampler(entries []entry, tokenizer *window.Tokenizer, size int, synonyms thesaurus.Thesaurus, rate float64) *sampler {
	s := &sampler{tokenizer: tokenizer, synonyms: synonyms, synonymRate: rate, room: size - window.Specials, humanByGroup: map[string][]entry{}}
	slices.SortStableFunc(entries, func(a, b entry) int { return b.tokens - a.tokens })
	for _, e := range entries {
		if e.ai {
			s.machine.add(e)
		} else {
			s.human.add(e)
			s.humanByGroup[e.group] = append(s.humanByGroup[e.group], e)
		}
	}
	return s
}

func (s *sampler) draw(pairs int, rng *rand.Rand) (batch, error) {
	length := min(s.room, s.machine.draw(0, rng).tokens, s.human.entries[0].tokens)
	if rounded := (length+window.Specials)/lengthStep*lengthStep - window.Specials; rounded > 0 {
		length = rounded
	}
	b := batch{windows: make([][]int64, 4*pairs)}
	for pair := range pairs {
		machine := s.machine.draw(length, rng)
		human := s.human.draw(length, rng)
		if story := longEnough(s.humanByGroup[machine.group], length); len(story) > 0 && rng.Float64() < sameStory {
			human = story[rng.IntN(len(story))]
		}
		b.generators = append(b.generators, machine.generator)
		for side, e := range []entry{machine, human} {
			var err error
			row := 2*pair + side
			if b.windows[row], b.windows[2*pairs+row], err = s.views(e, length, rng); err != nil {
				return batch{}, err
			}
		}
	}
	return b, nil
}

// views cuts length tokens from the start of a random sentence, as they are and with synonyms.
func (s *sampler) views(e entry, length int, rng *rand.Rand) (original, perturbed []int64, err error) {
	tokens, err := s.tokenizer.Encode(e.Text)
	if err != nil {
		return nil, nil, err
	}
	var starts []int
	for i := range len(tokens.IDs) - length + 1 {
		if tokens.StartsSentence(i) {
			starts = append(starts, i)
		}
	}
	from := starts[rng.IntN(len(starts))]
	ids := tokens.IDs[from : from+length]

	// The extra text makes up for synonyms that have fewer tokens.
	passage := e.Text[tokens.Offset(from):tokens.Offset(from+length+lengthStep)]
	changed, err := s.tokenizer.Encode(s.synonyms.Replace(passage, s.synonymRate, rng))
	if err != nil {
		return nil, nil, err
	}
	if len(changed.IDs) < length { // the article ended too soon
		changed.IDs = ids
	}
	return s.tokenizer.Frame(ids), s.tokenizer.Frame(changed.IDs[:length]), nil
}

// urn draws articles by weight. Entries are added longest first.
type urn struct {
	entries    []entry
	cumulative []float64
}

func (u *urn) add(e entry) {
	total := e.weight
	if n := len(u.cumulative); n > 0 {
		total += u.cumulative[n-1]
	}
	u.entries, u.cumulative = append(u.entries, e), append(u.cumulative, total)
}

func (u *urn) draw(minTokens int, rng *rand.Rand) entry {
	cumulative := u.cumulative[:len(longEnough(u.entries, minTokens))]
	return u.entries[sort.SearchFloat64s(cumulative, rng.Float64()*cumulative[len(cumulative)-1])]
}

func longEnough(longestFirst []entry, minTokens int) []entry {
	return longestFirst[:sort.Search(len(longestFirst), func(i int) bool { return longestFirst[i].tokens < minTokens })]
}
