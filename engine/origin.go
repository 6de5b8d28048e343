package engine

import (
	"context"
	"fmt"

	"github.com/ttd/ttd/engine/internal/origin"
	"github.com/ttd/ttd/engine/internal/x86"
	"github.com/ttd/ttd/engine/internal/x86/dataflow"
)

// The answer to where a value came from.
type (
	Origin = origin.Origin
	Link   = origin.Link
	Ending = origin.Ending
	Input  = origin.Input
)

// The ways in which an Origin ends.
const (
	Computed    = origin.Computed
	Constant    = origin.Constant
	CameIn      = origin.CameIn
	NotModelled = origin.NotModelled
	Assembled   = origin.Assembled
	FromStart   = origin.FromStart
	TooLong     = origin.TooLong
)

// Place is where a value is: in Memory, unless Register is set.
type Place struct {
	Memory   Span
	Register string // a general or vector register, or a part that has a name: rax, r8d, ah, xmm0, zmm31
	// Offset and Size choose some bytes of Register, unless Size is zero.
	Offset, Size uint64
}

// Origin follows the value that a place holds at the cursor back through its copies, and does not move.
// tid says whose register is meant.
func (p *Replayer) Origin(ctx context.Context, tid TID, place Place) (Origin, error) {
	return p.OriginUntil(ctx, tid, place, nil)
}

// OriginUntil is Origin, but shows enough the chain as it grows, and ends with TooLong once that returns true,
// or a link takes too long to find. It lists each time that a copy was made.
func (p *Replayer) OriginUntil(ctx context.Context, tid TID, place Place, enough func([]Link) bool) (Origin, error) {
	if p.err != nil {
		return Origin{}, p.err
	}
	if place.Register == "" {
		return origin.Of(ctx, p.timeline, tid, dataflow.InMemory(place.Memory), enough)
	}
	register, ok := registerNamed(place.Register)
	if !ok {
		return Origin{}, fmt.Errorf("cannot follow $%s: only general and vector registers are followed", place.Register)
	}
	if place.Size != 0 {
		if place.Offset >= register.Len || place.Size > register.Len-place.Offset {
			return Origin{}, fmt.Errorf("$%s has only %d bytes", place.Register, register.Len)
		}
		register.At, register.Len = register.At+place.Offset, place.Size
	}
	return origin.Of(ctx, p.timeline, tid, register, enough)
}

// FaultOrigin does the same for the bad address of the fault at the cursor: the base register of the access, or the
// target of a jump, call or return. The first link is the instruction that used the address.
func (p *Replayer) FaultOrigin(ctx context.Context) (Origin, error) {
	if p.err != nil {
		return Origin{}, p.err
	}
	return origin.OfFault(ctx, p.timeline)
}

// Usage is what one instruction is about to use: its addresses and operands, with their values.
type Usage = origin.Usage

// AddressUse is a memory operand of a Usage.
type AddressUse = origin.Address

// UsageAt describes the running thread's next instruction. It reports false if there is none at the pc.
func UsageAt(view View) (Usage, bool) { return origin.UsageAt(view) }

func registerNamed(name string) (dataflow.Place, bool) {
	for r := range x86.NoReg {
		for size := 1; size <= 8; size *= 2 {
			if name == r.Name(size) {
				return dataflow.InRegister(r, size), true
			}
		}
		if r < x86.RSP && name == r.Name(1)[:1]+"h" {
			return dataflow.Place{Space: dataflow.General, Reg: uint8(r), At: 1, Len: 1}, true
		}
	}
	for n := range uint8(32) {
		for i, letter := range "xyz" {
			if name == fmt.Sprintf("%cmm%d", letter, n) {
				return dataflow.InVector(n, 16<<i), true
			}
		}
	}
	return dataflow.Place{}, false
}
