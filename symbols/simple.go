package symbols

import (
	"go/token"

	"github.com/ttd/ttd/symbols/internal/formula"
)

// Comparison is a test of one integer against a constant.
type Comparison struct {
	Operand  Operand
	Relation Relation
	// Constant is within the operand's range, and extended to 64 bits as the operand is.
	Constant uint64
}

// Relation is how an operand must compare with a constant.
type Relation uint8

// The relations.
const (
	Equal Relation = iota
	NotEqual
	Less
	LessOrEqual
	Greater
	GreaterOrEqual
)

// OperandKind says where an Operand is.
type OperandKind uint8

// The kinds of operand.
const (
	AtAddress  OperandKind = iota // in memory at Offset
	InRegister                    // in the low bytes of Register
	AtRegister                    // in memory at Register + Offset
)

// Operand is an integer or pointer of 1, 2, 4 or 8 bytes.
type Operand struct {
	Kind     OperandKind
	Register Register
	Offset   int64
	Size     int
	Signed   bool
}

// Simple returns a condition as comparisons that must all hold, for a thread about to execute pc,
// or false if it has no such form. Compile takes many more.
func (p *Program) Simple(pc uint64, e *Expression) ([]Comparison, bool) {
	if f := p.Compile(pc, 0, e); f != nil {
		return comparisons(f)
	}
	return nil, false
}

// relations gives each operator's relation, and the one that holds with the operands swapped.
var relations = map[token.Token][2]Relation{
	token.EQL: {Equal, Equal}, token.NEQ: {NotEqual, NotEqual}, token.LSS: {Less, Greater},
	token.LEQ: {LessOrEqual, GreaterOrEqual}, token.GTR: {Greater, Less}, token.GEQ: {GreaterOrEqual, LessOrEqual},
}

func comparisons(f *Formula) ([]Comparison, bool) {
	if f.Op == token.LAND {
		left, ok := comparisons(f.X)
		right, also := comparisons(f.Y)
		return append(left, right...), ok && also
	}
	relation, ok := relations[f.Op]
	if !ok {
		return nil, false
	}
	x, constant := f.X, f.Y
	if x.Kind == formula.Constant {
		x, constant, relation[0] = f.Y, f.X, relation[1]
	}
	o, ok := operandOf(x)
	if !ok || constant.Kind != formula.Constant || constant.Extend(o.Size, o.Signed).Number != constant.Number {
		return nil, false
	}
	sameOrder := o.Signed == f.Signed || !o.Signed && o.Size < 8 || relation[0] <= NotEqual
	return []Comparison{{o, relation[0], constant.Number}}, sameOrder
}

func operandOf(f *Formula) (Operand, bool) {
	if f == nil || f.Kind != formula.Extend && f.Kind != formula.Load {
		return Operand{}, false
	}
	o, base := Operand{Kind: AtRegister, Size: f.Size, Signed: f.Signed}, f.X
	switch {
	case f.Kind == formula.Extend:
		o.Kind = InRegister
	case base.Kind == formula.Constant:
		o.Kind, o.Offset = AtAddress, int64(base.Number)
		return o, true
	case base.Op == token.ADD && base.Y.Kind == formula.Constant:
		o.Offset, base = int64(base.Y.Number), base.X
	}
	for base.Kind == formula.Extend && base.Size == 8 {
		base = base.X
	}
	o.Register = Register(base.Number)
	return o, base.Kind == formula.Register
}
