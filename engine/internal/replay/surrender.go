package replay

import (
	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/runner"
	"github.com/ttd/ttd/engine/internal/tracee"
	"github.com/ttd/ttd/engine/internal/x86"
)

// Surrender hands over the machine's process, to run what was never recorded, and each thread's vector state.
// The machine must not move again. As a view it keeps its registers and shows the memory as that becomes.
func (m *Machine) Surrender() (*runner.Runner, *tracee.Thread, map[base.TID]x86.XState, error) {
	err := tracee.Catch(func() { m.xstate() })
	vectors := map[base.TID]x86.XState{}
	for _, t := range m.threads {
		vectors[t.TID] = t.vectors
	}
	return m.run, m.host, vectors, err
}
