package x86

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/ttd/ttd/engine/internal/base"
)

// Writes returns the bytes that the instruction at pc will write from this state, as ordered spans that do not touch.
// It calls vectors only for a masked or scattered store. For xsaveopt and xsavec, which may skip
// state that is unchanged or unused, it returns all that they may write.
func (in *Inst) Writes(pc base.Addr, regs *Regs, vectors func() XState) []base.Span {
	rule := in.storeRule()
	if rule == nil {
		return nil
	}
	s, next := in.storeBy(rule), pc+base.Addr(in.Len)
	all := base.Span{Addr: s.Mem.Address(next, regs), Len: uint64(s.Size)}
	switch {
	case s.Kind == ExactStore:
		return []base.Span{all}
	case s.Kind == StringStore:
		return merged([]base.Span{in.Repeated(all, regs)})
	}
	element := cmp.Or(uint64(in.bytesOf(rule.element)), all.Len)
	switch rule.to {
	case toOperand:
		return selected(all, element, vectors().Mask(in.Mask))
	case toSelected:
		return selected(all, element, SignBits(vectors().ZMM(in.VField), int(element)))
	case toRDIBytes:
		if in.Prefix == NoPrefix {
			return selected(all, 1, SignBits(vectors().mmx(in.RMField&7), 1))
		}
		return selected(all, 1, SignBits(vectors().ZMM(in.RMField), 1))
	case toCompressed:
		if in.Mask != 0 {
			all.Len = element * uint64(bits.OnesCount64(vectors().Mask(in.Mask)<<(64-all.Len/element)))
		}
	case toScattered:
		return in.scattered(s, regs, vectors(), vectors().Mask(in.Mask))
	case toOffset:
		all.Addr += base.Addr(in.Imm())
	case toBit:
		all.Addr = in.bitAddress(s.Mem, all.Len, next, regs)
	case toLine:
		all.Addr &^= 63
	case toFXSave:
		all.Len = xmmEnd
	case toXSave:
		return merged(xsaveSpans(all.Addr, regs.Rdx<<32|regs.Rax&math.MaxUint32, in.Op == 0x1c7))
	}
	return merged([]base.Span{all})
}

// bitAddress returns where the word is that a bit offset in a register selects.
func (in *Inst) bitAddress(m Mem, size uint64, next base.Addr, regs *Regs) base.Addr {
	unused := 64 - 8*size
	bit := int64(*regs.At(Reg(in.RegField))<<unused) >> unused
	return m.addressPlus(uint64(bit>>3)&-size, next, regs)
}

// MayHaveWritten returns the bytes that the instruction at pc can have stored without completing, given the state in
// which it was cut short. The rounds of a rep instruction that the registers account for are left out.
func (in *Inst) MayHaveWritten(pc base.Addr, regs *Regs, vectors func() XState) []base.Span {
	rule := in.storeRule()
	if rule == nil {
		return nil
	}
	s := in.storeBy(rule)
	switch {
	case rule.to == toScattered: // it has taken the lanes that it stored out of its mask
		return in.scattered(s, regs, vectors(), math.MaxUint64)
	case s.Kind == StringStore: // fast strings store whole lines, in any order, ahead of the registers
		ahead := *regs
		ahead.Rcx = min(ahead.Rcx, base.PageSize/uint64(s.Size))
		return in.Writes(pc, &ahead, vectors)
	}
	spans := in.Writes(pc, regs, vectors)
	if s.Kind == ExactStore && rule.to != toFrame && spans[0].Addr%base.PageSize+base.Addr(s.Size) <= base.PageSize {
		return nil // a single store to a single page is all or nothing
	}
	return spans
}

// Interruptible reports whether a signal can stop the instruction part way, with its progress kept in registers.
func (in *Inst) Interruptible() bool { return in.IsRep() || in.VSIB }

// Repeated returns all that a string instruction covers, given its first element.
// A count that would run off the address space is cut there.
func (in *Inst) Repeated(first base.Span, regs *Regs) base.Span {
	if !in.IsRep() {
		return first
	}
	count, addr, size := regs.Rcx, uint64(first.Addr), first.Len
	if in.Mem.Addr32 {
		count = uint64(uint32(count))
	}
	if regs.Backwards() {
		length := min(count, min(addr, math.MaxInt64)/size+1) * size
		return base.Span{Addr: first.End() - base.Addr(length), Len: length}
	}
	return base.Span{Addr: first.Addr, Len: min(count, ^addr/size) * size}
}

// SignBits gathers the top bit of each element of a vector.
func SignBits(vector []byte, element int) (mask uint64) {
	for i := range len(vector) / element {
		mask |= uint64(vector[(i+1)*element-1]>>7) << i
	}
	return mask
}

func selected(all base.Span, element, mask uint64) (spans []base.Span) {
	for i := range all.Len / element {
		if mask>>i&1 != 0 {
			spans = append(spans, base.Span{Addr: all.Addr + base.Addr(i*element), Len: element})
		}
	}
	return merged(spans)
}

func (in *Inst) scattered(s Store, regs *Regs, state XState, mask uint64) (spans []base.Span) {
	indexes, indexSize := state.ZMM(in.RMField), 4<<(in.Op&1)
	for i := range in.VectorSize() / max(indexSize, int(s.Size)) {
		if mask>>i&1 == 0 {
			continue
		}
		index := uint64(int32(binary.LittleEndian.Uint32(indexes[i*indexSize:])))
		if indexSize == 8 {
			index = binary.LittleEndian.Uint64(indexes[i*indexSize:])
		}
		spans = append(spans, base.Span{Addr: s.Mem.addressPlus(index<<s.Mem.Shift, 0, regs), Len: uint64(s.Size)})
	}
	return merged(spans)
}

// xsaveSpans lists the parts of the area at addr that hold the requested components.
func xsaveSpans(addr base.Addr, requested uint64, compact bool) (spans []base.Span) {
	add := func(from, to int) { spans = append(spans, base.Between(addr+base.Addr(from), addr+base.Addr(to))) }
	layout := hostLayout()
	requested &= layout.enabled
	if requested&(1<<stateX87) != 0 {
		add(0, mxcsrAt)
		add(stackAt, xmmAt)
	}
	if requested&(1<<stateSSE|1<<stateAVX) != 0 {
		add(mxcsrAt, stackAt)
	}
	if requested&(1<<stateSSE) != 0 {
		add(xmmAt, xmmEnd)
	}
	add(legacySize, legacySize+8)
	if compact {
		add(legacySize+8, legacySize+16)
	}
	packed := headerEnd
	for i, c := range layout.components {
		if c.size == 0 || requested>>i&1 == 0 {
			continue
		}
		if compact {
			if c.aligned {
				packed = (packed + 63) &^ 63
			}
			c.offset, packed = packed, packed+c.size
		}
		if i == statePKRU {
			c.size = 4 // the rest is padding
		}
		add(c.offset, c.offset+c.size)
	}
	return spans
}

// merged sorts spans, joins those that touch and drops empty ones.
func merged(spans []base.Span) (out []base.Span) {
	slices.SortFunc(spans, func(a, b base.Span) int { return cmp.Compare(a.Addr, b.Addr) })
	for _, s := range spans {
		if last := len(out) - 1; last >= 0 && s.Addr <= out[last].End() {
			out[last] = base.Between(out[last].Addr, max(out[last].End(), s.End()))
		} else if s.Len > 0 {
			out = append(out, s)
		}
	}
	return out
}
