// Package term is integer arithmetic over a thread's registers and memory, for the conditions of probes and the words
// that they log. A term has two readings that must agree: Value computes it in ttd, and Emitter as machine code.
package term

import (
	"errors"
	"fmt"
	"go/token"
	"slices"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/x86"
)

// Kind says what a term computes.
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

// Term is a 64-bit word. It has no value if it loads what cannot be read, or divides by zero.
type Term struct {
	Kind   Kind
	Number uint64
	Size   int         // 1, 2, 4 or 8
	Signed bool        // of an extension, a division, a right shift or a comparison
	Op     token.Token // as in Go. A truth is 0 or 1, a shift counts modulo 64, and && and || stop early
	X, Y   *Term
}

// Number returns a constant.
func Number(n uint64) *Term { return &Term{Number: n} }

// Reg returns a general register.
func Reg(r x86.Reg) *Term { return &Term{Kind: Register, Number: uint64(r)} }

// Do returns t op y, unsigned.
func (t *Term) Do(op token.Token, y *Term) *Term { return &Term{Kind: Binary, Op: op, X: t, Y: y} }

// Plus returns t and an offset.
func (t *Term) Plus(offset int64) *Term {
	if offset == 0 {
		return t
	}
	return t.Do(token.ADD, Number(uint64(offset)))
}

// Word returns the eight bytes at the address t.
func (t *Term) Word() *Term { return &Term{Kind: Load, Size: 8, X: t} }

// And returns the condition that both hold. Either may be nil, which always does.
func (t *Term) And(y *Term) *Term {
	switch {
	case t == nil:
		return y
	case y == nil:
		return t
	}
	return t.Do(token.LAND, y)
}

// The limits of a term. Its temporaries lie on ttd's small stack, and a part that is shared is emitted each time.
const (
	MaxDepth = 100
	MaxParts = 10_000
)

// Check returns an error unless the term is well formed and within the limits.
func (t *Term) Check() error {
	parts := 0
	var check func(t *Term, depth int) error
	check = func(t *Term, depth int) error {
		parts++
		switch {
		case t == nil:
			return errors.New("a term lacks an operand")
		case depth > MaxDepth || parts > MaxParts:
			return fmt.Errorf("a term has over %d levels or %d parts", MaxDepth, MaxParts)
		case t.Kind == Constant, t.Kind == ThreadBase, (t.Kind == Register || t.Kind == Vector) && t.Number < 16:
			return nil
		case (t.Kind == Load || t.Kind == Extend) && slices.Contains([]int{1, 2, 4, 8}, t.Size):
			return check(t.X, depth+1)
		case t.Kind == Binary && operatorOf(t.Op) != nil:
			if err := check(t.X, depth+1); err != nil {
				return err
			}
			return check(t.Y, depth+1)
		}
		return fmt.Errorf("the term %+v has no such kind, size, register or operator", *t)
	}
	return check(t, 0)
}

// State is what a term reads.
type State interface {
	// Leaf returns the value of a Register, Vector or ThreadBase.
	Leaf(*Term) (uint64, bool)
	// Load reads an unsigned integer.
	Load(addr base.Addr, size int) (uint64, bool)
}

// Value computes a term that has passed Check, and reports whether it has a value.
func (t *Term) Value(s State) (uint64, bool) {
	switch t.Kind {
	case Constant:
		return t.Number, true
	case Register, Vector, ThreadBase:
		return s.Leaf(t)
	}
	x, ok := t.X.Value(s)
	switch {
	case !ok, t.Kind == Load && x < nullPage:
		return 0, false
	case t.Kind == Load:
		x, ok = s.Load(base.Addr(x), t.Size)
		return t.extend(x), ok
	case t.Kind == Extend:
		return t.extend(x), true
	case t.Op == token.LAND && x == 0, t.Op == token.LOR && x != 0:
		return truth(x != 0), true
	}
	y, ok := t.Y.Value(s)
	if !ok || y == 0 && (t.Op == token.QUO || t.Op == token.REM) {
		return 0, false
	}
	return operators[t.Op].apply(x, y, t.Signed), true
}

// Holds reports whether a condition has a value other than zero. nil always holds.
func (t *Term) Holds(s State) bool {
	if t == nil {
		return true
	}
	value, ok := t.Value(s)
	return ok && value != 0
}

// nullPage is not even tried. Null pointers are common in conditions, and a fault costs a stop.
const nullPage = base.PageSize

func (t *Term) extend(x uint64) uint64 {
	unused := 64 - 8*t.Size
	if t.Signed {
		return uint64(int64(x<<unused) >> unused)
	}
	return x << unused >> unused
}

func truth(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}
