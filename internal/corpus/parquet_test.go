package corpus

import (
	"bytes"
	"strconv"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"byline/config"
)

func parquetOf[T any](t testing.TB, rows []T) string {
	var b bytes.Buffer
	require.NoError(t, parquet.Write(&b, rows, parquet.MaxRowsPerRowGroup(100), parquet.Compression(&parquet.Snappy)))
	return b.String()
}

func TestParquet(t *testing.T) {
	type meta struct{ Label string }
	type record struct {
		ID    int64
		Text  *string
		Group float64
		Tags  []string `parquet:"tags,list"`
		Meta  meta
	}
	const firstID = 1<<62 + 1
	records := make([]record, 250)
	for i := range records {
		records[i] = record{firstID + int64(i), new("text " + strconv.Itoa(i)), 123456789, []string{"a", "b"}, meta{"Machine"}}
	}
	records[120].Text = nil
	content := parquetOf(t, records)
	labels := defaults[config.Labels](t)
	labels.LabelField = "meta.label"

	write(t, "rows.parquet", content)
	add(t, "rows.parquet.gz", zipped(t, content))
	for _, path := range []string{"rows.parquet", "rows.parquet.gz", "-"} {
		var rows []Row
		for row, err := range Labelled([]string{path}, strings.NewReader(content), defaults[config.Input](t), labels) {
			if len(rows) == 120 {
				require.ErrorContains(t, err, ":121: no_text")
			} else {
				require.NoError(t, err)
			}
			rows = append(rows, row)
		}
		require.Len(t, rows, len(records), path)
		for _, i := range []int{0, 100, 249} {
			row := rows[i]
			assert.Equal(t, []string{strconv.Itoa(firstID + i), *records[i].Text, "ai", "123456789", "a\n\nb"},
				[]string{row.ID, row.Text, row.Label, row.Group, row.Column("tags")})
		}
	}
}

// A damaged file may give rows or errors, but its reading ends.
func FuzzFile(f *testing.F) {
	f.Add(parquetOf(f, []struct{ ID, Text string }{{"a", "one"}, {"b", "two"}}), uint8(0))
	f.Add("\xff\xfei\x00d\x00", uint8(1))
	f.Add("id\ttext\n1\t\"a\n", uint8(2))
	f.Add(`[{"text":"a"},{"text":["b"]}]`, uint8(3))
	f.Add("<p>a</p>", uint8(4))
	cfg := defaults[config.Input](f)
	f.Fuzz(func(t *testing.T, content string, format uint8) {
		cfg.FileFormat = []string{"parquet", "csv", "tsv", "json", "text"}[format%5]
		for row, err := range Articles([]string{"-"}, strings.NewReader(content), cfg) {
			require.True(t, err != nil || row.ID != "" && row.Line > 0)
		}
	})
}

func TestParquetWithoutTextListsItsColumns(t *testing.T) {
	paths := write(t, "rows.parquet", parquetOf(t, []struct{ Key, Body string }{{"a", "b"}}))
	_, err := outline(Articles(paths, nil, defaults[config.Input](t)))
	assert.ErrorContains(t, err, "text-field must be one of: key, body")
}
