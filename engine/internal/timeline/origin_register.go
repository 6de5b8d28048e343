package timeline

import (
	"context"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/replay"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/tracee"
	"github.com/ttd/ttd/engine/internal/x86"
	"github.com/ttd/ttd/engine/internal/x86/dataflow"
)

const (
	firstStretch base.Tick = 8
	// manyWriters is how many writes a walk looks at before it suspects a loop, and leaps.
	manyWriters = 48
)

// registerSearch finds the last write to some registers of a thread. Nothing can watch a register, so it walks
// through ever longer stretches before the end, and stops at each instruction that could write one.
type registerSearch struct {
	tl       *Timeline
	tid      base.TID
	pieces   []piece
	suspects map[x86.Inst]bool
}

func (tl *Timeline) newRegisterSearch(tid base.TID, places []dataflow.Place) *registerSearch {
	s := &registerSearch{tl: tl, tid: tid, suspects: map[x86.Inst]bool{}}
	for _, p := range places {
		s.pieces = append(s.pieces, piece{p, tid})
	}
	return s
}

// last returns the last write before end, and no earlier than the tick floor.
func (s *registerSearch) last(ctx context.Context, floor base.Tick, end base.Position) (base.Position, bool) {
	until, ticks := replay.Goal{Position: end}, firstStretch
	for {
		from := until.Tick - min(until.Tick-floor, ticks)
		at, found, first := s.lastIn(ctx, from, until)
		if found || from == floor {
			return at, found
		}
		if until, ticks = s.lastTurnBefore(ctx, first), 4*ticks; until.Tick < floor {
			return at, false
		}
		s.tl.report(float64(end.Tick-until.Tick), float64(end.Tick-floor))
	}
}

// lastTurnBefore passes over the time before a position in which only other threads ran.
func (s *registerSearch) lastTurnBefore(ctx context.Context, p base.Position) replay.Goal {
	next, err := s.tl.env.Trace.Cursor(p.Image, p.Event).Peek()
	if tracee.Check(err); next.TID() == s.tid { // a record names the thread that has run up to it
		return replay.Goal{Position: p}
	}
	if r := s.tl.findEvent(ctx, p, true, func(r trace.Record) bool {
		spawn, spawns := r.Find(trace.Spawn)
		return r.TID() == s.tid || spawns && spawn.Child().TID == s.tid
	}); r != nil {
		p = r.Position(p.Image)
		p.PC++ // the event itself may be the write
	}
	return replay.Goal{Position: p}
}

// lastIn walks from a tick, which begins at first, up to a goal. Where writes are many it tries the later half
// before the earlier, so that it sees few.
func (s *registerSearch) lastIn(ctx context.Context, from base.Tick, until replay.Goal) (at base.Position, found bool, first base.Position) {
	w := s.tl.reach(ctx, nil, replay.AtTick(until.Image, from), forCursor)
	defer w.close()
	w.purpose, first = forScan, w.Position()
	f := newFence(w, s.tid)
	for writers := 0; !w.Reached(until); {
		tracee.Check(ctx.Err())
		here := w.Position()
		if !s.step(w, f, until) {
			continue
		}
		at, found = here, true
		if writers++; writers >= manyWriters && until.Tick-here.Tick > manyWriters {
			middle := here.Tick + (until.Tick-here.Tick)/2
			if later, ok, _ := s.lastIn(ctx, middle, until); ok {
				return later, true, first
			}
			until, writers = replay.AtTick(until.Image, middle), 0
		}
	}
	return at, found, first
}

// step moves the walker on, and reports whether what was at its position wrote to the registers.
func (s *registerSearch) step(w *walker, f *fence, until replay.Goal) (wrote bool) {
	own := w.Current().TID == s.tid
	if r := w.Due(); r != nil {
		if _, spawns := r.Find(trace.Spawn); own || spawns {
			wrote = s.writtenBy(w.eventAct(r))
		}
		f.beforeEvent(r)
		w.MarkExamined()
		w.advance(until)
		return wrote
	}
	if !own {
		w.advance(until)
		return false
	}
	if here := w.Position(); f.encloses(here.PC) {
		// A breakpoint where it stands stops it on the spot. That is a transfer to somewhere new.
		if w.advance(until); w.Position() != here {
			return false
		}
	}
	return s.stride(w, f, until)
}

// stride runs one instruction, and the harmless ones that follow it in its block.
func (s *registerSearch) stride(w *walker, f *fence, until replay.Goal) (wrote bool) {
	if in := w.instruction(); s.suspect(&in) {
		wrote = s.writtenBy(act{tid: s.tid, writes: dataflow.Analyze(&in, w.state())})
	}
	var last base.Addr
	w.StrideWhile(until, func(pc base.Addr, in *x86.Inst) bool {
		if s.suspect(in) {
			return false
		}
		f.learn(pc, in)
		last = pc
		return true
	})
	f.strode(last)
	return wrote
}

func (s *registerSearch) writtenBy(a act) bool {
	writes, _ := a.on(s.pieces)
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
		verdict = verdict || s.writtenBy(act{tid: s.tid, writes: dataflow.Analyze(in, dataflow.State{Regs: &regs, Vectors: vectors})})
	}
	for _, p := range s.pieces {
		verdict = verdict || masked && p.Space == dataflow.Vector
	}
	s.suspects[*in] = verdict
	return verdict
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
