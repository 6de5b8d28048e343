package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/session/internal/lazy"
)

// finish tells how a chain of copies began, and queues what the value was made from.
func (t *trail) finish(l lead, link engine.Link, end engine.Ending, accesses []*access) {
	s := t.q.travel.visit(link.At)
	if s == nil {
		return
	}
	if c := comparerAt(s); c != nil && link.Stored.Len == 0 && l.library == 0 {
		t.difference(l, s, c)
		return
	}
	value, target := l.shown(), ""
	// What has no name in a library is a place of its own, which says nothing.
	if len(accesses) > 0 && accesses[0].stores && (!s.inLibrary() || accesses[0].asWritten().name != "") {
		if target = " in " + accesses[0].asWritten().what(); accesses[0].inPart && !strings.HasPrefix(target, " in part of") {
			target = " in part of" + strings.TrimPrefix(target, " in")
		}
	}
	inAllocator := !t.q.failedInAllocator && t.q.heap.InAllocator(s.stack.Program, link.At.PC)
	var says distance
	tell := func(role Role, why, format string, arguments ...any) {
		if s.hasOwn() || role == Began {
			step := s.step(role, format, arguments...)
			if step.distance = says; role == Computed && counts().MatchString(s.line().code) {
				step.toReason = toGuard
			}
			t.add(&l, step)
		}
		t.ends[link.At] = why
	}
	switch {
	case link.Register == "rsp": // an address within a frame has no history
	case end == engine.TooLong && (link.Register != "rax" || !inAllocator):
		t.end(l.path, "before that it was copied too often, or kept too long, to follow")
	case inAllocator && link.Register != "", s.inGoAllocator(), (end == engine.Computed && s.foreignCall() != l.library || end == engine.NotModelled) && s.foreignCall() != 0:
		if l.sound {
			says = forVariable
		}
		format := "%sgives %s%s"
		if (inAllocator || s.inGoAllocator()) && (l.Size < 8 || !s.isMapped(engine.Addr(word(l.Input))) || !allocating().MatchString(s.callee())) {
			format = "%scomes by %s%s in its work on the heap"
		} else if !l.sound && !inAllocator && (link.Register != "rax" || s.stack.CalleeOf(s.site.Own.Number) != s.stack.Frame(0)) {
			format = "%sworks out %s%s" // which need not be its result
		}
		tell(Began, "ttd does not follow it into the library", format, s.by(), value, target)
		if !l.sound && !inAllocator && s.hasOwn() && !s.inGoAllocator() {
			t.askWhatItWasGiven(l, s)
		}
	case end == engine.Computed, end == engine.Assembled && link.Stored.Len == 0 && (s.usage().ReadsFlags || s.usage().Logic.Masks()):
		next := t.operands(s, l, link)
		if s = t.q.travel.visit(link.At); s != nil {
			// The last instruction of a longer sum may change nothing, and its operands would only puzzle.
			from := s.operandsText(" from ", link.Inputs)
			if s.isInDoubt() && s.isOptimised() {
				from = s.operandsText("; the instruction starts from ", link.Inputs)
			}
			if slices.ContainsFunc(link.Inputs, func(i engine.Input) bool { return word(i) == word(l.Input) }) {
				from = ""
			}
			isWider := func(i engine.Input) bool {
				return word(i)>>(8*l.Size) != 0 && (l.Size < 4 || s.isMapped(engine.Addr(word(i))))
			}
			if l.Size < 8 && slices.ContainsFunc(link.Inputs, isWider) {
				value = "a value with the part " + value
			}
			// To take the address of a member or a variable says little.
			if l.sound && len(next) < 2 {
				says = forHandover
			}
			inField := slices.ContainsFunc(s.line().mentions(), isBitField) && s.usage().Logic.IsBitwise()
			if inField && link.Stored.Len > 0 && len(accesses) > 0 {
				tell(Stored, "ttd followed it no further", "%s", accesses[0].deed())
			} else if !inField && !s.inPrologue() && s.mayCompute() && (next != nil || !l.sound) {
				tell(Computed, "ttd followed it no further", "%scomputes %s%s%s", s.by(), value, target, from)
			}
		}
		if s != nil && strings.HasPrefix(s.line().code, "for") && !s.inLibrary() { // a counter is as large as its loop lets it be
			t.askHowFar(l, link.At)
		}
		t.enqueue(l, next)
	case end == engine.Constant:
		t.constant(l, s, link, setting(s, link, value, target))
	case end == engine.CameIn && l.aside && s.inLibrary() && (link.Syscall == "brk" || link.Syscall == "mmap"):
	case end == engine.CameIn:
		source := cmp.Or(link.Syscall, "outside the process")
		tell(Began, "what is outside the process is not followed", "gets %s%s from %s", value, target, source)
		t.began(l, s.site, fmt.Sprintf("the value %s came from %s, in ", value, source))
	case end == engine.Assembled:
		tell(Began, "its other bytes have another source", "%swrites part of %s%s", s.by(), value, target)
	default:
		tell(Began, "ttd cannot follow this instruction", "%smakes %s%s", s.by(), value, target)
	}
}

// counts matches a line whose value is how often it has run.
var counts = lazy.Regexp(`^(\w+ ?\+\+|\+\+ ?\w+);?$`)

var allocating = lazy.Regexp(`alloc|new|dup|align|make|grow`)

// isRemarked reports whether the summary says where the lead's value began: it is the bad address itself, or a null in that.
func (l *lead) isRemarked() bool {
	return !l.forked && !l.aside && l.address && (l.direct || word(l.Input) == 0)
}

func (t *trail) began(l lead, site inspect.Site, source string) {
	if l.isRemarked() {
		t.source = source + placeOf(site.Own)
	}
}

func (s *scene) operandsText(before string, inputs []engine.Input) string {
	var values []string
	for _, input := range inputs {
		if size := len(input.Value); size > 0 && size <= 8 {
			values = append(values, s.shown(input))
		}
	}
	if len(values) == 0 {
		return ""
	}
	return before + strings.Join(values[:min(len(values), 2)], " and ")
}

// operands returns the leads for what some arithmetic was done on. It may move the replay.
func (t *trail) operands(s *scene, l lead, link engine.Link) []lead {
	inputs := link.Inputs
	if t.rounds[link.At.PC]++; t.rounds[link.At.PC] == maxRounds {
		if s, inputs = t.q.decisions.firstRound(s), nil; s == nil {
			s, inputs = t.q.travel.visit(link.At), link.Inputs
		}
	}
	if s == nil || t.rounds[link.At.PC] > maxRounds {
		return nil
	}
	u := s.usage()
	if inputs == nil {
		inputs = u.Operands
	}
	if u.ReadsFlags {
		if s = t.q.decisions.backToComparison(); s == nil {
			return nil
		}
		l.address, l.forked = false, true
		return s.leads(l, s.usage().Operands...)
	}
	l.masked = l.masked || u.Logic.Masks()
	if leads, ok := s.bitLeads(l, link, inputs); ok && !l.address && link.At == s.Position() {
		return leads
	}
	if u.Divides {
		inputs = u.Operands[:2]
	}
	// An address within the frame has no history.
	inputs = slices.DeleteFunc(slices.Clone(inputs), func(i engine.Input) bool {
		return i.Register == "rbp" && s.hasFramePointer()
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
