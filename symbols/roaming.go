package symbols

import (
	"slices"

	"github.com/ttd/ttd/symbols/internal/debuginfo"
	"github.com/ttd/ttd/symbols/internal/dwarfexpr"
	"github.com/ttd/ttd/symbols/internal/eval"
	"github.com/ttd/ttd/symbols/internal/machine"
	"github.com/ttd/ttd/symbols/internal/types"
	"github.com/ttd/ttd/symbols/internal/value"
	"github.com/ttd/ttd/symbols/spelling"
)

// Roaming is a local variable that lives in registers, or moves between them and the stack, or a part of one.
type Roaming struct {
	cache *Cache
	part  *eval.Roaming
	isGo  bool
}

// Roaming returns the variable, member or element that an expression names, or nil if that is no such thing.
// It may be optimised out in this frame.
func (f *Frame) Roaming(e *Expression) *Roaming {
	cache := f.stack.program.cache
	defer cache.guard(nil)
	scope := f.scope()
	tree, err := e.tree(scope)
	if err != nil {
		return nil
	}
	if part := scope.Roaming(tree.Root); part != nil {
		return &Roaming{cache, part, scope.Language() == debuginfo.Go}
	}
	return nil
}

// Piece is where some bytes of a Roaming are at one instruction.
type Piece struct {
	Offset, Size int
	Kind         PieceKind
	// Register is the number of the general or vector register. At is the distance from where that points for
	// PieceInMemory, and otherwise from its low end.
	Register Register
	At       int64
	Bytes    []byte // of a PieceConstant

	// Of two pieces with the same Rule, the later differs only if something in these has been written.
	Rule            string
	General, Vector uint16 // a bit for each register
	Memory          bool
}

// PieceKind says how a Piece is kept.
type PieceKind uint8

// The kinds of piece.
const (
	PieceComputed PieceKind = iota // the debug information has a formula for it
	PieceConstant
	PieceInRegister
	PieceInVector
	PieceInMemory
)

// At returns where the variable is for a frame that is about to run pc. There are no pieces where it is optimised out.
func (r *Roaming) At(pc uint64) (pieces []Piece) {
	defer r.cache.guard(nil)
	for _, p := range r.part.At(pc) {
		if slices.Contains(r.part.Significant[p.Offset:][:p.Size], true) {
			pieces = append(pieces, exportPiece(p))
		}
	}
	for i := range pieces {
		if r.part.Part.Bits() != 0 { // a bitfield has to be picked out of its bytes
			pieces[i].Kind = PieceComputed
		}
	}
	return pieces
}

func exportPiece(p eval.Piece) Piece {
	out := Piece{Offset: int(p.Offset), Size: int(p.Size), At: int64(p.Skip), Rule: string(p.Code), Memory: p.Memory,
		Vector: uint16(p.Registers >> machine.XMM0)}
	for n, register := range machine.Encoded {
		out.General |= uint16(p.Registers>>register&1) << n
	}
	if p.Registers>>machine.ST0 != 0 { // writes to the x87's registers cannot be told
		out.Rule = ""
	}
	switch o, simple := operandOf(p.Word); {
	case simple:
		out.Kind, out.Register = PieceInRegister, o.Register
		if o.Kind == AtRegister {
			out.Kind, out.At = PieceInMemory, out.At+o.Offset
		}
	case p.Kind == dwarfexpr.InRegister && p.Register >= machine.XMM0 && p.Register < machine.ST0:
		out.Kind, out.Register = PieceInVector, Register(p.Register-machine.XMM0)
	case p.Kind == dwarfexpr.Computed && p.Inputs == dwarfexpr.Inputs{} && p.Skip+p.Size <= uint64(len(p.Bytes)):
		out.Kind, out.Bytes = PieceConstant, p.Bytes[p.Skip:][:p.Size]
	}
	return out
}

// Reading is the bytes of a Roaming at one moment.
type Reading struct {
	Bytes []byte
	// Known is false for bytes that are optimised out, or are padding. It is nil if all of them are.
	Known []bool

	value value.Value
	frame *Frame
	isGo  bool
}

// Significant reports whether a byte of the variable is no padding.
func (r *Roaming) Significant(offset int) bool { return r.part.Significant[offset] }

// Read reads the variable in the machine frame that holds it, or in any call inlined there.
func (r *Roaming) Read(f *Frame) (out Reading) {
	defer r.cache.guard(nil)
	v := r.part.Read(f.scope())
	known := make([]bool, len(v.Data))
	for i := range known {
		known[i] = v.Lost[i] == nil && r.part.Significant[i]
	}
	// Go's strings, slices and interfaces mean nothing in part.
	if !slices.Contains(known, true) || r.isGo && !slices.Equal(known, r.part.Significant) && isGoBuiltin(v.Type) {
		return out
	}
	data := slices.Clone(v.Data)
	if n, err := v.Uint(); v.Bits() != 0 && err == nil { // its neighbours share the bytes
		for i := range data {
			data[i] = byte(n >> (8 * i))
		}
	}
	return Reading{data, known, v, f, r.isGo && slices.Equal(known, r.part.Significant)}
}

func isGoBuiltin(t *types.Type) bool {
	fields := t.Layout().Fields
	return len(fields) > 0 && slices.Contains([]string{"str", "array", "tab", "_type"}, fields[0].Name)
}

// Text shows the value as Value.Text does. The thread must not have moved.
func (r Reading) Text() (text string) {
	if r.Known == nil {
		return "<" + dwarfexpr.ErrOptimisedOut.Error() + ">"
	}
	defer r.frame.stack.program.cache.guard(nil)
	text = unreadable
	if r.isGo && r.frame.golang() != nil {
		if shown, ok := r.frame.golang().Show(r.value); ok {
			return spelling.Escape(shown)
		}
	}
	return spelling.Escape(r.value.Show(value.Style{Shallow: true}))
}

// Formatted is Text in a format that Value.Formatted accepts. With any other, or none, it is Text.
func (r Reading) Formatted(format string) string {
	if r.Known != nil && format != "" {
		if text, err := r.frame.stack.program.cache.nativeValue(r.value, "", "").Formatted(format); err == nil {
			return text
		}
	}
	return r.Text()
}

// FrameRule says that a frame which is about to run pc has its CFA at an offset from where a register points.
func (p *Program) FrameRule(pc uint64) (register Register, offset int64, ok bool) {
	defer p.cache.guard(nil)
	number, offset, ok := eval.FrameRule(p.space, pc)
	return Register(slices.Index(machine.Encoded[:], number)), offset, ok
}

// GoStack is a goroutine's stack, which the runtime moves when it grows or shrinks.
type GoStack struct {
	Goroutine int64
	Range
	// Record is the address of the runtime's record of the goroutine, which it may use again for another.
	// The rest are where that keeps the id and the stack's bounds.
	Record, GoroutineAt, StartAt, EndAt uint64
}

// GoStack returns the stack of the goroutine that the frame belongs to or serves, or nil.
func (f *Frame) GoStack() *GoStack {
	g := f.stack.unwound.G
	if g == nil || g.ID == 0 {
		return nil
	}
	return &GoStack{g.ID, Range{g.Low, g.High}, g.Address, g.IDAt, g.LowAt, g.HighAt}
}
