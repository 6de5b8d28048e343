package probe

import (
	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/term"
)

// Audit is one pass that follows the calls of some functions from entry to return, without stopping, and can test
// each access against the blocks that they have given out. While a thread is in one such call, others are not noted.
type Audit struct {
	Contracts []Contract
	// Accesses asks for notes of suspect loads and stores.
	Accesses bool
	// Image, if not zero, limits the pass to that image, and those that it was forked from as far as their forks.
	Image base.ImageID
	// Begin returns the reader for an image that was not forked.
	Begin func(base.ImageID) AuditReader
}

// AuditReader follows one image. Those of different images may run at once.
type AuditReader interface {
	// Hooks is called at the start and whenever executable mappings change.
	Hooks([]Mapping) []Hook
	// Read is given the notes in order of time. A note is good until it returns.
	Read(*Note)
	// Fork returns the reader for a child that is about to be forked.
	Fork(child base.ImageID) AuditReader
	// End shows the image's last moment.
	End(View)
}

// Role says what a function does with memory.
type Role uint8

// The roles.
const (
	Allocates Role = iota + 1 // or frees. It may touch anything, and what it maps is heap
	Wraps                     // it may call an allocator. Only its entry is noted
	Unwinds                   // the call in progress will never return
	Scans                     // it may load more than it is asked to, so Contract.Scans stand for its accesses
)

// Contract describes a function. Its terms may use the first four arguments as they were on entry, and all but Frees
// also rax as it is returned. Those that do not apply are nil.
type Contract struct {
	Role        Role
	Frees       *term.Term
	Block, Size *term.Term // what it gives out
	Succeeded   *term.Term // without it there is no Block
	Scans       []Scan
}

// Scan is a pass over memory, up to and including the first element that ends it. One that only its Limit ends is
// judged at the entry, and any other at the return.
type Scan struct {
	From    *term.Term
	Element int        // 1 or 4 bytes
	Limit   *term.Term // in elements
	AtZero  bool       // a zero ends it
	Sought  *term.Term // so does this value
	Against *term.Term // a second address, read in step: a difference ends it
	Stores  bool       // the function writes the elements
}

// Searches reports whether the content of memory can end the scan.
func (s *Scan) Searches() bool { return s.AtZero || s.Sought != nil || s.Against != nil }

// Hook puts a function under a contract.
type Hook struct {
	Code     base.Span
	Contract int // its index
	// Chooses marks the resolver of an indirect function. The contract is for all code whose address it takes.
	Chooses bool
}

// NoteKind says what an audit has seen.
type NoteKind uint8

// The kinds of note.
const (
	Allocated  NoteKind = iota + 1 // at the return. The address is zero if the call failed
	Freed                          // at the entry. The span has no length
	Entered                        // a function that Wraps
	Loaded                         // the span may not be all in one live block
	Stored                         // likewise
	Faulted                        // the span is the byte that the processor named
	HeapMapped                     // the span has been mapped by a function that Allocates
	Mapped                         // or by other code
	Unmapped
)

// Note is one thing that an audit has seen.
type Note struct {
	Kind NoteKind
	At   base.Position // just before the instruction or event
	Span base.Span
	// The call in progress, if Caller is not zero: its contract and its return address.
	Contract int
	Caller   base.Addr
	TID      base.TID
	Stack    base.Addr // rsp
	ByEvent  bool      // it is a system call's buffer, suspect or not
}
