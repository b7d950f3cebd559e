package config

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/unicode/norm"
)

// Bounds on the limits themselves. The normaliser keeps 32-bit offsets, and JSON is validated recursively.
const (
	maxArticleBytes = 256 << 20
	maxJSONDepth    = 10_000
)

// Input says where an article is found in a Kafka record or in a row of a file.
type Input struct {
	IDField    string `name:"id-field" default:"id" help:"JSON path or column of the article's id, such as meta.guid."`
	TitleField string `name:"title-field" default:"title" help:"JSON path or column of the title."`
	TextField  string `name:"text-field" default:"text" help:"JSON path or column of the text, such as content.body."`
	Payload    string `name:"payload" default:"json" help:"What a record's value is: json, or text for a bare text, Markdown or HTML body."`

	// A record over a limit is refused whole, never cut. Raising one lets a single record take more memory and time.
	MaxArticleBytes int `name:"max-article-bytes" default:"8388608" help:"Largest record or row accepted, in bytes."`
	MaxJSONDepth    int `name:"max-json-depth" default:"128" help:"Deepest nesting of JSON accepted."`

	FileFormat   string `name:"file-format" default:"auto" help:"Format of files: auto (by extension; JSON for standard input), json, csv, tsv, parquet or text."`
	FileEncoding string `name:"file-encoding" default:"utf-8" help:"Encoding of files that have no byte-order mark, such as windows-1252."`
}

// Validate reports the first setting that is out of range.
func (c Input) Validate() error {
	if strings.TrimSpace(c.TextField) == "" {
		return fmt.Errorf("text-field is %q: it must be a JSON path or a column name", c.TextField)
	}
	if c.Payload != "json" && c.Payload != "text" {
		return fmt.Errorf("payload is %q: it must be json or text", c.Payload)
	}
	if c.MaxArticleBytes < 1 || c.MaxArticleBytes > maxArticleBytes {
		return fmt.Errorf("max-article-bytes is %d: it must be from 1 to %d", c.MaxArticleBytes, maxArticleBytes)
	}
	if c.MaxJSONDepth < 1 || c.MaxJSONDepth > maxJSONDepth {
		return fmt.Errorf("max-json-depth is %d: it must be from 1 to %d", c.MaxJSONDepth, maxJSONDepth)
	}
	if formats := []string{"auto", "json", "csv", "tsv", "parquet", "text"}; !slices.Contains(formats, c.FileFormat) {
		return fmt.Errorf("file-format is %q: it must be one of %s", c.FileFormat, strings.Join(formats, ", "))
	}
	if _, err := htmlindex.Get(c.FileEncoding); err != nil {
		return fmt.Errorf("file-encoding is %q: it must name an encoding, such as utf-8, windows-1252 or utf-16le", c.FileEncoding)
	}
	return nil
}

// Labels says where a labelled row keeps its label, generator and group, and how labels are spelt.
type Labels struct {
	LabelField     string `name:"label-field" default:"label" help:"JSON path or column of the label."`
	GeneratorField string `name:"generator-field" default:"generator" help:"JSON path or column of the generator's name."`
	GroupField     string `name:"group-field" default:"group" help:"JSON path or column of the group; rows of one group never straddle a split."`

	// 0/1, true/false and real/fake have no default: corpora use them both ways round, or for another
	// question, and a wrong guess trains a model that accuses the people.
	HumanLabels []string `name:"human-labels" default:"human,human-written,human-generated,person" help:"Labels that mean a person wrote the text, in any letter case."`
	AILabels    []string `name:"ai-labels" default:"ai,ai-generated,ai-written,machine,machine-generated,machine-written,generated,llm,synthetic" help:"Labels that mean a model wrote the text, in any letter case."`
}

// Validate reports a missing field, or a spelling that is empty or means both labels.
func (c Labels) Validate() error {
	_, err := c.Spellings()
	return err
}

// Spellings maps the LabelKey of each accepted spelling to "human" or "ai".
func (c Labels) Spellings() (map[string]string, error) {
	if strings.TrimSpace(c.LabelField) == "" {
		return nil, fmt.Errorf("label-field is %q: it must be a JSON path or a column name", c.LabelField)
	}
	labels := map[string]string{}
	for _, side := range []struct {
		label     string
		spellings []string
	}{{"human", c.HumanLabels}, {"ai", c.AILabels}} {
		if len(side.spellings) == 0 {
			return nil, fmt.Errorf("%s-labels is empty: it needs at least one spelling", side.label)
		}
		for _, spelling := range side.spellings {
			key := LabelKey(spelling)
			if key == "" {
				return nil, fmt.Errorf("%s-labels holds %q: a spelling cannot be blank", side.label, spelling)
			}
			if other, ok := labels[key]; ok && other != side.label {
				return nil, fmt.Errorf("human-labels and ai-labels both hold %q: a spelling can have one meaning only", spelling)
			}
			labels[key] = side.label
		}
	}
	return labels, nil
}

// LabelKey is the form in which labels are compared. It ignores letter case and width, how words are joined,
// and the ".0" that data frames add to whole numbers.
func LabelKey(spelling string) string {
	words := strings.Fields(strings.ReplaceAll(strings.ToLower(norm.NFKC.String(spelling)), "_", " "))
	return strings.TrimSuffix(strings.Join(words, "-"), ".0")
}
