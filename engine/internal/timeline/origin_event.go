package timeline

import (
	"bytes"
	"encoding/binary"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/replay"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/tracee"
	"github.com/ttd/ttd/engine/internal/x86"
	"github.com/ttd/ttd/engine/internal/x86/dataflow"
)

const (
	vectorCount = 32
	vectorSize  = 64

	// Offsets in a signal frame.
	frameRegistersAt = 48
	frameVectorsAt   = 232 // the address of the xsave area
)

// frameRegisters lists the general registers as a signal frame holds them.
var frameRegisters = [...]x86.Reg{
	x86.R8, x86.R9, x86.R10, x86.R11, x86.R12, x86.R13, x86.R14, x86.R15,
	x86.RDI, x86.RSI, x86.RBP, x86.RBX, x86.RDX, x86.RAX, x86.RCX, x86.RSP,
}

func outside(p dataflow.Place) dataflow.Write { return dataflow.Write{To: p, How: dataflow.Outside} }

func copied(to, from dataflow.Place) dataflow.Write {
	return dataflow.Write{To: to, How: dataflow.Copied, From: from}
}

func setByKernel(regs ...x86.Reg) (writes []dataflow.Write) {
	for _, r := range regs {
		writes = append(writes, outside(dataflow.InRegister(r, 8)))
	}
	return writes
}

func everyVector(how dataflow.How) (writes []dataflow.Write) {
	for n := range uint8(vectorCount) {
		writes = append(writes, dataflow.Write{To: dataflow.InVector(n, vectorSize), How: how})
	}
	return writes
}

// eventAct returns what the event that is due writes.
func (w *walker) eventAct(r trace.Record) act {
	a := act{event: true, tid: w.Current().TID, writes: memoryWrites(r)}
	a.name, a.syscall = w.nameEvent(r)
	switch r.Kind() {
	case trace.Syscall:
		if a.writes = append(a.writes, setByKernel(x86.RAX, x86.RCX, x86.R11)...); r.Number() == unix.SYS_RT_SIGRETURN {
			a.writes = append(a.writes, w.restoredFromFrame(r)...)
		} else if spawn, ok := r.Find(trace.Spawn); ok && spawn.Child().Image == 0 {
			a.child, a.inherited = spawn.Child().TID, w.inheritance(spawn.Child())
		}
	case trace.Query:
		in := w.instruction()
		a.writes = dataflow.Analyze(&in, w.state())
	case trace.Signal:
		a.writes = append(append(w.halfDone(), a.writes...), w.enteringHandler(r)...)
	}
	return a
}

func (w *walker) nameEvent(r trace.Record) (name, syscall string) {
	for r.Kind() == trace.Memory && r.Has(trace.Continued) {
		for item, err := range w.tl.env.Trace.Records(w.Image().ID, r.Event()-1, true) {
			tracee.Check(err)
			r = item.Record
			break
		}
	}
	switch name, call := replay.EventName(r); {
	case call:
		return name + "()", name
	case r.Kind() == trace.Memory:
		return "another process", ""
	case r.Kind() == trace.Signal:
		return "the delivery of " + name, ""
	default:
		return name, ""
	}
}

func memoryWrites(r trace.Record) (writes []dataflow.Write) {
	for c := range r.Chunks() {
		switch c.Role {
		case trace.Write:
			writes = append(writes, outside(dataflow.InMemory(c.Span)))
		case trace.Mapping:
			writes = append(writes, mappingWrites(c.MapOp())...)
		}
	}
	return writes
}

func mappingWrites(op trace.MapOp) []dataflow.Write {
	to := dataflow.InMemory(op.Span)
	switch op.Action {
	case trace.Map, trace.Discard:
		return []dataflow.Write{outside(to)}
	case trace.Move:
		return []dataflow.Write{copied(to, dataflow.InMemory(base.Span{Addr: op.From, Len: op.Span.Len}))}
	}
	return nil
}

// inheritance returns how a new thread or process gets its registers.
func (w *walker) inheritance(child trace.Child) (writes []dataflow.Write) {
	for r := range x86.NoReg {
		writes = append(writes, copied(dataflow.InRegister(r, 8), dataflow.InRegister(r, 8)))
	}
	for n := range uint8(vectorCount) {
		writes = append(writes, copied(dataflow.InVector(n, vectorSize), dataflow.InVector(n, vectorSize)))
	}
	if child.Stack != w.state().Regs.Rsp {
		writes = append(writes, setByKernel(x86.RSP)...)
	}
	return append(writes, setByKernel(x86.RAX, x86.RCX, x86.R11)...)
}

// forkAct returns how an image gets its first state from the fork that is due in its parent.
func (w *walker) forkAct(image *trace.Image) act {
	start, err := w.tl.env.Trace.Cursor(image.ID, 0).Peek()
	tracee.Check(err)
	spawn, ok := w.Next().Find(trace.Spawn)
	if !ok {
		tracee.Check(trace.Errorf(trace.ErrDamaged, "the recording is damaged: image %d is not forked where it says", image.ID))
	}
	everything := dataflow.InMemory(base.Span{Len: 1 << 63})
	a := act{event: true, tid: start.TID(), writes: append(w.inheritance(spawn.Child()), copied(everything, everything))}
	a.name, a.syscall = w.nameEvent(w.Next())
	for _, op := range w.ForkOps() {
		a.writes = append(a.writes, mappingWrites(op)...)
	}
	a.writes = append(a.writes, memoryWrites(start)...)
	return a
}

// halfDone returns what a rep instruction writes before the fault that is due.
func (w *walker) halfDone() []dataflow.Write {
	count, ok := w.RepeatsDone()
	if !ok {
		return nil
	}
	in, state := w.instruction(), w.state()
	state.Regs.Rcx = count
	return dataflow.Analyze(&in, state)
}

// slot is a register's place in a signal frame.
type slot struct{ register, memory dataflow.Place }

// frameSlots lists the registers whose place in a frame is the same on every machine. The rest of AVX-512 is not.
func frameSlots(frame, vectors base.Addr) (slots []slot) {
	add := func(register dataflow.Place, at base.Addr) {
		slots = append(slots, slot{register, dataflow.InMemory(base.Span{Addr: at, Len: register.Len})})
	}
	for i, r := range frameRegisters {
		add(dataflow.InRegister(r, 8), frame+frameRegistersAt+base.Addr(8*i))
	}
	const lowAt, highAt, half = 160, 576, 16
	for n := range uint8(16) {
		add(dataflow.InVector(n, half), vectors+lowAt+half*base.Addr(n))
		add(dataflow.Place{Space: dataflow.Vector, Reg: n, At: half, Len: half}, vectors+highAt+half*base.Addr(n))
	}
	return slots
}

func registerBytes(p dataflow.Place, regs *x86.Regs, vectors x86.XState) []byte {
	if p.Space == dataflow.Vector {
		return vectors.ZMM(p.Reg)[p.At:][:p.Len]
	}
	return binary.LittleEndian.AppendUint64(nil, *regs.At(x86.Reg(p.Reg)))
}

// logged returns the bytes that an event writes to a span, or nil.
func logged(r trace.Record, span base.Span) (data []byte) {
	for c := range r.Chunks() {
		if c.Role == trace.Write && c.Intersect(span) == span {
			data = c.Data[span.Addr-c.Addr:][:span.Len]
		}
	}
	return data
}

// enteringHandler returns the registers that a signal's delivery saves, and those that it sets.
func (w *walker) enteringHandler(r trace.Record) (writes []dataflow.Write) {
	chunk, ok := r.Find(trace.Registers)
	if !ok {
		return nil
	}
	before, after := w.state().Regs, chunk.Regs()
	var vectors base.Addr
	if pointer := logged(r, base.Span{Addr: base.Addr(after.Rsp) + frameVectorsAt, Len: 8}); pointer != nil {
		vectors = base.Addr(binary.LittleEndian.Uint64(pointer))
	}
	for _, s := range frameSlots(base.Addr(after.Rsp), vectors) {
		// The kernel changes some on the way, such as the result of a call that is to be restarted.
		if bytes.Equal(logged(r, s.memory.Span()), registerBytes(s.register, before, w.XState())) {
			writes = append(writes, copied(s.memory, s.register))
		}
	}
	writes = append(writes, setByKernel(x86.RAX, x86.RDX, x86.RSI, x86.RDI, x86.RSP)...)
	return append(writes, everyVector(dataflow.Outside)...)
}

// restoredFromFrame returns the registers that rt_sigreturn loads.
func (w *walker) restoredFromFrame(r trace.Record) []dataflow.Write {
	writes := append(everyVector(dataflow.NotModelled), setByKernel(frameRegisters[:]...)...)
	chunk, ok := r.Find(trace.Registers)
	if !ok {
		return writes
	}
	read := func(span base.Span) []byte {
		data := make([]byte, span.Len)
		n, _ := w.ReadMemory(span.Addr, data) // what is missing matches no register
		return data[:n]
	}
	frame, after := base.Addr(w.state().Regs.Rsp-8), chunk.Regs()
	area := w.FrameVectors(frame)
	vectors := x86.FromSignalFrame(read(area))
	for _, s := range frameSlots(frame, area.Addr) {
		if bytes.Equal(read(s.memory.Span()), registerBytes(s.register, &after, vectors)) {
			writes = append(writes, copied(s.register, s.memory))
		}
	}
	return writes
}
