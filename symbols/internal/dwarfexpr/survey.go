package dwarfexpr

import (
	"github.com/ttd/ttd/symbols/internal/die"
	"github.com/ttd/ttd/symbols/internal/machine"
)

// Inputs is what a piece may be made from. Bit n of Registers stands for the register that DWARF numbers n.
type Inputs struct {
	Registers uint64
	Memory    bool
	Entry     bool // what a register held when the function was entered
}

// Outline is what can be told of a piece without running the program.
type Outline struct {
	Piece
	Inputs
	Code []byte // the operations that describe this piece alone
}

// Survey outlines the pieces of a location. A Computed one with no Inputs has its Bytes.
func Survey(code []byte, bias uint64, unit *die.Unit) []Outline {
	var inputs Inputs
	c := &Context{Memory: spy{&inputs}, Registers: new(machine.Registers), Bias: bias, CFA: 1, Unit: unit}
	for n := range machine.RIP + 1 {
		c.Registers.Set(n, 1)
	}
	c.FrameBase = func() (uint64, error) { inputs.Memory = true; return 1, nil }
	anything := item{low: 1, baseType: baseType{bits: maxBits}}.bytes()
	c.OtherRegister = func(machine.Register) ([]byte, error) { return anything, nil }
	c.Argument = func(Argument) ([]byte, error) { inputs.Entry = true; return anything, nil }
	r, start := c.newRun(code, nil), 0
	var all []Outline
	note := func(end int) {
		p := r.pieces[len(all)]
		inputs.Registers |= r.read
		switch {
		case p.Kind == Implicit:
			p.Kind = Missing
		case p.Kind == InMemory:
			inputs.Memory = true
		case p.Kind == InRegister:
			inputs.Registers |= 1 << p.Register
		}
		all = append(all, Outline{p, inputs, code[start:end]})
		inputs, r.read, start = Inputs{}, 0, int(r.code.Pos)
	}
	for r.code.More() {
		at := int(r.code.Pos)
		op := r.code.Byte()
		if op == opBranch || op == opSkip { // the other way may read anything, and may not end
			return []Outline{{Piece{Kind: Computed}, Inputs{Registers: ^uint64(0), Memory: true}, code}}
		}
		if !r.execute(op) || r.code.Bad {
			return nil
		}
		if len(r.pieces) > len(all) {
			note(at)
		}
	}
	if len(all) == 0 {
		r.endPiece(0, 0)
		note(len(code))
	}
	return all
}

// spy is memory that notes that it has been read.
type spy struct{ inputs *Inputs }

func (s spy) ReadMemory(_ uint64, p []byte) (int, error) {
	s.inputs.Memory = true
	return len(p), nil
}
