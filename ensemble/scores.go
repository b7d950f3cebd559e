// Package ensemble turns the members' logits for an article's windows into a
// verdict: stacking, calibration, thresholds and segments.
package ensemble

import (
	"errors"
	"fmt"
	"iter"
)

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

// columns yields each member with the index of its first logit in a window.
func columns(members []Member) iter.Seq2[int, Member] {
	return func(yield func(int, Member) bool) {
		at := 0
		for _, m := range members {
			if !yield(at, m) {
				return
			}
			at += m.Width()
		}
	}
}

// widths counts the logits of the detection and of the attribution members.
func widths(members []Member) (detection, attribution int) {
	for _, m := range members {
		if m.detects() {
			detection++
		}
		attribution += len(m.Classes)
	}
	return detection, attribution
}

func checkWindows(members []Member, windows []Window) error {
	if len(windows) == 0 {
		return errors.New("it has no windows")
	}
	detection, attribution := widths(members)
	for i, w := range windows {
		if len(w.Logits) != detection+attribution {
			return fmt.Errorf("window %d has %d logits; the members give %d", i, len(w.Logits), detection+attribution)
		}
		if !moderate(w.Logits...) {
			return fmt.Errorf("window %d: %w", i, errImmoderate)
		}
	}
	return nil
}
