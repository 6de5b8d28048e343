package explain

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/lazy"
)

// isUnsettled reports whether an expression's value may not be the one that the line uses. What the line assigns has no meaning yet,
// and if that is several words it may be half done.
func (l *sourceLine) isUnsettled(text string) bool {
	isHalfDone := func(m mention) bool {
		return m.span.Len > 8 && strings.HasPrefix(text, m.text+"[") && l.assigns(m.text)
	}
	isOutput := l.scene.inLibrary() && (strings.Contains(l.code, "&"+text) || strings.HasPrefix(text, "*"))
	return l.assigns(text) || l.binds(text) || isOutput || l.stepsInPassing(text) || slices.ContainsFunc(l.mentions(), isHalfDone)
}

var rustPattern = lazy.Regexp(`\blet\b[^=]*=|\bfor\b.*?\bin\b`)

// binds reports whether a pattern on the line has the variable that an expression starts from, which then hides the one that is used.
func (l *sourceLine) binds(text string) bool {
	pattern := rustPattern().FindString(l.code)
	return l.scene.inRust() && slices.Contains(variable().FindAllString(pattern, -1), variable().FindString(text))
}

// stepsInPassing reports whether the line steps a part of an expression besides doing something else, as a[i++] = 0 does.
func (l *sourceLine) stepsInPassing(text string) bool {
	return !l.statement.IsLoop() && strings.ContainsAny(l.code, "=([*") && slices.ContainsFunc(stepped().FindAllStringSubmatch(l.code, -1), func(parts []string) bool {
		return slices.Contains(pathName().FindAllString(text, -1), parts[1]+parts[2])
	})
}

var stepped = lazy.Regexp(`(\w+(?:(?:\.|->)\w+)*) ?(?:\+\+|--)|(?:\+\+|--) ?(\w+(?:(?:\.|->)\w+)*)`)

// mayBeReordered reports whether a line close by changes a place in memory, which an optimiser is free to do sooner or later.
func (l *sourceLine) mayBeReordered(m mention) bool {
	s := l.scene
	if m.span.Len == 0 || !s.isInDoubt() || s.stack.Program.IsGo() {
		return false
	}
	changes := regexp.MustCompile(`(^|[^\w.>])` + regexp.QuoteMeta(m.text) + ` ?([-+|&]?=[^=]|\+\+|--)`)
	for n := s.site.Own.Line - nextLines; n <= s.site.Own.Line+nextLines; n++ {
		if other := s.onLine(n).line(); !other.statement.Is(l.statement) && other.statement.Abuts(l.statement) && changes.MatchString(other.code) {
			return true
		}
	}
	return false
}

const longestValue = 48

// values shows the numbers, pointers and strings that the line reads.
func (l *sourceLine) values() (all []string) {
	const most = 4
	if l.statement.IsHeading() && l.scene.stack.Program.IsGo() { // its results have no values yet
		return nil
	}
	mayBeStale := l.scene.stack.StaleTest(l.scene.frame())
	for _, m := range l.mentions() {
		_, isInteger := m.value.Integer()
		if !m.whole || !isInteger && !isFloat(m.value) && !isBitField(m) && !isString(m.value) || l.isUnsettled(m.text) || mayBeStale(m.text) || l.mayBeReordered(m) {
			continue
		}
		text := m.value.Text()
		if n, err := m.value.Uint(); err == nil && m.value.IsPointer() && (!strings.Contains(text, `"`) || !l.scene.isMapped(engine.Addr(n))) {
			text = fmt.Sprintf("%#x", n)
		}
		if text == m.text || strings.Contains(m.value.Type, "FILE") { // an enumerator or a stream
			continue
		}
		if text = m.text + " = " + clipped(text, longestValue); !slices.Contains(all, text) && len(all) < most {
			all = append(all, text)
		}
	}
	return all
}
