package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/symbols"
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
	address bool // it is a bad address, or what one was made from
	masked  bool // some of its bits may not have mattered
	guarded bool // the path has already turned to a condition that chose a constant
	forked  bool // other values mattered too
}

// leads returns the leads for some inputs of the scene's instruction. The stack pointer is never one.
func (s *scene) leads(from lead, inputs ...engine.Input) (all []lead) {
	for _, input := range inputs {
		if input.Register == "rsp" || input.Register == "" && !s.isMapped(input.Memory.Addr) {
			continue
		}
		next := from
		next.Input, next.at, next.tid, next.depth = input, s.Position(), s.site.At.TID, from.depth+1
		all = append(all, next)
	}
	for i := range all {
		all[i].forked = from.forked || len(all) > 1
	}
	return all
}

// trail follows some leads, nearest the failure first.
type trail struct {
	*inquiry
	queue  []lead
	steps  []Step // of all leads, for when none proves a cause
	ends   map[engine.Position]string
	rounds map[engine.Addr]int
	cause  string // of the only lead, if it has been followed to its beginning
}

// pursue returns a finding that starts with some steps.
func (q *inquiry) pursue(start []Step, leads []lead) *finding {
	t := &trail{inquiry: q, ends: map[engine.Position]string{}, rounds: map[engine.Addr]int{}}
	for _, l := range leads {
		l.path = start
		t.queue = append(t.queue, l)
	}
	for n := 0; n < len(t.queue) && n < maxLeads && !q.exhausted(); n++ {
		if found := t.follow(t.queue[n]); found != nil {
			return found
		}
	}
	slices.SortStableFunc(t.steps, func(a, b Step) int {
		return cmp.Or(cmp.Compare(b.At.Position.Event, a.At.Position.Event), b.At.Position.Compare(a.At.Position))
	})
	steps := slices.Concat(start, withoutRepeats(t.steps))
	last := &steps[len(steps)-1]
	if why := cmp.Or(t.ends[last.At.Position], "ttd followed it no further"); why != told {
		*last = last.ending(why)
	}
	return &finding{steps: steps, cause: t.cause}
}

// told is the end of a lead whose last step says so already.
const told = "told"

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

// access is a load or a store of a value that is being followed.
type access struct {
	span   engine.Span
	at     engine.Position
	stores bool
	faults bool
	byCall bool // the kernel makes it, in a system call that reads
	lead   *lead
	name   string // what the reader calls the bytes; may be empty
	// writer is, for a load, the link that put the value there. It is nil if the chain ends first.
	writer *engine.Link
}

// what names the accessed bytes.
func (a *access) what() string { return cmp.Or(a.name, fmt.Sprintf("%#x", uint64(a.span.Addr))) }

// deed gives "stores 7 in n->size" or "reads n->size".
func (a *access) deed() string {
	switch {
	case !a.stores:
		return "reads " + a.what()
	case a.span.Len < a.lead.Size:
		return "overwrites part of " + a.what()
	}
	return fmt.Sprintf("stores %s in %s", shown(a.lead.Input), a.what())
}

// judge shows an access to the rules.
func (q *inquiry) judge(a *access) *finding {
	for _, rule := range accessRules {
		if found := rule(q, a); found != nil && q.err == nil {
			return found
		}
	}
	return nil
}

// follow takes one lead to the end of its copies. It returns a finding if that proves a cause.
func (t *trail) follow(l lead) *finding {
	program := t.replay.Program()
	// An allocator passes an address round its lists for as long as the program runs.
	isFresh := func(link engine.Link) bool {
		return link.Register == "rax" && !link.Hop && t.heap.InAllocator(program, link.At.PC)
	}
	origin, ok := t.origin(l.at, l.tid, l.Input, isFresh)
	if !ok {
		return nil
	}
	chain := origin.Chain
	if l.Register == "" { // the instruction that uses it is a load too
		chain = slices.Insert(chain, 0, engine.Link{At: l.at, Loaded: l.Memory})
	}
	name := ""
	for n, link := range chain {
		isLast := n == len(chain)-1
		if link.Hop && !isLast || origin.End == engine.FromStart && isLast {
			continue
		}
		s := t.visit(link.At)
		if s == nil {
			return nil
		} else if s.IsHousekeeping() && !isLast {
			continue
		}
		var accesses []*access
		if link.Stored.Len > 0 {
			accesses = append(accesses, &access{span: link.Stored, at: link.At, stores: true, byCall: link.Syscall != "" && link.Syscall != "mmap" && link.Syscall != "brk", lead: &l, name: cmp.Or(name, s.name(link.Stored))})
		}
		if link.Loaded.Len > 0 {
			name = s.name(link.Loaded)
			accesses = append(accesses, &access{span: link.Loaded, at: link.At, lead: &l, name: name, writer: writerOf(chain[n+1:], link.Loaded)})
		}
		step, worthTelling := s.passing(accesses)
		for _, a := range accesses {
			if found := t.judge(a); found != nil {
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
		t.end(&l, "it has had that value since the recording began")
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
func (s *scene) passing(accesses []*access) (step Step, worthTelling bool) {
	if len(accesses) == 0 || !s.hasOwn() || s.inPrologue() {
		return step, false
	}
	a := accesses[0]
	isLocal := s.onStack(a.span.Addr) || s.frame().GoStack() != nil && s.frame().GoStack().Contains(uint64(a.span.Addr))
	if isLocal && (a.name == "" || s.inLibrary() && !a.stores) {
		return step, false
	}
	if step = s.step(Stored, "%s%s", s.by(), a.deed()); !a.stores {
		step = s.step(Copied, "%sreads %s from %s", s.by(), shown(a.lead.Input), a.what())
		step.cost += 2
	}
	if isLocal {
		step.cost++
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
	if found.doubtful && (l.forked || l.guarded) {
		for _, s := range found.steps {
			t.add(&l, s)
			t.ends[s.At.Position] = told
		}
		return nil
	}
	path := l.path
	if n := len(path) - 1; path[n].Role == Copied && sameLine(path[n].Site, found.steps[0].Site) {
		path = path[:n]
	}
	return &finding{steps: slices.Concat(path, found.steps), cause: found.cause}
}

// finish tells how a chain of copies began, and queues what the value was made from.
func (t *trail) finish(l lead, link engine.Link, end engine.Ending, accesses []*access) {
	s := t.visit(link.At)
	if s == nil {
		return
	}
	value, target := shown(l.Input), ""
	if len(accesses) > 0 && accesses[0].stores {
		target = " in " + accesses[0].what()
	}
	tell := func(role Role, why, format string, arguments ...any) {
		if s.hasOwn() || role == Began {
			t.add(&l, s.step(role, format, arguments...))
		}
		t.ends[link.At] = why
	}
	switch {
	case t.heap.InAllocator(s.stack.Program, link.At.PC) && link.Register != "":
		tell(Began, "ttd does not look into the allocator", "%sgives %s", s.by(), value)
	case end == engine.Computed:
		next := t.operands(s, l, link)
		if s = t.visit(link.At); s != nil {
			tell(Computed, "ttd followed it no further", "%scomputes %s%s%s", s.by(), value, target, fromText(link.Inputs))
		}
		t.enqueue(l, next)
	case end == engine.Constant:
		tell(Began, "a constant has no earlier source", "%ssets the value %s%s", s.by(), value, target)
		t.began(l, s.site, "the value "+value+" was set in ")
		if link.Stored.Len == 0 || s.onStack(link.Stored.Addr) {
			t.guard(l, link.At)
		}
	case end == engine.CameIn:
		source := cmp.Or(link.Syscall, "outside the process")
		tell(Began, "what is outside the process is not followed", "gets %s%s from %s", value, target, source)
		t.began(l, s.site, fmt.Sprintf("the value %s came from %s, in ", value, source))
	case end == engine.Assembled:
		tell(Began, "its other bytes have another source", "%swrites part of %s%s", s.by(), value, target)
	case end == engine.TooLong:
		tell(Copied, "it was copied too often to follow further", "%spasses %s on", s.by(), value)
	default:
		tell(Began, "ttd cannot follow this instruction", "%smakes %s%s", s.by(), value, target)
	}
}

func (t *trail) began(l lead, site inspect.Site, cause string) {
	if !l.forked && !l.guarded && l.address {
		t.cause = cause + placeOf(site.Own)
	}
}

func (t *trail) enqueue(from lead, next []lead) {
	for _, l := range next {
		l.path = from.path
		t.queue = append(t.queue, l)
	}
}

func fromText(inputs []engine.Input) string {
	var values []string
	for _, input := range inputs {
		values = append(values, shown(input))
	}
	if len(values) == 0 {
		return ""
	}
	return " from " + strings.Join(values[:min(len(values), 2)], " and ")
}

// operands returns the leads for what some arithmetic was done on. It may move the replay.
func (t *trail) operands(s *scene, l lead, link engine.Link) []lead {
	if t.rounds[link.At.PC]++; t.rounds[link.At.PC] > maxRounds {
		return nil
	}
	u, inputs := s.usage(), link.Inputs
	if u.ReadsFlags {
		if s = t.backToComparison(); s == nil {
			return nil
		}
		l.address, l.forked = false, true
		return s.leads(l, s.usage().Operands...)
	}
	l.masked = l.masked || u.Masks
	if u.Divides {
		inputs = u.Operands[:2]
	}
	// An address within the frame has no history.
	inputs = slices.DeleteFunc(slices.Clone(inputs), func(i engine.Input) bool {
		return i.Register == "rbp" && s.register(symbols.RBP)+16 == s.stack.Frame(0).CFA
	})
	if l.address {
		inputs = s.unmapped(inputs)
	}
	return s.leads(l, inputs...)
}

// unmapped narrows the parts of a bad address to those that are no good address themselves, if any are.
func (s *scene) unmapped(inputs []engine.Input) []engine.Input {
	bad := slices.DeleteFunc(slices.Clone(inputs), func(i engine.Input) bool { return s.isMapped(engine.Addr(word(i))) })
	if len(bad) == 0 {
		return inputs
	}
	return bad
}

// guard queues the condition under which a function chose a constant, as when it returns null for a failure.
func (t *trail) guard(l lead, at engine.Position) {
	s := t.visit(at)
	if s == nil || l.guarded || l.forked || s.inLibrary() || !s.hasOwn() {
		return
	}
	if s = t.decision(s, 0); s == nil {
		return
	}
	l.guarded, l.address = true, false
	t.add(&l, s.tested())
	t.enqueue(l, s.leads(l, s.usage().Operands...))
}
