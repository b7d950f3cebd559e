package text

import (
	"iter"
	"slices"
	"strings"
	"unicode"

	"github.com/abadojack/whatlanggo"
)

const (
	sampleParts     = 4   // spread over the text, so that a foreign dateline or quotation does not decide
	samplePartBytes = 256 // the library's cost grows with the sample
	minCommonWords  = 8   // fewer are too few to name a language by
	maxCommonWords  = 80  // more only cost time

	bytesPerEnglishWord = 50 // about one word in ten; English prose has one in four

	// Over a whole text: what prose has when about a third of it is English.
	lettersPerEnglishWord = 80
	minEnglishWords       = 10
)

// englishWords are frequent in English and in no other language, unlike "a", "in", "of", "to" or "was".
var englishWords = slices.Sorted(strings.FieldsSeq(`the and that with this from not but they their his she you
	your it its were been would could should which who what when where there said says after about into than them
	our how out up more some other these those just only because while`))

// Language returns the ISO 639-1 code of a normalised text, or "" when it cannot tell.
func Language(normalized string) string {
	sample := sampleOf(normalized)
	common, english, names := commonWords(sample)
	size := 0 // in bytes, as scripts without spaces have few words
	for _, word := range common {
		size += len(word)
	}
	if english >= 3 && english*bytesPerEnglishWord >= size {
		return "en" // most articles end here, in microseconds
	}
	if partlyEnglish(normalized) {
		return "en"
	}
	script := whatlanggo.DetectScript(sample)
	if script == nil {
		return ""
	}
	if script == unicode.Latin {
		if len(common) < minCommonWords || names > 3*len(common)/2 {
			return ""
		}
		sample = strings.Join(common[:min(len(common), maxCommonWords)], " ")
	}
	info := whatlanggo.Detect(sample)
	switch {
	case info.Confidence == 0: // a tie, which the library breaks at random
		return ""
	case info.Lang == whatlanggo.Pes:
		return "fa" // the library has no code for it
	case script != unicode.Latin || info.IsReliable():
		return info.Lang.Iso6391()
	}
	// On few words the library confuses neighbours, so its guess must agree with the count of English words.
	if (info.Lang == whatlanggo.Eng) != (english > 0) {
		return ""
	}
	return info.Lang.Iso6391()
}

// partlyEnglish reads the whole text, so that foreign words cannot be placed where the samples fall.
func partlyEnglish(text string) bool {
	english, letters := 0, 0
	for word := range letterRuns(text) {
		for _, r := range word {
			if letters++; isUnspaced(r) {
				letters++ // two make a word
			}
		}
		if isEnglish(word) {
			english++
		}
	}
	return english >= minEnglishWords && english*lettersPerEnglishWord >= letters
}

func letterRuns(text string) iter.Seq[string] {
	return strings.FieldsFuncSeq(text, func(r rune) bool { return !isLetter(r) })
}

func isEnglish(word string) bool {
	_, found := slices.BinarySearch(englishWords, word)
	return found
}

func sampleOf(text string) string {
	if len(text) <= sampleParts*samplePartBytes {
		return text
	}
	parts := make([]string, sampleParts)
	for i := range parts {
		start := i * (len(text) - samplePartBytes) / (sampleParts - 1)
		parts[i] = strings.ToValidUTF8(text[start:start+samplePartBytes], "")
	}
	return strings.Join(parts, " ")
}

// commonWords leaves out names, which say nothing of the language: a table of results is not Dutch
// because its players are. It also counts the English words and the names.
func commonWords(sample string) (common []string, english, names int) {
	if !strings.ContainsFunc(sample, unicode.IsLower) {
		sample = strings.ToLower(sample)
	}
	for word := range letterRuns(sample) {
		if strings.ContainsFunc(word, unicode.IsUpper) {
			names++
			continue
		}
		common = append(common, word)
		if isEnglish(word) {
			english++
		}
	}
	return common, english, names
}
