package text

import (
	"iter"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/mtibben/confusables"
)

// disguise is the evidence that a text was altered to get past a detector.
type disguise struct {
	mixedWords    int // Latin words with a letter from another script
	styledLetters int // full-width and mathematical letters
	insideWords   int // invisible characters between two Latin letters
	besideWords   int // invisible characters next to one
	foreign       bool
}

// evasion asks for more than the stray cases that pasting and publishing systems leave: the report
// is an accusation.
func (d *disguise) evasion(words int) []string {
	var kinds []string
	if !d.foreign && (d.mixedWords >= 3 || d.styledLetters >= max(8, words/4)) {
		kinds = append(kinds, EvasionLookalikes)
	}
	if d.insideWords >= max(3, words/200) || d.besideWords >= max(10, words/10) {
		kinds = append(kinds, EvasionInvisible)
	}
	return kinds
}

func (d *disguise) noteInvisible(before, r, after rune) {
	const softHyphen = 0xad
	switch {
	case r == softHyphen || r == utf8.RuneError || unicode.In(r, unicode.Cc, unicode.Co):
		// Hyphenation, or damage.
	case looksLatin(before) && looksLatin(after):
		d.insideWords++
	case looksLatin(before) || looksLatin(after):
		d.besideWords++
	}
}

func looksLatin(r rune) bool {
	return isASCIILetter(r) || r >= utf8.RuneSelf && lookalikes()[r].letter != 0
}

// lookalike is the ASCII letter that another letter passes for.
type lookalike struct {
	letter rune
	rough  bool // passes only among Latin letters
}

// lookalikes comes from Unicode's confusables (UTS #39), for the alphabets that resemble Latin.
var lookalikes = sync.OnceValue(func() map[rune]lookalike {
	table := map[rune]lookalike{}
	rough := []rune("вbкkмmнhпnтtшwьbεeηnκkτtχxωw")
	for i := 0; i < len(rough); i += 2 {
		table[rough[i]] = lookalike{rough[i+1], true}
	}
	for _, script := range []*unicode.RangeTable{
		unicode.Latin, unicode.Cyrillic, unicode.Greek, unicode.Armenian, unicode.Coptic, unicode.Cherokee, unicode.Lisu,
	} {
		for _, span := range script.R16 {
			for r := rune(span.Lo); r <= rune(span.Hi); r += rune(span.Stride) {
				skeleton := confusables.Skeleton(string(r))
				if _, listed := table[r]; listed || isLatin(r) || len(skeleton) != 1 || !isASCIILetter(rune(skeleton[0])) {
					continue
				}
				letter := rune(skeleton[0])
				if letter == 'l' && unicode.IsUpper(r) {
					letter = 'I' // the two share a skeleton
				}
				table[r] = lookalike{letter: letter}
			}
		}
	}
	return table
})

// isLatin reports whether a letter is in everyday use in a Latin alphabet, as phonetic letters are not.
func isLatin(r rune) bool { return r < 0x250 || 0x1e00 <= r && r < 0x1f00 }

type wordKind int

const (
	latinWord     wordKind = iota
	mixedWord              // Latin letters and look-alikes
	lookalikeWord          // look-alikes only: a disguised "a", or a Russian word
	foreignWord
)

func classify(word []char) wordKind {
	latin, alike, rough := false, false, false
	for _, c := range word {
		if isLatin(c.r) {
			latin = true
			continue
		}
		l, ok := lookalikes()[c.r]
		if !ok {
			return foreignWord
		}
		alike, rough = true, rough || l.rough
	}
	switch {
	case !alike:
		return latinWord
	case latin:
		return mixedWord
	case rough:
		return foreignWord
	default:
		return lookalikeWord
	}
}

// foldLookalikes restores, in place, the disguised words of a text that is mainly Latin.
func (d *disguise) foldLookalikes(chars []char) {
	if !anyBeyondLatin(chars) {
		return
	}
	var count [foreignWord + 1]int
	for word := range words(chars) {
		count[classify(word)]++
	}
	if d.foreign = count[foreignWord] > count[latinWord]+count[mixedWord]; d.foreign || count[mixedWord] == 0 {
		return
	}
	// A word of look-alikes alone is real when a foreign word is next to it.
	var pending []char
	previous := latinWord
	for word := range words(chars) {
		kind := classify(word)
		if kind != foreignWord {
			restore(pending)
		}
		pending = nil
		switch {
		case kind == mixedWord:
			if !isNotation(word) {
				d.mixedWords++
			}
			restore(word)
		case kind == lookalikeWord && previous == foreignWord:
			kind = foreignWord
		case kind == lookalikeWord:
			pending = word
		}
		previous = kind
	}
	restore(pending)
}

func restore(word []char) {
	for i, c := range word {
		if !isLatin(c.r) {
			word[i].r = lookalikes()[c.r].letter
		}
	}
}

// isNotation reports whether a mixed word is phonetic, or has capitals and small Greek letters like TNFα.
func isNotation(word []char) bool {
	symbol := true
	for _, c := range word {
		if c.r == 'ɪ' {
			return true
		}
		symbol = symbol && unicode.IsLower(c.r) == unicode.Is(unicode.Greek, c.r)
	}
	return symbol
}

func anyBeyondLatin(chars []char) bool {
	for _, c := range chars {
		if !isLatin(c.r) && c.r != foldedQuote && unicode.IsLetter(c.r) {
			return true
		}
	}
	return false
}

// words yields each run of letters, and each letter of a script without spaces.
func words(chars []char) iter.Seq[[]char] {
	return func(yield func([]char) bool) {
		for i := 0; i < len(chars); i++ {
			if !isLetter(chars[i].r) {
				continue
			}
			end := max(i+1, skip(chars, i, func(r rune) bool { return isLetter(r) && !isUnspaced(r) }))
			if !yield(chars[i:end]) {
				return
			}
			i = end - 1
		}
	}
}
