package evaluate

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"byline/ensemble"
)

func withUserText(text string) []Case {
	cases := []Case{judged(true, ensemble.Human, 0.2), judged(true, ensemble.AI, 0.99), judged(false, ensemble.AI, 0.9)}
	for i := range cases {
		c := &cases[i]
		c.Verdict.ID, c.Generator, c.Slice, c.Excerpt, c.Verdict.Members[text] = text, text, text, text, 0.5
	}
	return cases
}

func TestTextShowsMeasuresAndNoControlCharacters(t *testing.T) {
	var out strings.Builder
	require.NoError(t, Summarize(withUserText("a\x1b[31m\tb\nc")).WriteText(&out))
	assert.Regexp(t, `False positives +100.00% +1 of 1 human`, out.String())
	assert.Regexp(t, `a \[31m b c +50.00% \(1/2\) +100.00% \(1/1\)`, out.String())
	assert.NotContains(t, out.String(), "\x1b")
}

func TestPageIsSelfContainedAndKeepsTextAsText(t *testing.T) {
	const markup = `<script src="x">`
	var out strings.Builder
	require.NoError(t, WriteReport(&out, markup, withUserText(markup)))
	page := out.String()
	assert.Equal(t, 2, strings.Count(page, "<svg"))
	assert.Contains(t, page, "&lt;script")
	assert.NotRegexp(t, `<script|<link|<img|<\?xml|url\(`, page)
}

func TestWorstMistakesComeFirst(t *testing.T) {
	cases := []Case{abstained(true, 500, ensemble.UnsupportedLanguage), judged(true, ensemble.Human, 0.4), judged(true, ensemble.Human, 0.1)}
	for i := range 15 {
		c := judged(false, ensemble.AI, 0.8+float64(i)/100)
		c.Verdict.ID = fmt.Sprint(i)
		cases = append(cases, c, judged(false, ensemble.Human, 0.1))
	}
	assert.Equal(t, []*Case{&cases[2], &cases[1], &cases[0]}, worst("", cases, true).Worst)
	flagged := worst("", cases, false)
	assert.Equal(t, 15, flagged.Total)
	require.Len(t, flagged.Worst, mistakesShown)
	assert.Equal(t, "14", flagged.Worst[0].Verdict.ID)
}
