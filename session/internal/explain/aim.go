package explain

import (
	"slices"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/flow"
)

// aim is the addition of an offset to a pointer, which made the address of an access.
type aim struct {
	at     engine.Position
	base   engine.Input
	offset lead
}

// aimOf follows an access's pointer back to the latest such addition, past a few of constants.
func (p *pointers) aimOf(a *access) (found aim, ok bool) {
	const maxConstants = 3
	leads := p.pointerOf(a)
	for n := 0; n <= maxConstants && len(leads) == 1 && !p.travel.exhausted(); n++ {
		program := p.travel.replay.Program()
		origin, ok := p.travel.origin(leads[0].at, leads[0].tid, leads[0].Input, func(l engine.Link) bool { return p.heap.InAllocator(program, l.At.PC) })
		if !ok || origin.End != engine.Computed {
			break
		}
		sum := origin.Chain[len(origin.Chain)-1]
		s := p.travel.visit(sum.At)
		if s == nil || p.blocks.allocatorFrame(s) >= 0 {
			break
		}
		leads = s.leads(lead{}, sum.Inputs...)
		base := slices.IndexFunc(leads, func(l lead) bool { return pointsNear(l.Input, a.span.Addr) })
		if base < 0 {
			break
		} else if len(leads) == 2 {
			return aim{sum.At, leads[base].Input, leads[1-base]}, !s.inLibrary() && !pointsNear(leads[1-base].Input, a.span.Addr)
		}
	}
	return aim{}, false
}

// aimedFrom finds the variable that an access's pointer was computed from, if the access is not in it.
func (p *pointers) aimedFrom(a *access) (buffer, bool) {
	if s := p.travel.visit(a.at); s == nil || s.owner(a.span.Addr) < 0 || p.copyBy(a) == nil {
		return buffer{}, false
	}
	aim, ok := p.aimOf(a)
	if !ok {
		return buffer{}, false
	}
	// An optimiser may reach one variable from another's address, so the line must name the pointer.
	s, base := p.travel.visit(aim.at), engine.Addr(word(aim.base))
	if s == nil || !s.line().namesPointer(uint64(base)) || a.span.Addr < base {
		return buffer{}, false
	}
	v := s.variableAt(base)
	if v == nil || spanOf(v).Contains(a.span.Addr) {
		return buffer{}, false
	}
	name := v.Name
	if n := s.owner(base); n >= 0 {
		name += " in the frame of " + s.stack.Describe(n).Function
	}
	return buffer{name, spanOf(v)}, true
}

// placement gathers the offset of an access, and the test under which its pointer was handed out: that there is room, say.
func (p *pointers) placement(a *access) (tests []Step, leads []lead) {
	if leads = p.indexOf(a); len(leads) > 0 {
		return nil, leads
	}
	aim, ok := p.aimOf(a)
	if !ok {
		return nil, nil
	}
	if s := p.travel.visit(aim.at); s != nil && aim.at.Tick != a.at.Tick {
		tests, leads = p.decisions.condition(s, s.site.Own.Number, "makes the test before the address is computed")
	}
	return tests, append(leads, aim.offset)
}

// whyOutside gathers what took an access to where it is.
func (p *pointers) whyOutside(a *access) ([]Step, []lead) {
	tests, leads := p.placement(a)
	limits, bounds := p.bounds(a.at)
	room, ends := p.roomTest(a)
	pointer := p.wrongPointerOf(a)
	for i := range pointer {
		pointer[i].distance += toOperand
	}
	return slices.Concat(limits, room, tests), slices.Concat(leads, bounds, ends, pointer)
}

// roomTest gathers the latest comparison of two pointers near an access that its call has made, as of a cursor with an end.
func (p *pointers) roomTest(a *access) ([]Step, []lead) {
	const maxTests, reach = 12, 4096
	s := p.travel.visit(a.at)
	if s == nil || !s.hasOwn() {
		return nil, nil
	}
	isNear := func(i engine.Input) bool {
		return min(word(i)-uint64(a.span.Addr), uint64(a.span.Addr)-word(i)) < reach
	}
	n := s.site.Own.Number
	f, ok := flow.At(s.stack.Program, s.stack.PCOf(n))
	for tests := 0; ok && tests < maxTests && p.decisions.backInCall(s, n, f, f.Conditionals()); tests++ {
		if s, n = p.decisions.backToComparison(), 0; s == nil {
			break
		}
		if operands := s.usage().Operands; len(operands) == 2 && isNear(operands[0]) && isNear(operands[1]) {
			leads := s.leads(lead{}, operands...)
			for i := range leads {
				leads[i].sound = false
			}
			return []Step{s.testStep(Tested, "compares pointers into that memory")}, leads
		}
	}
	return nil, nil
}
