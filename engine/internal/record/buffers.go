package record

import (
	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/fastpath"
	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/runner"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/translate"
)

// buffers is where an image stands with the fast path's two buffers. One that is full is logged while the program
// fills the other.
type buffers struct {
	start   base.Addr // of the one in use
	drained base.Addr // how far that has been logged
	backlog base.Span // what the other has that is not logged
}

func (b *buffers) end() base.Addr { return b.start + layout.BufferSize }

// rewind empties the buffer in use, which has been drained.
func (img *image) rewind() {
	b := &img.buffers
	b.drained = b.start
	img.Context.Set(layout.Cursor, uint64(b.start))
	img.Context.Set(layout.Limit, uint64(b.end()))
}

// runThroughBuffers is Run, but goes straight on with the other buffer when one is full. So nothing else can
// happen while there is a backlog.
func (t *thread) runThroughBuffers(budget runner.Budget) runner.Stop {
	const most = 16 // snapshots wait for a stop
	img := t.image
	stop := img.Run(t.Thread, &t.regs, budget)
	for swaps := 0; swaps < most && t.sliceEnd > img.Tick && img.swapIfFull(stop); swaps++ {
		img.settled(t.regs.Rip)
		img.stuck = false
		stop = img.Run(t.Thread, &t.regs, t.rec.policy.prepare(t))
	}
	return stop
}

// swapIfFull changes buffers if the fast path may have left for want of room, and reports whether it has.
// It does not if the scheduler or another image depends on the records.
func (img *image) swapIfFull(stop runner.Stop) bool {
	b, cursor := &img.buffers, base.Addr(img.Context.Get(layout.Cursor))
	if stop.Kind != translate.AtSyscall && stop.Kind != translate.AtQuery || cursor+fastpath.Headroom <= b.end() || cursor > b.end() ||
		cursor <= b.drained || len(img.group.images) > 1 || img.rec.Chaos {
		return false
	}
	b.backlog, b.start = base.Between(b.drained, cursor), layout.Buffer+layout.SpareBuffer-b.start
	img.rewind()
	return true
}

func (img *image) drainBacklog() {
	if span := img.buffers.backlog; span.Len != 0 {
		img.buffers.backlog = base.Span{}
		img.logFast(span, false)
	}
}

func (img *image) drainStopped() {
	img.drain(base.Addr(img.Context.Get(layout.Cursor)), img.Context.Get(layout.Remapped) != 0)
}

// drainRunning is for an image that may have a thread in translated code.
func (img *image) drainRunning() {
	img.drainBacklog()
	if cursor, ok := img.Mem.Word(layout.Cursor); ok && img.running != nil {
		img.drain(base.Addr(cursor), true)
	}
}

// drain logs what the fast path has written, up to a cursor. The program may be running.
func (img *image) drain(cursor base.Addr, remapped bool) {
	img.drainBacklog()
	b := &img.buffers
	if cursor <= b.drained || cursor > b.end() {
		return
	}
	records := img.logFast(base.Between(b.drained, cursor), remapped)
	b.drained += base.Addr(len(records))
	if img.running != nil {
		for r := range trace.Records(records) {
			img.known.tick, img.known.pc = r.Tick(), r.PC()+instructionLength(r)
		}
	}
}

// instructionLength returns that of the instruction that made a Simple record.
func instructionLength(r trace.Record) base.Addr {
	if r.Kind() == trace.Query {
		return base.Addr(r.Result())
	}
	return 2
}

// logFast logs records of the fast path, and returns them.
func (img *image) logFast(span base.Span, remapped bool) []byte {
	records := img.rec.scratchBytes(int(span.Len))
	if _, err := img.Mem.InBulk().ReadMemory(span.Addr, records); err != nil || img.ended {
		return nil // it has been killed
	}
	img.rec.policy.calledFast(img, records)
	img.timeFastCalls(records)
	if remapped {
		img.logRemaps(records)
	} else {
		img.stream.Append(records)
	}
	img.quiet = 0
	if len(img.group.images) > 1 {
		for r := range trace.Records(records) { // the writer reports a buffer that the program has damaged
			for written := range r.Writes() {
				img.wrote(written)
			}
		}
	}
	return records
}
