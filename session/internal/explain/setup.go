package explain

import (
	"cmp"
	"slices"

	"github.com/ttd/ttd/engine"
)

// A member that was never set has no store to go back to. The stores that were made beside it show where one is missing.

// askWhatWasSet queues the search for those, if a zero that is loaded was not stored in just that member.
func (t *trail) askWhatWasSet(l lead, load *access) {
	t.later(l.besides(toSetUp), load.at, func(from *lead) {
		s, member := t.q.travel.visit(load.writer.At), lastMember().FindStringSubmatch(load.name)
		isJust := func(m mention) bool { return m.whole && m.span == load.span }
		if s == nil || member != nil && s.line().names(member[1]) || !s.inLibrary() && slices.ContainsFunc(s.line().mentions(), isJust) {
			return
		}
		for _, s := range t.q.setUp(load, load.writer.At) {
			s.distance += from.distance
			t.steps = append(t.steps, s)
		}
	})
}

// objectOf returns the structure that a load reads a member of, or else its variable.
func (q *inquiry) objectOf(load *access) (object engine.Span) {
	s := q.travel.visit(load.at)
	if s == nil {
		return object
	}
	mentions := s.line().mentions()
	for n, m := range mentions[:max(len(mentions)-1, 0)] {
		if m.whole || !mentions[n+1].span.Contains(load.span.Addr) || mentions[n+1].text[len(m.text)] == '[' {
			continue
		}
		if target := s.line().evaluate("*" + m.text); m.value.IsPointer() && target != nil && spanOf(target).Contains(load.span.Addr) {
			return spanOf(target)
		} else if m.span.Contains(load.span.Addr) {
			return m.span
		}
	}
	if v := s.variableAt(load.span.Addr); v != nil {
		return spanOf(v)
	}
	return object
}

// setUp tells of the first lines to store in the rest of a load's object. Nearest are those that store again what is there
// already, as one does that names the wrong member, and then those that store closest to it.
func (q *inquiry) setUp(load *access, since engine.Position) (steps []Step) {
	const told, small, reach = 4, 32, 256
	object := q.objectOf(load)
	// It may be an element of an array.
	if b := q.blocks.blockNear(load); b != nil && b.Holds(load.span.Addr) && b.Size > object.Len && object.Len < small {
		object = engine.Span{Addr: b.Addr, Len: b.Size}.Intersect(engine.Span{Addr: load.span.Addr - reach, Len: 2 * reach})
	}
	if object.Len > 16*reach {
		object = object.Intersect(engine.Span{Addr: load.span.Addr - reach, Len: 2 * reach})
	}
	if object.Len <= load.span.Len || since.Image != load.at.Image || q.travel.exhausted() {
		return nil
	}
	stores, times := q.storesIn(object, since, load.at)
	type candidate struct {
		Step
		rank uint64
	}
	var all []candidate
	var member string
	if parts := lastMember().FindStringSubmatch(load.name); parts != nil {
		member = parts[1]
	}
	var written []engine.Addr
	noteSlips := func(s *scene) {
		for _, slip := range s.slipsBeside(member) {
			if len(steps) < told && !onLineOf(steps, slip) {
				steps = append(steps, slip)
			}
		}
	}
	if s := q.travel.visit(since); s != nil && s.hasOwn() {
		noteSlips(s)
	}
	for _, hit := range stores {
		s := q.travel.visit(hit.At)
		if s == nil {
			return nil
		}
		addresses := s.usage().Addresses
		n := slices.IndexFunc(addresses, func(a engine.AddressUse) bool { return object.Contains(a.Addr) })
		if n < 0 || !s.hasOwn() || s.site.Own.Line == 0 || q.blocks.allocatorFrame(s) >= 0 || s.inGoAllocator() {
			continue
		}
		noteSlips(s)
		addr := addresses[n].Addr
		apart := uint64(min(addr-load.span.Addr, load.span.Addr-addr))
		place, again := cmp.Or(s.name(engine.Span{Addr: addr, Len: 8}), "the same object"), ""
		if place == load.name {
			place = "another " + place
		}
		c := candidate{rank: uint64(len(all)) * (1 + apart/16)}
		if slices.Equal(hit.Old, hit.New) && !s.inLibrary() && slices.Contains(written, addr) {
			again, c.rank = " what is there already", 0
		}
		c.Step = s.step(Stored, "%sstores in %s%s, %s from what is later read as %s", s.by(), place, again, bytesText(apart), load.what())
		if c.toReason = 0; times[hit.At.PC] > 1 && !s.inLibrary() { // how far does its loop go?
			c.toReason = toChoice
		}
		if written = append(written, addr); !slices.ContainsFunc(all, func(other candidate) bool { return sameLine(other.Site, c.Site) }) {
			all = append(all, c)
		}
	}
	slices.SortStableFunc(all, func(a, b candidate) int { return cmp.Compare(a.rank, b.rank) })
	for n, c := range all[:min(len(all), told)] {
		if c.distance = distance(2 * n); !onLineOf(steps, c.Step) {
			steps = append(steps, c.Step)
		}
	}
	return steps
}

// storesIn returns the first instructions to store in an object between two moments, and how often each did.
func (q *inquiry) storesIn(object engine.Span, from, to engine.Position) (stores []engine.Hit, times map[engine.Addr]int) {
	const maxStores, maxTimes, longestRound = 48, 256, 32
	times, reached := map[engine.Addr]int{}, to
	q.travel.walk(from, to, &engine.Probes{Watches: []engine.Watch{{Span: object}}}, func(_ engine.View, hit engine.Hit) bool {
		if !before(hit.At, to) {
			return false
		}
		if n := slices.IndexFunc(stores, func(h engine.Hit) bool { return h.At.PC == hit.At.PC }); n >= 0 && hit.At.Tick-stores[n].At.Tick < longestRound {
			stores[n] = hit // a loop's last round
		} else if n < 0 && before(from, hit.At) {
			stores = append(stores, hit)
		}
		if times[hit.At.PC]++; len(stores) == maxStores || times[hit.At.PC] == maxTimes {
			reached = hit.At
		}
		return reached == to
	})
	q.travel.spend(reached, from)
	return stores, times
}
