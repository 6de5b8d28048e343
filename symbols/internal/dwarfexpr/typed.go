package dwarfexpr

import (
	"debug/dwarf"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/ttd/ttd/symbols/internal/die"
	"github.com/ttd/ttd/symbols/internal/machine"
	"github.com/ttd/ttd/symbols/internal/wire"
)

// baseType is the type of an item. The zero value is DWARF's generic type, a 64-bit integer.
type baseType struct {
	bits     uint
	unsigned bool
	float    *floatFormat // nil for an integer
}

const maxBits = 128

func (t baseType) isGeneric() bool { return t.bits == 0 }

func (t baseType) width() uint {
	if t.isGeneric() {
		return 64
	}
	return t.bits
}

func (t baseType) size() uint64 { return uint64(t.width()+7) / 8 }

// item is an element of the stack. An integer narrower than 128 bits is kept extended by its sign.
type item struct {
	low, high uint64
	baseType
}

func lowBits(n *big.Int, count uint) *big.Int {
	return new(big.Int).Mod(n, new(big.Int).Lsh(big.NewInt(1), count))
}

func withSign(n *big.Int, width uint) *big.Int {
	n = lowBits(n, width)
	if n.Bit(int(width)-1) == 1 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), width))
	}
	return n
}

// wrap makes an item of a number's low bits.
func (t baseType) wrap(n *big.Int) item {
	if t.unsigned || t.float != nil {
		n = lowBits(n, t.width())
	} else {
		n = lowBits(withSign(n, t.width()), maxBits)
	}
	return item{lowBits(n, 64).Uint64(), n.Rsh(n, 64).Uint64(), t}
}

// load makes an item of little-endian bytes.
func (t baseType) load(data []byte) item {
	return t.wrap(item{low: wire.Uint(data), high: wire.Uint(data[min(len(data), 8):])}.raw())
}

func (x item) isZero() bool { return x.low|x.high == 0 }

func (x item) raw() *big.Int {
	n := new(big.Int).SetUint64(x.high)
	return n.Lsh(n, 64).Or(n, new(big.Int).SetUint64(x.low))
}

func (x item) integer() *big.Int {
	if x.unsigned {
		return x.raw()
	}
	return withSign(x.raw(), x.width())
}

func (x item) real() *big.Float {
	if x.float != nil {
		return x.float.decode(x.raw())
	}
	return new(big.Float).SetPrec(working).SetInt(x.integer())
}

func (x item) bytes() []byte {
	if x.width() <= 64 {
		return wire.Word(x.low)
	}
	return slices.Concat(wire.Word(x.low), wire.Word(x.high))
}

// baseType reads an operand that refers to a type.
func (r *run) baseType() baseType {
	offset := r.code.ULEB()
	if offset == 0 {
		return baseType{}
	}
	t, err := readBaseType(r.entryAt(offset))
	r.fail(err)
	return t
}

func (r *run) entryAt(offset uint64) die.Entry {
	if r.Unit == nil {
		return die.Entry{}
	}
	return r.Unit.EntryAt(offset)
}

func readBaseType(e die.Entry) (baseType, error) {
	const address, boolean, float, signed, signedChar, unsigned, unsignedChar, utf = 1, 2, 4, 5, 6, 7, 8, 16
	if e.Tag() != dwarf.TagBaseType {
		return baseType{}, errDamaged
	}
	name := e.Name()
	t := baseType{bits: uint(min(e.Attr(dwarf.AttrByteSize).Number, maxBits)) * 8}
	if strings.HasPrefix(name, "DW_ATE_") { // LLVM's own types need not be whole bytes, which only the name says
		bits, _ := strconv.ParseUint(name[strings.LastIndexByte(name, '_')+1:], 10, 8)
		t.bits = uint(bits)
	}
	known := t.bits > 0 && t.bits <= maxBits
	switch e.Attr(dwarf.AttrEncoding).Number {
	case signed, signedChar:
	case address, boolean, unsigned, unsignedChar, utf:
		t.unsigned = true
	case float:
		t.float = formatOf(t.bits, name)
		known = t.float != nil
	default:
		known = false
	}
	if !known {
		return baseType{}, fmt.Errorf("unsupported type %s in its location", name)
	}
	return t, nil
}

func formatOf(bits uint, name string) *floatFormat {
	switch {
	case bits == 16 && name == "__bf16":
		return &brain
	case bits == 128 && strings.Contains(name, "128"):
		return &quad
	}
	return map[uint]*floatFormat{16: &half, 32: &single, 64: &double, 128: &extended}[bits]
}

func (r *run) typedConstant() {
	t := r.baseType()
	r.pushItem(t.load(r.code.Bytes(uint64(r.code.Byte()))))
}

func (r *run) typedRegister() {
	data := r.registerBytes(machine.Register(r.code.ULEB()))
	t := r.baseType()
	if uint64(len(data)) < t.size() {
		r.fail(ErrOptimisedOut)
	}
	r.pushItem(t.load(data))
}

func (r *run) typedDeref() {
	data := make([]byte, r.code.Byte())
	t := r.baseType()
	r.fail(machine.Read(r.Memory, r.pop(), data))
	r.pushItem(t.load(data))
}

func (r *run) reinterpret() { r.pushItem(r.baseType().wrap(r.popItem().raw())) }

func (r *run) convert() { r.pushItem(r.converted(r.popItem(), r.baseType())) }

func (r *run) converted(x item, to baseType) item {
	if to.float != nil {
		return to.wrap(to.float.encode(x.real()))
	}
	if x.float == nil {
		return to.wrap(x.integer())
	}
	if real := x.real(); real != nil && !real.IsInf() {
		n, _ := real.Int(nil)
		if result := to.wrap(n); result.integer().Cmp(n) == 0 {
			return result
		}
	}
	r.fail(ErrOptimisedOut) // C does not say what a float out of range becomes
	return item{}
}

// unary applies an operation to an integer, or else to the sign bit of a float.
func (r *run) unary(integer func(z, x *big.Int) *big.Int, sign func(bit uint) uint) {
	x := r.popItem()
	n := x.raw()
	switch {
	case x.float == nil:
		integer(n, x.integer())
	case sign == nil:
		r.fail(errDamaged)
	default:
		n.SetBit(n, x.float.signBit(), sign(n.Bit(x.float.signBit())))
	}
	r.pushItem(x.wrap(n))
}

// comparisons says for each whether it holds of less, equal, greater and unordered operands.
var comparisons = map[byte][4]bool{
	0x29: {false, true, false, false}, 0x2a: {false, true, true, false}, 0x2b: {false, false, true, false},
	0x2c: {true, true, false, false}, 0x2d: {true, false, false, false}, 0x2e: {true, false, true, true},
}

var integerOperations = map[byte]func(z, a, b *big.Int) *big.Int{
	0x1a: (*big.Int).And, opDiv: (*big.Int).Quo, opMinus: (*big.Int).Sub, opMod: (*big.Int).Rem,
	opMul: (*big.Int).Mul, 0x21: (*big.Int).Or, opPlus: (*big.Int).Add, 0x27: (*big.Int).Xor,
}

// typedBinary is a binary operation on operands of which one at least has a type.
func (r *run) typedBinary(op byte, a, b item) item {
	if a.float != nil || b.float != nil {
		return r.floatBinary(op, a, b)
	}
	count := uint(min(b.low, maxBits))
	switch op {
	case opShl:
		return a.wrap(new(big.Int).Lsh(a.raw(), count))
	case opShr:
		return a.wrap(new(big.Int).Rsh(lowBits(a.raw(), a.width()), count))
	case opShra:
		return a.wrap(new(big.Int).Rsh(withSign(a.raw(), a.width()), count))
	}
	// DWARF wants one type on both sides, but LLVM mixes in generic constants.
	t := a.baseType
	if t.isGeneric() || !b.isGeneric() && b.bits > t.bits {
		t = b.baseType
	}
	x, y := r.converted(a, t).integer(), r.converted(b, t).integer()
	if holds, ok := comparisons[op]; ok {
		return item{low: truth(holds[x.Cmp(y)+1])}
	}
	if y.Sign() == 0 && (op == opDiv || op == opMod) {
		r.fail(ErrOptimisedOut)
		return item{}
	}
	return t.wrap(integerOperations[op](x, x, y))
}

func (r *run) floatBinary(op byte, a, b item) item {
	const unordered = 3
	x, y := a.real(), b.real()
	holds, compares := comparisons[op]
	_, calculates := floatOperations[op]
	switch {
	case a.float != b.float || !compares && !calculates:
		r.fail(errDamaged)
		return item{}
	case calculates:
		return a.wrap(a.float.encode(calculate(op, x, y)))
	case x == nil || y == nil:
		return item{low: truth(holds[unordered])}
	}
	return item{low: truth(holds[x.Cmp(y)+1])}
}
