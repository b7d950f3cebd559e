package ngram

import (
	"unicode"
	"unicode/utf8"
)

type kind uint8

const (
	lower kind = iota
	capitalised
	// name is a capitalised word inside a sentence.
	name
	number
	mark
)

type token struct {
	start, end int
	// hash ignores case.
	hash uint64
	kind kind
	// echo is 1 if the token came earlier in the window, and 2 if it also came
	// after the same token.
	echo uint8
}

// ordinary reports whether the token is a word other than a name.
func (t token) ordinary() bool { return t.kind == lower || t.kind == capitalised }

// tokenise appends the words, numbers and single marks of text to dst.
func tokenise(dst []token, text string) []token {
	opening := true
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRuneInString(text[i:])
		t := token{start: i}
		switch {
		case unicode.IsSpace(r):
			i += size
			continue
		case unicode.IsLetter(r):
			t.end, t.hash = scan(text, i, inWord)
			if unicode.IsUpper(r) {
				t.kind = name
				if opening {
					t.kind = capitalised
				}
			}
			opening = false
		case unicode.IsDigit(r):
			t.end, t.hash = scan(text, i, unicode.IsDigit)
			t.kind, opening = number, false
		default:
			t.end, t.hash, t.kind = i+size, mix(0, uint64(r)), mark
			opening = opening || endsSentence(r)
		}
		dst = append(dst, t)
		i = t.end
	}
	return dst
}

// scan reads the run of accepted runes at text[start:].
func scan(text string, start int, accept func(rune) bool) (end int, hash uint64) {
	for i, r := range text[start:] {
		if !accept(r) {
			return start + i, hash
		}
		hash = mix(hash, uint64(unicode.ToLower(r)))
	}
	return len(text), hash
}

func inWord(r rune) bool {
	return unicode.IsLetter(r) || r > unicode.MaxASCII && unicode.IsMark(r)
}

func endsSentence(r rune) bool { return r == '.' || r == '?' || r == '!' }

// mix extends a hash by one value. Stored models depend on it, as they do on
// every feature: a change needs a new formatVersion.
func mix(hash, value uint64) uint64 {
	hash = (hash ^ (value + 1)) * 0x9e3779b97f4a7c15
	return hash ^ hash>>32
}
