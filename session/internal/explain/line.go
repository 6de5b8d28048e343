package explain

import (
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
	isMethod := !l.scene.stack.Program.IsGo() && !l.statement.IsCheck() && !l.names("return") && methodHeading().MatchString(l.code)
	return isMethod || l.statement.IsHeading() && strings.HasSuffix(l.code, "{")
}

var methodHeading = lazy.Regexp(`^([\w:<>,*&]+ )+[*&]*~?\w+ ?\([^=]*\)( const| override| noexcept)*( ?\{)?$`)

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

var assignment = lazy.Regexp(`^(\*?\w+(?:(?:\.|->)\w+|\[[^\]]+\])*) ?([-+|&]?)= ?([^=].*)`)

// assigned returns the place that the line only assigns to, or "".
func (l *sourceLine) assigned() string {
	if parts := assignment().FindStringSubmatch(l.code); parts != nil && parts[2] == "" {
		return parts[1]
	}
	return ""
}

// onlyTarget returns the place that the line assigns to or updates, if it makes no call and no other assignment. Else it is "".
func (l *sourceLine) onlyTarget() string {
	if parts := assignment().FindStringSubmatch(strings.TrimSpace(l.code)); parts != nil && !strings.ContainsAny(parts[3], "=(") {
		return parts[1]
	}
	return ""
}
