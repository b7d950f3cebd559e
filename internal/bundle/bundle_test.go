package bundle_test

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"byline/internal/bundle"
	"byline/internal/install"
)

// small is the shipped manifest over one small file.
func small(t testing.TB) *bundle.Bundle {
	t.Helper()
	b, err := bundle.Open(install.Model())
	require.NoError(t, err)
	b.Dir, b.Files = t.TempDir(), nil
	require.NoError(t, b.Add("graph", []byte("weights")))
	require.NoError(t, b.Seal("test"))
	return b
}

func TestASealedBundleOpensAsItWas(t *testing.T) {
	b := small(t)
	opened, err := bundle.Open(b.Dir)
	require.NoError(t, err)
	assert.Equal(t, b, opened)

	require.NoError(t, b.Add("graph", []byte("other weights")))
	require.NoError(t, b.Seal("test"))
	assert.NotEqual(t, opened.Version, b.Version)
}

func TestADamagedBundleIsRefused(t *testing.T) {
	edit := func(field string, value any) func(*bundle.Bundle) error {
		return func(b *bundle.Bundle) error {
			data, _ := os.ReadFile(b.Path(bundle.ManifestFile))
			var fields map[string]any
			if err := json.Unmarshal(data, &fields); err != nil {
				return err
			}
			fields[field] = value
			data, _ = json.Marshal(fields)
			return os.WriteFile(b.Path(bundle.ManifestFile), data, 0o600)
		}
	}
	for message, damage := range map[string]func(*bundle.Bundle) error{
		"graph does not match its checksum": func(b *bundle.Bundle) error { return os.Truncate(b.Path("graph"), 3) },
		"no such file":                      func(b *bundle.Bundle) error { return os.Remove(b.Path("graph")) },
		"no manifest.json there":            func(b *bundle.Bundle) error { return os.Remove(b.Path(bundle.ManifestFile)) },
		"manifest.json is damaged":          func(b *bundle.Bundle) error { return os.Truncate(b.Path(bundle.ManifestFile), 99) },
		"its format is 2":                   edit("format", 2),
		"text normaliser 99":                edit("normalizer", 99),
		"changed after version":             edit("tolerance", 9),
		"window is 2":                       edit("window", 2),
		"lacks its version, stack":          edit("stack", nil),
		"fitted on other members":           edit("members", []any{}),
		"outside the bundle":                edit("files", map[string]string{"../graph": "0"}),
	} {
		b := small(t)
		require.NoError(t, damage(b))
		_, err := bundle.Open(b.Dir)
		assert.ErrorContains(t, err, message)
	}
}

func TestTheShippedModelIsWithinItsSizeLimit(t *testing.T) {
	var size int64
	require.NoError(t, filepath.Walk(install.Model(), func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			size += info.Size()
		}
		return err
	}))
	assert.LessOrEqual(t, size, int64(45_000_000))
}

func FuzzOpen(f *testing.F) {
	b := small(f)
	manifest, err := os.ReadFile(b.Path(bundle.ManifestFile))
	require.NoError(f, err)
	f.Add(manifest)
	f.Fuzz(func(t *testing.T, manifest []byte) {
		require.NoError(t, os.WriteFile(b.Path(bundle.ManifestFile), manifest, 0o600))
		if opened, err := bundle.Open(b.Dir); err == nil {
			assert.NoError(t, opened.Stack.Validate())
		}
	})
}
