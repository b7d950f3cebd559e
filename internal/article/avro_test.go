package article

import (
	_ "embed"
	"encoding/binary"
	"fmt"
	"math"
	"runtime"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"byline/config"
)

// story is model-written, and was encoded by fastavro's schemaless_writer.
var (
	//go:embed testdata/story.avro
	story string
	//go:embed testdata/story.avsc
	storySchema string
)

const personSchema = `{"type":"record","name":"Person","namespace":"staff","fields":[{"name":"name","type":"string"}]}`

func framed(id uint32, body string) []byte {
	return append(binary.BigEndian.AppendUint32([]byte{0}, id), body...)
}

func long(n int64) string { return string(binary.AppendVarint(nil, n)) }
func str(s string) string { return long(int64(len(s))) + s }

// withText is the schema of a record that has a text, and then the given fields.
func withText(fields string) string {
	return `{"type":"record","name":"R","fields":[{"name":"text","type":"string"}` + fields + `]}`
}

func extra(fieldType string) string { return withText(`,{"name":"extra","type":` + fieldType + `}`) }

func requireFault(t *testing.T, err error, cause, detail string) {
	t.Helper()
	var fault *Error
	require.ErrorAs(t, err, &fault)
	assert.Equal(t, cause, fault.Cause, fault.Detail)
	assert.Contains(t, fault.Detail, detail)
	assert.NotContains(t, fault.Detail, "secret")
}

func TestPathsWorkOnAvro(t *testing.T) {
	fake := startRegistry(t)
	fake.addStory(1)
	registry := fake.connect(t, nil)
	const text, guid = "<p>The ferry is back 😀</p>", "0b5e7c1a-93d4-4f6e-8a21-5c7d9e0f1a2b"
	for paths, want := range map[[3]string]Article{
		{"id", "title", "content.body"}:          {"9223372036854775807", "", text},
		{"guid", "author.name", "blocks.0.body"}: {guid, "Zoë", "one"},
		{"key", "desk", "raw"}:                   {guid, "SPORT", "café"},
		{"serial", "published", "blocks.#.body"}: {"123456789012345678901234567", "2026-03-01T00:00:00Z", "one\n\ntwo"},
		{"digest.hex", "scores.rank", "raw"}:     {"ff00", "", "café"},
	} {
		d, err := NewDecoder(settings(t, func(c *config.Input) { c.IDField, c.TitleField, c.TextField = paths[0], paths[1], paths[2] }), registry)
		require.NoError(t, err)
		value := framed(1, story)
		got, err := d.Decode(t.Context(), value)
		require.NoError(t, err, paths)
		clear(value)
		assert.Equal(t, want, got)
	}
}

func TestAvroAsProducersWriteIt(t *testing.T) {
	for name, c := range map[string]struct{ schema, body, text string }{
		"odd bytes":       {withText(""), str("a\x00\xe2\x80b"), "a\x00\ufffd\ufffdb"},
		"a megabyte":      {withText(""), str(strings.Repeat("<", 1<<21)), strings.Repeat("<", 1<<21)},
		"starts like {":   {`{"type":"record","name":"R","fields":[{"name":"n","type":"int"},{"name":"text","type":"string"}]}`, "{" + str("x"), "x"},
		"sized block":     {extra(`{"type":"array","items":"int"}`), str("x") + long(-2) + long(2) + "\x02\x04\x00", "x"},
		"recursive":       {extra(`["null","R"]`), str("x") + long(1) + str("y") + long(0), "x"},
		"union of events": {`[` + personSchema + `,` + withText("") + `]`, long(1) + str("x"), "x"},
		"far future":      {extra(`{"type":"long","logicalType":"timestamp-millis"}`), str("x") + long(math.MaxInt64), "x"},
		"odd name":        {withText(`,{"name":"by-line","type":"int"}`), str("x") + long(1), "x"},
		"wrong default":   {withText(`,{"name":"a","type":"string","default":null}`), str("x") + str("a"), "x"},
		"big decimal":     {extra(`{"type":"bytes","logicalType":"big-decimal"}`), str("x") + str(str("\x01")+long(60_000)), "x"},
	} {
		t.Run(name, func(t *testing.T) {
			fake := startRegistry(t)
			fake.add(1, registered{Schema: c.schema})
			got, err := fake.decoder(t, nil).Decode(t.Context(), framed(1, c.body))
			require.NoError(t, err)
			assert.Equal(t, c.text, got.Text)
		})
	}
}

func TestBadAvroIsRefusedBeforeItTakesMemory(t *testing.T) {
	doubling := `{"type":"record","name":"T0","fields":[]}`
	for i := 1; i < 60; i++ {
		doubling = fmt.Sprintf(`{"type":"record","name":"T%d","fields":[{"name":"a","type":%s},{"name":"b","type":"T%d"}]}`, i, doubling, i-1)
	}
	text := str("secret")
	for name, c := range map[string]struct{ schema, body, cause, detail string }{
		"no body":         {withText(""), "", CauseInvalidAvro, "schema 1"},
		"cut short":       {withText(""), text[:4], CauseInvalidAvro, "byte 1 of 4"},
		"left over":       {withText(""), text + text, CauseInvalidAvro, "byte 7 of 14"},
		"huge length":     {withText(""), long(math.MaxInt64) + text, CauseInvalidAvro, "byte"},
		"negative length": {withText(""), long(-1) + text, CauseInvalidAvro, "byte"},
		"no such branch":  {extra(`["null","int"]`), text + long(2), CauseInvalidAvro, "byte"},
		"int too wide":    {extra(`"int"`), text + long(1<<40), CauseInvalidAvro, "does not allow"},
		"huge count":      {extra(`{"type":"map","values":"int"}`), text + long(math.MinInt64), CauseInvalidAvro, "byte"},
		"endless nulls":   {extra(`{"type":"array","items":"null"}`), text + long(math.MaxInt64), CauseTooLarge, "max-article-bytes"},
		"nested nulls": {
			extra(`{"type":"array","items":{"type":"array","items":"null"}}`),
			text + long(50_000) + strings.Repeat(long(4000)+long(0), 50_000) + long(0), CauseTooLarge, "max-article-bytes",
		},
		"doubling types": {extra(doubling), text, CauseTooLarge, "max-article-bytes"},
		"deep list":      {extra(`["null","R"]`), strings.Repeat(text+long(1), 50_000), CauseTooDeep, "128"},
		"deep counts":    {extra(`{"type":"array","items":"R"}`), strings.Repeat(text+long(100_000), 50_000), CauseTooDeep, "128"},
		"endless type":   {`{"type":"record","name":"R","fields":[{"name":"r","type":"R"}]}`, text, CauseTooDeep, "128"},
		"not a record":   {`"string"`, text, CauseNoText, "string"},
		"null text":      {`{"type":"record","name":"R","fields":[{"name":"text","type":["null","string"]}]}`, long(0), CauseNoText, "null"},
		"binary text":    {`{"type":"record","name":"R","fields":[{"name":"text","type":"bytes"}]}`, str("\xffsecret"), CauseNoText, "text-field"},
	} {
		t.Run(name, func(t *testing.T) {
			fake := startRegistry(t)
			fake.add(1, registered{Schema: c.schema})
			d := fake.decoder(t, nil)
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := d.Decode(t.Context(), framed(1, c.body))
			runtime.ReadMemStats(&after)
			requireFault(t, err, c.cause, c.detail)
			assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(32<<20))
		})
	}
}

func FuzzAvro(f *testing.F) {
	fake := startRegistry(f)
	fake.addStory(0)
	fake.add(1, registered{Schema: extra(`["null",{"type":"map","values":{"type":"array","items":["null","R"]}}]`)})
	d, err := NewDecoder(settings(f, func(c *config.Input) { c.TextField = "[content.body,text]" }), fake.connect(f, nil))
	require.NoError(f, err)
	f.Add(uint32(0), story)
	f.Add(uint32(1), str("x")+long(1)+long(1)+str("k")+long(1)+long(0)+long(0)+long(0))
	f.Fuzz(func(t *testing.T, id uint32, body string) {
		got, err := d.Decode(t.Context(), framed(id%2, body))
		if err != nil {
			require.IsType(t, &Error{}, err)
		}
		require.True(t, utf8.ValidString(got.ID) && utf8.ValidString(got.Text))
	})
}
