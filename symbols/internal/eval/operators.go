package eval

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"

	"github.com/ttd/ttd/symbols/internal/debuginfo"
	"github.com/ttd/ttd/symbols/internal/syntax"
	"github.com/ttd/ttd/symbols/internal/types"
	"github.com/ttd/ttd/symbols/internal/value"
)

func (s *Scope) unary(n *syntax.Unary) (value.Value, error) {
	v, err := s.Evaluate(n.X)
	switch {
	case err != nil:
		return v, err
	case n.Op == "&":
		if v.Err == nil && (!v.InMemory || v.Bits() != 0) {
			return v, errNoAddress
		}
		return s.Word(types.PointerTo(v.Type), v.Address), v.Err
	case n.Op == "*":
		return dereference(v)
	case n.Op == "!" && (s.Language() != debuginfo.Rust || v.Type.Is(types.Bool)):
		b, err := Truth(v)
		return s.Bool(!b), err
	case n.Op == "+":
		return s.arithmetic("*", v, s.Word(types.Int, 1))
	case n.Op == "-":
		return s.arithmetic("*", v, s.minusOne())
	case n.Op == "!":
		return s.arithmetic("^", v, s.Integer(v.Type, big.NewInt(-1)))
	}
	return s.arithmetic("^", v, s.Word(types.Int, math.MaxUint64))
}

func (s *Scope) minusOne() value.Value {
	if s.Language() == debuginfo.Rust {
		return s.Word(types.Untyped, math.MaxUint64)
	}
	return s.Word(types.Int, math.MaxUint64)
}

func dereference(v value.Value) (value.Value, error) {
	if v.Type.Is(types.Array) {
		return v.Element(0), nil
	}
	inner, ok := inward(v)
	if inner.Type.Is(types.Pointer) && !v.Type.Is(types.Pointer) {
		inner = inner.Target()
	}
	switch {
	case !ok && v.Type.Is(types.Integer):
		return v, errors.New("it is an integer; say what it points to with a cast, as in *(int *)x")
	case !ok:
		return v, fmt.Errorf("a value of type %s is not a pointer", v.Type)
	case inner.Type == types.VoidType:
		return v, errors.New("it is a void pointer; say what it points to with a cast, as in *(int *)x")
	}
	return inner, nil
}

// relations says which results of a three-way comparison satisfy each operator.
var relations = map[string][3]bool{
	"==": {false, true, false}, "!=": {true, false, true}, "<": {true, false, false},
	"<=": {true, true, false}, ">": {false, false, true}, ">=": {false, true, true},
}

func (s *Scope) binary(n *syntax.Binary) (value.Value, error) {
	if n.Op == "&&" || n.Op == "||" {
		b, err := s.truth(n.X)
		if err == nil && b == (n.Op == "&&") {
			b, err = s.truth(n.Y)
		}
		return s.Bool(b), err
	}
	x, err := s.Evaluate(n.X)
	if err != nil {
		return x, err
	}
	y, err := s.Evaluate(n.Y)
	if err != nil {
		return y, err
	}
	if _, ok := relations[n.Op]; ok {
		b, err := s.compare(n.Op, x, y)
		return s.Bool(b), err
	}
	if n.Op == "@" {
		return repeat(x, y)
	}
	return s.arithmetic(n.Op, x, y)
}

// repeat takes an object as the first of several.
func repeat(first, count value.Value) (value.Value, error) {
	n, err := count.Uint()
	if err != nil || n == 0 || n > math.MaxInt32 {
		return first, cmp.Or(err, errors.New("the count after @ must be positive, and below 2^31"))
	} else if !first.InMemory {
		return first, cmp.Or(first.Err, errNoAddress)
	}
	return first.Part(types.ArrayOf(first.Type, int64(n)), 0), nil
}

// promoted returns the type in which an operand takes part in arithmetic.
func promoted(v value.Value) *types.Type {
	t := v.Type.Underlying()
	switch {
	case t.Kind == types.Pointer:
		return types.Size
	case t.Kind == types.Float || t.Kind == types.Integer && t.Language == debuginfo.Rust:
		return t
	case t.Size() < 4 || v.Bits() > 0 && v.Bits() < 32 || v.Bits() == 32 && t.Signed || t.Language == debuginfo.CPlusPlus && fitsInt(t):
		return types.Int
	case v.Bits() == 32:
		return types.Unsigned
	case t.Kind == types.Integer:
		return t
	case t.Size() == 4 && t.Signed:
		return types.Int
	case t.Signed:
		return types.Long
	}
	return types.Raw(t.Size())
}

// fitsInt reports whether a type is an enum that has no value beyond an int's.
func fitsInt(t *types.Type) bool {
	return t.Kind == types.Enum && t.Size() == 4 && !slices.ContainsFunc(t.Enumerators, func(e types.Enumerator) bool { return !t.Signed && e.Value[3] >= 0x80 })
}

// adopts reports whether a value is a literal of Rust's that can have a type.
func adopts(v value.Value, t *types.Type) bool {
	if v.Type == types.UntypedFloat {
		return t.Is(types.Float)
	} else if v.Type != types.Untyped || !t.Is(types.Integer) {
		return false
	}
	n, err := v.Int()
	return err == nil && fits(n, t)
}

// commonType applies C's usual arithmetic conversions.
func commonType(x, y value.Value) *types.Type {
	a, b := promoted(x), promoted(y)
	switch {
	case adopts(y, a):
		return a
	case adopts(x, b):
		return b
	case a.Is(types.Float) != b.Is(types.Float):
		if a.Is(types.Float) {
			return a
		}
		return b
	case a.Size() > b.Size() || a.Size() == b.Size() && !a.Signed:
		return a
	}
	return b
}

// integers reads two operands as a type.
func integers(x, y value.Value, t *types.Type) (a, b *big.Int, err error) {
	if a, err = x.Int(); err != nil {
		return nil, nil, err
	}
	if b, err = y.Int(); err != nil {
		return nil, nil, err
	}
	return value.Wrap(a, t.Size()*8, t.Signed), value.Wrap(b, t.Size()*8, t.Signed), nil
}

func floats(x, y value.Value, t *types.Type) (a, b float64, err error) {
	a, errA := x.Float()
	b, errB := y.Float()
	if t.Size() == 4 {
		a, b = float64(float32(a)), float64(float32(b))
	}
	return a, b, cmp.Or(errA, errB)
}

// comparesAsText reports whether a value is a string by its nature, rather than a pointer that may lead to one.
func comparesAsText(v value.Value) bool {
	return v.IsString() && (v.Type.Is(types.Struct) || v.Type.Is(types.Array) && !v.InMemory)
}

func (s *Scope) compare(op string, x, y value.Value) (bool, error) {
	if a, b := x.Borrowed(), y.Borrowed(); (comparesAsText(a) || comparesAsText(b)) && a.IsString() && b.IsString() {
		return compareText(op, a, b)
	}
	x, y = Decay(x), Decay(y)
	t := commonType(x, y)
	if t.Is(types.Float) {
		a, b, err := floats(x, y, t)
		if math.IsNaN(a) || math.IsNaN(b) {
			return op == "!=", err
		}
		return relations[op][cmp.Compare(a, b)+1], err
	}
	a, b, err := integers(x, y, t)
	return err == nil && relations[op][a.Cmp(b)+1], err
}

func compareText(op string, x, y value.Value) (bool, error) {
	for _, v := range []value.Value{x, y} {
		if address, err := v.Uint(); err == nil && address == 0 {
			return op == "!=", nil // a null pointer is no string at all
		}
	}
	a, cutA, errA := x.String(value.MaxBytes)
	b, cutB, errB := y.String(value.MaxBytes)
	if cutA && cutB && a == b {
		return false, errors.New("the strings are too long to compare")
	}
	return relations[op][cmp.Compare(a, b)+1], cmp.Or(errA, errB)
}

var integerOperators = map[string]func(result, a, b *big.Int) *big.Int{
	"+": (*big.Int).Add, "-": (*big.Int).Sub, "*": (*big.Int).Mul, "/": (*big.Int).Quo, "%": (*big.Int).Rem,
	"&": (*big.Int).And, "|": (*big.Int).Or, "^": (*big.Int).Xor,
	"<<": func(result, a, b *big.Int) *big.Int { return result.Lsh(a, uint(b.Uint64())) },
	">>": func(result, a, b *big.Int) *big.Int { return result.Rsh(a, uint(b.Uint64())) },
}

var floatOperators = map[string]func(a, b float64) float64{
	"+": func(a, b float64) float64 { return a + b },
	"-": func(a, b float64) float64 { return a - b },
	"*": func(a, b float64) float64 { return a * b },
	"/": func(a, b float64) float64 { return a / b },
}

func (s *Scope) arithmetic(op string, x, y value.Value) (value.Value, error) {
	x, y = Decay(x), Decay(y)
	if op == "+" && y.Type.Is(types.Pointer) {
		x, y = y, x
	}
	if x.Type.Is(types.Pointer) && (op == "+" || op == "-") {
		return s.pointerArithmetic(op, x, y)
	}
	t := commonType(x, y)
	if t.Is(types.Float) {
		if floatOperators[op] == nil {
			return x, fmt.Errorf("%s needs integers", op)
		}
		a, b, err := floats(x, y, t)
		return s.Float(t, floatOperators[op](a, b)), err
	}
	if op == "<<" || op == ">>" {
		t = promoted(x)
		if n, err := y.Uint(); err == nil && n >= t.Size()*8 {
			return x, fmt.Errorf("a value of type %s cannot be shifted by %d", t, int64(n))
		}
	}
	a, b, err := integers(x, y, t)
	if err != nil {
		return x, err
	} else if b.Sign() == 0 && (op == "/" || op == "%") {
		return x, errors.New("division by zero")
	}
	return s.Integer(t, integerOperators[op](new(big.Int), a, b)), nil
}

var errLone = errors.New("only the iterators of a vector or a string can be moved or indexed")

func (s *Scope) pointerArithmetic(op string, x, y value.Value) (value.Value, error) {
	target := x.Target()
	offset, err := y.Uint()
	size := max(target.Size(), 1)
	err = cmp.Or(target.Err, err)
	switch {
	case x.Type.Lone || y.Type.Lone:
		return x, errLone
	case target.Type.Incomplete():
		return x, fmt.Errorf("the size of %s is not known", target.Type)
	case y.Type.Is(types.Pointer) && op == "+":
		return x, errors.New("two pointers cannot be added")
	case y.Type.Is(types.Pointer):
		return s.Word(types.Long, uint64(int64(target.Address-offset)/int64(size))), err
	case op == "-":
		offset = -offset
	}
	return s.Word(x.Type, target.Address+offset*size), err
}
