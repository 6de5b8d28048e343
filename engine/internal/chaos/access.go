package chaos

import (
	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/layout"
)

// Task tells apart the goroutines that a thread runs. It is zero for a thread that has none.
type Task uint64

// Access is what the instruction at a point does.
type Access struct {
	Kind layout.PointKind
	Addr base.Addr // for a call its first argument, which as a rule names the lock, channel or descriptor
	Task Task
	// Local says that Addr is on the stack of this thread or goroutine, or is no writable memory.
	Local bool
}

func (a Access) synchronises() bool {
	return a.Kind == layout.AtomicPoint || a.Kind == layout.CallPoint
}

// orders reports whether an access may be the taking or release of something shared.
func (a Access) orders() bool { return a.synchronises() && !a.Local }

// conflicts reports whether the order of two accesses may matter.
func (a Access) conflicts(b Access) bool {
	const word, lock = 8, 32 // the operations of one lock use different words of it
	distance := max(a.Addr, b.Addr) - min(a.Addr, b.Addr)
	switch {
	case a.Addr == 0 || a.Kind == layout.LoadPoint && b.Kind == layout.LoadPoint:
		return false
	case a.Addr < base.PageSize:
		return distance == 0
	case a.synchronises() && b.synchronises():
		return distance < lock
	}
	return distance < word
}
