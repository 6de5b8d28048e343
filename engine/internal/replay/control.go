package replay

import (
	"context"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/probe"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/tracee"
	"github.com/ttd/ttd/engine/internal/x86"
)

// This file has the ways into the replay loop. Each turns the loop's panics into an error.

func catch[T any](work func() T) (result T, err error) {
	err = tracee.Catch(func() { result = work() })
	return result, err
}

// Start returns a machine at the start of an image that is not Forked.
func (e *Env) Start(id base.ImageID) (*Machine, error) {
	return catch(func() *Machine { return e.start(id) })
}

// Resume returns a machine in the state of a snapshot.
func (e *Env) Resume(store *trace.SnapshotStore, at base.Position) (*Machine, error) {
	return catch(func() *Machine { return e.resume(store, at) })
}

// Save writes a snapshot of the machine.
func (m *Machine) Save(ctx context.Context, store *trace.SnapshotStore) error {
	return tracee.Catch(func() { m.save(ctx, store) })
}

// Unshare gives the machine its own copy of its large areas, in huge pages, and returns how much that is.
// It is several times cheaper than a page fault for each page.
func (m *Machine) Unshare() (uint64, error) {
	return catch(func() uint64 { return m.rehouse(m.denseWindows()) })
}

// Consolidate moves what the machine has rewritten since it was forked to huge pages, which make the next fork
// cheap. It returns how much shared memory it has copied along with that.
func (m *Machine) Consolidate() (uint64, error) { return catch(m.consolidate) }

// BecomeChild turns a machine that stands before a fork into the start of the child's image.
func (m *Machine) BecomeChild(id base.ImageID) error {
	return tracee.Catch(func() { m.becomeChild(id) })
}

// Checkpoint saves the machine's state.
func (m *Machine) Checkpoint() (*Checkpoint, error) { return catch(m.checkpoint) }

// Restore returns a new machine in the saved state.
func (c *Checkpoint) Restore() (*Machine, error) { return catch(c.restore) }

// XState returns the current thread's vector state. After it, Vectors works from any goroutine until the machine moves.
func (m *Machine) XState() (x86.XState, error) { return catch(m.xstate) }

// Arm makes Advance look out for a set of probes. The position itself counts as not yet examined.
func (m *Machine) Arm(set *probe.Set) error {
	m.probes, m.examined = &probes{Set: set, m: m}, false
	return tracee.Catch(m.probes.resolve)
}

// PartialStores returns what an instruction had stored when the signal that is due cut it short.
func (m *Machine) PartialStores() ([]base.Span, error) { return catch(m.partialStores) }

// Rearm is Arm, except that a breakpoint at the position which has been a hit is not one again.
func (m *Machine) Rearm(set *probe.Set) error {
	examined := m.examined && m.probes != nil
	err := m.Arm(set)
	m.examined = examined
	return err
}

// Examine returns the breakpoint or signal that is at the position, the first time that it is asked.
func (m *Machine) Examine() (*probe.Hit, error) { return catch(m.examine) }

// Advance does a bounded amount of work towards a goal that has not been reached, and returns any hit on the way.
func (m *Machine) Advance(goal Goal) (*probe.Hit, error) {
	return catch(func() *probe.Hit { return m.advance(goal) })
}

// Step takes the current thread up to limit steps towards a goal, with no probes, and returns how many.
// visit, if not nil, gets the position before each. The machine must be neither Between nor at the goal.
func (m *Machine) Step(goal Goal, limit uint64, visit func(base.Position)) (uint64, error) {
	return catch(func() uint64 { return m.step(goal, limit, visit) })
}

// StepWhile runs the instruction at the position, and those after it that take accepts, up to a transfer of
// control. take is shown the first too. No event may be due, and the machine must not be at the goal.
func (m *Machine) StepWhile(goal Goal, take func(base.Addr, *x86.Inst) bool) error {
	end := m.stopPC(goal)
	return tracee.Catch(func() {
		m.checkCourse(m.block(func(pc base.Addr, in *x86.Inst) bool { return pc < end && take(pc, in) }))
	})
}

// StepUndoably makes one step that Undo can take back, unless it is an event or writes much.
func (m *Machine) StepUndoably(goal Goal) error {
	return tracee.Catch(func() { m.stepUndoably(goal) })
}

// Undo takes back the step that led here, if StepUndoably made it. That costs microseconds, and a checkpoint milliseconds.
func (m *Machine) Undo() (bool, error) { return catch(m.undoStep) }
