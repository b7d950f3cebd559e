package text

import "github.com/abadojack/whatlanggo"

// Language returns the ISO 639-1 code of a normalised text, or "" when it cannot tell.
func Language(normalized string) string {
	info := whatlanggo.Detect(normalized[:min(len(normalized), 1000)])
	if !info.IsReliable() {
		return ""
	}
	return info.Lang.Iso6391()
}
