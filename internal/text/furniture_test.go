package text

import (
	"html"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func wholePage(body string) string {
	return `<!DOCTYPE html><html><head><meta charset="utf-8"><title>The Canal Post</title><style>p{}</style></head>
<body><a href="#top" hidden>Skip to the story</a>
<header><svg viewBox="0 0 9 9"><text>Logo</text></svg><h1>The Canal Post</h1>
<nav><ul>` + strings.Repeat(`<li><a href="/s">Local News</a>`, 40) + `</ul></nav></header>
<div role="navigation"><div>Home</div> <div>Weather</div></div>
<form action="/find"><label>Search the archive</label><input name=q><button>Go</button></form>
<main><figure><img src="a.jpg"><figcaption>The old bridge, seen from the towpath.</figcaption></figure>
` + body + `<div style="color:red; DISPLAY: none">Thanks for signing up.</div><button type="button">Share this story</button></main>
<aside><h2>Most read</h2><article><a href="/1">Ten walks to try before the clocks go back</a></article></aside>
<footer><p>We use cookies to count our readers. All rights reserved.</p></footer><script>track()</script></body></html>`
}

func TestAPageIsReducedToItsArticle(t *testing.T) {
	for _, words := range []int{120, 2000} {
		body := reformattings["HTML"](sampleArticle(1, words) + " Finis.")
		for name, source := range map[string]string{
			"page":      wholePage(body),
			"escaped":   html.EscapeString(wholePage(body)),
			"in a form": strings.NewReplacer("<body>", `<body><form id="all">`, "</body>", "</form></body>").Replace(wholePage(body)),
		} {
			n := Normalize(source)
			require.Equal(t, Normalize(body).Text, n.Text, name)
			checkInvariants(t, source, n)
			assert.Equal(t, strings.Index(source, "Finis"), n.SourceOffset(strings.Index(n.Text, "Finis")), name)
		}
	}
}

func TestOnlyClosedAndTrulyHiddenElementsGo(t *testing.T) {
	rest := "<p>" + sampleArticle(1, 100) + "</p>"
	for markup, visible := range map[string]bool{
		`<span hidden>marker</span>`:                             false,
		`<div hidden="hidden"><div>a</div>marker</div>`:          false,
		`<p style='display:none !important'>marker</p>`:          false,
		`<NAV><p>marker</NAV >`:                                  false,
		`<nav>marker`:                                            true,
		`<nav/>marker</nav>`:                                     true,
		`</nav>marker<nav>`:                                      true,
		`<nav>marker<nav>Home</nav>`:                             true,
		`<div><aside></div>marker</aside>`:                       true,
		`<svg>marker<svg></svg>`:                                 true,
		`<p aria-hidden="true" data-hidden>marker</p>`:           true,
		`<p class="hidden" title="a hidden thing">marker</p>`:    true,
		`<p hidden style="display:block">marker</p>`:             true,
		`<p style="display:none;display:block">marker</p>`:       true,
		`<p style="--display:none">marker</p>`:                   true,
		`<p style="color:red" style="display:none">marker</p>`:   true,
		`<p style="visibility:hidden"><b class=v>marker</b></p>`: true,
		`<script></script >marker<script></script>`:              true,
		`<!-- a --!>marker<!-- b -->`:                            true,
	} {
		got := Normalize(markup + rest).Text
		assert.Equal(t, visible, strings.Contains(got, "marker"), markup)
		assert.True(t, strings.HasSuffix(got, Normalize(rest).Text), markup)
	}
}

func TestMarkupCannotHideAPassage(t *testing.T) {
	passage, cover := sampleArticle(2, 300), "<html><p>"+sampleArticle(3, 1000)+"</p>"
	for _, around := range [][2]string{
		{"<aside>", "</aside>"}, {"<head>", "</head>"}, {"<svg><p>", "</p></svg>"}, {`<div role="banner">`, "</div>"}, {"<div hidden>", "</div>"},
	} {
		assert.Contains(t, Normalize(cover+around[0]+passage+around[1]).Text, Normalize(passage).Text, around[0])
		assert.Equal(t, "It was a quiet day.", Normalize(around[0]+"It was a quiet day."+around[1]).Text, around[0])
	}

	wordByWord := func(before, after string) string { return replace(`\S+`, before+"$0"+after)(passage) }
	got := Normalize(cover + wordByWord("<span hidden>", "</span>"))
	assert.GreaterOrEqual(t, countLetters(got.Text), countLetters(Normalize(cover+passage).Text)-maxHiddenLetters)
	got = Normalize(wordByWord("<nav>", "</nav>"))
	assert.Greater(t, countLetters(got.Text), countLetters(passage)/2)
}

func TestAMentionOfAnElementHidesNoPassage(t *testing.T) {
	passage := sampleArticle(2, 300)
	for _, name := range []string{"title", "script", "style", "noscript", "iframe"} {
		source := "It opens with <" + name + "> as a rule. " + passage + " It ends with </" + name + "> again."
		assert.Contains(t, Normalize(source).Text, Normalize(passage).Text, name)
		assert.Contains(t, Normalize("<p>"+html.EscapeString(source)+"</p>").Text, Normalize(passage).Text, name)
	}
	for _, code := range []string{
		`<script type="application/ld+json">{"articleBody": "` + passage + `"}</script>`,
		"<script>\n/* " + passage + " */ go()</script>",
		"<script>" + strings.Repeat("track(page);", 100) + "</script>",
		"<style>" + strings.Repeat("p { color: red }", 100) + "</style>",
	} {
		assert.Equal(t, "Before after", Normalize("Before "+code+" after").Text)
	}
}

func countLetters(s string) (n int) {
	for _, r := range s {
		if isAlnum(r) {
			n++
		}
	}
	return n
}
