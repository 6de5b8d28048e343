package translate

import (
	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/x86"
	"github.com/ttd/ttd/engine/internal/x86/asm"
)

// mayChangeCode reports whether other code can run, or code be written, between an instruction and the next.
// A store through rsp is taken not to hit the instructions that follow it.
func (s *step) mayChangeCode() bool {
	if s.Flow != x86.Plain && s.Flow != x86.Branch {
		return true
	}
	store := s.Store()
	return store.Kind != x86.NoStore && (store.Kind != x86.ExactStore || store.Mem.Base != rsp)
}

// emitGuards guards the first of steps and as many more as it can, and returns how many.
func (t *translator) emitGuards(steps []step) int {
	start := steps[0].pc
	t.loop = base.Span{}
	if t.has(start, isLeader) {
		t.place(start)
		if n := t.quietLoop(steps); n > 0 {
			t.loop = base.Between(start, steps[n-1].end())
			t.emitLoopGuard(start)
			return n
		}
	}
	n := 1
	for n < len(steps) && !steps[n-1].mayChangeCode() && !t.has(steps[n].pc, isLeader) {
		n++
	}
	end := steps[n-1].end()
	if last := &steps[n-1]; last.Len == 0 {
		end += base.Addr(len(t.bytesAt(last.pc))) // it may yet become an instruction
	}
	t.emitGuard(start, start, end)
	return n
}

// quietLoop returns how many of steps make a short loop that cannot change code, or zero.
// Such a loop is checked whole on the way in, and not as it goes round.
func (t *translator) quietLoop(steps []step) (n int) {
	const longest = 200
	for i := 0; i < len(steps) && steps[i].stop == 0 && steps[i].end()-steps[0].pc <= longest; i++ {
		s := &steps[i]
		for inner := s.pc + 1; inner < s.end(); inner++ {
			if t.has(inner, isLeader) { // a jump into the middle of an instruction leads out of these steps
				return n
			}
		}
		if s.Flow == x86.Jump || s.Flow == x86.Branch {
			if s.Target(s.pc) == steps[0].pc {
				n = i + 1
			}
		} else if s.mayChangeCode() {
			break
		}
	}
	return n
}

func (t *translator) emitLoopGuard(pc base.Addr) {
	t.emitGuard(pc, t.loop.Addr, t.loop.End())
	if t.pastGuard == nil {
		t.pastGuard = map[base.Addr]offset{}
	}
	t.pastGuard[pc] = offsetOf(t.hot.Here())
}

// emitSideEntry emits the way into the middle of a quiet loop, which the loop itself passes over.
func (t *translator) emitSideEntry(pc base.Addr) {
	t.mark(pc, atStart)
	t.branchTo(always, pc, false)
	t.place(pc)
	t.emitLoopGuard(pc)
}

// emitGuard emits, before the instruction at pc, a comparison of some bytes with those that were translated.
// It keeps the flags.
func (t *translator) emitGuard(pc, start, end base.Addr) {
	a := &t.hot
	t.mark(pc, atStart)
	outdated := t.cold.Here()
	t.cold.Load(rax, savedRAX)
	t.cold.Load(rcx, savedRCX)
	t.leave(Exit{Kind: Outdated, PC: pc, site: offsetOf(a.Here())})

	a.Store(savedRAX, rax)
	a.Store(savedRCX, rcx)
	t.mark(pc, raxSaved|rcxSaved)
	size := base.Addr(8)
	if end-start < 4 {
		size = 1
	} else if end-start < 8 {
		size = 4
	}
	const group = 4 // as many as a short jump can pass
	differs := make([]asm.Short, 0, group)
	for at := start; at < end; at += size {
		t.emitFetchPair(min(at, end-size), int(size))
		if at+size < end && len(differs) < group-1 {
			differs = append(differs, emitSkipUnlessZero(a, asm.Indexed(rcx, rax, 0, 0)))
			continue
		}
		a.Lea(rcx, asm.Indexed(rcx, rax, 0, 0))
		same := a.SkipIfRCXZero()
		for _, jump := range differs {
			a.Land(jump)
		}
		differs = differs[:0]
		a.Jump(outdated)
		a.Land(same)
	}
	a.Load(rax, savedRAX)
	a.Load(rcx, savedRCX)
}

// emitFetchPair loads the code that is at an address into rax, and the negative of what it should be into rcx.
func (t *translator) emitFetchPair(at base.Addr, size int) {
	var word [8]byte
	copy(word[:size], t.code[at-t.origin:])
	if size == 1 {
		t.hot.LoadFar8(uint64(at))
		t.hot.Low8(rax, rax)
	} else {
		t.hot.LoadFar(uint64(at), size)
	}
	t.hot.MovImm(rcx, -le.Uint64(word[:]))
}

// FinishFetch carries out a guard's load that has failed an alignment check, and reports whether raw is at one.
// Aligned loads would make every guard twice as long, and programs hardly turn the check on. Java does, for a moment.
func (v *View) FinishFetch(raw *x86.Regs) bool {
	place, ok := v.Locate(CacheAddr(raw.Rip))
	if !ok || len(place.Saved) != 2 || !v.cache.chunkAt(offsetOf(raw.Rip)).owner.guarded { // elsewhere a thunk looks the same
		return false
	}
	var in x86.Inst
	if x86.Decode(v.cache.bytes[offsetOf(raw.Rip):], &in) != nil || !in.IsFarLoad() {
		return false
	}
	var word [8]byte
	if _, err := v.source.ReadMemory(base.Addr(le.Uint64(in.Bytes[in.Len-8:])), word[:in.OperandSize()]); err != nil {
		return false
	}
	raw.Rax, raw.Rip = le.Uint64(word[:]), raw.Rip+uint64(in.Len)
	return true
}
