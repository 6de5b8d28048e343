package explain

import (
	"github.com/ttd/ttd/session/internal/lazy"
	"github.com/ttd/ttd/symbols"
)

var exits = lazy.Regexp(`^(__GI_)?exit$`)

// badStatus follows the status that main has returned.
func badStatus(q *inquiry) *finding {
	s := q.travel.here()
	n := s.stack.Find(0, func(f *symbols.Frame) bool { return exits().MatchString(f.Function) })
	if q.failure.Kind != Exit || n < 0 || s.site.Own.Line > 0 && s.hasOwn() || !q.travel.backToCall(s.stack, n) {
		return nil
	}
	s = q.travel.here()
	status := s.argument(1)
	status.Size, status.Value = 4, status.Value[:4]
	return q.pursue([]Step{q.failed("")}, s.leads(lead{}, status))
}
