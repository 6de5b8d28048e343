package explain

import (
	"regexp"
	"slices"
	"strings"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/flow"
	"github.com/ttd/ttd/session/internal/lazy"
)

// A loop that never ends has as a rule a line that should bring it nearer to its end. That line may change nothing,
// and so be on no value's chain, or have no code at all.

// bearing says how much a line has to do with the tests of a loop.
type bearing int

const (
	unrelated     bearing = iota
	namesTested           // it names what a way out tests
	assignsTested         // it assigns to a variable that some test reads
)

// tested is what the tests of a round name.
type tested struct{ byExits, variables []string }

var pathName = lazy.Regexp(`[A-Za-z_]\w*((\.|->)\w+)*\(?`)

// namesIn returns the variables and members in some code. Of a method's call it is the object.
func namesIn(code string) (names []string) {
	for _, name := range pathName().FindAllString(code, -1) {
		if strings.HasSuffix(name, "(") {
			name = strings.TrimSuffix(name[:max(strings.LastIndexAny(name, ".>"), 0)], "-")
		}
		if name != "" && !slices.Contains(keywords, name) {
			names = append(names, name)
		}
	}
	return names
}

func (t *tested) add(code string, isExit bool) {
	for _, name := range namesIn(code) {
		if t.variables = append(t.variables, identifier().FindString(name)); isExit {
			t.byExits = append(t.byExits, name)
		}
	}
}

func (t *tested) bearingOf(code string) bearing {
	if parts := advancing().FindStringSubmatch(code); parts != nil && slices.Contains(t.variables, parts[1]) {
		return assignsTested
	} else if slices.ContainsFunc(namesIn(code), func(name string) bool { return slices.Contains(t.byExits, name) }) {
		return namesTested
	}
	return unrelated
}

var advancing = lazy.Regexp(`^\s*(\w+) ?([-+]?=[^=]|\+\+|--)`)

// codeAt returns the code on an instruction's line.
func (t *traveller) codeAt(pc engine.Addr) string {
	at := t.replay.Program().InstructionAt(uint64(pc))
	if lines := t.sources.linesOf(t.replay.Program(), at.File); at.Line > 0 && at.Line <= len(lines) {
		return flow.NotCode().ReplaceAllString(lines[at.Line-1], " ")
	}
	return ""
}

func (t *traveller) statementAt(pc engine.Addr) flow.Statement {
	at := t.replay.Program().InstructionAt(uint64(pc))
	return flow.StatementAt(at.File, t.sources.linesOf(t.replay.Program(), at.File), at.Line)
}

// withoutCode tells of the lines in the loop round a scene's line that bear on its tests, and that the compiler has left no instruction.
func (s *scene) withoutCode() (steps []Step) {
	const most = 2
	loop, ok := s.line().statement, true
	for ok && !loop.IsLoop() {
		loop, ok = loop.Outer()
	}
	if !ok || !s.isOptimised() {
		return nil
	}
	var tests tested
	var body []*sourceLine
	for n := loop.Line(); loop.Encloses(loop.At(n)) && len(body) < 8*MaxSteps; n++ {
		line := s.onLine(n).line()
		if line.statement.IsCheck() || line.statement.IsLoop() || strings.HasPrefix(line.code, "} while") {
			tests.add(line.code, line.statement.Is(loop))
		} else if line.statement.Line() == n {
			body = append(body, line)
		}
	}
	for _, line := range body {
		n := line.scene.site.Own.Line
		if bears := tests.bearingOf(line.code); bears != unrelated && !s.hasCode(n) {
			step := s.bySource(n, Looping, "is in the loop, and the compiler has left it no instruction")
			step.distance = toSource - distance(bears)
			steps = append(steps, step)
		}
	}
	return nearestFirst(steps)[:min(len(steps), most)]
}

// stepsMember matches a line that gives a member a new value from its old one, or may.
var stepsMember = lazy.Regexp(`^\s*(\w+(?:(?:\.|->)\w+)+) ?(?:[-+]=|\+\+|--|= (.*))`)

// advancesIn tells of the lines that step a member in a function which a loop calls, if that call runs them.
func (t *trail) advancesIn(l *lead, p pass) {
	const most = 2
	program := t.q.travel.replay.Program()
	var list []engine.Breakpoint
	for _, row := range program.Statements(uint64(p.Target)) {
		parts := stepsMember().FindStringSubmatch(t.q.travel.codeAt(engine.Addr(row.Start)))
		if parts != nil && program.IsOwn(program.LocationAt(row.Start)) &&
			(parts[2] == "" || regexp.MustCompile(`(^|\W)`+regexp.QuoteMeta(parts[1])+`\b`).MatchString(parts[2])) {
			list = append(list, engine.Breakpoint{Addr: engine.Addr(row.Start)})
		}
	}
	for told := 0; told < most && len(list) > 0; {
		at, runs := t.q.travel.firstHit(p.at, t.q.travel.soon(p.at), list...)
		if !runs {
			return
		}
		list = slices.DeleteFunc(list, func(b engine.Breakpoint) bool { return b.Addr == at.PC })
		if step := t.q.travel.stepAt(at, Looping, "the loop runs this line, in a call"); !onLineOf(t.steps, step) {
			t.add(new(*l), step)
			told++
		}
	}
}
