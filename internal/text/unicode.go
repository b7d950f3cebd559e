package text

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// dropControls leaves ' ' and '\n' as the only ASCII characters that do not print.
func dropControls(out, in []char) []char {
	for i := 0; i < len(in); i++ {
		c := in[i]
		switch {
		case c.r >= ' ' && c.r != 0x7f:
		case hasPrefix(in, i, "\x1b["): // a terminal's colour code
			if end := skip(in, i+2, func(r rune) bool { return isDigit(r) || r == ';' }); peek(in, end) == 'm' {
				i = end
			}
			continue
		case c.r == '\t':
			c.r = ' '
		case c.r == '\r' && peek(in, i+1) == '\n':
			continue
		case '\n' <= c.r && c.r <= '\r':
			c.r = '\n'
		default:
			continue
		}
		out = append(out, c)
	}
	return out
}

// foldCharacters drops what is invisible and gives the rest its plainest form (NFKC), with ASCII
// spaces, dashes and apostrophes.
func (d *disguise) foldCharacters(out, in []char) []char {
	for i := 0; i < len(in); i++ {
		c := in[i]
		if ' ' <= c.r && c.r < 0x7f {
			out = append(out, c)
			continue
		}
		if r, ok := plainPunctuation(c.r); ok {
			out = append(out, char{r, c.at})
			continue
		}
		if isInvisible(c.r) {
			end := skip(in, i, isInvisible)
			d.noteInvisible(last(out), c.r, peek(in, end))
			i = end - 1
			continue
		}
		out = d.appendCompatible(out, c)
	}
	return out
}

func (d *disguise) appendCompatible(out []char, c char) []char {
	const maxExpansion = 4 // a few ligatures stand for a whole phrase
	var buf [utf8.UTFMax]byte
	encoded := utf8.AppendRune(buf[:0], c.r)
	properties := norm.NFKC.Properties(encoded)
	if properties.BoundaryBefore() && properties.Decomposition() == nil {
		return append(out, c)
	}
	plain := norm.NFKC.String(string(c.r))
	switch _, lookalike := lookalikes()[c.r]; {
	case len(plain) == 1 && isASCIILetter(rune(plain[0])):
		d.styledLetters++
	case lookalike, utf8.RuneCountInString(plain) > maxExpansion:
		return append(out, c)
	case strings.ContainsRune(plain, '⁄') && isDigit(last(out)):
		out = append(out, char{' ', c.at}) // 1½ is not 11/2
	}
	for _, r := range plain {
		if punctuation, ok := plainPunctuation(r); ok {
			r = punctuation
		}
		out = appendComposed(out, char{r, c.at})
	}
	return out
}

// appendComposed joins an accent to its letter. A mark that joins no Latin letter, as in struck-through
// text, is decoration.
func appendComposed(out []char, c char) []char {
	if c.r < utf8.RuneSelf || len(out) == 0 || norm.NFC.PropertiesString(string(c.r)).BoundaryBefore() {
		return append(out, c)
	}
	base := last(out)
	if composed := []rune(norm.NFC.String(string([]rune{base, c.r}))); len(composed) == 1 {
		out[len(out)-1].r = composed[0]
		return out
	}
	if base < utf8.RuneSelf || unicode.Is(unicode.Latin, base) {
		return out
	}
	return append(out, c)
}

// plainPunctuation folds the many spellings of a space, a dash or a quotation mark. U+0091 to U+0097
// are Windows-1252 punctuation that was read as Latin-1.
func plainPunctuation(r rune) (rune, bool) {
	switch r {
	case '‘', '’', '‚', '‛', '′', '‵', '´', 'ʹ', 'ʻ', 'ʼ', '‹', '›', '❛', '❜', 0x91, 0x92:
		return '\'', true
	case '“', '”', '„', '‟', '″', '‶', 'ʺ', '«', '»', '❝', '❞', '〝', '〞', '「', '」', 0x93, 0x94:
		return foldedQuote, true
	case '−', '⁃', '─', '˗', 0x96, 0x97:
		return '-', true
	case '•', '‣', '⦁', '▪', '■', '●', '◦', '►', '▶', '·':
		return '*', true // a bullet, which goes with Markdown's
	case '⁄':
		return '/', true
	case '\n', '\v', '\f', '\r', 0x85, 0x2028, 0x2029:
		return '\n', true
	case 0x2800, 0x3164, 0xffa0: // blank, though not spaces by category
		return ' ', true
	}
	switch {
	case unicode.IsSpace(r):
		return ' ', true
	case unicode.Is(unicode.Pd, r):
		return '-', true
	}
	return r, false
}

// foldedQuote stands for every typographic double quote until tags are gone: a straight one would
// end the attribute that it is in.
const foldedQuote = '”'

// isInvisible includes U+FFFD, which is what an invalid byte reads as.
func isInvisible(r rune) bool {
	if ' ' <= r && r < 0x7f {
		return false
	}
	if r == utf8.RuneError || r == 0xfffc || unicode.In(r, unicode.Cc, unicode.Cf, unicode.Co,
		unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point) {
		_, punctuation := plainPunctuation(r)
		return !punctuation
	}
	return false
}
