package corpus

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The values of the file-format setting.
const (
	formatAuto    = "auto"
	formatJSON    = "json"
	formatCSV     = "csv"
	formatTSV     = "tsv"
	formatParquet = "parquet"
	formatText    = "text"
)

const bufferSize = 64 << 10

var errEncoding = errors.New("the text is not UTF-8; set file-encoding to what the file was saved in, such as windows-1252")

// formatByExtension is "" for an unknown extension.
func formatByExtension(path string) string {
	switch filepath.Ext(strings.TrimSuffix(strings.ToLower(path), ".gz")) {
	case ".jsonl", ".ndjson", ".json":
		return formatJSON
	case ".csv":
		return formatCSV
	case ".tsv", ".tab":
		return formatTSV
	case ".parquet", ".pq":
		return formatParquet
	case ".txt", ".text", ".md", ".markdown", ".html", ".htm":
		return formatText
	}
	return ""
}

// read reads the current file, whatever its format.
func (r *reader) read(source io.Reader) error {
	in := bufio.NewReaderSize(source, bufferSize)
	if startsWith(in, "\x1f\x8b") {
		unzipped, err := gzip.NewReader(in)
		if err != nil {
			return fmt.Errorf("reading gzip: %w", err)
		}
		source, in = unzipped, bufio.NewReaderSize(unzipped, bufferSize)
	}
	format := r.cfg.FileFormat
	if format == formatAuto {
		format = formatByExtension(r.file)
	}
	if format == formatParquet || format == "" && startsWith(in, "PAR1") {
		if file, ok := source.(*os.File); ok && isRegular(file) {
			return r.readParquet(file)
		}
		return r.spoolParquet(in)
	}
	if name := unreadableFormat(in); name != "" {
		return fmt.Errorf("this is %s; convert it to JSON Lines, CSV or text, gzipped or not", name)
	}
	in, err := decodeText(in, r.cfg.FileEncoding)
	if err != nil {
		return err
	}
	if r.cfg.FileFormat == formatAuto {
		format = r.refine(format, in)
	}
	switch format {
	case formatCSV:
		return r.readTable(in, ',')
	case formatTSV:
		return r.readTable(in, '\t')
	case formatText:
		return r.readDocument(in)
	default:
		return r.readJSON(in)
	}
}

// refine looks into a file whose name leaves doubt: spreadsheets save tables as .txt, and scoring a
// table as one article would be wrong without a sign of it. Standard input is never guessed at, since
// looking ahead would wait for lines that have not been typed.
func (r *reader) refine(format string, in *bufio.Reader) string {
	if r.file == stdinPath || format != "" && format != formatText {
		return format
	}
	head, _ := in.Peek(4096) // a read error comes again with the next read
	first, _, _ := bytes.Cut(bytes.TrimSpace(head), []byte("\n"))
	if bytes.HasPrefix(first, []byte(`{"`)) {
		return formatJSON
	}
	if header, _ := parseHeader(string(first), r.cfg.TextField, '\t'); len(header) > 1 && bytes.ContainsRune(first, '\t') {
		return formatTSV
	}
	return format
}

// decodeText gives UTF-8. A byte-order mark overrides the setting.
func decodeText(in io.Reader, name string) (*bufio.Reader, error) {
	charset, err := htmlindex.Get(name)
	if err != nil {
		return nil, fmt.Errorf("file-encoding %q: %w", name, err)
	}
	if charset == unicode.UTF8 {
		charset = encoding.Nop // invalid bytes must reach the readers, which report them
	}
	return bufio.NewReaderSize(transform.NewReader(in, unicode.BOMOverride(charset.NewDecoder())), bufferSize), nil
}

// unreadableFormat names the binary formats that people are likeliest to try.
func unreadableFormat(in *bufio.Reader) string {
	for _, format := range []struct{ magic, name string }{
		{"PK\x03\x04", "a ZIP archive or an Office document"},
		{"\xd0\xcf\x11\xe0", "an Office document"},
		{"%PDF-", "a PDF document"},
		{"\x28\xb5\x2f\xfd", "compressed with Zstandard"},
		{"\xfd7zXZ", "compressed with xz"},
		{"BZh9", "compressed with bzip2"},
	} {
		if startsWith(in, format.magic) {
			return format.name
		}
	}
	return ""
}

// startsWith peeks a byte at a time, so that it waits for no more input than it needs.
func startsWith(in *bufio.Reader, prefix string) bool {
	for i := range len(prefix) {
		if head, _ := in.Peek(i + 1); len(head) <= i || head[i] != prefix[i] {
			return false
		}
	}
	return true
}

// readDocument reads a file that is one article.
func (r *reader) readDocument(in io.Reader) error {
	if r.labeller != nil {
		return errors.New("a text file has no labels; use JSON Lines, CSV, TSV or Parquet, or set file-format if it is one of them")
	}
	value, err := io.ReadAll(io.LimitReader(in, int64(r.cfg.MaxArticleBytes)+1))
	if err != nil {
		return err
	}
	document, fault := r.decoder.DecodeText(value)
	if len(value) <= r.cfg.MaxArticleBytes && !utf8.Valid(value) { // one over the limit was cut, perhaps mid-character
		fault = errEncoding
	}
	return r.emit(Row{Article: document, Line: 1}, fault)
}
