package timeline

import (
	"slices"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/probe"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/x86"
)

const (
	// fenceCost is about what it costs to translate for new breakpoints, in strides.
	fenceCost  = 200
	maxTargets = 8
	maxFenced  = 20_000
)

// fence lets a walker run at full speed through code that it has already strode through and found harmless.
// It puts a breakpoint on every way out of that code, so a loop of any length costs no more than replaying it.
type fence struct {
	w   *walker
	tid base.TID

	harmless map[base.Addr]*passage
	pages    map[base.Addr]bool // that have been looked at, and whether the program cannot change them
	inside   map[base.Addr]bool // what the armed breakpoints enclose
	strides  int                // since they were armed
	news     bool               // something has been learnt since then
}

// passage is a harmless instruction, and where it has led if it is an indirect transfer.
type passage struct {
	x86.Inst
	targets []base.Addr
}

func newFence(w *walker, tid base.TID) *fence {
	return &fence{w: w, tid: tid, harmless: map[base.Addr]*passage{}, pages: map[base.Addr]bool{}}
}

func (f *fence) encloses(pc base.Addr) bool { return f.inside[pc] }

func (f *fence) learn(pc base.Addr, in *x86.Inst) {
	if f.harmless[pc] == nil && len(f.harmless) < maxFenced && f.fixed(pc) && f.fixed(pc+base.Addr(in.Len)-1) {
		f.harmless[pc], f.news = &passage{Inst: *in}, true
	}
}

// fixed reports whether only an event can change the code at an address.
func (f *fence) fixed(addr base.Addr) bool {
	fixed, known := f.pages[addr.PageDown()]
	if !known {
		fixed = slices.ContainsFunc(f.w.Mappings(), func(m probe.Mapping) bool {
			return m.Start <= addr && addr < m.End && !m.Write && !m.Shared
		})
		f.pages[addr.PageDown()] = fixed
	}
	return fixed
}

// strode notes a stride whose last harmless instruction was at pc, and moves the fence out when that should pay.
func (f *fence) strode(pc base.Addr) {
	to := f.w.Position().PC
	if p := f.harmless[pc]; p != nil && p.indirect() && len(p.targets) < maxTargets && !slices.Contains(p.targets, to) {
		p.targets, f.news = append(p.targets, to), true
	}
	if f.strides++; f.news && f.strides > fenceCost+len(f.harmless) {
		f.arm()
	}
}

// beforeEvent takes the fence down if an event changes the code that it knows.
func (f *fence) beforeEvent(r trace.Record) {
	for c := range r.Chunks() {
		span := c.Span
		if c.Role == trace.Mapping {
			span = c.MapOp().Span
		} else if c.Role != trace.Write {
			continue
		}
		for page := range f.pages {
			if span.Overlaps(base.Span{Addr: page, Len: base.PageSize}) {
				*f = *newFence(f.w, f.tid)
				f.w.Arm(nil)
				return
			}
		}
	}
}

func (f *fence) arm() {
	f.inside, f.strides, f.news = map[base.Addr]bool{}, 0, false
	exits := map[base.Addr][]probe.Comparison{}
	for pc, p := range f.harmless {
		f.inside[pc] = true
		for _, to := range p.successors(pc) {
			if f.harmless[to] == nil {
				exits[to] = nil
			}
		}
		if p.indirect() {
			exits[pc] = p.leadsElsewhere(pc)
		}
	}
	var breakpoints []probe.Breakpoint
	for pc, when := range exits {
		breakpoints = append(breakpoints, probe.Breakpoint{Addr: pc, Condition: probe.Condition{Thread: f.tid, When: when}})
	}
	f.w.Arm(&probe.Set{Breakpoints: func([]probe.Mapping) []probe.Breakpoint { return breakpoints }})
}

func (p *passage) indirect() bool {
	return p.Flow == x86.Return || p.Flow == x86.IndirectCall || p.Flow == x86.IndirectJump
}

func (p *passage) successors(pc base.Addr) []base.Addr {
	next := pc + base.Addr(p.Len)
	switch {
	case p.indirect():
		return p.targets
	case p.Flow == x86.Jump || p.Flow == x86.Call:
		return []base.Addr{p.Target(pc)}
	case p.Flow == x86.Branch || p.Flow == x86.CountBranch:
		return []base.Addr{p.Target(pc), next}
	}
	return []base.Addr{next}
}

// leadsElsewhere returns the condition that an indirect transfer is to none of its known targets.
// It is empty, and so always holds, if no operand can stand for the target.
func (p *passage) leadsElsewhere(pc base.Addr) (when []probe.Comparison) {
	target := probe.Operand{Register: p.Mem.Base, InMemory: true, Offset: int64(p.Mem.Disp), Size: 8}
	switch {
	case p.Flow == x86.Return:
		target.Register, target.Offset = x86.RSP, 0
	case !p.HasMem:
		target = probe.Operand{Register: p.RM, Size: 8}
	case p.Mem.Index != x86.NoReg || p.Mem.Segment != x86.Flat || p.Mem.Addr32:
		return nil
	case p.Mem.RIP:
		target.Register, target.Offset = x86.NoReg, int64(pc)+int64(p.Len)+target.Offset
	}
	for _, to := range p.targets {
		when = append(when, probe.Comparison{Operand: target, Relation: probe.NotEqual, Constant: uint64(to)})
	}
	return when
}
