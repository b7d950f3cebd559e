package trainer

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"byline/config"
	"byline/ensemble"
	"byline/trainer/internal/thesaurus"
	"byline/trainer/internal/weights"
)

func TestNoGroupOrTextStraddlesTheSplit(t *testing.T) {
	rows := toyRows(200)
	reformatted, relabelled := rows[0], rows[2]
	reformatted.Text, reformatted.Group = "<p>"+rows[0].Text+"</p>\n", "elsewhere"
	relabelled.Label, relabelled.Generator = ensemble.AI, "alpha"
	d, err := readDataset(t.Context(), sequence(append(rows, reformatted, relabelled)), 0.3, 1)
	require.NoError(t, err)

	assert.Len(t, slices.Concat(d.train, d.heldOut), 199)
	assert.InDelta(t, 60, len(d.heldOut), 25)
	assert.Contains(t, d.String(), "2 repeats, and 1 texts that carry both labels")
	for _, held := range d.heldOut {
		assert.False(t, slices.ContainsFunc(d.train, func(s sample) bool { return s.group == held.group }))
	}
}

func TestEachMemberLeavesOneGeneratorOutByDefault(t *testing.T) {
	d, cfg := &dataset{generators: []string{"a", "b", ensemble.Unknown}}, config.Defaults[config.Train]()
	sources := func() map[string]string {
		members, err := planMembers(d, cfg)
		require.NoError(t, err)
		byName := map[string]string{}
		for _, m := range members {
			byName[m.Name] = strings.Join(m.Sources, " ")
		}
		return byName
	}
	assert.Equal(t, map[string]string{
		"eagle-no-a": "b unknown", "eagle-no-b": "a unknown", "eagle-no-unknown": "a b", "attribution-1": "a b", "attribution-2": "a b",
	}, sources())

	cfg.SourceSets, cfg.AttributionMembers = []string{"B + a", "b"}, 0
	assert.Equal(t, map[string]string{"eagle-a+b": "a b", "eagle-b": "b"}, sources())

	d, cfg = &dataset{generators: []string{"a"}}, config.Defaults[config.Train]()
	assert.Equal(t, map[string]string{"eagle-all": "a"}, sources())
}

func TestFrozenLayersDoNotLearn(t *testing.T) {
	query := weights.Query + weights.Weight
	assert.False(t, learns(0)(weights.Words))
	assert.True(t, learns(0)(weights.Positions))
	assert.False(t, learns(2)(weights.Positions))
	assert.False(t, learns(2)(weights.TrunkLayer(1)+query))
	assert.True(t, learns(2)(weights.TrunkLayer(10)+query))
}

func TestABatchPairsWindowsOfOneLengthWithTheirSynonymViews(t *testing.T) {
	_, tokenizer := loadBackbone(t, bert)
	d, err := readDataset(t.Context(), sequence(toyRows(100)), 0.3, 1)
	require.NoError(t, err)
	var entries []entry
	for i := range d.train {
		tokens, err := tokenizer.Encode(d.train[i].Text)
		require.NoError(t, err)
		entries = append(entries, entry{&d.train[i], len(tokens.IDs)})
	}
	id := func(word string) int64 {
		tokens, err := tokenizer.Encode(word)
		require.NoError(t, err)
		return int64(tokens.IDs[0])
	}
	isHuman := func(window []int64) bool {
		return slices.ContainsFunc(strings.Fields(vocabularies[""]), func(word string) bool { return slices.Contains(window, id(word)) })
	}

	draw := newSampler(entries, tokenizer, 128, thesaurus.Thesaurus{"said": {"stated"}}, 1)
	rng, lengths := rand.New(rand.NewPCG(9, 9)), map[int]bool{}
	for range 30 {
		b, err := draw.draw(4, rng)
		require.NoError(t, err)
		require.Len(t, b.windows, 16)
		lengths[len(b.windows[0])] = true
		for i, original := range b.windows[:8] {
			require.Len(t, original, len(b.windows[0]))
			assert.Equal(t, i%2 == 1, isHuman(original))
			assert.Equal(t, []int64{id("they"), id("said")}, original[1:3], "a window starts a sentence")
			assert.Equal(t, id("stated"), b.windows[8+i][2])
			assert.Equal(t, original[3:6], b.windows[8+i][3:6])
		}
	}
	assert.Greater(t, len(lengths), 1)
}
