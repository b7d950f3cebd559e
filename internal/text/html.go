package text

import (
	"html"
	"strings"

	"golang.org/x/net/html/atom"
)

// stripTags drops tags, comments, the content of elements that hold no prose, and a page's furniture.
// A browser's tokenizer will not do: it reads "a <b" as a tag that runs to the end of the article.
// Here whatever is not well formed and closed stays as text.
func stripTags(out, in []char) []char {
	s := tagScanner{in: in}
	var page outline
	for i := 0; i < len(in); i++ {
		if in[i].r == '<' {
			if t := s.markup(i); t.end > i {
				if t.closing {
					page.close(t, len(out))
				}
				if !t.inline {
					out = append(out, char{'\n', in[i].at}, char{'\n', in[i].at})
				}
				if t.name != "" && !t.closing {
					page.open(t, len(out))
				}
				i = t.end - 1
				continue
			}
		}
		out = append(out, in[i])
	}
	return page.dropFurniture(out)
}

// tag is a piece of markup.
type tag struct {
	end        int
	inline     bool   // it can stand inside a word
	name       string // "" unless it opens or closes an element
	closing    bool
	attributes []char
}

type tagScanner struct {
	in      []char
	missing map[string]bool // closers that the rest of the text lacks, so that each is sought in vain once
}

// markup returns the markup that starts at i. Its end is 0 when there is none.
func (s *tagScanner) markup(i int) tag {
	in := s.in
	switch {
	case hasPrefix(in, i, "<!--"):
		return tag{end: s.after(i+2, "--", commentEnd), inline: true}
	case hasPrefix(in, i, "<![cdata["):
		return tag{end: i + len("<![cdata[")} // its end goes with the Markdown
	case hasPrefix(in, i, "<!doctype"), hasPrefix(in, i, "<?xml"):
		end, _ := tagEnd(in, i+1)
		return tag{end: end}
	}
	start := i + 1
	closing := peek(in, start) == '/'
	if closing {
		start++
	}
	if !isASCIILetter(peek(in, start)) {
		return tag{}
	}
	nameEnd := skip(in, start, isNameChar)
	if next := peek(in, nameEnd); !isSpace(next) && next != '>' && next != '/' || in[nameEnd-1].r == ':' {
		return tag{}
	}
	end, valued := tagEnd(in, nameEnd)
	if end == 0 || !valued && !onlyKnownAttributes(in[nameEnd:end]) {
		return tag{}
	}
	name := strings.ToLower(toString(in[start:nameEnd]))
	element := atom.Lookup([]byte(name))
	switch {
	case in[end-2].r == '/':
		return tag{end: end, inline: isInline(element)}
	case holdsNoProse(element) && !closing:
		closer := "</" + name
		if passageFollows(in, end, closer, element != atom.Title) {
			return tag{end: end}
		}
		return tag{end: max(end, s.after(end, closer, closerEnd))}
	}
	return tag{end, isInline(element), name, closing, in[nameEnd : end-1]}
}

// passageFollows tells a mention of <title> or <script> from the element: more letters follow than may
// be hidden, before the closer or any sign of code. Real code is of any length, but shows itself early.
func passageFollows(in []char, i int, closer string, mayBeCode bool) bool {
	if mayBeCode && peek(in, skip(in, i, isSpace)) == '/' { // a comment, such as a licence
		return false
	}
	for letters := 0; i < len(in); i++ {
		switch r := in[i].r; {
		case isAlnum(r):
			if letters++; letters > maxHiddenLetters {
				return true
			}
		case mayBeCode && (r == '{' || r == '=' || hasPrefix(in, i, ");")),
			hasPrefix(in, i, closer) && closerEnd(in, i+len(closer)) > 0:
			return false
		}
	}
	return false
}

// A browser shows what follows "--!>" or "</script x>", so these must close here too.
func commentEnd(in []char, i int) int {
	for _, rest := range [...]string{">", "!>"} {
		if hasPrefix(in, i, rest) {
			return i + len(rest)
		}
	}
	return 0
}

func closerEnd(in []char, i int) int {
	if next := peek(in, i); !isSpace(next) && next != '>' && next != '/' {
		return 0
	}
	end, _ := tagEnd(in, i)
	return max(end, i)
}

// after returns the end of the first closer from i on for which finish finds one, or 0.
func (s *tagScanner) after(i int, closer string, finish func([]char, int) int) int {
	if s.missing[closer] {
		return 0
	}
	for ; i < len(s.in); i++ {
		if s.in[i].r == rune(closer[0]) && hasPrefix(s.in, i, closer) {
			if end := finish(s.in, i+len(closer)); end > 0 {
				return end
			}
		}
	}
	if s.missing == nil {
		s.missing = map[string]bool{}
	}
	s.missing[closer] = true
	return 0
}

// tagEnd returns the end of the tag whose attributes start at i, or 0, and whether one has a value.
// Every quote switches state and a bare '<' ends the search, so at most three searches pass over any
// character.
func tagEnd(in []char, i int) (end int, valued bool) {
	var quote rune
	for ; i < len(in); i++ {
		switch r := in[i].r; {
		case r == quote:
			quote = 0
		case quote != 0:
		case r == '"' || r == '\'':
			quote = r
		case r == '=':
			valued = true
		case r == '>':
			return i + 1, valued
		case r == '<', !valued && sentencePunctuation.has(r):
			return 0, false
		}
	}
	return 0, false
}

var sentencePunctuation = setOf(",.;")

// onlyKnownAttributes tells <video controls> from "a <b and c> d".
func onlyKnownAttributes(attributes []char) bool {
	for name := range strings.FieldsSeq(strings.Trim(strings.ToLower(toString(attributes)), "/>")) {
		if atom.Lookup([]byte(name)) == 0 && !strings.HasPrefix(name, "data-") {
			return false
		}
	}
	return true
}

func isNameChar(r rune) bool {
	return isASCIILetter(r) || isDigit(r) || r == '-' || r == ':' || r == '_'
}

// holdsNoProse lists the elements whose content a browser takes as raw text, and does not show.
func holdsNoProse(element atom.Atom) bool {
	switch element {
	case atom.Title, atom.Script, atom.Style, atom.Noscript, atom.Iframe:
		return true
	}
	return false
}

func isInline(element atom.Atom) bool {
	switch element {
	case atom.A, atom.Abbr, atom.B, atom.Bdi, atom.Bdo, atom.Big, atom.Cite, atom.Code, atom.Data, atom.Del, atom.Dfn,
		atom.Em, atom.Font, atom.I, atom.Ins, atom.Kbd, atom.Mark, atom.Nobr, atom.Q, atom.S, atom.Samp, atom.Small,
		atom.Span, atom.Strike, atom.Strong, atom.Sub, atom.Sup, atom.Time, atom.Tt, atom.U, atom.Var, atom.Wbr:
		return true
	}
	return false
}

// decodeEntities asks for the semicolon, so that "?a=1&copy=2" and "R&D" stay as they are.
func decodeEntities(out, in []char) []char {
	for i := 0; i < len(in); i++ {
		if in[i].r == '&' {
			end := skip(in, i+1, func(r rune) bool { return isAlnum(r) || r == '#' })
			if peek(in, end) == ';' {
				entity := toString(in[i : end+1])
				// A longer result is an entity's prefix followed by the rest, as in "&notable;".
				if decoded := html.UnescapeString(entity); decoded == ";" || !strings.HasSuffix(decoded, ";") {
					out = appendString(out, decoded, in[i].at)
					i = end
					continue
				}
			}
		}
		out = append(out, in[i])
	}
	return out
}
