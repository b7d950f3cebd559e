package corpus

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"byline/config"
)

func defaults[T any](t testing.TB) T {
	var settings T
	require.NoError(t, kong.ApplyDefaults(&settings))
	return settings
}

// write makes a file in a new working folder, and returns its name as a list of paths.
func write(t *testing.T, name, content string) []string {
	t.Chdir(t.TempDir())
	add(t, name, content)
	return []string{name}
}

func add(t *testing.T, name, content string) {
	require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o700))
	require.NoError(t, os.WriteFile(name, []byte(content), 0o600))
}

func zipped(t *testing.T, content string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, err := io.WriteString(w, content)
	require.NoError(t, errors.Join(err, w.Close()))
	return b.String()
}

// outline gives "line:text" for a row, "line:!" for a RowError and "fatal" for any other error, and all the errors.
func outline(rows iter.Seq2[Row, error]) (got []string, errs error) {
	for row, err := range rows {
		errs = errors.Join(errs, err)
		switch fault, ok := errors.AsType[*RowError](err); {
		case ok:
			got = append(got, fmt.Sprintf("%d:!", fault.Line))
		case err != nil:
			got = append(got, "fatal")
		default:
			got = append(got, fmt.Sprintf("%d:%s", row.Line, row.Text))
		}
	}
	return got, errs
}

func TestFiles(t *testing.T) {
	const a, b = `{"text":"a"}`, `{"text":"b"}`
	long := strings.Repeat("x", 300)
	for _, c := range []struct {
		name, content string
		want, message string // want is the outline, joined by "|"
	}{
		{"lines.jsonl", "\ufeff" + a + "\r\n\r\n" + b, "1:a|3:b", ""},
		{"joined.jsonl", a + "\ufeff" + b + ",\n", "1:a|1:b", ""},
		{"zipped.JSONL.GZ", zipped(t, a+"\n"+b), "1:a|2:b", ""},
		{"unnamed", zipped(t, a), "1:a", ""},
		{"lines.txt", a + "\n" + b, "1:a|2:b", ""},
		{"empty.jsonl", "", "", ""},
		{"cut-string.jsonl", `{"text":"x` + "\n" + a, "1:!|2:a", "invalid_json"},
		{"cut-object.jsonl", `{"text":"x","tags":[` + "\n" + a + "\n" + `{"text":` + "\njunk\n" + b, "1:!|2:a|3:!|4:!|5:b", "invalid_json"},
		{"junk.jsonl", "[1,2]\n" + a + "} x\n[\n" + b, "1:!|2:!|4:b|4:!", "file-format"},
		{"large.jsonl", a + "\n" + `{"text":"` + long + `"}` + "\n" + b, "1:a|2:!|3:b", "max-article-bytes"},
		{"pretty.json", "{\n  \"tags\": [\n    {\"a\": \"}\"}\n  ],\n  \"text\": \"a\"\n}\n{\"id\": 1,\n \"text\": \"b\"}", "1:a|7:b", ""},
		{"array.json", "[" + a + ",null," + b + "]", "1:a|1:!|1:b", "not a JSON object"},
		{"pretty-array.json", "[\n  {\n    \"text\": \"x\n  },\n  {\n    \"text\": \"y\"\n  {\n    \"text\": \"a\"\n  }\n]", "2:!|5:!|7:a", "invalid_json"},
		{"cut-array.json", "[" + a + ",", "1:a|1:!", "ends inside a JSON array"},
		{"cut.jsonl.gz", zipped(t, a+"\n"+b)[:20], "fatal", "unexpected EOF"},

		{"plain.csv", "id,text\n1,\"a, \"\"b\"\"\nc\"\n2,d", "2:a, \"b\"\nc|4:d", ""},
		{"saved.csv", "\ufeffExport, May\r\n\r\nID; Text ;\r\n;;\r\n\r\n1;a, b;\r\nID;Text;\r\n2; \"c\"\r\n", "6:a, b|8:c", ""},
		{"spaces.csv", "id,text\n1, a\n2, \"b, c\"", "2: a|3:b, c", ""},
		{"old-mac.csv", "text\ra\rb\r", "2:a|3:b", ""},
		{"typed.csv", "text,id,note\nsaid \"no\",1\n", "2:said \"no\"", ""},
		{"unquoted.csv", "id,text,note\n1,a, b,c\n2,cut\n3,d,", "2:!|3:!|4:d", "needs quotes"},
		{"unclosed.csv", "id,text\n1,\"a\n2,b\n3,\"c\"\n", "2:!|3:b|4:c", "not closed"},
		{"latin.csv", "text\ncaf\xe9\nb", "2:!|3:b", "file-encoding"},
		{"large.csv", "text\n" + long + "\nb\n\"c\n" + long + "\"\nd", "2:!|3:b|fatal", "max-article-bytes"},
		{"no-text.csv", "id,body\n1,a", "fatal", "text-field"},
		{"twice.csv", "text,Text\na,b", "fatal", "two columns"},
		{"raw.tsv", "id\ttext\n1\t\"We won,\" she said\n2\t\"Open\n3\tb", "2:\"We won,\" she said|3:\"Open|4:b", ""},
		{"sheet.txt", "\xff\xfei\x00d\x00\t\x00t\x00e\x00x\x00t\x00\n\x001\x00\t\x00\xe9\x00", "2:é", ""},

		{"story.md", "\ufeff# a\n\nb", "1:# a\n\nb", ""},
		{"latin.txt", "caf\xe9", "1:!", "file-encoding"},
		{"large.html", long, "1:!", "max-article-bytes"},
		{"sheet.xlsx", "PK\x03\x04", "fatal", "Office"},
		{"damaged.parquet", "PAR1 and no more", "fatal", "Parquet"},
	} {
		t.Run(c.name, func(t *testing.T) {
			cfg := defaults[config.Input](t)
			cfg.MaxArticleBytes = 200
			got, err := outline(Articles(write(t, c.name, c.content), nil, cfg))
			assert.Equal(t, c.want, strings.Join(got, "|"))
			if c.message != "" {
				assert.ErrorContains(t, err, c.message)
				assert.ErrorContains(t, err, c.name)
			}
		})
	}
}

func TestFormatAndEncodingSettings(t *testing.T) {
	cfg := defaults[config.Input](t)
	cfg.FileFormat, cfg.FileEncoding, cfg.TextField = "csv", "windows-1252", "Body"
	got, err := outline(Articles([]string{"-"}, strings.NewReader("body\ncaf\xe9"), cfg))
	require.NoError(t, err)
	assert.Equal(t, []string{"2:café"}, got)
}

func TestFolder(t *testing.T) {
	write(t, "in/b/two.html", "two")
	for name, content := range map[string]string{"in/a.txt": "one", "in/c.csv": "id,text\nx,three", "in/.git/d.txt": "no", "in/e.png": "no", "none/e.png": "no"} {
		add(t, name, content)
	}
	var ids []string
	for row, err := range Articles([]string{"in"}, nil, defaults[config.Input](t)) {
		require.NoError(t, err)
		ids = append(ids, row.ID)
	}
	assert.Equal(t, []string{"in/a.txt:1", "in/b/two.html:1", "x"}, ids)

	for _, paths := range [][]string{{"none"}, {"in", "mistyped"}} {
		got, err := outline(Articles(paths, nil, defaults[config.Input](t)))
		assert.Equal(t, []string{"fatal"}, got)
		assert.ErrorContains(t, err, paths[len(paths)-1])
	}
}

// waiting stands for a pipe that has nothing more yet: reading it would block.
type waiting struct{ t *testing.T }

func (w waiting) Read([]byte) (int, error) {
	w.t.Error("read past the line before yielding it")
	return 0, io.EOF
}

func TestEachLineIsYieldedAsItArrives(t *testing.T) {
	for format, content := range map[string]string{"auto": `{"text":"a"}` + "\n", "csv": "text\r\na\r\n"} {
		cfg := defaults[config.Input](t)
		cfg.FileFormat = format
		next, stop := iter.Pull2(Articles([]string{"-"}, io.MultiReader(strings.NewReader(content), waiting{t}), cfg))
		row, err, _ := next()
		stop()
		require.NoError(t, err)
		assert.Equal(t, "a", row.Text)
	}
}

func TestLabelled(t *testing.T) {
	paths := write(t, "rows.csv", "text,Label,generator,group,outlet\na, Human ,human,g1,Post\nb,AI_generated, OpenAI ,g1,\nc,1.0,,,\nd,,,,\n")
	labels := defaults[config.Labels](t)
	read := func() (got []string) {
		for row, err := range Labelled(paths, nil, defaults[config.Input](t), labels) {
			if err != nil {
				require.IsType(t, &RowError{}, err)
				got = append(got, err.Error())
				continue
			}
			got = append(got, strings.Join([]string{row.Label, row.Generator, row.Group, row.Column("Outlet")}, "/"))
		}
		return got
	}
	assert.Equal(t, []string{
		"human//g1/Post", "ai/openai/g1/",
		`rows.csv:4: label "1.0" is in neither human-labels nor ai-labels; list it in the one that it means`,
		`rows.csv:5: the row has no "label"; label-field says where the label is`,
	}, read())

	labels.AILabels = []string{"1"}
	assert.Equal(t, "ai///", read()[2])

	labels.HumanLabels = []string{"1"}
	_, err := outline(Labelled(paths, nil, defaults[config.Input](t), labels))
	assert.ErrorContains(t, err, `both hold "1"`)

	_, err = outline(Articles(paths, nil, defaults[config.Input](t)))
	assert.NoError(t, err, "Articles ignores labels")
}

func TestLabelledJSONPaths(t *testing.T) {
	labels := defaults[config.Labels](t)
	labels.LabelField, labels.AILabels = "meta.generated", []string{"true"}
	var got []string
	stdin := strings.NewReader(`{"text":"a","group":7,"meta":{"generated":true,"desk":"sport"}}`)
	for row, err := range Labelled([]string{"-"}, stdin, defaults[config.Input](t), labels) {
		require.NoError(t, err)
		got = append(got, row.ID, row.Label, row.Group, row.Column("meta.desk"), row.Column("absent"))
	}
	assert.Equal(t, []string{"-:1", "ai", "7", "sport", ""}, got)
}

// Whatever one line holds, the line after it is read.
func FuzzBrokenLine(f *testing.F) {
	for _, seed := range []string{`{"text":"a\`, `{"a":[{`, "{", "[", `1,"a`, `a"b,"`} {
		f.Add(seed)
	}
	cfg := defaults[config.Input](f)
	f.Fuzz(func(t *testing.T, broken string) {
		broken = strings.NewReplacer("\n", "", "\r", "").Replace(broken)
		for format, around := range map[string][2]string{"json": {`{"text":"first"}`, `{"text":"last"}`}, "csv": {"id,text", "1,last"}} {
			cfg.FileFormat = format
			got, _ := outline(Articles([]string{"-"}, strings.NewReader(around[0]+"\n"+broken+"\n"+around[1]), cfg))
			require.Contains(t, got, "3:last", format)
		}
	})
}
