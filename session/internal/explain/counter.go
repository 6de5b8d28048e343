package explain

import (
	"slices"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/lazy"
)

// A count or a cursor in memory is mostly stored by the lines that step it, and their rounds all say the same.

var (
	stepsOn = lazy.Regexp(`\+\+|--|[-+]=`)
	macro   = lazy.Regexp(`\b[A-Z][A-Z_0-9]+ ?\(`) // which may step it out of sight
)

// askBeforeRounds queues the search for the latest store to a place by an instruction that has not been followed yet, if a
// store is known to be such a round or has been followed before.
func (t *trail) askBeforeRounds(l lead, s *scene, store *access) {
	const reach, longestStride = 50_000, 1024 // each store on the way costs a stop
	old, _ := s.inputAt(store.span)
	stride := word(l.Input) - word(old)
	inMacro := macro().MatchString(s.line().code) && word(old) != 0 && min(stride, -stride) <= longestStride
	isRound := !s.isLocal(store.span.Addr) && (stepsOn().MatchString(s.line().code) || inMacro)
	isNew := !slices.Contains(t.storers[store.span], store.at.PC)
	if isNew {
		t.storers[store.span] = append(t.storers[store.span], store.at.PC)
	}
	if isNew != isRound {
		return
	}
	l.distance += toOperand
	t.later(l, store.at, func(from *lead) {
		followed := t.storers[store.span]
		hit, found := t.q.travel.runBackWithin(reach, store.at, engine.Probes{
			Watches: []engine.Watch{{Span: store.span, Condition: engine.Condition{Ask: true}}},
			Accept: func(_ engine.View, hit engine.Hit) bool {
				isAlike := inMacro && word(engine.Input{Value: hit.New})-word(engine.Input{Value: hit.Old}) == stride
				return !isAlike && !slices.Contains(followed, hit.At.PC)
			},
		})
		if !found || hit.ByEvent {
			return
		}
		next := *from
		next.Input, next.at, next.tid = engine.Input{Memory: store.span, Size: store.span.Len, Value: hit.New}, hit.After, hit.TID
		next.direct, next.address, next.isStored = false, false, true
		t.enqueue(*from, []lead{next})
	})
}
