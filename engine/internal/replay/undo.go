package replay

import (
	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/x86"
)

// undo takes one instruction back. It holds whenever the machine is at after, however it has got there.
type undo struct {
	after   base.Position
	tick    base.Tick
	regs    x86.Regs
	vectors x86.XState
	written []base.Span
	old     [][]byte
}

func (m *Machine) stepUndoably(goal Goal) {
	const mostSaved = 64 << 10
	if m.due() {
		m.step(goal, 1, nil)
		return
	}
	if n := len(m.undos); n > 0 && m.undos[n-1].after != m.Position() {
		m.undos = nil
	}
	in, _ := m.Decode()
	u := undo{tick: m.run.Tick, regs: m.current.regs, vectors: m.xstate(), written: in.Writes(m.pc(), &m.current.regs, m.xstate)}
	for _, span := range u.written {
		if span.Len > mostSaved {
			m.step(goal, 1, nil)
			return
		}
		old := make([]byte, span.Len)
		m.read(span.Addr, old)
		u.old = append(u.old, old)
	}
	m.step(goal, 1, nil)
	u.after = m.Position()
	m.undos = append(m.undos, u)
}

func (m *Machine) undoStep() bool {
	last := len(m.undos) - 1
	if last < 0 || m.undos[last].after != m.Position() {
		return false
	}
	u := m.undos[last]
	m.Disarm()
	for i, span := range u.written {
		for r := range m.run.Space.Within(span) {
			m.run.Mem.Store(r.Addr, u.old[i][r.Addr-span.Addr:][:r.Len])
		}
	}
	m.setVectors(u.vectors)
	m.run.Tick, m.current.regs, m.undos = u.tick, u.regs, m.undos[:last]
	return true
}
