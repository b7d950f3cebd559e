package trainer

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"
	"strings"

	"byline/ensemble"
	"byline/internal/corpus"
	"byline/internal/text"
)

// sample is a labelled article.
type sample struct {
	text.Normalized
	ai        bool
	generator string // ensemble.Unknown for a machine article without one
	group     string
	weight    float64 // its share of the draws; see weigh
}

// dataset is the articles that members learn from, and those kept for the stack.
type dataset struct {
	train, heldOut []sample
	generators     []string // those in train, sorted
	repeats        int
	conflicts      int
	digest         [sha256.Size]byte // of the rows as they were read
}

// minHeldOut is the fewest articles of each class that a stack can be fitted on.
const minHeldOut = 5

// readDataset normalises the rows and splits them by group. It keeps one of
// each repeated text, since a copy on both sides would flatter the thresholds,
// and none of a text that carries both labels.
func readDataset(ctx context.Context, rows iter.Seq2[corpus.Row, error], heldOut float64, seed uint64) (*dataset, error) {
	d, hash := &dataset{}, sha256.New()
	var samples []sample
	first, conflicting := map[string]int{}, map[string]bool{}
	for row, err := range rows {
		if err := cmp.Or(context.Cause(ctx), err); err != nil {
			return nil, err
		}
		_, _ = fmt.Fprintln(hash, row.Label, row.Generator, row.Group, row.Text)
		s := sample{Normalized: text.Normalize(row.Text), ai: row.Label == ensemble.AI, generator: row.Generator, group: row.Group}
		if s.ai && s.generator == "" {
			s.generator = ensemble.Unknown
		}
		if s.group == "" {
			s.group = fmt.Sprintf("%x", sha256.Sum256([]byte(s.Text)))
		}
		if at, seen := first[s.Text]; seen {
			d.repeats++
			if samples[at].ai != s.ai {
				conflicting[s.Text] = true
			}
		} else if s.Words > 0 {
			first[s.Text], samples = len(samples), append(samples, s)
		}
	}
	hash.Sum(d.digest[:0])
	d.conflicts = len(conflicting)

	for _, s := range samples {
		switch {
		case conflicting[s.Text]:
		case lot(seed, s.group) < heldOut:
			d.heldOut = append(d.heldOut, s)
		default:
			d.train = append(d.train, s)
		}
	}
	d.generators = slices.DeleteFunc(slices.Sorted(maps.Keys(census(d.train))), func(name string) bool { return name == "" })
	weigh(d.train)
	return d, d.check()
}

// lot gives a group a number in [0, 1) that does not change when data is added.
func lot(seed uint64, group string) float64 {
	sum := sha256.Sum256(fmt.Append(nil, seed, " ", group))
	return float64(binary.BigEndian.Uint64(sum[:])>>11) / (1 << 53)
}

// weigh discounts articles that share a group and class. A hundred machine
// versions of one story are not a hundred stories, and at full weight the
// members would learn its topic.
func weigh(samples []sample) {
	type key struct {
		group string
		ai    bool
	}
	sizes := map[key]float64{}
	for _, s := range samples {
		sizes[key{s.group, s.ai}]++
	}
	for i, s := range samples {
		samples[i].weight = 1 / math.Sqrt(sizes[key{s.group, s.ai}])
	}
}

// census counts articles by generator, and human ones under "".
func census(samples []sample) map[string]int {
	counts := map[string]int{}
	for _, s := range samples {
		counts[s.generator]++
	}
	return counts
}

func countGroups(samples []sample) int {
	groups := map[string]bool{}
	for _, s := range samples {
		groups[s.group] = true
	}
	return len(groups)
}

// examples is the held-out articles, still to be scored.
func (d *dataset) examples() []ensemble.Example {
	examples := make([]ensemble.Example, len(d.heldOut))
	for i, s := range d.heldOut {
		examples[i] = ensemble.Example{
			Scores: ensemble.Scores{Words: s.Words, Language: text.Language(s.Text)}, AI: s.ai, Generator: s.generator, Group: s.group,
		}
	}
	return examples
}

func (d *dataset) check() error {
	for _, part := range [][]sample{d.train, d.heldOut} {
		if humans := census(part)[""]; min(humans, len(part)-humans) < minHeldOut {
			return fmt.Errorf("too little data: training and held-out parts each need %d human and %d machine articles; add groups or change --held-out\n%s",
				minHeldOut, minHeldOut, d)
		}
	}
	return nil
}

// String reports the class balance and what was left out.
func (d *dataset) String() string {
	var report strings.Builder
	train, heldOut := census(d.train), census(d.heldOut)
	fmt.Fprintf(&report, "%-16s %9s %9s\n", "author", "training", "held out")
	fmt.Fprintf(&report, "%-16s %9d %9d\n", ensemble.Human, train[""], heldOut[""])
	for _, name := range slices.Sorted(maps.Keys(census(slices.Concat(d.train, d.heldOut)))) {
		if name != "" {
			fmt.Fprintf(&report, "%-16s %9d %9d\n", name, train[name], heldOut[name])
		}
	}
	fmt.Fprintf(&report, "%-16s %9d %9d\n", "(groups)", countGroups(d.train), countGroups(d.heldOut))
	fmt.Fprintf(&report, "Left out: %d repeats, and %d texts that carry both labels.", d.repeats, d.conflicts)
	return report.String()
}
