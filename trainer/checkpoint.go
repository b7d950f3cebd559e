package trainer

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strconv"

	"byline/config"
	"byline/trainer/internal/weights"
)

// checkpointFormat is the version of a checkpoint: a safetensors file of the
// parameters and their Adam moments. A release reads every earlier one.
const checkpointFormat = "1"

// checkpoint is where a run keeps its state.
type checkpoint struct {
	path   string
	data   string // digest of the rows
	recipe []byte // the settings as JSON
}

func newCheckpoint(path string, cfg config.Train, data [sha256.Size]byte) (checkpoint, error) {
	recipe, err := json.Marshal(cfg)
	return checkpoint{path: path, data: fmt.Sprintf("%x", data), recipe: recipe}, err
}

func (c checkpoint) save(state weights.Set, step int) error {
	err := state.Write(c.path, map[string]string{"format": checkpointFormat, "step": strconv.Itoa(step), "data": c.data, "recipe": string(c.recipe)})
	if err != nil {
		return fmt.Errorf("save checkpoint: %w", err)
	}
	return nil
}

// load returns the saved state and the steps done, or initial and 0 if there is none.
func (c checkpoint) load(initial weights.Set) (weights.Set, int, error) {
	state, metadata, err := weights.Read(c.path)
	if errors.Is(err, fs.ErrNotExist) {
		return initial, 0, nil
	}
	if err == nil {
		err = c.matches(metadata)
	}
	step, badStep := strconv.Atoi(metadata["step"])
	if err == nil {
		err = badStep
	}
	if err != nil {
		return nil, 0, fmt.Errorf("cannot resume from checkpoint %s: %w; delete it to start afresh", c.path, err)
	}
	return state, step, nil
}

// matches compares only the settings that the checkpoint knows, so that it
// still resumes in a release that has more.
func (c checkpoint) matches(metadata map[string]string) error {
	if metadata["format"] != checkpointFormat {
		return fmt.Errorf("its format is %q and this release reads %s", metadata["format"], checkpointFormat)
	}
	if metadata["data"] != c.data {
		return errors.New("it was trained on other data")
	}
	var then, now map[string]json.RawMessage
	if err := errors.Join(json.Unmarshal([]byte(metadata["recipe"]), &then), json.Unmarshal(c.recipe, &now)); err != nil {
		return err
	}
	for name, value := range then {
		if string(now[name]) != string(value) {
			return fmt.Errorf("it was trained with --%s %s, not %s", name, value, now[name])
		}
	}
	return nil
}
