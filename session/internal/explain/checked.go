package explain

import (
	"cmp"
	"slices"

	"github.com/ttd/ttd/engine"
)

// askWhatChecked queues the search for a test that read what a load reads, and let the call go on to a lead's use.
// It may have compared a sum or a difference, so that the value itself was never its operand.
func (t *trail) askWhatChecked(l lead, load *access) {
	const nearest distance = 5
	if l.distance > nearest || t.q.failedInAllocator {
		return
	}
	t.later(l.besides(toGuard), load.at, func(from *lead) {
		const maxReads, reach = 4, 10_000
		user := t.q.travel.visit(l.at)
		if user == nil {
			return
		}
		live := user.holder()
		reads := engine.Probes{Watches: []engine.Watch{{Span: load.span, Access: engine.Reads, Condition: engine.Condition{Thread: l.tid}}}}
		for at, n := load.at, 0; n <= maxReads && !t.tellCheck(from, at, load, live); n++ {
			hit, found := t.q.travel.runBackWithin(reach, at, reads)
			if !found || before(hit.At, load.writer.At) {
				return
			}
			at = hit.At
		}
	})
}

// tellCheck tells of a read if it is part of a condition in one of some calls, or of a result that is returned to one.
func (t *trail) tellCheck(l *lead, at engine.Position, load *access, live *holder) bool {
	const deepest = 2
	s := t.q.travel.visit(at)
	if s == nil || s.site.At.TID != live.tid {
		return false
	}
	for n, tried := s.stack.OwnFrame(0), 0; n >= 0 && tried < deepest; n, tried = s.stack.OwnFrame(n+1), tried+1 {
		test, frame := s.inFrame(n), s.stack.Frame(n)
		isLive := slices.ContainsFunc(live.calls, func(c liveCall) bool { return c.id == frame.ID() })
		member := lastMember().FindStringSubmatch(load.name)
		if tried == 0 && member != nil && s.isInDoubt() && !test.line().namesMember(member[1]) && !macro().MatchString(test.line().code) && !test.line().reads(load.span) {
			break // the compiler has moved the read here
		} else if isLive && test.line().statement.IsCheck() {
			step := test.step(Tested, "reads %s for this test, and goes on", cmp.Or(test.name(load.span), "the same place"))
			if step.toReason = 0; !onLineOf(l.path, step) {
				t.add(l, step)
				return true
			}
		}
		if !test.line().names("return") {
			break
		}
	}
	return false
}
