package text

import (
	"regexp"
	"slices"
	"strings"

	"github.com/ttd/ttd/themes"
)

// AddName appends the name of a function, which gives way before the rest of the line does.
func (l Line) AddName(role themes.Role, name string) Line {
	if name == "" {
		return l
	}
	l = l.Add(role, name)
	l[len(l)-1].name = l[len(l)-1].text
	return l
}

// NamesOn returns in full the names that are on a background.
func (l Line) NamesOn(back themes.Role) (names []string) {
	for _, s := range l {
		if s.name != "" && s.back == back {
			names = append(names, s.name)
		}
	}
	return names
}

// longMethod is the width beyond which even the last part of a name is cut.
const longMethod = 24

// Shorten abbreviates the line's names, the longest first, until it fits a width or only their last parts are left.
func (l Line) Shorten(to int) Line {
	excess := l.Width() - to
	if excess <= 0 {
		return l
	}
	var names []int
	for i, s := range l {
		if s.name != "" && !s.partial {
			names = append(names, i)
		}
	}
	slices.SortStableFunc(names, func(a, b int) int { return l[b].width - l[a].width })
	l = slices.Clone(l)
	for _, i := range names {
		short := abbreviate(l[i].text, l[i].width-excess)
		if room := max(l[i].width-excess, longMethod); width(short) > room {
			short = cut(short, 0, room-1) + "…"
		}
		excess -= l[i].width - width(short)
		l[i].text, l[i].width = short, width(short)
	}
	return l
}

// abbreviate returns the longest form of a C++, Rust or Go name that fits a width, or else the shortest.
// Arguments of templates go first, from the inside out, and then the qualifiers, from the left.
func abbreviate(name string, to int) string {
	if width(name) <= to {
		return name
	}
	const deepest = 2
	parts := splitName(name)
	if parts[len(parts)-1] == "" {
		return name // it is no name of those languages
	}
	for depth := deepest; depth > 0; depth-- {
		if short := joinName(parts, depth); width(short) <= to {
			return short
		}
	}
	// A closure is known by the function that holds it.
	method := len(parts) - 1
	for method > 0 && anonymous.MatchString(parts[method]) {
		method--
	}
	for first := range method + 1 {
		if short := joinName(parts[first:], 0); width(short) <= to && !unnamedScope.MatchString(parts[first]) {
			return short
		}
	}
	return strings.ReplaceAll(joinName(parts[method:], 0), "<…>", "")
}

var (
	anonymous    = regexp.MustCompile(`^(\{\{?(closure|lambda|async)|\{unnamed|<lambda|\(anonymous (class|struct)|operator\(\)|(func|gowrap|deferwrap)?\d+\.?$|(isra|part|cold|constprop)\.?$)`)
	unnamedScope = regexp.MustCompile(`^(\{impl#|\(anonymous namespace)`)
	// The brackets in these do not nest.
	notBrackets = regexp.MustCompile(`^(->|operator ?(<=>|<<=?|>>=?|[<>]=?|->\*?|\(\)|\[\]))`)
)

// scanName calls visit with each piece of a name, and how many brackets enclose it. A bracket is outside its own pair.
func scanName(name string, visit func(piece string, depth int)) {
	for depth := 0; name != ""; {
		piece := name[:1]
		switch {
		case strings.HasPrefix(name, "::"):
			piece = "::"
		case (piece == "o" || piece == "-") && notBrackets.MatchString(name):
			piece = notBrackets.FindString(name)
		case strings.Contains(">)]}", piece):
			depth = max(depth-1, 0)
		}
		visit(piece, depth)
		if strings.Contains("<([{", piece) {
			depth++
		}
		name = name[len(piece):]
	}
}

// splitName cuts a name after each qualifier. Rust's <Type as Trait> counts as the type.
func splitName(name string) (parts []string) {
	var part strings.Builder
	scanName(name, func(piece string, depth int) {
		part.WriteString(piece)
		inPath := piece == "." && len(parts) == 0 && strings.Contains(strings.SplitN(name, "[", 2)[0], "/") // a Go module's host
		if depth == 0 && !inPath && (piece == "::" || piece == "." || piece == "/") {
			parts = append(parts, part.String())
			part.Reset()
		}
	})
	parts = append(parts, part.String())
	self, _, isImpl := strings.Cut(parts[0], " as ")
	if isImpl && self != "" && self[0] == '<' && len(parts) > 1 {
		own := splitName(self[1:])
		own[len(own)-1] += "::"
		return append(own, parts[1:]...)
	}
	return parts
}

// joinName puts parts together, with an ellipsis for the type arguments that lie deeper than a level.
func joinName(parts []string, deepest int) string {
	var b strings.Builder
	hiddenBelow := -1
	scanName(strings.Join(parts, ""), func(piece string, depth int) {
		if hiddenBelow >= 0 && depth > hiddenBelow {
			return
		}
		hiddenBelow = -1
		b.WriteString(piece)
		if depth >= deepest && (piece == "<" || piece == "[") {
			hiddenBelow = depth
			b.WriteString("…")
		}
	})
	return b.String()
}
