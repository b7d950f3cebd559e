package backbone

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"byline/trainer/internal/progress"
)

// ErrNotCached is what an offline Hub says of a model that it would have to download.
var ErrNotCached = errors.New("not downloaded yet")

// Hub downloads models from Hugging Face, once.
type Hub struct {
	Endpoint string
	Token    string
	Cache    string
	Offline  bool
	Progress io.Writer
}

// NewHub follows HF_ENDPOINT, HF_TOKEN and HF_HUB_OFFLINE, and caches in the
// user's cache folder.
func NewHub(progress io.Writer) Hub {
	cache, err := os.UserCacheDir()
	if err != nil {
		cache = os.TempDir()
	}
	return Hub{
		Endpoint: cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co"),
		Token:    os.Getenv("HF_TOKEN"),
		Cache:    filepath.Join(cache, "byline", "backbones"),
		Offline:  os.Getenv("HF_HUB_OFFLINE") == "1",
		Progress: progress,
	}
}

var modelName = regexp.MustCompile(`^(\w[\w.-]*/)?\w[\w.-]*(@\w[\w.-]*)?$`)

// Resolve returns the folder of a backbone. Name is a folder, or a model on the
// hub as owner/name or owner/name@revision.
func (h Hub) Resolve(ctx context.Context, name string) (string, error) {
	if info, err := os.Stat(name); err == nil && info.IsDir() {
		return name, nil
	}
	if !modelName.MatchString(name) {
		return "", fmt.Errorf("backbone %q is neither a folder nor a Hugging Face name such as FacebookAI/roberta-base", name)
	}
	repo, revision, _ := strings.Cut(name, "@")
	revision = cmp.Or(revision, "main")
	dir := filepath.Join(h.Cache, repo, revision)
	for _, file := range []string{configFile, tokenizerFile, weightsFile} {
		path := filepath.Join(dir, file)
		if _, err := os.Stat(path); err == nil {
			continue
		}
		url := strings.Join([]string{strings.TrimRight(h.Endpoint, "/"), repo, "resolve", revision, file}, "/")
		if err := h.download(ctx, url, path); err != nil {
			return "", fmt.Errorf("backbone %s: %s: %w", name, file, err)
		}
	}
	return dir, nil
}

func (h Hub) download(ctx context.Context, url, path string) error {
	if h.Offline {
		return ErrNotCached
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	if h.Token != "" {
		request.Header.Set("Authorization", "Bearer "+h.Token)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the hub answered %s: check the name, that the model has this file, and HF_TOKEN for a private one", response.Status)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".partial-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	bar := progress.Bytes(h.Progress, "Downloading "+filepath.Base(path), response.ContentLength)
	_, err = io.Copy(io.MultiWriter(file, bar), response.Body)
	if err := errors.Join(err, file.Close(), bar.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
