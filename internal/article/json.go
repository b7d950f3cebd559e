package article

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"

	"github.com/tidwall/gjson"
)

// ParagraphBreak joins a text that arrives as a list of paragraphs.
const ParagraphBreak = "\n\n"

// Object is a valid JSON object within the limits.
type Object struct {
	root gjson.Result
}

// ParseJSON checks a value against the limits and JSON's grammar. Every error is an *Error.
func (d *Decoder) ParseJSON(value []byte) (Object, error) {
	value, err := d.admit(value)
	if err != nil {
		return Object{}, err
	}
	value = bytes.TrimRight(value, "\x00") // producers in C often send the terminator too
	if nestsDeeper(value, d.cfg.MaxJSONDepth) {
		return Object{}, errorf(CauseTooDeep, "the JSON nests deeper than max-json-depth, which is %d", d.cfg.MaxJSONDepth)
	}
	if !gjson.ValidBytes(value) {
		return Object{}, syntaxError(value)
	}
	root := gjson.ParseBytes(value)
	if !root.IsObject() {
		return Object{}, errorf(CauseNoText, "the record is a JSON %s, not an object", kind(root))
	}
	return Object{root}, nil
}

// FromJSON picks the article out of an object. Every error is an *Error.
func (d *Decoder) FromJSON(object Object) (Article, error) {
	found := object.find(d.cfg.TextField)
	if !found.Exists() {
		return Article{}, errorf(CauseNoText, "the record has no %q; text-field says where the text is", d.cfg.TextField)
	}
	text, ok := prose(found)
	if !ok {
		return Article{}, errorf(CauseNoText, "%q is a JSON %s; text-field must lead to a string or a list of strings", d.cfg.TextField, kind(found))
	}
	return Article{ID: object.Field(d.cfg.IDField), Title: object.Field(d.cfg.TitleField), Text: text}, nil
}

// Field returns the string at a path, or any other value as it is written, so that a number keeps
// every digit. It is "" for null and for a path that leads nowhere.
func (o Object) Field(path string) string {
	switch found := o.find(path); found.Type {
	case gjson.String:
		return unquote(found)
	case gjson.Null:
		return ""
	default:
		return strings.ToValidUTF8(strings.Clone(found.Raw), "\ufffd") // a clone does not pin the whole record
	}
}

// find follows a path, or else takes the top-level key that is spelt like it in any letter case.
func (o Object) find(path string) gjson.Result {
	if path == "" {
		return gjson.Result{}
	}
	found := o.root.Get(path)
	if !found.Exists() {
		for key, value := range o.root.ForEach {
			if strings.EqualFold(key.Str, path) {
				return value
			}
		}
	}
	return found
}

// prose reads a string, or a list of paragraphs.
func prose(value gjson.Result) (string, bool) {
	if value.Type == gjson.String {
		return unquote(value), true
	}
	if !value.IsArray() {
		return "", false
	}
	var paragraphs []string
	for _, paragraph := range value.ForEach {
		if paragraph.Type == gjson.Null { // Avro writes a block without text so, where JSON leaves the key out
			continue
		}
		if paragraph.Type != gjson.String {
			return "", false
		}
		paragraphs = append(paragraphs, unquote(paragraph))
	}
	return strings.Join(paragraphs, ParagraphBreak), len(paragraphs) > 0
}

// unquote uses encoding/json, which gives one U+FFFD for each invalid byte or lone surrogate.
// gjson swallows the escape after a lone surrogate, which would shift every later offset.
func unquote(value gjson.Result) string {
	var s string
	if json.Unmarshal([]byte(value.Raw), &s) != nil {
		return value.Str // a path's own literal need not be valid JSON
	}
	return s
}

func kind(value gjson.Result) string {
	switch {
	case value.IsObject():
		return "object"
	case value.IsArray():
		return "array"
	case value.IsBool():
		return "boolean"
	default:
		return strings.ToLower(value.Type.String())
	}
}

// syntaxError says where the JSON breaks. The parser's own message is left out: it quotes the input.
func syntaxError(value []byte) error {
	if !bytes.HasPrefix(bytes.TrimSpace(value), []byte("{")) {
		return errorf(CauseInvalidJSON, "the record is not a JSON object; for bare text, set payload to text")
	}
	offset := int64(len(value))
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(value, &struct{}{})); ok {
		offset = syntax.Offset
	}
	return errorf(CauseInvalidJSON, "the JSON breaks at byte %d of %d", offset, len(value))
}

func nestsDeeper(value []byte, limit int) bool {
	if bytes.Count(value, []byte("{"))+bytes.Count(value, []byte("[")) <= limit {
		return false
	}
	var nesting Nesting
	for _, b := range value {
		if nesting.Step(b); nesting.Depth > limit {
			return true
		}
	}
	return false
}

// Nesting follows the brackets of JSON, valid or not, a byte at a time and in constant memory.
type Nesting struct {
	Depth    int
	InString bool
	escaped  bool
}

// Step takes in the next byte.
func (n *Nesting) Step(b byte) {
	switch {
	case n.escaped:
		n.escaped = false
	case b == '"':
		n.InString = !n.InString
	case n.InString:
		n.escaped = b == '\\'
	case b == '{' || b == '[':
		n.Depth++
	case b == '}' || b == ']':
		n.Depth--
	}
}
