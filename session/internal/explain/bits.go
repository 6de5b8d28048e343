package explain

import (
	"math/bits"
	"slices"

	"github.com/ttd/ttd/engine"
)

// Bit-fields share their bytes, and a store to one reads and writes back the others. So a lead knows which of its bits matter.

// allBits returns those that matter of a lead's value.
func (l *lead) allBits() uint64 {
	if l.bits != 0 {
		return l.bits
	}
	return ^uint64(0) >> (64 - 8*min(l.Size, 8))
}

// bitLeads returns the leads for the operands of a link's logic that bear on a lead's bits. It reports false for other arithmetic.
func (s *scene) bitLeads(l lead, link engine.Link, inputs []engine.Input) ([]lead, bool) {
	if len(inputs) == 0 || slices.ContainsFunc(inputs, func(i engine.Input) bool { return i.Value == nil }) {
		return nil, false
	}
	// The first operand is also the result, of which the lead may be a later part.
	offset := link.Offset - inputs[0].Offset
	if link.Stored.Len > 0 {
		offset = uint64(link.Stored.Addr - inputs[0].Memory.Addr)
	}
	logic, inField := s.usage().Logic, slices.ContainsFunc(s.line().mentions(), isBitField)
	var kept []engine.Input
	var masks []uint64
	for n, input := range inputs {
		used, ok := logic.Used(l.allBits()<<(8*offset), word(input), word(inputs[len(inputs)-1-n]), input.Size)
		if !ok {
			return nil, false
		} else if used == 0 {
			continue
		} else if inField { // its other bytes have other histories
			input, used = narrowed(input, used)
		}
		kept, masks = append(kept, input), append(masks, used)
	}
	leads := s.leads(l, kept...)
	for i := range leads {
		leads[i].bits = masks[slices.IndexFunc(kept, func(k engine.Input) bool { return isSame(k, leads[i].Input) })]
	}
	return leads, true
}

func isSame(a, b engine.Input) bool {
	return a.Register == b.Register && a.Offset == b.Offset && a.Memory == b.Memory
}

// narrowed returns the bytes of an input that hold some bits, and those bits as they lie there.
func narrowed(input engine.Input, mask uint64) (engine.Input, uint64) {
	first, end := uint64(bits.TrailingZeros64(mask)/8), uint64(bits.Len64(mask)+7)/8
	input.Value, input.Size = input.Value[first:end], end-first
	if input.Register == "" {
		input.Memory = engine.Span{Addr: input.Memory.Addr + engine.Addr(first), Len: input.Size}
	} else {
		input.Offset += first
	}
	return input, mask >> (8 * first)
}

func isBitField(m mention) bool {
	_, fillsItsBytes := m.value.Integer()
	_, err := m.value.Uint()
	return m.whole && m.span.Len > 0 && err == nil && !fillsItsBytes && !isFloat(m.value) && m.value.Len() == 0
}

// nameField gives an access the name and the value of the bit-field on the scene's line that has its lead's bits.
// It reports false if the line's bit-fields in those bytes are all others.
func (s *scene) nameField(a *access) (isFollowed bool) {
	isFollowed = true
	for _, m := range s.line().mentions() {
		if !isBitField(m) || !m.span.Overlaps(a.span) {
			continue
		}
		value := word(a.lead.Input)
		if text := s.fieldText(m, a.span, value); text == s.fieldText(m, a.span, value^a.lead.allBits()) {
			isFollowed = false
			continue
		} else if a.span.Intersect(m.span) == m.span && a.span.Len <= a.lead.Size && value>>(8*a.span.Len) == 0 {
			a.field = text
		}
		a.name, a.alias, a.inPart = m.text, m.text, a.field == ""
		return true
	}
	return isFollowed
}

// fieldText shows a bit-field as it would be with a value in some bytes.
func (s *scene) fieldText(m mention, span engine.Span, value uint64) string {
	input, _ := s.inputAt(m.span) // it has been evaluated
	for i := range input.Value {
		if addr := m.span.Addr + engine.Addr(i); span.Contains(addr) {
			input.Value[i] = byte(value >> (8 * (addr - span.Addr)))
		}
	}
	return m.value.Format(input.Value)
}
