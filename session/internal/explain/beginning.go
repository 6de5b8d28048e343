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

// finish tells how a chain of copies began, and queues what the value was made from.
func (t *trail) finish(l lead, link engine.Link, end engine.Ending, accesses []*access) {
	s := t.q.travel.visit(link.At)
	if s == nil {
		return
	}
	value, target := shown(l.Input), ""
	if len(accesses) > 0 && accesses[0].stores {
		target = " in " + accesses[0].asWritten().what()
	}
	tell := func(role Role, why, format string, arguments ...any) {
		if s.hasOwn() || role == Began {
			t.add(&l, s.step(role, format, arguments...))
		}
		t.ends[link.At] = why
	}
	switch {
	case !t.q.failedInAllocator && t.q.heap.InAllocator(s.stack.Program, link.At.PC) && link.Register != "",
		s.inGoAllocator(), end == engine.Computed && s.foreignCall() != 0 && s.foreignCall() != l.library:
		tell(Began, "ttd does not follow it into the library", "%sgives %s%s", s.by(), value, target)
	case end == engine.Computed:
		next := t.operands(s, l, link)
		if s = t.q.travel.visit(link.At); s != nil {
			// The last instruction of a longer sum may change nothing, and its operands would only puzzle.
			from := operandsText(" from ", link.Inputs)
			if slices.ContainsFunc(link.Inputs, func(i engine.Input) bool { return word(i) == word(l.Input) }) {
				from = ""
			}
			if l.Size < 4 && slices.ContainsFunc(link.Inputs, func(i engine.Input) bool { return word(i)>>(8*l.Size) != 0 }) {
				value = "a value with the part " + value
			}
			tell(Computed, "ttd followed it no further", "%scomputes %s%s%s", s.by(), value, target, from)
		}
		t.enqueue(l, next)
	case end == engine.Constant:
		t.constant(l, s, link, s.step(Began, "%ssets the value %s%s", s.by(), value, target))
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

// constant ends a lead at the instruction that holds its value.
func (t *trail) constant(l lead, s *scene, link engine.Link, set Step) {
	const why = "a constant has no earlier source"
	user := l.path[len(l.path)-1]
	inRegister, nearby := link.Stored.Len == 0, user.Own.Function == set.Own.Function && user.At.Position.Tick-link.At.Tick <= 1
	switch {
	case inRegister && nearby && user.Role == Stored: // an optimiser gives a constant to whichever line is first to need it
		set = user
		set.Role = Began
	case inRegister && l.forked && (sameLine(user.Site, set.Site) || !s.line().maySpell(shown(l.Input))):
		return
	}
	var test *scene
	if inRegister && user.Own.Function != set.Own.Function && !s.isMapped(engine.Addr(word(l.Input))) {
		test = t.guard(l, s)
	}
	// A compiler gives all the returns of one constant a single instruction, which has the line of just one of them.
	if test != nil && (test.site.Own.Function != set.Own.Function || test.site.Own.Line > set.Own.Line) {
		t.began(l, test.site, "the value "+shown(l.Input)+" was chosen in ")
		t.add(&l, test.step(Began, "makes the test that chooses the value %s%s", shown(l.Input), operandsText(", on ", test.usage().Operands)))
	} else {
		t.began(l, set.Site, "the value "+shown(l.Input)+" was set in ")
		t.add(&l, set.ending(why))
		if test == nil {
			return
		}
		t.add(&l, test.tested())
	}
	l.aside, l.guarded, l.address = true, true, false
	t.enqueue(l, test.leads(l, test.usage().Operands...))
}

func (t *trail) began(l lead, site inspect.Site, source string) {
	if !l.forked && !l.aside && l.address {
		t.source = source + placeOf(site.Own)
	}
}

func (t *trail) enqueue(from lead, next []lead) {
	for _, l := range next {
		l.path = from.path
		t.queue = append(t.queue, l)
	}
}

func operandsText(before string, inputs []engine.Input) string {
	var values []string
	for _, input := range inputs {
		if size := len(input.Value); size > 0 && size <= 8 {
			values = append(values, shown(input))
		}
	}
	if len(values) == 0 {
		return ""
	}
	return before + strings.Join(values[:min(len(values), 2)], " and ")
}

// operands returns the leads for what some arithmetic was done on. It may move the replay.
func (t *trail) operands(s *scene, l lead, link engine.Link) []lead {
	if t.rounds[link.At.PC]++; t.rounds[link.At.PC] > maxRounds {
		return nil
	}
	u, inputs := s.usage(), link.Inputs
	if u.ReadsFlags {
		if s = t.q.decisions.backToComparison(); s == nil {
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
		inputs = badParts(s, inputs)
	}
	return s.leads(l, inputs...)
}

// badParts narrows the parts of a bad address to those that make it so, as far as that can be told.
func badParts(s *scene, inputs []engine.Input) []engine.Input {
	const offsets = 1 << 16
	for _, keep := range []func(engine.Input) bool{
		func(i engine.Input) bool { return !s.isMapped(engine.Addr(word(i))) },
		func(i engine.Input) bool { return s.line().namesPointer(word(i)) },
		func(i engine.Input) bool { return word(i) >= offsets },
	} {
		if kept := slices.DeleteFunc(slices.Clone(inputs), func(i engine.Input) bool { return !keep(i) }); len(kept) > 0 {
			inputs = kept
		}
	}
	return inputs
}

// guard goes to the test under which a function chose a constant, as when it returns null for a failure.
func (t *trail) guard(l lead, s *scene) *scene {
	if l.aside && !l.guarded || l.forked || s.inLibrary() || !s.hasOwn() {
		return nil
	}
	return t.q.decisions.decision(s, 0)
}
