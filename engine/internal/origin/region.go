package origin

import (
	"slices"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/probe"
	"github.com/ttd/ttd/engine/internal/replay"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/x86"
)

const (
	// armCost is about what it costs to translate for new breakpoints, in stepped blocks.
	armCost     = 200
	maxTargets  = 8
	maxHarmless = 20_000
)

// safeRegion lets a machine run at full speed through code that it has already stepped through and found harmless.
// It puts a breakpoint on every way out of that code, so a loop of any length costs no more than replaying it.
type safeRegion struct {
	machine *replay.Machine
	tid     base.TID

	harmless map[base.Addr]*harmlessInst
	pages    map[base.Addr]bool // that have been looked at, and whether the program cannot change them
	inside   map[base.Addr]bool // what the armed breakpoints enclose
	blocks   int                // since they were armed
	grown    bool               // something has been learnt since then
}

// harmlessInst is a harmless instruction, and where it has led if it is an indirect transfer.
type harmlessInst struct {
	x86.Inst
	targets []base.Addr
}

func newSafeRegion(machine *replay.Machine, tid base.TID) *safeRegion {
	return &safeRegion{machine: machine, tid: tid, harmless: map[base.Addr]*harmlessInst{}, pages: map[base.Addr]bool{}}
}

func (r *safeRegion) encloses(pc base.Addr) bool { return r.inside[pc] }

func (r *safeRegion) learn(pc base.Addr, in *x86.Inst) {
	if r.harmless[pc] == nil && len(r.harmless) < maxHarmless && r.fixed(pc) && r.fixed(pc+base.Addr(in.Len)-1) {
		r.harmless[pc], r.grown = &harmlessInst{Inst: *in}, true
	}
}

// fixed reports whether only an event can change the code at an address.
func (r *safeRegion) fixed(addr base.Addr) bool {
	fixed, known := r.pages[addr.PageDown()]
	if !known {
		fixed = slices.ContainsFunc(r.machine.Mappings(), func(m probe.Mapping) bool {
			return m.Start <= addr && addr < m.End && !m.Write && !m.Shared
		})
		r.pages[addr.PageDown()] = fixed
	}
	return fixed
}

// stepped notes a stepped block whose last harmless instruction was at pc, and widens the region when that should pay.
func (r *safeRegion) stepped(pc base.Addr) error {
	to := r.machine.Position().PC
	if in := r.harmless[pc]; in != nil && in.indirect() && len(in.targets) < maxTargets && !slices.Contains(in.targets, to) {
		in.targets, r.grown = append(in.targets, to), true
	}
	r.blocks++
	if r.grown && r.blocks > armCost+len(r.harmless) {
		return r.arm()
	}
	return nil
}

// beforeEvent forgets the region if an event changes the code that it knows.
func (r *safeRegion) beforeEvent(event trace.Record) {
	for c := range event.Chunks() {
		span := c.Span
		if c.Role == trace.Mapping {
			span = c.MapOp().Span
		} else if c.Role != trace.Write && c.Role != trace.Partial {
			continue
		}
		for page := range r.pages {
			if span.Overlaps(base.Span{Addr: page, Len: base.PageSize}) {
				*r = *newSafeRegion(r.machine, r.tid)
				r.machine.Disarm()
				return
			}
		}
	}
}

func (r *safeRegion) arm() error {
	r.inside, r.blocks, r.grown = map[base.Addr]bool{}, 0, false
	exits := map[base.Addr][]probe.Comparison{}
	for pc, in := range r.harmless {
		r.inside[pc] = true
		for _, to := range in.successors(pc) {
			if r.harmless[to] == nil {
				exits[to] = nil
			}
		}
		if in.indirect() {
			exits[pc] = in.leadsElsewhere(pc)
		}
	}
	var breakpoints []probe.Breakpoint
	for pc, when := range exits {
		breakpoints = append(breakpoints, probe.Breakpoint{Addr: pc, Condition: probe.Condition{Thread: r.tid, When: when}})
	}
	return r.machine.Arm(&probe.Set{Breakpoints: func([]probe.Mapping) []probe.Breakpoint { return breakpoints }})
}

func (in *harmlessInst) indirect() bool {
	return in.Flow == x86.Return || in.Flow == x86.IndirectCall || in.Flow == x86.IndirectJump
}

func (in *harmlessInst) successors(pc base.Addr) []base.Addr {
	next := pc + base.Addr(in.Len)
	switch {
	case in.indirect():
		return in.targets
	case in.Flow == x86.Jump || in.Flow == x86.Call:
		return []base.Addr{in.Target(pc)}
	case in.Flow == x86.Branch || in.Flow == x86.CountBranch:
		return []base.Addr{in.Target(pc), next}
	}
	return []base.Addr{next}
}

// leadsElsewhere returns the condition that an indirect transfer is to none of its known targets.
// It is empty, and so always holds, if no operand can stand for the target.
func (in *harmlessInst) leadsElsewhere(pc base.Addr) (when []probe.Comparison) {
	target := probe.Operand{Register: in.Mem.Base, InMemory: true, Offset: int64(in.Mem.Disp), Size: 8}
	switch {
	case in.Flow == x86.Return:
		target.Register, target.Offset = x86.RSP, 0
	case !in.HasMem:
		target = probe.Operand{Register: in.RM, Size: 8}
	case in.Mem.Index != x86.NoReg || in.Mem.Segment != x86.Flat || in.Mem.Addr32:
		return nil
	case in.Mem.RIP:
		target.Register, target.Offset = x86.NoReg, int64(pc)+int64(in.Len)+target.Offset
	}
	for _, to := range in.targets {
		when = append(when, probe.Comparison{Operand: target, Relation: probe.NotEqual, Constant: uint64(to)})
	}
	return when
}
