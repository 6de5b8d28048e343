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
}

// Ending says why a value is followed no further.
type Ending string
