package explain

import (
	"fmt"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/symbols"
)

// returnSlot returns the live frame whose return address is kept at an address, or -1.
func (s *scene) returnSlot(addr engine.Addr) int {
	return s.stack.Find(0, func(f *symbols.Frame) bool { return !f.Inlined && !f.Signal && f.CFA-uint64(addr)-1 < 8 })
}

// slotName names a word of a frame that is no variable, or returns "".
func (s *scene) slotName(addr engine.Addr) string {
	if n := s.returnSlot(addr); n >= 0 {
		return "the return address of " + s.stack.Describe(n).Function
	} else if v := s.variableAt(addr); v != nil {
		return v.Name
	} else if n := s.owner(addr); n >= 0 {
		return "the frame of " + s.stack.Describe(n).Function
	}
	return ""
}

// overReturnAddress proves a store over the return address of a call that has yet to return.
func overReturnAddress(q *inquiry, a *access) *finding {
	s := q.travel.visit(a.at)
	if s == nil || !a.stores || s.stack.Program.IsGo() || s.returnSlot(a.span.Addr) < 0 {
		return nil
	}
	a.name = s.slotName(a.span.Addr)
	use := s.step(Overran, "%s%s", s.by(), a.deed()).ending("only a call should write there")
	found := &finding{steps: []Step{use}, cause: fmt.Sprintf("%s overwrites %s", placeOf(use.Own), a.name)}
	return q.withBackground(found, func() ([]Step, []lead) { return q.pointers.whyOutside(a) })
}
