package ngram

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The words are model-written. Each author mixes its own few into common ones.
var (
	common = strings.Fields("the council of a town and in to river bridge vote was on Monday 2024 , .")
	habits = [][]string{
		strings.Fields("said told but got"), // The human.
		strings.Fields("delve tapestry moreover pivotal"),
		strings.Fields("nuanced arguably notably broader"),
	}
)

func write(random *rand.Rand, author int) string {
	words := make([]string, 80)
	for i := range words {
		from := common
		if random.IntN(6) == 0 {
			from = habits[author]
		}
		words[i] = from[random.IntN(len(from))]
	}
	return strings.Join(words, " ")
}

func corpus() []Example {
	random := rand.New(rand.NewPCG(1, 1))
	examples := make([]Example, 90)
	for i := range examples {
		author := i % len(habits)
		examples[i] = Example{Text: write(random, author), AI: author > 0, Generator: author - 1, Weight: 1}
	}
	return examples
}

var trained = sync.OnceValue(func() *Model { return Train(corpus(), 2, 1) })

func logits(m *Model, text string) []float32 {
	dst := make([]float32, 1+m.Generators())
	m.Logits(text, dst)
	return dst
}

func marshal(t *testing.T, m *Model) []byte {
	t.Helper()
	data, err := m.MarshalBinary()
	require.NoError(t, err)
	return data
}

func TestLearnsDetectionAndAttribution(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for i := range 60 {
		author := i % len(habits)
		got := logits(trained(), write(random, author))
		assert.Equal(t, author > 0, got[0] > 0)
		if author > 0 {
			assert.Equal(t, author == 2, got[2] > got[1])
		}
	}
}

func TestWeightsCountWithinAClass(t *testing.T) {
	disputed := func(humanWeight, machineWeight float64) float32 {
		return logits(Train([]Example{
			{Text: "one", Weight: 1}, {Text: "both", Weight: humanWeight},
			{Text: "two", AI: true, Weight: 100}, {Text: "both", AI: true, Weight: 100 * machineWeight},
		}, 0, 1), "both")[0]
	}
	assert.InDelta(t, 0, disputed(1, 1), 0.2)
	assert.Less(t, disputed(1, 0.1), float32(-1))
	assert.Greater(t, disputed(math.NaN(), 1), float32(3))
}

func TestTrainingIsDeterministic(t *testing.T) {
	want := marshal(t, trained())
	assert.True(t, slices.Equal(want, marshal(t, Train(corpus(), 2, 1))))
	assert.False(t, slices.Equal(want, marshal(t, Train(corpus(), 2, 2))))
}

func TestSkeletonIgnoresTopic(t *testing.T) {
	var words lexicon
	words.learn([]Example{{Text: "the in of"}})
	skeleton := func(text string) []uint32 {
		var f features
		f.extract(text, &words)
		ids, _ := f.family(skeletonGrams)
		return ids
	}
	assert.Equal(t, skeleton("Flooding in Leeds closed 12 roads."), skeleton("Voting in Peru delayed 300 bids."))
	assert.NotEqual(t, skeleton("Flooding in Leeds"), skeleton("Flooding of Leeds"))
}

func TestLogitsAreConcurrent(t *testing.T) {
	var wg sync.WaitGroup
	for _, e := range corpus()[:8] {
		want := logits(trained(), e.Text)
		wg.Go(func() {
			for range 100 {
				assert.Equal(t, want, logits(trained(), e.Text))
			}
		})
	}
	wg.Wait()
}

func TestScoringReusesItsMemory(t *testing.T) {
	// Not through Logits, whose pool drops its contents under the race detector.
	m, f, text, dst := trained(), new(features), corpus()[0].Text, make([]float32, 3)
	assert.Zero(t, testing.AllocsPerRun(10, func() { m.score(f, text, dst) }))
}

func TestStoredModelScoresTheSame(t *testing.T) {
	text := corpus()[1].Text
	for _, m := range []*Model{trained(), Train(corpus(), 0, 1), Train(nil, 8, 1)} {
		data := marshal(t, m)
		assert.LessOrEqual(t, len(data), 2_400_000)
		var read Model
		require.NoError(t, read.UnmarshalBinary(data))
		assert.Equal(t, logits(m, text), logits(&read, text))
	}
}

func TestUnmarshalRefusesDamage(t *testing.T) {
	good := marshal(t, trained())
	with := func(at int, value uint32) []byte {
		data := slices.Clone(good)
		binary.LittleEndian.PutUint32(data[at:], value)
		return data
	}
	for want, data := range map[string][]byte{
		"not an n-gram model": with(0, 0),
		"has format 99":       with(4, 99),
		"too short for":       with(8, math.MaxUint32),
		"cut short":           good[:len(good)-1],
		"1 bytes too many":    append(slices.Clone(good), 0),
		"not finite":          with(binary.Size(header{})+len(lexicon{}), math.Float32bits(float32(math.NaN()))),
	} {
		assert.ErrorContains(t, new(Model).UnmarshalBinary(data), want)
	}
}

func FuzzLogits(f *testing.F) {
	for _, seed := range []string{"", " ", "a", "\xff\x00é", "Él dijo: «¿qué?»", "市议会。", "🙂 . . ,"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, logit := range logits(trained(), text) {
			require.Less(t, math.Abs(float64(logit)), 1e3)
		}
	})
}

func BenchmarkLogits(b *testing.B) {
	m, examples, dst := Train(corpus(), 8, 1), corpus(), make([]float32, 9)
	text := examples[0].Text + " " + examples[1].Text + " " + examples[2].Text
	b.ReportAllocs()
	for b.Loop() {
		m.Logits(text, dst)
	}
}
