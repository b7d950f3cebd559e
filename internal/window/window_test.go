package window_test

import (
	"encoding/json"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"byline/internal/bundle"
	"byline/internal/install"
	"byline/internal/window"
)

// shipped loads the shipped model's tokenizer, with some of its fields replaced.
func shipped(t *testing.T, fields map[string]any) *window.Tokenizer {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(install.Model(), bundle.TokenizerFile))
	require.NoError(t, err)
	var definition map[string]any
	require.NoError(t, json.Unmarshal(data, &definition))
	maps.Copy(definition, fields)
	data, err = json.Marshal(definition)
	require.NoError(t, err)
	tokenizer, err := window.NewTokenizer(data)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, tokenizer.Close()) })
	return tokenizer
}

func encode(t *testing.T, tokenizer *window.Tokenizer, text string) []uint32 {
	t.Helper()
	tokens, err := tokenizer.Encode(text)
	require.NoError(t, err)
	return tokens.IDs
}

func TestWindowsHoldEveryTokenOnceAndTileTheText(t *testing.T) {
	tokenizer, rng := shipped(t, nil), rand.New(rand.NewPCG(1, 2))
	words := strings.Fields(`the mayor said. "Unbelievably, café naïveté! 3,400 antidisestablishmentarianism 東京 🙂 why? (and`)
	for range 300 {
		text := make([]string, rng.IntN(400))
		for i := range text {
			text[i] = words[rng.IntN(len(words))]
		}
		source, size := strings.Join(text, " "), 16+rng.IntN(120)
		ids := encode(t, tokenizer, source)
		windows, err := tokenizer.Split(source, size)
		require.NoError(t, err)

		room := size - window.Specials
		require.Len(t, windows, max(1, (len(ids)+room-1)/room))
		joined, at := []int64{}, 0
		for _, w := range windows {
			require.LessOrEqual(t, len(w.IDs), size)
			if len(windows) > 1 {
				require.Greater(t, len(w.IDs), size/3, "a scrap of a window")
			}
			require.Equal(t, at, w.Start)
			require.LessOrEqual(t, w.Start, w.End)
			joined, at = append(joined, w.IDs[1:len(w.IDs)-1]...), w.End
		}
		require.Equal(t, len(source), at)
		require.Equal(t, tokenizer.Frame(ids)[1:len(ids)+1], joined)
	}
}

func TestWindowsStartAtSentences(t *testing.T) {
	source := strings.TrimSpace(strings.Repeat("The river rose again last night. ", 50))
	windows, err := shipped(t, nil).Split(source, 128)
	require.NoError(t, err)
	require.Len(t, windows, 3)
	for _, w := range windows {
		assert.True(t, strings.HasPrefix(source[w.Start:], "The river"))
	}
}

func TestTextAfterNULIsTokenised(t *testing.T) {
	tokenizer := shipped(t, nil)
	assert.Equal(t, encode(t, tokenizer, "before after"), encode(t, tokenizer, "before\x00after"))
}

func TestControlTokensInAnArticleAreText(t *testing.T) {
	tokenizer := shipped(t, nil)
	assert.Equal(t, encode(t, tokenizer, "a [ sep ] b [ cls ]"), encode(t, tokenizer, "a [SEP] b [CLS]"))
}

func TestTheFilesOwnTruncationAndPaddingAreIgnored(t *testing.T) {
	meddling := shipped(t, map[string]any{
		"truncation": map[string]any{"direction": "Right", "max_length": 8, "strategy": "LongestFirst", "stride": 0},
		"padding": map[string]any{
			"strategy": map[string]int{"Fixed": 64}, "direction": "Right", "pad_id": 0, "pad_type_id": 0, "pad_token": "[PAD]",
		},
	})
	assert.Len(t, encode(t, meddling, strings.Repeat("word ", 20)), 20)
}

func TestABadTokenizerIsAnError(t *testing.T) {
	for _, definition := range []string{"", "[]", `{"model": 3}`} {
		_, err := window.NewTokenizer([]byte(definition))
		assert.ErrorContains(t, err, "tokenizer.json")
	}
}

func TestALongTextHasTheTokensOfItsParts(t *testing.T) {
	tokenizer := shipped(t, nil)
	for _, part := range []string{"Unbelievably, the café shut. ", "東京,"} {
		tokens, err := tokenizer.Encode(strings.Repeat(part, 5000))
		require.NoError(t, err)
		one := encode(t, tokenizer, part)
		assert.Equal(t, slices.Repeat(one, 5000), tokens.IDs)
		assert.Equal(t, 4999*len(part), tokens.Offset(4999*len(one)))
	}
}
