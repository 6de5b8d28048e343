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

// An optimiser moves and merges instructions, and the line that it leaves one with may be a neighbour's. So a lesser step in
// such code is told only if its line's text could do what the instruction does.

// isOptimised reports whether the own frame's function is, which one that keeps all in a frame is not.
func (s *scene) isOptimised() bool {
	if s.stack.Program.IsGo() {
		return s.frame().MayBeStale()
	}
	pc := s.stack.PCOf(s.site.Own.Number)
	f, _ := s.stack.Program.FunctionAt(pc) // without one nothing is marked
	base, _, _ := s.stack.Program.FrameRule(pc)
	return f.Tracked || base != symbols.RBP && !s.stack.Program.IsPlainRust(pc)
}

// mayBeMoved reports whether the compiler may have moved code about, as Go's always does.
func (s *scene) mayBeMoved() bool { return s.stack.Program.IsGo() || s.isOptimised() }

// isTracked reports whether the compiler has marked where each statement begins, and left those marks in place as it moved instructions.
func (s *scene) isTracked() bool {
	f, _ := s.stack.Program.FunctionAt(s.stack.PCOf(0)) // without one nothing is marked
	return f.Tracked
}

// isInDoubt reports whether there is a line's text to hold the instruction against, and a reason to.
func (s *scene) isInDoubt() bool { return s.mayBeMoved() && !s.inLibrary() && s.line().text != "" }

var (
	notArithmetic = strings.NewReplacer("->", " ", "&&", " ", "||", " ", "<-", " ")
	notComparison = strings.NewReplacer("->", " ", "<<", " ", ">>", " ", "<-", " ")
	arithmetic    = lazy.Regexp(`[-+*/%&|^~\[?]|<<|>>|\brange\b|\b(len|append|copy|min|max)\(|\b\w*[A-Z]{2}\w*\(`)
	condition     = lazy.Regexp(`^\W*(else )?(if|while|for|assert)\b`)
	comparing     = lazy.Regexp(`\b(if|while|until|for|switch|case|select|assert\w*)\b|[?<>]|&&|\|\||[!=]=|[A-Z]{2}\w* ?\(`)
	writing       = lazy.Regexp(`[^=!<>]=[^=]|\+\+|--|\w\(|\{.+`)
	// declaring matches a line that only declares a number or a pointer, with no call but of macros.
	declaring = lazy.Regexp(`^(\w+ )+\**\w+ ?= ?([^=(]|[^a-z]\(|[A-Z]_\w+\()+;$`)
)

// mayCompute reports whether the line could be where some arithmetic is written. Outside a condition, a macro or a comparison may be.
func (s *scene) mayCompute() bool {
	code := s.line().code
	return !s.isInDoubt() || arithmetic().MatchString(notArithmetic.Replace(code)) || !condition().MatchString(code) && strings.ContainsAny(code, "(<>!")
}

// mayTest reports whether the line could be where a test is written.
func (s *scene) mayTest() bool {
	line := s.line()
	return !s.isInDoubt() && !line.names("new") || line.statement.IsCheck() || comparing().MatchString(notComparison.Replace(line.code))
}

// mayLoad reports whether the line could be where a load of some bytes, under a name or none, is written.
func (s *scene) mayLoad(name string) bool {
	isInMemory := func(m mention) bool { return m.whole && m.span.Len > 0 && !s.isLocal(m.span.Addr) }
	members := strings.Count(s.line().code, "->") + strings.Count(s.line().code, ".")
	return !s.isInDoubt() || name != "" || members > 1 || !slices.ContainsFunc(s.line().mentions(), isInMemory)
}

// storing returns the scene on the line that makes a store, or nil if that is not known. A line that assigns to another place
// is not it, and one nearby that assigns to this place is.
func (s *scene) storing(span engine.Span) *scene {
	if !s.isInDoubt() {
		return s
	}
	assigns := func(line *sourceLine) (here, known bool) {
		if target := line.onlyTarget(); target != "" {
			if place := line.evaluate(target); place != nil && spanOf(place).Len > 0 {
				return spanOf(place).Overlaps(span), !strings.Contains(target, "[") && !strings.HasPrefix(target, "*")
			}
		}
		return false, false
	}
	here, known := assigns(s.line())
	known = known || declaring().MatchString(s.line().code) && !s.onStack(span.Addr) && !stepsOn().MatchString(s.line().code)
	isSpill := s.isLocal(span.Addr) && (s.name(span) == "" && !strings.Contains(s.line().code, ":=") || !writing().MatchString(s.line().code))
	// Go keeps its arguments in the caller's frame.
	if s.stack.Program.IsGo() && s.onStack(span.Addr) && s.line().statement.IsCheck() {
		isSpill = !s.line().assigns(s.name(span))
	}
	if here || !known && !isSpill {
		return s
	}
	for apart := 1; apart <= nextLines; apart++ {
		for _, other := range []*scene{s.onLine(s.site.Own.Line + apart), s.onLine(s.site.Own.Line - apart)} {
			if here, known := assigns(other.line()); here && known && other.line().statement.Abuts(s.line().statement) {
				return other
			}
		}
	}
	return nil
}

// checkLines says so of each step whose line seems not to have run.
func (q *inquiry) checkLines(steps []Step) {
	for n, step := range steps {
		s := q.travel.revisit(step)
		if s == nil {
			continue
		}
		twin := s.twin() // before the replay moves
		if s.isInDoubt() && s.isTracked() && s.describe(s.site.Own.Number).Line == s.site.Own.Line && !q.mayBeRight(s, step) {
			steps[n].Text += "; the compiler has given the instruction this line, which may not have run"
		} else if twin > 0 {
			steps[n].Text += fmt.Sprintf("; the compiler may have merged this call with that of line %d", twin)
		}
	}
}

// twin returns a line close by, in another branch, that calls the function which the scene's line is calling, and has been left no
// call instruction for that. Else it is 0.
func (s *scene) twin() int {
	const apart = 24
	own, callee := s.site.Own, s.callee()
	if !s.inLibrary() || s.stack.Program.IsGo() || !s.isOptimised() || !s.line().names(callee) {
		return 0
	}
	f, _ := flow.At(s.stack.Program, s.stack.PCOf(own.Number)) // without one there are no calls
	calls := s.callsByLine(f)
	branch, _ := s.line().statement.Outer()
	for n := own.Line - apart; calls[own.Line] != nil && n <= own.Line+apart; n++ {
		other := s.onLine(n).line()
		if outer, _ := other.statement.Outer(); calls[n] == nil && other.statement.Line() == n && other.names(callee) && !other.statement.Abuts(s.line().statement) &&
			(outer.Encloses(s.line().statement) || branch.Encloses(other.statement)) {
			return n
		}
	}
	return 0
}

// callsByLine returns the call instructions of a function that have a line in the scene's file.
func (s *scene) callsByLine(f flow.Graph) map[int][]engine.Addr {
	calls := map[int][]engine.Addr{}
	for _, pc := range f.Where(func(b engine.Branch) bool { return b.Call }) {
		if at := s.stack.Program.InstructionAt(uint64(pc)); at.File == s.site.Own.File {
			calls[at.Line] = append(calls[at.Line], pc)
		}
	}
	return calls
}

// mayBeRight reports whether a step's line fits the way that its call has taken. Of like lines, such as those that return one
// constant, a compiler keeps the first.
func (q *inquiry) mayBeRight(s *scene, step Step) bool {
	statement, own := s.line().statement, s.site.Own
	if step.Role == Failed && q.failure.Kind != Crash || step.Role == Began && s.line().names("return") {
		test := q.decisions.decision(s, own.Number)
		if test != nil && test.site.Own.Function == own.Function && test.mayTest() && !test.line().statement.MayPrecede(statement) {
			return false
		} else if s = q.travel.revisit(step); s == nil {
			return true
		}
	}
	return step.Role == Failed || q.hasRun(s)
}

// hasRun reports whether the scene's call may have begun its line's statement, or may yet.
func (q *inquiry) hasRun(s *scene) bool {
	const behind, ahead = 32, 1 << 20 // ticks
	at, own, pc := s.Position(), s.site.Own, s.stack.PCOf(s.site.Own.Number)
	var starts []engine.Addr
	var list []engine.Breakpoint
	for _, row := range s.stack.Program.Statements(pc) {
		if row.File == own.File && s.line().statement.Is(s.line().statement.At(row.Line)) {
			starts = append(starts, engine.Addr(row.Start))
			list = append(list, engine.Breakpoint{Addr: engine.Addr(row.Start), Condition: engine.Condition{Thread: s.site.At.TID}})
		}
	}
	f, ok := flow.At(s.stack.Program, pc)
	if !ok || starts == nil || slices.Contains(starts, at.PC) || slices.Contains(starts, engine.Addr(f.Entry)) || !q.travel.affords(at) {
		return true
	}
	end := q.travel.later(at, ahead)
	if _, found := q.travel.firstHit(q.travel.earlier(at, behind), end, list...); found {
		return true
	} else if s = q.travel.visit(at); s == nil || end.Tick == at.Tick+ahead && q.travel.outlives(s, own.Number, end) {
		return true
	}
	// The search has to come to the call's entry, which may be before a fork or before the recording.
	s = q.travel.visit(at)
	return s == nil || q.decisions.backInCall(s, own.Number, f, starts) || q.travel.err != nil || q.travel.replay.Position().PC != engine.Addr(f.Entry)
}

var (
	comment      = lazy.Regexp(`("(?:\\.|[^"\\])*")|//.*|/\*.*?\*/`)
	constantName = lazy.Regexp(`\b[A-Z][A-Z_0-9]+\b( ?[^\s\w*(]|$)|\b(sizeof|new|make)\b|'`)
	wordsFor     = map[string]lazy.Pattern{"0": lazy.Regexp(`\b(NULL|nil|nullptr|None|false|var)\b`), "1": lazy.Regexp(`\btrue\b`)}
)

// maySpell reports whether the line could be where a constant is written, as a number or by a name.
func (l *sourceLine) maySpell(value string) bool {
	line := strings.TrimSuffix(strings.TrimSpace(comment().ReplaceAllString(l.text, "$1")), "{")
	// A literal in C gives an address, or zeros for what it leaves out. In Go it also gives a length.
	byLiteral := strings.ContainsAny(line, `"{`) && (l.scene.stack.Program.IsGo() || value == "0" || len(value) > 5)
	byWord := wordsFor[value] != nil && wordsFor[value]().MatchString(line)
	byNumber := regexp.MustCompile(`(^|[^\w\[])(0x\w+|` + value + `[uUlL]*)\b`).MatchString(line)
	return l.text == "" || byLiteral || byWord || byNumber || constantName().MatchString(strings.ReplaceAll(line, "NULL", ""))
}

var constantAssignment = lazy.Regexp(`^(?:if \(.*\) )?(\S+) ?= ?(?:NULL|nullptr|(\d+));$`)

// assignsOther reports whether all that the line does is to give a place some constant other than a value. A store of that
// value is then another line's, which the compiler has merged with this one's.
func (l *sourceLine) assignsOther(place string, value engine.Input) bool {
	parts := constantAssignment().FindStringSubmatch(strings.TrimSpace(l.code))
	return parts != nil && parts[1] == place && len(value.Value) >= 4 && !value.Float && cmp.Or(parts[2], "0") != unsigned.of(value)
}
