package term

import (
	"go/token"

	"github.com/ttd/ttd/engine/internal/x86"
	"github.com/ttd/ttd/engine/internal/x86/asm"
)

const (
	rax = x86.RAX
	rcx = x86.RCX
	rdx = x86.RDX
)

// Emitter turns terms that have passed Check into machine code. That loses rax, rdx, the flags and the memory below rsp.
type Emitter struct {
	*asm.Asm
	// Register loads one of the program's general registers into rax. It may lose rdx.
	Register func(x86.Reg)
	// ThreadBase holds the base of fs.
	ThreadBase x86.Mem
	// Faults gains, for each instruction that may fault, the place at which to go on if it does.
	Faults map[uint64]*asm.Label

	noValue *asm.Label
	depth   int32
}

// Value computes a term in rax, or jumps to noValue.
func (e *Emitter) Value(t *Term, noValue *asm.Label) {
	e.noValue = noValue
	e.value(t)
}

// Require goes on if a condition holds, and otherwise jumps.
func (e *Emitter) Require(t *Term, otherwise *asm.Label) {
	if t != nil {
		e.noValue = otherwise
		e.jumpIf(t, false, otherwise)
	}
}

// temporary is a word that the terms being computed further up do not use. rsp stands still, so a failure can jump out.
func (e *Emitter) temporary() x86.Mem { return asm.At(x86.RSP, -8*(e.depth+1)) }

func (e *Emitter) value(t *Term) {
	switch t.Kind {
	case Constant:
		e.MovImm(rax, t.Number)
	case Register:
		e.Register(x86.Reg(t.Number))
	case Vector:
		e.MovFromVector(rax, uint8(t.Number))
	case ThreadBase:
		e.Load(rax, e.ThreadBase)
	case Load:
		e.value(t.X)
		e.DoImm(asm.Cmp, rax, nullPage)
		e.GotoIf(x86.Below, e.noValue)
		e.Faults[e.Here()] = e.noValue
		e.LoadSized(rax, asm.At(rax, 0), t.Size, t.Signed)
	case Extend:
		e.value(t.X)
		e.Extend(rax, t.Size, t.Signed)
	case Binary:
		e.binary(t)
	}
}

func (e *Emitter) binary(t *Term) {
	if emit := operators[t.Op].emit; emit != nil {
		e.operands(t)
		emit(e, t)
		return
	}
	var no asm.Label
	e.jumpIf(t, false, &no)
	e.MovImm(rax, 1)
	done := e.Skip()
	e.Bind(&no)
	e.MovImm(rax, 0)
	e.Land(done)
}

// operands computes X in rax and Y in rdx.
func (e *Emitter) operands(t *Term) {
	e.value(t.X)
	if t.Y.Kind == Constant {
		e.MovImm(rdx, t.Y.Number)
		return
	}
	e.Store(e.temporary(), rax)
	e.depth++
	e.value(t.Y)
	e.depth--
	e.Mov(rdx, rax)
	e.Load(rax, e.temporary())
}

// jumpIf jumps if a term's truth is as given.
func (e *Emitter) jumpIf(t *Term, wanted bool, to *asm.Label) {
	holds := x86.NotEqual
	switch {
	case t.Kind != Binary || operators[t.Op].emit != nil:
		e.value(t)
		e.Test(rax, rax)
	case t.Op == token.LAND || t.Op == token.LOR:
		decisive, past := t.Op == token.LOR, new(asm.Label)
		if decisive == wanted {
			e.jumpIf(t.X, decisive, to)
		} else {
			e.jumpIf(t.X, decisive, past)
		}
		e.jumpIf(t.Y, wanted, to)
		e.Bind(past)
		return
	default:
		e.operands(t)
		e.Do(asm.Cmp, rax, rdx)
		holds = operators[t.Op].holds[truth(t.Signed)]
	}
	if !wanted {
		holds ^= 1 // the encoding pairs each condition with its opposite
	}
	e.GotoIf(holds, to)
}

func (e *Emitter) shift(t *Term) {
	e.Store(e.temporary(), rcx)
	e.Mov(rcx, rdx)
	if t.Op == token.SHL {
		e.ShiftLeftByCL(rax)
	} else {
		e.ShiftRightByCL(rax, t.Signed)
	}
	e.Load(rcx, e.temporary())
}

func (e *Emitter) divide(t *Term) {
	e.Test(rdx, rdx)
	e.GotoIf(x86.Equal, e.noValue)
	if t.Signed { // the least number over -1 would trap
		e.DoImm(asm.Cmp, rdx, -1)
		other := e.SkipIf(x86.NotEqual)
		e.Neg(rax)
		e.Neg(rdx)
		e.Land(other)
	}
	e.Store(e.temporary(), rdx)
	e.Divide(e.temporary(), t.Signed)
	if t.Op == token.REM {
		e.Mov(rax, rdx)
	}
}
