package ensemble

import (
	"errors"
	"fmt"
	"slices"
)

// Stack is everything between the members' logits and a verdict. It is stored
// in the bundle's manifest. Once Validate has passed, it is safe for
// concurrent use and no input makes it panic.
type Stack struct {
	Members   []Member  `json:"members"`
	Detection Detection `json:"detection"`
	// Attribution is nil when there was nothing to fit it on. Every generator is
	// then Unknown.
	Attribution *Attribution `json:"attribution,omitempty"`
	// Languages is empty when no held-out article's language was known. Every
	// language is then judged.
	Languages []string `json:"languages,omitempty"`
	MinWords  int      `json:"min_words"`
}

// Validate checks shapes against labels, and every number against its range.
func (s *Stack) Validate() error {
	if s == nil {
		return errors.New("stack is missing")
	}
	if err := validateMembers(s.Members); err != nil {
		return fmt.Errorf("stack: %w", err)
	}
	if s.MinWords < 1 {
		return fmt.Errorf("stack: min_words is %d; it must be at least 1", s.MinWords)
	}
	if err := s.Detection.validate(s.Members); err != nil {
		return fmt.Errorf("stack: detection: %w", err)
	}
	if s.Attribution != nil {
		if err := s.Attribution.validate(s.Members); err != nil {
			return fmt.Errorf("stack: attribution: %w", err)
		}
	}
	return nil
}

func validateMembers(members []Member) error {
	if !slices.ContainsFunc(members, Member.detects) {
		return errors.New("there is no detection member")
	}
	var names []string
	for _, m := range members {
		names = append(names, m.Name)
		if !distinctNames(m.Classes) {
			return fmt.Errorf("member %q has an empty or repeated class: %q", m.Name, m.Classes)
		}
	}
	if !distinctNames(names) {
		return fmt.Errorf("a member's name is empty or repeated: %q", names)
	}
	return nil
}

func distinctNames(names []string) bool {
	return !slices.Contains(names, "") && len(slices.Compact(slices.Sorted(slices.Values(names)))) == len(names)
}

// Abstains returns why the stack would not judge such an article, or "" if it
// would. It lets a caller skip inference.
func (s *Stack) Abstains(words int, language string) (reason string) {
	// Language comes first: a script without spaces has few words at any length.
	switch {
	case language != "" && len(s.Languages) > 0 && !slices.Contains(s.Languages, language):
		return UnsupportedLanguage
	case words < s.MinWords:
		return TooShort
	}
	return ""
}

// Judge gives an article's verdict, in time linear in its windows.
func (s *Stack) Judge(scores Scores) Verdict {
	v := Verdict{Label: Abstain, Reason: s.Abstains(scores.Words, scores.Language), Evasion: scores.Evasion}
	if v.Reason == "" && checkWindows(s.Members, scores.Windows) != nil {
		v.Reason = InvalidScores
	}
	if v.Reason != "" {
		return v
	}

	d, windows := &s.Detection, scores.Windows
	inputs := detectionInputs(s.Members, windows)
	logits := windowLogits(d.Classifier, inputs)
	v.Label, v.AIProbability, v.Members = Human, new(d.probability(logits)), memberProbabilities(s.Members, inputs)

	runs := []run{{to: len(windows)}}
	if d.flags(*v.AIProbability) {
		runs = d.split(logits)
		machine := machineWindows(runs, windows)
		v.Label, v.Generator = flaggedLabel(machine, windows), s.Attribution.name(s.Members, machine)
	}
	for _, r := range runs {
		v.Segments = append(v.Segments, Segment{
			Start: windows[r.from].Start, End: windows[r.to-1].End, AIProbability: d.probability(logits[r.from:r.to]),
		})
	}
	return v
}
