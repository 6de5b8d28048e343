package timeline

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/tracee"
	"github.com/ttd/ttd/engine/internal/x86"
	"github.com/ttd/ttd/engine/internal/x86/dataflow"
)

const (
	// noAddress is the si_code of a fault for which the processor gives no address, as for one that is not canonical.
	noAddress = 0x80
	// maxOperand is more than the largest memory operand, an xsave area.
	maxOperand = 16 << 10
)

// FaultOrigin follows the bad address of the fault at the cursor, which stays.
func (tl *Timeline) FaultOrigin(ctx context.Context) (Origin, error) {
	return tl.trace(ctx, func(t *tracer) {
		w := tl.cursor
		r := w.Due()
		if r == nil || r.Kind() != trace.Signal || !r.Has(trace.Fault) {
			tracee.Fail("there is no fault here to explain; name a place or a register")
		}
		if signal := unix.Signal(r.Number()); signal != unix.SIGSEGV && signal != unix.SIGBUS {
			tracee.Fail("%s is not about an address; name a place or a register", unix.SignalName(signal))
		}
		in, decoded := w.Decode()
		addr, given := base.Addr(r.Arg(1)), r.Arg(0) != noAddress
		target, transfers := w.target(&in)
		switch {
		case !decoded:
			t.beginAtArrival(ctx, w.Current().TID)
		case !given && transfers && !canonical(target):
			t.beginAtTransfer(w, target)
		default:
			t.beginAtAccess(w, &in, addr, given)
		}
	})
}

func canonical(addr base.Addr) bool { return int64(addr)<<16>>16 == int64(addr) }

// target returns where an indirect transfer leads, if that can be read.
func (w *walker) target(in *x86.Inst) (base.Addr, bool) {
	state := w.state()
	place, ok := dataflow.Target(in, state)
	if !ok {
		return 0, false
	} else if place.Space == dataflow.General {
		return base.Addr(*state.Regs.At(x86.Reg(place.Reg))), true
	}
	var word [8]byte
	_, err := w.ReadMemory(base.Addr(place.At), word[:])
	return base.Addr(binary.LittleEndian.Uint64(word[:])), err == nil
}

// beginAtArrival starts from the step that took a thread to where there is no code.
func (t *tracer) beginAtArrival(ctx context.Context, tid base.TID) {
	pc := t.now.PC
	steps := t.tl.stepsBefore(ctx, tid, t.now, firstStretch)
	if len(steps) == 0 {
		t.finish(t.tl.cursor.link(fmt.Sprintf("the thread began at %#x", uint64(pc))), FromStart)
		return
	}
	t.visit(ctx, steps[len(steps)-1], func(w *walker) { t.beginAtTransfer(w, pc) })
}

func (t *tracer) beginAtTransfer(w *walker, to base.Addr) {
	if r := w.Due(); r != nil && w.Position() != t.tl.cursor.Position() {
		a := w.eventAct(r)
		link := w.link(fmt.Sprintf("sent to %#x by %s", uint64(to), a.name))
		link.Syscall = a.syscall
		t.finish(link, CameIn)
		return
	}
	in := w.instruction()
	text := fmt.Sprintf("%s leads to %#x", instructionText(&in, t.now.PC), uint64(to))
	if place, ok := dataflow.Target(&in, w.state()); ok {
		t.begin(w.link(text+", which it takes from "+name(place)), place)
	} else {
		t.finish(w.link(text), Constant)
	}
}

func (t *tracer) begin(first Link, place dataflow.Place) {
	t.Chain, t.pieces = []Link{first}, []piece{newPiece(place, first.TID)}
}

func (t *tracer) beginAtAccess(w *walker, in *x86.Inst, addr base.Addr, given bool) {
	text := instructionText(in, t.now.PC)
	access, ok := w.badAccess(in, addr, given)
	if !ok {
		t.finish(w.link("no address that "+text+" uses is known to be the bad one"), NotModelled)
		return
	}
	if !given {
		addr = access.Addr
	}
	text = fmt.Sprintf("%s accesses %#x", text, uint64(addr))
	from := access.Base
	switch {
	case from == x86.NoReg && access.Index == x86.NoReg && access.Partial:
		t.finish(w.link(text+" in a way that is not modelled"), NotModelled)
		return
	case from == x86.NoReg && access.Index == x86.NoReg:
		t.finish(w.link(text+", a fixed address"), Constant)
		return
	case from == x86.NoReg:
		from = access.Index
	}
	regs := w.state().Regs
	text += fmt.Sprintf(" through %s = %#x", from.Name(8), *regs.At(from))
	if index := access.Index; index != x86.NoReg && index != from {
		text += fmt.Sprintf("; the index %s = %#x is not followed", index.Name(8), *regs.At(index))
	}
	t.begin(w.link(text), dataflow.InRegister(from, 8))
}

// badAccess picks the operand that faults.
func (w *walker) badAccess(in *x86.Inst, addr base.Addr, given bool) (dataflow.Access, bool) {
	state := w.state()
	moved := w.stringProgress(in)
	state.Regs.Rsi, state.Regs.Rdi = state.Regs.Rsi+moved, state.Regs.Rdi+moved
	accesses := dataflow.Accesses(in, state)
	switch {
	case len(accesses) == 0:
		return dataflow.Access{}, false
	case given:
		distance := func(a dataflow.Access) base.Addr { return min(addr-a.Addr, a.Addr-addr) }
		nearest := slices.MinFunc(accesses, func(a, b dataflow.Access) int { return cmp.Compare(distance(a), distance(b)) })
		return nearest, nearest.Partial || distance(nearest) < maxOperand
	}
	if i := slices.IndexFunc(accesses, func(a dataflow.Access) bool { return !canonical(a.Addr) }); i >= 0 {
		return accesses[i], true
	}
	// What is left is a vector that is not aligned, or a fault that is not about an address at all.
	const stateGroup = 0x1ae // has ldmxcsr and xrstor, which also refuse bad contents
	misaligned := accesses[0].Addr%base.Addr(in.VectorSize()) != 0
	return accesses[0], misaligned && in.HasMem && in.Op.Map() != 0 && in.Op != stateGroup
}

// stringProgress returns how far a rep instruction moves its pointers before the fault that is due.
func (w *walker) stringProgress(in *x86.Inst) uint64 {
	bytes, ok := w.RepeatsDone()
	if !ok {
		return 0
	} else if in.Op&1 != 0 {
		bytes *= uint64(in.OperandSize())
	}
	if w.state().Regs.Backwards() {
		return -bytes
	}
	return bytes
}
