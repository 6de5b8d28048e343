package heap

import (
	"cmp"
	"encoding/binary"
	"slices"
	"sort"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/inspect"
)

// marker finds the live blocks that a program can still reach. Any aligned word that points into one counts.
type marker struct {
	view    engine.View
	live    []*Block // by address
	reached []bool
	pending []*Block
	buffer  []byte
}

// unreachable returns, oldest first, the blocks that this image has allocated and can no longer reach.
func (c *checker) unreachable(view engine.View) (lost []*Block) {
	m := marker{view: view, buffer: make([]byte, 1<<16)}
	m.live = slices.SortedFunc(c.live(), func(a, b *Block) int { return cmp.Compare(a.Addr, b.Addr) })
	if len(m.live) == 0 {
		return nil
	}
	m.reached = make([]bool, len(m.live))
	for _, thread := range view.Threads() {
		regs, _ := view.Registers(thread.TID) // it is live
		for r := range engine.NoRegister {
			m.follow(engine.Addr(*regs.At(r)), false)
		}
	}
	for _, root := range c.roots(view) {
		m.scan(root, c.code.at(root.Addr).maker == glibc)
	}
	for len(m.pending) > 0 {
		b := m.pending[len(m.pending)-1]
		m.pending = m.pending[:len(m.pending)-1]
		m.scan(engine.Span{Addr: b.Addr, Len: b.usable}, false)
	}
	for i, b := range m.live {
		if !m.reached[i] && b.Allocated.Image == c.image.ID && !c.code.isInternal(b.caller) {
			lost = append(lost, b)
		}
	}
	slices.SortFunc(lost, func(a, b *Block) int { return a.Allocated.Compare(b.Allocated) })
	return lost
}

// roots returns the data, protected since or not, that is neither heap nor the unused part of the first stack.
func (c *checker) roots(view engine.View) (roots areas) {
	for _, m := range view.Mappings() {
		wasWritten := m.Write || m.Read && !m.Execute && (m.Name == "" || c.code.at(m.Start).module.End != 0)
		if wasWritten {
			roots = append(roots, between(m.Start, m.End))
		}
	}
	for _, span := range c.areas {
		roots.remove(span)
	}
	for _, thread := range view.Threads() {
		regs, _ := view.Registers(thread.TID)
		if m, _ := inspect.MappingAt(view.Mappings(), engine.Addr(regs.Rsp-inspect.RedZone)); m.Name == "[stack]" {
			roots.remove(between(m.Start, engine.Addr(regs.Rsp-inspect.RedZone)&^7))
		}
	}
	return roots
}

func (m *marker) scan(span engine.Span, ofGlibc bool) {
	for addr := span.Addr; addr < span.End(); addr += engine.Addr(len(m.buffer)) {
		n, _ := m.view.ReadMemory(addr, m.buffer[:min(uint64(len(m.buffer)), uint64(span.End()-addr))]) // what is missing points nowhere
		for words := m.buffer[:n]; len(words) >= 8; words = words[8:] {
			m.follow(engine.Addr(binary.LittleEndian.Uint64(words)), ofGlibc)
		}
	}
}

// follow reaches the block that a word points into. glibc's lists name a chunk by the last word of the block before.
func (m *marker) follow(word engine.Addr, ofGlibc bool) {
	if last := m.live[len(m.live)-1]; word < m.live[0].Addr || word > last.End() {
		return
	}
	i := sort.Search(len(m.live), func(i int) bool { return m.live[i].Addr > word }) - 1
	b := m.live[i]
	if m.reached[i] || !b.Holds(word) || ofGlibc && word > b.Addr && word%16 == 0 && word+8 >= b.End() {
		return
	}
	m.reached[i], m.pending = true, append(m.pending, b)
}
