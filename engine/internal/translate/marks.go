package translate

import (
	"sort"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/x86"
)

// state says how the machine relates to the program over a stretch of translated code. Wherever an instruction can
// fault, the mark is enough to rebuild the program's state before the instruction at the mark's pc.
type state uint8

const (
	inside    state = 0      // within a sequence
	raxSaved  state = 1 << 0 // within a sequence, and the program's rax is in the context
	rcxSaved  state = 1 << 1 // likewise for rcx
	atStart   state = 1 << 2 // the machine is the program at the mark itself, and within a sequence after it
	copied    state = 1 << 3 // instructions follow as the program has them, and the machine is the program at each
	inSpare   state = 1 << 4 // within a sequence, and the value of the mark's register is in the Spare word
	inScratch state = 1 << 5 // or in the scratch register
	counted   state = 1 << 6 // added to any other, for each tick that is yet to come and has been counted
)

// mark starts a stretch of translated code.
type mark struct {
	at    offset
	pc    int32 // from the start of the module
	state state
	reg   x86.Reg
}

func (t *translator) mark(pc base.Addr, s state) { t.markMoved(pc, s, x86.NoReg) }

func (t *translator) markMoved(pc base.Addr, s state, reg x86.Reg) {
	s += counted * state(t.early)
	m := mark{offsetOf(t.hot.Here()), int32(pc - t.module.span.Addr), s, reg}
	if last := len(t.marks) - 1; last >= 0 && t.marks[last].at == m.at {
		t.marks = t.marks[:last]
	}
	t.marks, t.copying = append(t.marks, m), false
}

// Place is the program's side of an address in translated code.
type Place struct {
	PC base.Addr
	// Exact says that the registers are the program's, just before PC.
	// Otherwise they are so only at a fault, and once those in Saved and Parked are restored.
	Exact bool
	Saved []SavedReg
	// Parked is a register whose value the machine has in r11, or x86.NoReg.
	Parked x86.Reg
	// Early is how far the tick count is ahead of the program.
	Early base.Tick
}

// SavedReg names the variable of ttd's that holds a register's value.
type SavedReg struct {
	Reg  x86.Reg
	Word base.Addr
}

// markAt returns the mark whose stretch holds an offset. The owner must be locked.
func (ch *chunk) markAt(at offset) (mark, bool) {
	i := sort.Search(len(ch.marks), func(i int) bool { return ch.marks[i].at > at }) - 1
	if i < 0 {
		return mark{}, false
	}
	return ch.marks[i], true
}

// Locate finds the program's side of an address.
func (v *View) Locate(rip CacheAddr) (Place, bool) {
	if !inCache(uint64(rip)) {
		return Place{}, false
	}
	at := offsetOf(rip)
	ch := v.cache.chunkAt(at)
	if ch == nil || ch.owner == nil {
		return Place{}, false
	}
	ch.owner.mu.Lock()
	defer ch.owner.mu.Unlock()
	m, ok := ch.markAt(at)
	if !ok {
		return Place{}, false
	}
	place := Place{PC: ch.owner.span.Addr + base.Addr(m.pc), Parked: x86.NoReg, Early: base.Tick(m.state / counted)}
	place.Exact = m.state&copied != 0 || m.state&atStart != 0 && m.at == at
	if m.state&copied != 0 {
		place.PC += base.Addr(at - m.at)
	}
	if m.state&inScratch != 0 {
		place.Parked = m.reg
	}
	if m.state&inSpare != 0 {
		place.Saved = append(place.Saved, SavedReg{m.reg, layout.Spare})
	}
	if m.state&raxSaved != 0 {
		place.Saved = append(place.Saved, SavedReg{rax, layout.RAX})
	}
	if m.state&rcxSaved != 0 {
		place.Saved = append(place.Saved, SavedReg{rcx, layout.RCX})
	}
	return place, true
}

// Site returns the address of the indirect transfer that the context's From word names.
func (v *View) Site(fromWord uint64) (base.Addr, bool) {
	place, ok := v.Locate(offset(fromWord).addr())
	return place.PC, ok
}
