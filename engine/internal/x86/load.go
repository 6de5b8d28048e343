package x86

import (
	"cmp"
	"math"
	"math/bits"

	"github.com/ttd/ttd/engine/internal/base"
)

// LoadKind says how exactly a Load describes what an instruction reads.
type LoadKind uint8

// The kinds of load.
const (
	NoLoad      LoadKind = iota
	ExactLoad            // it always reads all Size bytes at Mem, and nothing else
	BoundedLoad          // it reads some of the Size bytes at Mem: masked loads, xrstor
	StringLoad           // rep movs or lods: rcx elements of Size bytes from Mem, up or down
	WildLoad             // only Inst.Reads can tell: gathers, cmps, rep scas, xlat, bt with a register offset
)

// Load describes the memory that an instruction reads, in terms of the registers before it.
type Load struct {
	Kind LoadKind
	Size uint32
	Mem  Mem
}

// Loads describes the memory that the instruction reads.
func (in *Inst) Loads() Load {
	if rule := in.loadRule(); rule != nil {
		return in.loadBy(rule)
	}
	return Load{}
}

func (in *Inst) loadRule() *storeRule {
	switch rule := in.ruleIn(&loadRulesByOp); {
	case rule != nil && rule.to == toNothing:
		return nil
	case rule == nil && in.HasMem && in.storeRule() == nil:
		return &wholeVector
	default:
		return rule
	}
}

func (in *Inst) loadBy(r *storeRule) Load {
	size := in.bytesOf(r.size)
	if in.Broadcast {
		size = in.bytesOf(cmp.Or(r.element, quadOrDword))
	}
	l := Load{ExactLoad, uint32(size), in.ScaledMem(size)}
	switch r.to {
	case toOperand:
		if in.Mask != 0 {
			l.Kind = BoundedLoad
		}
	case toStack:
		l.Mem = Mem{Base: RSP, Index: NoReg}
	case toFrame:
		l.Mem = Mem{Base: RBP, Index: NoReg}
	case toSource:
		l.Mem = in.Implicit(RSI)
		if in.IsRep() {
			l.Kind = StringLoad
		}
	case toString:
		l.Mem = Mem{Base: RDI, Index: NoReg, Addr32: in.Mem.Addr32}
		if in.IsRep() {
			l.Kind = WildLoad
		}
	case toBothStrings:
		l.Kind, l.Mem = WildLoad, in.Implicit(RSI)
	case toTable:
		l.Kind, l.Mem = WildLoad, in.Implicit(RBX)
	case toOffset:
		l.Mem.Disp = int32(in.Imm())
		if int64(l.Mem.Disp) != in.Imm() {
			l.Kind, l.Mem.Disp = WildLoad, 0
		}
	case toSelected:
		l.Kind = BoundedLoad
	case toCompressed:
		l.Kind, l.Mem = BoundedLoad, in.ScaledMem(in.bytesOf(r.element))
	case toFXSave:
		l.Kind, l.Size = BoundedLoad, legacySize
	case toXSave:
		l.Kind, l.Size = BoundedLoad, uint32(XStateSize())
	case toBit, toScattered:
		l.Kind = WildLoad
	}
	return l
}

// Reads returns the bytes that the instruction at pc reads from this state, as Writes does those that it writes.
// A repeated comparison counts as running until rcx is used up: give it the rounds that it made.
func (in *Inst) Reads(pc base.Addr, regs *Regs, vectors func() XState) []base.Span {
	rule := in.loadRule()
	if rule == nil {
		return nil
	}
	l, next := in.loadBy(rule), pc+base.Addr(in.Len)
	all := base.Span{Addr: l.Mem.Address(next, regs), Len: uint64(l.Size)}
	if l.Kind == ExactLoad {
		return []base.Span{all}
	}
	element := uint64(in.bytesOf(rule.element))
	switch rule.to {
	case toOperand:
		if element > 0 && !in.Broadcast {
			return selected(all, element, vectors().Mask(in.Mask))
		}
	case toSelected:
		return selected(all, element, SignBits(vectors().ZMM(in.VField), int(element)))
	case toCompressed:
		if in.Mask != 0 {
			all.Len = element * uint64(bits.OnesCount64(vectors().Mask(in.Mask)<<(64-all.Len/element)))
		}
	case toScattered:
		mask := SignBits(vectors().ZMM(in.VField), int(l.Size))
		if in.Scheme == EVEX {
			mask = vectors().Mask(in.Mask)
		}
		return in.scattered(Store{Size: l.Size, Mem: l.Mem}, regs, vectors(), mask)
	case toSource, toString:
		all = in.Repeated(all, regs)
	case toBothStrings:
		other := base.Span{Addr: Mem{Base: RDI, Index: NoReg, Addr32: in.Mem.Addr32}.Address(next, regs), Len: all.Len}
		return merged([]base.Span{in.Repeated(all, regs), in.Repeated(other, regs)})
	case toTable:
		all.Addr = l.Mem.addressPlus(regs.Rax&math.MaxUint8, next, regs)
	case toOffset:
		all.Addr += base.Addr(in.Imm())
	case toBit:
		all.Addr = in.bitAddress(l.Mem, all.Len, next, regs)
	case toFXSave:
		all.Len = xmmEnd
	case toXSave:
		return merged(xsaveSpans(all.Addr, regs.Rdx<<32|regs.Rax&math.MaxUint32, false))
	}
	return merged([]base.Span{all})
}
