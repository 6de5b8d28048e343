package translate

import (
	"slices"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/x86"
	"github.com/ttd/ttd/engine/internal/x86/asm"
)

// emitter holds a unit's code as it is made. What seldom runs goes to cold, away from the instruction cache.
type emitter struct {
	hot, cold asm.Asm
	marks     []mark
	copying   bool  // the last mark is a run of copied instructions that the next can join
	fetched   bool  // the scratch register holds the program's value
	early     uint8 // how many ticks that are yet to come have been counted
	sites     int   // how many have been given a counter
	leaders   []base.Addr
	entries   []site               // other ways in than by a jump, besides the one that was asked for
	loop      base.Span            // the guarded loop in hand, if any
	pastGuard map[base.Addr]offset // where such a loop's own jumps lead
	unlinked  []site
	forwards  []forward
	calls     []site // to look ahead along
}

// forward is a jump to a leader of the unit that has yet to be placed.
type forward struct {
	to     base.Addr
	end    int
	short  bool
	inLoop bool
}

// site is a place in the cache that goes with a way into the program's code: that entry itself, or the end of a
// transfer to it.
type site struct {
	pc   base.Addr
	kind entryKind
	at   offset
}

// begin empties the emitter, for code that is to go to the given places.
func (e *emitter) begin(hot, cold offset) {
	e.hot = asm.Asm{Buf: e.hot.Buf[:0], Origin: uint64(hot.addr())}
	e.cold = asm.Asm{Buf: e.cold.Buf[:0], Origin: uint64(cold.addr())}
	e.marks, e.leaders, e.entries, e.copying = e.marks[:0], e.leaders[:0], e.entries[:0], false
	e.unlinked, e.forwards, e.fetched = e.unlinked[:0], e.forwards[:0], false
	clear(e.pastGuard)
}

// emitSteps emits the steps that were discovered from root.
func (t *translator) emitSteps(root base.Addr) {
	for i := range t.steps {
		t.placed[t.steps[i].pc-t.origin] = 0
	}
	if len(t.steps) == 0 {
		t.jumpTo(root)
	}
	for i, run := range t.runs {
		steps := t.steps[run.first:run.end]
		t.emitRun(steps)
		last := &steps[len(steps)-1]
		if last.goesOn() && (i+1 == len(t.runs) || t.steps[t.runs[i+1].first].pc != last.end()) {
			t.mark(last.end(), atStart)
			t.jumpTo(last.end())
		}
	}
	for _, f := range t.forwards {
		if f.inLoop {
			t.hot.Retarget(f.end, uint64(t.pastGuard[f.to].addr()))
			continue
		}
		to := uint64(t.placed[f.to-t.origin].addr())
		if f.short {
			t.hot.Aim(asm.Short(f.end), to)
		} else {
			t.hot.Retarget(f.end, to)
		}
	}
}

func (t *translator) emitRun(steps []step) {
	guardedTo, anchor := 0, -1
	for i := 0; i < len(steps); i++ {
		s := &steps[i]
		t.fetched = t.fetched && !t.has(s.pc, isLeader)
		if t.module.guarded && i >= guardedTo {
			guardedTo = i + t.emitGuards(steps[i:])
		} else if t.has(s.pc, isLeader) && !t.module.guarded {
			t.place(s.pc)
			if n := t.tightLoop(steps[i:]); n > 0 {
				t.emitTightLoop(steps[i : i+n])
				i += n - 1
				continue
			}
		} else if t.has(s.pc, isLeader) {
			t.emitInnerLeader(s.pc)
		}
		t.emitFetchScratch(s)
		if t.breaksAt(s.pc) {
			t.emitBreakpoint(s)
		}
		t.emitAudit(s)
		if t.watchesLoad(s) {
			t.emitWatchedLoad(s)
		}
		if t.module.hasPoint(s) {
			t.emitPoint(s)
		}
		t.emitOutsideTest(s)
		t.emitListStore(s)
		if i == 0 || steps[i-1].Flow != x86.Plain {
			anchor = i + t.findAnchor(steps[i:])
		}
		if i == anchor {
			t.emitEarlyTicks(s, 1)
		} else if s.Flow != x86.Plain || s.stop != 0 {
			t.emitSpecial(steps[i:])
			t.early, t.fetched = 0, t.fetched && s.Flow == x86.Branch && !s.Ticks(s.pc)
		} else if s.isPause() {
			t.emitPause(s)
		} else if t.module.stores {
			t.emitWatched(s)
		} else {
			t.emitPlain(s)
		}
		t.emitStackCheck(s)
	}
	t.loop = base.Span{}
}

// place makes what comes next the translation of a leader.
func (t *translator) place(pc base.Addr) {
	t.placed[pc-t.origin] = offsetOf(t.hot.Here())
	t.leaders = append(t.leaders, pc)
}

func (t *translator) breaksAt(pc base.Addr) bool {
	if len(t.module.breakpoints) == 0 {
		return false
	}
	_, found := slices.BinarySearch(t.module.breakpoints, pc)
	return found
}

// emitPlain emits an instruction that does not transfer control.
func (t *translator) emitPlain(s *step) {
	if save, ok := s.StateSave(); ok {
		t.emitStateSave(s, save)
		return
	}
	switch {
	case s.HasMem && s.Mem.RIP:
		t.mark(s.pc, atStart)
		t.relocate(&t.hot, s, func(where state, reg x86.Reg) { t.markMoved(s.pc, where, reg) })
	case s.IsNop(): // padding for an alignment that no longer holds
		t.mark(s.pc, atStart)
		return
	default:
		if !t.copying {
			t.mark(s.pc, copied)
			t.copying = true
		}
		t.hot.Bytes(s.Bytes[:s.Len]...)
	}
	t.emitKeepScratch(&t.hot, s)
}

// emitCopy emits a plain instruction with no marks for a fault.
func (t *translator) emitCopy(a *asm.Asm, s *step) {
	if s.HasMem && s.Mem.RIP {
		t.relocate(a, s, func(state, x86.Reg) {})
	} else {
		a.Bytes(s.Bytes[:s.Len]...)
	}
	t.emitKeepScratch(a, s)
}

// relocate emits an instruction whose operand is relative to rip. It calls borrow just before the instruction itself,
// if that has to go through one of the program's registers.
func (t *translator) relocate(a *asm.Asm, s *step, borrow func(where state, reg x86.Reg)) {
	addr := uint64(s.RIPTarget(s.pc))
	if dst, ok := s.LEA(); ok {
		a.MovImm(dst, addr)
		return
	}
	if asm.Fits32(addr) {
		if buf, ok := s.AppendAbsolute(a.Buf, int32(addr)); ok {
			a.Buf = buf
			return
		}
	}
	dst, size, signed, loads := s.Load()
	switch reg := s.FreeReg(); {
	case loads && dst == rax && size >= 4 && !signed:
		a.LoadFar(addr, size)
	case loads:
		a.MovImm(scratch, addr)
		a.LoadSized(dst, asm.At(scratch, 0), size, signed)
		t.fetched = false
	case s.MayName(scratch):
		a.Store(spare, reg)
		a.MovImm(reg, addr)
		borrow(inSpare, reg)
		a.Buf = s.AppendWithBase(a.Buf, reg)
		a.Load(reg, spare)
	default: // not every instruction can take a high register as its base
		a.Mov(scratch, reg)
		a.MovImm(reg, addr)
		borrow(inScratch, reg)
		a.Buf = s.AppendWithBase(a.Buf, reg)
		a.Mov(reg, scratch)
		t.fetched = false
	}
}

func (s *step) isPause() bool { return s.Len == 2 && s.Bytes[0] == 0xf3 && s.Bytes[1] == 0x90 }

// emitPause replaces a pause instruction: a thread that spins is waiting for one that cannot run until it stops.
// A replay leaves the Spins word at zero, from where it never runs out.
func (t *translator) emitPause(s *step) {
	a := &t.hot
	t.mark(s.pc, atStart)
	a.Store(savedRCX, rcx)
	zero := emitCountdown(a, asm.Abs(layout.Spins))
	more := a.Skip()
	a.Land(zero)
	a.Jump(t.cold.Here())
	t.cold.Load(rcx, savedRCX)
	t.leave(Exit{Kind: Spun, PC: s.end()})
	a.Land(more)
	a.Load(rcx, savedRCX)
}

// leave emits a way out into the cold code, and returns its address.
func (t *translator) leave(e Exit) uint64 {
	start := t.cold.Here()
	routine := t.cache.routines.Leave
	if e.InCall() {
		routine = t.cache.routines.leaveCall
	}
	emitLeave(&t.cold, routine, e)
	return start
}
