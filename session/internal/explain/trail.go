package explain

import (
	"cmp"
	"slices"

	"github.com/ttd/ttd/engine"
)

const (
	maxLeads = 24
	// maxRounds is how often one instruction is followed. More would only go round its loop.
	maxRounds = 2
)

// lead is a value to follow back from just before the instruction that uses it.
type lead struct {
	engine.Input
	at      engine.Position
	tid     engine.TID
	path    []Step // from the failure to here
	depth   int
	address bool   // it is a bad address, or what one was made from
	masked  bool   // some of its bits may not have mattered
	aside   bool   // the failure did not turn on it directly
	guarded bool   // it is from a test that chose a constant, as each caller does that passes an error up
	library uint64 // if a library uses it, where the call from own code returns to
	forked  bool   // other values mattered too
	direct  bool   // the failure itself used it
}

// leads returns the leads for some inputs of the scene's instruction. The stack pointer is never one.
func (s *scene) leads(from lead, inputs ...engine.Input) (all []lead) {
	for _, input := range inputs {
		if input.Register == "rsp" || input.Register == "" && !s.isMapped(input.Memory.Addr) {
			continue
		}
		next := from
		next.Input, next.at, next.tid, next.depth = input, s.Position(), s.site.At.TID, from.depth+1
		next.library, next.direct = s.foreignCall(), false
		all = append(all, next)
	}
	for i := range all {
		all[i].forked = from.forked || len(all) > 1
	}
	return all
}

// trail follows some leads, nearest the failure first.
type trail struct {
	q      *inquiry
	queue  []lead
	steps  []Step // of all leads, for when none proves a cause
	ends   map[engine.Position]string
	rounds map[engine.Addr]int
	spare  []lead // pointers through which bad values were loaded
	source string // of the only lead, if it has been followed to its beginning
}

// pursue returns a finding that starts with some steps.
func (q *inquiry) pursue(start []Step, leads []lead) *finding {
	t := &trail{q: q, ends: map[engine.Position]string{}, rounds: map[engine.Addr]int{}}
	for _, l := range leads {
		l.path, l.direct = start, !l.aside && !q.inBackground && !q.failedInAllocator && q.failure.Kind != Hang
		t.queue = append(t.queue, l)
	}
	most := maxLeads
	if q.inBackground {
		most = backgroundLeads
	}
	for n := 0; n < len(t.queue) && n < most && !q.travel.exhausted(); n++ {
		if l := t.queue[n]; !q.travel.affords(l.at) {
			t.end(&l, "to follow it further would take too long")
		} else if found := t.follow(l); found != nil {
			return found
		}
		// A value that nothing explains may have been read from the wrong place.
		if n == len(t.queue)-1 && t.source == "" {
			t.queue, t.spare = append(t.queue, t.spare...), nil
		}
	}
	slices.SortStableFunc(t.steps, newestFirst)
	steps := slices.Concat(start, withoutRepeats(t.steps))
	last := &steps[len(steps)-1]
	last.end = cmp.Or(last.end, t.ends[last.At.Position], "ttd followed it no further")
	return &finding{steps: steps, remark: t.source}
}

// withoutRepeats keeps one step of each run on one line, and makes a line's later appearances the first to be left out.
func withoutRepeats(steps []Step) (kept []Step) {
	for _, s := range steps {
		if n := len(kept) - 1; n >= 0 && sameLine(kept[n].Site, s.Site) && kept[n].Who == s.Who {
			if s.Role == Began || s.Role == Unset || kept[n].Role == Copied {
				s.cost = min(s.cost, kept[n].cost)
				kept[n] = s
			}
			continue
		}
		if slices.ContainsFunc(kept, func(k Step) bool { return sameLine(k.Site, s.Site) }) {
			s.cost += maxLeads
		}
		kept = append(kept, s)
	}
	return kept
}

// follow takes one lead to the end of its copies. It returns a finding if that proves a cause.
func (t *trail) follow(l lead) *finding {
	program := t.q.travel.replay.Program()
	// An allocator passes an address round its lists for as long as the program runs.
	isFresh := func(link engine.Link) bool {
		return !t.q.failedInAllocator && link.Register == "rax" && !link.Hop && t.q.heap.InAllocator(program, link.At.PC)
	}
	origin, ok := t.q.travel.origin(l.at, l.tid, l.Input, func(link engine.Link) bool { return isFresh(link) || storesGoZero(program, link) })
	if !ok {
		return nil
	}
	chain := origin.Chain
	if storesGoZero(program, chain[len(chain)-1]) {
		origin.End = engine.Constant
	}
	if l.Register == "" { // the instruction that uses it is a load too
		chain = slices.Insert(chain, 0, engine.Link{At: l.at, Loaded: l.Memory})
	}
	name := ""
	var user *holder
	if s := t.q.travel.visit(l.at); s != nil && l.Register != "" {
		user = s.holder()
	}
	for n, link := range chain {
		isLast := n == len(chain)-1
		if link.Hop && !isLast || origin.End == engine.FromStart && isLast {
			continue
		}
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
			store := &access{span: link.Stored, at: link.At, stores: true, lead: &l, alias: s.name(link.Stored)}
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
		step, worthTelling := passing(s, accesses)
		if l.address && !l.aside && t.spare == nil && link.Loaded.Len > 0 && !s.inLibrary() && !s.onStack(link.Loaded.Addr) {
			for _, pointer := range t.q.pointers.pointerOf(accesses[len(accesses)-1]) {
				pointer.path, pointer.aside, pointer.depth = l.path, true, l.depth+1
				t.spare = append(t.spare, pointer)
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
	if origin.End == engine.FromStart {
		t.end(&l, "what led to this was there when the recording began")
	}
	if l.direct {
		if test, limits, ok := t.passedTest(l, chain); ok {
			t.steps = append(t.steps, test)
			t.enqueue(lead{path: append(slices.Clip(l.path), test)}, limits)
		}
	}
	return nil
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

// passing describes a copy.
func passing(s *scene, accesses []*access) (step Step, worthTelling bool) {
	if len(accesses) == 0 || !s.hasOwn() || s.inPrologue() {
		return step, false
	}
	a := accesses[0].asWritten()
	if s.onStack(a.span.Addr) && (a.name == "" || s.inLibrary() && !a.stores) {
		return step, false
	}
	if a.stores && a.span.Len == a.lead.Size && s.line().assignsOther(a.alias, a.lead.Input) {
		return step, false
	}
	if step = s.step(Stored, "%s%s", s.by(), a.deed()); !a.stores {
		step = s.step(Copied, "%sreads %s from %s", s.by(), s.loaded(a), a.what())
		step.cost += 3
	}
	// A function's own variables matter less than what it reaches through a pointer.
	if s.onStack(a.span.Addr) && uint64(a.span.Addr) < s.frame().CFA {
		step.cost += 2
	}
	return step, true
}

// add puts a step on a lead's path. Of several on one line it keeps the one that says most.
func (t *trail) add(l *lead, s Step) {
	s.cost += l.depth
	t.steps = append(t.steps, s)
	n := len(l.path) - 1
	switch same := sameLine(l.path[n].Site, s.Site) && l.path[n].Who == s.Who; {
	case !same:
		l.path = append(slices.Clip(l.path), s)
	case l.path[n].Role == Copied:
		l.path = append(slices.Clip(l.path[:n]), s)
	case n == 0 || l.path[n].Role == Tested:
		if s.Role != Began {
			t.steps = t.steps[:len(t.steps)-1]
		}
	}
}

// end notes why a lead stops at its latest step.
func (t *trail) end(l *lead, why string) { t.ends[l.path[len(l.path)-1].At.Position] = why }

// conclude joins a finding to the path that led to it. A doubtful one only ends its lead, unless there is no other.
func (t *trail) conclude(l lead, found *finding) *finding {
	if found.doubtful && (l.forked || l.aside) {
		for _, s := range found.steps {
			t.add(&l, s)
		}
		return nil
	}
	path := l.path
	if n := len(path) - 1; path[n].Role == Copied && sameLine(path[n].Site, found.steps[0].Site) {
		path = path[:n]
	}
	return &finding{steps: slices.Concat(path, found.steps), cause: found.cause}
}
