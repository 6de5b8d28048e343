package term

import (
	"go/token"

	"github.com/ttd/ttd/engine/internal/x86"
	"github.com/ttd/ttd/engine/internal/x86/asm"
)

// operator has both readings of a binary operator.
type operator struct {
	apply func(x, y uint64, signed bool) uint64
	// emit computes rax op rdx in rax, and may lose rdx. It is nil for those that are emitted as jumps.
	emit func(e *Emitter, t *Term)
	// holds is the jump that is taken if a comparison holds: unsigned, then signed.
	holds [2]x86.Cond
}

var operators = [...]*operator{
	token.ADD: plain(asm.Add, func(x, y uint64) uint64 { return x + y }),
	token.SUB: plain(asm.Sub, func(x, y uint64) uint64 { return x - y }),
	token.AND: plain(asm.And, func(x, y uint64) uint64 { return x & y }),
	token.OR:  plain(asm.Or, func(x, y uint64) uint64 { return x | y }),
	token.XOR: plain(asm.Xor, func(x, y uint64) uint64 { return x ^ y }),
	token.MUL: {apply: func(x, y uint64, _ bool) uint64 { return x * y }, emit: func(e *Emitter, _ *Term) { e.Mul(rax, rdx) }},
	token.QUO: {apply: bySign(func(x, y uint64) uint64 { return x / y }, func(x, y int64) int64 { return x / y }), emit: (*Emitter).divide},
	token.REM: {apply: bySign(func(x, y uint64) uint64 { return x % y }, func(x, y int64) int64 { return x % y }), emit: (*Emitter).divide},
	token.SHL: {apply: func(x, y uint64, _ bool) uint64 { return x << (y & 63) }, emit: (*Emitter).shift},
	token.SHR: {apply: bySign(func(x, y uint64) uint64 { return x >> (y & 63) }, func(x, y int64) int64 { return x >> (y & 63) }), emit: (*Emitter).shift},

	token.EQL: comparison(x86.Equal, x86.Equal, false, true, false),
	token.NEQ: comparison(x86.NotEqual, x86.NotEqual, true, false, true),
	token.LSS: comparison(x86.Below, x86.Less, true, false, false),
	token.LEQ: comparison(x86.BelowOrEqual, x86.LessOrEqual, true, true, false),
	token.GTR: comparison(x86.Above, x86.Greater, false, false, true),
	token.GEQ: comparison(x86.AboveOrEqual, x86.GreaterOrEqual, false, true, true),

	token.LAND: {apply: func(x, y uint64, _ bool) uint64 { return truth(x != 0 && y != 0) }},
	token.LOR:  {apply: func(x, y uint64, _ bool) uint64 { return truth(x != 0 || y != 0) }},
}

func operatorOf(op token.Token) *operator {
	if op < 0 || int(op) >= len(operators) {
		return nil
	}
	return operators[op]
}

func plain(op asm.Op, apply func(x, y uint64) uint64) *operator {
	return &operator{
		apply: func(x, y uint64, _ bool) uint64 { return apply(x, y) },
		emit:  func(e *Emitter, _ *Term) { e.Do(op, rax, rdx) },
	}
}

func bySign(unsigned func(x, y uint64) uint64, signed func(x, y int64) int64) func(x, y uint64, signed bool) uint64 {
	return func(x, y uint64, isSigned bool) uint64 {
		if isSigned {
			return uint64(signed(int64(x), int64(y)))
		}
		return unsigned(x, y)
	}
}

func comparison(unsigned, signed x86.Cond, ifLess, ifEqual, ifGreater bool) *operator {
	return &operator{holds: [2]x86.Cond{unsigned, signed}, apply: func(x, y uint64, signed bool) uint64 {
		switch {
		case x == y:
			return truth(ifEqual)
		case signed && int64(x) < int64(y), !signed && x < y:
			return truth(ifLess)
		}
		return truth(ifGreater)
	}}
}
