package text

import (
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

// repairMojibake undoes UTF-8 that was read as Windows-1252, Latin-1 or Mac Roman. Repairing the end of
// the output again after each repair also undoes text that was misread twice.
func repairMojibake(out, in []char) []char {
	for i, c := range in {
		out = append(out, c)
		if c.r < utf8.RuneSelf {
			continue
		}
		for {
			r, size := misreadSuffix(out)
			if size == 0 {
				break
			}
			out = out[:len(out)-size+1]
			out[len(out)-1].r = r
		}
		// Two sequences often lose their last byte as well: a no-break space, and a closing quote.
		n, next := len(out), peek(in, i+1)
		switch {
		case last(out) == 'Â' && isSpace(next):
			out = out[:n-1]
		case last(out) == '€' && peek(out, n-2) == 'â' && (next < utf8.RuneSelf || next == utf8.RuneError):
			out = append(out[:n-2], char{foldedQuote, out[n-2].at})
		}
	}
	return out
}

// misreadSuffix returns the character that the last size characters were meant to be. Only the first
// bytes of Western letters, punctuation and emoji are tried: others also occur in sound text.
func misreadSuffix(chars []char) (r rune, size int) {
	for size := 2; size <= min(utf8.UTFMax, len(chars)); size++ {
		suffix := chars[len(chars)-size:]
		var misreadAs *charmap.Charmap
		switch suffix[0].r {
		case 'Â', 'Ã', 'Ä', 'Å', 'â', 'ï', 'ð':
			misreadAs = charmap.Windows1252
		case '‚', '¬', '√':
			misreadAs = charmap.Macintosh
		default:
			continue
		}
		var original [utf8.UTFMax]byte
		for k, c := range suffix {
			if 0x80 <= c.r && c.r < 0xa0 {
				original[k] = byte(c.r) // Latin-1
			} else if b, ok := misreadAs.EncodeRune(c.r); ok {
				original[k] = b
			}
		}
		if r, n := utf8.DecodeRune(original[:size]); n == size {
			return r, size
		}
	}
	return 0, 0
}
