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

	continued  = lazy.Regexp(`(&&|\|\||[,(=+])\s*$`)
	continuing = lazy.Regexp(`^\s*(&&|\|\||[?:)])`)
	loopHead   = lazy.Regexp(`^\W*(for|while)\b`)
	checkHead  = lazy.Regexp(`^\W*(else\s+)?if\b`)
	head       = lazy.Regexp(`^\W*((if|else|for|while|do|switch|select|case|default)\b|\w+ ?\(.*\)[\s{]*$)`) // or a macro that loops
	// noStatement matches the lines that may stand as far left as a test without ending what is under it.
	noStatement = lazy.Regexp(`^\s*($|\{\s*$|[}#*]|/[/*]|(else|case|default)\b|\w+:(\s|$))`)
)

// StatementAt returns the statement that a line of a file is part of.
func StatementAt(file string, lines []string, line int) Statement {
	n := line - 1
	if n < 0 || n >= len(lines) {
		return Statement{}
	}
	for n > 0 && (continuing().MatchString(lines[n]) || continued().MatchString(NotCode().ReplaceAllString(lines[n-1], " "))) {
		n--
	}
	return Statement{file, lines, n}
}

// At returns the statement at another line of the same file.
func (s Statement) At(line int) Statement { return StatementAt(s.file, s.lines, line) }

// Line is where it begins.
func (s Statement) Line() int { return s.first + 1 }

// IsLoop reports whether it is the head of a loop.
func (s Statement) IsLoop() bool { return s.lines != nil && loopHead().MatchString(s.lines[s.first]) }

// IsCheck reports whether it is the head of an if.
func (s Statement) IsCheck() bool { return s.lines != nil && checkHead().MatchString(s.lines[s.first]) }

// Is reports whether two are the same.
func (s Statement) Is(other Statement) bool { return s.inFileOf(other) && s.first == other.first }

func (s Statement) inFileOf(other Statement) bool {
	return s.lines != nil && other.lines != nil && s.file == other.file
}

// Encloses reports whether a test's statement is or holds another, as opposed to being a check that comes before it.
func (s Statement) Encloses(other Statement) bool {
	// What begins at the margin is a function's heading.
	if !s.inFileOf(other) || other.first < s.first || indentOf(s.lines[s.first]) == 0 || !head().MatchString(s.lines[s.first]) {
		return s.Is(other)
	}
	for n, indent := s.first+1, indentOf(s.lines[s.first]); n <= other.first; n++ {
		if indentOf(s.lines[n]) <= indent && !noStatement().MatchString(s.lines[n]) {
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
		return strings.TrimSpace(line) != "" && (indentOf(line) != indentOf(between[0]) || head().MatchString(line) || strings.ContainsAny(line, "{}:"))
	})
}

func indentOf(line string) int {
	const tab = "        "
	line = strings.ReplaceAll(line, "\t", tab)
	return len(line) - len(strings.TrimLeft(line, " "))
}
