package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"byline/ensemble"
	"byline/internal/cli"
)

// byline runs the program in this process.
func byline(t *testing.T, stdin string, args ...string) (stdout, stderr string, status int) {
	t.Helper()
	var out, errs bytes.Buffer
	status = program().Run(t.Context(), args, cli.Streams{In: strings.NewReader(stdin), Out: &out, Err: &errs})
	return out.String(), errs.String(), status
}

func decodeLines[T any](t *testing.T, lines string) []T {
	t.Helper()
	var values []T
	for line := range strings.Lines(lines) {
		var value T
		require.NoError(t, json.Unmarshal([]byte(line), &value), line)
		values = append(values, value)
	}
	return values
}

type row struct {
	ID    string `json:"id,omitempty"`
	Text  string `json:"text"`
	Label string `json:"label,omitempty"`
}

func encodeLines(t *testing.T, rows ...row) string {
	t.Helper()
	var lines bytes.Buffer
	for _, r := range rows {
		require.NoError(t, json.NewEncoder(&lines).Encode(r))
	}
	return lines.String()
}

func score(t *testing.T, rows ...row) []ensemble.Verdict {
	t.Helper()
	stdout, stderr, status := byline(t, encodeLines(t, rows...), "score", "-")
	require.Zero(t, status, stderr)
	return decodeLines[ensemble.Verdict](t, stdout)
}

func sampleRows(t *testing.T) []row { return decodeLines[row](t, string(samples)) }

func TestScoreJudgesTheSamples(t *testing.T) {
	rows := sampleRows(t)
	verdicts := score(t, rows...)
	require.Len(t, verdicts, len(rows))
	byID := map[string]ensemble.Verdict{}
	for i, v := range verdicts {
		byID[v.ID] = v
		assert.Equal(t, rows[i].ID, v.ID)
		assert.NotEmpty(t, v.Model)
		if v.Label != ensemble.Abstain {
			assert.Equal(t, ensemble.AI, v.Label, v.ID)
			assert.Equal(t, utf8.RuneCountInString(rows[i].Text), v.Segments[len(v.Segments)-1].End)
		}
	}
	assert.Equal(t, ensemble.TooShort, byID["library-brief"].Reason)
	assert.Equal(t, ensemble.UnsupportedLanguage, byID["puente-nuevo"].Reason)
	plain, disguised := byID["harbour-final"], byID["harbour-final-lookalikes"]
	require.NotNil(t, plain.AIProbability)
	assert.Equal(t, plain.AIProbability, disguised.AIProbability)
	assert.Equal(t, []string{"lookalikes"}, disguised.Evasion)
}

func TestScoreKeepsInputOrder(t *testing.T) {
	var rows []row
	for i := range 60 {
		rows = append(rows, row{ID: fmt.Sprint(i), Text: strings.Repeat("They said that the bridge was shut. ", 1+i%7*i%5*20)})
	}
	verdicts := score(t, rows...)
	require.Len(t, verdicts, len(rows))
	for i, v := range verdicts {
		assert.Equal(t, rows[i].ID, v.ID)
	}
}

func TestScoreReportsAnUnreadableRowInItsPlace(t *testing.T) {
	good := encodeLines(t, row{ID: "a", Text: "Short."})
	stdout, stderr, status := byline(t, good+"{broken\n"+good, "score", "-")
	assert.Equal(t, 1, status)
	assert.Contains(t, stderr, "1 of 3 rows could not be read")
	lines := decodeLines[map[string]any](t, stdout)
	require.Len(t, lines, 3)
	assert.EqualValues(t, 2, lines[1]["line"])
	assert.NotEmpty(t, lines[1]["error"])
	assert.Equal(t, "a", lines[2]["id"])
}

func TestEvalPrintsFiguresAndWritesAReport(t *testing.T) {
	rows := sampleRows(t)[:2]
	rows[0].Label, rows[1].Label = "AI", "human" // wrong on purpose: it must count as a false positive
	report := filepath.Join(t.TempDir(), "report.html")
	stdout, stderr, status := byline(t, encodeLines(t, rows...), "eval", "--json", "--report", report, "-")
	require.Zero(t, status, stderr)
	var summary map[string]any
	require.NoError(t, json.Unmarshal([]byte(stdout), &summary))
	assert.Contains(t, summary, "auroc")
	page, err := os.ReadFile(report)
	require.NoError(t, err)
	assert.Contains(t, string(page), "Eastmere United")
}

func TestDemoShowsAVerdictForEachArticle(t *testing.T) {
	own := filepath.Join(t.TempDir(), "mine.jsonl")
	require.NoError(t, os.WriteFile(own, []byte(encodeLines(t, row{ID: "mine\x1b[2J", Text: "Short."})), 0o600))
	stdout, stderr, status := byline(t, "", "demo", "--samples", own)
	require.Zero(t, status, stderr)
	for _, r := range sampleRows(t) {
		assert.Regexp(t, `(?m)^(ai|abstain) .* `+r.ID, stdout)
	}
	assert.Regexp(t, `abstain +too_short +mine`, stdout)
	assert.NotContains(t, stdout, "\x1b")
}

func TestFailuresNameTheirCause(t *testing.T) {
	for _, c := range []struct {
		args    []string
		status  int
		message string
	}{
		{[]string{"score", "--threads=-1", "-"}, 2, "threads is -1"},
		{[]string{"run", "--broker", "a:1"}, 2, "--broker"},
		{[]string{"score", "--model", t.TempDir(), "-"}, 1, "no manifest.json there"},
		{[]string{"score", "absent.jsonl"}, 1, "absent.jsonl"},
		{[]string{"eval", "--report", "a.jsonl", "b.jsonl"}, 1, "ends in .html"},
		{[]string{"score", "--id-field", "guid", "samples.jsonl"}, 1, `id-field is "guid"`},
		{[]string{"eval", "-"}, 1, "no labelled articles"},
	} {
		_, stderr, status := byline(t, "", c.args...)
		assert.Equal(t, c.status, status, c.args)
		assert.Contains(t, stderr, c.message)
	}
}
