package corpus

import (
	"fmt"
	"iter"
	"slices"

	"byline/config"
)

// field is an optional column, as a setting names it.
type field struct {
	setting, name, byDefault string
	machineOnly              bool
	due                      bool // a row could have had it
}

func idField(cfg config.Input) field {
	return field{setting: "id-field", name: cfg.IDField, byDefault: config.Defaults[config.Input]().IDField}
}

func labelFields(labels config.Labels) []field {
	defaults := config.Defaults[config.Labels]()
	return []field{
		{setting: "generator-field", name: labels.GeneratorField, byDefault: defaults.GeneratorField, machineOnly: true},
		{setting: "group-field", name: labels.GroupField, byDefault: defaults.GroupField},
	}
}

// watchFields passes rows on, and ends with an error if none had a column that
// the user asked for. A mistyped group-field would otherwise let stories straddle a split.
func watchFields(yield func(Row, error) bool, fields []field, rows iter.Seq2[Row, error]) {
	unseen := slices.DeleteFunc(fields, func(f field) bool { return f.name == "" || f.name == f.byDefault })
	for row, err := range rows {
		if !yield(row, err) {
			return
		}
		if _, oneRow := err.(*RowError); err != nil && !oneRow { //nolint:errorlint // the reader never wraps one
			return
		}
		unseen = slices.DeleteFunc(unseen, func(f field) bool { return row.Column(f.name) != "" })
		for i, f := range unseen {
			unseen[i].due = f.due || row.columns != nil && (!f.machineOnly || row.Label == "ai")
		}
	}
	if i := slices.IndexFunc(unseen, func(f field) bool { return f.due }); i >= 0 {
		yield(Row{}, fmt.Errorf("%s is %q, and no row has a value there", unseen[i].setting, unseen[i].name))
	}
}
