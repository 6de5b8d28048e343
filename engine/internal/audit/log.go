package audit

import (
	"iter"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/probe"
	"github.com/ttd/ttd/engine/internal/runner"
)

// The words of an entry in layout.Log.
const (
	tickAt   = 8 * iota
	recordAt // the fast path's cursor, which tells the event
	kindAt   // and in its upper half the contract
	pcAt
	addrAt
	sizeAt
	callerAt
	stackAt
	entrySize
	logEnd     = layout.Log + layout.LogSize
	storeLimit = logEnd - 4*entrySize // an instruction that has logged its load must not be started again
	logLimit   = storeLimit - 4*entrySize
)

// Notes yields one note over and over, with the content of each entry of a log, and with the number of bytes of the
// fast path's records that had been replayed by then. It fills in neither image, event nor thread.
func Notes(log []byte, n *probe.Note) iter.Seq[int] {
	return func(yield func(int) bool) {
		for ; len(log) >= entrySize; log = log[entrySize:] {
			word := func(at int) uint64 { return le.Uint64(log[at:]) }
			n.Kind, n.Contract = probe.NoteKind(log[kindAt]), int(word(kindAt)>>32)
			n.At.Tick, n.At.PC = base.Tick(word(tickAt)), base.Addr(word(pcAt))
			n.Span = base.Span{Addr: base.Addr(word(addrAt)), Len: word(sizeAt)}
			n.Caller, n.Stack = base.Addr(word(callerAt)), base.Addr(word(stackAt))
			if !yield(int(word(recordAt) - layout.Buffer)) {
				return
			}
		}
	}
}

// Call is the hooked call that a thread is in. The zero value is none.
type Call [layout.CallEnd - layout.CallFrame]byte

// CallIn returns the part of a context that holds the running thread's call.
func CallIn(ctx *runner.Context) *Call { return (*Call)(ctx[layout.CallFrame-layout.Context:]) }

// Allocating reports whether the call is an allocator's.
func (c *Call) Allocating() bool {
	return probe.Role(c[layout.CallRole-layout.CallFrame]) == probe.Allocates
}

// Serve does what the routines have stopped to ask for, if anything.
func (s *Shadow) Serve(ctx *runner.Context) {
	block := base.Span{Addr: base.Addr(ctx.Get(layout.WantedAddr)), Len: ctx.Get(layout.WantedSize)}
	switch probe.NoteKind(ctx.Get(layout.Wanted)) {
	case probe.Allocated:
		s.allocate(block)
	case probe.Freed:
		s.free(block.Addr)
	}
	ctx.Set(layout.Wanted, 0)
}
