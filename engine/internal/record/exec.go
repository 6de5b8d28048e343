package record

import (
	"bytes"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/space"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/tracee"
)

// exec records execve. If it succeeds, the thread goes on in a new image.
func (t *thread) exec(c *call) {
	old, p := t.image, t.process
	// The memory is gone afterwards, so the event is made ready now.
	old.publish()
	e := t.begin(trace.Head{Kind: trace.Exec, Number: uint16(c.Number), Args: c.Args})
	for _, span := range c.row.Notes(c.Call, 0, old.Mem) {
		e.addMemory(trace.Note, span)
	}
	t.unlogged = nil // this event is its own
	e.addUnfinished(p)
	e.Record = bytes.Clone(e.Record)

	words := t.writtenAtExit()
	p.execing = true
	stop := t.perform(c)
	p.execing = false
	if stop.Kind != tracee.Execed {
		t.beginCall(c).commit()
		return
	}
	id := t.rec.nextImage()
	e.addChild(trace.Child{TID: p.pid, PID: p.pid, Image: id})
	old.kernelWrote(words...)
	at := t.logLeaving(e, true).commit()
	p.ending, old.livesOn = false, old.livesOn || p == old.process
	old.leave(t)
	t.image, t.tid, t.clearTID, t.sliceEnd, t.steps = nil, p.pid, 0, 0, 0
	t.attachment = attachment{}
	t.Run(tracee.ToBoundary, 0)
	t.beginProgram(trace.ImageInfo{ID: id, Parent: old.id, ParentEvent: at})
}

const codeSegment64 = 0x33

// commandOf returns a thread's program and arguments. They are only for display.
func commandOf(tid int) (program string, command []string) {
	program, _ = os.Readlink(procPath(tid, "exe"))
	line, _ := readProc(tid, "cmdline")
	return strings.TrimSuffix(program, deletedSuffix), strings.Split(strings.TrimSuffix(string(line), "\x00"), "\x00")
}

// beginProgram opens the image of a thread that stands at a new program's first instruction.
func (t *thread) beginProgram(info trace.ImageInfo) {
	r := t.rec
	t.Regs(&t.regs)
	t.regs.OrigRax = tracee.NoCall
	if t.regs.Cs != codeSegment64 {
		program, _ := commandOf(t.ID)
		tracee.Fail("cannot record %q: %w", program, errNot64Bit)
	}
	areas := t.readAreas(brief)
	mem := tracee.OpenMemory(t.ID)
	defer func() {
		if t.image == nil {
			mem.Close()
		}
	}()
	var surroundings *trace.Surroundings
	hasClockData := t.prepare(mem, areas, info.Parent == 0, func(borrowed int32) {
		info.Program, info.Command = commandOf(t.ID)
		surroundings = t.surroundings([]*thread{t}, borrowed)
	})
	if r.Chaos && !r.attached() {
		seedRuntime(mem, base.Addr(t.regs.Rsp), r.Seed+uint64(r.lastImage)<<32)
	}

	if info.ID == 0 {
		info.ID = r.nextImage()
	}
	r.newImage(info, t, &space.Space{}, mem)
	var ops []trace.MapOp
	for i, a := range areas {
		if a.name == vdsoName {
			ops = append(ops, t.image.installVDSO(a))
		} else if last := len(ops) - 1; last >= 0 && ops[last].Attrs&trace.WholeFile != 0 && a.sameFileAs(areas[i-1]) {
			ops = append(ops, a.pieceLike(ops[last]))
		} else if !a.kernels() {
			ops = append(ops, t.firstMapping(a, areas[max(i-1, 0)], info.Program))
		}
	}
	if hasClockData && r.vdso.clockCode != nil {
		t.image.Context.Set(layout.VDSO, uint64(t.image.vdsoAt.Addr))
	}
	e := t.begin(trace.Head{Kind: trace.Start, Args: [6]uint64{uint64(t.process.pid)}})
	for _, op := range ops {
		e.addMapping(op)
		if op.Span.Contains(base.Addr(t.regs.Rsp)) {
			e.addMemory(trace.Write, base.Between(base.Addr(t.regs.Rsp).PageDown(), op.Span.End()))
		} else if op.Object != 0 && op.Prot&unix.PROT_WRITE != 0 {
			for _, cleared := range mem.Modified(op.Span) { // after each segment's data; one area may hold several
				e.addMemory(trace.Write, cleared)
			}
		}
	}
	e.addRegisters(&t.regs)
	e.addSurroundings(surroundings)
	e.commit()
}

// prepare gives a new program ttd's ranges, and reports whether the kernel's clock data is now among them.
func (t *thread) prepare(mem *tracee.Memory, areas []area, first bool, meanwhile func(borrowed int32)) bool {
	for _, a := range areas {
		if layout.Collides(a.Span) {
			tracee.Fail("cannot record process %d: it has memory from %#x to %#x, and ttd keeps its own code and data within that range",
				t.process.pid, uint64(a.Addr), uint64(a.End()))
		}
	}
	defer t.BlockSignals()()
	setup := tracee.Setup{Code: t.rec.cache.File(), Recording: true, Filtered: !first && !t.rec.attached(), Meanwhile: meanwhile}
	if first {
		setup.Filter = tracee.RecordFilter()
	}
	if !t.rec.attached() { // it is to run natively again
		setup.Moves = clockMoves(areas) // where the data is sealed it stays, and nothing leads to it
	}
	return t.Boot(mem, setup) && len(setup.Moves) > 0
}

// firstMapping describes an area that exec has made.
func (t *thread) firstMapping(a, below area, program string) trace.MapOp {
	op := trace.MapOp{MapFields: trace.MapFields{Action: trace.Map, Span: a.Span, Prot: a.prot, Offset: a.offset}, Name: a.name}
	if a.Contains(base.Addr(t.regs.Rsp)) {
		op.Attrs = trace.GrowsDown
		op.Span = a.asStack(below)
	}
	if a.inode == 0 {
		return op
	}
	path := procPath(t.ID, "root"+a.name)
	isProgram := strings.TrimSuffix(a.name, deletedSuffix) == strings.ReplaceAll(program, "\n", `\012`)
	if isProgram {
		path, op.Name = procPath(t.ID, "exe"), program
	}
	var st unix.Stat_t
	if unix.Stat(path, &st) != nil || !isProgram && st.Ino != a.inode {
		op.Blob = t.snapshot(a.Span)
		return op
	}
	t.fill(&op, t.objectFor(&st, path, false))
	return op
}

func (a area) sameFileAs(other area) bool {
	return a.inode != 0 && a.inode == other.inode && a.device == other.device && a.name == other.name
}

// pieceLike describes an area from another piece of the same file, which is stored whole.
func (a area) pieceLike(op trace.MapOp) trace.MapOp {
	op.Span, op.Prot, op.Offset, op.BlobOffset = a.Span, a.prot, a.offset, a.offset
	return op
}

// asStack returns the span that the model gives a stack.
func (a area) asStack(below area) base.Span {
	const usual = 8 << 20
	return base.Between(min(a.Addr, max(a.End()-usual, below.End())), a.End())
}
