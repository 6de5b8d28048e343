package explain

import (
	"encoding/binary"
	"iter"
	"slices"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/heap"
	"github.com/ttd/ttd/session/internal/lazy"
)

// A block that counts its references is freed by whoever drops the last. The mistake is as a rule at an earlier change of the count.

var (
	referenceCount = lazy.Regexp(`(?i)ref|use_?c|strong|\brc\b`)
	// counting matches the names of the functions that only change such a count.
	counting = lazy.Regexp(`(?i)(in|de|un|add|\b|_)c?_?ref|retain|release|_(get|put|free|del|delete|destroy)$|atomic`)
)

// references tells of the latest changes to the count in a freed block, if it has one.
func (h *blocks) references(b *heap.Block) (steps []Step) {
	const maxChanges, maxTold = 24, 5
	count, name, ok := h.countIn(b)
	if !ok {
		return nil
	}
	for was, is := range h.travel.countChanges(count, b.Allocated, h.travel.replay.Position(), maxChanges) {
		s := h.travel.here()
		for n := s.callerFrame(); n >= 0 && counting().MatchString(s.site.Own.Function); n = s.callerFrame() {
			s = s.inFrame(n)
		}
		step := s.step(Stored, "%stakes %s from %d to %d", s.by(), name, was, is)
		if step.distance, step.toReason = toGuard+distance(len(steps)), toReason[Freed]; max(was-is, is-was) == 1 && s.hasOwn() && !onLineOf(steps, step) {
			steps = append(steps, step)
		}
		if len(steps) == maxTold {
			break
		}
	}
	return steps
}

// countChanges goes back to each of the latest changes of a 32-bit count, and yields its values before and after.
func (t *traveller) countChanges(count engine.Addr, floor, from engine.Position, most int) iter.Seq2[int32, int32] {
	probes := engine.Probes{Watches: []engine.Watch{{Span: engine.Span{Addr: count, Len: 4}, Changes: true}}}
	return func(yield func(was, is int32) bool) {
		for n := 0; n < most && t.affords(from); n++ {
			hit, found := t.runBackTo(floor, from, probes)
			if !found || !yield(int32(binary.LittleEndian.Uint32(hit.Old)), int32(binary.LittleEndian.Uint32(hit.New))) {
				return
			}
			from = hit.At
		}
	}
}

// countIn goes to where a count near the start of a block falls to zero, just before the block is freed.
func (h *blocks) countIn(b *heap.Block) (count engine.Addr, name string, ok bool) {
	const head, reach = 64, 10_000
	hit, found := h.travel.runBackWithin(reach, b.Freed, engine.Probes{
		Watches: []engine.Watch{{Span: engine.Span{Addr: b.Addr, Len: min(b.Size, head)}, Changes: true, Condition: engine.Condition{Ask: true}}},
		Accept:  func(_ engine.View, hit engine.Hit) bool { return fallsToZero(hit) >= 0 },
	})
	if !found {
		return count, "", false
	}
	s := h.travel.here()
	count = b.Addr + engine.Addr(fallsToZero(hit))
	if name = s.name(engine.Span{Addr: count, Len: 4}); name == "" || !referenceCount().MatchString(name) {
		return count, "the block's count", referenceCount().MatchString(s.line().code + s.stack.Frame(0).Function)
	}
	return count, name, true
}

// fallsToZero returns the offset of the only byte that a write changes, if that goes from 1 to 0. Else it is -1.
func fallsToZero(hit engine.Hit) int {
	at := -1
	for n := range hit.Old {
		if hit.Old[n] != hit.New[n] {
			if at >= 0 || hit.Old[n] != 1 || slices.Max(hit.New[n:min(n+4, len(hit.New))]) != 0 {
				return -1
			}
			at = n
		}
	}
	return at
}
