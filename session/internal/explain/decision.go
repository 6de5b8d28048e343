package explain

import (
	"cmp"
	"go/token"
	"slices"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/symbols"
)

// flow is the branches of one function, by address.
type flow struct {
	symbols.Function
	branches []engine.Branch
}

func flowAt(program *symbols.Program, pc uint64) (f flow, ok bool) {
	if f.Function, ok = program.FunctionAt(pc); !ok {
		return f, false
	}
	for _, r := range f.Ranges {
		f.branches = append(f.branches, engine.Branches(program.Code(r), engine.Addr(r.Start))...)
	}
	slices.SortFunc(f.branches, func(a, b engine.Branch) int { return cmp.Compare(a.PC, b.PC) })
	return f, true
}

// next returns the first branch that runs from an address on, or -1 if the function is left first.
func (f flow) next(pc engine.Addr) int {
	n, _ := slices.BinarySearchFunc(f.branches, pc, func(b engine.Branch, pc engine.Addr) int { return cmp.Compare(b.PC, pc) })
	together := func(r symbols.Range) bool { return r.Contains(uint64(pc)) && r.Contains(uint64(f.branches[n].PC)) }
	if n == len(f.branches) || !slices.ContainsFunc(f.Ranges, together) {
		return -1
	}
	return n
}

func (f flow) conditionals() (all []engine.Addr) {
	for _, b := range f.branches {
		if b.Conditional {
			all = append(all, b.PC)
		}
	}
	return all
}

func (f flow) returns() bool {
	return slices.ContainsFunc(f.branches, func(b engine.Branch) bool { return b.Return })
}

// deciders returns the conditional branches from which the function can be left without coming to an address.
// The latest of them to have run is the one that settled that it would come there.
func (f flow) deciders(goal engine.Addr) (all []engine.Addr) {
	escapes := make([]bool, len(f.branches))
	final := f.next(goal)
	escapesFrom := func(pc engine.Addr) bool {
		n := f.next(pc)
		return n < 0 || escapes[n] && (n != final || pc > goal)
	}
	for changed := true; changed; {
		changed = false
		for n, b := range slices.Backward(f.branches) {
			jumps, goesOn := !b.Call, b.Call || b.Conditional
			if !escapes[n] && (jumps && (b.Target == 0 || escapesFrom(b.Target)) || goesOn && escapesFrom(b.Next)) {
				escapes[n], changed = true, true
			}
		}
	}
	for n, b := range f.branches {
		if b.Conditional && escapes[n] {
			all = append(all, b.PC)
		}
	}
	return all
}

// decisions finds the comparisons that brought a call to where it is.
type decisions struct{ travel *traveller }

// decision goes back to the comparison that made frame n of the running thread come to where it is. It returns nil if
// the call would have come there in any case.
func (d *decisions) decision(s *scene, n int) *scene {
	f, ok := flowAt(s.stack.Program, s.stack.PCOf(n))
	if !ok {
		return nil
	}
	goal := engine.Addr(s.stack.PCOf(n))
	if i := slices.IndexFunc(f.branches, func(b engine.Branch) bool { return b.PC <= goal && goal < b.Next }); i >= 0 {
		goal = f.branches[i].PC
	}
	// Go begins a function by checking the room on its stack.
	deciders := slices.DeleteFunc(f.deciders(goal), func(pc engine.Addr) bool { return f.Go && uint64(pc) < f.Body })
	if len(deciders) == 0 || !d.backInCall(s, n, f, deciders) {
		return nil
	}
	return d.backToComparison()
}

// backInCall goes back to the latest of some addresses that the call which is frame n has passed.
func (d *decisions) backInCall(s *scene, n int, f flow, addresses []engine.Addr) bool {
	const atEntry = 1
	id, when := s.stack.Frame(n).ID(), engine.Condition{Thread: s.who.TID, Ask: true}
	list := []engine.Breakpoint{{ID: atEntry, Addr: engine.Addr(f.Entry), Condition: when}}
	for _, pc := range addresses {
		list = append(list, engine.Breakpoint{Addr: pc, Condition: when})
	}
	// A search for a condition that is asked about stops at every hit in a long stretch, so the stack is tested in place.
	for i := range list {
		list[i].If = inCallAt(s, uint64(list[i].Addr), n)
		list[i].Ask = list[i].If == nil
	}
	program := s.stack.Program
	hit, found := d.travel.runBack(s.Position(), engine.Probes{Breakpoints: breakpointsAt(list), Accept: func(view engine.View, hit engine.Hit) bool {
		now, _, err := program.FrameID(inspect.ThreadOf(view, hit.TID))
		return err == nil && now == id
	}})
	return found && hit.ID != atEntry
}

// inCallAt returns a term that holds at an address if the frame there is frame n of the scene, or nil.
func inCallAt(s *scene, pc uint64, n int) *engine.Term {
	routine := s.stack.Program.RoutineAt(pc, 0)
	if routine == nil || routine.CFAAt(pc) == nil {
		return nil
	}
	return inspect.TermOf(routine.Key(routine.CFAAt(pc))).Do(token.EQL, engine.ConstantTerm(s.stack.Frame(n).Key()))
}

// backToComparison goes back to the instruction that set the flags.
func (d *decisions) backToComparison() *scene {
	const farthest = 24
	for n := 0; n < farthest && d.travel.stepBack(); n++ {
		if u, _ := engine.UsageAt(d.travel.replay.View()); u.SetsFlags {
			return d.travel.here()
		}
	}
	return nil
}

// tested is the step for the comparison that the scene is at.
func (s *scene) tested() Step {
	return s.step(Tested, "%smakes the test that leads there%s", s.by(), operandsText(", on ", s.usage().Operands))
}

// condition is decision for a whole line, which may make several comparisons. It gives a step and their operands.
func (d *decisions) condition(s *scene, n int, text string) (tests []Step, leads []lead) {
	const maxParts = 3
	f, _ := flowAt(s.stack.Program, s.stack.PCOf(n))
	id := s.stack.Frame(n).ID()
	var seen []engine.Addr
	for s = d.decision(s, n); s != nil && s.hasOwn() && len(seen) < maxParts; s = d.backToComparison() {
		if tests == nil {
			tests = []Step{s.step(Tested, "%s%s", text, operandsText(", on ", s.usage().Operands))}
		} else if !sameLine(s.site, tests[0].Site) || slices.Contains(seen, s.Position().PC) || s.stack.Frame(0).ID() != id {
			break
		}
		seen, leads = append(seen, s.Position().PC), append(leads, s.leads(lead{forked: true}, s.usage().Operands...)...)
		if !d.backInCall(s, 0, f, f.conditionals()) {
			break
		}
	}
	return tests, leads
}
