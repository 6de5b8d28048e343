package origin

import (
	"slices"

	"bytes"
	"encoding/binary"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/replay"
	"github.com/ttd/ttd/engine/internal/trace"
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

// eventOperation returns what the event that is due writes.
func (m *moment) eventOperation(r trace.Record) (operation, error) {
	op := operation{event: true, tid: m.Current().TID, writes: memoryWrites(r)}
	switch r.Kind() {
	case trace.Syscall:
		op.writes = append(op.writes, setByKernel(x86.RAX, x86.RCX, x86.R11)...)
		if r.Number() == unix.SYS_RT_SIGRETURN {
			op.writes = append(op.writes, m.restoredFromFrame(r)...)
		} else if spawn, ok := r.Find(trace.Spawn); ok && spawn.Child().Image == 0 {
			op.child, op.inherited = spawn.Child().TID, m.inheritance(spawn.Child())
		}
	case trace.Query:
		in := instruction(m.Machine)
		op.writes = dataflow.Analyze(&in, m.state())
	case trace.Signal:
		stored, err := m.PartialStores()
		if err != nil {
			return op, err
		}
		op.writes = slices.Concat(m.partialWrites(stored), op.writes, m.enteringHandler(r))
	}
	return op, nil
}

// nameEvent names the event that is due, or the one that it continues.
func (f *follower) nameEvent(m *moment) (name, syscall string, err error) {
	r := m.Next()
	for r.Kind() == trace.Memory && r.Has(trace.Continued) {
		for item, err := range f.query.Trace.Records(m.Image().ID, r.Event()-1, true) {
			if err != nil {
				return "", "", err
			}
			r = item.Record
			break
		}
	}
	switch name, call := replay.EventName(r); {
	case call:
		return name + "()", name, nil
	case r.Kind() == trace.Memory:
		return "another process", "", nil
	case r.Kind() == trace.Signal:
		return "the delivery of " + name, "", nil
	default:
		return name, "", nil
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
func (m *moment) inheritance(child trace.Child) (writes []dataflow.Write) {
	for r := range x86.NoReg {
		writes = append(writes, copied(dataflow.InRegister(r, 8), dataflow.InRegister(r, 8)))
	}
	for n := range uint8(vectorCount) {
		writes = append(writes, copied(dataflow.InVector(n, vectorSize), dataflow.InVector(n, vectorSize)))
	}
	if child.Stack != m.state().Regs.Rsp {
		writes = append(writes, setByKernel(x86.RSP)...)
	}
	return append(writes, setByKernel(x86.RAX, x86.RCX, x86.R11)...)
}

// forkOperation returns how an image gets its first state, whose record is start, from the fork that is due in its parent.
func (m *moment) forkOperation(child trace.Child, start trace.Record) operation {
	everything := dataflow.InMemory(base.Span{Len: 1 << 63})
	op := operation{event: true, tid: start.TID(), writes: append(m.inheritance(child), copied(everything, everything))}
	for _, change := range m.ForkOps() {
		op.writes = append(op.writes, mappingWrites(change)...)
	}
	op.writes = append(op.writes, memoryWrites(start)...)
	return op
}

// partialWrites returns what an instruction writes before the signal that is due cuts it short.
func (m *moment) partialWrites(stored []base.Span) (writes []dataflow.Write) {
	for _, span := range stored {
		writes = append(writes, outside(dataflow.InMemory(span)))
	}
	count, ok := m.RepeatsDone()
	if !ok {
		return writes
	}
	in, state := instruction(m.Machine), m.state()
	state.Regs.Rcx = count
	return append(writes, dataflow.Analyze(&in, state)...)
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
func (m *moment) enteringHandler(r trace.Record) (writes []dataflow.Write) {
	chunk, ok := r.Find(trace.Registers)
	if !ok {
		return nil
	}
	before, after := m.state().Regs, chunk.Regs()
	var vectors base.Addr
	if pointer := logged(r, base.Span{Addr: base.Addr(after.Rsp) + frameVectorsAt, Len: 8}); pointer != nil {
		vectors = base.Addr(binary.LittleEndian.Uint64(pointer))
	}
	for _, s := range frameSlots(base.Addr(after.Rsp), vectors) {
		// The kernel changes some on the way, such as the result of a call that is to be restarted.
		if bytes.Equal(logged(r, s.memory.Span()), registerBytes(s.register, before, m.vectors)) {
			writes = append(writes, copied(s.memory, s.register))
		}
	}
	writes = append(writes, setByKernel(x86.RAX, x86.RDX, x86.RSI, x86.RDI, x86.RSP)...)
	return append(writes, everyVector(dataflow.Outside)...)
}

// restoredFromFrame returns the registers that rt_sigreturn loads.
func (m *moment) restoredFromFrame(r trace.Record) []dataflow.Write {
	writes := append(everyVector(dataflow.NotModelled), setByKernel(frameRegisters[:]...)...)
	chunk, ok := r.Find(trace.Registers)
	if !ok {
		return writes
	}
	read := func(span base.Span) []byte {
		data := make([]byte, span.Len)
		n, _ := m.ReadMemory(span.Addr, data) // what is missing matches no register
		return data[:n]
	}
	frame, after := base.Addr(m.state().Regs.Rsp-8), chunk.Regs()
	area := m.FrameVectors(frame)
	vectors := x86.FromSignalFrame(read(area))
	for _, s := range frameSlots(frame, area.Addr) {
		if bytes.Equal(read(s.memory.Span()), registerBytes(s.register, &after, vectors)) {
			writes = append(writes, copied(s.register, s.memory))
		}
	}
	return writes
}
