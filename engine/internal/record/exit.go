package record

import (
	"slices"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/syscalls"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/tracee"
)

// logLeaving completes the event by which the thread, or with whole its process, leaves the image.
func (t *thread) logLeaving(e *event, whole bool) *event {
	img := t.image
	img.threads = slices.DeleteFunc(img.threads, func(other *thread) bool { return other == t || whole && other.process == t.process })
	if len(img.threads) > 0 {
		img.Mem.Through(img.threads[0].ID)
	}
	img.publish()
	t.process.ending = t.process.ending || whole
	if len(img.threads) == 0 {
		e.Set(trace.Last)
	} else if !slices.Contains(img.threads, img.current) {
		img.current = img.threads[0]
		e.Record = e.Add(trace.Next, base.Addr(img.current.tid), nil)
	}
	return e
}

// exit records exit and exit_group.
func (t *thread) exit(c *call) {
	head := trace.Head{Kind: trace.Exit, Number: uint16(c.Number), Args: c.Args, Result: int64(c.Args[0] & 0xff << 8)}
	t.unlogged = nil
	if c.row.Policy != syscalls.ExitGroup && len(t.siblings()) > 1 {
		t.exitAlone(c, head)
	}
	t.exitWrites, head.Flags = t.writtenAtExit(), trace.Group
	t.commitEnd(t.begin(head), head.Result != 0)
	t.enterCall(c)
	t.Next()
}

// exitAlone ends a thread whose process lives on, and unwinds.
func (t *thread) exitAlone(c *call, head trace.Head) {
	// The kernel clears the thread's id and releases its robust futexes. The turn is kept until it has.
	t.exitWrites = t.writtenAtExit()
	t.enterCall(c)
	_ = tracee.Catch(func() { t.Next() }) // it ends at the stop before death
	t.finishExit()
	if t.Status.Signaled() {
		panic(tracee.Gone{})
	}
	e := t.begin(head)
	for _, word := range t.exitWrites {
		e.addMemory(trace.Write, word)
	}
	t.exitWrites, t.clearTID = nil, 0
	t.logLeaving(e, false).commit()
	panic(tracee.Gone{})
}

func dying(status unix.WaitStatus) bool {
	return !status.Stopped() || tracee.Event(status) == unix.PTRACE_EVENT_EXIT
}

// finishExit lets a dying thread go on until the kernel is done with its memory.
func (t *thread) finishExit() {
	if !t.Status.Stopped() {
		return
	}
	if t.rec.attached() {
		t.Spare()
	}
	tracee.Release(t.ID)
	if t.ID != int(t.process.pid) || t.process.threads == 1 || t.process.ending || t.process.execing {
		t.awaitDeath()
		return
	}
	for state := t.state(); state != 'Z' && state != 'X'; state = t.state() { // a leader's death is reported last
		tracee.Yield()
	}
}

func (t *thread) awaitDeath() {
	for t.Status.Stopped() {
		t.Status = t.wait()
		if t.Status.Stopped() {
			tracee.Release(t.ID)
		}
	}
}

// writtenAtExit returns the words that the kernel may write when the thread dies.
func (t *thread) writtenAtExit() (words []base.Span) {
	const most = 2048 // as in the kernel
	if t.clearTID != 0 {
		words = append(words, idWord(t.clearTID))
	}
	head, mem := t.RobustList(), t.image.Mem
	offset, ok := mem.Word(head + 8)
	if head == 0 || !ok {
		return words
	}
	if pending, _ := mem.Word(head + 16); pending != 0 {
		words = append(words, idWord(base.Addr(pending&^1+offset)))
	}
	entry, ok := mem.Word(head)
	for n := 0; ok && base.Addr(entry&^1) != head && n < most; n++ {
		words = append(words, idWord(base.Addr(entry&^1+offset)))
		entry, ok = mem.Word(base.Addr(entry &^ 1))
	}
	return words
}

// die sees a thread out, however its end has come, and logs that if nothing has yet.
func (t *thread) die() {
	r, p, img := t.rec, t.process, t.image
	for t.hasStatus || !dying(t.Status) {
		t.Status = t.wait()
	}
	t.unlockOutput()
	t.dying = true
	var written []base.Span
	if img != nil {
		written = t.prepareToDie()
	}
	if t.Status.Stopped() {
		tracee.Release(t.ID)
	}
	t.awaitDeath()
	if t.ID == int(p.pid) {
		p.status = t.Status
	}
	if img != nil {
		img.kernelWrote(written...)
		img.leave(t)
	}
	delete(r.threads, t.ID)
	p.threads--
	if p.threads == 0 && p == r.root && len(r.threads) > 0 && !r.killing && !r.leaving && r.Outlived != nil {
		r.Outlived()
	}
}

// prepareToDie takes a thread out of the log. It returns the memory that others may find changed once it is dead,
// and if there is any, keeps them from running until then.
func (t *thread) prepareToDie() (written []base.Span) {
	p, img := t.process, t.image
	cutOff := false // in its turn, and so past its last logged moment
	if slices.Contains(img.threads, t) && (!p.execing || t.hasTurn) {
		cutOff = slices.ContainsFunc(img.group.holders, func(holder *thread) bool { return holder.process == p })
		t.logKilled()
	}
	if img.running == t {
		img.running = nil
	}
	if p.killed && t.hasTurn { // what it or its call wrote last is in no list that ttd has
		img.publishAll()
	}
	written = t.exitWrites
	if t.Status.Stopped() && (!img.ended || len(img.group.images) > 1) {
		written = append(written, t.writtenAtExit()...)
	}
	if len(img.threads) > 0 {
		img.Mem.Through(img.threads[0].ID)
	}
	// A killed thread can be resumed from the stop before its death by mistake, and then takes its list with it.
	unseen := !t.Status.Stopped() && t.Status.Signaled() && !t.rec.killing
	for _, region := range img.Space.Regions() {
		switch {
		case !region.Writable() || !cutOff && !unseen:
		case unseen && region.Shared():
			written = append(written, region.Span)
		case slices.ContainsFunc(img.threads, func(other *thread) bool { return other.process != p }): // another process still has the memory that it ran in
			written = append(written, img.Mem.Touched(region.Span)...)
		}
	}
	written = slices.DeleteFunc(written, func(span base.Span) bool { return !img.seenByOthers(span) })
	switch {
	case len(written) > 0:
		img.group.queue = without(img.group.queue, t)
		t.acquireToDie()
		t.rec.dispatch(img.group)
	case t.hasTurn && (img.ended || p.ending):
		t.rec.dispatch(img.group)
	default:
		t.release() // a leader that has exited alone waits for all the others
	}
	return written
}

// logKilled ends the process at the last moment that is known to have happened. A signal such as SIGKILL gives no warning.
func (t *thread) logKilled() {
	img := t.image
	img.drainRunning()
	if img.running == t {
		t.findFastCall()
	}
	t.process.killed = true
	signal := unix.SIGKILL
	_ = tracee.Catch(func() { // the status is there only at the stop before death
		if status := unix.WaitStatus(t.Message()); status.Signaled() {
			signal = status.Signal()
		}
	})
	head := trace.Head{
		Kind: trace.Exit, Flags: trace.Killed | trace.Group, Number: uint16(signal), Result: int64(signal),
		Tick: img.known.tick, PC: img.known.pc, TID: img.current.tid, Args: [6]uint64{uint64(t.process.pid)},
	}
	if t.rec.overdue && signal == unix.SIGKILL {
		head.Args[1], t.rec.timedOut = uint64(t.rec.Timeout), true
	}
	if img.running != nil && img.running.process == t.process {
		img.Tick = img.known.tick
	}
	e := &event{Record: trace.NewRecord(t.rec.buffer, head).AddTime(), t: t, unsettled: true}
	e.addUnfinished(t.process)
	t.logLeaving(e, true).commit()
}
