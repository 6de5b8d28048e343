package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/heap"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/symbols"
)

// neverSet proves a load of memory that nothing has stored in since its block, frame or program began.
func neverSet(q *inquiry, a *access) *finding {
	if a.stores || a.writer == nil || a.span.Len < min(a.lead.Size, 4) && a.writer.Stored != a.span {
		return nil
	}
	if b := q.blocks.blockNear(a); b != nil && b.Holds(a.span.Addr) {
		if !before(a.writer.At, b.Allocated) || q.blocks.resizes(b.Allocated) && !q.blocks.isNewPart(a, b) {
			return nil
		}
		if s := q.travel.visit(b.Allocated); s != nil && strings.HasSuffix(s.callee(), "calloc") {
			return q.whyUnset(q.stillZero(a, q.blocks.allocation(b, ""), "since calloc cleared its block"), a, b.Allocated)
		}
		return q.whyUnset(q.unset(a, q.blocks.allocation(b, ""), "not been set since its block was allocated"), a, b.Allocated)
	}
	s := q.travel.visit(a.at)
	if s == nil || !s.hasOwn() {
		return nil
	}
	if symbol, ok := s.stack.Program.SymbolAt(uint64(a.span.Addr)); ok && symbol.Name == goZeroValue {
		return zeroValue(s, a)
	} else if ok && !symbol.Code {
		return q.unsetGlobal(a)
	}
	return q.unsetLocal(a, s)
}

// isNewPart reports whether realloc has added the accessed bytes to a block: it has neither copied them nor kept them.
func (h *blocks) isNewPart(a *access, b *heap.Block) bool {
	s := h.travel.visit(a.writer.At)
	if s == nil {
		return false
	}
	if n := h.allocatorFrame(s); n >= 0 && a.writer.Register == "" && !h.heap.InAllocator(s.stack.Program, a.writer.At.PC) {
		byEarlierCall := false
		h.travel.returnOf(s.stack.Frame(n), a.writer.At, b.Allocated, func(uint64) { byEarlierCall = true })
		if !byEarlierCall {
			return false
		}
	}
	lives := h.lives(b.Allocated, a.span.Addr)
	return len(lives) == 0 || !h.keptInPlace(&lives[len(lives)-1], b)
}

// unset tells of a read of what nothing has stored. how completes "which has".
func (q *inquiry) unset(a *access, began []Step, how string) *finding {
	s := q.travel.visit(a.at)
	if s == nil {
		return nil
	}
	use := s.step(Unset, "%sreads %s from %s, which has %s", s.by(), s.loaded(a), a.what(), how)
	found := &finding{steps: []Step{use}, cause: fmt.Sprintf("%s, read in %s, was never set", a.what(), placeOf(use.Own))}
	// A program may rely on zeros, and may set a few bits of a word at a time.
	found.doubtful = word(a.lead.Input) == 0 || a.lead.masked
	found.steps[0].end = "there is no store to go back to"
	for _, step := range began {
		found.steps = append(found.steps, step.ending("nothing stores in "+a.what()+" between this and the read"))
	}
	return found
}

// stillZero is unset for memory that is cleared so that programs may rely on it.
func (q *inquiry) stillZero(a *access, began []Step, since string) *finding {
	found := q.unset(a, began, "been 0 "+since) // a compiler drops a store of 0 there
	if found != nil {
		found.mayBeMeant, found.cause = true, fmt.Sprintf("%s, read in %s, is still the zero that it began as", a.what(), placeOf(found.steps[0].Own))
	}
	return found
}

// whyUnset adds what was done in place of the missing store.
func (q *inquiry) whyUnset(found *finding, a *access, since engine.Position) *finding {
	if found == nil || found.doubtful && a.lead.distance+toSetUp > farthest || found.mayBeMeant && a.lead.aside {
		return found
	}
	for _, s := range q.setUp(a, since) {
		s.distance += toOperand
		found.steps = append(found.steps, s)
	}
	slices.SortStableFunc(found.steps[1:], newestFirst)
	return q.behind(found, func(t *trail, from lead) {
		t.later(from, a.at, func(l *lead) { t.skippedStore(l, a, since, false) })
		t.askWhere(from, a)
		if b := q.blocks.blockNear(a); b != nil && lastMember().FindString(a.name) == "" { // there may be more room than elements
			t.gathered(from, nil, q.blocks.sizeOf(b))
		}
	})
}

func (q *inquiry) unsetGlobal(a *access) *finding {
	image := q.travel.replay.Recording.Image(a.writer.At.Image)
	s := q.travel.visit(a.writer.At)
	if s == nil || image.Resumed || word(a.lead.Input) != 0 || a.writer.At != image.Start && s.hasOwn() || s.stack.Program.IsGo() && a.writer.At != image.Start {
		return nil
	}
	return q.stillZero(a, nil, "since the program began")
}

func (q *inquiry) unsetLocal(a *access, s *scene) *finding {
	n := s.owner(a.span.Addr)
	if n < 0 || s.stack.Program.IsGo() || !s.hostsOwn(n) || s.returnSlot(a.span.Addr) >= 0 {
		return nil
	}
	owner, cfa, variable, who := callOf(s.stack.Frame(n)), s.stack.Frame(n).CFA, s.variableAt(a.span.Addr), s.who
	then := q.travel.visit(a.writer.At)
	if then == nil || then.who != who {
		return nil
	}
	// A stack that cannot be unwound as far as the frame proves nothing.
	reached := then.stack.Find(0, func(f *symbols.Frame) bool { return f.CFA >= cfa }) >= 0 || !then.hasOwn()
	if m := then.find(owner); !reached || m >= 0 && (variable == nil || q.travel.outlives(then, m, a.at)) {
		return nil
	}
	left := []Step{q.travel.stepAt(a.writer.At, Began, "left %s on the stack, in an earlier call", a.lead.shown())}
	if !left[0].isOwn {
		left = nil
	}
	found := q.unset(a, left, "not been set in this call of "+owner.function)
	if !q.travel.seek(a.at) {
		return nil
	}
	s = q.travel.here()
	if q.travel.backToCall(s.stack, n) {
		return q.whyUnset(found, a, q.travel.replay.Position())
	}
	return found
}

// deadFrame proves a load from the frame of a call that has returned.
func deadFrame(q *inquiry, a *access) *finding {
	s := q.travel.visit(a.at)
	if s == nil || a.stores || s.stack.Program.IsGo() || !s.hasOwn() {
		return nil
	}
	m, _ := inspect.MappingAt(s.View().Mappings(), a.span.Addr)
	if m.Name != "[stack]" || !s.onStack(a.span.Addr) || a.span.Addr >= engine.Addr(s.register(symbols.RSP)-inspect.RedZone) {
		return nil
	}
	// A signal handler or a coroutine may have a stack within a frame, above others that are live.
	if n := s.stack.Find(0, func(f *symbols.Frame) bool { return f.Signal || f.Function == "main" }); n < 0 || s.stack.Frame(n).Signal {
		return nil
	}
	use := s.step(Stale, "%s%s, which is below the stack pointer: the call whose frame it was in has returned", s.by(), a.deed())
	return &finding{steps: []Step{use}, cause: placeOf(use.Own) + " reads from the frame of a call that has returned"}
}
