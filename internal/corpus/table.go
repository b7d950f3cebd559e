package corpus

import (
	"bufio"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"byline/internal/article"
)

// maxTitleLines is how far down a header is sought.
const maxTitleLines = 50

// cells is a row of a table or of a Parquet file.
type cells struct {
	header []string // as columnKey gives them
	values []string
}

func columnKey(name string) string {
	return strings.ToLower(strings.TrimSpace(strings.TrimPrefix(name, "\ufeff")))
}

func (c cells) Field(name string) string {
	if i := slices.Index(c.header, columnKey(name)); name != "" && i >= 0 && i < len(c.values) {
		return c.values[i]
	}
	return ""
}

func (r *reader) rowOf(c cells, line int) Row {
	return Row{Line: line, columns: c, Article: article.Article{
		ID:    strings.TrimSpace(c.Field(r.cfg.IDField)),
		Title: c.Field(r.cfg.TitleField),
		Text:  c.Field(r.cfg.TextField),
	}}
}

// checkHeader refuses a header in which it is not clear which column is meant.
func (r *reader) checkHeader(header []string) error {
	used := []string{r.cfg.IDField, r.cfg.TextField}
	if r.labeller != nil {
		used = append(used, r.labeller.LabelField, r.labeller.GeneratorField, r.labeller.GroupField)
	}
	for _, name := range used {
		if i := slices.Index(header, columnKey(name)); name != "" && i >= 0 && slices.Contains(header[i+1:], header[i]) {
			return fmt.Errorf("two columns are named %q; rename one", name)
		}
	}
	return nil
}

// parseHeader returns a line's column names and separator if one of them is textField, else nil.
func parseHeader(line, textField string, usual rune) ([]string, rune) {
	for _, separator := range []rune{usual, ',', '\t', ';', '|'} {
		names, _ := newCSVReader(strings.NewReader(line), separator).Read() // a title need not parse
		for i, name := range names {
			names[i] = columnKey(name)
		}
		if slices.Contains(names, columnKey(textField)) {
			return names, separator
		}
	}
	return nil, 0
}

func newCSVReader(in io.Reader, separator rune) *csv.Reader {
	parser := csv.NewReader(in)
	parser.Comma, parser.FieldsPerRecord, parser.TrimLeadingSpace = separator, -1, separator != '\t'
	return parser
}

// table is a CSV or TSV file, from below its header.
type table struct {
	lines  *lineFeed
	parser *csv.Reader
	header []string
	text   int // the text's column
}

func (r *reader) readTable(in *bufio.Reader, usual rune) error {
	t, err := r.findHeader(&lineFeed{in: in, limit: r.cfg.MaxArticleBytes}, usual)
	if t == nil {
		return err
	}
	for {
		values, fault := t.next()
		switch {
		case errors.Is(fault, io.EOF):
			return nil
		case t.lines.err != nil && !errors.Is(t.lines.err, io.EOF):
			return t.lines.err
		case errors.Is(fault, errRowTooLarge):
			// Inside quotes, the lines that follow could be taken for rows.
			if fault = r.decoder.CheckSize(t.lines.size); len(t.lines.row) > 1 {
				return fmt.Errorf("line %d: a quote is not closed, or: %w", t.lines.start(), fault)
			}
		case fault == nil && t.isFiller(values):
			continue
		case fault == nil:
			fault = t.check(values)
		}
		if err := r.emit(r.rowOf(cells{t.header, values}, t.lines.start()), fault); err != nil {
			return err
		}
	}
}

// findHeader passes over any title, and takes the separator from the header. An empty file has no table.
func (r *reader) findHeader(lines *lineFeed, usual rune) (*table, error) {
	first := ""
	for range maxTitleLines {
		line, ok := lines.next()
		if !ok {
			break
		}
		if header, separator := parseHeader(line.text, r.cfg.TextField, usual); header != nil {
			if err := r.checkHeader(header); err != nil {
				return nil, err
			}
			// A leading space is part of the text, and counts in its offsets, unless the header is padded too.
			parser := newCSVReader(lines, separator)
			parser.TrimLeadingSpace = parser.TrimLeadingSpace && strings.Contains(line.text, string(separator)+" ")
			return &table{lines, parser, header, slices.Index(header, columnKey(r.cfg.TextField))}, nil
		}
		if first == "" {
			first = strings.TrimSpace(line.text)
		}
	}
	switch {
	case lines.err != nil && !errors.Is(lines.err, io.EOF):
		return nil, lines.err
	case first == "":
		return nil, nil
	case strings.ContainsRune(first, 0) || !utf8.ValidString(first):
		return nil, errEncoding
	}
	return nil, fmt.Errorf("no header has a column %q; text-field names the text's column, and the file starts with %.80q", r.cfg.TextField, first)
}

// next parses a row. Parsing is strict first, because lazy quotes let one stray quote swallow the rows below.
func (t *table) next() ([]string, error) {
	t.lines.startRow()
	values, err := t.parser.Read()
	if errors.Is(err, csv.ErrBareQuote) {
		lazy := newCSVReader(strings.NewReader(t.lines.text()), t.parser.Comma)
		lazy.LazyQuotes = true
		if values, err = lazy.Read(); err != nil || strings.HasSuffix(values[len(values)-1], "\n") {
			err = csv.ErrQuote // the last value is still open
		}
	}
	if !errors.Is(err, csv.ErrQuote) {
		return values, err
	}
	t.lines.keepFirst()
	if t.parser.Comma == '\t' { // much TSV has no quoting: the text just starts with a quotation
		return strings.Split(strings.TrimSuffix(t.lines.text(), "\n"), "\t"), nil
	}
	return nil, errors.New(`a quoted value is not closed, or a quote inside it is not doubled ("")`)
}

// isFiller reports whether a row is empty, or is the header again, as in files that were joined.
func (t *table) isFiller(values []string) bool {
	return !hasValue(values) || slices.EqualFunc(values, t.header, func(value, name string) bool { return columnKey(value) == name })
}

func hasValue(values []string) bool {
	return slices.ContainsFunc(values, func(value string) bool { return strings.TrimSpace(value) != "" })
}

// check refuses a row whose text may have been cut by a separator or a line break outside quotes.
func (t *table) check(values []string) error {
	columns := len(t.header)
	for t.header[columns-1] == "" {
		columns--
	}
	tooMany := len(values) > len(t.header) && hasValue(values[len(t.header):])
	if tooFew := len(values) < columns && len(values) <= t.text+1; tooMany || tooFew {
		return fmt.Errorf("the row has %d values and the header %d; a value with %q or a line break in it needs quotes",
			len(values), columns, t.parser.Comma)
	}
	if slices.ContainsFunc(values, func(value string) bool { return !utf8.ValidString(value) }) {
		return errEncoding
	}
	return nil
}
