package corpus

import (
	"bufio"
	"errors"
	"io"
	"slices"
	"strings"
)

var errRowTooLarge = errors.New("the row is too large")

type line struct {
	text   string // ends in "\n", whatever the file has; at most limit+1 bytes come before that
	number int
}

// lineFeed hands encoding/csv one line at a time. That bounds the size of a row, and lets the lines
// that a broken row took with it be read again.
type lineFeed struct {
	in    *bufio.Reader
	limit int
	err   error // of the last read

	count   int
	afterCR bool
	buffer  []byte
	again   []line // to be read before any more of in, last first

	row  []line // what the current row has taken
	size int
	rest string // of the line being handed over
}

func (f *lineFeed) next() (line, bool) {
	if n := len(f.again); n > 0 {
		l := f.again[n-1]
		f.again = f.again[:n-1]
		return l, true
	}
	f.buffer = f.buffer[:0]
	for f.err == nil {
		var b byte
		if b, f.err = f.in.ReadByte(); f.err != nil {
			break
		}
		secondHalf := f.afterCR && b == '\n'
		f.afterCR = b == '\r'
		switch {
		case secondHalf:
		case b == '\n' || b == '\r':
			return f.finish(), true
		case len(f.buffer) <= f.limit:
			f.buffer = append(f.buffer, b)
		}
	}
	if len(f.buffer) == 0 || !errors.Is(f.err, io.EOF) {
		return line{}, false
	}
	return f.finish(), true
}

func (f *lineFeed) finish() line {
	f.count++
	return line{string(append(f.buffer, '\n')), f.count}
}

func (f *lineFeed) Read(p []byte) (int, error) {
	for f.rest == "" {
		l, ok := f.next()
		if !ok {
			return 0, f.err
		}
		if len(f.row) == 0 && l.text == "\n" {
			continue
		}
		f.row = append(f.row, l)
		if f.size += len(l.text); f.size > f.limit {
			return 0, errRowTooLarge
		}
		f.rest = l.text
	}
	n := copy(p, f.rest)
	f.rest = f.rest[n:]
	return n, nil
}

func (f *lineFeed) startRow() { f.row, f.size = f.row[:0], 0 }

// start is the number of the current row's first line.
func (f *lineFeed) start() int { return f.row[0].number }

// text is the current row as it was read.
func (f *lineFeed) text() string {
	var b strings.Builder
	for _, l := range f.row {
		b.WriteString(l.text)
	}
	return b.String()
}

// keepFirst gives back all but the first line of the current row.
func (f *lineFeed) keepFirst() {
	for _, l := range slices.Backward(f.row[1:]) {
		f.again = append(f.again, l)
	}
	f.row = f.row[:1]
}
