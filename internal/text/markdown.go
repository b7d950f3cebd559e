package text

import "unicode"

var (
	inlineMarkers = setOf("*_~`[]\\|=")
	escapable     = setOf("\\`*_{}[]()#+-.!|>~\"'$&%")
	ruleChars     = setOf("-=_*|:+ ")
	blockMarkers  = setOf("#>-+*123456789")
	sentenceEnds  = setOf(".!?:")
	closers       = setOf("\"') \n")
	urlMarks      = setOf("/.#:")
)

// stripInlineMarkdown drops emphasis, code marks, links' targets, images and tables' bars. It does not
// pair emphasis marks: excerpts and chat output leave them unpaired.
func stripInlineMarkdown(out, in []char) []char {
	label := -1 // where in out the last '[' is
	codeEnd := -1
	for i := 0; i < len(in); i++ {
		c := in[i]
		if !inlineMarkers.has(c.r) {
			out = append(out, c)
			continue
		}
		switch c.r {
		case '[':
			label = len(out)
			out = append(out, c)
		case ']':
			if end := linkEnd(in, i+1); end > 0 && label >= 0 {
				out, i = unlink(out, label), end-1
			} else if hasPrefix(in, i, "]]>") {
				i += 2
			} else {
				out = append(out, c)
			}
			label = -1
		case '\\':
			if next := peek(in, i+1); !escapable.has(next) && next != foldedQuote && !isSpaceOrEdge(next) {
				out = append(out, c)
			}
		case '|':
			out = append(out, char{' ', c.at})
		case '`':
			end := skipRun(in, i)
			switch {
			case end-i >= 3:
				end = fenceEnd(in, end)
			case i == codeEnd:
			case end-i == 1 && !isAlnum(last(out)) && codeSpanEnd(in, end) > 0:
				codeEnd = codeSpanEnd(in, end)
			default:
				out = appendString(out, "''"[:end-i], c.at)
			}
			i = end - 1
		default:
			end := skipRun(in, i)
			if isLiteral(c.r, end-i, last(out), peek(in, end)) {
				out = append(out, c)
			}
			i = end - 1
		}
	}
	return out
}

// isLiteral reports whether a run of *, _, ~ or = means itself. A lone * is left to stripBlockMarkdown.
func isLiteral(marker rune, length int, before, after rune) bool {
	switch marker {
	case '*':
		return length == 1 && (isDigit(before) && isDigit(after) || isSpaceOrEdge(before) && after == ' ')
	case '_':
		return length == 1 && isAlnum(before) && isAlnum(after)
	default:
		return length == 1
	}
}

// linkEnd returns the end of the `(url "title")` that starts at i, or 0.
func linkEnd(in []char, i int) int {
	if hasPrefix(in, i, " (http") {
		i++
	}
	if peek(in, i) != '(' {
		return 0
	}
	depth, url, titled := 0, false, false
	for ; i < len(in); i++ {
		switch r := in[i].r; {
		case r == '(':
			depth++
		case r == ')':
			if depth--; depth == 0 && url {
				return i + 1
			} else if depth == 0 {
				return 0
			}
		case r == ']': // the next link's search starts here
			return 0
		case isSpace(r) && !titled:
			if next := peek(in, i+1); next != '"' && next != foldedQuote {
				return 0
			}
			titled = true
		case urlMarks.has(r):
			url = true
		}
	}
	return 0
}

// unlink takes the '[' at label out of a link, and the whole label out of an image. "Wow![link](url)"
// is no image.
func unlink(out []char, label int) []char {
	if peek(out, label-1) == '!' && !isAlnum(peek(out, label-2)) {
		return out[:label-1]
	}
	return append(out[:label], out[label+1:]...)
}

// fenceEnd skips the name of the language after a fence, when the line holds nothing else.
func fenceEnd(in []char, i int) int {
	if end := skip(in, i, unicode.IsLower); peek(in, end) == '\n' {
		return end
	}
	return i
}

// codeSpanEnd returns where the backtick that closes a span is, or 0 when this one opens a `quotation'.
func codeSpanEnd(in []char, i int) int {
	end := skip(in, i, func(r rune) bool { return r != '`' })
	if end == len(in) || isSpace(in[end-1].r) || isAlnum(peek(in, end+1)) || peek(in, end+1) == '`' {
		return 0
	}
	return end
}

// stripBlockMarkdown drops the markers of headings, lists and quotations, and rules, and joins the lines.
// Lines get joined and wrapped on their way here, so a marker counts after a sentence's end as well as
// at the start of a block, but not at the start of a line that continues a sentence.
func stripBlockMarkdown(out, in []char) []char {
	var s blockScanner
	for i := 0; i < len(in); {
		breaks := 0
		for ; i < len(in) && isSpace(in[i].r); i++ {
			if in[i].r == '\n' {
				breaks++
			}
			if len(out) > 0 && last(out) != ' ' {
				out = append(out, char{' ', in[i].at})
			}
		}
		if i == len(in) {
			break
		}
		if breaks > 0 || len(out) == 0 && !s.blockStart {
			s.blockStart = breaks > 1 || len(out) == 0 || s.marked || s.blockStart
			s.lineStart, s.marked = true, false
			if end := skip(in, i, ruleChars.has); end-i >= 3 && (end == len(in) || in[end].r == '\n') {
				i, s.marked = end, true
				continue
			}
		}
		if blockMarkers.has(in[i].r) {
			if end := s.markerEnd(out, in, i); end > i {
				i = end
				continue
			}
		}
		s.blockStart, s.lineStart = false, false
		out = append(out, in[i])
		for i++; i < len(in) && !isSpace(in[i].r) && !isGluedMarker(in, i); i++ {
			out = append(out, in[i])
		}
	}
	return out
}

// isGluedMarker reports whether a marker may start at i because a line break was lost, as in "end.## Next".
func isGluedMarker(in []char, i int) bool {
	if !blockMarkers.has(in[i].r) {
		return false
	}
	before := in[i-1].r
	if isDigit(in[i].r) {
		return sentenceEnds.has(before) && !isDigit(peek(in, i-2))
	}
	return sentenceEnds.has(before) || closers.has(before) || before == foldedQuote
}

type blockScanner struct {
	blockStart bool // no word yet in this paragraph or item
	lineStart  bool // no word yet on this line
	marked     bool // this line is a heading or an item, so the next one starts a block
	item       int  // the number of the last numbered item
}

// markerEnd returns the end of the marker that starts at i, or i.
func (s *blockScanner) markerEnd(out, in []char, i int) int {
	r, end := in[i].r, skipRun(in, i)
	alone := isSpaceOrEdge(peek(in, end))
	switch r {
	case '>':
		if s.lineStart || endsSentence(out) {
			return end
		}
		return i
	case '#', '*':
		if !alone {
			return i
		}
	case '-', '+':
		if !alone || !s.blockStart && !expectsBullet(out) {
			return i
		}
	default:
		if end = s.numberEnd(out, in, i); end == i {
			return i
		}
	}
	s.marked = s.marked || s.lineStart
	s.blockStart = s.blockStart || s.lineStart
	return end
}

// numberEnd tells an item's number from the end of "on Jan. 6. The" by asking for a sequence.
func (s *blockScanner) numberEnd(out, in []char, i int) int {
	end := skip(in, i, isDigit)
	mark := skip(in, end, isSpace)
	if r := peek(in, mark); end-i > 2 || r != '.' && r != ')' {
		return i
	}
	if next := peek(in, mark+1); !isSpaceOrEdge(next) && !unicode.IsUpper(next) {
		return i
	}
	number := 0
	for _, c := range in[i:end] {
		number = number*10 + int(c.r-'0')
	}
	starts := (s.blockStart || number == 1 && endsSentence(out)) && !endsInAbbreviation(out)
	if continues := s.item > 0 && number == s.item+1; !starts && !continues {
		return i
	}
	s.item = number
	return mark + 1
}

// endsSentence reports whether out is empty, or ends in a sentence's last mark and a few closers.
func endsSentence(out []char) bool {
	for back := 1; back <= 5; back++ {
		if r := peek(out, len(out)-back); !closers.has(r) && r != foldedQuote {
			return r == edge || sentenceEnds.has(r)
		}
	}
	return false
}

// expectsBullet reports whether a dash after out would be a bullet, as that of "U.S.-led" is not.
func expectsBullet(out []char) bool {
	out = trimSpace(out)
	n := len(out)
	return endsSentence(out) && (last(out) != '.' || !isLetter(peek(out, n-2)) || peek(out, n-3) != '.')
}

// endsInAbbreviation reports whether out ends like "No. " or "Sept. ".
func endsInAbbreviation(out []char) bool {
	if out = trimSpace(out); last(out) != '.' {
		return false
	}
	out = trimSpace(out[:len(out)-1])
	for back := 1; back <= 4; back++ {
		if r := peek(out, len(out)-back); !unicode.IsLower(r) {
			return unicode.IsUpper(r)
		}
	}
	return false
}
