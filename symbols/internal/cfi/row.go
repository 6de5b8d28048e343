package cfi

import (
	"github.com/ttd/ttd/symbols/internal/machine"
	"github.com/ttd/ttd/symbols/internal/wire"
)

// How is the way that a value is recovered.
type How uint8

// The ways.
const (
	Unsaid       How = iota // the calling convention decides
	Undefined               // lost
	Same                    // not changed
	AtOffset                // stored at CFA + Offset
	IsOffset                // equal to CFA + Offset
	FromRegister            // equal to Register + Offset
	AtExpression            // stored where Expression says
	IsExpression            // equal to Expression
)

// Rule recovers one value.
type Rule struct {
	How        How
	Register   machine.Register
	Offset     int64
	Expression []byte
}

// Row holds the rules at one instruction.
type Row struct {
	CFA       Rule
	Registers [machine.RIP + 1]Rule
	Signal    bool // the caller was interrupted, rather than making a call
}

type interpreter struct {
	*common
	code       wire.Cursor
	address    uint64
	row, first Row
	saved      []Row
}

func (d *description) rowAt(address uint64) *Row {
	in := interpreter{common: d.common, address: d.start}
	in.row.Signal = d.common.signal
	for _, code := range [][]byte{d.common.setup, d.code} {
		in.first, in.code = in.row, wire.At(code, 0)
		for in.code.More() && in.address <= address {
			in.execute(in.code.Byte())
		}
		if in.code.Bad {
			return nil
		}
	}
	row := in.row
	return &row
}

func (in *interpreter) execute(op byte) {
	const advance, offset, restore = 1, 2, 3
	operand := uint64(op & 0x3f)
	switch {
	case op>>6 == advance:
		in.advance(operand)
	case op>>6 == offset:
		in.set(operand, Rule{How: AtOffset, Offset: in.unsigned()})
	case op>>6 == restore:
		in.restore(operand)
	case instructions[op] != nil:
		instructions[op](in)
	default:
		in.code.Bad = true
	}
}

// instructions is keyed by opcode; each row ends with the instruction's DW_CFA name.
var instructions = map[byte]func(*interpreter){
	0x00: func(*interpreter) {},                                                                              // nop
	0x02: func(in *interpreter) { in.advance(in.code.Uint(1)) },                                              // advance_loc1
	0x03: func(in *interpreter) { in.advance(in.code.Uint(2)) },                                              // advance_loc2
	0x04: func(in *interpreter) { in.advance(in.code.Uint(4)) },                                              // advance_loc4
	0x05: func(in *interpreter) { in.set(in.code.ULEB(), Rule{How: AtOffset, Offset: in.unsigned()}) },       // offset_extended
	0x06: func(in *interpreter) { in.restore(in.code.ULEB()) },                                               // restore_extended
	0x07: func(in *interpreter) { in.set(in.code.ULEB(), Rule{How: Undefined}) },                             // undefined
	0x08: func(in *interpreter) { in.set(in.code.ULEB(), Rule{How: Same}) },                                  // same_value
	0x09: func(in *interpreter) { in.set(in.code.ULEB(), Rule{How: FromRegister, Register: in.register()}) }, // register
	0x0a: (*interpreter).remember,                                                                            // remember_state
	0x0b: (*interpreter).recall,                                                                              // restore_state
	0x0c: func(in *interpreter) { in.defineCFA(in.register(), int64(in.code.ULEB())) },                       // def_cfa
	0x0d: func(in *interpreter) { in.defineCFA(in.register(), in.row.CFA.Offset) },                           // def_cfa_register
	0x0e: func(in *interpreter) { in.row.CFA.Offset = int64(in.code.ULEB()) },                                // def_cfa_offset
	0x0f: func(in *interpreter) { in.row.CFA.How, in.row.CFA.Expression = IsExpression, in.block() },         // def_cfa_expression
	0x10: func(in *interpreter) { in.set(in.code.ULEB(), Rule{How: AtExpression, Expression: in.block()}) },  // expression
	0x11: func(in *interpreter) { in.set(in.code.ULEB(), Rule{How: AtOffset, Offset: in.signed()}) },         // offset_extended_sf
	0x12: func(in *interpreter) { in.defineCFA(in.register(), in.signed()) },                                 // def_cfa_sf
	0x13: func(in *interpreter) { in.row.CFA.Offset = in.signed() },                                          // def_cfa_offset_sf
	0x14: func(in *interpreter) { in.set(in.code.ULEB(), Rule{How: IsOffset, Offset: in.unsigned()}) },       // val_offset
	0x15: func(in *interpreter) { in.set(in.code.ULEB(), Rule{How: IsOffset, Offset: in.signed()}) },         // val_offset_sf
	0x16: func(in *interpreter) { in.set(in.code.ULEB(), Rule{How: IsExpression, Expression: in.block()}) },  // val_expression
	0x2e: func(in *interpreter) { in.code.ULEB() },                                                           // GNU_args_size
}

func (in *interpreter) advance(steps uint64)       { in.address += steps * in.codeFactor }
func (in *interpreter) unsigned() int64            { return int64(in.code.ULEB()) * in.dataFactor }
func (in *interpreter) signed() int64              { return in.code.SLEB() * in.dataFactor }
func (in *interpreter) block() []byte              { return in.code.Bytes(in.code.ULEB()) }
func (in *interpreter) register() machine.Register { return machine.Register(in.code.ULEB()) }

func (in *interpreter) defineCFA(base machine.Register, offset int64) {
	in.row.CFA = Rule{How: FromRegister, Register: base, Offset: offset}
}

func (in *interpreter) set(register uint64, rule Rule) {
	if register < uint64(len(in.row.Registers)) {
		in.row.Registers[register] = rule
	}
}

func (in *interpreter) restore(register uint64) {
	if register < uint64(len(in.row.Registers)) {
		in.row.Registers[register] = in.first.Registers[register]
	}
}

func (in *interpreter) remember() {
	const maxSaved = 256
	in.saved = append(in.saved, in.row)
	in.code.Bad = len(in.saved) > maxSaved
}

func (in *interpreter) recall() {
	last := len(in.saved) - 1
	if last < 0 {
		in.code.Bad = true
		return
	}
	in.row, in.saved = in.saved[last], in.saved[:last]
}
