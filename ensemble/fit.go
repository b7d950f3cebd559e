package ensemble

import (
	"fmt"
	"maps"
	"slices"

	"gonum.org/v1/gonum/stat"

	"byline/config"
)

// Fit builds a stack from articles that no member was trained on. Those that
// the stack would abstain on are left out. The same input gives the same stack.
func Fit(members []Member, heldOut []Example, cfg config.Stack) (*Stack, error) {
	if err := cfg.Validate(); err != nil {
		return nil, err
	}
	if err := validateMembers(members); err != nil {
		return nil, fmt.Errorf("stack: %w", err)
	}
	s := &Stack{Members: slices.Clone(members), MinWords: cfg.MinWords, Languages: wellRepresented(heldOut)}
	articles, err := s.usable(heldOut, cfg.Folds)
	if err != nil {
		return nil, fmt.Errorf("stack: %w", err)
	}
	for i, a := range articles {
		if err := checkWindows(members, a.Windows); err != nil {
			return nil, fmt.Errorf("stack: held-out article %d: %w", i, err)
		}
	}
	if s.Detection, err = fitDetection(members, articles, cfg); err != nil {
		return nil, fmt.Errorf("stack: detection: %w", err)
	}
	if s.Attribution, err = fitAttribution(members, articles, cfg); err != nil {
		return nil, fmt.Errorf("stack: attribution: %w", err)
	}
	return s, s.Validate()
}

// Enough reports why Fit would find too few of these articles usable. They need
// no Windows, so a trainer can ask before it trains the members.
func Enough(heldOut []Example, cfg config.Stack) error {
	_, err := (&Stack{MinWords: cfg.MinWords, Languages: wellRepresented(heldOut)}).usable(heldOut, cfg.Folds)
	return err
}

// wellRepresented lists the languages that have, of each class, a tenth of the
// articles whose language is known, or 200 of them. Without both classes, a
// language is itself the label.
func wellRepresented(examples []Example) []string {
	counts := map[bool]map[string]int{false: {}, true: {}}
	totals, all := map[bool]int{}, map[string]int{}
	for _, e := range examples {
		if e.Language != "" {
			counts[e.AI][e.Language]++
			totals[e.AI]++
			all[e.Language]++
		}
	}
	known := slices.Sorted(maps.Keys(all))
	var languages []string
	for _, language := range known {
		enough := func(ai bool) bool { return counts[ai][language] >= 200 || counts[ai][language]*10 >= totals[ai] }
		if enough(false) && enough(true) {
			languages = append(languages, language)
		}
	}
	if len(languages) == 0 && len(known) > 0 {
		// An empty list would admit every language.
		return []string{slices.MaxFunc(known, func(a, b string) int { return all[a] - all[b] })}
	}
	return languages
}

// usable returns the examples that the stack would judge, divided into folds.
func (s *Stack) usable(heldOut []Example, folds int) ([]article, error) {
	var articles []article
	for _, e := range heldOut {
		if s.Abstains(e.Words, e.Language) == "" {
			articles = append(articles, article{Example: e})
		}
	}
	groups := groupsOf(articles)
	for class, label := range []string{Human, AI} {
		n := 0
		for _, g := range groups {
			n += min(1, len(g[class]))
		}
		if n < 2 {
			return nil, fmt.Errorf("held-out articles labelled %s are in %d groups, and at least 2 are needed; "+
				"%d of all %d were left out for their language or for having under %d words",
				label, n, len(heldOut)-len(articles), len(heldOut), s.MinWords)
		}
	}
	assignFolds(articles, groups, folds)
	return articles, nil
}

// minSlope keeps articles in order even when calibration finds no signal.
const minSlope = 0.01

// fitDetection also marks the articles that it would flag.
func fitDetection(members []Member, articles []article, cfg config.Stack) (Detection, error) {
	// An article's windows share its weight, so the longer human articles count
	// no more than the short machine ones.
	var windows []sample
	inputs := make([][][]float64, len(articles))
	for i, a := range articles {
		inputs[i] = detectionInputs(members, a.Windows)
		for _, x := range inputs[i] {
			windows = append(windows, sample{x, a.class(), a.weight / float64(len(a.Windows)), a.fold})
		}
	}
	balance(windows, 1)
	width, _ := widths(members)
	average := slices.Repeat([]float64{1 / float64(width)}, width)
	model, err := regression{prior: [][]float64{average}, nonNegative: true}.tune(windows)
	if err != nil {
		return Detection{}, err
	}

	// All that follows rests on out-of-fold logits.
	logits := make([][]float64, len(articles))
	var humanWindows []float64
	for i, a := range articles {
		logits[i] = windowLogits(model.outOfFold(a.fold), inputs[i])
		if !a.AI {
			humanWindows = append(humanWindows, logits[i]...)
		}
	}
	d := Detection{Classifier: model.Classifier, Tail: tailScale(humanWindows), FalsePositiveRate: cfg.FalsePositiveRate}

	var means []sample
	var humanScores []float64
	for i, a := range articles {
		means = append(means, sample{x: []float64{stat.Mean(logits[i], nil)}, class: a.class(), weight: a.weight})
		if !a.AI {
			humanScores = append(humanScores, d.scan(logits[i]))
		}
	}
	balance(means, 1)
	// The slight pull towards a slope of 1 keeps it finite when the classes
	// separate perfectly.
	platt, err := regression{prior: [][]float64{{1}}}.fit(means, 10/float64(len(means)))
	if err != nil {
		return Detection{}, err
	}
	d.Slope, d.Intercept = max(minSlope, platt.Weights[0][0]), platt.Bias[0]
	d.Threshold = max(0.5, probability(d.calibrate(humanCeiling(humanScores, cfg.FalsePositiveRate, d.Tail))))
	d.Humans = len(humanScores)
	for i := range articles {
		articles[i].flagged = d.flags(d.probability(logits[i]))
	}
	return d, nil
}

// fitAttribution returns nil if there are not two generators that both a
// member and the articles know.
func fitAttribution(members []Member, articles []article, cfg config.Stack) (*Attribution, error) {
	articles = slices.DeleteFunc(slices.Clone(articles), func(a article) bool {
		return !a.AI || a.Generator == "" || a.Generator == Unknown
	})
	var classes, generators []string
	for _, m := range members {
		classes = append(classes, m.Classes...)
	}
	for _, a := range articles {
		if slices.Contains(classes, a.Generator) && !slices.Contains(generators, a.Generator) {
			generators = append(generators, a.Generator)
		}
	}
	if len(generators) < 2 {
		return nil, nil
	}
	slices.Sort(generators)

	var samples []sample
	inputs := make([][]float64, len(articles))
	for i, a := range articles {
		inputs[i] = attributionInput(members, a.Windows)
		if class := slices.Index(generators, a.Generator); class >= 0 {
			samples = append(samples, sample{inputs[i], class, a.weight, a.fold})
		}
	}
	// Equal classes would let a generator with five articles sway the fit.
	balance(samples, 0.5)
	model, err := regression{prior: softVote(generators, classes)}.tune(samples)
	if err != nil {
		return nil, err
	}

	// Only flagged articles get a name, and they are not a fair sample of the
	// rest. A generator that no member knows stays in: naming it is always wrong.
	var guesses []guess
	for i, a := range articles {
		if a.flagged {
			g := likeliest(model.outOfFold(a.fold), generators, inputs[i])
			guesses = append(guesses, guess{g.Probability, g.Name == a.Generator})
		}
	}
	return &Attribution{
		Generators: generators, Classifier: model.Classifier,
		Threshold: namingThreshold(guesses, cfg.GeneratorPrecision, cfg.GeneratorFloor),
	}, nil
}

// softVote returns the weights that average, for each generator, the inputs
// that speak of it. classes names the inputs.
func softVote(generators, classes []string) [][]float64 {
	voters := map[string]float64{}
	for _, class := range classes {
		voters[class]++
	}
	weights := make([][]float64, len(generators))
	for g, generator := range generators {
		weights[g] = make([]float64, len(classes))
		for i, class := range classes {
			if class == generator {
				weights[g][i] = 1 / voters[class]
			}
		}
	}
	return weights
}
