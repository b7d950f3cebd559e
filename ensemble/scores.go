// Package ensemble turns the members' logits for an article's windows into a
// verdict: stacking, calibration, thresholds and segments.
package ensemble

// Member is one model whose output the stack reads. With no Classes it is a
// detection member, with one logit for "ai"; otherwise it is an attribution
// member, with one logit per generator.
type Member struct {
	Name    string   `json:"name"`
	Classes []string `json:"classes,omitempty"`
}

// Width is the number of logits that the member gives for a window.
func (m Member) Width() int { return max(1, len(m.Classes)) }

func (m Member) detects() bool { return len(m.Classes) == 0 }

// Window is a scored stretch of an article.
type Window struct {
	// Start and End count code points of the text as it was received. An
	// article's windows tile it.
	Start, End int
	Tokens     int
	// Logits holds every member's logits, concatenated in the members' order.
	Logits []float32
}

// Scores is all that the stack knows about an article.
type Scores struct {
	Windows []Window
	Words   int
	// Language is "" when it is unknown, which never causes an abstention.
	Language string
	// Evasion names the disguises that normalising removed.
	Evasion []string
}

// Example is a labelled article that no member was trained on.
type Example struct {
	Scores
	AI bool
	// Generator may be empty on a machine article. Articles of one Group never
	// straddle a fold; an empty Group stands alone.
	Generator, Group string
}
