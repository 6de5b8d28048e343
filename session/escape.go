package session

import "github.com/ttd/ttd/symbols/spelling"

// Escape makes text safe for a terminal: it spells out control characters, invalid UTF-8, and the marks that
// reorder text. Escaping twice changes nothing more.
func Escape(text string) string { return spelling.Escape(text) }

var escapeExcept = spelling.EscapeExcept
