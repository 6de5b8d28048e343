package translate

import (
	"cmp"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/x86"
)

// maxBlock is the most instructions in a one-off block.
const maxBlock = 64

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

// Block translates straight-line code for one use. It has no instrumentation, links to nothing, leaves the counter
// alone, and ends after the first transfer of control. take is asked about each instruction, and may end the block
// before any but the first. If the first instruction cannot be in a block, Block returns its exit in place of an entry.
func (v *View) Block(pc base.Addr, take func(base.Addr, *x86.Inst) bool) (CacheAddr, ExitKind, error) {
	if v.block == nil {
		v.block = &module{cache: v.cache}
	}
	m := v.block
	if err := cmp.Or(m.renewChunk(&m.hot, 0, granule), m.renewChunk(&m.cold, 0, granule)); err != nil {
		return 0, 0, err
	}
	m.span.Addr = pc
	t := newTranslator(m, v.source)
	defer t.recycle()
	t.begin(m.hot.start, m.cold.start)
	if exit := t.emitBlock(pc, v.Fetch(pc, t.code[:256]), take); exit != 0 {
		return 0, exit, nil
	}
	copy(v.cache.bytes[m.hot.start:], t.hot.Buf)
	copy(v.cache.bytes[m.cold.start:], t.cold.Buf)
	m.hot.marks = append(m.hot.marks[:0], t.marks...)
	return m.hot.start.addr(), 0, nil
}

// exitBefore gives the exits of the instructions that ttd carries out itself.
var exitBefore = map[x86.Flow]ExitKind{x86.Syscall: AtSyscall, x86.Query: AtQuery}

func (t *translator) emitBlock(start base.Addr, code []byte, take func(base.Addr, *x86.Inst) bool) ExitKind {
	pc := start
	for range maxBlock {
		var s step
		s.decode(pc, code[pc-start:])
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
		if s.Flow != x86.Plain {
			t.emitLastTransfer(&s)
			return 0
		}
		t.emitPlain(&s)
		if pc = s.end(); s.mayChangeCode() {
			break
		}
	}
	t.mark(pc, inside)
	t.hot.Jump(t.leave(Exit{Kind: Reached, PC: pc}))
	return 0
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
		if t.emitFetchTarget(s, inside); s.Flow == x86.IndirectCall {
			t.constant(s.end()).push(a)
		}
		a.Store(target, rax)
		a.Load(rax, savedRAX)
		a.Jump(t.leave(Exit{Kind: Transferred, PC: s.pc}))
	}
}
