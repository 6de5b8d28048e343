package session

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/ttd/ttd/symbols/spelling"
)

// cutWord returns the first word of some text and the rest, both trimmed.
func cutWord(text string) (word, rest string) {
	text = strings.TrimSpace(text)
	if n := strings.IndexFunc(text, unicode.IsSpace); n >= 0 {
		return text[:n], strings.TrimSpace(text[n:])
	}
	return text, ""
}

// outermost returns the offsets of the bytes that are outside brackets and quotes.
func outermost(text string) []int {
	var offsets []int
	depth, quote := 0, byte(0)
	for n := 0; n < len(text); n++ {
		switch c := text[n]; {
		case quote != 0 && c == '\\':
			n++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case strings.IndexByte("\"'`", c) >= 0 && strings.IndexByte(text[n+1:], c) >= 0:
			quote = c
		case strings.IndexByte("([{", c) >= 0:
			depth++
		case strings.IndexByte(")]}", c) >= 0:
			depth--
		case depth == 0:
			offsets = append(offsets, n)
		}
	}
	return offsets
}

// SplitArguments splits text at the commas that are outside brackets and quotes, as the log command does.
func SplitArguments(text string) []string {
	var parts []string
	start := 0
	for _, n := range outermost(text) {
		if text[n] == ',' {
			parts, start = append(parts, strings.TrimSpace(text[start:n])), n+1
		}
	}
	return append(parts, strings.TrimSpace(text[start:]))
}

// splitCondition cuts "SUBJECT if CONDITION".
func splitCondition(text string) (subject, condition string, err error) {
	for _, n := range outermost(text) {
		rest, ok := strings.CutPrefix(text[n:], "if")
		if !ok || n > 0 && text[n-1] != ' ' && text[n-1] != '\t' || rest != "" && !strings.ContainsAny(rest[:1], " \t(") {
			continue
		}
		if condition = strings.TrimSpace(rest); condition == "" {
			return "", "", errors.New("`if` needs a condition after it")
		}
		return strings.TrimSpace(text[:n]), condition, nil
	}
	return strings.TrimSpace(text), "", nil
}

// parseNumber reads a decimal or 0x number that fits in some bits.
func parseNumber(what, text string, bits int) (uint64, error) {
	digits, base := text, 10
	if rest, ok := strings.CutPrefix(text, "0x"); ok {
		digits, base = rest, 16
	}
	n, err := strconv.ParseUint(digits, base, bits)
	switch {
	case errors.Is(err, strconv.ErrRange):
		return 0, fmt.Errorf("%s %s is too large", what, text)
	case err != nil:
		return 0, fmt.Errorf("%s must be a whole number that is not negative, not %q", what, text)
	}
	return n, nil
}

// nearestCommand returns the name that a mistyped one most likely meant, or "".
func nearestCommand(typed string) string {
	best, least := "", min(3, len(typed)/2+1)
	for _, c := range commands {
		distance := spelling.Distance(typed, c.Name)
		if len(typed) > 1 && strings.HasPrefix(c.Name, typed) {
			distance = 0
		}
		if distance < least {
			best, least = c.Name, distance
		}
	}
	return best
}
