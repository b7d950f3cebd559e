package text

import (
	"fmt"
	"html"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/charmap"
)

var sentences = []string{
	"The council approved a new bridge over the canal on Tuesday.",
	`"We have waited for this since 2019," the mayor said.`,
	`A resident asked, "Who's going to pay for it?"`,
	"Work starts at 7:30 a.m. on Jan. 6 and should cost $4.5m (about 12% more than planned).",
	"The plan - first drawn up by a U.S.-based firm - wasn't popular with the traders' association.",
	"Some were unsure... others had already left the hall.",
	"Three things remain: the permit, the steel and a well-known dispute about the towpath; none is simple.",
	`O'Neill called it "a fair deal" but would not say why!`,
	"Parks & Gardens will replant the bank if costs < income.",
	"Rovers won 2-1 in front of 14,200 people.",
}

// sampleArticle has paragraphs of plain ASCII, and at least the given number of words.
func sampleArticle(seed uint64, words int) string {
	random := rand.New(rand.NewPCG(seed, 0))
	var b strings.Builder
	for words > 0 {
		sentence := sentences[random.IntN(len(sentences))]
		b.WriteString(sentence + []string{" ", " ", "\n\n"}[random.IntN(3)])
		words -= len(strings.Fields(sentence))
	}
	return strings.TrimSpace(b.String())
}

func replace(pattern, with string) func(string) string {
	re := regexp.MustCompile(pattern)
	return func(s string) string { return re.ReplaceAllString(s, with) }
}

func eachParagraph(rewrite func(i int, paragraph string) string) func(string) string {
	return func(s string) string {
		var b strings.Builder
		for i, paragraph := range strings.Split(s, "\n\n") {
			b.WriteString(rewrite(i, paragraph))
		}
		return b.String()
	}
}

func shift(s string, first, last, to rune) string {
	return strings.Map(func(r rune) rune {
		if first <= r && r <= last {
			return r - first + to
		}
		return r
	}, s)
}

func curl(s string) string { return strings.ReplaceAll(replace(`"(.*?)"`, "“$1”")(s), "'", "’") }

var cyrillic = strings.NewReplacer("a", "а", "e", "е", "o", "о", "c", "с", "p", "р", "i", "і", "s", "ѕ", "T", "Т", "A", "А")

var reformattings = map[string]func(string) string{
	"plain":              func(s string) string { return s },
	"one line":           replace(`\s+`, " "),
	"CRLF":               replace(`\n`, "\r\n"),
	"hard wrap":          replace(`(.{30,50}) `, "$1\n"),
	"exotic spaces":      replace(` `, "\u00a0 \u2009"),
	"glued sentences":    replace(`([.?!]"?)\s+("?[A-Z])`, "$1$2"),
	"spaced punctuation": replace(`([,.;:!?])(\s|$)`, " $1$2"),
	"spaced quotes":      replace(`(["()])`, " $1 "),
	"curly quotes":       curl,
	"single quotes":      replace(`"(.*?)"`, "‘$1’"),
	"backticks":          replace(`"(.*?)"`, "``$1''"),
	"guillemets":         replace(`"(.*?)"`, "« $1 »"),
	"em dashes":          replace(` - `, "—"),
	"double hyphens":     replace(` - `, " -- "),
	"en dashes":          replace(`-`, "–"),
	"ellipses":           replace(`\.\.\. `, " … "),
	"HTML": eachParagraph(func(_ int, p string) string {
		return `<p class="body">` + strings.ReplaceAll(html.EscapeString(p), "the", `<a href="/x?a=1&b=2">the</a>`) + "</p><script>track()</script>"
	}),
	"escaped HTML":  eachParagraph(func(_ int, p string) string { return html.EscapeString("<p>" + html.EscapeString(p) + "</p>") }),
	"emphasis":      replace(`\b([a-z]{6,})\b`, "**$1**"),
	"links":         replace(`\b(bridge|mayor|Rovers)\b`, "[$1](https://example.org/$1)"),
	"headings":      eachParagraph(func(_ int, p string) string { return "## " + p + "\n" }),
	"bullets":       eachParagraph(func(_ int, p string) string { return "- " + p + "\n" }),
	"numbered list": eachParagraph(func(i int, p string) string { return fmt.Sprintf("%d. %s ", i+1, p) }),
	"quoted":        replace(`(?m)^`, "> "),
	"fenced":        func(s string) string { return "```markdown\n" + s + "\n```" },
	"full width":    func(s string) string { return shift(s, '!', '~', '！') },
	"mathematical":  func(s string) string { return shift(s, 'a', 'z', '𝐚') },
	"Cyrillic":      cyrillic.Replace,
	"Greek":         strings.NewReplacer("o", "ο", "v", "ν", "T", "Τ", "A", "Α").Replace,
	"zero width":    replace(`(.)`, "$1\u200d"),
	"controls":      replace(`(e)`, "$1\x00\x7f"),
	"invalid UTF-8": strings.NewReplacer("e", "e\xff").Replace,
	"mojibake": func(s string) string {
		misread, _ := charmap.Windows1252.NewDecoder().String(curl(s))
		return misread
	},
}

func TestReformattingChangesNothing(t *testing.T) {
	for name, reformat := range reformattings {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(30) {
				article := sampleArticle(seed, 150)
				source := reformat(article)
				want, got := Normalize(article), Normalize(source)
				require.Equal(t, want.Text, got.Text, "seed %d", seed)
				require.Equal(t, want.Words, got.Words, "seed %d", seed)
				require.Equal(t, got.Text, Normalize(got.Text).Text, "seed %d: not idempotent", seed)
				checkInvariants(t, source, got)
			}
		})
	}
}

func TestEachLetterMapsToItsSource(t *testing.T) {
	for name, reformat := range reformattings {
		source := reformat(sampleArticle(7, 150))
		n, runes := Normalize(source), []rune(source)
		for i, r := range n.Text {
			if i > 0 && isAlnum(r) {
				// The added letter makes a look-alike part of a Latin word.
				require.Equal(t, "x"+string(r), Normalize("x"+string(runes[n.SourceOffset(i)])).Text, "%s: byte %d", name, i)
			}
		}
	}
}
