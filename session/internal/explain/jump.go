package explain

import (
	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/inspect"
)

// badJump follows the destination of a jump, call or return that led to where there is no code.
func badJump(q *inquiry) *finding {
	if _, ok := q.memoryFault(); !ok {
		return nil
	}
	s := q.travel.here()
	isCode := func(addr engine.Addr) bool {
		m, ok := inspect.MappingAt(s.View().Mappings(), addr)
		return ok && m.Execute
	}
	if !isCode(q.travel.start.PC) {
		if !q.travel.stepBack() {
			return nil
		}
		s = q.travel.here()
	}
	target := s.usage().Target
	if target == nil || target.Value == nil || isCode(engine.Addr(word(*target))) {
		return nil
	}
	jump := s.step(Failed, "%s; %sjumps to %#x, where there is no code", q.failure.Headline, s.by(), word(*target))
	return q.pursue([]Step{jump}, s.leads(lead{address: true}, *target))
}
