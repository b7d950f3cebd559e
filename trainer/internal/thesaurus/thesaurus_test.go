package thesaurus

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"byline/internal/install"
)

func TestWordNetReplacesOnlyContentWords(t *testing.T) {
	synonyms, err := Load(install.WordNet())
	require.NoError(t, err)
	assert.Contains(t, synonyms["doctor"], "physician")
	assert.Contains(t, synonyms["quickly"], "rapidly")

	const source = "Doctor Lee will be in, said the doctor."
	rng := rand.New(rand.NewPCG(1, 1))
	assert.Equal(t, source, synonyms.Replace(source, 0, rng))
	changed := synonyms.Replace(source, 1, rng)
	assert.True(t, strings.HasPrefix(changed, "Doctor Lee will be in, "), changed)
	assert.True(t, strings.HasSuffix(changed, "."), changed)
	assert.NotContains(t, changed, " doctor.")
}

func TestAnotherFolderIsAnError(t *testing.T) {
	dir := t.TempDir()
	_, err := Load(dir)
	require.ErrorContains(t, err, "--thesaurus")

	require.NoError(t, os.WriteFile(filepath.Join(dir, "data.noun"), []byte("  licence\n1 2 n 09 word 0\n"), 0o600))
	_, err = Load(dir)
	assert.ErrorContains(t, err, "data.noun, line 2")
}
