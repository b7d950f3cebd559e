package trainer

import (
	"context"
	"fmt"
	"io"
	"iter"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"byline/config"
	"byline/ensemble"
	"byline/internal/article"
	"byline/internal/bundle"
	"byline/internal/corpus"
	"byline/internal/text"
	"byline/scorer"
)

// vocabularies are toy authors, told apart by their words. "" is the human one.
var vocabularies = map[string]string{
	"":      "rain mud cattle fence barn tractor ditch",
	"alpha": "synergy landscape crucial robust leverage pivotal foster",
	"beta":  "tapestry vibrant testament realm journey embark resonate",
}

func toyArticle(generator string, rng *rand.Rand) string {
	words := strings.Fields(vocabularies[generator])
	pick := func() string { return words[rng.IntN(len(words))] }
	var prose strings.Builder
	for range 6 + rng.IntN(6) {
		fmt.Fprintf(&prose, "They said that the %s and the %s were %s. ", pick(), pick(), pick())
	}
	return prose.String()
}

func toyRows(n int) []corpus.Row {
	rng, rows := rand.New(rand.NewPCG(5, 6)), make([]corpus.Row, n)
	for i := range rows {
		generator := []string{"", "alpha", "", "beta"}[i%4]
		rows[i] = corpus.Row{Article: article.Article{Text: toyArticle(generator, rng)}, Label: ensemble.AI, Generator: generator, Group: fmt.Sprint(i / 2)}
		if generator == "" {
			rows[i].Label = ensemble.Human
		}
	}
	return rows
}

func sequence(rows []corpus.Row) iter.Seq2[corpus.Row, error] {
	return func(yield func(corpus.Row, error) bool) {
		for _, row := range rows {
			if !yield(row, nil) {
				return
			}
		}
	}
}

func tinyJob(t *testing.T) Job {
	t.Helper()
	job := Job{
		Train: config.Defaults[config.Train](), Stack: config.Defaults[config.Stack](),
		Rows: sequence(toyRows(240)), Out: filepath.Join(t.TempDir(), "bundle"), Log: io.Discard,
	}
	job.Backbone, job.Device = backboneDir(t, bert), "cpu"
	job.Layers, job.SharedLayers, job.Window, job.AttributionMembers = 2, 1, 48, 1
	job.Steps, job.Batch, job.LearningRate, job.HeldOut = 50, 8, 5e-4, 0.5
	return job
}

func TestFitMakesABundleThatTellsAuthorsApart(t *testing.T) {
	job := tinyJob(t)
	b, err := Fit(t.Context(), job)
	require.NoError(t, err)
	left, err := os.ReadDir(job.Out)
	require.NoError(t, err)
	assert.Len(t, left, len(b.Files)+1, "the checkpoint and the staging folder are gone")
	assert.False(t, b.Has(bundle.FP32.GraphFile()))

	s, err := scorer.Open(t.Context(), b, config.Defaults[config.Scorer]())
	require.NoError(t, err)
	defer s.Close()
	rng := rand.New(rand.NewPCG(7, 8))
	for generator := range vocabularies {
		normalized := text.Normalize(toyArticle(generator, rng))
		windows, err := s.Score(t.Context(), normalized)
		require.NoError(t, err)
		verdict := b.Stack.Judge(ensemble.Scores{Windows: windows, Words: normalized.Words})
		require.Equal(t, generator != "", verdict.Flagged(), generator)
		assert.Len(t, verdict.Members, 3)
		// Each EAGLE member has learned its own source, not only the n-gram member.
		switch generator {
		case "":
			assert.Less(t, max(verdict.Members["eagle-no-alpha"], verdict.Members["eagle-no-beta"]), 0.2)
		case "alpha":
			assert.Greater(t, verdict.Members["eagle-no-beta"], 0.8)
			assert.Equal(t, generator, verdict.Generator.Name)
		case "beta":
			assert.Greater(t, verdict.Members["eagle-no-alpha"], 0.8)
			assert.Equal(t, generator, verdict.Generator.Name)
		}
	}

	_, err = Fit(t.Context(), job)
	assert.ErrorContains(t, err, "is not empty")
}

// interrupter cancels a run when it announces the training, which then stops after one step.
type interrupter struct{ cancel context.CancelFunc }

func (i interrupter) Write(line []byte) (int, error) {
	if strings.HasPrefix(string(line), "Training in") {
		i.cancel()
	}
	return len(line), nil
}

func TestAResumedRunEqualsAnUnbrokenOne(t *testing.T) {
	unbroken, job := tinyJob(t), tinyJob(t)
	unbroken.Steps, job.Steps = 4, 4
	want, err := Fit(t.Context(), unbroken)
	require.NoError(t, err)

	for step := range 2 {
		ctx, cancel := context.WithCancel(t.Context())
		job.Log = interrupter{cancel}
		_, err = Fit(ctx, job)
		require.ErrorContains(t, err, fmt.Sprintf("stopped after step %d of 4", step+1))
		assert.NoFileExists(t, filepath.Join(job.Out, bundle.ManifestFile))
	}
	job.Log = io.Discard

	other := job
	other.Batch = 4
	_, err = Fit(t.Context(), other)
	require.ErrorContains(t, err, "it was trained with --batch 8, not 4")
	other = job
	other.Rows = sequence(toyRows(200))
	_, err = Fit(t.Context(), other)
	require.ErrorContains(t, err, "trained on other data")

	got, err := Fit(t.Context(), job)
	require.NoError(t, err)
	assert.Equal(t, want.Files, got.Files)
	assert.Equal(t, want.Stack, got.Stack)
}

func TestFitRefusesWhatCannotWorkBeforeTraining(t *testing.T) {
	for message, change := range map[string]func(*Job){
		"too little data":                 func(j *Job) { j.Rows = sequence(toyRows(8)) },
		"too little data for the stack":   func(j *Job) { j.Stack.MinWords = 500 },
		"--checkpoint:":                   func(j *Job) { j.Checkpoint = filepath.Join(t.TempDir(), "absent", "file") },
		`no generator "gamma"`:            func(j *Job) { j.SourceSets = []string{"Alpha+gamma"} },
		"the backbone has 12":             func(j *Job) { j.Layers = 13 },
		"the backbone reads at most 512":  func(j *Job) { j.Window = 514 },
		"--thesaurus takes a WordNet dic": func(j *Job) { j.Thesaurus = t.TempDir() },
	} {
		job := tinyJob(t)
		change(&job)
		_, err := Fit(t.Context(), job)
		assert.ErrorContains(t, err, message)
		assert.NoDirExists(t, job.Out)
	}
}
