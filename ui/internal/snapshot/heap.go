package snapshot

import (
	"fmt"
	"slices"

	"github.com/ttd/ttd/session"
)

// Block is the heap block that an address points into. The zero value is none.
type Block struct {
	Text  string // "24-byte block +8, freed"
	Freed bool
}

func blockOf(span session.Span, addr session.Addr, freed bool) Block {
	b := Block{fmt.Sprintf("%d-byte block", span.Len), freed}
	if addr != span.Addr {
		b.Text += fmt.Sprintf(" +%d", addr-span.Addr)
	}
	if freed {
		b.Text += ", freed"
	}
	return b
}

// addBlocks adds what the session knows of the heap, which takes no replay.
func (r *Reader) addBlocks(s *Snapshot) {
	at := s.State.Position
	for i, v := range s.Variables {
		if span, freed, ok := r.session.BlockAt(at, v.Pointer); ok {
			s.Variables[i].Block = blockOf(span, v.Pointer, freed)
		}
	}
	s.Memory.Blocks = r.session.BlocksIn(at, session.Span{Addr: s.Memory.Addr, Len: uint64(len(s.Memory.Bytes))})
	if span, freed, ok := r.session.BlockAt(at, s.Memory.Target.Addr); ok {
		s.Memory.Block = blockOf(span, s.Memory.Target.Addr, freed)
	}
}

// MayShowHeap reports whether a pointer or Memory leads to where an allocator may have its blocks. Go's has none.
func (s *Snapshot) MayShowHeap() bool {
	return s.State.Goroutine == 0 && slices.ContainsFunc(s.Memory.Mappings, func(m session.Mapping) bool {
		inside := func(addr session.Addr) bool { return m.Start <= addr && addr < m.End }
		return (m.Name == "" || m.Name == "[heap]") &&
			(inside(s.Memory.Target.Addr) || slices.ContainsFunc(s.Variables, func(v Variable) bool { return inside(v.Pointer) }))
	})
}
