package text

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// All sample text in this package's tests is model-written.

func TestNormalize(t *testing.T) {
	for name, c := range map[string]struct{ source, want string }{
		"empty":             {"", ""},
		"spaces":            {" one\u00a0two\t\tthree\r\n\r\nfour\u2028five\u3000", "one two three four five"},
		"quotes":            {"She said, “No.” He said ``yes'' or «oui».", `She said, " No. " He said " yes " or " oui ".`},
		"single quotes":     {"It was ‘the players’ choice’, he said.", `It was " the players' choice ", he said.`},
		"apostrophes":       {"O’Neill didn`t see the teams’ kit in the ’90s.", "O'Neill didn't see the teams' kit in the '90s."},
		"tokenised":         {"It 's late , and we do n't care ( much ) .", "It's late, and we don't care (much)."},
		"dashes":            {"one—two – three -- four 2–1 U.S.-led", "one-two-three-four 2-1 U.S.-led"},
		"ellipses":          {"Well…no . . . maybe....", "Well... no... maybe..."},
		"glued":             {"It ended.Next came the U.S.Army!Why?", "It ended. Next came the U.S. Army! Why?"},
		"numbers":           {"At 10:30 a.m. it cost $1,200.50, or 1½ times 3*4.", "At 10:30 a.m. it cost $1,200.50, or 1 1/2 times 3*4."},
		"addresses":         {"See https://example.org/a_b and #news.", "See https://example.org/a_b and #news."},
		"tags":              {`<p class="a>b">Un<em>like</em>ly</p><p>news<br/>here</p>`, "Unlikely news here"},
		"no prose":          {"<!DOCTYPE html><head><title>x</title></head>a<SCRIPT>if (a<b) {}</SCRIPT><!-- <p>y</p> -->b", "a b"},
		"entities":          {"R&amp;D &#x201c;caf&eacute;&#8221; R&D &notable;", `R&D " café " R&D &notable;`},
		"escaped tags":      {"&lt;p&gt;Fish &amp;amp; chips&lt;/p&gt;", "Fish & chips"},
		"comparison":        {"If a < b and c > d, or x <y and z> w", "If a < b and c > d, or x <y and z> w"},
		"unclosed tag":      {"Less <a href the rest stays", "Less <a href the rest stays"},
		"unclosed script":   {"One <script> the rest stays", "One the rest stays"},
		"unclosed comment":  {"One <!-- the rest stays", "One <! the rest stays"},
		"control token":     {"one</s> two", "one two"},
		"emphasis":          {"**Bold**, _slanted_, ~~struck~~ and `code`", "Bold, slanted, struck and code"},
		"blocks":            {"## Title\n\n- one\n- two\n\n---\n> quoted\n\n1. First\n2) Second", "Title one two quoted First Second"},
		"links":             {`A [report](https://example.org/a_(b) "T") ![chart](c.png) [sic] (twice)`, "A report [sic] (twice)"},
		"fence":             {"```text\nInside\n```", "Inside"},
		"table":             {"| Team | Points |\n|:--|--:|\n| Rovers | 12 |", "Team Points Rovers 12"},
		"not a list":        {"It fell on Jan. 1. He was\n25. It was No.\n\n2. Yes", "It fell on Jan. 1. He was 25. It was No. 2. Yes"},
		"styled letters":    {"Ｆｕｌｌ 𝐛𝐨𝐥𝐝 ﬁne s̶t̶r̶u̶c̶k̶ cafe\u0301", "Full bold fine struck café"},
		"look-alikes":       {"Ιt wаs а quiеt dаy", "It was a quiet day"},
		"Russian":           {"Совет города одобрил мост, а мэр уехал с работы.", "Совет города одобрил мост, а мэр уехал с работы."},
		"Russian quotation": {"Thе sign read мир и сор there", "The sign read мир и сор there"},
		"Turkish":           {"Yıldız and Łukasz", "Yıldız and Łukasz"},
		"invisible":         {"\ufeffin\u200bvis\u00adi\u202eble", "invisible"},
		"emoji":             {"Go 👩\u200d🚒 team ❤\ufe0f", "Go 👩🚒 team ❤"},
		"right to left":     {"\u202bשלום\u202c \u200fمرحبا", "שלום مرحبا"},
		"NUL":               {"before \x00after\x1b", "before after"},
		"terminal colours":  {"\x1b[1;32mgreen\x1b[0m", "green"},
		"invalid UTF-8":     {"bro\xff\xc3ken", "broken"},
		"mojibake":          {"Itâ€™s Â£5 at the cafÃ©, itÃ¢â‚¬â„¢s ¬£6, SÃO", "It's £5 at the café, it's £6, SÃO"},
	} {
		t.Run(name, func(t *testing.T) {
			n := Normalize(c.source)
			assert.Equal(t, c.want, n.Text)
			checkInvariants(t, c.source, n)
		})
	}
}

func TestEvasion(t *testing.T) {
	const plain = "The council approved a new bridge over the canal after a long debate."
	for name, c := range map[string]struct {
		source string
		want   []string
	}{
		"plain":         {plain, nil},
		"soft hyphens":  {"The coun\u00adcil ap\u00adproved a har\u00adbour ex\u00adten\u00adsion.", nil},
		"emoji joiners": {plain + strings.Repeat(" 👩\u200d👩\u200d👧\u200d👦 ❤\ufe0f", 9), nil},
		"names":         {plain + " Вера Орлова, Σοφία Νίκου and Олег Серов spoke.", nil},
		"science":       {plain + " TNFα, IFNγ and NF-κB rose in 5μm cells.", nil},
		"Russian typos": {"Сoвет гoрода одобрил новый мoст через канал после долгих споров cо всеми.", nil},
		"Persian":       {strings.Repeat("می\u200cشود ", 20), nil},
		"stray":         {"\ufeff" + plain + "\u200b", nil},
		"Cyrillic":      {cyrillic.Replace(plain), []string{EvasionLookalikes}},
		"full width":    {shift(plain, 'a', 'z', 'ａ'), []string{EvasionLookalikes}},
		"zero width":    {strings.ReplaceAll(plain, "e", "e\u200b"), []string{EvasionInvisible}},
		"after spaces":  {strings.ReplaceAll(plain, " ", " \u2060"), []string{EvasionInvisible}},
		"as entities":   {strings.ReplaceAll(plain, "o", "&#1086;"), []string{EvasionLookalikes}},
		"both":          {strings.ReplaceAll(cyrillic.Replace(plain), "n", "n\u200b"), []string{EvasionLookalikes, EvasionInvisible}},
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, c.want, Normalize(c.source).Evasion) })
	}
}

func TestWords(t *testing.T) {
	assert.Equal(t, 6, Normalize(`<p>He said, "a well-known 12 points" &amp;</p>`).Words)
	assert.Equal(t, 200, Normalize(strings.Repeat("市议会批准了新桥。", 50)).Words)
	assert.Equal(t, 1, Normalize(strings.Repeat("a", 1000)).Words)
}

func TestSourceOffsetCountsCodePoints(t *testing.T) {
	const source = "<p>😀 café &amp; \xff**tea**</p>"
	n := Normalize(source)
	require.Equal(t, "😀 café & tea", n.Text)
	for word, want := range map[string]int{"😀": 0, "café": 5, "&": 10, "tea": 19} {
		assert.Equal(t, want, n.SourceOffset(strings.Index(n.Text, word)), word)
	}
	assert.Equal(t, 28, n.SourceOffset(len(n.Text)))
}

// A quadratic pass would run into the test binary's timeout on any of these.
func TestHostileInputStaysLinear(t *testing.T) {
	for _, unit := range []string{
		"a", "<", "<a ", `<a b="`, `<a b='<a b="x" `, "<!--", "<script>", "<title>", "<title></title x='", "<div>", "<nav>a", "<nav>a</nav>", "<a hidden></b>", "<script></script ", "&", "&amp;", "amp;", "[", "](", "[a](b.c \"", "[a](",
		"`", "` ", "'", "s' ", "'a s' ", "\" ", ". ", "- ", "> ", "1", "1. ", "\n", "#", "\u0301", "\u200b", "Ã", "аa", "ﷺ", "\xff",
	} {
		source := "&" + strings.Repeat(unit, 1<<19/len(unit)) + " end"
		n := Normalize(source)
		assert.True(t, strings.HasSuffix(n.Text, "end"), unit)
		assert.LessOrEqual(t, len(n.Text), 2*len(source), unit)
	}
}

// checkInvariants holds for any source at all.
func checkInvariants(t *testing.T, source string, n Normalized) {
	t.Helper()
	require.True(t, utf8.ValidString(n.Text))
	require.Equal(t, strings.Join(strings.Fields(n.Text), " "), n.Text)
	require.False(t, strings.ContainsFunc(n.Text, isInvisible), "%q", n.Text)
	require.Equal(t, utf8.RuneCountInString(source), n.Length)
	previous := 0
	for i := range len(n.Text) + 2 {
		offset := n.SourceOffset(i)
		if offset < previous || offset > n.Length {
			t.Fatalf("byte %d of %q maps to %d, after %d, in %q", i, n.Text, offset, previous, source)
		}
		previous = offset
	}
	require.Equal(t, n.Length, previous)
}

func FuzzNormalize(f *testing.F) {
	for _, reformat := range reformattings {
		f.Add(reformat(`He said, "It's 2 - 1..." to the U.S. team.` + "\n\nThey left."))
	}
	f.Add(`<html><nav><a hidden style="display:none">Home</a></nav><p>It was a quiet day.<aside>More</aside><!-- a --!>`)
	f.Fuzz(func(t *testing.T, source string) {
		n := Normalize(source)
		checkInvariants(t, source, n)
		require.Contains(t, []int{0, 2}, len(Language(n.Text)))
	})
}

func BenchmarkNormalize(b *testing.B) {
	article := sampleArticle(1, 600)
	for _, name := range []string{"plain", "curly quotes", "HTML", "Cyrillic"} {
		source := reformattings[name](article)
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(source)))
			b.ReportAllocs()
			for b.Loop() {
				Normalize(source)
			}
		})
	}
}
