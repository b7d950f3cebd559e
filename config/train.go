package config

import (
	"cmp"
	"errors"
)

// Train is the recipe of `byline-train fit`. Its JSON holds the settings that
// decide what the members learn, for checkpoints and the bundle's record.
type Train struct {
	Backbone string `name:"backbone" json:"backbone" default:"intfloat/e5-small-v2" help:"Pretrained encoder: a Hugging Face name (name@revision pins it) or a folder."`
	// Each shared layer costs every window a full pass; a member's last layer costs almost nothing.
	Layers       int `name:"layers" json:"layers" default:"7" help:"How many of the backbone's lower layers to keep."`
	SharedLayers int `name:"shared-layers" json:"shared-layers" default:"6" help:"How many of those form the trunk. Each member trains its own copy of the rest."`
	FrozenLayers int `name:"frozen-layers" json:"frozen-layers" default:"0" help:"How many trunk layers stay as pretrained."`
	Window       int `name:"window" json:"window" default:"256" help:"Most tokens that a member reads at once."`

	SourceSets         []string `name:"source-set" json:"source-set" placeholder:"GEN+GEN" help:"Generators that one EAGLE member learns from; repeat for each member. Default: each member leaves one generator out."`
	AttributionMembers int      `name:"attribution-members" json:"attribution-members" default:"2" help:"Members that name the generator."`
	Ngram              bool     `name:"ngram" json:"-" default:"true" negatable:"" help:"Add the n-gram and style members."`

	ClassWeight       float64 `name:"class-weight" json:"class-weight" default:"1" help:"Weight of the cross-entropy on both views (the paper's lambda 1)."`
	ContrastiveWeight float64 `name:"contrastive-weight" json:"contrastive-weight" default:"0.1" help:"Weight of the SimCLR loss (lambda 2)."`
	DomainWeight      float64 `name:"domain-weight" json:"domain-weight" default:"0.1" help:"Weight of the domain loss (lambda 3)."`
	AttributionWeight float64 `name:"attribution-weight" json:"attribution-weight" default:"0.3" help:"Weight of the attribution members' loss."`
	Reversal          float64 `name:"reversal" json:"reversal" default:"1" help:"Final strength of gradient reversal (omega). It rises from 0 as in DANN."`
	Temperature       float64 `name:"temperature" json:"temperature" default:"0.5" help:"Temperature of the SimCLR loss."`
	SynonymRate       float64 `name:"synonym-rate" json:"synonym-rate" default:"0.15" help:"Chance that a word with synonyms is replaced in the second view."`
	Thesaurus         string  `name:"thesaurus" json:"-" placeholder:"DIR" help:"WordNet dict folder. Default: the one installed beside the binary."`

	Steps        int     `name:"steps" json:"steps" default:"0" help:"Optimiser steps. 0 draws about two windows for each training article."`
	Batch        int     `name:"batch" json:"batch" default:"16" help:"Windows in a step, half of them human. Each is read in two views."`
	LearningRate float64 `name:"learning-rate" json:"learning-rate" default:"0.00015" help:"Peak learning rate of the pretrained layers."`
	HeldOut      float64 `name:"held-out" json:"held-out" default:"0.15" help:"Share of groups kept from the members, to fit the stack and thresholds on."`
	Seed         uint64  `name:"seed" json:"seed" default:"1" help:"Seed of the split, the batches and the initial weights."`

	Device   string `name:"device" json:"-" default:"auto" enum:"auto,cpu,cuda" help:"Where to train: ${enum}."`
	Compute  string `name:"compute" json:"-" default:"auto" enum:"auto,bf16,fp32" help:"Type of the forward and backward passes: ${enum}. auto is bf16 where the hardware has it."`
	KeepFP32 bool   `name:"keep-fp32" json:"-" help:"Keep the fp32 graph in the bundle, which makes it five times the size."`
}

// Validate checks the ranges.
func (t Train) Validate() error {
	if t.Batch%2 != 0 {
		return errors.New("batch is odd: a step pairs a human window with each machine one")
	}
	return cmp.Or(
		within("layers", t.Layers, 1, 96),
		within("shared-layers", t.SharedLayers, 0, t.Layers-1),
		within("frozen-layers", t.FrozenLayers, 0, t.SharedLayers),
		within("window", t.Window, 16, 8192),
		within("attribution-members", t.AttributionMembers, 0, 16),
		within("class-weight", t.ClassWeight, 0.001, 100),
		within("contrastive-weight", t.ContrastiveWeight, 0, 100),
		within("domain-weight", t.DomainWeight, 0, 100),
		within("attribution-weight", t.AttributionWeight, 0.001, 100),
		within("reversal", t.Reversal, 0, 100),
		within("temperature", t.Temperature, 0.01, 100),
		within("synonym-rate", t.SynonymRate, 0, 1),
		within("steps", t.Steps, 0, 100_000_000),
		within("batch", t.Batch, 4, 4096),
		within("learning-rate", t.LearningRate, 1e-8, 0.1),
		within("held-out", t.HeldOut, 0.01, 0.9),
	)
}
