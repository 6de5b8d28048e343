package explain

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/session/internal/lazy"
	"github.com/ttd/ttd/session/internal/waits"
	"github.com/ttd/ttd/symbols"
	"github.com/ttd/ttd/symbols/spelling"
)

// scene is one thread or goroutine at the replay's position. Only its site and who are good once the replay has moved.
type scene struct {
	inspect.Moment
	stack   *inspect.Stack
	site    inspect.Site
	who     waits.Who
	sources sources
	source  *sourceLine // nil until asked for
}

func (t *traveller) here() *scene { return t.sceneOf(inspect.Focus{}) }

func (t *traveller) sceneOf(focus inspect.Focus) *scene {
	m := t.replay.Moment
	k, err := m.Stack(focus)
	if err != nil {
		k, _ = m.Stack(inspect.Focus{}) // a thread's cannot fail
	}
	s := &scene{Moment: m, stack: k, sources: t.sources, site: m.SiteOf(k)}
	s.site.Own = s.describe(s.site.Own.Number)
	s.who = waits.Who{PID: s.site.At.PID, TID: s.site.At.TID, Goroutine: k.Goroutine()}
	if s.who.Goroutine != 0 {
		s.who.TID = 0
	}
	return s
}

// inFrame returns the scene as seen from another of its frames.
func (s *scene) inFrame(n int) *scene {
	return &scene{Moment: s.Moment, stack: s.stack, sources: s.sources, site: inspect.Site{At: s.site.At, Own: s.describe(n)}, who: s.who}
}

// describe gives a frame the line of its instruction, since a step says what that instruction does.
func (s *scene) describe(n int) inspect.Frame {
	f := s.stack.Describe(n)
	if f.Tail || f.Line <= 0 || n > 0 && s.stack.Frame(n-1).Inlined {
		return f
	}
	if at := inspect.SafeLocation(s.stack.Program.InstructionAt(s.stack.PCOf(n))); at.Function == f.Function && at.Line > 0 {
		// A closing brace is given the last instructions of the statement before it.
		if lines := s.sources.linesOf(s.stack.Program, at.File); at.Line > len(lines) || strings.TrimSpace(lines[at.Line-1]) != "}" {
			f.File, f.Line = at.File, at.Line
		}
	}
	return f
}

func (s *scene) frame() *symbols.Frame { return s.stack.Frame(s.site.Own.Number) }

// hasOwn reports whether the program's own code is on the stack.
func (s *scene) hasOwn() bool { return s.frame().IsOwn() }

// inLibrary reports whether the instruction is below a call that own code has made, and not inlined there.
func (s *scene) inLibrary() bool { return s.stack.CalleeOf(s.site.Own.Number) != nil }

// foreignCall returns, for an instruction in another file than the own code that called it, where that call returns to. Else it is 0.
func (s *scene) foreignCall() uint64 {
	if !s.inLibrary() || s.stack.Frame(0).Module == s.frame().Module {
		return 0
	}
	return s.frame().PC
}

// inPrologue reports whether the function is still putting its arguments away.
func (s *scene) inPrologue() bool {
	pc := s.stack.Frame(0).PC
	f, ok := s.stack.Program.FunctionAt(pc)
	if !ok || f.Go { // Go's body begins before that, but on the line of its heading
		return ok && !s.inLibrary() && s.stack.Program.LocationAt(f.Entry).Line == s.site.Own.Line && strings.HasSuffix(s.line().text, "{")
	}
	return pc >= f.Entry && pc < f.Body
}

func (s *scene) usage() engine.Usage {
	u, _ := engine.UsageAt(s.View()) // where there is no instruction, nothing is used
	return u
}

func (s *scene) register(r symbols.Register) uint64 {
	regs, _ := s.stack.Thread.Registers() // a parked goroutine has none
	return regs.General[r]
}

func (s *scene) hasFramePointer() bool { return s.register(symbols.RBP)+16 == s.stack.Frame(0).CFA }

func (s *scene) inRust() bool { return strings.HasSuffix(s.site.Own.File, ".rs") }

func (s *scene) isMapped(addr engine.Addr) bool {
	m, ok := inspect.MappingAt(s.View().Mappings(), addr)
	return ok && m.Read
}

// line returns the own frame's line, whose text is "" if the source is not at hand.
func (s *scene) line() *sourceLine {
	if s.source == nil {
		s.source = newLine(s)
	}
	return s.source
}

func (s *scene) step(role Role, format string, arguments ...any) Step {
	const maxSource, thick = 160, 7 // characters, and lines
	step := Step{
		Site: s.site, Who: s.who, Role: role, Text: spelling.Escape(fmt.Sprintf(format, arguments...)),
		Source: spelling.Escape(clipped(s.line().text, maxSource)), Values: s.line().values(), isOwn: s.hasOwn(), toReason: toReason[role],
	}
	step.isBlank = step.Source != "" && (strings.Trim(step.Source, "{}; ") == "" || s.line().isHeading())
	step.isThin = s.line().statement.BodyLength(thick) < thick
	if n := s.callerFrame(); n >= 0 {
		step.Caller = placeOf(s.describe(n))
	}
	return step
}

// callerFrame returns the next frame out in own code, or -1. A compiler may split a function, and have one part call the other.
func (s *scene) callerFrame() int {
	inner, n := s.frame(), s.stack.OwnFrame(s.site.Own.Number+1)
	if n >= 0 {
		if outer := s.stack.Frame(n); outer.Function == inner.Function && (inner.Inlined || outer.Inlined || outer.Tail) && !s.inFrame(n).line().mayRecur() {
			n = s.stack.OwnFrame(n + 1)
		}
	}
	if n < 0 || s.stack.Frame(n).Line <= 0 {
		return -1
	}
	return n
}

// onLine returns the scene with another line of its function in place of the instruction's.
func (s *scene) onLine(line int) *scene {
	other := s.inFrame(s.site.Own.Number)
	other.site.Own.Line = line
	return other
}

// declaration tells where frame n declares a variable, if it does. The step is at the scene's moment.
func (s *scene) declaration(n int, name, format string, arguments ...any) []Step {
	line := s.stack.Frame(n).DeclarationLine(name)
	if line > 0 && s.inFrame(n).onLine(line).line().names(name) {
		return []Step{s.inFrame(n).bySource(line, Allocated, format, arguments...)}
	}
	return nil
}

func clipped(text string, most int) string {
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most-1]) + "…"
	}
	return text
}

// placeOf gives "main at list.c:40", or as much as is known.
func placeOf(f inspect.Frame) string {
	switch {
	case f.Line > 0:
		return fmt.Sprintf("%s at %s:%d", Brief(f.Function), spelling.Escape(path.Base(f.File)), f.Line)
	case f.Function != "":
		return Brief(f.Function)
	}
	return fmt.Sprintf("%#x", f.PC)
}

func sameLine(a, b inspect.Site) bool {
	return a.Own.File == b.Own.File && a.Own.Line == b.Own.Line && a.Own.Function == b.Own.Function
}

// owner returns the machine frame that holds an address, or -1.
func (s *scene) owner(addr engine.Addr) int {
	if uint64(addr) < s.register(symbols.RSP)-inspect.RedZone {
		return -1
	}
	n := s.stack.Find(0, func(f *symbols.Frame) bool { return f.Signal || !f.Inlined && !f.Tail && uint64(addr) < f.CFA })
	if n < 0 || s.stack.Frame(n).Signal || !s.onStack(addr) {
		return -1
	}
	return n
}

// onStack reports whether an address is in the goroutine's stack, or else in the mapping that the thread's is in.
func (s *scene) onStack(addr engine.Addr) bool {
	if stack := s.frame().GoStack(); stack != nil {
		return stack.Contains(uint64(addr))
	}
	m, ok := inspect.MappingAt(s.View().Mappings(), engine.Addr(s.register(symbols.RSP)))
	return ok && addr >= m.Start && addr < m.End
}

// call identifies a live call by its frame.
type call struct {
	id       symbols.FrameID
	function string
}

func callOf(f *symbols.Frame) call { return call{f.ID(), f.Function} }

// find returns the frame of a call, or -1.
func (s *scene) find(c call) int {
	return s.stack.Find(0, func(f *symbols.Frame) bool { return callOf(f) == c })
}

func (s *scene) isIn(c call) bool { return s.find(c) >= 0 }

// callee names what the own frame is calling, as the program spells it, or returns "".
func (s *scene) callee() string {
	inner := s.stack.CalleeOf(s.site.Own.Number)
	if inner == nil {
		return ""
	}
	return asWritten().ReplaceAllString(cmp.Or(s.Imported(s.stack, s.site.Own.Number), inner.Function), "")
}

// asWritten matches what glibc adds to the name of a function.
var asWritten = lazy.Regexp(`^(__GI_)?(__libc_|__isoc\d\d_)?`)

// by starts a sentence about what the instruction does: "" for own code, else the library function and a blank.
func (s *scene) by() string {
	if name := s.callee(); name != "" {
		return clipped(withoutArguments(name), longestName) + " "
	}
	return ""
}

const longestName = 48

var templateArguments = lazy.Regexp(`(\w|operator(?:=|\(\)|\[\]))<(?:[^<>=]|<lambda[^<>]*>)*>`)

func withoutArguments(function string) string {
	for templateArguments().MatchString(function) {
		function = templateArguments().ReplaceAllString(function, "$1")
	}
	return function
}

// Brief is a function's name, without its template arguments if they make it long.
func Brief(function string) string {
	if len(function) <= longestName {
		return function
	}
	return withoutArguments(function)
}
