package explain

import (
	"slices"
	"strings"

	"github.com/ttd/ttd/engine"
)

// lead is a value to follow back from just before the instruction that uses it.
type lead struct {
	engine.Input
	notation notation
	bits     uint64 // those of the value that matter, or 0 for all
	at       engine.Position
	tid      engine.TID
	path     []Step // from the failure to here
	chain    int    // which search for an origin has followed it
	distance distance
	copies   distance // how many of a function's own variables it has passed through
	address  bool     // it is a bad address, or what one was made from
	sound    bool     // it points to memory, and nothing is known against it
	masked   bool     // some of its bits may not have mattered
	aside    bool     // the failure did not turn on it directly
	library  uint64   // if a library uses it, where the call from own code returns to
	forked   bool     // other values mattered too
	isStored bool     // it is followed from where it lies, and not from an instruction that loads it
	direct   bool     // the failure itself used it
}

// leads returns the leads for some inputs of the scene's instruction. The stack pointer is never one.
func (s *scene) leads(from lead, inputs ...engine.Input) (all []lead) {
	for _, input := range inputs {
		if input.Register == "rsp" || input.Register == "" && !s.isMapped(input.Memory.Addr) {
			continue
		}
		next := from
		next.Input, next.at, next.tid, next.distance = input, s.Position(), s.site.At.TID, from.distance+toOperand
		next.notation, next.bits = s.notationFor(input), 0
		if u := s.usage(); len(u.Operands) == 1 && isSame(u.Operands[0], input) {
			next.bits = u.Logic.Tested()
		}
		next.library, next.direct, next.isStored, next.copies = s.foreignCall(), false, false, 0
		next.sound = !from.address && len(input.Value) == 8 && s.isMapped(engine.Addr(word(input)))
		all = append(all, next)
	}
	for i := 0; len(all) > 1 && i < len(all); i++ {
		all[i].forked = true
		all[i].distance += toOneOfSeveral
		if all[i].sound && slices.ContainsFunc(all, func(l lead) bool { return !l.sound && word(l.Input) != 0 }) {
			all[i].distance += toBase
		}
	}
	return all
}

// besides returns what leads start from that branch off at some distance, and on which the failure turned only in part.
func (l *lead) besides(further distance) lead {
	return lead{path: l.path, distance: l.distance + further, aside: true, forked: true}
}

// inputOf returns a number or pointer that the scene's line names in memory. Of a slice it is the length.
func (s *scene) inputOf(m mention) (engine.Input, bool) {
	span := m.span
	if strings.HasPrefix(m.value.Type, "[]") && span.Len > 0 {
		span = engine.Span{Addr: span.Addr + 8, Len: 8}
	} else if _, isNumber := m.value.Integer(); !isNumber || span.Len == 0 || span.Len > 8 {
		return engine.Input{}, false
	}
	return s.inputAt(span)
}

func (s *scene) inputAt(span engine.Span) (engine.Input, bool) {
	value := make([]byte, span.Len)
	_, err := s.View().ReadMemory(span.Addr, value)
	return engine.Input{Memory: span, Size: span.Len, Value: value}, err == nil
}
