package explain

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/flow"
	"github.com/ttd/ttd/session/internal/lazy"
	"github.com/ttd/ttd/symbols"
)

// sourceLine is the line of a scene's own frame, with those that finish it, and what they name.
type sourceLine struct {
	scene     *scene
	text      string
	code      string // the text without its comments and strings
	statement flow.Statement
	mentioned []mention // nil until asked for
}

func newLine(s *scene) *sourceLine {
	l, own := &sourceLine{scene: s}, s.site.Own
	if !own.HasSource {
		return l
	}
	if lines := s.sources.linesOf(s.stack.Program, own.File); own.Line > 0 && own.Line <= len(lines) {
		l.statement = flow.StatementAt(own.File, lines, own.Line)
		var text, code []string
		for _, line := range l.statement.From(own.Line) {
			text = append(text, strings.ReplaceAll(strings.TrimSpace(line), "\t", " "))
			code = append(code, strings.Fields(flow.NotCode().ReplaceAllString(line, " "))...)
		}
		l.text, l.code = strings.Join(text, " "), strings.Join(code, " ")
	}
	return l
}

// sources keeps the files that have been read.
type sources map[string][]string

// linesOf returns a source file, or nil if that is missing or may have changed.
func (c sources) linesOf(program *symbols.Program, file string) []string {
	if _, known := c[file]; !known {
		c[file] = nil
		if source, err := program.Source(file); err == nil && source.Warning == "" {
			c[file] = source.Lines
		}
	}
	return c[file]
}

// mention is a variable, member or element that the scene's line spells out, evaluated there. The line only suggests
// what to look at: its address and value come from the replay.
type mention struct {
	text  string
	value *symbols.Value
	span  engine.Span // empty if it is not in memory
	whole bool        // it is not just the start of a longer one
}

var (
	variable = lazy.Regexp(`(\.|->|::)?\b[A-Za-z_]\w*`)
	selector = lazy.Regexp(`^((\.|->)\w+|\[[^\[\]()=]+\])`)
	starred  = lazy.Regexp(`(^|[^\w\s)\]]\s*|return )\*$`)
	stepping = lazy.Regexp(`\+\+|--`)
)

const maxMentions = 24

func (l *sourceLine) mentions() []mention {
	if l.mentioned != nil {
		return l.mentioned
	}
	l.mentioned = []mention{}
	line := l.code
	for _, at := range variable().FindAllStringSubmatchIndex(line, maxMentions) {
		start, end := at[0], at[1]
		if isMember := at[2] >= 0; isMember || strings.HasPrefix(line[end:], "(") || !l.knows(line[start:end]) {
			continue
		}
		count := len(l.mentioned)
		for l.mention(line[start:end]) && !l.declares(line[start:end], start) {
			next := selector().FindString(line[end:])
			end += len(next)
			if next == "" && starred().MatchString(line[:start]) {
				l.mention("*" + line[start:end])
			}
			if next == "" || strings.HasPrefix(line[end:], "(") {
				break
			}
		}
		if len(l.mentioned) > count {
			l.mentioned[len(l.mentioned)-1].whole = true
		}
	}
	return l.mentioned
}

// declares reports whether a word, at an offset in the line's code, is where a variable is declared. Brackets there hold a length.
func (l *sourceLine) declares(word string, at int) bool {
	return strings.HasPrefix(l.code[at+len(word):], "[") && !slices.Contains(identifier().FindAllString(l.code[:at], -1), word) &&
		l.scene.frame().DeclarationLine(word) == l.scene.site.Own.Line
}

var comment = lazy.Regexp(`("(?:\\.|[^"\\])*")|//.*|/\*.*?\*/`)

var constantName = lazy.Regexp(`\b([A-Z][A-Z_0-9]+|nil|nullptr|None|true|false|sizeof|var|new|make)\b|'`)

// maySpell reports whether the line could be where a constant is written, as a number or by a name.
func (l *sourceLine) maySpell(value string) bool {
	line := strings.TrimSuffix(strings.TrimSpace(comment().ReplaceAllString(l.text, "$1")), "{")
	// A literal in C gives an address, or zeros for what it leaves out. In Go it also gives a length.
	byLiteral := strings.ContainsAny(line, `"{`) && (l.scene.stack.Program.IsGo() || value == "0" || len(value) > 5)
	return l.text == "" || byLiteral || constantName().MatchString(line) || regexp.MustCompile(`(^|\W)(0x\w+|`+value+`[uUlL]*)\b`).MatchString(line)
}

var constantAssignment = lazy.Regexp(`^(\S+) ?= ?(?:NULL|nullptr|(\d+));$`)

// assignsOther reports whether all that the line does is to give a place some constant other than a value. A store of that
// value is then another line's, which the compiler has merged with this one's.
func (l *sourceLine) assignsOther(place string, value engine.Input) bool {
	parts := constantAssignment().FindStringSubmatch(strings.TrimSpace(l.code))
	return parts != nil && parts[1] == place && len(value.Value) >= 4 && !value.Float && cmp.Or(parts[2], "0") != unsigned.of(value)
}

// names reports whether a word is in the line's code.
func (l *sourceLine) names(word string) bool {
	return slices.Contains(identifier().FindAllString(l.code, -1), word)
}

// namesMember reports whether the line selects a member by some name.
func (l *sourceLine) namesMember(name string) bool {
	return slices.ContainsFunc(variable().FindAllString(l.code, -1), func(word string) bool { return word == "."+name || word == "->"+name })
}

// reads reports whether the line names something in full that lies in some bytes.
func (l *sourceLine) reads(span engine.Span) bool {
	return slices.ContainsFunc(l.mentions(), func(m mention) bool { return m.whole && m.span.Overlaps(span) })
}

var identifier = lazy.Regexp(`[A-Za-z_]\w*`)

// mayRecur reports whether the line could be a call of its own function, and is not just that function's heading or first test.
func (l *sourceLine) mayRecur() bool {
	words := identifier().FindAllString(templateArguments().ReplaceAllString(l.scene.site.Own.Function, "$1"), -1)
	if l.text == "" || len(words) == 0 {
		return true
	}
	name := words[len(words)-1]
	return (name == "operator" || l.names(name)) && !l.isHeading() && !l.statement.IsHeading()
}

// isHeading reports whether the line begins a function, which within a class is not at the margin.
func (l *sourceLine) isHeading() bool {
	return strings.HasSuffix(l.code, "{") && !l.statement.IsCheck() && (l.statement.IsHeading() || methodHeading().MatchString(l.code))
}

var methodHeading = lazy.Regexp(`^([\w:<>,*&]+ )+[*&]*~?\w+ ?\([^=]*\)( const| override| noexcept)* ?\{$`)

// sharesValue reports whether two lines both name some variable, member or element in full.
func (l *sourceLine) sharesValue(other []mention) bool {
	return slices.ContainsFunc(l.mentions(), func(m mention) bool {
		return m.whole && slices.ContainsFunc(other, func(o mention) bool { return o.whole && o.text == m.text })
	})
}

// namesPointer reports whether the line names a pointer that has some value.
func (l *sourceLine) namesPointer(value uint64) bool {
	return slices.ContainsFunc(l.mentions(), func(m mention) bool {
		has, err := m.value.Uint()
		return err == nil && m.value.IsPointer() && has == value
	})
}

// knows reports whether a word may be a variable. To evaluate any other would search all the debug information.
func (l *sourceLine) knows(word string) bool {
	f := l.scene.frame()
	if f.Declares(word) || f.Declares("this") && !slices.Contains(keywords, word) {
		return true
	}
	if pkg, _, ok := strings.Cut(f.Function, "."); ok && l.scene.stack.Program.IsGo() {
		word = pkg + "." + word
	}
	symbol, ok := l.scene.stack.Program.LookupSymbol(word)
	return ok && !symbol.Code
}

var keywords = strings.Fields("if else for while do return const auto int char long unsigned void bool true false nullptr NULL " +
	"new delete throw std size_t sizeof static_cast reinterpret_cast case switch break continue")

func (l *sourceLine) mention(text string) bool {
	value := l.evaluate(text)
	if value != nil {
		l.mentioned = append(l.mentioned, mention{text: text, value: value, span: spanOf(value)})
	}
	return value != nil
}

// evaluate returns the value of an expression that starts with a variable, or nil.
func (l *sourceLine) evaluate(text string) *symbols.Value {
	expression, err := symbols.Parse(text)
	if err != nil || stepping().MatchString(text) || !l.knows(variable().FindString(text)) {
		return nil
	}
	value, err := l.scene.frame().Evaluate(expression)
	if err != nil || value.Absent() {
		return nil
	}
	return value
}

// assigns reports whether the line gives a value to an expression.
func (l *sourceLine) assigns(text string) bool {
	assignment := regexp.MustCompile(`(^|[^\w.>])` + regexp.QuoteMeta(text) + `(, [\w.]+)* ?:?=([^=]|$)`)
	return text != "" && assignment.MatchString(l.code)
}

// isUnsettled reports whether an expression's value may not be the one that the line uses. What the line assigns has no meaning yet,
// and if that is several words it may be half done.
func (l *sourceLine) isUnsettled(text string) bool {
	isHalfDone := func(m mention) bool {
		return m.span.Len > 8 && strings.HasPrefix(text, m.text+"[") && l.assigns(m.text)
	}
	return l.assigns(text) || l.stepsInPassing(text) || slices.ContainsFunc(l.mentions(), isHalfDone) ||
		l.scene.frame().MayBeStale() && slices.ContainsFunc(variable().FindAllString(text, -1), l.isReassigned)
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

// isReassigned reports whether the Go function that has the line gives a new value to a variable of its own.
func (l *sourceLine) isReassigned(name string) bool {
	own := l.scene.site.Own
	lines := l.scene.sources.linesOf(l.scene.stack.Program, own.File)
	first, end := own.Line-1, own.Line
	for first > 0 && !strings.HasPrefix(lines[first], "func ") {
		first--
	}
	for end < len(lines) && !strings.HasPrefix(lines[end], "func ") {
		end++
	}
	assignment := regexp.MustCompile(`(^|[^\w.*])` + regexp.QuoteMeta(name) + `(\+\+|--|(, [\w.]+)* ([-+*/%|&^]+|<<|>>)?=[^=])`)
	return l.scene.frame().Declares(name) && slices.ContainsFunc(lines[first:end], assignment.MatchString)
}

const longestValue = 48

// values shows the numbers, pointers and strings that the line reads.
func (l *sourceLine) values() (all []string) {
	const most = 4
	if l.statement.IsHeading() && l.scene.stack.Program.IsGo() { // its results have no values yet
		return nil
	}
	for _, m := range l.mentions() {
		_, isInteger := m.value.Integer()
		if !m.whole || !isInteger && !isFloat(m.value) && !isBitField(m) && !isString(m.value) || l.isUnsettled(m.text) || l.mayBeReordered(m) {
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
