package evaluate

import (
	"cmp"
	"fmt"
	"slices"

	"byline/ensemble"
)

func groupBy[K comparable](cases []*Case, key func(*Case) K) map[K][]*Case {
	groups := map[K][]*Case{}
	for _, c := range cases {
		groups[key(c)] = append(groups[key(c)], c)
	}
	return groups
}

func byGenerator(cases []*Case) []Part {
	classes := groupBy(cases, func(c *Case) bool { return c.AI })
	generators := groupBy(classes[true], func(c *Case) string { return cmp.Or(c.Generator, ensemble.Unknown) })
	var parts []Part
	for _, name := range sortedKeys(generators) {
		parts = append(parts, Part{name, detect(slices.Concat(generators[name], classes[false]))})
	}
	return parts
}

// lengthBands holds the fewest words of each band.
var lengthBands = []int{0, answerFrom, 200, 400, 800, 1600}

func byLength(cases []*Case) []Part {
	bands := groupBy(cases, func(c *Case) int {
		next, _ := slices.BinarySearch(lengthBands, max(0, c.Words)+1)
		return next - 1
	})
	var parts []Part
	for i, from := range lengthBands {
		name := fmt.Sprintf("%d+", from)
		if i+1 < len(lengthBands) {
			name = fmt.Sprintf("%d-%d", from, lengthBands[i+1]-1)
		}
		if len(bands[i]) > 0 {
			parts = append(parts, Part{name, detect(bands[i])})
		}
	}
	return parts
}

func bySlice(cases []*Case) []Part {
	groups := groupBy(cases, func(c *Case) string { return c.Slice })
	if len(groups[""]) == len(cases) {
		return nil
	}
	var parts []Part
	for _, name := range sortedKeys(groups) {
		parts = append(parts, Part{cmp.Or(name, "(none)"), detect(groups[name])})
	}
	return parts
}
