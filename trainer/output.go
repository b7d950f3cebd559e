package trainer

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"byline/internal/bundle"
)

const (
	defaultCheckpoint = "checkpoint.safetensors"
	stagingFolder     = ".partial"
)

// output is where a run writes. All of it is inside dir, which may be a mounted
// volume with nothing writable around it.
type output struct {
	dir, staging, checkpoint string
	keepCheckpoint, created  bool
}

// claim proves that the run can write, before it spends hours on training.
func claim(dir, checkpoint string) (*output, error) {
	o := &output{
		dir: dir, staging: filepath.Join(dir, stagingFolder),
		checkpoint: cmp.Or(checkpoint, filepath.Join(dir, defaultCheckpoint)), keepCheckpoint: checkpoint != "",
	}
	entries, err := os.ReadDir(dir)
	o.created = errors.Is(err, os.ErrNotExist)
	for _, entry := range entries {
		if entry.Name() != stagingFolder && strings.TrimSuffix(entry.Name(), ".partial") != filepath.Base(o.checkpoint) {
			return nil, fmt.Errorf("--out %s is not empty: name a new folder", dir)
		}
	}
	if err := errors.Join(os.RemoveAll(o.staging), os.MkdirAll(o.staging, 0o755)); err != nil {
		return nil, fmt.Errorf("--out: %w", err)
	}
	probe, err := os.CreateTemp(filepath.Dir(o.checkpoint), "")
	if err != nil {
		o.tidy()
		return nil, fmt.Errorf("--checkpoint: %w", err)
	}
	return o, errors.Join(probe.Close(), os.Remove(probe.Name()))
}

// publish moves the manifest last, since it is what makes the folder a bundle.
func (o *output) publish(b *bundle.Bundle) error {
	for _, name := range append(slices.Collect(maps.Keys(b.Files)), bundle.ManifestFile) {
		if err := os.Rename(b.Path(name), filepath.Join(o.dir, name)); err != nil {
			return err
		}
	}
	if o.keepCheckpoint {
		return nil
	}
	return os.Remove(o.checkpoint)
}

func (o *output) tidy() {
	_ = os.RemoveAll(o.staging)
	if o.created {
		_ = os.Remove(o.dir) // which fails unless it is empty
	}
}
