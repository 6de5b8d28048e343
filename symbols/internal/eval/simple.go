package eval

import (
	"debug/dwarf"
	"math/big"
	"strings"

	"github.com/ttd/ttd/symbols/internal/cfi"
	"github.com/ttd/ttd/symbols/internal/debuginfo"
	"github.com/ttd/ttd/symbols/internal/die"
	"github.com/ttd/ttd/symbols/internal/dwarfexpr"
	"github.com/ttd/ttd/symbols/internal/machine"
	"github.com/ttd/ttd/symbols/internal/syntax"
	"github.com/ttd/ttd/symbols/internal/types"
	"github.com/ttd/ttd/symbols/internal/value"
)

// Operand is an object that one machine instruction can reach.
type Operand struct {
	// Value gives the type. If it is InMemory, its Address counts from Register, or from 0 without one.
	value.Value
	Register    machine.Register
	HasRegister bool
}

// Test compares an operand with a constant.
type Test struct {
	Operand  Operand
	Op       string
	Constant uint64
}

var mirrored = map[string]string{"==": "==", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}

// Simple returns a condition as tests that must all hold, if it has that form. The scope must come from AtCode,
// where whatever can be evaluated is the same every time.
func (s *Scope) Simple(node syntax.Node) ([]Test, bool) {
	zero := s.Word(types.Int, 0)
	switch n := node.(type) {
	case *syntax.Unary:
		if n.Op == "!" && s.Language() != debuginfo.Rust {
			return s.test(n.X, "==", zero)
		}
	case *syntax.Binary:
		if n.Op == "&&" {
			left, ok := s.Simple(n.X)
			right, also := s.Simple(n.Y)
			return append(left, right...), ok && also
		} else if mirrored[n.Op] == "" {
			return nil, false
		} else if constant, ok := s.constantOf(n.Y); ok {
			return s.test(n.X, n.Op, constant)
		} else if constant, ok := s.constantOf(n.X); ok {
			return s.test(n.Y, mirrored[n.Op], constant)
		}
	}
	return s.test(node, "!=", zero)
}

func (s *Scope) constantOf(n syntax.Node) (value.Value, bool) {
	if name, ok := n.(*syntax.Name); ok && !s.meansWhatItSeems(name.Text) {
		return value.Value{}, false
	}
	v, err := s.Evaluate(n)
	if err != nil {
		return v, false
	}
	v = Decay(v)
	_, err = v.Int()
	return v, err == nil
}

func (s *Scope) test(n syntax.Node, op string, constant value.Value) ([]Test, bool) {
	o, ok := s.operand(n)
	if !ok || o.Bits() != 0 || !o.Type.IsInteger() && !o.Type.Is(types.Pointer) || types.Raw(o.Size()).Is(types.Bytes) {
		return nil, false
	}
	// The test must mean the same at the operand's own width as after C's conversions.
	common, signed := commonType(o.Value, constant), o.Type.Underlying().Signed
	number, _ := constant.Int()
	number = value.Wrap(number, common.Size()*8, common.Signed)
	if !fits(number, o.Type) || signed && !common.Signed && (op != "==" && op != "!=" || number.Cmp(new(big.Int)) < 0) {
		return nil, false
	}
	return []Test{{o, op, value.Low(number)}}, true
}

func (s *Scope) operand(node syntax.Node) (Operand, bool) {
	switch n := node.(type) {
	case *syntax.Register:
		r, ok := registers[n.Name]
		return Operand{s.Of(r.as, nil), r.number, true}, ok && r.number < machine.RIP && r.offset == 0
	case *syntax.Name:
		if !s.meansWhatItSeems(n.Text) {
			return Operand{}, false
		}
		if o, ok := s.localOperand(s.local(n.Text)); ok {
			return o, true
		}
	case *syntax.Unary:
		if pointer, ok := s.operand(n.X); ok && n.Op == "*" {
			return pointer.target()
		}
	case *syntax.Member:
		if o, ok := s.operand(n.X); ok {
			return o.member(n.Name)
		} else if name, ok := n.X.(*syntax.Name); s.Language() == debuginfo.Go && (!ok || !s.meansWhatItSeems(name.Text)) {
			return Operand{}, false
		}
	case *syntax.Index:
		if o, ok := s.operand(n.X); ok {
			return s.element(o, n.At)
		}
	}
	v, err := s.Evaluate(node)
	return Operand{Value: v}, err == nil && v.Err == nil && v.InMemory
}

// meansWhatItSeems rules out the names that Delve may resolve differently: variables that moved to the heap,
// that are shadowed or not yet declared, or that belong to the function around a loop's body.
func (s *Scope) meansWhatItSeems(name string) bool {
	if s.Language() != debuginfo.Go {
		return true
	}
	row, _ := s.module.Info().RowAt(s.site)
	count := 0
	for _, e := range s.variables() {
		if e.Name() == "&"+name || e.Name() == name && e.Tag() == dwarf.TagVariable && int(e.Find(dwarf.AttrDeclLine).Number) >= row.Line {
			return false
		} else if e.Name() == name {
			count++
		}
	}
	return count == 1 || count == 0 && !strings.Contains(s.Function.Name(), "-range")
}

func (s *Scope) localOperand(e die.Entry) (Operand, bool) {
	if !e.Valid() || s.inPrologue() || s.frameIsGone() {
		return Operand{}, false
	}
	return s.operandAt(s.module.Types().Of(e), s.expression(e.Find(dwarf.AttrLocation)))
}

// operandAt returns the object that a location describes, if that is a general register or a fixed distance from one.
func (s *Scope) operandAt(t *types.Type, location []byte) (Operand, bool) {
	where := dwarfexpr.Classify(location)
	switch where.Kind {
	case dwarfexpr.IsRegister:
		return Operand{s.Of(t, nil), where.Register, true}, where.Register < machine.RIP
	case dwarfexpr.FromFrame, dwarfexpr.IsCFA:
		base := dwarfexpr.Simple{Kind: dwarfexpr.IsCFA}
		if where.Kind == dwarfexpr.FromFrame {
			base = dwarfexpr.Classify(s.frameBase())
		}
		if row := s.module.Frames.At(s.site); base.Kind == dwarfexpr.IsCFA && row != nil && row.CFA.How == cfi.FromRegister {
			base = dwarfexpr.Simple{Kind: dwarfexpr.FromRegister, Register: row.CFA.Register, Offset: row.CFA.Offset}
		} else if base.Kind != dwarfexpr.IsRegister && base.Kind != dwarfexpr.FromRegister {
			return Operand{}, false
		}
		where.Register, where.Offset = base.Register, base.Offset+where.Offset
	case dwarfexpr.NotSimple:
		return Operand{}, false
	}
	return Operand{s.At(t, uint64(where.Offset)), where.Register, true}, where.Register < machine.RIP
}

// target follows a pointer that is in a register.
func (o Operand) target() (Operand, bool) {
	if o.InMemory || !o.Type.Is(types.Pointer) {
		return o, false
	}
	o.Value = o.Process.At(o.Type.Underlying().Elem, 0)
	return o, true
}

func (o Operand) member(name string) (Operand, bool) {
	if !o.InMemory {
		o, _ = o.target()
	}
	if !o.InMemory || o.Container() != nil {
		return o, false
	}
	member, ok := o.Member(name)
	o.Value = member
	return o, ok && member.Err == nil
}

func (s *Scope) element(o Operand, at syntax.Node) (Operand, bool) {
	i, err := s.integer(at)
	if t := o.Type.Underlying(); t.Kind == types.Array && o.InMemory {
		o.Value = o.Element(uint64(i))
		return o, err == nil && i >= 0 && i < t.Count && o.Size() > 0
	}
	o, ok := o.target()
	o.Value = o.Part(o.Type, uint64(i)*o.Size())
	return o, ok && err == nil && o.Type.Underlying().Language != debuginfo.Rust
}
