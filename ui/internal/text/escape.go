package text

import (
	"fmt"
	"strings"
	"time"

	"github.com/ttd/ttd/symbols/spelling"
)

// Escape spells out control characters, invisible ones such as direction overrides, and bytes that are not UTF-8.
func Escape(s string) string { return spelling.EscapeInvisible(strings.ReplaceAll(s, "\x1b", `\e`)) }

// ExpandTabs replaces the tabs in one line by blanks, with a stop every size cells.
func ExpandTabs(s string, size int) string {
	var b strings.Builder
	for column := 0; ; {
		before, after, found := strings.Cut(s, "\t")
		b.WriteString(before)
		if !found {
			return b.String()
		}
		column += width(Escape(before))
		blanks := size - column%size
		b.WriteString(strings.Repeat(" ", blanks))
		column, s = column+blanks, after
	}
}

// Count writes a number with its digits in groups of three.
func Count[N int | uint64](n N) string {
	digits := fmt.Sprint(n)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// Plural writes a count and what is counted: one is the singular, many the plural.
func Plural[N int | uint64](n N, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return Count(n) + " " + many
}

// Duration writes a time with the digits that tell it from one a step away, but no more than a recording knows.
func Duration(d, step time.Duration) string {
	const resolution = 100 * time.Microsecond
	unit, name := time.Millisecond, "ms"
	if d >= time.Second {
		unit, name = time.Second, "s"
	}
	digits := 0
	for last := unit; last > max(step, resolution); last /= 10 {
		digits++
	}
	return fmt.Sprintf("%.*f %s", digits, float64(d)/float64(unit), name)
}
