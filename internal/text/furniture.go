package text

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// Markup cannot prove that a reader does not see a text: a style sheet can show a hidden element, and
// a form can hold the whole page. So furniture is dropped only within these limits. They are in
// letters, where those of a capitalised word count for less, as menus are made of such words.
const (
	maxElementLetters = 1000 // about 200 words: more is a passage, whatever holds it
	maxPageLetters    = 2500
	maxHiddenLetters  = 250 // in all, at full weight: too few to judge

	pageShare     = 2 // at most a half of a whole page,
	fragmentShare = 4 // and a quarter of an article's body

	capitalisedDiscount = 4
)

var (
	furnitureElements = strings.Fields("head nav header footer aside form button select textarea label figcaption menu dialog template svg")
	furnitureRoles    = strings.Fields("navigation banner contentinfo complementary search form button menu menubar dialog alertdialog")
	pageElements      = strings.Fields("html body main")

	attribute   = regexp.MustCompile(`([^\s=]+)(?:\s*=\s*("[^"]*"|'[^']*'|\S*))?`)
	displayNone = regexp.MustCompile(`(^|;)\s*display\s*:\s*none\s*(!important\s*)?(;|$)`)
)

type elementKind uint8

const (
	ordinary elementKind = iota
	furniture
	hidden
)

func kindOf(t tag) elementKind {
	if slices.Contains(furnitureElements, t.name) {
		return furniture
	}
	attributes := strings.ToLower(toString(t.attributes))
	if !strings.Contains(attributes, "role") && !strings.Contains(attributes, "hidden") && !strings.Contains(attributes, "none") {
		return ordinary
	}
	values := map[string]string{}
	for _, match := range slices.Backward(attribute.FindAllStringSubmatch(attributes, -1)) { // the first of a name wins
		values[match[1]] = strings.Trim(match[2], `"'`)
	}
	_, marked := values["hidden"]
	switch displays := strings.Count(values["style"], "display"); {
	case slices.Contains(furnitureRoles, values["role"]):
		return furniture
	case marked && displays == 0, displays == 1 && displayNone.MatchString(values["style"]):
		return hidden
	}
	return ordinary
}

// outline follows the nesting of elements, to find the ones that are not the article.
type outline struct {
	opened  []element
	depths  map[string]int // how many of each name are open
	closed  []*element     // the furniture and the hidden, inner before outer
	orphans []*element     // those of them whose parent has not closed yet
	isPage  bool
}

// element is a stretch of the text that stripTags writes.
type element struct {
	name       string
	kind       elementKind
	start, end int

	parent          *element
	weight, dropped int // dropped is the part of weight that went with inner elements
}

func (o *outline) open(t tag, at int) {
	if o.depths == nil {
		o.depths = map[string]int{}
	}
	o.depths[t.name]++
	o.opened = append(o.opened, element{name: t.name, kind: kindOf(t), start: at})
	o.isPage = o.isPage || slices.Contains(pageElements, t.name)
}

// close forgets the inner elements that were left open: where they end is a guess.
func (o *outline) close(t tag, at int) {
	for o.depths[t.name] > 0 {
		e := o.opened[len(o.opened)-1]
		o.opened = o.opened[:len(o.opened)-1]
		if o.depths[e.name]--; e.name != t.name {
			continue
		}
		if e.end = at; e.kind != ordinary && e.end > e.start {
			o.add(new(e))
		}
		return
	}
}

func (o *outline) add(e *element) {
	n := len(o.orphans)
	for ; n > 0 && o.orphans[n-1].start >= e.start; n-- {
		o.orphans[n-1].parent = e
	}
	o.orphans, o.closed = append(o.orphans[:n], e), append(o.closed, e)
}

// dropFurniture takes the lightest elements first, and works in place.
func (o *outline) dropFurniture(chars []char) []char {
	if len(o.closed) == 0 {
		return chars
	}
	letters, weights := weigh(chars)
	for _, e := range o.closed {
		e.weight = int(weights[e.end] - weights[e.start])
	}
	slices.SortStableFunc(o.closed, func(a, b *element) int { return cmp.Compare(a.weight, b.weight) })

	share := fragmentShare
	if o.isPage {
		share = pageShare
	}
	room, hiddenRoom := min(int(weights[len(chars)])/share, maxPageLetters*capitalisedDiscount), maxHiddenLetters
	resume := map[int]int{} // from the start of a dropped stretch to its end
	for _, e := range o.closed {
		cost, hiddenCost := e.weight-e.dropped, 0
		if e.kind == hidden {
			hiddenCost = int(letters[e.end] - letters[e.start])
		}
		if cost <= room && cost <= maxElementLetters*capitalisedDiscount && hiddenCost <= hiddenRoom {
			room, hiddenRoom, e.dropped = room-cost, hiddenRoom-hiddenCost, e.weight
			resume[e.start] = e.end
		}
		if e.parent != nil {
			e.parent.dropped += e.dropped
		}
	}

	kept := chars[:0]
	for i := 0; i < len(chars); i++ {
		if end, ok := resume[i]; ok {
			i = end - 1
		} else {
			kept = append(kept, chars[i])
		}
	}
	return kept
}

// weigh returns the running totals of letters, and of their weights, before each index.
func weigh(chars []char) (letters, weights []int32) {
	letters, weights = make([]int32, len(chars)+1), make([]int32, len(chars)+1)
	var weight int32 // of each letter of the present word
	for i, c := range chars {
		letters[i+1] = letters[i]
		switch {
		case !isAlnum(c.r):
			weight = 0
		case weight == 0 && unicode.IsUpper(c.r):
			weight = 1
		case weight == 0:
			weight = capitalisedDiscount
		}
		if weights[i+1] = weights[i] + weight; weight > 0 {
			letters[i+1]++
		}
	}
	return letters, weights
}
