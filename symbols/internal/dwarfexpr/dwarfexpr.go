// Package dwarfexpr runs DWARF expressions, the stack programs that say where a variable or a saved register is.
package dwarfexpr

import (
	"errors"
	"fmt"

	"github.com/ttd/ttd/symbols/internal/machine"
	"github.com/ttd/ttd/symbols/internal/wire"
)

// ErrOptimisedOut is the error for a value that the program no longer holds.
var ErrOptimisedOut = errors.New("optimised out")

var errDamaged = errors.New("damaged location expression")

// Context is what an expression may ask about. Asking for something that is nil fails.
type Context struct {
	Memory         machine.Memory
	Registers      *machine.Registers
	Bias           uint64
	CFA            uint64
	FrameBase      func() (uint64, error)
	ThreadLocal    func(offset uint64) (uint64, error)
	EntryValue     func(machine.Register) (uint64, error)
	IndexedAddress func(index uint64) uint64
}

// Kind says where a Piece is.
type Kind uint8

// The kinds of piece.
const (
	Missing Kind = iota
	InMemory
	InRegister
	Computed
)

// Piece is a value or a part of one.
type Piece struct {
	Kind      Kind
	Address   uint64
	Register  machine.Register
	Bytes     []byte // of a Computed piece
	Bits      uint64 // 0 if the piece is the whole value
	BitOffset uint64
	Why       error // a Missing piece is missing
}

// run is the state of one evaluation. After an error it keeps decoding up to the end of the piece.
type run struct {
	*Context
	code   wire.Cursor
	stack  []uint64
	piece  Piece
	pieces []Piece
	err    error
	read   uint64 // a bit for each register that has been
}

func (c *Context) newRun(code []byte, pushed []uint64) run {
	return run{Context: c, code: wire.At(code, 0), stack: pushed}
}

// Locate runs an expression that describes a place, with some values already pushed.
func (c *Context) Locate(code []byte, pushed ...uint64) []Piece {
	const maxSteps = 10_000
	r := c.newRun(code, pushed)
	for steps := 0; r.code.More(); steps++ {
		op := r.code.Byte()
		if steps == maxSteps {
			return []Piece{{Why: errDamaged}}
		}
		if !r.execute(op) {
			return []Piece{{Why: fmt.Errorf("unsupported DWARF operation %#x", op)}}
		}
	}
	if r.code.Bad {
		return []Piece{{Why: errDamaged}}
	}
	if len(r.pieces) == 0 {
		r.endPiece(0, 0)
	}
	return r.pieces
}

// Number runs an expression that computes an address or a number. A register stands for its content.
func (c *Context) Number(code []byte, pushed ...uint64) (uint64, error) {
	switch p := c.Locate(code, pushed...)[0]; p.Kind {
	case InMemory:
		return p.Address, nil
	case Computed:
		return wire.Uint(p.Bytes), nil
	case InRegister:
		r := run{Context: c}
		content := r.register(p.Register)
		return content, r.err
	default:
		return 0, p.Why
	}
}

func (r *run) endPiece(bits, offset uint64) {
	switch {
	case r.err != nil:
		r.piece = Piece{Why: r.err}
	case r.piece.Kind == Missing && len(r.stack) == 0:
		r.piece.Why = ErrOptimisedOut
	case r.piece.Kind == Missing:
		r.piece = Piece{Kind: InMemory, Address: r.pop()}
	}
	r.piece.Bits, r.piece.BitOffset = bits, offset
	r.pieces, r.piece, r.stack, r.err = append(r.pieces, r.piece), Piece{}, nil, nil
}

func (r *run) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

func (r *run) push(values ...uint64) { r.stack = append(r.stack, values...) }

func (r *run) pushResult(value uint64, err error) {
	r.fail(err)
	r.push(value)
}

func (r *run) peek(depth int) uint64 {
	if depth >= len(r.stack) {
		r.fail(errDamaged)
		return 0
	}
	return r.stack[len(r.stack)-1-depth]
}

func (r *run) pop() uint64 {
	top := r.peek(0)
	r.stack = r.stack[:max(len(r.stack)-1, 0)]
	return top
}

func (r *run) register(n machine.Register) uint64 {
	r.read |= 1 << n
	if r.Registers != nil {
		if value, ok := r.Registers.Get(n); ok {
			return value
		}
	}
	r.fail(ErrOptimisedOut)
	return 0
}

// Simple is a location of one operation, which can be used without running anything.
type Simple struct {
	Kind     SimpleKind
	Register machine.Register
	Offset   int64
}

// SimpleKind is the shape of a Simple location.
type SimpleKind uint8

// The shapes.
const (
	NotSimple    SimpleKind = iota
	IsRegister              // Register itself
	FromRegister            // memory at Register + Offset
	FromFrame               // memory at the frame base + Offset
	IsCFA
)

// Classify recognises the expressions that are one register or frame operation.
func Classify(code []byte) Simple {
	c := wire.At(code, 0)
	var s Simple
	switch op := c.Byte(); {
	case op >= opReg0 && op < opBreg0:
		s = Simple{Kind: IsRegister, Register: machine.Register(op - opReg0)}
	case op == opRegx:
		s = Simple{Kind: IsRegister, Register: machine.Register(c.ULEB())}
	case op >= opBreg0 && op < opRegx:
		s = Simple{FromRegister, machine.Register(op - opBreg0), c.SLEB()}
	case op == opFbreg:
		s = Simple{Kind: FromFrame, Offset: c.SLEB()}
	case op == opCallFrameCFA:
		s.Kind = IsCFA
	}
	if c.More() || c.Bad {
		return Simple{}
	}
	return s
}
