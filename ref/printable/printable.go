// Package printable keeps other people's text from acting on a terminal or forging a line in a record or log.
package printable

import (
	"strings"
	"unicode"
)

// Line returns text as one line of valid UTF-8 that is no longer than text. Line breaks and tabs become spaces; other
// control characters, marks that reorder text and invalid bytes become question marks.
func Line(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case ' ' <= r && r <= '~': // Nearly all, which need no table.
		case unicode.IsSpace(r):
			return ' '
		case unicode.IsControl(r), unicode.Is(unicode.Bidi_Control, r), r == unicode.ReplacementChar:
			return '?'
		}
		return r
	}, text)
}
