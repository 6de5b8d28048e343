package translate

import (
	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/x86"
	"github.com/ttd/ttd/engine/internal/x86/asm"
)

// always stands for the condition of an unconditional jump.
const always x86.Cond = 16

// emitSpecial emits the first of steps, which is not a plain instruction.
func (t *translator) emitSpecial(steps []step) {
	s := &steps[0]
	if t.module.stores && s.stop == 0 && (s.Flow == x86.Call || s.Flow == x86.IndirectCall) {
		t.emitWatchedPush(s)
	}
	t.mark(s.pc, atStart)
	switch {
	case s.stop != 0:
		t.hot.Jump(t.leave(Exit{Kind: s.stop, PC: s.pc}))
	case s.Flow == x86.Query && s.Query.AnswersPlainly():
		t.emitFast(t.cache.routines.fast.Query, Exit{Kind: AtQuery, PC: s.pc, Len: s.Len, Size: uint8(s.Query)})
	case s.Flow == x86.Query:
		t.hot.Jump(t.leave(Exit{Kind: AtQuery, PC: s.pc}))
	case s.Flow == x86.Syscall:
		t.emitFast(t.cache.routines.fast.Syscall, Exit{Kind: AtSyscall, PC: s.pc})
	case s.IsIret(): // it is rare, and may change the stack, so it leaves
		t.emitLastTransfer(s)
	case s.Flow == x86.Call:
		t.emitCall(s, s.Target(s.pc))
	case s.Flow == x86.IndirectCall, s.Flow == x86.IndirectJump, s.Flow == x86.Return:
		t.emitIndirect(s)
	case s.Ticks(s.pc) && t.early == 0:
		t.emitTickingJump(s, s.Target(s.pc))
	case s.Flow == x86.CountBranch:
		t.emitCountBranch(s)
	default:
		t.branchTo(s.condition(), s.Target(s.pc), t.nearAhead(steps))
	}
}

func (s *step) condition() x86.Cond {
	if !s.goesOn() {
		return always
	}
	return s.Cond
}

// emitFast enters a routine of the fast path, if there is one.
func (t *translator) emitFast(routine uint64, exit Exit) {
	a := &t.hot
	if routine == 0 {
		a.Jump(t.leave(exit))
		return
	}
	a.StoreImm32(from, uint32(offsetOf(t.cold.Align())))
	a.Jump(routine)
	exit.site = offsetOf(a.Here())
	emitDescriptor(&t.cold, exit)
}

// nearAhead reports whether the forward jump that starts steps is sure to be within reach of a short one.
func (t *translator) nearAhead(steps []step) bool {
	const reach, longestJump = 127, 6 + 4
	to := steps[0].Target(steps[0].pc)
	if to-steps[0].pc > reach || to <= steps[0].pc || t.module.guarded || t.module.probed() {
		return false
	}
	size := 0
	for i := 1; i < len(steps) && size <= reach; i++ {
		s := &steps[i]
		switch _, saves := s.StateSave(); {
		case s.pc == to:
			return true // no tick is counted early across it, as it is a leader
		case t.lists(s) || t.checksStack(s) || t.module.hasPoint(s):
			return false
		case s.Flow == x86.Plain && s.stop == 0 && !(s.HasMem && s.Mem.RIP) && s.Bytes[0] != 0xf3 && !saves:
			size += int(s.Len)
			if s.MayName(scratch) {
				size += scratchCost
			}
		case s.Flow == x86.Branch && !s.Ticks(s.pc):
			size += longestJump
		default:
			return false
		}
	}
	return false
}

func (t *translator) jumpTo(to base.Addr) { t.branchTo(always, to, false) }

// branchTo emits a jump to a program address. It counts no tick.
func (t *translator) branchTo(cond x86.Cond, to base.Addr, near bool) {
	a := &t.hot
	var known offset
	switch {
	case t.has(to, isLeader) && t.loop.Contains(to):
		emitJump(a, cond, a.Here(), false)
		t.forwards = append(t.forwards, forward{to: to, end: len(a.Buf), inLoop: true})
		return
	case t.has(to, isLeader):
		known = t.placed[to-t.origin]
		if known == 0 {
			emitJump(a, cond, a.Here(), near)
			t.forwards = append(t.forwards, forward{to: to, end: len(a.Buf), short: near})
			return
		}
	case t.module.span.Contains(to):
		known = t.module.find(to, jumpedTo)
	default:
		emitJump(a, cond, t.cold.Here(), false)
		t.cold.Store(savedRCX, rcx)
		t.cold.MovImm(scratch, uint64(to))
		t.cold.Jump(t.jumps().jump)
		return
	}
	if known != 0 {
		emitJump(a, cond, uint64(known.addr()), a.Near(uint64(known.addr())))
		return
	}
	t.alignForPatch(6)
	emitJump(a, cond, t.cold.Here(), false)
	t.emitUnlinked(to, jumpedTo)
}

// emitUnlinked emits the cold code that the transfer just emitted leads to until its target is translated.
func (t *translator) emitUnlinked(to base.Addr, kind entryKind) site {
	end := site{to, kind, offsetOf(t.hot.Here())}
	t.leave(Exit{Kind: Unlinked, PC: to, entry: kind})
	t.unlinked = append(t.unlinked, end)
	return end
}

const cacheLine = 64

// alignForPatch keeps the displacement of a transfer of up to size bytes within one cache line,
// so that a process that is running it never sees half of a patch.
func (t *translator) alignForPatch(size int) {
	if room := cacheLine - int(t.hot.Here()%cacheLine); room < size && room > 1 {
		t.hot.Nop(room - 1)
	}
}

func emitJump(a *asm.Asm, cond x86.Cond, to uint64, short bool) {
	switch {
	case short && cond == always:
		a.Aim(a.Skip(), to)
	case short:
		a.Aim(a.SkipIf(cond), to)
	case cond == always:
		a.Jump(to)
	default:
		a.JumpIf(cond, to)
	}
}

// emitOwnBranch emits a conditional branch of any kind with a displacement that is yet to be set.
func emitOwnBranch(a *asm.Asm, s *step) asm.Short {
	if s.Flow == x86.CountBranch {
		a.Bytes(s.Bytes[:s.Len]...)
		return asm.Short(len(a.Buf))
	}
	return a.SkipIf(s.Cond)
}

// emitCountBranch emits loop or jrcxz, which have no long form.
func (t *translator) emitCountBranch(s *step) {
	a := &t.hot
	taken := emitOwnBranch(a, s)
	onward := a.Skip()
	a.Land(taken)
	t.jumpTo(s.Target(s.pc))
	a.Land(onward)
}

// emitTickingJump emits a jump or branch to a known address, and its tick. It keeps the flags.
func (t *translator) emitTickingJump(s *step, to base.Addr) {
	a := &t.hot
	stub := t.cold.Here()
	zero := t.emitParkedCountdown(t.nextCounter(), Exit{Kind: LastTick, PC: s.pc, Size: 1})
	if s.Flow == x86.CountBranch {
		t.emitCountBranch(s)
	} else {
		t.branchTo(s.condition(), to, false)
	}
	if s.goesOn() {
		emitHiddenDetour(a, stub, zero)
	} else {
		emitDetour(a, stub, zero)
	}
}

// findAnchor looks at the block that starts steps. If a transfer that ticks ends it, it returns the index of an
// instruction before which that tick can be counted by a plain dec, because the instruction sets the flags anew.
// Otherwise it returns a negative number.
func (t *translator) findAnchor(steps []step) int {
	const none, farthest = -maxSteps, 12
	end := 0
	for end < len(steps) && steps[end].Flow == x86.Plain {
		end++
	}
	if end == len(steps) || t.cache.options.Reference || t.module.outside {
		return none
	}
	// Nothing between the two may be entered or leave, but by a fault.
	checksStores := t.module.stores || t.module.guarded
	last := &steps[end]
	if last.Flow == x86.Call || last.Flow == x86.IndirectCall { // it gains nothing there
		return none
	}
	if last.stop != 0 || last.Flow == x86.CountBranch || last.IsIret() || !last.Ticks(last.pc) || t.watchesLoad(last) || t.audits(last) {
		return none
	}
	secondBest := none
	for i := end - 1; i >= max(end-farthest, 0); i-- {
		s := &steps[i]
		if t.has(s.end(), isLeader) || t.breaksAt(s.end()) || s.isPause() || t.watchesLoad(s) || t.audits(s) || t.module.hasPoint(&steps[i+1]) ||
			checksStores && (s.Store().Kind != x86.NoStore || s.SetsSegmentBase()) {
			break
		}
		if use := s.FlagUse(); use == x86.FlagsReplaced {
			return i
		} else if use == x86.FlagsCompared && secondBest == none {
			secondBest = i // it has to run twice
		}
	}
	return secondBest
}

// emitEarlyTicks counts the tick that ends the block before its anchor. It may count the one after that too.
func (t *translator) emitEarlyTicks(anchor *step, ticks uint8) {
	a, counter := &t.hot, pairCounter
	if ticks == 1 {
		counter = t.nextCounter()
	}
	if anchor.FlagUse() == x86.FlagsCompared {
		t.emitPlain(anchor) // if it faults, it must do so with the program's flags
		t.mark(anchor.pc, inside)
	} else {
		t.mark(anchor.pc, atStart)
	}
	a.DecMem(counter)
	a.JumpIf(x86.Equal, t.cold.Here())
	t.emitRanOutStub(t.cache.routines.ranOut, Exit{Kind: LastTick, PC: anchor.pc, Size: ticks}, a.Here())
	t.early, t.copying = ticks, false
	if anchor.FlagUse() == x86.FlagsCompared {
		t.mark(anchor.pc, inside) // the recorder may have protected the memory in between
	}
	t.emitCopy(a, anchor)
}
