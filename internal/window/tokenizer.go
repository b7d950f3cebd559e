// Package window turns normalised text into the token windows that members
// read. The trainer and the worker both use it.
package window

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/daulet/tokenizers"
)

// Specials is how many control tokens frame a window.
const Specials = 2

// Tokenizer wraps a Hugging Face tokenizer. It is safe for concurrent use.
type Tokenizer struct {
	native      *tokenizers.Tokenizer
	first, last int64
}

// NewTokenizer loads the contents of a tokenizer.json.
func NewTokenizer(definition []byte) (*Tokenizer, error) {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(definition, &fields); err != nil {
		return nil, fmt.Errorf("tokenizer.json: %w", err)
	}
	// The file's own truncation would hide the rest of an article from the model.
	delete(fields, "truncation")
	delete(fields, "padding")
	definition, err := json.Marshal(fields)
	if err != nil {
		return nil, err
	}
	// With this option "</s>" in an article is spelled out, not taken as a control token.
	native, err := tokenizers.FromBytes(definition, tokenizers.WithEncodeSpecialTokens())
	if err != nil {
		return nil, fmt.Errorf("tokenizer.json: %w", err)
	}
	frame, _, err := native.EncodeErr("", true)
	if err == nil && len(frame) != Specials {
		err = fmt.Errorf("it frames a text with %d control tokens, and BERT- and RoBERTa-family models use %d", len(frame), Specials)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("tokenizer.json: %w", err), native.Close())
	}
	return &Tokenizer{native: native, first: int64(frame[0]), last: int64(frame[1])}, nil
}

// Close frees the native tokenizer.
func (t *Tokenizer) Close() error { return t.native.Close() }

// Tokens is a text with its tokens, control tokens left out.
type Tokens struct {
	Text   string
	IDs    []uint32
	starts []int32
}

// Encode tokenises all of a text.
func (t *Tokenizer) Encode(text string) (Tokens, error) {
	tokens := Tokens{Text: text}
	// The library reads C strings and would stop at a NUL. A space keeps the offsets.
	text = strings.ReplaceAll(text, "\x00", " ")
	for at := 0; at < len(text); {
		piece := firstPiece(text[at:])
		encoding, err := t.native.EncodeWithOptionsErr(piece, false, tokenizers.WithReturnOffsets())
		if err != nil {
			return Tokens{}, fmt.Errorf("tokenise: %w", err)
		}
		tokens.IDs = append(tokens.IDs, encoding.IDs...)
		for _, offset := range encoding.Offsets {
			tokens.starts = append(tokens.starts, int32(at)+int32(offset[0]))
		}
		at += len(piece)
	}
	return tokens, nil
}

// maxPiece bounds the library's memory, which is over a hundred times its input.
const maxPiece = 16 << 10

// firstPiece ends before a space, where a cut changes no token, if there is one.
func firstPiece(text string) string {
	if len(text) <= maxPiece {
		return text
	}
	end := strings.LastIndexByte(text[:maxPiece], ' ')
	if end <= 0 {
		for end = maxPiece; end > maxPiece-utf8.UTFMax && !utf8.RuneStart(text[end]); {
			end--
		}
	}
	return text[:end]
}

// Frame puts the control tokens around ids.
func (t *Tokenizer) Frame(ids []uint32) []int64 {
	framed := make([]int64, 0, len(ids)+Specials)
	framed = append(framed, t.first)
	for _, id := range ids {
		framed = append(framed, int64(id))
	}
	return append(framed, t.last)
}

// Offset is the byte of Text where token i starts. The first token starts at 0
// and the one past the last at the end, so ranges of tokens tile the text.
func (t Tokens) Offset(i int) int {
	switch {
	case i == 0:
		return 0
	case i >= len(t.IDs):
		return len(t.Text)
	}
	return int(t.starts[i])
}

// StartsSentence reports whether token i opens the text or follows a sentence's end.
func (t Tokens) StartsSentence(i int) bool {
	if i == 0 {
		return true
	}
	if !t.startsWord(i) {
		return false
	}
	before := strings.TrimRight(t.Text[:t.Offset(i)], ` "')`)
	return before != "" && strings.ContainsRune(".!?", rune(before[len(before)-1]))
}

// startsWord allows for tokenizers that count the space as part of the token.
func (t Tokens) startsWord(i int) bool {
	at := t.Offset(i)
	return at > 0 && at < len(t.Text) && (t.Text[at-1] == ' ' || t.Text[at] == ' ')
}
