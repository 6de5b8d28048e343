// Package dwarfexpr runs DWARF expressions, the stack programs that say where a variable or a saved register is.
package dwarfexpr

import (
	"errors"
	"fmt"

	"github.com/ttd/ttd/symbols/internal/die"
	"github.com/ttd/ttd/symbols/internal/machine"
	"github.com/ttd/ttd/symbols/internal/wire"
)

// ErrOptimisedOut is the error for a value that the program no longer holds.
var ErrOptimisedOut = errors.New("optimised out")

var errDamaged = errors.New("damaged location expression")

// Context is what an expression may ask about. Asking for something that is nil fails.
type Context struct {
	Memory      machine.Memory
	Registers   *machine.Registers
	Bias        uint64
	CFA         uint64
	FrameBase   func() (uint64, error)
	ThreadLocal func(offset uint64) (uint64, error)
	// Unit is the one that holds the expression.
	Unit *die.Unit
	// OtherRegister reads a register that is not one of Registers.
	OtherRegister func(machine.Register) ([]byte, error)
	Argument      func(Argument) ([]byte, error)
	Variable      func(die.Entry) (uint64, error)
}

// Kind says where a Piece is.
type Kind uint8

// The kinds of piece.
const (
	Missing Kind = iota
	InMemory
	InRegister
	Computed
	Implicit // a pointer to something that has no address: Address bytes into Target
)

// Piece is a value or a part of one.
type Piece struct {
	Kind      Kind
	Address   uint64
	Register  machine.Register
	Target    die.Entry
	Bytes     []byte // of a Computed piece
	Bits      uint64 // 0 if the piece is the whole value
	BitOffset uint64
	Why       error // a Missing piece is missing
}

// run is the state of one evaluation. After an error it keeps decoding up to the end of the piece.
type run struct {
	*Context
	code   wire.Cursor
	stack  []item
	piece  Piece
	result item // what was on top at the end of the last piece
	pieces []Piece
	err    error
	read   uint64 // a bit for each register that has been
}

func (c *Context) newRun(code []byte, pushed []uint64) run {
	r := run{Context: c, code: wire.At(code, 0)}
	r.push(pushed...)
	return r
}

// Locate runs an expression that describes a place, with some values already pushed.
func (c *Context) Locate(code []byte, pushed ...uint64) []Piece {
	r := c.newRun(code, pushed)
	return r.locate()
}

func (r *run) locate() []Piece {
	const maxSteps = 10_000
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

// Bytes is Number for a value of any type.
func (c *Context) Bytes(code []byte) ([]byte, error) {
	r := c.newRun(code, nil)
	switch p := r.locate()[0]; p.Kind {
	case InMemory:
		return r.result.bytes(), nil
	case InRegister:
		content := r.registerBytes(p.Register)
		return content, r.err
	default:
		return p.Bytes, p.Why
	}
}

func (r *run) endPiece(bits, offset uint64) {
	switch {
	case r.err != nil:
		r.piece = Piece{Why: r.err}
	case r.piece.Kind == Missing && len(r.stack) == 0:
		r.piece.Why = ErrOptimisedOut
	case r.piece.Kind == Missing:
		r.result = r.popItem()
		r.piece = Piece{Kind: InMemory, Address: r.result.low}
	}
	r.piece.Bits, r.piece.BitOffset = bits, offset
	r.pieces, r.piece, r.stack, r.err = append(r.pieces, r.piece), Piece{}, nil, nil
}

func (r *run) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

func (r *run) push(values ...uint64) {
	for _, n := range values {
		r.pushItem(item{low: n})
	}
}

func (r *run) pushItem(items ...item) { r.stack = append(r.stack, items...) }

func (r *run) pushResult(value uint64, err error) {
	r.fail(err)
	r.push(value)
}

func (r *run) peek(depth int) item {
	if depth >= len(r.stack) {
		r.fail(errDamaged)
		return item{}
	}
	return r.stack[len(r.stack)-1-depth]
}

func (r *run) pop() uint64 { return r.popItem().low }

func (r *run) popItem() item {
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
	if n <= machine.RIP {
		r.fail(ErrOptimisedOut)
		return 0
	}
	return wire.Uint(r.registerBytes(n))
}

func (r *run) registerBytes(n machine.Register) []byte {
	if n <= machine.RIP {
		return wire.Word(r.register(n))
	}
	r.read |= 1 << n
	if r.OtherRegister == nil {
		r.fail(ErrOptimisedOut)
		return nil
	}
	data, err := r.OtherRegister(n)
	r.fail(err)
	return data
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
