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

// emitGuard emits a comparison of the bytes that start steps with those they had when translated,
// and returns how many steps it covers. It keeps the flags.
func (t *translator) emitGuard(steps []step) int {
	n := 1
	for n < len(steps) && !steps[n-1].mayChangeCode() && !t.has(steps[n].pc, isLeader) {
		n++
	}
	a, start, end := &t.hot, steps[0].pc, steps[n-1].end()
	if last := &steps[n-1]; last.Len == 0 {
		end += base.Addr(len(t.bytesAt(last.pc))) // it may yet become an instruction
	}
	t.mark(start, atStart)
	outdated := t.cold.Here()
	t.cold.Load(rax, savedRAX)
	t.cold.Load(rcx, savedRCX)
	t.leave(Exit{Kind: Outdated, PC: start, site: offsetOf(a.Here())})

	a.Store(savedRAX, rax)
	a.Store(savedRCX, rcx)
	t.mark(start, raxSaved|rcxSaved)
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
	return n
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
	place, ok := v.locate(CacheAddr(raw.Rip))
	var in x86.Inst
	if !ok || len(place.Saved) != 2 || x86.Decode(v.cache.bytes[offsetOf(raw.Rip):], &in) != nil || in.HasMem {
		return false
	}
	var word [8]byte
	if _, err := v.source.ReadMemory(base.Addr(le.Uint64(in.Bytes[in.Len-8:])), word[:in.OperandSize()]); err != nil {
		return false
	}
	raw.Rax, raw.Rip = le.Uint64(word[:]), raw.Rip+uint64(in.Len)
	return true
}
