package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/flow"
	"github.com/ttd/ttd/symbols"
)

// askWhy queues the question why the line of a path's last step ran, if that step asks it.
func (t *trail) askWhy(path []Step, from distance) {
	of := path[len(path)-1]
	if !of.isOwn || t.q.failedInAllocator {
		return
	}
	if further, ok := toCaller[of.Role]; ok && of.isThin {
		t.later(lead{path: path, distance: from + further, aside: true, forked: true}, engine.Position{}, t.caller)
	}
	if of.toReason == 0 {
		return
	}
	t.later(lead{path: path, distance: from + of.toReason, aside: true, forked: true}, of.At.Position, func(l *lead) { t.reason(l, of) })
}

// caller tells of the call of the thin function that a path ends in. The reason for that is the reason for what the function does.
func (t *trail) caller(l *lead) {
	of := l.path[len(l.path)-1]
	if s := t.q.travel.revisit(of); s != nil {
		if call, ok := t.callOf(s); ok {
			call.distance, call.toReason = 0, of.toReason
			t.add(l, call)
		}
	}
}

// reason tells of the test under which a step's line ran, and of the checks that were passed on the way from there.
// If there is no such test, it tells of the function's call.
func (t *trail) reason(l *lead, of Step) {
	const maxChecks = 6
	s := t.q.travel.revisit(of)
	if s == nil {
		return
	}
	n, g := of.Own.Number, newGoal(s, of)
	call, isCalled := t.callOf(s)
	for checks, tests := 0, 0; checks < maxChecks && tests < 2*maxChecks; n, tests = 0, tests+1 {
		s = t.q.decisions.decisionAmong(s, n, g.turnsOn)
		line := g.lineAt(s)
		if line == nil {
			if isCalled {
				t.add(l, call)
			}
			return
		}
		encloses := line.statement.Encloses(g.statement)
		if isInCallee := line.scene.site.Own.Number != s.site.Own.Number; isInCallee && of.Role == Called && line.statement.Is(g.statement) ||
			!encloses && !g.passes(s, line) {
			continue
		}
		from := *l
		from.distance = max(from.distance+t.toTest(g, s, line, checks == 0), 0)
		if from.distance <= farthest && !t.tellTest(from, s, of, encloses, line.statement.Is(g.statement)) || encloses {
			return
		}
		checks++
	}
}

// toTest is what a test adds to the distance of a goal's reason, by how the two stand in the source.
func (t *trail) toTest(g goal, test *scene, line *sourceLine, isLast bool) distance {
	encloses, operands := line.statement.Encloses(g.statement), test.usage().Operands
	choseConstant := isLast && g.Role == Began
	switch {
	case line.statement.Is(g.statement):
		return toSameLine - g.toReason
	case t.recurs:
		return 0
	case line.statement.IsLoop() && encloses && g.distance == 0 && strings.Contains(g.Source, "["): // it bounds the index
		return -toGuard
	case line.statement.IsLoop() && g.toReason > toChoice && t.start[0].Role != Waiting:
		return toLoop
	case encloses:
		return 0
	case len(operands) == 1 && test.isMapped(engine.Addr(word(operands[0]))) && !choseConstant && !(isLast && g.Role == Failed):
		return farthest // a pointer was not null
	case choseConstant || line.sharesValue(g.mentioned):
		return 0
	case isLast:
		return toLastCheck
	}
	return toPassedCheck
}

// goal is a step whose reason is sought, with what is known of it only while the replay is there.
type goal struct {
	Step
	program   *symbols.Program
	graph     flow.Graph
	pc        engine.Addr
	cfa       uint64
	statement flow.Statement
	mentioned []mention
}

func newGoal(s *scene, of Step) goal {
	pc := s.stack.PCOf(of.Own.Number)
	graph, _ := flow.At(s.stack.Program, pc) // without one no test is found
	return goal{of, s.stack.Program, graph, graph.Start(engine.Addr(pc)), s.frame().CFA, s.line().statement, s.line().mentions()}
}

// turnsOn reports whether a branch has a say in coming to the goal. In a loop that never ends all comes to pass in time, so
// the code alone does not tell. A loop's own test is reached from above, whatever its earlier rounds have done.
func (g goal) turnsOn(branch engine.Addr, decides bool) bool {
	at := g.program.InstructionAt(uint64(branch))
	test := g.statement.At(at.Line)
	if at.File != g.Own.File || at.Function != g.Own.Function {
		return decides
	} else if own, _ := g.graph.Next(g.pc); g.Role == Tested && g.statement.IsLoop() && g.statement.Encloses(test) {
		return decides && test.Is(g.statement) && branch < own.PC
	}
	return decides || test.Encloses(g.statement) && !test.Is(g.statement)
}

// passes reports whether a scene's comparison is a check on a line, of which only one outcome leads on to the goal.
func (g goal) passes(test *scene, line *sourceLine) bool {
	b, _ := g.graph.Next(test.Position().PC)
	_, decides := g.graph.Past(b, g.pc)
	return decides && test.mayTest() && (test.by() == "" || line.statement.IsCheck()) && (!test.isInDoubt() || line.statement.MayPrecede(g.statement))
}

// lineAt returns the line that the goal's function is on at a test, or nil if there is none, or it is not in that function.
func (g goal) lineAt(test *scene) *sourceLine {
	if test == nil || !test.hasOwn() {
		return nil
	}
	if n := test.stack.Find(0, func(f *symbols.Frame) bool { return f.Function == g.Own.Function && f.CFA == g.cfa }); n >= 0 {
		return test.inFrame(n).line()
	} else if g.Own.Inlined {
		return nil
	}
	return test.line()
}

// callOf returns the step for the call of a scene's own frame, unless that has been told.
func (t *trail) callOf(s *scene) (Step, bool) {
	outer := s.callerFrame()
	if outer < 0 || s.stack.Frame(outer).Function == s.site.Own.Function {
		return Step{}, false
	}
	caller := s.inFrame(outer)
	name := caller.callee()
	if name == "" || s.stack.Frame(outer-1).Inlined {
		name = s.site.Own.Function
	}
	call := caller.step(Called, "calls %s", Brief(name))
	call.distance = forCall
	return call, !slices.ContainsFunc(slices.Concat(t.start, t.known, t.steps), call.isAt)
}

// tellTest tells of a test that led to a step, and queues its operands. It reports whether the test was news.
func (t *trail) tellTest(l lead, test *scene, of Step, encloses, isPart bool) bool {
	key := linkKey{at: test.Position()}
	if t.seen[key] || t.rounds[key.at.PC] > 0 {
		return false
	}
	t.seen[key], t.rounds[key.at.PC] = true, 1
	if slices.ContainsFunc(t.start, func(s Step) bool { return s.Role == Tested && s.At.Position == key.at }) {
		return false
	}
	format := "%smakes the test that leads to %s"
	if isPart {
		format = "%smakes an earlier test of the statement at %s"
	} else if !encloses {
		format = "%spasses this check on the way to %s"
	}
	step := test.testStep(Tested, format, test.by(), lineFrom(test, of))
	if outer, ok := test.line().statement.Outer(); !encloses {
		step.toReason = 0 // the search goes on from there in any case
	} else if t.recurs && ok {
		step.toReason = toSameLine
	} else if ok && outer.IsCheck() {
		step.toReason = toNested
	}
	t.addTest(l, test, step)
	return true
}

// lineFrom names a step's line for a reader who is at a scene.
func lineFrom(s *scene, of Step) string {
	if of.isMoved {
		return "the instruction that is given to " + placeOf(of.Own)
	} else if s.site.Own.File == of.Own.File {
		return fmt.Sprint("line ", of.Own.Line)
	}
	return placeOf(of.Own)
}
