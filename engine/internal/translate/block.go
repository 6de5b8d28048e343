package translate

import (
	"cmp"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/x86"
)

const (
	// maxBlock ends a one-off block's code, with room to spare in its granule for the longest translation.
	maxBlock = granule - 2<<10
	// Most blocks are short, so the first read of their code is.
	firstFetch, laterFetch = 256, base.PageSize
)

// Fetch returns the executable bytes at pc, up to the length of buf.
func (v *View) Fetch(pc base.Addr, buf []byte) []byte {
	end := pc
	for r := range v.space.Within(base.Span{Addr: pc, Len: uint64(len(buf))}) {
		if r.Addr != end || !r.Executable() {
			break
		}
		end = r.End()
	}
	n, _ := v.source.ReadMemory(pc, buf[:end-pc]) // what is missing faults when it runs
	return buf[:n]
}

// Block translates straight-line code for one use. It has no probes but an audit's, links to nothing, leaves the counter
// alone, and ends after the first transfer of control. take is asked about each instruction, and may end the block
// before any but the first. If the first instruction cannot be in a block, Block returns its exit in place of an entry.
func (v *View) Block(pc base.Addr, take func(base.Addr, *x86.Inst) bool) (CacheAddr, ExitKind, error) {
	return v.oneOff(pc, func(t *translator) ExitKind { return t.emitBlock(v, pc, take) })
}

// QueryBlock returns a one-off block that runs an instruction such as cpuid, where other translations leave.
func (v *View) QueryBlock(pc base.Addr, in *x86.Inst) (CacheAddr, error) {
	entry, _, err := v.oneOff(pc, func(t *translator) ExitKind {
		s := step{Inst: *in, pc: pc}
		t.emitFetchScratch(&s)
		t.emitPlain(&s)
		t.endBlock(s.end())
		return 0
	})
	return entry, err
}

func (v *View) oneOff(pc base.Addr, emit func(*translator) ExitKind) (CacheAddr, ExitKind, error) {
	if v.block == nil {
		v.block = &module{cache: v.cache}
	}
	m := v.block
	if err := cmp.Or(m.renewChunk(&m.hot, 0, granule), m.renewChunk(&m.cold, 0, granule)); err != nil {
		return 0, 0, err
	}
	m.span.Addr, m.listing = pc, min(v.variant.Listing, AllStores)
	m.auditing, m.breakpoints = v.variant.Auditing, nil
	if m.auditing != NoAudit {
		m.breakpoints = v.variant.Breakpoints
	}
	m.outside = v.outside
	t := newTranslator(m, v.source)
	defer t.recycle()
	t.begin(m.hot.start, m.cold.start)
	if exit := emit(t); exit != 0 {
		return 0, exit, nil
	}
	copy(v.cache.bytes[m.hot.start:], t.hot.Buf)
	copy(v.cache.bytes[m.cold.start:], t.cold.Buf)
	m.hot.marks = append(m.hot.marks[:0], t.marks...)
	return m.hot.start.addr(), 0, nil
}

// changeable reports whether a store could change any of the code in a span.
func (v *View) changeable(span base.Span) bool {
	for r := range v.space.Within(span) {
		if r.Executable() && (r.Writable() || r.Shared()) {
			return true
		}
	}
	return false
}

// exitBefore gives the exits of the instructions that ttd carries out itself.
var exitBefore = map[x86.Flow]ExitKind{x86.Syscall: AtSyscall, x86.Query: AtQuery}

func (t *translator) emitBlock(v *View, start base.Addr, take func(base.Addr, *x86.Inst) bool) ExitKind {
	pc, code := start, v.Fetch(start, t.code[:firstFetch])
	changeable := v.changeable(base.Span{Addr: start, Len: maxBlock + x86.MaxLen})
	var s step
	for max(len(t.hot.Buf), len(t.cold.Buf)) < maxBlock && pc-start < maxBlock {
		if len(code) < x86.MaxLen && pc != start {
			code = v.Fetch(pc, t.code[:laterFetch])
		}
		s.stop = 0
		s.decode(pc, code)
		if s.stop == AtEdge {
			s.stop = AtFault
		} else if s.stop == 0 {
			s.stop = exitBefore[s.Flow]
		}
		if s.stop != 0 && pc == start {
			return s.stop
		}
		if s.stop != 0 || !take(pc, &s.Inst) && pc != start {
			break
		}
		t.emitFetchScratch(&s)
		if t.breaksAt(pc) {
			t.emitBreakpoint(&s)
		}
		t.emitAudit(&s)
		t.emitOutsideTest(&s)
		t.emitListStore(&s)
		if s.Flow != x86.Plain {
			t.emitLastTransfer(&s)
			return 0
		}
		t.emitPlain(&s)
		pc, code = s.end(), code[s.Len:]
		if changeable && s.mayChangeCode() {
			break
		}
	}
	t.endBlock(pc)
	return 0
}

func (t *translator) endBlock(next base.Addr) {
	t.mark(next, inside)
	t.hot.Jump(t.leave(Exit{Kind: Reached, PC: next}))
}

func (t *translator) emitLastTransfer(s *step) {
	a := &t.hot
	t.mark(s.pc, atStart)
	var ticks uint8
	if s.Ticks(s.pc) {
		ticks = 1
	}
	switch s.Flow {
	case x86.Call:
		t.constant(s.end()).push(a)
		a.Jump(t.leave(Exit{Kind: Reached, PC: s.Target(s.pc), Size: ticks}))
	case x86.Jump, x86.Branch, x86.CountBranch:
		a.Jump(t.cold.Here())
		if s.goesOn() {
			taken := emitOwnBranch(&t.cold, s)
			t.leave(Exit{Kind: Reached, PC: s.end(), Size: ticks})
			t.cold.Land(taken)
		}
		t.leave(Exit{Kind: Reached, PC: s.Target(s.pc), Size: ticks})
	default:
		t.emitFetchTarget(s)
		if s.Flow == x86.IndirectCall {
			t.constant(s.end()).push(a)
		}
		a.Store(target, scratch)
		a.Jump(t.leave(Exit{Kind: Transferred, PC: s.pc}))
	}
}
