package evaluate

import "byline/ensemble"

// Attribution measures the naming of generators, on the machine articles whose
// generator is labelled. One that is not flagged counts as unknown.
type Attribution struct {
	// MacroF1 is the mean F1 of the labelled generators. Unknown is a miss.
	MacroF1 float64 `json:"macro_f1"`
	// Named is the share of articles given a name, and Precision the share of
	// those names that are right.
	Named      Rate        `json:"named"`
	Precision  Rate        `json:"precision"`
	Generators []Generator `json:"generators"`
}

// Generator measures the naming of one generator.
type Generator struct {
	Name      string  `json:"name"`
	Precision Rate    `json:"precision"`
	Recall    Rate    `json:"recall"`
	F1        float64 `json:"f1"`
	// NamedAs counts the names that its articles were given.
	NamedAs map[string]int `json:"named_as"`
}

func (c Case) named() string {
	if c.Verdict.Generator == nil {
		return ensemble.Unknown
	}
	return c.Verdict.Generator.Name
}

func attribute(cases []*Case) *Attribution {
	namedAs, written, given := map[string]map[string]int{}, map[string]int{}, map[string]int{}
	all := 0
	for _, c := range cases {
		if !c.AI || c.Generator == "" || c.Generator == ensemble.Unknown {
			continue
		}
		if namedAs[c.Generator] == nil {
			namedAs[c.Generator] = map[string]int{}
		}
		namedAs[c.Generator][c.named()]++
		written[c.Generator]++
		given[c.named()]++
		all++
	}
	if all == 0 {
		return nil
	}
	a, allRight := new(Attribution), 0
	for _, name := range sortedKeys(namedAs) {
		right := namedAs[name][name]
		g := Generator{
			Name: name, NamedAs: namedAs[name], Precision: rate(right, given[name]), Recall: rate(right, written[name]),
			F1: 2 * float64(right) / float64(given[name]+written[name]),
		}
		a.Generators = append(a.Generators, g)
		a.MacroF1 += g.F1 / float64(len(namedAs))
		allRight += right
	}
	named := all - given[ensemble.Unknown]
	a.Named, a.Precision = rate(named, all), rate(allRight, named)
	return a
}
