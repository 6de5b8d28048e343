package translate

import (
	"fmt"
	"sort"

	"github.com/zeebo/xxh3"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/space"
	"github.com/ttd/ttd/engine/internal/x86"
	"github.com/ttd/ttd/engine/internal/x86/asm"
)

// A preemption point stands before each call out, and each use of memory off the stack, in the code that Options.Preemptible
// names. It counts down one of layout.PointCounters, and leaves as AtPoint when that reaches zero. Which points a thread
// passes depends on the program alone: a one-off block has none, but the one that ends a tick would never hold any.

// preemptible returns the code in a region that gets points, and a hash of it for the module's key.
func (v *View) preemptible(region space.Region) (spans []base.Span, hash uint64) {
	if v.cache.options.Preemptible == nil || v.pointless || !region.Pristine || region.Writable() || region.Shared() {
		return nil, 0
	}
	if spans = v.cache.options.Preemptible(region); len(spans) == 0 {
		return nil, 0
	}
	return spans, xxh3.HashString(fmt.Sprint(spans)) | 1
}

// SetPoints says whether the code that runs from now on has its preemption points, as it does at first.
func (v *View) SetPoints(on bool) {
	if v.pointless == on {
		v.pointless = !on
		v.drop(func(m *module) bool { return on && m.shareable() || m.points != 0 })
	}
}

// hasPoint reports whether a point stands before an instruction. A call to code with points of its own needs none.
func (m *module) hasPoint(s *step) bool {
	if m.points == 0 || s.stop != 0 || !m.isPreemptible(s.pc) {
		return false
	}
	return s.Flow == x86.IndirectCall || s.Flow == x86.Call && !m.isPreemptible(s.Target(s.pc)) || s.mayShareMemory()
}

func (m *module) isPreemptible(pc base.Addr) bool {
	i := sort.Search(len(m.preemptible), func(i int) bool { return m.preemptible[i].End() > pc })
	return i < len(m.preemptible) && m.preemptible[i].Contains(pc)
}

func (s *step) mayShareMemory() bool {
	const lea, compare = 0x8d, 0x3b
	if s.Flow != x86.Plain || !s.HasMem || s.Op == lea || s.IsNop() || s.Mem.Segment != x86.Flat {
		return false
	}
	local := s.Mem.Base == rsp || s.Mem.Base == x86.RBP && s.Mem.Disp < 0
	checksStack := s.Op == compare && x86.Reg(s.RegField) == rsp
	return !checksStack && (s.Mem.RIP || !local)
}

func (s *step) pointKind() layout.PointKind {
	const exchange8, exchange = 0x86, 0x87
	switch {
	case s.Flow != x86.Plain:
		return layout.CallPoint
	case s.Lock || s.Op == exchange8 || s.Op == exchange:
		return layout.AtomicPoint
	case s.Store().Kind != x86.NoStore:
		return layout.StorePoint
	}
	return layout.LoadPoint
}

// PointCounter returns which counter belongs to the point that an AtPoint exit has left at.
func (e Exit) PointCounter() int { return int(e.site) }

func (t *translator) emitPoint(s *step) {
	const golden = 0x9e3779b97f4a7c15
	index := uint64(s.pointKind())*layout.PointsOfKind + uint64(s.pc-t.module.span.Addr)*golden>>40%layout.PointsOfKind
	a, counter := &t.hot, asm.Abs(layout.PointCounters+4*int(index))
	t.mark(s.pc, atStart)
	a.Store(savedRCX, rcx)
	a.Load32(rcx, counter)
	a.Lea32(rcx, asm.At(rcx, -1))
	a.Store32(counter, rcx)
	zero := a.SkipIfRCXZero()
	more := a.Skip()
	a.Land(zero)
	a.Jump(t.cold.Here())
	t.cold.Load(rcx, savedRCX)
	t.leave(Exit{Kind: AtPoint, PC: s.pc, site: offset(index)})
	a.Land(more)
	a.Load(rcx, savedRCX)
}
