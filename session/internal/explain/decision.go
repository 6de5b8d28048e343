package explain

import (
	"go/token"
	"slices"
	"strings"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/flow"
	"github.com/ttd/ttd/session/internal/inspect"
)

// decisions finds the comparisons that brought a call to where it is.
type decisions struct{ travel *traveller }

// decision goes back to the comparison that made frame n of the running thread come to where it is. It returns nil if
// the call would have come there in any case.
func (d *decisions) decision(s *scene, n int) *scene {
	return d.decisionAmong(s, n, func(_ engine.Addr, decides bool) bool { return decides })
}

// decisionAmong is decision with a choice of the branches that count. It is told which decide by the code alone.
func (d *decisions) decisionAmong(s *scene, n int, counts func(pc engine.Addr, decides bool) bool) *scene {
	f, ok := flow.At(s.stack.Program, s.stack.PCOf(n))
	if !ok {
		return nil
	}
	deciders := f.Deciders(f.Start(engine.Addr(s.stack.PCOf(n))))
	branches := slices.Compact(slices.Sorted(slices.Values(slices.Concat(deciders, f.Choices()))))
	branches = slices.DeleteFunc(branches, func(pc engine.Addr) bool { return !counts(pc, slices.Contains(deciders, pc)) })
	if len(branches) == 0 || !d.backInCall(s, n, f, branches) {
		return nil
	}
	return d.backToComparison()
}

// backInCall goes back to the latest of some addresses that the call which is frame n has passed.
func (d *decisions) backInCall(s *scene, n int, f flow.Graph, addresses []engine.Addr) bool {
	const atEntry = 1
	when := engine.Condition{Thread: s.who.TID, Ask: true}
	list := []engine.Breakpoint{{ID: atEntry, Addr: engine.Addr(f.Entry), Condition: when}}
	for _, pc := range addresses {
		list = append(list, engine.Breakpoint{Addr: pc, Condition: when})
	}
	// A search for a condition that is asked about stops at every hit in a long stretch, so the stack is tested in place.
	for i := range list {
		list[i].If = inCallAt(s, uint64(list[i].Addr), n)
		list[i].Ask = list[i].If == nil
	}
	hit, found := d.travel.runBack(s.Position(), engine.Probes{Breakpoints: breakpointsAt(list), Accept: inFrame(s, n)})
	return found && hit.ID != atEntry
}

// inFrame returns a test of whether a hit is in the call that is frame n of the scene.
func inFrame(s *scene, n int) func(engine.View, engine.Hit) bool {
	program, id := s.stack.Program, s.stack.Frame(n).ID()
	return func(view engine.View, hit engine.Hit) bool {
		now, _, err := program.FrameID(inspect.ThreadOf(view, hit.TID))
		return err == nil && now == id
	}
}

// inCallAt returns a term that holds at an address if the frame there is frame n of the scene, or nil.
func inCallAt(s *scene, pc uint64, n int) *engine.Term {
	routine := s.stack.Program.RoutineAt(pc, 0)
	if routine == nil || routine.CFAAt(pc) == nil {
		return nil
	}
	return inspect.TermOf(routine.Key(routine.CFAAt(pc))).Do(token.EQL, engine.ConstantTerm(s.stack.Frame(n).Key()))
}

// backToComparison goes back to the instruction that set the flags. That may have been made for another line than their use.
func (d *decisions) backToComparison() *scene {
	const farthest = 24
	use := d.travel.replay.Program().InstructionAt(uint64(d.travel.replay.Position().PC))
	for n := 0; n < farthest && d.travel.stepBack(); n++ {
		if u, _ := engine.UsageAt(d.travel.replay.View()); u.SetsFlags {
			s := d.travel.here()
			if own := s.site.Own; own.Number == 0 && use.File == own.File && use.Function == own.Function && use.Line != own.Line && s.onLine(use.Line).line().statement.IsCheck() {
				return s.onLine(use.Line)
			}
			return s
		}
	}
	return nil
}

// tested is the step for the comparison that the scene is at.
func (s *scene) tested() Step { return s.testStep(Tested, "%smakes the test that leads there", s.by()) }

// testStep is a step at a comparison. It gives the operands where the line's own values do not, and as the instruction's, since
// they may be swapped, offset or the result of an earlier part of the condition.
func (s *scene) testStep(role Role, format string, arguments ...any) Step {
	step, operands := s.step(role, format, arguments...), s.usage().Operands
	if strings.HasPrefix(s.line().code, "for") {
		step.worth = great
	}
	isNew := func(i engine.Input) bool {
		return !slices.ContainsFunc(step.Values, func(v string) bool { return strings.HasSuffix(v, " = "+s.shown(i)) })
	}
	if len(operands) > 1 && slices.ContainsFunc(operands, isNew) {
		step.Text += s.operandsText("; the instruction compares ", operands)
	} else if len(step.Values) == 0 {
		step.Text += s.operandsText("; the instruction tests ", operands)
	}
	return step
}

// condition is decision for a whole line, which may make several comparisons. It gives a step and their operands.
func (d *decisions) condition(s *scene, n int, text string) (tests []Step, leads []lead) {
	const maxParts = 3
	f, _ := flow.At(s.stack.Program, s.stack.PCOf(n))
	id := s.stack.Frame(n).ID()
	var seen []engine.Addr
	for s = d.decision(s, n); s != nil && s.hasOwn() && len(seen) < maxParts; s = d.backToComparison() {
		if tests == nil {
			tests = []Step{s.testStep(Tested, "%s", text)}
		} else if !sameLine(s.site, tests[0].Site) || slices.Contains(seen, s.Position().PC) || s.stack.Frame(0).ID() != id {
			break
		}
		seen, leads = append(seen, s.Position().PC), append(leads, s.leads(lead{forked: true}, s.usage().Operands...)...)
		if !d.backInCall(s, 0, f, f.Conditionals()) {
			break
		}
	}
	return tests, leads
}

// firstRound goes back to when the scene's instruction first ran since its loop was entered, or returns nil.
func (d *decisions) firstRound(s *scene) *scene {
	now := s.Position()
	f, _ := flow.At(s.stack.Program, uint64(now.PC))
	loop, ok := f.LoopAround(now.PC)
	if !ok || len(s.usage().Operands) == 0 || !d.travel.affords(now) {
		return nil
	}
	d.backInCall(s, 0, f, f.Where(func(b engine.Branch) bool { return !loop.Contains(b.PC) })) // or else to the entry
	again := engine.Breakpoint{Addr: now.PC, Condition: engine.Condition{Thread: s.site.At.TID}}
	if first, found := d.travel.firstHit(d.travel.replay.Position(), now, again); found {
		return d.travel.visit(first)
	}
	return d.travel.visit(now)
}
