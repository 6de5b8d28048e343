package explain

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ttd/ttd/engine"
)

// linkKey tells the links of all chains apart, so that where two chains meet only the first goes on.
type linkKey struct {
	at             engine.Position
	stored, loaded engine.Span
}

func keyOf(link engine.Link) linkKey { return linkKey{link.At, link.Stored, link.Loaded} }

// chainOf finds a lead's copies.
func (t *trail) chainOf(l lead) (engine.Origin, bool) {
	program := t.q.travel.replay.Program()
	// An allocator passes an address round its lists for as long as the program runs.
	isFresh := func(link engine.Link) bool {
		return !t.q.failedInAllocator && link.Register == "rax" && !link.Hop && t.q.heap.InAllocator(program, link.At.PC)
	}
	const maxPasses = 4 // of one instruction, by a value that the failure did not use itself
	passes := map[engine.Addr]int{}
	origin, ok := t.q.travel.origin(l.at, l.tid, l.Input, func(link engine.Link) bool {
		passes[link.At.PC]++
		return isFresh(link) || storesGoZero(program, link) || t.seen[keyOf(link)] || !l.direct && passes[link.At.PC] > maxPasses
	})
	if !ok {
		return origin, false
	}
	last := origin.Chain[len(origin.Chain)-1]
	if storesGoZero(program, last) {
		origin.End = engine.Constant
	}
	// What leaves a value where it is, as a fork does, is no store and no load.
	origin.Chain = slices.DeleteFunc(origin.Chain, func(link engine.Link) bool {
		return link.Stored.Len > 0 && link.Stored == link.Loaded && link.At != last.At
	})
	if l.Register == "" && !l.isStored { // the instruction that uses it is a load too
		origin.Chain = slices.Insert(origin.Chain, 0, engine.Link{At: l.at, Loaded: l.Memory})
	}
	return origin, true
}

// follow takes one lead to the end of its copies. It returns a finding if that proves a cause.
func (t *trail) follow(l lead) *finding {
	origin, ok := t.chainOf(l)
	if !ok {
		return nil
	}
	chain, name := origin.Chain, ""
	l.chain = t.q.travel.origins
	if l.direct {
		t.later(l.besides(0), l.at, func(aside *lead) { t.passedTest(aside, l, chain) })
	}
	var user *holder
	if s := t.q.travel.visit(l.at); s != nil && l.Register != "" {
		user = s.holder()
	}
	var load *access // the latest so far, of what is no variable of the function's
	for n, link := range chain {
		isLast := n == len(chain)-1
		if !isLast && slices.ContainsFunc(chain[:n], func(later engine.Link) bool { return later.At.PC == link.At.PC && later.Text == link.Text }) {
			continue // the same copy again, as in each round of a loop
		}
		if origin.End == engine.Constant && link.Register != "" && !t.seen[keyOf(link)] {
			t.askWhatSelected(l, link)
		}
		if link.Hop && !isLast || origin.End == engine.FromStart && isLast {
			continue
		} else if t.seen[keyOf(link)] || l.distance > farthest && !l.direct {
			return nil
		}
		t.seen[keyOf(link)] = true
		s := t.q.travel.visit(link.At)
		if s == nil {
			return nil
		} else if s.IsHousekeeping() && !isLast {
			continue
		}
		user = t.handOver(&l, s, link, user)
		if s = t.q.travel.visit(link.At); s == nil {
			return nil
		}
		var accesses []*access
		if link.Stored.Len > 0 {
			store := &access{span: link.Stored, at: link.At, until: link.Until, stores: true, lead: &l, alias: s.name(link.Stored), inPart: !s.isJust(link.Stored)}
			if store.alias == "" && s.onStack(link.Stored.Addr) && s.line().assigns(name) {
				store.alias = name // it is not in scope until it has its value
			}
			store.name, store.byCall = cmp.Or(name, store.alias), link.Syscall != "" && link.Syscall != "mmap" && link.Syscall != "brk"
			accesses = append(accesses, store)
		}
		if link.Loaded.Len > 0 {
			name = s.name(link.Loaded)
			accesses = append(accesses, &access{span: link.Loaded, at: link.At, lead: &l, name: name, writer: writerOf(chain[n+1:], link.Loaded)})
		}
		accesses = slices.DeleteFunc(accesses, func(a *access) bool { return !s.nameField(a) })
		for _, a := range slices.Backward(accesses) { // a store is what the step tells of
			if a.span.Len == l.Size {
				l.notation = cmp.Or(s.notationAt(a.span), l.notation)
			}
		}
		step, worthTelling := passing(s, accesses)
		if len(accesses) > 0 && accesses[0].stores && origin.End == engine.Computed && s.hasOwn() && !s.inLibrary() && link.At.Tick-chain[len(chain)-1].At.Tick <= 1 {
			t.askBeforeRounds(l, s, accesses[0])
		}
		for _, a := range accesses {
			t.askAbout(l, s, a)
			if !a.stores && a.writer != nil && !s.isLocal(a.span.Addr) {
				load = a
			}
		}
		for _, a := range accesses {
			if found := t.q.judge(a); found != nil {
				return t.conclude(l, found)
			}
		}
		if isLast {
			t.finish(l, link, origin.End, accesses)
		} else if worthTelling {
			t.add(&l, step)
		}
	}
	if origin.End == engine.FromStart && t.q.travel.replay.Recording.Image(chain[len(chain)-1].At.Image).Resumed {
		t.end(l.path, "what led to this was there when the recording began")
	} else if origin.End == engine.Constant && load != nil && word(l.Input) == 0 {
		t.askWhatWasSet(l, load)
	}
	return nil
}

// askAbout queues the questions that an access by own code raises.
func (t *trail) askAbout(l lead, s *scene, a *access) {
	if !s.hasOwn() || s.inLibrary() {
		return
	}
	isLocal := s.isLocal(a.span.Addr)
	if !isLocal || !a.stores && strings.Contains(a.name, "[") {
		t.askWhere(l, a)
	}
	if a.stores || a.writer == nil {
		return
	}
	if a.name != "" {
		t.askWhyUnchanged(l, a, isLocal)
	}
	if !isLocal {
		t.askWhatChecked(l, a)
	}
	if !isLocal && l.direct && (s.line().statement.IsLoop() || strings.HasSuffix(a.name, "]")) {
		t.askHowFar(l, a.at)
	}
}

// askWhere queues the pointer and the index of an access, since a value may have been read from the wrong place, or put there.
func (t *trail) askWhere(l lead, a *access) {
	further := toIndex
	if a.stores {
		further += toIndex
	}
	t.later(l.besides(further), a.at, func(from *lead) {
		leads := t.q.pointers.indexOf(a)
		for i := range leads {
			leads[i].distance = from.distance
		}
		for _, pointer := range t.q.pointers.pointerOf(a) {
			pointer.distance = from.distance + toPointer - toIndex
			leads = append(leads, pointer)
		}
		for i := range leads {
			leads[i].aside, leads[i].forked = true, true
		}
		t.enqueue(*from, leads)
	})
}

// askHowFar queues the test that let a loop get as far as an instruction. An element that it loads may lie beyond those in use.
func (t *trail) askHowFar(l lead, at engine.Position) {
	t.later(l.besides(toIndex), at, func(from *lead) {
		tests, leads := t.q.pointers.bounds(at)
		t.gathered(*from, tests, leads)
	})
}

// writerOf finds the link that stored what was loaded. For memory that nothing has stored in, it is the last.
func writerOf(older []engine.Link, loaded engine.Span) *engine.Link {
	if n := slices.IndexFunc(older, func(l engine.Link) bool { return l.Stored.Overlaps(loaded) }); n >= 0 {
		return &older[n]
	} else if len(older) == 1 {
		return &older[0]
	}
	return nil
}
