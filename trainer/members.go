package trainer

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"byline/config"
	"byline/ensemble"
	"byline/internal/bundle"
	"byline/trainer/internal/backbone"
	"byline/trainer/internal/weights"
)

// member is one of the models on the trunk.
type member struct {
	bundle.Member
	classWeights []float32 // of an attribution member's loss
}

func (m member) attributes() bool { return len(m.Classes) > 0 }

// planMembers lists an EAGLE member for each source set, then the attribution members.
func planMembers(d *dataset, cfg config.Train) ([]member, error) {
	var members []member
	add := func(name string, sources []string) *member {
		members = append(members, member{Member: bundle.Member{Member: ensemble.Member{Name: name}, Kind: bundle.KindGraph, Sources: sources}})
		return &members[len(members)-1]
	}
	switch {
	case len(cfg.SourceSets) > 0:
		for _, set := range cfg.SourceSets {
			sources, err := parseSourceSet(set, d.generators)
			if err != nil {
				return nil, err
			}
			name := "eagle-" + strings.Join(sources, "+")
			if slices.ContainsFunc(members, func(m member) bool { return m.Name == name }) {
				return nil, fmt.Errorf("--source-set %s is given twice", set)
			}
			add(name, sources)
		}
	case len(d.generators) == 1:
		add("eagle-all", d.generators)
	default:
		for i, name := range d.generators {
			add("eagle-no-"+name, slices.Concat(d.generators[:i], d.generators[i+1:]))
		}
	}

	classes, counts := d.classes(), census(d.train)
	for i := 0; i < cfg.AttributionMembers && len(classes) > 0; i++ {
		m := add(fmt.Sprintf("attribution-%d", i+1), classes)
		m.Classes = classes
		// The members differ in how far they make up for rare generators: the first not at all.
		balance := float64(i) / float64(cfg.AttributionMembers)
		for _, class := range classes {
			m.classWeights = append(m.classWeights, float32(math.Pow(float64(counts[class]), -balance)))
		}
	}
	return members, nil
}

// classes is the generators that a verdict can name: none, unless there are two to tell apart.
func (d *dataset) classes() []string {
	named := slices.DeleteFunc(slices.Clone(d.generators), func(name string) bool { return name == ensemble.Unknown })
	if len(named) < 2 {
		return nil
	}
	return named
}

func parseSourceSet(set string, generators []string) ([]string, error) {
	sources := strings.Split(strings.ToLower(set), "+")
	for i, name := range sources {
		if sources[i] = strings.TrimSpace(name); !slices.Contains(generators, sources[i]) {
			return nil, fmt.Errorf("--source-set %s: the training data has no generator %q; it has %s", set, sources[i], strings.Join(generators, ", "))
		}
	}
	slices.Sort(sources)
	return slices.Compact(sources), nil
}

const projectionWidth = 128

// initialWeights keeps the backbone's lower layers as the trunk, gives each
// member a copy of the next ones, and adds random heads.
func initialWeights(b *backbone.Backbone, members []member, cfg config.Train) (weights.Layout, weights.Set, error) {
	layout := b.Layout
	if cfg.Layers > layout.Shared {
		return layout, nil, fmt.Errorf("--layers is %d and the backbone has %d: lower it, and --shared-layers with it", cfg.Layers, layout.Shared)
	}
	if cfg.Window > b.Positions() {
		return layout, nil, fmt.Errorf("--window is %d and the backbone reads at most %d tokens", cfg.Window, b.Positions())
	}
	layout.Shared, layout.Own = cfg.SharedLayers, cfg.Layers-cfg.SharedLayers

	set, size := weights.Set{}, int64(cfg.Window)
	adopt := func(from, to string) {
		for name, array := range b.Weights {
			if rest, ok := strings.CutPrefix(name, from+"."); ok {
				set[to+"."+rest] = array
			}
		}
	}
	set[weights.Words] = b.Weights[weights.Words]
	set[weights.Positions] = weights.Array{Shape: []int64{size, layout.Hidden}, Data: b.Weights[weights.Positions].Data[:size*layout.Hidden]}
	adopt(weights.EmbeddingNorm, weights.EmbeddingNorm)
	for i := range layout.Shared {
		adopt(weights.TrunkLayer(i), weights.TrunkLayer(i))
	}

	rng := rand.New(rand.NewPCG(cfg.Seed, math.MaxUint64))
	random := func(name string, outputs, inputs int64) {
		data := make([]float32, outputs*inputs)
		for i := range data {
			data[i] = float32(0.02 * rng.NormFloat64())
		}
		set[name+weights.Weight] = weights.Array{Shape: []int64{outputs, inputs}, Data: data}
		set[name+weights.Bias] = weights.Array{Shape: []int64{outputs}, Data: make([]float32, outputs)}
	}
	for _, m := range members {
		for i := range layout.Own {
			adopt(weights.TrunkLayer(layout.Shared+i), weights.MemberLayer(m.Name, i))
		}
		random(weights.Classifier(m.Name), int64(m.Width()), layout.Hidden)
		if !m.attributes() {
			random(projectionHead(m.Name)+".0", projectionWidth, layout.Hidden)
			random(projectionHead(m.Name)+".1", projectionWidth, projectionWidth)
			random(domainHead(m.Name), int64(len(m.Sources)), layout.Hidden)
		}
	}
	return layout, set, nil
}

// learns says which parameters are trained. Word vectors never are: most words
// are seen too rarely, and those that move would carry topic.
func learns(frozenLayers int) func(name string) bool {
	return func(name string) bool {
		for i := range frozenLayers {
			if strings.HasPrefix(name, "embeddings.") || strings.HasPrefix(name, weights.TrunkLayer(i)+".") {
				return false
			}
		}
		return name != weights.Words
	}
}
