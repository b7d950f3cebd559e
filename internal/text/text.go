// Package text reduces an article to the one line of prose that the models see, in training and in
// scoring alike, so that its typography, its markup and any disguise cannot move a verdict.
package text

import (
	"sort"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// Version is recorded in bundles. It changes whenever Normalize's output changes for ordinary text.
const Version = 1

// The kinds of disguise in Normalized.Evasion.
const (
	EvasionLookalikes = "lookalikes"
	EvasionInvisible  = "invisible"
)

// Normalized is an article's prose, and the way back to its source.
type Normalized struct {
	Text    string   // one line with single spaces; letter case is kept
	Words   int      // in scripts without spaces, two characters count as a word
	Length  int      // code points of the source; each invalid byte is one
	Evasion []string // the disguises that were undone

	anchors []anchor
}

// anchor starts a stretch in which one byte of Text is one code point of the source.
type anchor struct{ text, source int32 }

// SourceOffset maps a byte offset in Text to a code-point offset in the source. It never decreases,
// and maps 0 to 0 and len(Text) to Length, so spans that cover Text cover the source.
func (n Normalized) SourceOffset(byteOffset int) int {
	if byteOffset <= 0 {
		return 0
	}
	if byteOffset >= len(n.Text) {
		return n.Length
	}
	for !utf8.RuneStart(n.Text[byteOffset]) {
		byteOffset--
	}
	a := n.anchors[sort.Search(len(n.anchors), func(i int) bool { return int(n.anchors[i].text) > byteOffset })-1]
	return int(a.source) + byteOffset - int(a.text)
}

// char is a code point, and the offset in the source that it comes from.
type char struct {
	r  rune
	at int32
}

// A pass appends its rewriting of in to out, in linear time, and keeps offsets in order.
type pass func(out, in []char) []char

// draft is the text between passes, with the buffer that the next pass writes to.
type draft struct{ chars, spare []char }

func (d *draft) apply(p pass) { d.chars, d.spare = p(d.spare[:0], d.chars), d.chars }

var drafts = sync.Pool{New: func() any { return new(draft) }}

const (
	maxPooledChars = 1 << 16 // one huge article must not pin its buffers
	maxEscapes     = 4       // feeds escape HTML that was already escaped; "&amp;amp;..." must still end
)

// Normalize takes linear time and memory on any input, and is safe for concurrent use.
func Normalize(source string) Normalized {
	d := drafts.Get().(*draft)
	if cap(d.chars) < len(source) || cap(d.spare) < len(source) {
		room := len(source) + len(source)/8
		d.chars, d.spare = make([]char, 0, room), make([]char, 0, room)
	}
	chars, seen := d.chars[:0], rune(0)
	for _, r := range source {
		chars = append(chars, char{r, int32(len(chars))})
		seen |= r
	}
	d.chars = chars
	n := Normalized{Length: len(chars)}

	var found disguise
	ascii, marked := seen < utf8.RuneSelf, strings.ContainsAny(source, "<&")
	d.apply(dropControls)
	// An entity can stand for anything, a tag or another entity included, so decoding one starts over.
	for round := 0; ; round++ {
		if !ascii {
			d.apply(repairMojibake)
			d.apply(found.foldCharacters)
			found.foldLookalikes(d.chars)
		}
		if ascii && !marked {
			break
		}
		if d.apply(stripTags); round == maxEscapes {
			break
		}
		before := len(d.chars)
		if d.apply(decodeEntities); len(d.chars) == before {
			break
		}
		ascii = false
	}
	d.apply(stripInlineMarkdown)
	d.apply(stripBlockMarkdown)
	d.apply(unifyPunctuation)
	d.apply(respace)

	n.Text, n.anchors = encode(d.chars)
	n.Words = countWords(d.chars)
	n.Evasion = found.evasion(n.Words)
	if cap(d.chars) <= maxPooledChars {
		drafts.Put(d)
	}
	return n
}

func encode(chars []char) (string, []anchor) {
	text := make([]byte, 0, len(chars)+16)
	anchors := make([]anchor, 0, len(chars)/64+1)
	var shift int32
	for i, c := range chars {
		if offset := int32(len(text)); i == 0 || c.at-offset != shift {
			anchors = append(anchors, anchor{offset, c.at})
			shift = c.at - offset
		}
		text = utf8.AppendRune(text, c.r)
	}
	return string(text), anchors
}

// countWords counts the stretches between spaces that hold a letter or a digit.
func countWords(chars []char) int {
	words, unspacedChars, counted := 0, 0, false
	for _, c := range chars {
		switch {
		case c.r == ' ':
			counted = false
		case isUnspaced(c.r):
			unspacedChars++
			counted = false
		case !counted && isAlnum(c.r):
			words++
			counted = true
		}
	}
	return words + (unspacedChars+1)/2
}

// isUnspaced reports whether r is of a script that puts no spaces between words.
func isUnspaced(r rune) bool {
	const firstThai = 0x0e00
	return r >= firstThai && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana,
		unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar, unicode.Tibetan)
}
