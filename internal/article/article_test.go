package article

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/alecthomas/kong"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"byline/config"
)

const frame = "\x00\x00\x00\x01\x02"

func settings(t testing.TB, change func(*config.Input)) config.Input {
	var cfg config.Input
	require.NoError(t, kong.ApplyDefaults(&cfg))
	if change != nil {
		change(&cfg)
	}
	return cfg
}

func decoder(t testing.TB, change func(*config.Input)) *Decoder {
	d, err := NewDecoder(settings(t, change), nil)
	require.NoError(t, err)
	return d
}

func plainText(c *config.Input) { c.Payload = "text" }

func TestDecode(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*config.Input)
		value  string
		want   Article
	}{
		"all fields":     {nil, `{"id":"a1","title":"T","text":" <p>é\n</p> ","other":[{}]}`, Article{"a1", "T", " <p>é\n</p> "}},
		"null id":        {nil, `{"id":null,"text":"x"}`, Article{Text: "x"}},
		"numeric id":     {nil, `{"id":123456789012345678901234567890,"text":"x"}`, Article{ID: "123456789012345678901234567890", Text: "x"}},
		"empty text":     {nil, `{"text":""}`, Article{}},
		"letter case":    {nil, `{"ID":"a","TEXT":"no","text":"yes"}`, Article{ID: "a", Text: "yes"}},
		"paragraphs":     {nil, `{"text":["one","two"]}`, Article{Text: "one\n\ntwo"}},
		"BOM":            {nil, "\ufeff" + `{"text":"x"}`, Article{Text: "x"}},
		"NUL":            {nil, `{"text":"a\u0000b"}` + "\x00", Article{Text: "a\x00b"}},
		"invalid UTF-8":  {nil, "{\"text\":\"a\xe2\x80b\"}", Article{Text: "a\ufffd\ufffdb"}},
		"surrogates":     {nil, `{"text":"\ud83d\ude00\ud83d\u0041"}`, Article{Text: "😀\ufffdA"}},
		"quoted nesting": {nil, `{"text":"\"` + strings.Repeat("[", 500) + `"}`, Article{Text: `"` + strings.Repeat("[", 500)}},
		"right to left":  {nil, `{"id":"خبر","text":"\u200fשלום 👩\u200d🚒"}`, Article{ID: "خبر", Text: "\u200fשלום 👩\u200d🚒"}},
		"no spaces":      {nil, `{"text":"` + strings.Repeat("x", 1<<20) + `"}`, Article{Text: strings.Repeat("x", 1<<20)}},
		"framed JSON":    {nil, frame + `{"text":"x"}`, Article{Text: "x"}},
		"plain text":     {plainText, "\ufeff{a\x00\xff\r\n", Article{Text: "{a\x00\xff\r\n"}},
		"Latin-1":        {plainText, "caf\xe9 \ufffd\ufffd", Article{Text: "caf\xe9 \ufffd\ufffd"}},
		"nested paths": {
			func(c *config.Input) { c.IDField, c.TitleField, c.TextField = "meta.guid", "heads.0", "blocks.#.body" },
			`{"meta":{"guid":7},"heads":["T"],"blocks":[{"body":"one"},{"image":1},{"body":"two"}]}`, Article{"7", "T", "one\n\ntwo"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			value := []byte(c.value)
			got, err := decoder(t, c.change).Decode(t.Context(), value)
			require.NoError(t, err)
			clear(value)
			assert.Equal(t, c.want, got)
		})
	}
}

func TestDecodeRefuses(t *testing.T) {
	random := make([]byte, 20_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(random)
	for name, c := range map[string]struct {
		change               func(*config.Input)
		value, cause, detail string
	}{
		"nothing":         {nil, "", CauseEmpty, "empty"},
		"blank text":      {plainText, "\ufeff \n", CauseEmpty, "empty"},
		"prose":           {nil, "secret words", CauseInvalidJSON, "payload"},
		"cut short":       {nil, `{"text":"secret`, CauseInvalidJSON, "byte 15"},
		"two objects":     {nil, `{"text":"secret"}{"text":"b"}`, CauseInvalidJSON, "byte 18"},
		"raw NUL":         {nil, "{\"text\":\"secret\x00b\"}", CauseInvalidJSON, "byte 16"},
		"array":           {nil, `["secret"]`, CauseNoText, "array"},
		"no text":         {nil, `{"body":"secret"}`, CauseNoText, "text-field"},
		"null text":       {nil, `{"text":null}`, CauseNoText, "null"},
		"object text":     {nil, `{"text":{"a":"secret"}}`, CauseNoText, "object"},
		"mixed list":      {nil, `{"text":["secret",{}]}`, CauseNoText, "array"},
		"deep":            {nil, `{"a":` + strings.Repeat("[", 1<<20), CauseTooDeep, "128"},
		"large":           {func(c *config.Input) { c.MaxArticleBytes = 16 }, `{"text":"secret"}`, CauseTooLarge, "16"},
		"Avro":            {nil, frame + "\x0csecret", CauseNoRegistry, "registry-url"},
		"Avro file":       {plainText, "Obj\x01secret", CauseUnsupportedFormat, "framing"},
		"gzip":            {nil, "\x1f\x8bsecret", CauseUnsupportedFormat, "gzip"},
		"framed but text": {plainText, frame + "\x0csecret", CauseUnsupportedFormat, "schema 258"},
		"framed, broken":  {nil, frame + `{"text":`, CauseInvalidJSON, "byte"},
		"random bytes":    {plainText, "secret" + string(random), CauseUnsupportedFormat, "over 20%"},
		"UTF-16":          {plainText, "\xff\xfea\x00", CauseUnsupportedFormat, "UTF-16"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := decoder(t, c.change).Decode(t.Context(), []byte(c.value))
			var fault *Error
			require.ErrorAs(t, err, &fault)
			assert.Equal(t, c.cause, fault.Cause)
			assert.Contains(t, fault.Detail, c.detail)
			assert.NotContains(t, fault.Detail, "secret")
		})
	}
}

func TestAHundredThousandEscapedWordsPass(t *testing.T) {
	got, err := decoder(t, nil).Decode(t.Context(), []byte(`{"text":"`+strings.Repeat(strings.Repeat(`\u0434`, 8)+" ", 100_000)+`"}`))
	require.NoError(t, err)
	assert.Len(t, strings.Fields(got.Text), 100_000)
}

func TestInvalidSettingsAreNamed(t *testing.T) {
	for want, change := range map[string]func(*config.Input){
		`text-field is ""`:                           func(c *config.Input) { c.TextField = "" },
		`payload is "xml"`:                           func(c *config.Input) { c.Payload = "xml" },
		"max-article-bytes is 0: it must be from 1 ": func(c *config.Input) { c.MaxArticleBytes = 0 },
		"max-json-depth is 10001":                    func(c *config.Input) { c.MaxJSONDepth = 10_001 },
		`file-format is "xlsx"`:                      func(c *config.Input) { c.FileFormat = "xlsx" },
		`file-encoding is "morse"`:                   func(c *config.Input) { c.FileEncoding = "morse" },
	} {
		_, err := NewDecoder(settings(t, change), nil)
		assert.ErrorContains(t, err, want)
	}
}

func FuzzDecode(f *testing.F) {
	for _, seed := range []string{`{"id":1e9,"text":"a\ud83d\n"}`, frame + `{"Text":["a","b"]}`, "\ufeff[[[", "\x00"} {
		f.Add([]byte(seed))
	}
	d, bare := decoder(f, nil), decoder(f, plainText)
	f.Fuzz(func(t *testing.T, value []byte) {
		if whole, err := bare.Decode(t.Context(), value); err == nil {
			require.Equal(t, strings.TrimPrefix(string(value), "\ufeff"), whole.Text)
		}
		got, err := d.Decode(t.Context(), value)
		if err != nil {
			var fault *Error
			require.ErrorAs(t, err, &fault)
			return
		}
		require.True(t, utf8.ValidString(got.ID) && utf8.ValidString(got.Title) && utf8.ValidString(got.Text))
		encoded, err := json.Marshal(map[string]string{"id": got.ID, "title": got.Title, "text": got.Text})
		require.NoError(t, err)
		again, err := d.Decode(t.Context(), encoded)
		require.NoError(t, err)
		require.Equal(t, got, again)
	})
}
