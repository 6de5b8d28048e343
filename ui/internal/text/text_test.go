package text

import (
	"strings"
	"testing"
	"unicode"

	"pgregory.net/rapid"

	"github.com/ttd/ttd/themes"
)

func TestEscape(t *testing.T) {
	for in, want := range map[string]string{
		"plain é 世界":           "plain é 世界",
		"\x1b]2;title\a\r\n":   `\e]2;title\x07\r\n`,
		"\x9b31m \u009b \x7f":  `\x9b31m \u009b \x7f`,
		"a\u202eb\u2028\ufffd": `a\u202eb\u2028` + "\ufffd",
	} {
		if got := Escape(in); got != want {
			t.Errorf("%q: got %q, want %q", in, got, want)
		}
	}
}

func TestCutThroughWideCharacters(t *testing.T) {
	line := New(themes.Text, "a世").Add(themes.Number, "界b")
	if got := line.Cut(2, 4).String(); got != "  " {
		t.Errorf("cut: %q", got)
	}
	if got := line.Fit(5).String(); got != "a世 …" {
		t.Errorf("fit: %q", got)
	}
}

func TestAnyBytesFitAndStayText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := string(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes")) + rapid.String().Draw(t, "runes")
		size := rapid.IntRange(0, 30).Draw(t, "width")
		got := NewPainter(themes.Theme{}).Paint([]Line{New(themes.Text, s).Fit(size)})
		if width(got) != size || strings.ContainsFunc(got, unicode.IsControl) {
			t.Fatalf("%q in %d cells: %q", s, size, got)
		}
	})
}

func TestTabsAndCounts(t *testing.T) {
	got := ExpandTabs("\ta世\tb", 4) + " " + Count(-123456) + " " + Plural(1234567, "row", "rows")
	if want := "    a世 b -123,456 1,234,567 rows"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWrapKeepsOptionsWhole(t *testing.T) {
	if lines := Wrap(themes.Text, "then use --source-map", 16); len(lines) != 2 || lines[1].String() != "--source-map" {
		t.Errorf("got %v", lines)
	}
}
