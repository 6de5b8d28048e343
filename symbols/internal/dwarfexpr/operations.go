package dwarfexpr

import (
	"errors"
	"math/big"

	"github.com/ttd/ttd/symbols/internal/machine"
	"github.com/ttd/ttd/symbols/internal/wire"
)

const (
	opDeref         = 0x06
	opConst1u       = 0x08
	opConst8s       = 0x0f
	opDiv           = 0x1b
	opMinus         = 0x1c
	opMod           = 0x1d
	opMul           = 0x1e
	opPlus          = 0x22
	opShl           = 0x24
	opShr           = 0x25
	opShra          = 0x26
	opBranch        = 0x28
	opSkip          = 0x2f
	opLit0          = 0x30
	opReg0          = 0x50
	opBreg0         = 0x70
	opRegx          = 0x90
	opFbreg         = 0x91
	opDerefSize     = 0x94
	opCallFrameCFA  = 0x9c
	opRegvalType    = 0xa5
	opOldRegvalType = 0xf5
)

func truth(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}

var binaryOperations = map[byte]func(a, b uint64) uint64{
	0x1a:    func(a, b uint64) uint64 { return a & b },
	opDiv:   func(a, b uint64) uint64 { return uint64(int64(a) / int64(b)) },
	opMinus: func(a, b uint64) uint64 { return a - b },
	opMod:   func(a, b uint64) uint64 { return a % b },
	opMul:   func(a, b uint64) uint64 { return a * b },
	0x21:    func(a, b uint64) uint64 { return a | b },
	opPlus:  func(a, b uint64) uint64 { return a + b },
	opShl:   func(a, b uint64) uint64 { return a << b },
	opShr:   func(a, b uint64) uint64 { return a >> b },
	opShra:  func(a, b uint64) uint64 { return uint64(int64(a) >> b) },
	0x27:    func(a, b uint64) uint64 { return a ^ b },
	0x29:    func(a, b uint64) uint64 { return truth(a == b) },
	0x2a:    func(a, b uint64) uint64 { return truth(int64(a) >= int64(b)) },
	0x2b:    func(a, b uint64) uint64 { return truth(int64(a) > int64(b)) },
	0x2c:    func(a, b uint64) uint64 { return truth(int64(a) <= int64(b)) },
	0x2d:    func(a, b uint64) uint64 { return truth(int64(a) < int64(b)) },
	0x2e:    func(a, b uint64) uint64 { return truth(a != b) },
}

// operations is keyed by opcode; each row ends with the operation's DW_OP name.
var operations = map[byte]func(*run){
	0x03: func(r *run) { r.push(r.code.Uint(8) + r.Bias) },          // addr
	0x06: func(r *run) { r.deref(8) },                               // deref
	0x10: func(r *run) { r.push(r.code.ULEB()) },                    // constu
	0x11: func(r *run) { r.push(uint64(r.code.SLEB())) },            // consts
	0x12: func(r *run) { r.pushItem(r.peek(0)) },                    // dup
	0x13: func(r *run) { r.pop() },                                  // drop
	0x14: func(r *run) { r.pushItem(r.peek(1)) },                    // over
	0x15: func(r *run) { r.pushItem(r.peek(int(r.code.Byte()))) },   // pick
	0x16: func(r *run) { r.pushItem(r.popItem(), r.popItem()) },     // swap
	0x17: (*run).rotate,                                             // rot
	0x19: func(r *run) { r.unary((*big.Int).Abs, clearBit) },        // abs
	0x1f: func(r *run) { r.unary((*big.Int).Neg, flipBit) },         // neg
	0x20: func(r *run) { r.unary((*big.Int).Not, nil) },             // not
	0x23: func(r *run) { r.push(r.code.ULEB()); r.binary(opPlus) },  // plus_uconst
	0x28: func(r *run) { r.jump(!r.popItem().isZero()) },            // bra
	0x2f: func(r *run) { r.jump(true) },                             // skip
	0x90: func(r *run) { r.inRegister(r.code.ULEB()) },              // regx
	0x91: (*run).frameBase,                                          // fbreg
	0x92: func(r *run) { r.fromRegister(r.code.ULEB()) },            // bregx
	0x93: func(r *run) { r.endPiece(r.code.ULEB()*8, 0) },           // piece
	0x94: func(r *run) { r.deref(min(int(r.code.Byte()), 8)) },      // deref_size
	0x96: func(*run) {},                                             // nop
	0x9b: (*run).threadLocal,                                        // form_tls_address
	0x9c: (*run).cfa,                                                // call_frame_cfa
	0x9d: func(r *run) { r.endPiece(r.code.ULEB(), r.code.ULEB()) }, // bit_piece
	0x9e: func(r *run) { r.computed(r.code.Bytes(r.code.ULEB())) },  // implicit_value
	0x9f: func(r *run) { r.computed(r.popItem().bytes()) },          // stack_value
	0xa0: (*run).implicitPointer,                                    // implicit_pointer
	0xa1: func(r *run) { r.push(r.indexed() + r.Bias) },             // addrx
	0xa2: func(r *run) { r.push(r.indexed()) },                      // constx
	0xa3: (*run).entryValue,                                         // entry_value
	0xa4: (*run).typedConstant,                                      // const_type
	0xa5: (*run).typedRegister,                                      // regval_type
	0xa6: (*run).typedDeref,                                         // deref_type
	0xa8: (*run).convert,                                            // convert
	0xa9: (*run).reinterpret,                                        // reinterpret
	0xe0: (*run).threadLocal,                                        // GNU_push_tls_address
	0xf0: func(*run) {},                                             // GNU_uninit, which GCC says of much that is initialised
	0xf2: (*run).implicitPointer,                                    // GNU_implicit_pointer
	0xf3: (*run).entryValue,                                         // GNU_entry_value
	0xf4: (*run).typedConstant,                                      // GNU_const_type
	0xf5: (*run).typedRegister,                                      // GNU_regval_type
	0xf6: (*run).typedDeref,                                         // GNU_deref_type
	0xf7: (*run).convert,                                            // GNU_convert
	0xf9: (*run).reinterpret,                                        // GNU_reinterpret
	0xfa: (*run).parameterRef,                                       // GNU_parameter_ref
	0xfb: func(r *run) { r.push(r.indexed() + r.Bias) },             // GNU_addr_index
	0xfc: func(r *run) { r.push(r.indexed()) },                      // GNU_const_index
	0xfd: (*run).variableValue,                                      // GNU_variable_value
}

func clearBit(uint) uint    { return 0 }
func flipBit(bit uint) uint { return bit ^ 1 }

func (r *run) execute(op byte) (known bool) {
	switch {
	case op >= opConst1u && op <= opConst8s && op%2 == 0:
		r.push(r.code.Uint(1 << ((op - opConst1u) / 2)))
	case op >= opConst1u && op <= opConst8s:
		r.push(uint64(r.code.Int(1 << ((op - opConst1u) / 2))))
	case op >= opLit0 && op < opReg0:
		r.push(uint64(op - opLit0))
	case op >= opReg0 && op < opBreg0:
		r.inRegister(uint64(op - opReg0))
	case op >= opBreg0 && op < opRegx:
		r.fromRegister(uint64(op - opBreg0))
	case operations[op] != nil:
		operations[op](r)
	case binaryOperations[op] != nil:
		r.binary(op)
	default:
		return false
	}
	return true
}

func (r *run) binary(op byte) {
	switch b, a := r.popItem(), r.popItem(); {
	case !a.isGeneric() || !b.isGeneric():
		r.pushItem(r.typedBinary(op, a, b))
	case b.low == 0 && (op == opDiv || op == opMod):
		r.pushResult(0, ErrOptimisedOut)
	default:
		r.push(binaryOperations[op](a.low, b.low))
	}
}

func (r *run) rotate() {
	a, b, c := r.popItem(), r.popItem(), r.popItem()
	r.pushItem(a, c, b)
}

func (r *run) inRegister(n uint64) { r.piece = Piece{Kind: InRegister, Register: machine.Register(n)} }

func (r *run) computed(data []byte) { r.piece = Piece{Kind: Computed, Bytes: data} }

func (r *run) fromRegister(n uint64) {
	r.push(r.register(machine.Register(n)) + uint64(r.code.SLEB()))
}

func (r *run) deref(size int) { r.pushResult(machine.Uint(r.Memory, r.pop(), size)) }

func (r *run) jump(taken bool) {
	distance := r.code.Int(2)
	if taken && r.err == nil && !r.code.Bad {
		r.code = wire.At(r.code.Data, uint64(int64(r.code.Pos)+distance))
	}
}

var errNoFrame = errors.New("its frame cannot be found")

func (r *run) cfa() {
	if r.CFA == 0 {
		r.fail(errNoFrame)
	}
	r.push(r.CFA)
}

func (r *run) frameBase() {
	offset := uint64(r.code.SLEB())
	if r.FrameBase == nil {
		r.pushResult(0, errNoFrame)
		return
	}
	base, err := r.FrameBase()
	r.pushResult(base+offset, err)
}

func (r *run) threadLocal() {
	if r.ThreadLocal == nil {
		r.fail(errNoFrame)
		return
	}
	r.pushResult(r.ThreadLocal(r.pop()))
}

func (r *run) indexed() uint64 {
	index := r.code.ULEB()
	if r.Unit == nil {
		r.fail(errDamaged)
		return 0
	}
	return r.Unit.IndexedAddress(index)
}
