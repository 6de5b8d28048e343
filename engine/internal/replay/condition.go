package replay

import (
	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/probe"
	"github.com/ttd/ttd/engine/internal/term"
	"github.com/ttd/ttd/engine/internal/tracee"
	"github.com/ttd/ttd/engine/internal/x86"
)

// simplify checks a condition, and makes its comparisons part of its term.
func simplify(c probe.Condition) probe.Condition {
	for _, comparison := range c.When {
		t, err := comparison.Term()
		tracee.Check(err)
		c.If = c.If.And(t)
	}
	if c.If != nil {
		tracee.Check(c.If.Check())
	}
	c.When = nil
	return c
}

// termState is the current thread of a machine, as terms read it.
type termState struct{ m *Machine }

func (s termState) Leaf(t *term.Term) (uint64, bool) {
	switch t.Kind {
	case term.Vector:
		vectors, err := catch(s.m.xstate)
		if err != nil {
			return 0, false
		}
		return le.Uint64(vectors.ZMM(uint8(t.Number))), true
	case term.ThreadBase:
		return s.m.current.regs.FSBase, true
	}
	return *s.m.current.regs.At(x86.Reg(t.Number)), true
}

func (s termState) Load(addr base.Addr, size int) (uint64, bool) {
	var word [8]byte
	_, err := s.m.ReadMemory(addr, word[:size])
	return le.Uint64(word[:]), err == nil
}
