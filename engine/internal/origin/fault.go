package origin

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/timeline"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/x86"
	"github.com/ttd/ttd/engine/internal/x86/dataflow"
)

const (
	// noAddress is the si_code of a fault for which the processor gives no address, as for one that is not canonical.
	noAddress = 0x80
	// maxOperand is more than the largest memory operand, an xsave area.
	maxOperand = 16 << 10
)

// OfFault follows the bad address of the fault at the cursor, which stays.
func OfFault(ctx context.Context, tl *timeline.Timeline) (Origin, error) {
	return follow(ctx, tl, func(f *follower, m *moment) error {
		r := m.Due()
		if r == nil || r.Kind() != trace.Signal || !r.Has(trace.Fault) {
			return errors.New("there is no fault here to explain; name a place or a register")
		}
		if signal := unix.Signal(r.Number()); signal != unix.SIGSEGV && signal != unix.SIGBUS {
			return fmt.Errorf("%s is not about an address; name a place or a register", unix.SignalName(signal))
		}
		in, decoded := m.Decode()
		addr, given := base.Addr(r.Arg(1)), r.Arg(0) != noAddress
		target, transfers := m.target(&in)
		switch {
		case !decoded:
			return f.beginAtArrival(m)
		case !given && transfers && !canonical(target):
			return f.beginAtTransfer(m, target)
		}
		f.beginAtAccess(m, &in, addr, given)
		return nil
	})
}

func canonical(addr base.Addr) bool { return int64(addr)<<16>>16 == int64(addr) }

// target returns where an indirect transfer leads, if that can be read.
func (m *moment) target(in *x86.Inst) (base.Addr, bool) {
	state := m.state()
	place, ok := dataflow.Target(in, state)
	if !ok {
		return 0, false
	} else if place.Space == dataflow.General {
		return base.Addr(*state.Regs.At(x86.Reg(place.Reg))), true
	}
	var word [8]byte
	_, err := m.ReadMemory(base.Addr(place.At), word[:])
	return base.Addr(binary.LittleEndian.Uint64(word[:])), err == nil
}

// beginAtArrival starts from the step that took a thread to where there is no code.
func (f *follower) beginAtArrival(cursor *moment) error {
	pc := f.now.PC
	steps, err := f.query.StepsBefore(cursor.Current().TID, f.now, firstInterval)
	if err != nil {
		return err
	}
	if len(steps) == 0 {
		f.finish(cursor.link(fmt.Sprintf("the thread began at %#x", uint64(pc))), FromStart)
		return nil
	}
	return f.visit(steps[len(steps)-1], func(m *moment) error { return f.beginAtTransfer(m, pc) })
}

func (f *follower) beginAtTransfer(m *moment, to base.Addr) error {
	if m.Due() != nil && m.Position() != f.query.Cursor.Position() {
		event, syscall, err := f.nameEvent(m)
		link := m.link(fmt.Sprintf("sent to %#x by %s", uint64(to), event))
		link.Syscall = syscall
		f.finish(link, CameIn)
		return err
	}
	in := instruction(m.Machine)
	text := fmt.Sprintf("%s leads to %#x", instructionText(&in, f.now.PC), uint64(to))
	if place, ok := dataflow.Target(&in, m.state()); ok {
		f.begin(m.link(text+", which it takes from "+name(place)), place)
	} else {
		f.finish(m.link(text), Constant)
	}
	return nil
}

func (f *follower) begin(first Link, place dataflow.Place) {
	f.Chain, f.pieces = []Link{first}, []piece{newPiece(place, first.TID)}
}

func (f *follower) beginAtAccess(m *moment, in *x86.Inst, addr base.Addr, given bool) {
	text := instructionText(in, f.now.PC)
	access, ok := m.badAccess(in, addr, given)
	if !ok {
		f.finish(m.link("no address that "+text+" uses is known to be the bad one"), NotModelled)
		return
	}
	if !given {
		addr = access.Addr
	}
	text = fmt.Sprintf("%s accesses %#x", text, uint64(addr))
	from := access.Base
	switch {
	case from == x86.NoReg && access.Index == x86.NoReg && access.Partial:
		f.finish(m.link(text+" in a way that is not modelled"), NotModelled)
		return
	case from == x86.NoReg && access.Index == x86.NoReg:
		f.finish(m.link(text+", a fixed address"), Constant)
		return
	case from == x86.NoReg:
		from = access.Index
	}
	regs := m.state().Regs
	text += fmt.Sprintf(" through %s = %#x", from.Name(8), *regs.At(from))
	if index := access.Index; index != x86.NoReg && index != from {
		text += fmt.Sprintf("; the index %s = %#x is not followed", index.Name(8), *regs.At(index))
	}
	f.begin(m.link(text), dataflow.InRegister(from, 8))
}

// badAccess picks the operand that faults.
func (m *moment) badAccess(in *x86.Inst, addr base.Addr, given bool) (dataflow.Access, bool) {
	state := m.state()
	moved := m.stringProgress(in)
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
func (m *moment) stringProgress(in *x86.Inst) uint64 {
	bytes, ok := m.RepeatsDone()
	if !ok {
		return 0
	} else if in.Op&1 != 0 {
		bytes *= uint64(in.OperandSize())
	}
	if m.state().Regs.Backwards() {
		return -bytes
	}
	return bytes
}
