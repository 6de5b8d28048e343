package snapshot

import (
	"context"
	"math"

	"github.com/ttd/ttd/session"
)

// memoryReach is how much is read on each side of the address in view.
const memoryReach = 4096

// MemoryWants says what memory to read.
type MemoryWants struct {
	// Expression is what to follow. If it is empty the reader chooses: the bytes last asked about, else the stack.
	Expression string
	// While the expression still means Target, memory is read around the address that the user has moved to.
	Target, Around session.Addr
}

// Memory is the bytes around what the Memory pane follows.
type Memory struct {
	session.Memory
	Label    string
	Target   session.Span
	Lost     bool // the expression means nothing here, and Target is where it last led
	Mappings []session.Mapping
	Blocks   []session.Span // the live heap blocks among the bytes, by address
	Block    Block          // that Target is in
	Err      error
}

// subject is the bytes that the user last asked about. They stay in view while stepping around a write to them.
type subject struct {
	image session.ImageID
	label string
	span  session.Span
}

func (r *Reader) memory(ctx context.Context, s *Snapshot, wants MemoryWants) Memory {
	m := r.target(ctx, s, wants)
	if m.Err != nil {
		return m
	}
	centre := m.Target.Addr
	if wants.Target == centre && wants.Around != 0 {
		centre = wants.Around
	}
	centre = min(max(centre&^0xff, memoryReach), math.MaxUint64-memoryReach-0xff)
	if m.Memory, m.Err = r.session.ReadMemory(ctx, session.Span{Addr: centre - memoryReach, Len: 2 * memoryReach}); m.Err == nil {
		m.Mappings, m.Err = r.session.Mappings(ctx)
	}
	return m
}

func (r *Reader) target(ctx context.Context, s *Snapshot, wants MemoryWants) Memory {
	image := s.State.Position.Image
	if write := s.State.Write; write != nil && write.Span.Len > 0 {
		r.subject = subject{image, write.Place, write.Span}
	} else if read := s.State.Read; read != nil {
		r.subject = subject{image, read.Place, read.Span}
	} else if bad, ok := s.BadPointer(); ok {
		r.subject = subject{image, bad.Expression, bad.Span}
	}
	expression := wants.Expression
	if expression == "" {
		if r.subject.image == image {
			return Memory{Label: r.subject.label, Target: r.subject.span}
		}
		expression = "$rsp"
	}
	m := Memory{Label: expression, Target: session.Span{Len: 8}}
	if m.Target.Addr, m.Err = r.session.Address(ctx, expression); m.Err != nil && wants.Target != 0 {
		m.Target.Addr, m.Lost, m.Err = wants.Target, true, nil
	}
	return m
}
