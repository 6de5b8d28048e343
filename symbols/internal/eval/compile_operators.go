package eval

import (
	"go/token"
	"math"

	"github.com/ttd/ttd/symbols/internal/debuginfo"
	"github.com/ttd/ttd/symbols/internal/formula"
	"github.com/ttd/ttd/symbols/internal/syntax"
	"github.com/ttd/ttd/symbols/internal/types"
)

var tokens = map[string]token.Token{
	"+": token.ADD, "-": token.SUB, "*": token.MUL, "/": token.QUO, "%": token.REM,
	"&": token.AND, "|": token.OR, "^": token.XOR, "<<": token.SHL, ">>": token.SHR, "&&": token.LAND, "||": token.LOR,
	"==": token.EQL, "!=": token.NEQ, "<": token.LSS, "<=": token.LEQ, ">": token.GTR, ">=": token.GEQ,
}

func isTruth(op token.Token) bool { return op.Precedence() <= token.EQL.Precedence() }

func (c compiler) binary(n *syntax.Binary) *symbolic {
	op, known := tokens[n.Op]
	if op == token.LAND || op == token.LOR {
		x, y := c.truth(n.X), c.truth(n.Y)
		if x == nil || y == nil {
			return nil
		}
		return c.inWord(types.BoolType, x.Do(op, y))
	}
	x, y := c.compile(n.X), c.compile(n.Y)
	switch {
	case !known || x == nil || y == nil:
		return nil
	case x.constant() && y.constant():
		return c.fixed(n)
	case !isTruth(op):
		return c.arithmetic(op, x, y)
	}
	if literal, ok := n.Y.(*syntax.String); ok {
		return c.compareText(op, x, literal.Value)
	} else if literal, ok := n.X.(*syntax.String); ok {
		return c.compareText(op, y, literal.Value)
	}
	return c.compare(op, x, y)
}

// as returns an integer converted to a type.
func (o *symbolic) as(t *types.Type) *formula.Formula {
	word, from := o.word(), o.Type.Underlying()
	switch {
	case word == nil || t.Size() > 8 || t.Is(types.Float):
		return nil
	case t.Size() == 8, from.Signed == t.Signed && from.Size() <= t.Size(), !from.Signed && from.Size() < t.Size():
		return word
	}
	return word.Extend(int(t.Size()), t.Signed)
}

func (c compiler) compare(op token.Token, x, y *symbolic) *symbolic {
	x, y = c.nilable(c.decay(x), y), c.nilable(c.decay(y), x)
	if x == nil || y == nil {
		return nil
	}
	t := commonType(x.Value, y.Value)
	if t.Is(types.Float) {
		return c.compareFloats(op, x, y)
	}
	a, b := x.as(t), y.as(t)
	if a == nil || b == nil {
		return nil
	}
	return c.inWord(types.BoolType, a.DoAs(t.Signed, op, b))
}

// nilable returns the word that tells whether a Go interface or slice is nil, if that is what it is compared with.
func (c compiler) nilable(o, other *symbolic) *symbolic {
	if o == nil || c.Language() != debuginfo.Go || !o.Type.Is(types.Struct) || !other.constant() || !other.Type.Is(types.Pointer) {
		return o
	}
	if _, isSlice := c.sequence(o); isSlice || o.Type.Underlying().Name == "runtime.iface" || o.Type.Underlying().Name == "runtime.eface" {
		return c.inWord(types.Size, o.read(8, false))
	}
	return nil
}

// compareFloats uses the order of their bits, which is that of sign and magnitude.
func (c compiler) compareFloats(op token.Token, x, y *symbolic) *symbolic {
	t := x.Type
	if x.constant() {
		t = y.Type
	}
	infinity, ok := map[uint64]uint64{4: 0x7f80_0000, 8: 0x7ff0 << 48}[t.Size()]
	if !ok || !t.Is(types.Float) {
		return nil
	}
	var keys, numbers []*formula.Formula
	for _, o := range []*symbolic{x, y} {
		bits := floatBits(o, t.Size())
		if bits == nil {
			return nil
		}
		magnitude := bits.Do(token.AND, formula.Number(1<<(8*t.Size()-1)-1))
		sign := bits.DoAs(true, token.SHR, formula.Number(63))
		keys = append(keys, magnitude.Do(token.XOR, sign).Do(token.SUB, sign))
		numbers = append(numbers, magnitude.Do(token.LEQ, formula.Number(infinity)))
	}
	if op == token.NEQ { // the one that holds for a NaN
		equal := formula.All(numbers[0], numbers[1], keys[0].Do(token.EQL, keys[1]))
		return c.inWord(types.BoolType, equal.Do(token.EQL, formula.Number(0)))
	}
	return c.inWord(types.BoolType, formula.All(numbers[0], numbers[1], keys[0].DoAs(true, op, keys[1])))
}

// floatBits returns a float of a size, extended by its sign. A constant must be such a float exactly.
func floatBits(o *symbolic, size uint64) *formula.Formula {
	if !o.constant() {
		if !o.Type.Is(types.Float) || o.Size() != size {
			return nil
		}
		return o.read(size, true)
	}
	x, err := o.Float()
	switch {
	case err != nil || !o.Type.Is(types.Float) && math.Abs(x) > 1<<24:
		return nil
	case size == 8:
		return formula.Number(math.Float64bits(x))
	case float64(float32(x)) == x:
		return formula.Number(uint64(math.Float32bits(float32(x)))).Extend(4, true)
	}
	return nil
}

func (c compiler) arithmetic(op token.Token, x, y *symbolic) *symbolic {
	x, y = c.decay(x), c.decay(y)
	if x.word() == nil || y.word() == nil || y.Type.Is(types.Pointer) {
		return nil
	}
	if x.Type.Is(types.Pointer) && (op == token.ADD || op == token.SUB) {
		target := c.target(x)
		if target == nil || target.Size() == 0 {
			return nil
		} else if op == token.SUB {
			return c.inWord(x.Type, advance(x.word(), y.word(), -target.Size()))
		}
		return c.inWord(x.Type, advance(x.word(), y.word(), target.Size()))
	}
	t, shifts := commonType(x.Value, y.Value), op == token.SHL || op == token.SHR
	switch {
	case c.Language() == debuginfo.Go && x.constant(): // Go has no promotions
		t = y.Type.Underlying()
	case c.Language() == debuginfo.Go:
		t = x.Type.Underlying()
	case shifts:
		t = promoted(x.Value)
	}
	a, b := x.as(t), y.as(t)
	switch {
	case a == nil || b == nil:
		return nil
	case shifts && (x.constant() || b.Kind != formula.Constant || b.Number >= 8*t.Size()):
		return nil
	case (op == token.QUO || op == token.REM) && (b.Kind != formula.Constant || b.Number == 0):
		return nil // a division by zero is reported
	}
	return c.inWord(t, a.DoAs(t.Signed, op, b))
}
