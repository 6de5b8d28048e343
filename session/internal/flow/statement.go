package flow

import (
	"slices"
	"strings"

	"github.com/ttd/ttd/session/internal/lazy"
)

// Statement is what the layout of a source file suggests about one of its lines. The zero value is of no file.
type Statement struct {
	file  string
	lines []string
	first int // the index of the line on which it begins
}

var (
	// NotCode matches a line's comments and literal strings.
	NotCode = lazy.Regexp(`"(\\.|[^"\\])*"|'(\\.|[^'\\])'|//.*|/\*.*?\*/`)

	continued  = lazy.Regexp(`(&&|\|\||[,(=]|[^+]\+)$`)
	continuing = lazy.Regexp(`^\s*(&&|\|\||[?:)])`)
	loopHead   = lazy.Regexp(`^\W*(for|while|do)\b`)
	checkHead  = lazy.Regexp(`^\W*(else\s+)?if\b`)
	testHead   = lazy.Regexp(`^\W*(else\s+)?(if|for|while|do|switch)\b`)
	head       = lazy.Regexp(`^\W*((if|else|for|while|do|switch|select|case|default)\b|\w+ ?\(.*\)[\s{]*$)`) // or a macro that loops
	closing    = lazy.Regexp(`^\s*(\}|(else|case|default)\b)`)
	// noStatement matches the lines that may stand as far left as a test without ending what is under it.
	noStatement = lazy.Regexp(`^\s*($|\{\s*$|[}#*]|/[/*]|(else|case|default)\b|\w+:(\s|$))`)
)

// StatementAt returns the statement that a line of a file is part of.
func StatementAt(file string, lines []string, line int) Statement {
	n := line - 1
	if n < 0 || n >= len(lines) {
		return Statement{}
	}
	for n > 0 && (continuing().MatchString(lines[n]) || continued().MatchString(codeOf(lines[n-1])) || inParentheses(lines, n)) {
		n--
	}
	return Statement{file, lines, n}
}

// longest is how many lines of one statement are looked at.
const longest = 12

func codeOf(line string) string { return strings.TrimSpace(NotCode().ReplaceAllString(line, " ")) }

func opened(code string) int { return strings.Count(code, "(") - strings.Count(code, ")") }

// isBlockEdge reports whether a line begins or ends a block, as in the body of a function that is an argument, or a comment.
func isBlockEdge(code string) bool {
	return strings.HasSuffix(code, "{") || strings.HasPrefix(code, "}") || strings.HasSuffix(code, "*/") || strings.HasPrefix(code, "#")
}

func inParentheses(lines []string, n int) bool {
	for m, depth := n-1, 0; m >= max(n-longest, 0) && !isBlockEdge(codeOf(lines[m])); m-- {
		if depth += opened(codeOf(lines[m])); depth > 0 {
			return true
		}
	}
	return false
}

// From returns one of its lines, and those that finish what is begun there.
func (s Statement) From(line int) []string {
	end, depth := line, 0
	for ; end < min(len(s.lines), line+longest); end++ {
		code := codeOf(s.lines[end-1])
		depth += opened(code)
		goesOn := continuing().MatchString(s.lines[end]) || continued().MatchString(code) && !strings.HasSuffix(code, ",")
		if depth <= 0 && !goesOn || strings.HasSuffix(code, "{") {
			break
		}
	}
	return s.lines[line-1 : end]
}

// Outer returns the head of the innermost if, loop or switch that holds the statement.
func (s Statement) Outer() (outer Statement, ok bool) {
	const farthest = 400
	for n := s.first - 1; n >= max(s.first-farthest, 0) && (indentOf(s.lines[n]) > 0 || noStatement().MatchString(s.lines[n])); n-- {
		if outer = s.At(n + 1); testHead().MatchString(s.lines[outer.first]) && outer.Encloses(s) {
			return outer, true
		}
	}
	return outer, false
}

// BodyLength returns how many lines of code the function has that holds the statement, up to a limit.
func (s Statement) BodyLength(limit int) (length int) {
	if s.IsHeading() && strings.HasSuffix(codeOf(s.lines[s.first]), "}") {
		return 1
	} else if s.lines == nil || s.IsHeading() {
		return limit
	}
	for outer, ok := s, true; ok; outer, ok = s.Outer() {
		s = outer
	}
	indent := indentOf(s.lines[s.first])
	for _, way := range []struct{ from, by int }{{s.first, 1}, {s.first - 1, -1}} {
		for n := way.from; n >= 0 && n < len(s.lines) && length < limit; n += way.by {
			if code := codeOf(s.lines[n]); code == "" || strings.HasPrefix(code, "#") {
				continue
			} else if indentOf(s.lines[n]) < indent && (!noStatement().MatchString(code) || strings.ContainsAny(code[:1], "{}")) {
				break
			}
			length++
		}
	}
	return length
}

// MayPrecede reports whether it can run before another in one call, with no goto.
func (s Statement) MayPrecede(other Statement) bool {
	if !s.inFileOf(other) || s.first <= other.first {
		return true
	}
	for outer, ok := s, true; ok; outer, ok = outer.Outer() {
		if outer.IsLoop() && outer.Encloses(other) {
			return true
		}
	}
	return false
}

// Run returns the lines round the statement's that it abuts.
func (s Statement) Run() (first, last int) {
	for first = s.Line(); s.Line()-first < 2*longest && s.Abuts(s.At(first-1)); {
		first--
	}
	for last = s.Line(); last-s.Line() < 2*longest && s.Abuts(s.At(last+1)); {
		last++
	}
	return first, last
}

// At returns the statement at another line of the same file.
func (s Statement) At(line int) Statement { return StatementAt(s.file, s.lines, line) }

// Line is where it begins.
func (s Statement) Line() int { return s.first + 1 }

// IsLoop reports whether it is the head of a loop.
func (s Statement) IsLoop() bool { return s.lines != nil && loopHead().MatchString(s.lines[s.first]) }

// IsCheck reports whether it is the head of an if.
func (s Statement) IsCheck() bool { return s.lines != nil && checkHead().MatchString(s.lines[s.first]) }

// IsHeading reports whether it begins at the margin, as a function does.
func (s Statement) IsHeading() bool { return s.lines != nil && indentOf(s.lines[s.first]) == 0 }

// Is reports whether two are the same.
func (s Statement) Is(other Statement) bool { return s.inFileOf(other) && s.first == other.first }

func (s Statement) inFileOf(other Statement) bool {
	return s.lines != nil && other.lines != nil && s.file == other.file
}

// Encloses reports whether a test's statement is or holds another, as opposed to being a check that comes before it.
func (s Statement) Encloses(other Statement) bool {
	if !s.inFileOf(other) || other.first < s.first || s.IsHeading() || !head().MatchString(s.lines[s.first]) {
		return s.Is(other)
	}
	for n, indent := s.first+1, indentOf(s.lines[s.first]); n <= other.first; n++ {
		if at := indentOf(s.lines[n]); at <= indent && !noStatement().MatchString(s.lines[n]) || at < indent && closing().MatchString(s.lines[n]) {
			return false
		}
	}
	return true
}

// Abuts reports whether two statements are in one run, with no test, label or brace between them.
func (s Statement) Abuts(other Statement) bool {
	if !s.inFileOf(other) {
		return false
	}
	between := s.lines[min(s.first, other.first) : max(s.first, other.first)+1]
	return !slices.ContainsFunc(between, func(line string) bool {
		return strings.TrimSpace(line) != "" && (indentOf(line) != indentOf(s.lines[s.first]) || head().MatchString(line) || strings.ContainsAny(line, "{}:"))
	})
}

func indentOf(line string) int {
	const tab = "        "
	line = strings.ReplaceAll(line, "\t", tab)
	return len(line) - len(strings.TrimLeft(line, " "))
}
