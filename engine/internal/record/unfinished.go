package record

import (
	"time"

	"github.com/ttd/ttd/engine/internal/syscalls"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/tracee"
)

// addUnfinished logs the calls that a process's threads are in, which the event keeps from ever returning.
func (e *event) addUnfinished(p *process) {
	img, now := e.t.image, time.Now()
	for _, t := range img.threads {
		c := t.unlogged
		if c == nil || t.process != p {
			continue
		}
		call := trace.NewRecord(nil, trace.Head{
			Kind: trace.Syscall, Number: uint16(min(c.Number, 0xffff)), Result: syscalls.NoResult, TID: t.tid, Args: c.Args,
		}).AddTime()
		img.setTiming(call, now.Sub(img.rec.started), now.Sub(t.callBegan))
		for _, span := range c.row.Notes(c.Call, syscalls.NoResult, img.Mem) {
			call, _ = call.AddFrom(trace.Note, span, img.Mem)
		}
		if e.hasRoom(uint64(len(call))) {
			e.Record = e.AddUnfinished(call)
			e.unfinished++
		}
	}
}

// findFastCall is for a thread that was killed in translated code. If it was waiting in a call of the fast path, that
// becomes the image's last known moment.
func (t *thread) findFastCall() {
	img := t.image
	_ = tracee.Catch(func() { // its state is there only at the stop before death
		img.ReadState(t.Thread)
		if t.rec.landmarks.Returning(&img.Raw) {
			t.takeFastCall()
		}
	})
}
