// Package abi says where a function's arguments and results are, by the conventions of System V, Rust and Go.
// Where that is not certain it gives an error, never a guess.
package abi

import (
	"fmt"

	"github.com/ttd/ttd/symbols/internal/machine"
	"github.com/ttd/ttd/symbols/internal/types"
)

// Piece is some bytes of a value, in the low end of a register or on the stack.
type Piece struct {
	Offset, Size uint64 // within the value
	Register     machine.Register
	OnStack      bool
	At           uint64 // on the stack: how far above the stack pointer before the call, or after the return
	Bit          bool   // only the lowest bit is defined
}

// Place is where one argument or result is. Bytes that no piece covers are padding.
type Place struct {
	Name   string // of a result in Go
	Type   *types.Type
	Pieces []Piece
	// Indirect means that the one piece holds the value's address. For a result the caller gives that in rdi.
	Indirect bool
}

// Call is where a caller puts the arguments and finds the result.
type Call struct {
	Arguments []Place
	Result    Place
	Stack     uint64 // bytes of arguments there
	Vectors   int    // how many xmm registers hold arguments, which a variadic function is told in al
}

const word = 8

// maxDepth bounds walks into types, which only damage makes deeper.
const maxDepth = 64

func alignUp(n, to uint64) uint64 { return (n + to - 1) / to * to }

func errUnknownType(t *types.Type) error {
	return fmt.Errorf("the debug information does not say how a value of type %s is passed", t)
}

// bank hands out registers in order.
type bank []machine.Register

func (b *bank) take() machine.Register {
	next := (*b)[0]
	*b = (*b)[1:]
	return next
}

func vectors(count int) bank {
	b := make(bank, count)
	for i := range b {
		b[i] = machine.XMM0 + machine.Register(i)
	}
	return b
}

// scalar is a part of a value that takes one register.
type scalar struct {
	offset, size uint64
	float, bit   bool
}

// allocator gives values their registers and stack slots.
type allocator struct {
	general, vector bank
	stack           uint64
}

const argumentVectors = 8

func forArguments() *allocator {
	return &allocator{general: bank{machine.RDI, machine.RSI, machine.RDX, machine.RCX, machine.R8, machine.R9}, vector: vectors(argumentVectors)}
}

func forResult() *allocator {
	return &allocator{general: bank{machine.RAX, machine.RDX}, vector: vectors(2)}
}

// inRegisters gives each scalar a register, or none of them one.
func (a *allocator) inRegisters(scalars []scalar) (pieces []Piece, ok bool) {
	trial := *a
	for _, s := range scalars {
		from := &trial.general
		if s.float {
			from = &trial.vector
		}
		if len(*from) == 0 {
			return nil, false
		}
		pieces = append(pieces, Piece{Offset: s.offset, Size: s.size, Register: from.take(), Bit: s.bit})
	}
	*a = trial
	return pieces, true
}

func (a *allocator) onStack(offset, size, align uint64) Piece {
	at := alignUp(a.stack, align)
	a.stack = at + size
	return Piece{Offset: offset, Size: size, OnStack: true, At: at}
}

// single places a scalar by itself.
func (a *allocator) single(s scalar) Piece {
	if pieces, ok := a.inRegisters([]scalar{s}); ok {
		return pieces[0]
	}
	return a.onStack(s.offset, s.size, word)
}

func (a *allocator) byAddress(t *types.Type) Place {
	return Place{Type: t, Indirect: true, Pieces: []Piece{a.single(scalar{size: word})}}
}

// Convention is one of the two ways of calling that native code has.
type Convention struct {
	result   func(*types.Type) (Place, error)
	argument func(*allocator, *types.Type) (Place, error)
}

// The conventions.
var (
	SystemV = &Convention{systemVResult, systemVArgument}
	Rust    = &Convention{rustResult, rustArgument}
)

// Call lays out a call with arguments of the given types.
func (c *Convention) Call(result *types.Type, arguments []*types.Type) (call Call, err error) {
	if call.Result, err = c.result(result); err != nil {
		return call, err
	}
	a := forArguments()
	if call.Result.Indirect {
		a.general.take()
	}
	for _, t := range arguments {
		place, err := c.argument(a, t)
		if err != nil {
			return call, err
		}
		call.Arguments = append(call.Arguments, place)
	}
	call.Stack, call.Vectors = alignUp(a.stack, word), argumentVectors-len(a.vector)
	return call, nil
}
