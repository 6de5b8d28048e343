package dwarfexpr

import (
	"github.com/ttd/ttd/symbols/internal/die"
	"github.com/ttd/ttd/symbols/internal/machine"
	"github.com/ttd/ttd/symbols/internal/wire"
)

// Argument names something that a function was given when it was called.
type Argument struct {
	Register machine.Register
	// Pointee asks for what the register pointed to.
	Pointee bool
	// Parameter, if it is valid, is meant instead: one that the optimiser no longer passes at all.
	Parameter die.Entry
}

func (r *run) argument(a Argument) []byte {
	if r.Argument == nil {
		r.fail(ErrOptimisedOut)
		return nil
	}
	data, err := r.Argument(a)
	r.fail(err)
	return data
}

// entryValue runs an inner expression as at the function's entry. Compilers put there only a register, with or
// without a type, or what one points to.
func (r *run) entryValue() {
	code := r.code.Bytes(r.code.ULEB())
	if simple := Classify(code); simple.Kind == IsRegister {
		r.push(wire.Uint(r.argument(Argument{Register: simple.Register})))
		return
	}
	inner := r.newRun(code, nil)
	var a Argument
	var t baseType
	switch op := inner.code.Byte(); {
	case op == opRegvalType || op == opOldRegvalType:
		a.Register, t = machine.Register(inner.code.ULEB()), inner.baseType()
	case op >= opBreg0 && op < opRegx && inner.code.SLEB() == 0 && inner.code.More():
		a = Argument{Register: machine.Register(op - opBreg0), Pointee: true}
		t = inner.derefType()
	default:
		inner.fail(ErrOptimisedOut)
	}
	if inner.err != nil || inner.code.More() || inner.code.Bad {
		r.pushResult(0, ErrOptimisedOut)
		return
	}
	data := r.argument(a)
	if uint64(len(data)) < t.size() {
		r.fail(ErrOptimisedOut)
	}
	x := t.load(data)
	if a.Pointee {
		x.baseType = baseType{}
	}
	r.pushItem(x)
}

// derefType reads an untyped operation that loads from memory, and returns what it loads.
func (r *run) derefType() baseType {
	switch r.code.Byte() {
	case opDeref:
	case opDerefSize:
		return baseType{bits: 8 * uint(min(r.code.Byte(), 8)), unsigned: true}
	default:
		r.fail(ErrOptimisedOut)
	}
	return baseType{}
}

func (r *run) parameterRef() {
	parameter := r.entryAt(r.code.Uint(4))
	if !parameter.Valid() {
		r.pushResult(0, errDamaged)
		return
	}
	r.push(wire.Uint(r.argument(Argument{Parameter: parameter})))
}

// reference reads an operand that is an entry's offset in the section.
func (r *run) reference() die.Entry {
	if r.Unit == nil {
		r.fail(errDamaged)
		return die.Entry{}
	}
	offset := r.Unit.ReadReference(&r.code)
	if offset.Number == 0 { // GCC leaves it to a relocation, which a .dwo file loses
		r.fail(ErrOptimisedOut)
		return die.Entry{}
	}
	e := offset.Entry()
	if !e.Valid() {
		r.fail(errDamaged)
	}
	return e
}

func (r *run) implicitPointer() {
	r.piece = Piece{Kind: Implicit, Target: r.reference(), Address: uint64(r.code.SLEB()), Why: ErrOptimisedOut}
}

func (r *run) variableValue() {
	variable := r.reference()
	if r.err != nil || r.Variable == nil {
		r.pushResult(0, ErrOptimisedOut)
		return
	}
	r.pushResult(r.Variable(variable))
}
