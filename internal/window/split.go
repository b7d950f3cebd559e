package window

// Window is one stretch of an article.
type Window struct {
	IDs        []int64 // framed by the control tokens
	Start, End int     // bytes of the normalised text
}

// Split tokenises a text and cuts it into the fewest windows of at most size
// tokens, control tokens included. Every token is in exactly one window. The
// windows are of about equal length, because a short last one would score
// erratically, and start at a sentence where one is near, as in training.
func (t *Tokenizer) Split(text string, size int) ([]Window, error) {
	tokens, err := t.Encode(text)
	if err != nil {
		return nil, err
	}
	room, total := size-Specials, len(tokens.IDs)
	left := max(1, (total+room-1)/room)
	windows := make([]Window, 0, left)
	for from := 0; left > 0; left-- {
		to := total
		if left > 1 {
			even := from + (total-from)/left
			reach := (even - from) / 6
			to = tokens.cutNear(even, max(even-reach, total-(left-1)*room), min(even+reach, from+room))
		}
		windows = append(windows, Window{IDs: t.Frame(tokens.IDs[from:to]), Start: tokens.Offset(from), End: tokens.Offset(to)})
		from = to
	}
	return windows, nil
}

// cutNear picks the token in [lo, hi] nearest to want that starts a sentence,
// else the nearest that starts a word, else want.
func (t Tokens) cutNear(want, lo, hi int) int {
	for _, suits := range []func(int) bool{t.StartsSentence, t.startsWord} {
		for d := 0; want-d >= lo || want+d <= hi; d++ {
			if want+d <= hi && suits(want+d) {
				return want + d
			}
			if want-d >= lo && suits(want-d) {
				return want - d
			}
		}
	}
	return want
}
