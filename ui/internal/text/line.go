// Package text is the only way by which anything reaches the screen.
//
// A Line is a run of spans, each with a role rather than a colour. Text enters a Line through Add, which escapes
// whatever a terminal could act on, so no pane has to remember to. A Painter turns Lines into styled strings.
package text

import (
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/ttd/ttd/themes"
)

type span struct {
	text       string
	width      int
	role, back themes.Role
	name       string // the whole of it, if the text is a function's name
	partial    bool   // only a piece of that name is left
}

// Line is one row of styled text. Its methods return a new Line and leave the old one as it was.
type Line []span

// New returns a line of one span.
func New(role themes.Role, s string) Line { return Line(nil).Add(role, s) }

// Add appends text, escaped.
func (l Line) Add(role themes.Role, s string) Line {
	if s == "" {
		return l
	}
	s = Escape(s)
	return append(slices.Clip(l), span{text: s, width: width(s), role: role})
}

// Addf appends formatted text, escaped.
func (l Line) Addf(role themes.Role, format string, args ...any) Line {
	return l.Add(role, fmt.Sprintf(format, args...))
}

// Space appends n blanks.
func (l Line) Space(n int) Line { return l.Add(themes.Text, strings.Repeat(" ", max(n, 0))) }

// Join appends other lines.
func (l Line) Join(others ...Line) Line {
	l = slices.Clip(l)
	for _, other := range others {
		l = append(l, other...)
	}
	return l
}

// Width is the number of cells that the line takes.
func (l Line) Width() int {
	total := 0
	for _, s := range l {
		total += s.width
	}
	return total
}

// Pad appends blanks up to a width.
func (l Line) Pad(width int) Line { return l.Space(width - l.Width()) }

// Clip shortens the line to a width: first its names, and then its end, which gets an ellipsis.
func (l Line) Clip(width int) Line {
	l = l.Shorten(width)
	if l.Width() <= width {
		return l
	}
	if width <= 0 {
		return nil
	}
	return l.Cut(0, width-1).Add(themes.Faint, "…")
}

// Fit clips or pads the line to exactly a width.
func (l Line) Fit(width int) Line { return l.Clip(width).Pad(width) }

// Spread fits the line to a width with another at the right edge. The right one is dropped if both do not fit.
func (l Line) Spread(right Line, width int) Line {
	if l.Width()+1+right.Width() > width {
		return l.Fit(width)
	}
	return l.Pad(width - right.Width()).Join(right)
}

// Cut returns the cells from start up to end. Half of a wide character becomes a blank.
func (l Line) Cut(start, end int) Line {
	var out Line
	at := 0
	for _, s := range l {
		from, to := max(start-at, 0), min(end-at, s.width)
		at += s.width
		if from >= to {
			continue
		}
		if to-from < s.width {
			s.text, s.width, s.partial = cut(s.text, from, to), to-from, s.name != ""
		}
		out = append(out, s)
	}
	return out
}

// On puts the line on a background, except where it has one already.
func (l Line) On(back themes.Role) Line {
	out := slices.Clone(l)
	for i := range out {
		if out[i].back == "" {
			out[i].back = back
		}
	}
	return out
}

// As gives the whole line one role.
func (l Line) As(role themes.Role) Line {
	out := slices.Clone(l)
	for i := range out {
		out[i].role = role
	}
	return out
}

// String returns the text with no styles.
func (l Line) String() string {
	var b strings.Builder
	for _, s := range l {
		b.WriteString(s.text)
	}
	return b.String()
}

// Without returns the text with a blank for each span that has one of the roles.
func (l Line) Without(roles ...themes.Role) string {
	var b strings.Builder
	for _, s := range l {
		if slices.Contains(roles, s.role) {
			s.text = " "
		}
		b.WriteString(s.text)
	}
	return b.String()
}

// Wrap breaks text at blanks into lines no wider than width.
func Wrap(role themes.Role, s string, width int) []Line {
	var lines []Line
	const fixedHyphen = "\u2011" // the library breaks after a plain one, even inside --an-option
	for row := range strings.SplitSeq(ansi.WrapWc(strings.ReplaceAll(Escape(s), "-", fixedHyphen), max(width, 1), ""), "\n") {
		lines = append(lines, New(role, strings.ReplaceAll(row, fixedHyphen, "-")))
	}
	return lines
}

// width counts as most terminals do, and as the renderer assumes they do: by code point, not by cluster.
func width(s string) int {
	for i := range len(s) {
		if s[i] >= 0x80 {
			return ansi.StringWidthWc(s)
		}
	}
	return len(s)
}

func cut(s string, from, to int) string {
	var b strings.Builder
	for at := 0; s != "" && at < to; {
		cluster, w := ansi.FirstGraphemeCluster(s, ansi.WcWidth)
		if at >= from && at+w <= to {
			b.WriteString(cluster)
		} else if inside := min(at+w, to) - max(at, from); inside > 0 {
			b.WriteString(strings.Repeat(" ", inside))
		}
		s, at = s[len(cluster):], at+w
	}
	return b.String()
}
