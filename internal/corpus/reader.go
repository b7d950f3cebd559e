package corpus

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"byline/config"
	"byline/internal/article"
)

// errStopped says that the caller left its loop.
var errStopped = errors.New("stopped")

// reader is one pass over the paths.
type reader struct {
	cfg      config.Input
	stdin    io.Reader
	labeller *labeller // nil when labels are not wanted
	yield    func(Row, error) bool

	decoder *article.Decoder
	file    string // the one being read
}

func (r *reader) run(paths []string) {
	if err := r.readAll(paths); err != nil && !errors.Is(err, errStopped) {
		r.yield(Row{}, err)
	}
}

func (r *reader) readAll(paths []string) (err error) {
	if r.decoder, err = article.NewDecoder(r.cfg); err != nil {
		return err
	}
	for _, path := range paths {
		if err := r.readFile(path); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) readFile(path string) error {
	r.file = path
	in := r.stdin
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		in = file
	}
	if strings.HasSuffix(path, ".gz") {
		var err error
		if in, err = gzip.NewReader(in); err != nil {
			return err
		}
	}
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, r.cfg.MaxArticleBytes)
	for line := 1; lines.Scan(); line++ {
		if len(bytes.TrimSpace(lines.Bytes())) == 0 {
			continue
		}
		object, err := r.decoder.ParseJSON(lines.Bytes())
		row := Row{Line: line, columns: object}
		if err == nil {
			row.Article, err = r.decoder.FromJSON(object)
		}
		if err := r.emit(row, err); err != nil {
			return err
		}
	}
	return lines.Err()
}

// emit completes a row and hands it to the caller, or in its place the fault that reading it met.
func (r *reader) emit(row Row, fault error) error {
	row.File = r.file
	if row.ID == "" {
		row.ID = fmt.Sprintf("%s:%d", row.File, row.Line)
	}
	if fault == nil && r.labeller != nil {
		fault = r.labeller.label(&row)
	}
	if fault != nil {
		row, fault = Row{File: row.File, Line: row.Line}, &RowError{File: row.File, Line: row.Line, Err: fault}
	}
	if !r.yield(row, fault) {
		return errStopped
	}
	return nil
}
