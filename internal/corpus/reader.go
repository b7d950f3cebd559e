package corpus

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"byline/config"
	"byline/internal/article"
)

const stdinPath = "-"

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
	if r.decoder, err = article.NewDecoder(r.cfg, nil); err != nil {
		return err
	}
	// A mistyped last path should not show only after an hour's work on the first.
	for _, path := range paths {
		if _, err := os.Stat(path); err != nil && path != stdinPath {
			return err
		}
	}
	for _, path := range paths {
		read := r.readFile
		if info, err := os.Stat(path); err == nil && info.IsDir() && path != stdinPath {
			read = r.readFolder
		}
		if err := read(path); err != nil {
			return err
		}
	}
	return nil
}

// readFolder reads, in lexical order, the files under root that have a known extension and are not hidden.
func (r *reader) readFolder(root string) error {
	found := false
	err := fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return fmt.Errorf("%s: %w", root, err)
		}
		hidden := path != "." && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "__MACOSX")
		if hidden && entry.IsDir() {
			return fs.SkipDir
		}
		format := formatByExtension(path)
		if hidden || entry.IsDir() || format == "" || format == formatText && r.labeller != nil {
			return nil
		}
		found = true
		return r.readFile(filepath.Join(root, path))
	})
	if err == nil && !found {
		return fmt.Errorf("%s: the folder has no file of a known kind, such as .jsonl, .csv or .parquet", root)
	}
	return err
}

func (r *reader) readFile(path string) error {
	r.file = path
	in := r.stdin
	if path != stdinPath {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		in = file
	}
	if err := r.read(in); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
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
