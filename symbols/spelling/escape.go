// Package spelling makes a recorded program's text safe to show, and measures how far apart two words are.
// It imports nothing of ttd's, so that every layer that shows text can use the same rules.
package spelling

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

var shortEscapes = map[rune]string{'\n': `\n`, '\r': `\r`, '\t': `\t`}

// Escape spells out what a terminal would act on: control characters, invalid UTF-8, and the marks that reorder text.
// Escaping twice changes nothing more.
func Escape(text string) string { return escape(text, isControl) }

// EscapeExcept is Escape, but leaves the characters in keep as they are.
func EscapeExcept(text, keep string) string {
	return escape(text, func(r rune) bool { return isControl(r) && !strings.ContainsRune(keep, r) })
}

// EscapeInvisible is Escape, and also spells out characters with no glyph, on whose width terminals disagree.
func EscapeInvisible(text string) string {
	return escape(text, func(r rune) bool { return !unicode.IsGraphic(r) })
}

func isControl(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' || r == 0x7f
	}
	return unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control)
}

func escape(text string, unsafe func(rune) bool) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, unsafe) {
		return text
	}
	var out strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		invalid := r == utf8.RuneError && size == 1
		switch {
		case !invalid && !unsafe(r):
			out.WriteRune(r)
		case shortEscapes[r] != "":
			out.WriteString(shortEscapes[r])
		case size == 1:
			fmt.Fprintf(&out, `\x%02x`, text[0])
		case r <= 0xffff:
			fmt.Fprintf(&out, `\u%04x`, r)
		default:
			fmt.Fprintf(&out, `\U%08x`, r)
		}
		text = text[size:]
	}
	return out.String()
}
