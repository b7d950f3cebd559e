// Package backbone reads a pretrained BERT- or RoBERTa-family encoder in the
// Hugging Face layout.
package backbone

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"byline/trainer/internal/weights"
)

const (
	configFile    = "config.json"
	tokenizerFile = "tokenizer.json"
	weightsFile   = "model.safetensors"
)

// Backbone is an encoder under the names of package weights, all of it trunk.
type Backbone struct {
	Layout    weights.Layout
	Weights   weights.Set
	Tokenizer []byte
}

// Positions is the most tokens that the encoder reads at once.
func (b *Backbone) Positions() int { return int(b.Weights[weights.Positions].Shape[0]) }

type config struct {
	ModelType    string  `json:"model_type"`
	Activation   string  `json:"hidden_act"`
	PositionType string  `json:"position_embedding_type"`
	Hidden       int64   `json:"hidden_size"`
	Inner        int64   `json:"intermediate_size"`
	Heads        int64   `json:"num_attention_heads"`
	Layers       int     `json:"num_hidden_layers"`
	Epsilon      float64 `json:"layer_norm_eps"`
	Pad          int64   `json:"pad_token_id"`
}

// Load reads config.json, tokenizer.json and model.safetensors from a folder.
func Load(dir string) (*Backbone, error) {
	cfg, err := readConfig(filepath.Join(dir, configFile))
	if err != nil {
		return nil, err
	}
	tokenizer, err := os.ReadFile(filepath.Join(dir, tokenizerFile))
	if err != nil {
		return nil, err
	}
	stored, _, err := weights.Read(filepath.Join(dir, weightsFile))
	if err != nil {
		return nil, err
	}
	set, err := rename(stored, cfg)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", filepath.Join(dir, weightsFile), err)
	}
	layout := weights.Layout{Hidden: cfg.Hidden, Heads: cfg.Heads, Epsilon: cfg.Epsilon, Shared: cfg.Layers}
	return &Backbone{Layout: layout, Weights: set, Tokenizer: tokenizer}, nil
}

func readConfig(path string) (config, error) {
	cfg := config{Activation: "gelu", PositionType: "absolute", Epsilon: 1e-12, Pad: 1}
	data, err := os.ReadFile(path)
	if err != nil {
		return cfg, err
	}
	if err := json.Unmarshal(data, &cfg); err != nil {
		return cfg, fmt.Errorf("%s: %w", path, err)
	}
	families := []string{"bert", "roberta", "xlm-roberta", "camembert"}
	switch {
	case !slices.Contains(families, cfg.ModelType):
		return cfg, fmt.Errorf("%s: model_type is %q; Byline trains %s", path, cfg.ModelType, strings.Join(families, ", "))
	case cfg.Activation != "gelu" || cfg.PositionType != "absolute":
		return cfg, fmt.Errorf("%s: it uses %s with %s positions; Byline trains gelu with absolute positions", path, cfg.Activation, cfg.PositionType)
	case cfg.Heads < 1 || cfg.Hidden < 1 || cfg.Hidden%cfg.Heads != 0 || cfg.Layers < 1 || cfg.Pad < 0:
		return cfg, fmt.Errorf("%s: %d layers of width %d with %d heads is not a valid encoder", path, cfg.Layers, cfg.Hidden, cfg.Heads)
	}
	return cfg, nil
}

// rename picks the encoder's tensors out of a checkpoint and checks their shapes.
func rename(stored weights.Set, cfg config) (weights.Set, error) {
	// Checkpoints with a task head prefix the encoder; the oldest say gamma and beta.
	tidy := strings.NewReplacer("roberta.", "", "bert.", "", ".gamma", weights.Weight, ".beta", weights.Bias)
	byName := weights.Set{}
	for name, array := range stored {
		byName[tidy.Replace(name)] = array
	}
	var failed error
	take := func(name string, shape ...int64) weights.Array { // 0 stands for any size
		array := byName[name]
		if !slices.EqualFunc(array.Shape, shape, func(got, want int64) bool { return got > 0 && got == cmp.Or(want, got) }) {
			failed = cmp.Or(failed, fmt.Errorf("tensor %s is missing or does not fit %s: its shape is %v", name, configFile, array.Shape))
		}
		return array
	}
	set, h := weights.Set{}, cfg.Hidden
	block := func(ours, theirs string, shape ...int64) {
		set[ours+weights.Weight] = take(theirs+".weight", shape...)
		set[ours+weights.Bias] = take(theirs+".bias", shape[0])
	}
	block(weights.EmbeddingNorm, "embeddings.LayerNorm", h)
	for i := 0; i < cfg.Layers && failed == nil; i++ {
		ours, theirs := weights.TrunkLayer(i), fmt.Sprintf("encoder.layer.%d.", i)
		block(ours+weights.Query, theirs+"attention.self.query", h, h)
		block(ours+weights.Key, theirs+"attention.self.key", h, h)
		block(ours+weights.Value, theirs+"attention.self.value", h, h)
		block(ours+weights.Mix, theirs+"attention.output.dense", h, h)
		block(ours+weights.AttentionNorm, theirs+"attention.output.LayerNorm", h)
		block(ours+weights.Expand, theirs+"intermediate.dense", cfg.Inner, h)
		block(ours+weights.Contract, theirs+"output.dense", h, cfg.Inner)
		block(ours+weights.OutputNorm, theirs+"output.LayerNorm", h)
	}
	set[weights.Words] = take("embeddings.word_embeddings.weight", 0, h)
	positions := take("embeddings.position_embeddings.weight", 0, h)
	types := take("embeddings.token_type_embeddings.weight", 0, h)
	if failed != nil {
		return nil, failed
	}

	if cfg.ModelType != "bert" { // RoBERTa numbers its positions from past the padding token.
		skip := min(cfg.Pad+1, positions.Shape[0])
		positions = weights.Array{Shape: []int64{positions.Shape[0] - skip, h}, Data: positions.Data[skip*h:]}
	}
	for i := range positions.Data {
		positions.Data[i] += types.Data[i%int(h)]
	}
	set[weights.Positions] = positions
	return set, nil
}
