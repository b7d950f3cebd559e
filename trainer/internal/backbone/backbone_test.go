package backbone

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"byline/trainer/internal/weights"
)

func TestHubDownloadsOnceAndKeepsNoPartialFile(t *testing.T) {
	var requests []string
	cut := true
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests = append(requests, r.URL.Path)
		assert.Equal(t, "Bearer token", r.Header.Get("Authorization"))
		if filepath.Dir(r.URL.Path) != "/owner/model/resolve/v2" {
			w.WriteHeader(http.StatusNotFound)
		} else if cut && filepath.Base(r.URL.Path) == weightsFile {
			cut = false
			w.Header().Set("Content-Length", "999")
		}
		_, _ = io.WriteString(w, "whole")
	}))
	defer server.Close()
	hub := Hub{Endpoint: server.URL, Token: "token", Cache: t.TempDir(), Progress: io.Discard}

	_, err := hub.Resolve(t.Context(), "owner/model@v2")
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)
	for range 2 {
		dir, err := hub.Resolve(t.Context(), "owner/model@v2")
		require.NoError(t, err)
		entries, err := os.ReadDir(dir)
		require.NoError(t, err)
		assert.Len(t, entries, 3)
	}
	assert.Len(t, requests, 4)

	_, err = hub.Resolve(t.Context(), "owner/typo")
	require.ErrorContains(t, err, "404 Not Found: check the name")
	_, err = hub.Resolve(t.Context(), "../no/folder")
	assert.ErrorContains(t, err, "neither a folder nor")
}

func TestLoadNamesWhatItCannotTrain(t *testing.T) {
	const shape = `"hidden_size": 4, "num_attention_heads": 2, "num_hidden_layers": 1`
	for config, message := range map[string]string{
		`{"model_type": "gpt2"}`:                       `model_type is "gpt2"`,
		`{"model_type": "bert", "hidden_act": "relu"}`: "it uses relu",
		`{"model_type": "bert"}`:                       "not a valid encoder",
		`{"model_type": "bert", ` + shape + `}`:        "embeddings.LayerNorm.weight is missing or does not fit",
	} {
		dir := t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(dir, configFile), []byte(config), 0o600))
		require.NoError(t, os.WriteFile(filepath.Join(dir, tokenizerFile), nil, 0o600))
		wrong := weights.Set{"bert.embeddings.LayerNorm.gamma": {Shape: []int64{2}, Data: []float32{1, 1}}}
		require.NoError(t, wrong.Write(filepath.Join(dir, weightsFile), nil))
		_, err := Load(dir)
		assert.ErrorContains(t, err, message)
	}
}
