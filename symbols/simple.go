package symbols

import (
	"slices"

	"github.com/ttd/ttd/symbols/internal/eval"
	"github.com/ttd/ttd/symbols/internal/machine"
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
// or false if it has no such form.
func (p *Program) Simple(pc uint64, e *Expression) ([]Comparison, bool) {
	defer p.cache.guard(nil)
	scope := eval.AtCode(p.space, pc)
	tree, err := e.tree(scope)
	if err != nil {
		return nil, false
	}
	tests, ok := scope.Simple(tree.Root)
	if !ok {
		return nil, false
	}
	comparisons := make([]Comparison, len(tests))
	for i, t := range tests {
		comparisons[i] = Comparison{exportOperand(t.Operand), relations[t.Op], t.Constant}
	}
	return comparisons, true
}

var relations = map[string]Relation{"==": Equal, "!=": NotEqual, "<": Less, "<=": LessOrEqual, ">": Greater, ">=": GreaterOrEqual}

func exportOperand(o eval.Operand) Operand {
	out := Operand{Offset: int64(o.Address), Size: int(o.Size()), Signed: o.Type.Underlying().Signed}
	if o.HasRegister {
		out.Kind, out.Register = InRegister, Register(slices.Index(machine.Encoded[:], o.Register))
		if o.InMemory {
			out.Kind = AtRegister
		}
	}
	return out
}
