// Package thesaurus makes EAGLE's perturbed view of a text: synonym replacement
// from a WordNet database.
package thesaurus

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Thesaurus maps a lower-case word to its synonyms.
type Thesaurus map[string][]string

// senses is how many of a word's meanings lend synonyms. WordNet lists the
// commonest first, and the rare ones would change what a sentence says.
const senses = 2

// plain matches the words that are replaced. Capitals mark names, and WordNet's
// senses of shorter words are mostly not the ones in use ("in": inch).
var plain = regexp.MustCompile(`\b[a-z]{4,}\b`)

// functionWords have WordNet entries, but not for the job they do in a sentence.
var functionWords = strings.Fields(`about above after also around before being below both down even have
	here into just like might more most much must only over same some still such than then there through
	under very well while will`)

// Load reads the index.* and data.* files of a WordNet folder.
func Load(dir string) (Thesaurus, error) {
	t := Thesaurus{}
	for _, part := range []string{"noun", "verb", "adj", "adv"} {
		if err := t.add(dir, part); err != nil {
			return nil, fmt.Errorf("thesaurus: %w; --thesaurus takes a WordNet dict folder, and `make build` sets one up", err)
		}
	}
	return t, nil
}

func (t Thesaurus) add(dir, part string) error {
	synsets := map[string][]string{}
	// A data line: offset, file, part, a hexadecimal count, then that many pairs of word and id.
	err := eachEntry(filepath.Join(dir, "data."+part), func(fields []string) bool {
		count, err := strconv.ParseUint(fields[3], 16, 8)
		if err != nil || len(fields) < 4+2*int(count) {
			return false
		}
		for i := range int(count) {
			word, _, _ := strings.Cut(fields[4+2*i], "(") // adjectives carry markers such as "(p)"
			if word == strings.ToLower(word) {
				synsets[fields[0]] = append(synsets[fields[0]], strings.Clone(strings.ReplaceAll(word, "_", " ")))
			}
		}
		return true
	})
	if err != nil {
		return err
	}
	// An index line: word, part, a count of senses, and last that many offsets.
	return eachEntry(filepath.Join(dir, "index."+part), func(fields []string) bool {
		count, err := strconv.ParseUint(fields[2], 10, 16)
		if err != nil || int(count) > len(fields) {
			return false
		}
		word := strings.Clone(fields[0])
		if plain.FindString(word) != word || slices.Contains(functionWords, word) {
			return true
		}
		for _, offset := range fields[len(fields)-int(count):][:min(count, senses)] {
			for _, synonym := range synsets[offset] {
				if synonym != word && !slices.Contains(t[word], synonym) {
					t[word] = append(t[word], synonym)
				}
			}
		}
		return true
	})
}

func eachEntry(path string, accept func(fields []string) bool) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	number := 0
	for line := range strings.Lines(string(data)) {
		number++
		fields := strings.Fields(line)
		if len(fields) == 0 || line[0] == ' ' { // the licence is indented
			continue
		}
		if len(fields) < 4 || !accept(fields) {
			return fmt.Errorf("%s, line %d: not a WordNet entry", path, number)
		}
	}
	return nil
}

// Replace swaps each word that has synonyms for one of them, with probability rate.
func (t Thesaurus) Replace(text string, rate float64, rng *rand.Rand) string {
	words := strings.Split(text, " ")
	for i, word := range words {
		bare := strings.TrimRight(word, `.,;:!?")`)
		if synonyms := t[bare]; len(synonyms) > 0 && rng.Float64() < rate {
			words[i] = synonyms[rng.IntN(len(synonyms))] + word[len(bare):]
		}
	}
	return strings.Join(words, " ")
}
