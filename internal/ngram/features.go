package ngram

import (
	"math"
	"math/bits"
	"sync"
)

// The families of features. Each is scaled to a fixed length, so that neither
// the most numerous family nor the longest window dominates.
const (
	wordGrams = iota
	characterGrams
	skeletonGrams
	rhythm
	families
)

// gains are the families' lengths. Characters and rhythm get less because,
// given more, they fit familiar sources better and new ones worse.
var gains = [families]float32{wordGrams: 1.2, characterGrams: 0.5, skeletonGrams: 0.9, rhythm: 0.25}

// template keeps equal hashes of different kinds of feature apart.
type template uint64

const (
	oneWord template = iota
	twoWords
	threeBytes
	fiveBytes
	twoBones
	threeBones
	echoedBone
	twoShapes
	threeShapes
	twoSentences
	sentenceCommas
)

const (
	featureBits = 20
	buckets     = 1 << featureBits
)

// features is the set of a window's hashed features, with room to reuse.
type features struct {
	// Family i is ids[bounds[i]:bounds[i+1]].
	ids    []uint32
	bounds [families + 1]int

	tokens []token
	// seen is a bit set of ids, empty between windows.
	seen [buckets / 64]uint64
}

var scratch = sync.Pool{New: func() any { return new(features) }}

// family returns a family's features, and the value that each of them has.
func (f *features) family(i int) (ids []uint32, value float32) {
	ids = f.ids[f.bounds[i]:f.bounds[i+1]]
	return ids, gains[i] / float32(math.Sqrt(float64(max(1, len(ids)))))
}

func (f *features) extract(text string, words *lexicon) {
	f.tokens, f.ids = tokenise(f.tokens[:0], text), f.ids[:0]
	f.addWords()
	f.bounds[wordGrams+1] = len(f.ids)
	f.addCharacters(text)
	f.bounds[characterGrams+1] = len(f.ids)
	f.addSkeleton(text, words)
	f.bounds[skeletonGrams+1] = len(f.ids)
	f.addRhythm(text, words)
	f.bounds[rhythm+1] = len(f.ids)
	for _, id := range f.ids {
		f.seen[id/64] = 0
	}
}

// add records a feature, and reports whether the window already had it.
func (f *features) add(t template, hash uint64) (repeated bool) {
	id := uint32(mix(hash, uint64(t)<<56) >> (64 - featureBits))
	word, bit := &f.seen[id/64], uint64(1)<<(id%64)
	if *word&bit != 0 {
		return true
	}
	*word |= bit
	f.ids = append(f.ids, id)
	return false
}

// grams holds the hashes of the last one, two and three values pushed.
type grams struct{ one, two, three uint64 }

func (g *grams) push(value uint64) {
	g.one, g.two, g.three = mix(0, value), mix(g.one, value), mix(g.two, value)
}

func pair(a, b int) uint64 { return mix(mix(0, uint64(a)), uint64(b)) }

// addWords adds words and pairs of words, and sets each token's echo.
func (f *features) addWords() {
	var g grams
	for i := range f.tokens {
		t := &f.tokens[i]
		g.push(t.hash)
		if f.add(oneWord, g.one) {
			t.echo++
		}
		if f.add(twoWords, g.two) {
			t.echo++
		}
	}
}

// addCharacters adds the runs of three and five bytes within each word, with a
// space on either side of it.
func (f *features) addCharacters(text string) {
	for _, t := range f.tokens {
		if t.kind == mark {
			continue
		}
		last := uint64(' ')
		for i := t.start; i <= t.end; i++ {
			c := byte(' ')
			if i < t.end {
				c = text[i]
			}
			last = last<<8 | uint64(c)
			if i > t.start {
				f.add(threeBytes, last&(1<<24-1))
			}
			if i > t.start+2 {
				f.add(fiveBytes, last&(1<<40-1))
			}
		}
	}
}

// addSkeleton adds n-grams of the text without its topic: function words and
// marks stay, other words shrink to their endings, and names and numbers to
// their kind. "Flooding in Leeds, prompting" reads "-ng in NAME , -ng".
func (f *features) addSkeleton(text string, words *lexicon) {
	var g grams
	for _, t := range f.tokens {
		bone := t.hash
		switch {
		case t.kind == name || t.kind == number:
			bone = uint64(t.kind)
		case t.ordinary() && words.band(t) < functionBand:
			bone = mix(pair(int(t.kind), int(text[t.end-1])), uint64(text[max(t.start, t.end-2)]))
		}
		g.push(bone)
		f.add(twoBones, g.two)
		f.add(threeBones, g.three)
		if t.echo > 0 {
			f.add(echoedBone, mix(g.one, uint64(t.echo)))
		}
	}
}

// addRhythm adds what remains with no vocabulary at all: n-grams of how rare,
// long and repeated the words are, and the lengths of sentences.
func (f *features) addRhythm(text string, words *lexicon) {
	const step = 4 // Sentence lengths count in fours.
	var g grams
	var length, previous, commas int
	for _, t := range f.tokens {
		shape := t.hash
		if t.kind != mark {
			shape = uint64(t.kind)
			length++
		}
		if t.ordinary() {
			shape = pair(int(words.band(t)), bits.Len(uint(t.end-t.start)/3))
		}
		g.push(mix(mix(0, shape), uint64(t.echo)))
		f.add(twoShapes, g.two)
		f.add(threeShapes, g.three)

		if first := rune(text[t.start]); first == ',' {
			commas++
		} else if length > 0 && endsSentence(first) {
			f.add(twoSentences, pair(previous/step, length/step))
			f.add(sentenceCommas, pair(commas, length/step))
			previous, length, commas = length, 0, 0
		}
	}
}
