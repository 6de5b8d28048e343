package timeline

import (
	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/probe"
)

// These are package origin's answers. Package engine exports them, and a type's package path is part of its identity,
// so to declare them anywhere else would be an incompatible change.

// Origin is the way that a value took to where it is.
type Origin struct {
	Chain []Link // newest first, and never empty
	End   Ending // what the last link is
}

// Link is one instruction or event that passed a value on, or made it.
type Link struct {
	At base.Position // just before it
	probe.Thread
	Text     string          // such as "copied from 0x4040a0 to rax"
	Syscall  string          // the system call that the value came in by, if one
	Mappings []probe.Mapping // the address space then

	// Stored is the memory that it put the value in, if it did. The value was taken from there at Until.
	Stored base.Span
	Until  base.Position
	// Loaded is the memory that it took the value from, and Register the general register that it put it in, if it did.
	Loaded   base.Span
	Register string
	Offset   uint64 // in Register
	// Hop marks a copy between registers, and each half of a register's being saved and restored.
	Hop    bool
	Inputs []Input // of arithmetic that ends the chain
}

// Input is a register or memory that an instruction computes from, and what that holds.
type Input struct {
	Text     string // such as "eax"
	Memory   base.Span
	Register string // the whole of it, in which Value starts at Offset
	Offset   uint64
	Size     uint64
	Value    []byte
	Float    bool
}

// Ending says why a value is followed no further.
type Ending string
