package origin

import (
	"slices"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/probe"
	"github.com/ttd/ttd/engine/internal/x86"
	"github.com/ttd/ttd/engine/internal/x86/dataflow"
)

// Usage is what one instruction is about to use. Its inputs in vector registers have no Value.
type Usage struct {
	Addresses []Address
	Target    *Input  // where an indirect jump, an indirect call or a return takes its destination from
	Operands  []Input // of scalar arithmetic or a comparison
	Divides   bool    // by the second operand
	Logic     dataflow.Logic
	SetsFlags bool
	// ReadsFlags marks an instruction that makes a value of the flags alone.
	ReadsFlags bool
}

// Address is a memory operand, and the registers that it is made of. Either may be nil.
type Address struct {
	Addr        base.Addr
	Base, Index *Input
}

// UsageAt describes the running thread's next instruction, if there is one.
func UsageAt(view probe.View) (u Usage, ok bool) {
	regs, err := view.Registers(view.Current().TID)
	var in x86.Inst
	n, _ := view.ReadMemory(base.Addr(regs.Rip), in.Bytes[:]) // what is missing does not decode
	if code := in.Bytes; err != nil || x86.Decode(code[:n], &in) != nil {
		return u, false
	}
	state := dataflow.State{PC: base.Addr(regs.Rip), Regs: &regs, Vectors: x86.InitialXState, Memory: view}
	read := func(from dataflow.Input) *Input {
		input, _ := inputOf(from, state) // memory that is not there has no value
		if from.Space == dataflow.Vector {
			input.Value = inVector(view, input)
		}
		return &input
	}
	register := func(r x86.Reg) *Input {
		if r == x86.NoReg {
			return nil
		}
		return read(dataflow.Input{Place: dataflow.InRegister(r, 8)})
	}
	u = Usage{Divides: dataflow.Divides(&in), Logic: dataflow.LogicOf(&in), SetsFlags: dataflow.SetsFlags(&in), ReadsFlags: dataflow.ReadsFlags(&in)}
	for _, a := range dataflow.Accesses(&in, state) {
		u.Addresses = append(u.Addresses, Address{a.Addr, register(a.Base), register(a.Index)})
	}
	if place, ok := dataflow.Target(&in, state); ok {
		u.Target = read(dataflow.Input{Place: place})
	}
	for _, from := range dataflow.Operands(&in, state) {
		u.Operands = append(u.Operands, *read(from))
	}
	return u, true
}

// inVector reads an input from the running thread's vector registers, or returns nil.
func inVector(view probe.View, input Input) []byte {
	all, _ := view.Vectors(view.Current().TID) // without them it has no value
	if n := slices.IndexFunc(all, func(v x86.Vector) bool { return v.Name == input.Register }); n >= 0 {
		return all[n].Bytes[input.Offset:][:input.Size]
	}
	return nil
}
