package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"byline/ensemble"
)

func TestReplayGetsARejectedArticleItsVerdict(t *testing.T) {
	p := newPlatform(t)
	article := kgo.StringRecord(encodeLines(t, row{Text: "Eastmere won."}))
	require.NoError(t, p.ProduceSync(t.Context(), article).FirstErr())
	stop := p.startWorker(t, "BYLINE_TEXT_FIELD=body")
	p.await(t, "articles.dead-letter", 1)
	stop()

	replay := func(wantStatus int, flags ...string) string {
		t.Helper()
		stdout, stderr, status := byline(t, "", append([]string{"replay", "--brokers", p.addr}, flags...)...)
		require.Equal(t, wantStatus, status, stderr)
		assert.NotContains(t, stdout+stderr, "Eastmere")
		return strings.Join(strings.Fields(stdout), " ")
	}
	assert.Equal(t, "CAUSE TO SEND FAILED NOT CHOSEN no_text 1 0 0", replay(0, "--dry-run"))
	assert.Equal(t, "CAUSE SENT FAILED NOT CHOSEN no_text 0 0 1", replay(0, "--cause", "poison"))
	assert.Equal(t, "CAUSE SENT FAILED NOT CHOSEN no_text 0 1 0", replay(1, "--input-topic", "stories"))
	assert.Equal(t, "CAUSE SENT FAILED NOT CHOSEN no_text 1 0 0", replay(0))
	assert.Equal(t, "No dead letters are waiting in articles.dead-letter.", replay(0))

	stop = p.startWorker(t)
	verdict := decodeLines[ensemble.Verdict](t, string(p.await(t, "verdicts", 1)[0].Value))[0]
	stop()
	// With no id and no key, the article is named after its new offset.
	assert.Equal(t, fmt.Sprintf("articles:%d:%d", article.Partition, article.Offset+1), verdict.ID)
}
