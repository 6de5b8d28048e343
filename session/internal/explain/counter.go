package explain

import (
	"slices"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/lazy"
)

// A count or a cursor in memory is mostly stored by the lines that step it, and their rounds all say the same.

var stepsOn = lazy.Regexp(`\+\+|--|[-+]=`)

// askBeforeRounds queues the search for the latest store to a place by an instruction that has not been followed yet, if a
// store is known to be such a round or has been followed before.
func (t *trail) askBeforeRounds(l lead, store *access, isRound bool) {
	const reach = 50_000 // each store on the way costs a stop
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
			Accept:  func(_ engine.View, hit engine.Hit) bool { return !slices.Contains(followed, hit.At.PC) },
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
