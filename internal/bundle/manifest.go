// Package bundle is the format of a trained model: a folder with a manifest and
// the files that it lists. The trainer writes it and the worker reads it.
package bundle

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"byline/ensemble"
	"byline/internal/text"
)

// Format is the version of the layout. A release reads every earlier one.
const Format = 1

// The files with fixed names.
const (
	ManifestFile  = "manifest.json"
	TokenizerFile = "tokenizer.json"
	NgramFile     = "ngram.bin"
)

// Precision names one of a bundle's graphs. All compute the same members.
type Precision string

// The precisions that the trainer exports.
const (
	Int8 Precision = "int8" // for CPUs
	FP16 Precision = "fp16" // for GPUs
	FP32 Precision = "fp32" // as trained
)

// GraphFile is the name of the ONNX graph of this precision.
func (p Precision) GraphFile() string { return string(p) + ".onnx" }

// Batched reports whether the graph takes padded batches with their lengths.
// The int8 graph takes one window, because dynamic quantisation would make a
// score depend on its neighbours.
func (p Precision) Batched() bool { return p != Int8 }

// The graphs' inputs. Each output is a member's logits, under the member's name.
const (
	InputIDs     = "input_ids" // int64 [batch, tokens]
	InputLengths = "lengths"   // int32 [batch]
)

// Kind says what computes a member's logits.
type Kind string

// The kinds of member.
const (
	KindGraph Kind = "graph" // an output of the ONNX graph
	KindNgram Kind = "ngram" // the model in NgramFile
)

// Member is one model of the ensemble.
type Member struct {
	ensemble.Member
	Kind    Kind     `json:"kind"`
	Sources []string `json:"sources,omitempty"` // the generators it learned from
}

// Reference is a text with the logits that the bundle gave it, window by window,
// in full precision.
type Reference struct {
	Text   string      `json:"text"`
	Logits [][]float32 `json:"logits"`
}

// Manifest describes a bundle.
type Manifest struct {
	Format     int               `json:"format"`
	Version    string            `json:"version"`
	Normalizer int               `json:"normalizer"`
	Window     int               `json:"window"` // tokens, control tokens included
	Members    []Member          `json:"members"`
	Stack      *ensemble.Stack   `json:"stack"`
	References []Reference       `json:"references"`
	Tolerance  float32           `json:"tolerance"`          // how far a logit may be from its reference
	Training   map[string]any    `json:"training,omitempty"` // a record for people; nothing reads it
	Files      map[string]string `json:"files"`              // name to SHA-256
}

// The bounds of Manifest.Window.
const (
	MinWindow = 16
	MaxWindow = 8192
)

// StackMembers lists the members as the stack sees them, in the order of their logits.
func (m *Manifest) StackMembers() []ensemble.Member {
	members := make([]ensemble.Member, len(m.Members))
	for i, member := range m.Members {
		members[i] = member.Member
	}
	return members
}

// Has reports whether the bundle holds a file.
func (m *Manifest) Has(file string) bool { return m.Files[file] != "" }

func (m *Manifest) validate() error {
	switch {
	case m.Normalizer != text.Version:
		return fmt.Errorf("it was trained with text normaliser %d and this release has %d: use the release that trained it, or train it again", m.Normalizer, text.Version)
	case m.Window < MinWindow || m.Window > MaxWindow:
		return fmt.Errorf("window is %d, outside %d to %d", m.Window, MinWindow, MaxWindow)
	case m.Stack == nil || len(m.References) == 0 || m.Version == "":
		return errors.New("the manifest lacks its version, stack or reference scores")
	}
	if err := m.Stack.Validate(); err != nil {
		return fmt.Errorf("stack: %w", err)
	}
	same := func(a ensemble.Member, b Member) bool { return a.Name == b.Name && slices.Equal(a.Classes, b.Classes) }
	if !slices.EqualFunc(m.Stack.Members, m.Members, same) {
		return errors.New("the stack was fitted on other members than the manifest lists")
	}
	for name := range m.Files {
		if !filepath.IsLocal(name) {
			return fmt.Errorf("file %q is outside the bundle", name)
		}
	}
	return nil
}
