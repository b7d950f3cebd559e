package text

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// edge is what peek finds outside the text.
const edge rune = -1

func peek(chars []char, i int) rune {
	if uint(i) < uint(len(chars)) {
		return chars[i].r
	}
	return edge
}

func last(chars []char) rune { return peek(chars, len(chars)-1) }

// skip returns the first index from i on whose character does not match.
func skip(chars []char, i int, match func(rune) bool) int {
	for i < len(chars) && match(chars[i].r) {
		i++
	}
	return i
}

// skipRun returns the end of the run of equal characters that starts at i.
func skipRun(chars []char, i int) int {
	return skip(chars, i, func(r rune) bool { return r == chars[i].r })
}

// hasPrefix reports whether chars[i:] starts with a lower-case ASCII prefix, in any letter case.
func hasPrefix(chars []char, i int, prefix string) bool {
	for k := range len(prefix) {
		if unicode.ToLower(peek(chars, i+k)) != rune(prefix[k]) {
			return false
		}
	}
	return true
}

func appendString(out []char, s string, at int32) []char {
	for _, r := range s {
		out = append(out, char{r, at})
	}
	return out
}

func toString(chars []char) string {
	var b strings.Builder
	for _, c := range chars {
		b.WriteRune(c.r)
	}
	return b.String()
}

// asciiSet answers in one load what strings.ContainsRune would answer with a search.
type asciiSet [utf8.RuneSelf]bool

func setOf(members string) *asciiSet {
	var set asciiSet
	for _, r := range members {
		set[r] = true
	}
	return &set
}

func (s *asciiSet) has(r rune) bool { return uint32(r) < utf8.RuneSelf && s[r] }

// isSpace knows two spaces only: the first passes turn all others into these.
func isSpace(r rune) bool       { return r == ' ' || r == '\n' }
func isSpaceOrEdge(r rune) bool { return isSpace(r) || r == edge }
func isDigit(r rune) bool       { return '0' <= r && r <= '9' }
func isASCIILetter(r rune) bool { return 'a' <= r|0x20 && r|0x20 <= 'z' }
func isLetter(r rune) bool      { return isASCIILetter(r) || r >= utf8.RuneSelf && unicode.IsLetter(r) }
func isAlnum(r rune) bool       { return isLetter(r) || isDigit(r) }
