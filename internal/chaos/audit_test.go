package main

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func answer(offset int, label string) record {
	return record{Key: new(fmt.Sprint("k", offset)), Payload: new(fmt.Sprintf(
		`{"id": "a%d", "label": %q, "source": {"topic": "in", "partition": 1, "offset": %d}}`, offset, label, offset))}
}

func letter(offset int, payload string) record {
	return record{Payload: &payload, Headers: []string{
		"byline.source.topic", "in", "byline.source.partition", "1", "byline.source.offset", fmt.Sprint(offset),
	}}
}

// sound has three articles, a bad record and a tombstone, all answered as they should be.
func sound() topics[[]record] {
	var input []record
	for offset := range int64(5) {
		input = append(input, record{
			Topic: "in", Partition: 1, Offset: offset,
			Key: new(fmt.Sprint("k", offset)), Payload: new(fmt.Sprintf(`{"id": "a%d", "text": "words"}`, offset)),
		})
	}
	input[3].Key, input[3].Payload, input[4].Payload = nil, new("bad"), nil
	return topics[[]record]{
		input:    input,
		verdicts: []record{answer(0, "human"), answer(1, "ai"), answer(2, "mixed")},
		flagged:  []record{answer(1, "ai"), answer(2, "mixed")},
		dead:     []record{letter(3, "bad")},
	}
}

func TestAuditAllowsRepeats(t *testing.T) {
	written := sound()
	written.verdicts = slices.Insert(written.verdicts, 2, written.verdicts[0])
	written.dead = append(written.dead, written.dead[0])
	f := audit(written)
	require.NoError(t, f.err())
	assert.Len(t, f.duplicates, 2)
	assert.Equal(t, []int{5, 3, 2, 1, 1}, []int{f.records, f.verdicts, f.flagged, f.deadLetters, f.tombstones})
}

func TestAuditCatches(t *testing.T) {
	for want, spoil := range map[string]func(*topics[[]record]){
		"in/1@0 has no verdict":                   func(w *topics[[]record]) { w.verdicts = w.verdicts[1:] },
		"in/1@3 has no dead letter":               func(w *topics[[]record]) { w.dead = nil },
		"in/1@0 has two different answers":        func(w *topics[[]record]) { w.verdicts = append(w.verdicts, answer(0, "ai")) },
		"in/1@0 comes after offset 1":             func(w *topics[[]record]) { slices.Reverse(w.verdicts[:2]) },
		"in/1@1 comes after offset 2":             func(w *topics[[]record]) { slices.Reverse(w.flagged) },
		"in/1@2 is mixed, and not in the flagged": func(w *topics[[]record]) { w.flagged = w.flagged[:1] },
		"in/1@1 has another verdict":              func(w *topics[[]record]) { w.flagged[0] = answer(1, "mixed") },
		"in/1@0 should have nothing":              func(w *topics[[]record]) { w.dead = slices.Insert(w.dead, 0, letter(0, "x")) },
		"in/1@4 should have nothing":              func(w *topics[[]record]) { w.verdicts = append(w.verdicts, answer(4, "human")) },
		"in/1@3 is not the original":              func(w *topics[[]record]) { w.dead[0] = letter(3, "other") },
		"in/1@0 has another id or key":            func(w *topics[[]record]) { w.verdicts[0].Key = nil },
	} {
		written := sound()
		spoil(&written)
		assert.ErrorContains(t, audit(written).err(), want)
	}
}

func TestGrowthIsToldFromNoise(t *testing.T) {
	const mb = 1 << 20
	require.NoError(t, flat([]int64{200 * mb, 230 * mb, 210 * mb, 235 * mb}, maxResident))
	require.ErrorContains(t, flat([]int64{200 * mb, 240 * mb, 280 * mb, 320 * mb}, maxResident), "grew")
	require.ErrorContains(t, flat([]int64{1100 * mb, 1100 * mb}, maxResident), "over")
}
