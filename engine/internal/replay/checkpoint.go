package replay

import (
	"slices"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/space"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/tracee"
)

// Checkpoint is a machine's memory, registers and place in the recording. It can be restored any number of times,
// from any thread. It holds no translations: a fork wipes the tables that lead to them.
type Checkpoint struct {
	Position base.Position

	env      *Env
	process  parked
	image    *trace.Image
	space    *space.Space
	restored *space.Space
	threads  []thread
	current  int
	aliased  aliases
}

func (m *Machine) checkpoint() *Checkpoint {
	c := &Checkpoint{
		Position: m.Position(), env: m.env, image: m.image, space: m.run.Space.Clone(), restored: m.restored.Clone(),
		current: slices.Index(m.threads, m.current), aliased: m.aliased.clone(),
	}
	for _, t := range m.threads {
		c.threads = append(c.threads, *t)
	}
	if err := tracee.Catch(func() { c.process.pid = mustFork(m.host) }); err != nil {
		c.aliased.close()
		tracee.Check(err)
	}
	return c
}

func (c *Checkpoint) restore() *Machine {
	return c.env.newMachine(c.env.fork(&c.process), c.space.Clone(), c.Position.Tick, func(m *Machine) {
		m.image, m.cursor = c.image, c.env.Trace.Cursor(c.image.ID, c.Position.Event)
		m.peek()
		for _, t := range c.threads {
			m.threads = append(m.threads, &t)
		}
		m.current = m.threads[c.current]
		m.aliased, m.restored = c.aliased.clone(), c.restored.Clone()
		for id := range m.aliased {
			m.mapAliases(id)
		}
	})
}

// Close frees the checkpoint.
func (c *Checkpoint) Close() {
	c.env.kill(c.process.pid)
	c.aliased.close()
}
