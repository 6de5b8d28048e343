package origin

import (
	"cmp"
	"context"
	"errors"
	"math"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/replay"
	"github.com/ttd/ttd/engine/internal/timeline"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/x86"
	"github.com/ttd/ttd/engine/internal/x86/dataflow"
)

const (
	firstInterval base.Tick = 8
	// manyWriters is how many writes a search looks at before it suspects a loop, and bisects.
	manyWriters = 48
)

// registerSearch finds the last write to some registers of a thread. Nothing can watch a register, so it steps
// through ever longer intervals before the end, and stops at each instruction that could write one.
type registerSearch struct {
	query    timeline.Query
	tid      base.TID
	pieces   []piece
	suspects map[x86.Inst]bool
	// blocksLeft is how many more it may step. A loop with a conditional move that never moves costs one in each round.
	blocksLeft int
}

var errTooFar = errors.New("the search has stepped too far")

func newRegisterSearch(query timeline.Query, tid base.TID, places []dataflow.Place) *registerSearch {
	s := &registerSearch{query: query, tid: tid, suspects: map[x86.Inst]bool{}, blocksLeft: math.MaxInt}
	for _, p := range places {
		s.pieces = append(s.pieces, piece{p, tid})
	}
	return s
}

// last returns the last write before end, and no earlier than the tick floor.
func (s *registerSearch) last(ctx context.Context, floor base.Tick, end base.Position) (base.Position, bool, error) {
	until := replay.Goal{Position: end}
	for ticks := firstInterval; ; ticks *= 4 {
		from := until.Tick - min(until.Tick-floor, ticks)
		at, found, first, err := s.lastIn(ctx, from, until)
		if err != nil || found || from == floor {
			return at, found, err
		}
		if until, err = s.skipOtherThreads(first); err != nil || until.Tick < floor {
			return at, false, err
		}
		s.query.Report(float64(end.Tick-until.Tick), float64(end.Tick-floor))
	}
}

// skipOtherThreads passes over the time before a position in which only other threads ran.
func (s *registerSearch) skipOtherThreads(p base.Position) (replay.Goal, error) {
	next, err := s.query.Trace.Cursor(p.Image, p.Event).Peek()
	if err != nil || next.TID() == s.tid { // a record names the thread that has run up to it
		return replay.Goal{Position: p}, err
	}
	r, err := s.query.LastEvent(p, func(r trace.Record) bool {
		spawn, spawns := r.Find(trace.Spawn)
		return r.TID() == s.tid || spawns && spawn.Child().TID == s.tid
	})
	if r != nil {
		p = r.Position(p.Image)
		p.PC++ // the event itself may be the write
	}
	return replay.Goal{Position: p}, err
}

// lastIn steps from a tick, which begins at first, up to a goal. Where writes are many it tries the later half
// before the earlier, so that it sees few.
func (s *registerSearch) lastIn(ctx context.Context, from base.Tick, until replay.Goal) (at base.Position, found bool, first base.Position, err error) {
	m, err := s.query.MachineAt(replay.AtTick(until.Image, from))
	if err != nil {
		return at, false, first, err
	}
	defer m.Close()
	first = m.Position()
	safe := newSafeRegion(m, s.tid)
	for writers := 0; !m.Reached(until); {
		here := m.Position()
		wrote, err := s.step(m, safe, until)
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return at, false, first, err
		}
		if !wrote {
			continue
		}
		at, found = here, true
		writers++
		if writers >= manyWriters && until.Tick-here.Tick > manyWriters {
			middle := here.Tick + (until.Tick-here.Tick)/2
			if later, ok, _, err := s.lastIn(ctx, middle, until); ok || err != nil {
				return later, ok, first, err
			}
			until, writers = replay.AtTick(until.Image, middle), 0
		}
	}
	return at, found, first, nil
}

// step moves the machine on, and reports whether what was at its position wrote to the registers.
func (s *registerSearch) step(m *replay.Machine, safe *safeRegion, until replay.Goal) (wrote bool, err error) {
	here, own, r := m.Position(), m.Current().TID == s.tid, m.Due()
	if r != nil {
		if _, spawns := r.Find(trace.Spawn); own || spawns {
			now, err := inspect(m)
			if err != nil {
				return false, err
			}
			op, err := now.eventOperation(r)
			if err != nil {
				return false, err
			}
			wrote = s.writtenBy(op)
		}
		safe.beforeEvent(r)
		m.MarkExamined()
	}
	if r != nil || !own {
		_, err = m.Advance(until)
		return wrote, err
	}
	if safe.encloses(here.PC) {
		// A breakpoint where it stands stops it on the spot. That is a transfer to somewhere new.
		if _, err := m.Advance(until); err != nil || m.Position() != here {
			return false, err
		}
	}
	return s.stepBlock(m, safe, until)
}

// stepBlock runs one instruction, and the harmless ones that follow it in its block.
func (s *registerSearch) stepBlock(m *replay.Machine, safe *safeRegion, until replay.Goal) (wrote bool, err error) {
	if s.blocksLeft--; s.blocksLeft < 0 {
		return false, errTooFar
	}
	if in := instruction(m); s.suspect(&in) {
		now, err := inspect(m)
		if err != nil {
			return false, err
		}
		wrote = s.writtenBy(operation{tid: s.tid, writes: dataflow.Analyze(&in, now.state())})
	}
	var last base.Addr
	err = m.StepWhile(until, func(pc base.Addr, in *x86.Inst) bool {
		if s.suspect(in) {
			return false
		}
		safe.learn(pc, in)
		last = pc
		return true
	})
	if err != nil {
		return false, err
	}
	return wrote, safe.stepped(last)
}

func (s *registerSearch) writtenBy(op operation) bool {
	writes, _ := op.on(s.pieces)
	return len(writes) > 0
}

// suspect reports whether an instruction writes to the registers in any state.
func (s *registerSearch) suspect(in *x86.Inst) bool {
	verdict, known := s.suspects[*in]
	if known {
		return verdict
	}
	masked := false // then the state decides which bytes of a vector are written
	vectors := func() x86.XState { masked = true; return x86.InitialXState() }
	for _, regs := range trialStates() {
		verdict = verdict || s.writtenBy(operation{tid: s.tid, writes: dataflow.Analyze(in, dataflow.State{Regs: &regs, Vectors: vectors})})
	}
	for _, p := range s.pieces {
		verdict = verdict || masked && p.Space == dataflow.Vector
	}
	s.suspects[*in] = verdict
	return verdict
}

// MayWrite returns all that an instruction can write in any state, with a bit for each register.
func MayWrite(in *x86.Inst) (general uint16, vector uint32, memory bool) {
	const syscall = 0x105
	memory = in.Store().Kind != x86.NoStore || in.Op == syscall
	masked := func() x86.XState { vector = ^uint32(0); return x86.InitialXState() }
	for _, regs := range trialStates() {
		for _, write := range dataflow.Analyze(in, dataflow.State{Regs: &regs, Vectors: masked}) {
			switch write.To.Space {
			case dataflow.General:
				general |= 1 << write.To.Reg
			case dataflow.Vector:
				vector |= 1 << write.To.Reg
			}
		}
	}
	return general, vector, memory
}

// trialStates are such that each condition holds in one of them, and any two registers are equal in one and differ
// in another. They have no memory, so an instruction that depends on it is said to write all that it might.
func trialStates() (states [3]x86.Regs) {
	const everyStatusFlag, signFlag = 0x8d5, 0x80
	for r := range x86.NoReg {
		*states[0].At(r), *states[1].At(r), *states[2].At(r) = 0x10000+uint64(r)*0x101+0x1f, 0x100ff, 0x100ff
	}
	states[1].Eflags, states[2].Eflags = everyStatusFlag, signFlag
	return states
}
