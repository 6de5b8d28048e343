package engine_test

import (
	"encoding/binary"
	"fmt"
	"go/token"
	"math"
	"slices"
	"sync/atomic"

	. "github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/engine/internal/x86"
)

func (m *moment) Leaf(t *Term) (uint64, bool) {
	if t.Kind == TermThreadBase {
		return m.regs.FSBase, true
	}
	return *m.regs.At(Register(t.Number)), true
}

// Load knows the word at rsp, and takes all else as unmapped.
func (m *moment) Load(addr Addr, size int) (uint64, bool) {
	var word [8]byte
	known := uint64(addr) == m.regs.Rsp && len(m.top) >= size
	if known {
		copy(word[:], m.top[:size])
	}
	return binary.LittleEndian.Uint64(word[:]), known
}

// term returns a random one. The program computes it by machine code, and the history by Term.Value.
func (tr *trial) term(depth int) *Term {
	t := &Term{Size: 1 << tr.IntN(4), Signed: tr.IntN(2) == 0}
	switch choice := tr.IntN(4 + 4*depth); choice {
	case 0:
		t.Number = pick[uint64](tr.Rand, 0, 1, 3, 65, 1<<63, math.MaxUint64, tr.Uint64())
	case 1, 2:
		t.Kind, t.Number = pick(tr.Rand, TermRegister, TermRegister, TermRegister, TermThreadBase), tr.Uint64N(16)
	case 3:
		stack := RegisterTerm(x86.RSP)
		t.Kind, t.X = TermLoad, pick(tr.Rand, stack, stack, stack, stack, stack, stack, ConstantTerm(8), ConstantTerm(0x2000), ConstantTerm(1<<60))
	case 4:
		t.Kind, t.X = TermExtend, tr.term(depth-1)
	default:
		t.Kind, t.X, t.Y = TermBinary, tr.term(depth-1), tr.term(depth-1)
		t.Op = pick(tr.Rand, token.ADD, token.SUB, token.MUL, token.QUO, token.REM, token.AND, token.OR, token.XOR, token.SHL, token.SHR,
			token.EQL, token.NEQ, token.LSS, token.LEQ, token.GTR, token.GEQ, token.LAND, token.LOR)
	}
	return t
}

func (tr *trial) taps() (taps []Tap) {
	for id := range pick(tr.Rand, 1, 3, 60) {
		m := &tr.moments[tr.interesting()]
		for range 1 + tr.IntN(2) {
			tap := Tap{Breakpoint: Breakpoint{ID: 1000*id + len(taps), Addr: m.at.PC, Condition: tr.condition(m, 2)}}
			for range tr.IntN(4) {
				tap.Words = append(tap.Words, tr.term(tr.IntN(4)))
			}
			taps = append(taps, tap)
		}
	}
	return taps
}

// entries returns what taps log at some moments.
func (h *history) entries(taps []Tap, moments []moment) (all []string) {
	for i := range moments {
		m := &moments[i]
		for _, tap := range taps {
			if tap.Addr != m.at.PC || !m.runs || !h.holds(m, tap.Condition, Hit{At: m.at, TID: m.tid}) {
				continue
			}
			e := Entry{ID: tap.ID, At: m.at, TID: m.tid}
			for n, word := range tap.Words {
				value, ok := word.Value(m)
				if !ok {
					value, e.Missing = 0, e.Missing|1<<n
				}
				e.Words = append(e.Words, value)
			}
			all = append(all, fmt.Sprint(e))
		}
	}
	return all
}

func (tr *trial) tryLog() {
	t, here, taps, last := tr.c.t, tr.c.at(), tr.taps(), len(tr.moments)-1
	ends := []int{pick(tr.Rand, 0, tr.interesting()), pick(tr.Rand, last, tr.interesting())}
	slices.Sort(ends)
	log := Log{From: tr.moments[ends[0]].at, To: tr.moments[ends[1]].at, Taps: func([]Mapping) []Tap { return taps }, Accept: acceptSome}
	if ends[1] == last {
		ends[1]++
	}
	want := tr.entries(taps, tr.moments[ends[0]:ends[1]])
	var got []string
	enough := pick(tr.Rand, math.MaxInt, math.MaxInt, 5)
	log.Read = func(e *Entry) bool {
		got = append(got, fmt.Sprint(*e))
		return len(got) < enough
	}
	var looked atomic.Int64
	log.Looks = new(atomic.Int64)
	log.Looks.Store(3)
	log.Look = func(view View, e *Entry) {
		looked.Add(1)
		if view.Position() != e.At {
			t.Errorf("the view for an entry at %v is at %v", e.At, view.Position())
		}
	}
	check(t, tr.c.Log(tr.c.ctx, log))
	same(t, fmt.Sprintf("a log from %v to %v", log.From, log.To), got, want[:min(enough, len(want))])
	if int(looked.Load()) != min(len(want), 3) {
		t.Fatalf("a log of %d entries looked at %d of 3", len(want), looked.Load())
	}
	tr.expect("a log", here)
}
