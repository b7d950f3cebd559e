package config

import "fmt"

// Stack holds the settings that decide how members' scores become verdicts.
// They are fixed into the bundle when the stack is fitted.
type Stack struct {
	// A lower rate accuses fewer people and misses more machine text. Showing a
	// rate r takes about 2.3/r held-out human articles; with fewer, the
	// threshold is extrapolated beyond the worst of them.
	FalsePositiveRate float64 `name:"false-positive-rate" default:"0.005" help:"Largest share of human articles to label ai or mixed."`
	// A higher precision turns more names into "unknown".
	GeneratorPrecision float64 `name:"generator-precision" default:"0.9" help:"Share of named generators that must be right on held-out articles."`
	// Held-out articles resemble the training data, so the precision target
	// alone names generators too readily on new sources.
	GeneratorFloor float64 `name:"generator-floor" default:"0.8" help:"Probability below which a generator is never named."`
	// Scores of short texts swing; a lower minimum answers more and errs more.
	MinWords int `name:"min-words" default:"50" help:"Abstain on articles with fewer words."`
	// More folds waste fewer articles and take longer.
	Folds int `name:"stack-folds" default:"5" help:"Folds of the grouped cross-validation that tunes the stack."`
}

// Validate names the first setting that is out of range.
func (s Stack) Validate() error {
	switch {
	case !(s.FalsePositiveRate > 0 && s.FalsePositiveRate < 0.5):
		return fmt.Errorf("false-positive-rate is %v; it must be above 0 and below 0.5", s.FalsePositiveRate)
	case !(s.GeneratorPrecision > 0 && s.GeneratorPrecision <= 1):
		return fmt.Errorf("generator-precision is %v; it must be above 0 and at most 1", s.GeneratorPrecision)
	case !(s.GeneratorFloor >= 0 && s.GeneratorFloor <= 1):
		return fmt.Errorf("generator-floor is %v; it must be from 0 to 1", s.GeneratorFloor)
	case s.MinWords < 1:
		return fmt.Errorf("min-words is %d; it must be at least 1", s.MinWords)
	case s.Folds < 2:
		return fmt.Errorf("stack-folds is %d; it must be at least 2", s.Folds)
	}
	return nil
}
