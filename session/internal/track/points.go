package track

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/symbols"
)

// instruction is one of the function's, and where the variable is before it runs.
type instruction struct {
	engine.Instruction
	pieces   []symbols.Piece
	disturbs bool // it may write to something that those are made from
	inert    bool // it does nothing that bears on any variable, as padding does not
	stops    bool // the next one does not run after it
}

// point is an instruction before which the variable may be seen to have a new value.
type point struct {
	pc     engine.Addr
	pieces []symbols.Piece
	// The frame's CFA is offset above register there, if framed.
	register symbols.Register
	offset   int64
	framed   bool
}

// slot is bytes of the stack, by their distance from the CFA.
type slot struct {
	offset int64
	size   uint64
}

// survey finds the variable's points, and the slots in which others can reach it while the function makes a call.
func (v *Variable) survey(m inspect.Moment) {
	code := v.decode(m.View())
	leadTo := map[engine.Addr][]*instruction{} // those that lead anywhere are under 0
	for _, in := range code {
		if in.Jump {
			leadTo[in.Target] = append(leadTo[in.Target], in)
		}
	}
	var previous *instruction
	for _, in := range code {
		before := leadTo[in.PC]
		if previous != nil && previous.PC+engine.Addr(previous.Len) == in.PC {
			before = append(slices.Clip(before), previous)
		}
		unsteady := func(from *instruction) bool { return from.disturbs || !sameRules(from.pieces, in.pieces) }
		// What nothing leads to may be where an exception lands.
		entered := len(before) == 0 || uint64(in.PC) == v.call.function.Entry
		p := point{pc: in.PC, pieces: in.pieces}
		p.register, p.offset, p.framed = m.Program().FrameRule(uint64(in.PC))
		if len(in.pieces) > 0 && (entered || slices.ContainsFunc(before, unsteady) || slices.ContainsFunc(leadTo[0], unsteady)) {
			v.points = append(v.points, p)
		}
		if in.Call && p.framed {
			v.slots = p.addSlots(v.slots, v.variable.At(uint64(in.PC)+uint64(in.Len)-1))
		}
		previous = in
		if in.stops || len(before) == 0 && in.inert {
			previous = nil
		}
	}
}

func (p point) addSlots(slots []slot, pieces []symbols.Piece) []slot {
	for _, piece := range pieces {
		s := slot{piece.At - p.offset, uint64(piece.Size)}
		if piece.Kind == symbols.PieceInMemory && piece.Register == p.register && !slices.Contains(slots, s) {
			slots = append(slots, s)
		}
	}
	return slots
}

func sameRules(a, b []symbols.Piece) bool {
	return slices.EqualFunc(a, b, func(a, b symbols.Piece) bool {
		return a.Rule != "" && a.Rule == b.Rule && a.Offset == b.Offset && a.Size == b.Size
	})
}

func (v *Variable) decode(view engine.View) (code []*instruction) {
	const jumpShort, jumpNear = 0xeb, 0xe9
	for _, r := range v.call.function.Ranges {
		all := inspect.Decode(view, engine.Addr(r.Start), engine.Addr(r.End))
		data := make([]byte, r.End-r.Start)
		_, _ = view.ReadMemory(engine.Addr(r.Start), data) // Decode has left out what cannot be read
		// Go's debug information is not true of the code that grows the stack.
		v.growth = inspect.StackGrowth(v.call.function, all)
		for _, decoded := range all {
			own := data[uint64(decoded.PC)-r.Start:]
			general, vector, memory := engine.MayWrite(own)
			in := &instruction{Instruction: decoded, inert: general == 0 && vector == 0 && !memory && !decoded.Jump}
			in.stops = in.Return || in.Jump && (in.Target == 0 || own[0] == jumpShort || own[0] == jumpNear)
			if v.growth == 0 || uint64(in.PC) < v.growth {
				in.pieces = v.variable.At(uint64(in.PC))
			}
			in.disturbs = in.Call || slices.ContainsFunc(in.pieces, func(p symbols.Piece) bool {
				return p.General&general != 0 || uint32(p.Vector)&vector != 0 || p.Memory && memory
			})
			code = append(code, in)
		}
	}
	return code
}

// differences returns conditions of which one holds at the point if the variable is not as it was last read.
func (p point) differences(variable *symbols.Roaming, last *symbols.Reading) (alternatives [][]engine.Comparison) {
	always := [][]engine.Comparison{nil}
	if last == nil {
		return always
	}
	known := make([]bool, len(last.Known))
	for _, piece := range p.pieces {
		was := last.Bytes[piece.Offset:][:piece.Size]
		for i := range piece.Size {
			known[piece.Offset+i] = variable.Significant(piece.Offset + i)
		}
		switch {
		case piece.Kind == symbols.PieceConstant && bytes.Equal(piece.Bytes, was):
		case piece.Kind == symbols.PieceInRegister && piece.At == 0 && piece.Size <= 8 && bits.OnesCount(uint(piece.Size)) == 1:
			alternatives = append(alternatives, differs(engine.Operand{Register: engine.Register(piece.Register)}, was))
		case piece.Kind == symbols.PieceInMemory:
			for at := 0; at < len(was); {
				size := min(8, 1<<(bits.Len(uint(len(was)-at))-1))
				operand := engine.Operand{Register: engine.Register(piece.Register), InMemory: true, Offset: piece.At + int64(at)}
				alternatives, at = append(alternatives, differs(operand, was[at:][:size])), at+size
			}
		default:
			return always
		}
	}
	if !slices.Equal(known, last.Known) {
		return always
	}
	return alternatives
}

func differs(operand engine.Operand, data []byte) []engine.Comparison {
	var word [8]byte
	operand.Size = copy(word[:], data)
	return []engine.Comparison{{Operand: operand, Relation: engine.NotEqual, Constant: binary.LittleEndian.Uint64(word[:])}}
}
