package translate

import (
	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/x86"
	"github.com/ttd/ttd/engine/internal/x86/asm"
)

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
	n := t.reach(steps)
	end := steps[n-1].end()
	if last := &steps[n-1]; last.Len == 0 {
		end += base.Addr(len(t.bytesAt(last.pc))) // it may yet become an instruction
	}
	t.emitGuard(start, start, end)
	return n
}

func (t *translator) emitLoopGuard(pc base.Addr) {
	t.emitGuard(pc, t.loop.Addr, t.loop.End())
	if t.pastGuard == nil {
		t.pastGuard = map[base.Addr]offset{}
	}
	t.pastGuard[pc] = offsetOf(t.hot.Here())
}

// emitInnerLeader starts a leader that an earlier guard covers. Only a quiet loop can be entered there from elsewhere,
// by a guard that the loop itself passes over.
func (t *translator) emitInnerLeader(pc base.Addr) {
	if !t.loop.Contains(pc) {
		t.placed[pc-t.origin] = offsetOf(t.hot.Here())
		return
	}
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
	t.cold.Mov(rax, scratch)
	t.cold.Load(rcx, savedRCX)
	t.leave(Exit{Kind: Outdated, PC: pc, site: offsetOf(a.Here())})

	a.Mov(scratch, rax)
	a.Store(savedRCX, rcx)
	t.markMoved(pc, inScratch|rcxSaved, rax)
	const group = 4 // as many as a short jump can pass
	differs := make([]asm.Short, 0, group)
	for at := start; at < end; {
		size := base.Addr(8)
		if end-start < 4 {
			size = 1
		} else if end-start < 8 || end-at <= 4 {
			size = 4
		}
		differs = append(differs, t.emitCompare(min(at, end-size), int(size)))
		if at += size; at >= end || len(differs) == group {
			emitHiddenDetour(a, outdated, differs...)
			differs = differs[:0]
		}
	}
	a.Mov(rax, scratch)
	a.Load(rcx, savedRCX)
	t.fetched = false
}

// emitCompare starts a jump that is taken unless the code at an address is still as it was read. It loses rax and rcx.
func (t *translator) emitCompare(at base.Addr, size int) asm.Short {
	var word [8]byte
	copy(word[:size], t.code[at-t.origin:])
	a, want := &t.hot, le.Uint64(word[:])
	switch size {
	case 1:
		a.LoadFar8(uint64(at))
		a.Low8(rax, rax)
	case 4:
		a.LoadFar(uint64(at), size)
	default:
		a.LoadFar(uint64(at), size)
		a.MovImm(rcx, uint64(equalMark())-want)
		a.Lea(rcx, asm.Indexed(rcx, rax, 0, 0))
		return emitSkipUnlessMarked(a)
	}
	a.Lea32(rcx, asm.At(rax, equalMark()-int32(want)))
	return emitSkipUnlessMarked(a)
}

// FinishFetch carries out a guard's load that has failed an alignment check, and reports whether raw is at one.
// Aligned loads would make every guard twice as long, and programs hardly turn the check on. Java does, for a moment.
func (v *View) FinishFetch(raw *x86.Regs) bool {
	place, ok := v.Locate(CacheAddr(raw.Rip))
	if !ok || place.Parked != rax { // nothing but a guard parks it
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
