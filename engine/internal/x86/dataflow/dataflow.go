// Package dataflow says what one instruction writes, and where each written byte comes from.
//
// It follows the general registers, the vector registers and memory. Flags and the x87, MMX and mask registers are not
// places: a value that comes out of one of them is NotModelled. Nothing is guessed. An instruction without a model is
// said to write everything that it might.
package dataflow

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/x86"
)

// Space is a kind of storage.
type Space uint8

// The spaces.
const (
	Memory  Space = iota
	General       // 16 registers of 8 bytes
	Vector        // 32 registers of 64 bytes
)

// Place is a range of bytes in memory or in one register.
type Place struct {
	Space Space
	Reg   uint8
	At    uint64 // an address, or an offset in the register
	Len   uint64
}

// InMemory returns the place of a span.
func InMemory(s base.Span) Place { return Place{Memory, 0, uint64(s.Addr), s.Len} }

// InRegister returns the low bytes of a general register.
func InRegister(r x86.Reg, size int) Place { return Place{General, uint8(r), 0, uint64(size)} }

// InVector returns the low bytes of a vector register.
func InVector(n uint8, size int) Place { return Place{Vector, n, 0, uint64(size)} }

// Span returns the span of a place in memory.
func (p Place) Span() base.Span { return base.Span{Addr: base.Addr(p.At), Len: p.Len} }

// part returns the bytes from an offset within the place.
func (p Place) part(offset, length uint64) Place { return Place{p.Space, p.Reg, p.At + offset, length} }

func (p Place) intersect(o Place) Place {
	if p.Space != o.Space || p.Reg != o.Reg {
		return Place{}
	}
	s := p.Span().Intersect(o.Span())
	return Place{p.Space, p.Reg, uint64(s.Addr), s.Len}
}

// String gives forms such as 0x1000:8, eax, rax[1:2] and xmm3[0:8].
func (p Place) String() string {
	name := x86.Reg(p.Reg).Name(8)
	switch end := p.At + p.Len; {
	case p.Space == Memory:
		return fmt.Sprintf("%#x:%d", p.At, p.Len)
	case p.Space == Vector:
		name = fmt.Sprintf("%cmm%d", "xyzz"[min((end-1)/16, 3)], p.Reg)
	case p.At == 0 && p.Len&(p.Len-1) == 0:
		return x86.Reg(p.Reg).Name(int(p.Len))
	}
	return fmt.Sprintf("%s[%d:%d]", name, p.At, p.At+p.Len)
}

// How says where written bytes come from.
type How uint8

// The sources.
const (
	NotModelled How = iota // unknown, and the bytes may not even be written
	Copied                 // from Write.From, as it was before the instruction
	Extended               // the zero or sign bits that fill a register around the value put in it
	Constant               // the instruction itself holds the value; a return address too
	Computed
	Outside // the result of a system call or of an x86.Query
)

// String returns the name in lower case.
func (h How) String() string {
	return [...]string{"not modelled", "copied", "extended", "constant", "computed", "outside"}[h]
}

// Write is a range of written bytes with one source.
type Write struct {
	To   Place
	How  How
	From Place // if Copied. Where it is shorter than To, it is repeated.
}

// State is the machine before an instruction.
type State struct {
	PC      base.Addr
	Regs    *x86.Regs
	Vectors func() x86.XState // called only for masks, pshufb and the like
	Memory  base.Memory       // read only where memory decides what happens, as in cmpxchg; may be nil
}

// Effect is all that an instruction writes if it does not fault. No two writes overlap.
// Register bytes that an instruction merely keeps, as in a cmov that does not move, are not written.
// What the kernel does in a system call, beyond rax, rcx and r11, is not included.
type Effect []Write

// Analyze returns the effect of running the instruction from a state.
func Analyze(in *x86.Inst, state State) Effect {
	s := &step{Inst: in, State: state}
	switch {
	case in.Flow == x86.Query:
		s.query()
	case in.Flow == x86.Unsupported:
		s.anything()
	case in.Scheme == x86.Legacy && int(in.Op) < len(integerModels) && integerModels[in.Op] != nil:
		integerModels[in.Op](s)
	default:
		s.vector()
	}
	if !slices.ContainsFunc(s.effect, func(w Write) bool { return w.To.Space == Memory }) {
		s.stores(NotModelled)
	}
	return s.effect
}

// Sources returns the writes to a place, cut to fit it and in order of address. Bytes that none covers keep their value.
func (e Effect) Sources(p Place) (writes []Write) {
	for _, w := range e {
		to := w.To.intersect(p)
		if to.Len == 0 {
			continue
		}
		if w.How != Copied {
			writes = append(writes, Write{To: to, How: w.How})
			continue
		}
		offset := (to.At - w.To.At) % w.From.Len
		if head := w.From.Len - offset; offset != 0 && head < to.Len { // it starts in the middle of a repetition
			writes = append(writes, Write{to.part(0, head), Copied, w.From.part(offset, head)})
			to, offset = to.part(head, to.Len-head), 0
		}
		writes = append(writes, Write{to, Copied, w.From.part(offset, min(to.Len, w.From.Len))})
	}
	slices.SortFunc(writes, func(a, b Write) int { return cmp.Compare(a.To.At, b.To.At) })
	return writes
}
