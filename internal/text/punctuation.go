package text

import "unicode"

var variablePunctuation = setOf("\"'-.")

// unifyPunctuation gives quotation marks, apostrophes, dashes and ellipses one spelling each. A dash
// becomes a hyphen, because plain-text systems make it one and nothing can tell them apart afterwards.
func unifyPunctuation(out, in []char) []char {
	quoting := false // a single quote is open, so the next one after a word closes it
	for i := 0; i < len(in); i++ {
		c := in[i]
		if !variablePunctuation.has(c.r) && c.r != foldedQuote {
			out = append(out, c)
			continue
		}
		switch c.r {
		case '-':
			// After a sentence's end a dash cannot be told from a bullet.
			if !expectsBullet(out) {
				out = appendOnce(out, c)
			} else if last(out) != ' ' {
				out = append(out, char{' ', c.at})
			}
		case '.':
			out = append(out, c)
			if end, dots := dotsEnd(in, i); dots > 1 {
				out, i = appendString(out, "..", c.at), end-1
			}
		case '\'':
			if end := skipRun(in, i); end-i > 1 {
				out, i = appendOnce(out, char{'"', c.at}), end-1
			} else if suffix := contraction(in, i); suffix > 0 {
				out, i = append(joinContraction(out, in[suffix].r), c), suffix-1
			} else if isApostrophe(in, i, quoting) {
				out = append(out, c)
			} else {
				quoting = isAlnum(peek(in, i+1))
				out = appendOnce(out, char{'"', c.at})
			}
		default:
			out = appendOnce(out, char{'"', c.at})
		}
	}
	return out
}

func trimSpace(chars []char) []char {
	for last(chars) == ' ' {
		chars = chars[:len(chars)-1]
	}
	return chars
}

// appendOnce makes one mark of a run, spaced or not.
func appendOnce(out []char, c char) []char {
	if trimmed := trimSpace(out); last(trimmed) == c.r {
		return trimmed
	}
	return append(out, c)
}

// dotsEnd returns the end of the run of dots at i, spaced or not, and how many it has.
func dotsEnd(in []char, i int) (end, dots int) {
	for peek(in, i) == '.' {
		end, dots = i+1, dots+1
		i = skip(in, end, isSpace)
	}
	return end, dots
}

// contraction returns where the ending of a word like "it's" starts after the quote at i, or 0.
// Tokenised text puts spaces on either side of it.
func contraction(in []char, i int) int {
	start := skip(in, i+1, isSpace)
	for _, ending := range [...]string{"s", "t", "re", "ve", "ll", "d", "m"} {
		if hasPrefix(in, start, ending) && !isAlnum(peek(in, start+len(ending))) &&
			(unicode.IsLower(in[start].r) || start == i+1 && !isSpaceOrEdge(peek(in, i-1))) {
			return start
		}
	}
	return 0
}

// joinContraction closes the gap in "it 's" and in "do n't".
func joinContraction(out []char, ending rune) []char {
	out = trimSpace(out)
	if n := len(out); ending == 't' && last(out) == 'n' && peek(out, n-2) == ' ' {
		return append(out[:n-2], out[n-1])
	}
	return out
}

// isApostrophe reports whether the quote at i is as in "O'Neill", "the players' union" or "the '90s".
func isApostrophe(in []char, i int, quoting bool) bool {
	if isLetter(peek(in, i-1)) {
		return isLetter(peek(in, i+1)) || !quoting || in[i-1].r == 's' && peek(in, i+1) == ' ' && closesLater(in, i+1)
	}
	return isDigit(peek(in, i+1)) && isDigit(peek(in, i+2)) && peek(in, i+3) == 's'
}

// closesLater reports whether the next single quotation mark from i on is one that closes.
func closesLater(in []char, i int) bool {
	for ; i < len(in); i++ {
		if before, after := in[i-1].r, peek(in, i+1); in[i].r == '\'' && (!isLetter(before) || !isLetter(after)) {
			return before != 's' && after != '\'' && !isAlnum(after)
		}
	}
	return false
}

var (
	spacedPunctuation = setOf("\"-.,;:!?()[]%$")
	noSpaceBefore     = setOf("-.,;:!?)]%")
	noSpaceAfter      = setOf("-([$")
)

// respace sets the spaces around punctuation by rule, whatever the source had.
func respace(out, in []char) []char {
	previous, spaced := edge, false
	for i, c := range in {
		if c.r == ' ' {
			spaced = true
			continue
		}
		if spacedPunctuation.has(previous) || spacedPunctuation.has(c.r) {
			spaced = wantsSpace(out, in, i, spaced)
		}
		if spaced && previous != edge {
			out = append(out, char{' ', max(c.at-1, out[len(out)-1].at)})
		}
		out = append(out, c)
		previous, spaced = c.r, false
	}
	return out
}

// wantsSpace reports whether a space belongs between out and in[i]. The source decides only where the
// meaning hangs on it, as in "3.5" and "example.org".
func wantsSpace(out, in []char, i int, spaced bool) bool {
	before, r := last(out), in[i].r
	switch {
	case noSpaceBefore.has(r) || noSpaceAfter.has(before):
		return false
	case r == '"' || before == '"':
		// On both sides: whether a mark opens or closes can only be told from the spacing that is being
		// replaced, as quotations of several paragraphs do not close.
		return true
	case r == '(' || r == '[':
		return true
	case r == '$' || !isAlnum(r):
		return spaced || r == '$' && !isLetter(before)
	case isDigit(r) && isDigit(peek(out, len(out)-2)) && (before == '.' || before == ',' || before == ':'):
		return spaced
	case before != '.' || peek(out, len(out)-2) == '.':
		return true
	case isInitial(out, len(out)-2) && isLetter(r) && peek(in, skip(in, i+1, isSpace)) == '.':
		return false // U.S., a.m.
	default:
		return spaced || !unicode.IsLower(r)
	}
}

func isInitial(chars []char, i int) bool {
	before := peek(chars, i-1)
	return isLetter(peek(chars, i)) && !isLetter(before) && before != '\''
}
