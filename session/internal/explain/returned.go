package explain

import (
	"fmt"
	"slices"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/inspect"
)

// returnedFrame proves an access through a pointer that was made in the frame of a call which has since returned.
func returnedFrame(q *inquiry, a *access) *finding {
	const nearest distance = 6 // each access costs a search
	s := q.travel.visit(a.at)
	if s == nil || a.lead.distance > nearest || a.lead.aside || s.stack.Program.IsGo() || !s.hasOwn() || q.blocks.allocatorFrame(s) >= 0 {
		return nil
	}
	if m, _ := inspect.MappingAt(s.View().Mappings(), a.span.Addr); m.Name != "[stack]" && !s.onStack(a.span.Addr) {
		return nil
	}
	if s = q.pointers.madeAt(a); s == nil {
		return nil
	}
	n := s.owner(a.span.Addr)
	if n < 0 || !s.hostsOwn(n) || s.inLibrary() {
		return nil
	}
	function, variable := s.stack.Describe(n).Function, "a place"
	if v := s.variableAt(a.span.Addr); v != nil {
		variable = v.Name
	}
	made := s.step(Allocated, "takes the address of %s in the frame of %s", variable, function).ending("that call has returned since")
	if s.Position().Image != a.at.Image || q.travel.outlives(s, n, a.at) {
		return nil
	} else if s = q.travel.visit(a.at); s == nil {
		return nil
	}
	use := s.step(Stale, "%s%s, through a pointer into the frame of %s, which has returned", s.by(), a.deed(), function)
	found := &finding{steps: []Step{use, made}, cause: fmt.Sprintf("%s uses the frame of %s, which has returned", placeOf(use.Own), function)}
	return q.withBackground(found, func() ([]Step, []lead) { return nil, q.pointers.wrongPointerOf(a) })
}

// madeAt goes to where an access's pointer was made from the stack or frame pointer, or returns nil.
func (p *pointers) madeAt(a *access) *scene {
	const maxOffsets = 4
	leads := p.pointerOf(a)
	for n := 0; n < maxOffsets && len(leads) == 1 && !p.travel.exhausted(); n++ {
		l := leads[0]
		if s := p.travel.visit(l.at); s == nil || l.Register == "rbp" && s.hasFramePointer() {
			return nil // it is a variable of the call's own
		}
		origin, ok := p.travel.origin(l.at, l.tid, l.Input, func(link engine.Link) bool { return link.Register == "rsp" })
		if !ok {
			return nil
		}
		chain := origin.Chain
		if last := len(chain) - 1; chain[last].Register == "rsp" && last > 0 { // it is a plain copy
			return p.travel.visit(chain[last-1].At)
		}
		sum := chain[len(chain)-1]
		s := p.travel.visit(sum.At)
		if s == nil || origin.End != engine.Computed {
			return nil
		}
		if slices.ContainsFunc(sum.Inputs, func(i engine.Input) bool { return i.Register == "rsp" || i.Register == "rbp" && s.hasFramePointer() }) {
			return s
		}
		leads = slices.DeleteFunc(s.leads(lead{}, sum.Inputs...), func(l lead) bool { return !pointsNear(l.Input, a.span.Addr) })
	}
	return nil
}
