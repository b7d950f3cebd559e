package text

import (
	"html"
	"strings"

	"golang.org/x/net/html/atom"
)

// stripTags drops tags, comments and the content of elements that hold no prose. A browser's tokenizer
// will not do: it reads "a <b" as a tag that runs to the end of the article. Here whatever is not
// well formed and closed stays as text.
func stripTags(out, in []char) []char {
	s := tagScanner{in: in}
	for i := 0; i < len(in); i++ {
		if in[i].r == '<' {
			if end, inline := s.markup(i); end > i {
				if !inline {
					out = append(out, char{'\n', in[i].at}, char{'\n', in[i].at})
				}
				i = end - 1
				continue
			}
		}
		out = append(out, in[i])
	}
	return out
}

type tagScanner struct {
	in      []char
	missing map[string]bool // closers that the rest of the text lacks, so that each is sought in vain once
}

// markup returns the end of the markup that starts at i, or i when there is none, and whether it can
// stand inside a word.
func (s *tagScanner) markup(i int) (end int, inline bool) {
	in := s.in
	switch {
	case hasPrefix(in, i, "<!--"):
		return max(s.after(i+2, "-->"), i), true
	case hasPrefix(in, i, "<![cdata["):
		return i + len("<![cdata["), false // its end goes with the Markdown
	case hasPrefix(in, i, "<!doctype"), hasPrefix(in, i, "<?xml"):
		end, _ = tagEnd(in, i+1)
		return max(end, i), false
	}
	start := i + 1
	closing := peek(in, start) == '/'
	if closing {
		start++
	}
	if !isASCIILetter(peek(in, start)) {
		return i, false
	}
	nameEnd := skip(in, start, isNameChar)
	if next := peek(in, nameEnd); !isSpace(next) && next != '>' && next != '/' || in[nameEnd-1].r == ':' {
		return i, false
	}
	end, valued := tagEnd(in, nameEnd)
	if end == 0 || !valued && !onlyKnownAttributes(in[nameEnd:end]) {
		return i, false
	}
	name := strings.ToLower(toString(in[start:nameEnd]))
	element := atom.Lookup([]byte(name))
	if holdsNoProse(element) && !closing && in[end-2].r != '/' {
		if closer := s.after(end, "</"+name+">"); closer > 0 {
			end = closer
		}
	}
	return end, isInline(element)
}

// after returns the end of the first closer from i on, or 0.
func (s *tagScanner) after(i int, closer string) int {
	if s.missing[closer] {
		return 0
	}
	for ; i < len(s.in); i++ {
		if s.in[i].r == rune(closer[0]) && hasPrefix(s.in, i, closer) {
			return i + len(closer)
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

func holdsNoProse(element atom.Atom) bool {
	switch element {
	case atom.Head, atom.Title, atom.Script, atom.Style, atom.Template, atom.Svg, atom.Noscript, atom.Iframe:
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
