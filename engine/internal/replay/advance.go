package replay

import (
	"math"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/probe"
	"github.com/ttd/ttd/engine/internal/runner"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/tracee"
	"github.com/ttd/ttd/engine/internal/translate"
	"github.com/ttd/ttd/engine/internal/x86"
)

// Goal is a moment of an image: a position, or the first moment with a tick count.
type Goal struct{ base.Position }

const anyEvent = math.MaxUint64

// AtTick returns the goal of the first moment with a count.
func AtTick(image base.ImageID, tick base.Tick) Goal {
	return Goal{base.Position{Image: image, Event: anyEvent, Tick: tick}}
}

// ByTick reports whether the goal came from AtTick.
func (g Goal) ByTick() bool { return g.Event == anyEvent }

// ReachedBy reports whether a position is at or past the goal.
func (g Goal) ReachedBy(p base.Position) bool {
	if g.ByTick() {
		return p.Tick >= g.Tick
	}
	return p.Compare(g.Position) >= 0
}

// Follows reports whether the goal is sure to be at or after a position.
func (g Goal) Follows(p base.Position) bool {
	if g.ByTick() {
		return p.Tick < g.Tick
	}
	return p.Compare(g.Position) <= 0
}

// Reached reports whether the machine is at or past a goal, or can go no further.
func (m *Machine) Reached(g Goal) bool { return g.ReachedBy(m.Position()) || m.AtEnd() }

const (
	// ShortSlice bounds a call of Advance to some milliseconds, so that checkpoints can be taken between.
	ShortSlice base.Tick = 400 << 10
	longSlice  base.Tick = 4 << 20
	minBatch             = 4 << 10
	maxBatch             = layout.BufferSize / 2
)

// SetSlice sets about how many ticks a call of Advance makes at most.
func (m *Machine) SetSlice(ticks base.Tick) { m.slice = ticks }

func (m *Machine) advance(goal Goal) *probe.Hit {
	if hit := m.examine(); hit != nil {
		return hit
	}
	if m.due() {
		return m.watchEvent()
	}
	if m.probes.breaksAt(m.pc()) {
		return m.watchInstruction()
	}
	records, stopTick, exact := m.plan(goal)
	if stopTick <= m.run.Tick {
		return m.runOneBlock(goal)
	}
	// A run that leaves by itself at stopTick needs no exact count.
	left := stopTick - m.run.Tick
	if left >= runner.Leeway*m.slice || !exact {
		return m.runToBudget(records, runner.Roughly(min(left, m.slice)))
	}
	return m.runToBudget(records, runner.Exactly(left))
}

// plan returns the records that the program can replay by itself, and the tick at which it must stop.
func (m *Machine) plan(goal Goal) (records []byte, stopTick base.Tick, exact bool) {
	limit, size := m.next, 0
	if m.env.fast && limit.Has(trace.Simple) {
		rest, err := m.cursor.Rest()
		tracee.Check(err)
		last, horizon := min(goal.Event, m.image.End.Event), min(goal.Tick, m.run.Tick+m.slice)
		m.batch = max(m.batch, minBatch)
		for limit.Has(trace.Simple) && limit.Event() < last && limit.Tick() <= horizon && size < m.batch &&
			size+len(limit) < min(len(rest), layout.BufferSize) && !m.probes.watches(limit) {
			size += len(limit)
			limit = trace.First(rest[size:])
		}
		records = rest[:size]
	}
	stopTick, exact = limit.Tick(), true
	// An instruction that leaves by itself needs no counting down to. A breakpoint on it would be seen too early,
	// though, if its thread was switched out first.
	if isCall(limit) || limit.Kind() == trace.Query || limit.Has(trace.Blocked) && m.probes == nil {
		stopTick, exact = stopTick+1, false
	}
	if goal.ByTick() || goal.Compare(limit.Position(goal.Image)) < 0 || goal.Event == limit.Event() && m.probes != nil {
		stopTick, exact = min(stopTick, goal.Tick), exact || goal.Tick < stopTick
	}
	return records, stopTick, exact
}

// runToBudget runs translated code at full speed.
func (m *Machine) runToBudget(records []byte, budget runner.Budget) *probe.Hit {
	ctx, t := &m.run.Context, m.current
	m.run.Mem.Store(layout.Buffer, records)
	ctx.Set(layout.Cursor, layout.Buffer)
	ctx.Set(layout.Limit, layout.Buffer+uint64(len(records)))
	ctx.Set(layout.Thread, uint64(t.TID))
	m.probes.beforeRun()
	t.vectors = nil
	stop := m.passOwnFaults(m.run.Run(m.host, &t.regs, budget))
	m.probes.afterRun()

	used := int(ctx.Get(layout.Cursor) - layout.Buffer)
	if used > 0 {
		m.skipReplayed(records, used)
	}
	if m.probes != nil && m.probes.tapper != nil {
		m.probes.tapper.drain(records[:used], m.next.Event())
	}
	// Translated code has looked at a breakpoint before any exit of the instruction's own.
	m.examined = stop.Kind != translate.Reached && stop.Kind != translate.AtBreak && stop.Kind != translate.Stored
	m.checkCourse(stop)
	switch stop.Kind {
	case translate.MayAccess, translate.AtEdge:
		return m.watchInstruction()
	case translate.Stored, translate.Pushed:
		return m.stored(stop.Exit)
	}
	return nil
}

func (m *Machine) skipReplayed(records []byte, used int) {
	if used > len(records) {
		m.diverge("the program has written over ttd's memory")
	}
	if used >= m.batch {
		m.batch = min(4*m.batch, maxBatch)
	} else if used < len(records)/2 {
		m.batch /= 2
	}
	m.skip(used)
}

// passOwnFaults resumes a run after the traps that only a replay has. It stops at a fault of the program's.
func (m *Machine) passOwnFaults(stop runner.Stop) runner.Stop {
	for stop.Trap.Kind != 0 {
		raw := m.run.Raw
		if stop.Faulted() && !m.probes.recover(&raw) && !m.grow(stop.Info.Addr) {
			break
		}
		m.run.Raw = raw
		stop = m.run.Continue(m.host, &m.current.regs, 0)
	}
	return stop
}

var unexpected = map[translate.ExitKind]string{
	translate.AtSyscall: "a system call", translate.AtQuery: "a recorded instruction",
	translate.AtFault: "an instruction that cannot run", translate.AtForeign: "an instruction that cannot run",
}

// checkCourse stops the replay if the next event has been passed, or the program has come to another.
func (m *Machine) checkCourse(stop runner.Stop) {
	m.checkFault(stop)
	if m.due() {
		return
	}
	if what, ok := unexpected[stop.Kind]; ok {
		m.missed(what)
	}
	if m.Position().Compare(m.next.Position(m.image.ID)) > 0 {
		m.missed("the program pass it")
	}
}

func (m *Machine) checkFault(stop runner.Stop) {
	if stop.Faulted() {
		m.missed("a fault (" + stop.Trap.Signal.String() + ")")
	}
}

// block runs a one-off block.
func (m *Machine) block(take func(base.Addr, *x86.Inst) bool) runner.Stop {
	m.current.vectors, m.examined = nil, false
	return m.passOwnFaults(m.run.Step(m.host, &m.current.regs, take))
}

// stopPC returns the pc at which the next event or the goal lies in this tick, if either does.
func (m *Machine) stopPC(goal Goal) base.Addr {
	pc := ^base.Addr(0)
	if m.next.Tick() == m.run.Tick {
		pc = m.next.PC()
	}
	if goal.Event == m.next.Event() && goal.Tick == m.run.Tick {
		pc = min(pc, goal.PC)
	}
	return pc
}

// runOneBlock runs one block within the last tick before an event or the goal.
func (m *Machine) runOneBlock(goal Goal) *probe.Hit {
	if m.probes.watching() {
		if in, _ := m.Decode(); m.probes.concerns(&in) {
			return m.watchInstruction()
		}
	}
	end := m.stopPC(goal)
	m.checkCourse(m.block(func(pc base.Addr, in *x86.Inst) bool {
		return pc < end && !m.probes.breaksAt(pc) && !m.probes.concerns(in)
	}))
	return nil
}

// Between reports whether an event is due that is no step of the current thread, such as a switch to another.
func (m *Machine) Between() bool { return m.due() && comesBetween(m.next) }

func (m *Machine) step(goal Goal, limit uint64, visit func(base.Position)) (steps uint64) {
	at := m.Position()
	count := func(pc base.Addr) {
		at.PC = pc
		if visit != nil {
			visit(at)
		}
		steps++
	}
	if m.due() {
		count(at.PC)
		m.applyEvent()
		return steps
	}
	end := m.stopPC(goal)
	m.checkCourse(m.block(func(pc base.Addr, _ *x86.Inst) bool {
		if steps > 0 && (pc >= end || steps == limit) {
			return false
		}
		count(pc)
		return true
	}))
	return steps
}
