package translate

import (
	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/x86"
)

// A guard costs more than the few instructions that it covers, so this file finds how far one can reach.

// mayChangeCode reports whether other code can run, or code be written, between an instruction and the next.
// A store through rsp is taken not to hit the instructions that follow it.
func (s *step) mayChangeCode() bool {
	if s.Flow != x86.Plain && s.Flow != x86.Branch {
		return true
	}
	store := s.Store()
	return store.Kind != x86.NoStore && (store.Kind != x86.ExactStore || store.Mem.Base != rsp)
}

// countWays notes how many jumps of the unit lead to each of its leaders.
func (t *translator) countWays() {
	clear(t.ways)
	for i := range t.steps {
		if s := &t.steps[i]; s.Flow == x86.Jump || s.Flow == x86.Branch || s.Flow == x86.CountBranch {
			t.ways[s.Target(s.pc)]++
		}
	}
	for _, run := range t.runs {
		if last := &t.steps[run.end-1]; last.goesOn() {
			t.ways[last.end()]++
		}
	}
}

// pointer is a register whose value is known, as that of a JIT's profile counters is.
type pointer struct {
	reg   x86.Reg
	value uint64
	since base.Addr // the instruction that set it
}

func (p *pointer) follow(s *step) {
	if reg, value, ok := s.Constant(); ok && (p.reg == x86.NoReg || reg == p.reg || value>>32 != 0) {
		*p = pointer{reg, value, s.pc}
	} else if !s.Keeps(p.reg) {
		p.reg = x86.NoReg
	}
}

// storesElsewhere reports whether a plain instruction is sure not to write to the code that follows it.
func (t *translator) storesElsewhere(s *step, p pointer) bool {
	store := s.Store()
	m := store.Mem
	if t.module.aliased || s.Flow != x86.Plain || store.Kind != x86.ExactStore || m.Segment != x86.Flat || m.Addr32 {
		return false
	}
	written := base.Span{Addr: base.Addr(p.value) + base.Addr(m.Disp), Len: uint64(store.Size)}
	if m.RIP {
		written.Addr = s.RIPTarget(s.pc)
	} else if m.Base == x86.NoReg || m.Base != p.reg || m.Index != x86.NoReg {
		return false
	}
	return !written.Overlaps(base.Span{Addr: s.end(), Len: window + x86.MaxLen})
}

// reach returns how many of steps one guard can cover. They include leaders that only their own branches lead to.
func (t *translator) reach(steps []step) (n int) {
	p := pointer{reg: x86.NoReg}
	for n = 1; n < len(steps); n++ {
		s := &steps[n-1]
		if s.mayChangeCode() && !t.storesElsewhere(s, p) {
			break
		}
		p.follow(s)
		if !t.has(s.end(), isLeader) {
			continue
		}
		ways := 0
		for i := range n {
			if from := &steps[i]; from.Flow == x86.Branch && from.Target(from.pc) == s.end() {
				ways++
				if from.pc < p.since {
					p.reg = x86.NoReg
				}
			}
		}
		if ways == 0 || ways != t.ways[s.end()] {
			break
		}
	}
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
