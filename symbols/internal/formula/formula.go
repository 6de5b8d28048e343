// Package formula is what a source expression is compiled to: arithmetic on 64-bit words over a thread's registers and
// memory. It needs no debug information, so a replayed program can compute it without stopping.
package formula

import "go/token"

// Kind says what a formula computes.
type Kind uint8

// The kinds.
const (
	Constant   Kind = iota // Number
	Register               // the general register Number, as instructions encode it
	Vector                 // the low word of xmm register Number
	ThreadBase             // the base of fs
	Load                   // Size bytes at the address X, extended
	Extend                 // the low Size bytes of X, extended
	Binary                 // X Op Y
)

// Formula is a 64-bit word. It has no value if it loads what cannot be read, or divides by zero.
type Formula struct {
	Kind   Kind
	Number uint64
	Size   int         // 1, 2, 4 or 8
	Signed bool        // of an extension, a division, a right shift or a comparison
	Op     token.Token // as in Go. A truth is 0 or 1, and && and || stop early
	X, Y   *Formula
	// Returned marks a register as it is just after the function has returned.
	Returned bool
}

// Number returns a constant.
func Number(n uint64) *Formula { return &Formula{Number: n} }

// Do returns f op y, unsigned.
func (f *Formula) Do(op token.Token, y *Formula) *Formula { return f.DoAs(false, op, y) }

// DoAs returns f op y.
func (f *Formula) DoAs(signed bool, op token.Token, y *Formula) *Formula {
	return &Formula{Kind: Binary, Op: op, Signed: signed, X: f, Y: y}
}

// Plus returns f and an offset.
func (f *Formula) Plus(offset uint64) *Formula {
	switch {
	case offset == 0:
		return f
	case f.Kind == Constant:
		return Number(f.Number + offset)
	case f.Kind == Binary && f.Op == token.ADD && f.Y.Kind == Constant:
		return f.X.Plus(f.Y.Number + offset)
	}
	return f.Do(token.ADD, Number(offset))
}

// Load returns the integer at the address f.
func (f *Formula) Load(size int, signed bool) *Formula {
	return &Formula{Kind: Load, Size: size, Signed: signed, X: f}
}

// Extend returns the integer in the low bytes of f.
func (f *Formula) Extend(size int, signed bool) *Formula {
	if f.Kind != Constant {
		return &Formula{Kind: Extend, Size: size, Signed: signed, X: f}
	}
	unused := 64 - 8*size
	if signed {
		return Number(uint64(int64(f.Number<<unused) >> unused))
	}
	return Number(f.Number << unused >> unused)
}

// Provided returns f where a truth holds. Elsewhere it has no value.
func (f *Formula) Provided(truth *Formula) *Formula {
	return Number(0).Do(token.QUO, truth).Do(token.OR, f)
}

// All returns the truth of one or more, tested in order. The tree is balanced, since depth is limited.
func All(truths ...*Formula) *Formula {
	if len(truths) == 1 {
		return truths[0]
	}
	half := len(truths) / 2
	return All(truths[:half]...).Do(token.LAND, All(truths[half:]...))
}
