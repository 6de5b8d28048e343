// Package probe describes what a replay is asked to look out for, and what it found.
package probe

import (
	"fmt"
	"go/token"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/term"
	"github.com/ttd/ttd/engine/internal/x86"
)

// Mapping is one range of an address space.
type Mapping struct {
	Start, End           base.Addr
	Offset               uint64 // in the file
	Name                 string // the file's path as recorded, a label such as [stack], or nothing
	Copy                 string // the path of the recording's copy, if that holds the whole file
	Read, Write, Execute bool
	Shared               bool
}

// Thread names a thread. PID differs from the image's for a vfork child that has yet to call exec.
type Thread struct{ TID, PID base.TID }

// View is the state of an image at one position. It is valid until the replay moves.
type View interface {
	Position() base.Position
	// Current returns the thread that is running.
	Current() Thread
	// Threads returns the live threads, oldest first.
	Threads() []Thread
	Registers(tid base.TID) (x86.Regs, error)
	Vectors(tid base.TID) ([]x86.Vector, error)
	// ReadMemory reads what is mapped. A short count comes with an error.
	ReadMemory(addr base.Addr, p []byte) (int, error)
	// Mappings is sorted by address. The slice is shared, and is replaced when the mappings change.
	Mappings() []Mapping
}

// Register is a general register by its number in the instruction encoding: rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8 on.
type Register = x86.Reg

// Operand is an integer in a register, or in memory at Register + Offset.
type Operand struct {
	Register Register // x86.NoReg for memory at a fixed address
	InMemory bool
	Offset   int64
	Size     int // 1, 2, 4 or 8
	Signed   bool
}

// Relation is a comparison operator.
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

// Comparison tests an operand, widened to 64 bits, against a constant. Unreadable memory fails it.
type Comparison struct {
	Operand  Operand
	Relation Relation
	Constant uint64
}

var operators = map[Relation]token.Token{
	Equal: token.EQL, NotEqual: token.NEQ, Less: token.LSS, LessOrEqual: token.LEQ, Greater: token.GTR, GreaterOrEqual: token.GEQ,
}

// Term returns the comparison as a term.
func (c Comparison) Term() (*term.Term, error) {
	o := c.Operand
	value := &term.Term{Kind: term.Extend, Size: o.Size, Signed: o.Signed, X: term.Reg(o.Register)}
	if o.InMemory && o.Register == x86.NoReg {
		value.Kind, value.X = term.Load, term.Number(uint64(o.Offset))
	} else if o.InMemory {
		value.Kind, value.X = term.Load, value.X.Plus(o.Offset)
	}
	t := &term.Term{Kind: term.Binary, Op: operators[c.Relation], Signed: o.Signed, X: value, Y: term.Number(c.Constant)}
	if t.Check() != nil {
		return nil, fmt.Errorf("the comparison %+v has no such size, register or relation", c)
	}
	return t, nil
}

// Condition narrows a breakpoint or a watch.
type Condition struct {
	Thread base.TID     // if not zero, only this thread
	When   []Comparison // all must hold; tested inside the replayed program, at full speed
	If     *term.Term   // likewise, if not nil: it must have a value other than zero
	Ask    bool         // Set.Accept has the last word, at the cost of a stop for each hit
}

// Breakpoint is hit just before the instruction at Addr runs.
type Breakpoint struct {
	ID   int
	Addr base.Addr
	Condition
}

// Access says what hits a watch.
type Access uint8

// The accesses. An instruction that does both is one hit, as a write.
const (
	Writes Access = iota
	Reads
	ReadsAndWrites
)

// Watch is hit by an instruction or event that writes into Span, or reads from it. Its condition is tested just after that.
type Watch struct {
	ID      int
	Span    base.Span
	Changes bool // a write of equal bytes is no hit
	Access  Access
	Condition
}

// Set is all that one run looks out for. Its functions are never called twice at once.
type Set struct {
	// Breakpoints is called at the start and whenever executable mappings change. It may be nil.
	Breakpoints func([]Mapping) []Breakpoint
	Watches     []Watch
	// Signals makes a hit of each fault and fatal signal.
	Signals bool
	// Accept decides the hits of conditions that Ask. It may see a hit more than once, and in any order.
	// The view is at a breakpoint, or just after a write.
	Accept func(View, Hit) bool
}

// Cause says why a move ended.
type Cause uint8

// The causes.
const (
	Done Cause = iota
	AtBreakpoint
	AtWrite
	AtSignal
	AtStart
	AtEnd
	AtRead
)

// IsAccess reports whether the cause is a watch.
func (c Cause) IsAccess() bool { return c == AtWrite || c == AtRead }

// MaxValue is the largest watch for which a hit gives the old and new bytes.
const MaxValue = 1 << 20

// Hit is something that a run found.
type Hit struct {
	Cause Cause
	ID    int           // of the breakpoint or watch; the first in the set if several match
	At    base.Position // just before the instruction or event
	TID   base.TID

	// The rest is for writes and reads.
	After    base.Position
	ByEvent  bool // the writer is the event At.Event
	Old, New []byte
}

// Walk is one pass over a stretch of an image, with probes that may change on the way.
// A breakpoint at either end is a hit.
type Walk struct {
	From, To base.Position
	// Probes returns the first set.
	Probes func(View) *Set
	// Visit is given each hit, with a view as for Set.Accept. It returns the set to go on with, or nil to end the walk.
	Visit func(View, Hit) *Set
	// Progress, if not nil, says how much of the caller's work is done when the walk is at a tick, from 0 to 1.
	Progress func(base.Tick) float64
}
