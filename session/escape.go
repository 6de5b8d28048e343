package session

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

var shortEscapes = map[rune]string{'\n': `\n`, '\r': `\r`, '\t': `\t`}

// Escape makes text safe for a terminal: it spells out control characters, invalid UTF-8, and the marks that
// reorder text. Escaping twice changes nothing more.
func Escape(text string) string { return escapeExcept(text, "") }

func escapeExcept(text, keep string) string {
	if !strings.ContainsFunc(text, needsEscape) {
		return text
	}
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&out, `\x%02x`, text[0])
		case r == utf8.RuneError || !needsEscape(r) || strings.ContainsRune(keep, r):
			out.WriteRune(r)
		case shortEscapes[r] != "":
			out.WriteString(shortEscapes[r])
		case r < utf8.RuneSelf:
			fmt.Fprintf(&out, `\x%02x`, r)
		default:
			fmt.Fprintf(&out, `\u%04x`, r)
		}
		text = text[size:]
	}
	return out.String()
}

func needsEscape(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' || r == 0x7f
	}
	return r == utf8.RuneError || unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control)
}
