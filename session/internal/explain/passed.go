package explain

import (
	"slices"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/flow"
)

// passedTest finds a test that own code made of the very value that it then failed on. A guard that is too lax is on no
// chain of copies, and nor is the limit that it compares with.
func (t *trail) passedTest(aside *lead, l lead, chain []engine.Link) {
	const maxTests, maxCalls, reach = 8, 3, 100_000
	from := l.at
	for calls, tests := 0, 0; calls < maxCalls && tests < maxTests && !t.q.travel.exhausted(); {
		s := t.q.travel.visit(from)
		if s == nil || !s.hasOwn() || l.at.Tick-from.Tick > reach || before(from, chain[len(chain)-1].At) {
			break
		}
		n := s.site.Own.Number
		f, ok := flow.At(s.stack.Program, s.stack.PCOf(n))
		if !ok {
			break
		}
		if !t.q.decisions.backInCall(s, n, f, f.Conditionals()) { // it has come to the entry
			if t.q.travel.replay.Position().PC != engine.Addr(f.Entry) || !t.q.travel.stepBack() {
				break
			}
			from, calls = t.q.travel.replay.Position(), calls+1
			continue
		}
		if s = t.q.decisions.backToComparison(); s == nil {
			break
		}
		from, tests = s.Position(), tests+1
		if !s.hasOwn() || !s.mayTest() || slices.ContainsFunc(l.path, func(told Step) bool { return sameLine(told.Site, s.site) }) {
			continue
		}
		step := s.testStep(Tested, "tests the same value, %s, and goes on", l.shown())
		operands := s.leads(*aside, s.usage().Operands...)
		for n, operand := range operands {
			if word(operand.Input) == word(l.Input) && t.q.joins(operand, chain) {
				t.add(aside, step)
				t.enqueue(*aside, slices.Delete(operands, n, n+1))
				return
			}
		}
	}
}

// joins reports whether a value is a copy of the one that a chain is about, and does not merely equal it.
func (q *inquiry) joins(l lead, chain []engine.Link) bool {
	// What fills memory, as memset does, gives one constant to many places.
	stores := func(link engine.Link) bool { return link.Stored.Len > 0 }
	for word(l.Input) == 0 && !stores(chain[len(chain)-1]) && slices.ContainsFunc(chain, stores) {
		chain = chain[:len(chain)-1]
	}
	shared := func(link engine.Link) bool {
		return slices.ContainsFunc(chain, func(other engine.Link) bool {
			return other.At == link.At && (link.Stored.Len == 0 || link.Stored.Overlaps(other.Stored))
		})
	}
	oldest := chain[len(chain)-1].At
	origin, ok := q.travel.origin(l.at, l.tid, l.Input, func(link engine.Link) bool { return shared(link) || before(link.At, oldest) })
	return ok && slices.ContainsFunc(origin.Chain, shared)
}
