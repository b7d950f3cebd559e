package corpus

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"byline/internal/article"
)

// readJSON reads JSON Lines, pretty-printed objects and arrays of objects.
func (r *reader) readJSON(in *bufio.Reader) error {
	s := jsonSplitter{in: in, limit: r.cfg.MaxArticleBytes, line: 1}
	for s.skipBetween() {
		row := Row{Line: s.line}
		value := s.record()
		if s.err != nil && !errors.Is(s.err, io.EOF) {
			break
		}
		object, fault := r.decoder.ParseJSON(value)
		if row.columns = object; fault == nil {
			row.Article, fault = r.decoder.FromJSON(object)
		}
		if value[0] != '{' {
			fault = &article.Error{Cause: article.CauseInvalidJSON, Detail: "the line is not a JSON object; for CSV, TSV or text, set file-format"}
		}
		if err := r.emit(row, fault); err != nil {
			return err
		}
	}
	if !errors.Is(s.err, io.EOF) {
		return s.err
	}
	if s.inArray {
		return r.emit(Row{Line: s.line}, &article.Error{Cause: article.CauseInvalidJSON, Detail: "the file ends inside a JSON array, so rows may be missing"})
	}
	return nil
}

// jsonSplitter finds where records start and end without parsing them. A json.Decoder cannot go on
// after a syntax error, and buffers a value of any size.
type jsonSplitter struct {
	in    *bufio.Reader
	limit int
	err   error // of the last read

	line, column int
	inArray      bool
	oneALine     bool // a record took exactly one line, so an unfinished line is a broken one
	value        []byte
}

// peek returns the next byte, or false at the end.
func (s *jsonSplitter) peek() (byte, bool) {
	if s.err != nil {
		return 0, false
	}
	head, err := s.in.Peek(1)
	if s.err = err; err != nil {
		return 0, false
	}
	return head[0], true
}

// advance passes the byte that peek returned.
func (s *jsonSplitter) advance() {
	s.column++
	if b, _ := s.in.ReadByte(); b == '\n' {
		s.line, s.column = s.line+1, 0
	}
}

// lookPast returns the first byte from offset on that is not in skipped, and its offset.
func (s *jsonSplitter) lookPast(offset int, skipped string) (byte, int) {
	for ; ; offset++ {
		head, _ := s.in.Peek(offset + 1)
		if len(head) <= offset {
			return '\n', offset
		}
		if bytes.IndexByte([]byte(skipped), head[offset]) < 0 {
			return head[offset], offset
		}
	}
}

const (
	jsonSpace = " \t\r\n"
	// separators also has what joining and padding files leaves: a byte-order mark's bytes, NUL, ^Z and RS.
	separators = " \t\r,\xef\xbb\xbf\x00\x1a\x1e"
)

// skipBetween moves to the start of the next record, and reports whether there is one.
func (s *jsonSplitter) skipBetween() bool {
	for {
		b, ok := s.peek()
		switch {
		case !ok:
			return false
		case b == '[' && !s.inArray && !s.oneALine:
			if next, _ := s.lookPast(1, jsonSpace); next != '{' && next != ']' {
				return true
			}
			s.inArray = true
		case b == ']' && s.inArray:
			s.inArray = false
		case b != '\n' && bytes.IndexByte([]byte(separators), b) < 0:
			return true
		}
		s.advance()
	}
}

// record returns the next record, or its first limit+1 bytes. It is valid until the next call.
func (s *jsonSplitter) record() []byte {
	var nesting article.Nesting
	line, column := s.line, s.column
	s.value = s.value[:0]
	for {
		b, ok := s.peek()
		if !ok || b == '\n' && s.endsAtLineBreak(nesting, s.line == line, column) {
			return s.value
		}
		if s.inArray && nesting.Depth == 0 && !nesting.InString && (b == ',' || b == ']') {
			return s.value
		}
		s.advance()
		if len(s.value) <= s.limit {
			s.value = append(s.value, b)
		}
		if b == '\n' {
			nesting = article.Nesting{Depth: nesting.Depth} // no string spans lines
		}
		nesting.Step(b)
		if b == '}' && nesting.Depth == 0 && !nesting.InString && s.value[0] == '{' {
			// Anything else on the line is part of this record's fault, not a record of its own.
			if next, _ := s.lookPast(0, separators); s.inArray || next == '\n' || next == '{' {
				s.oneALine = s.oneALine || !s.inArray && s.line == line
				return s.value
			}
		}
	}
}

// endsAtLineBreak tells a broken line from an object that goes on, so that the next row is not lost with it.
func (s *jsonSplitter) endsAtLineBreak(nesting article.Nesting, firstLine bool, column int) bool {
	if nesting.Depth <= 0 || s.value[0] != '{' {
		return true
	}
	if firstLine && (nesting.InString || s.oneALine && len(bytes.TrimSpace(s.value)) > 1) {
		return true
	}
	next, offset := s.lookPast(1, " \t")
	if next != '{' || offset-1 > column {
		return false
	}
	afterBrace, _ := s.lookPast(offset+1, " ")
	return afterBrace == '"' || nesting.Depth == 1
}
