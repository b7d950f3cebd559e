package corpus

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/parquet-go/parquet-go"

	"byline/internal/article"
)

func isRegular(file *os.File) bool {
	info, err := file.Stat()
	return err == nil && info.Mode().IsRegular()
}

// spoolParquet copies a stream to a temporary file, because Parquet keeps its index at the end.
func (r *reader) spoolParquet(in io.Reader) error {
	file, err := os.CreateTemp("", "byline-*.parquet")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	if _, err := io.Copy(file, in); err != nil {
		return err
	}
	return r.readParquet(file)
}

func (r *reader) readParquet(file *os.File) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	var header []string
	var rows *parquet.GenericReader[any]
	if err := guardParquet(func() error {
		opened, err := parquet.OpenFile(file, info.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
		if err == nil {
			header, rows = parquetHeader(opened.Schema()), parquet.NewGenericReader[any](opened)
		}
		return err
	}); err != nil {
		return err
	}
	defer rows.Close()
	text := slices.Index(header, columnKey(r.cfg.TextField))
	if text < 0 {
		return fmt.Errorf("there is no column %q; text-field must be one of: %s", r.cfg.TextField, strings.Join(header, ", "))
	}
	if err := r.checkHeader(header); err != nil {
		return err
	}

	batch := make([]parquet.Row, 1) // a value is valid only until the next read, and an article can be large
	for number := 1; ; number++ {
		var n int
		err := guardParquet(func() (err error) {
			n, err = rows.ReadRows(batch)
			return err
		})
		if n > 0 {
			values, fault := r.parquetValues(batch[0], len(header), text)
			if err := r.emit(r.rowOf(cells{header, values}, number), fault); err != nil {
				return err
			}
		}
		if errors.Is(err, io.EOF) && int64(number-1+n) == rows.NumRows() {
			return nil
		}
		if err != nil {
			return fmt.Errorf("row %d: %w", number, err)
		}
	}
}

// guardParquet turns into an error the panic that the library can answer a damaged file with.
func guardParquet(read func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the Parquet file is damaged: %v", cause)
		}
	}()
	if err := read(); err != nil {
		return fmt.Errorf("reading Parquet: %w", err)
	}
	return nil
}

// parquetHeader names nested columns with dots, as JSON paths do, and a list by its own name.
func parquetHeader(schema *parquet.Schema) []string {
	var header []string
	for _, path := range schema.Columns() {
		if n := len(path); n > 2 && path[n-2] == "list" {
			path = path[:n-2]
		}
		header = append(header, columnKey(strings.Join(path, ".")))
	}
	return header
}

func (r *reader) parquetValues(row parquet.Row, columns, text int) (values []string, fault error) {
	values = make([]string, columns)
	for column, list := range row.Range {
		var parts []string
		for _, value := range list {
			if !value.IsNull() {
				parts = append(parts, parquetString(value))
			}
		}
		values[column] = strings.Join(parts, article.ParagraphBreak)
		if column == text && (len(parts) == 0 || list[0].Kind() != parquet.ByteArray) {
			fault = &article.Error{Cause: article.CauseNoText, Detail: fmt.Sprintf("%q is null or not a string", r.cfg.TextField)}
		}
	}
	if fault != nil {
		return values, fault
	}
	return values, r.decoder.CheckSize(len(values[text]))
}

func parquetString(value parquet.Value) string {
	switch value.Kind() {
	case parquet.Double: // data frames store whole numbers so when some are missing
		return strconv.FormatFloat(value.Double(), 'f', -1, 64)
	case parquet.FixedLenByteArray: // a UUID or a hash
		return fmt.Sprintf("%x", value.ByteArray())
	default:
		return value.String()
	}
}
