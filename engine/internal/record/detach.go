package record

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/tracee"
	"github.com/ttd/ttd/engine/internal/x86"
)

// Letting go has two steps. Each thread comes to a point where the program's registers are known, and parks there; the
// first of an image to do so ends its log. When all have, the loop takes ttd out of each image and detaches the threads.

// departure is the recorder's progress in letting go.
type departure struct {
	leaving  bool
	parking  bool // nothing is waited for any more
	graceEnd time.Time
}

const (
	// grace is how long ttd stays for work that it cannot hand back to the kernel.
	grace = 2 * time.Second
	// hurryEvery is how often threads are interrupted until they have parked.
	hurryEvery = 5 * time.Millisecond
)

func (r *recorder) beginLeaving() {
	if !r.leaving {
		r.leaving, r.graceEnd = true, time.Now().Add(grace)
		r.wakeAfter(0)
	}
}

func (d *departure) inGrace() bool { return time.Now().Before(d.graceEnd) }

// mayPark reports whether threads are to park. No native call can carry a transfer on and return the whole count,
// so first they all run on for a while if one is under way: any of them may be at its other end. The same goes for a vfork.
func (r *recorder) mayPark() bool {
	if !r.leaving || r.parking {
		return r.parking
	}
	if r.err == nil && r.inGrace() {
		for _, t := range r.threads {
			if t.vforking || t.inCall != nil && t.inCall.mayBeHalfDone() {
				return false
			}
		}
	}
	r.parking = true
	return true
}

func (r *recorder) hurryLeavers() {
	if !r.leaving {
		return
	}
	for _, t := range r.threads {
		if !t.parked && !t.dying && !t.vforking {
			t.Interrupt()
		}
	}
	for img := range r.images {
		if t := img.running; t != nil {
			t.sliceEnd, t.steps = 1, 0 // so that whoever is waited for gets its turn soon
		}
	}
	r.wakeAfter(hurryEvery)
}

// leaveRatherThanRefuse ends the recording at a call that the program may have come to rely on before ttd attached.
// It returns for one that only asks for a new facility, as programs expect that to fail.
func (t *thread) leaveRatherThanRefuse(c *call) {
	switch c.Number {
	case unix.SYS_IO_URING_SETUP, unix.SYS_IO_SETUP, unix.SYS_USERFAULTFD, unix.SYS_PERF_EVENT_OPEN, unix.SYS_MEMFD_SECRET:
	default:
		if t.image.ranNatively {
			tracee.Fail("process %d is about to call %s, which ttd cannot record", t.process.pid, c.row.Name)
		}
	}
}

// checkStored deals with a failure to store what a call has mapped. A thread that is to live on must still see the call out.
func (img *image) checkStored(err error) {
	if err == nil || !img.rec.attached() {
		tracee.Check(err)
		return
	}
	img.ended, img.livesOn = true, true
	img.rec.fail(err)
}

// salvage parks a thread after a failure. It returns when the thread is gone, or is to be.
func (t *thread) salvage() {
	if !t.rec.attached() {
		return
	}
	// In translated code the program's registers are not known, and to go on from older ones would be worse than death.
	lost := t.image != nil && t.image.running == t
	if lost || tracee.Catch(func() { t.park(nil) }) != tracee.ErrGone {
		t.rec.err = fmt.Errorf("%w; process %d could not go on, and was killed", t.rec.err, t.process.pid)
		t.kill()
	}
}

// endLog ends the image's stream where the thread, which has the turn, stands.
func (t *thread) endLog() {
	if img := t.image; !img.ended {
		img.publish()
		e := t.beginProgress()
		e.Set(trace.Last)
		e.addUnfinished(img.process)
		e.commit()
		img.livesOn = true
	}
}

// parkIfLeaving waits, if it can, for a real-time signal that has been queued again to come round.
func (t *thread) parkIfLeaving() {
	if t.rec.mayPark() && (t.requeued == nil || t.image.ended || !t.rec.inGrace()) {
		t.park(nil)
	}
}

// park readies the thread to be detached, with a call that it has abandoned, if any. It unwinds when the thread is gone.
func (t *thread) park(abandoned *call) {
	t.releaseDeferred()
	t.nativeMask, t.native = t.Mask(), t.regs
	if t.image != nil { // otherwise it has just failed to begin a program
		t.acquire()
		t.endLog()
		t.unlockOutput()
	}
	t.SetMask(^tracee.SignalSet(0))
	if abandoned != nil {
		t.native = t.handBack(abandoned)
	}
	if t.image != nil {
		t.makeNative(&t.native)
		t.resumeRseq()
		t.release()
	}
	t.Rest(t.native)
	t.parked = true
	t.await(func() bool { return false })
}

// makeNative adjusts the registers of a thread that is being interrupted, so that they hold with or without ttd.
func (t *thread) makeNative(regs *x86.Regs) {
	if t.rec.attached() {
		t.image.leaveStub(regs)
		t.rseq.abort(t.image.Mem, regs)
	}
}

// detachParked detaches the threads if all that can park have, and reports whether it did.
// The parent of a vfork can park only once its child runs on, so it follows later, and its image keeps ttd's ranges until then.
func (r *recorder) detachParked() bool {
	var parked []*thread
	busy, cleared := map[*image]bool{}, map[*image]bool{}
	for _, t := range r.threads {
		switch {
		case t.dying:
		case t.vforking:
			busy[t.image] = true
		case t.parked:
			parked = append(parked, t)
		default:
			return false
		}
	}
	// Parents go before their children, whose SIGCHLD is not ignored while the parent is traced.
	// A leader goes first: if another thread called exec, it would vanish with no word to its tracer.
	slices.SortFunc(parked, func(t, other *thread) int {
		return cmp.Or(cmp.Compare(t.process.depth, other.process.depth), cmp.Compare(t.fromLeader(), other.fromLeader()))
	})
	for _, t := range parked {
		t.leaveLoop()
		if img := t.image; img != nil && !cleared[img] {
			img.restoreVDSO()
			cleared[img] = busy[img] || t.attempt(func() {
				t.removeTraces()
				t.Rest(t.native)
			})
		}
	}
	detached := map[*process]bool{}
	for _, t := range parked {
		t.parked = false
		if t.attempt(t.detach) {
			detached[t.process] = true
			t.postStatus(0)
		}
		t.Wait = t.wait
	}
	for _, t := range slices.Collect(maps.Values(r.threads)) {
		if t.dying && t.isLeader() && detached[t.process] { // it has exited alone, and is reported only with the rest
			t.postStatus(0)
		}
		if t.hasStatus {
			t.wakeUp()
		}
	}
	return len(parked) > 0
}

// leaveLoop makes the thread wait for its own stops. A leader's death is reported only after its siblings',
// which nothing then waits for, so a leader has to keep looking.
func (t *thread) leaveLoop() {
	t.Wait = nil
	if !t.isLeader() {
		return
	}
	t.Wait = func() unix.WaitStatus {
		for dead := false; ; dead = readStatus(t.ID).isDead() {
			if _, status, ok := tracee.Poll(t.ID, 0); ok {
				return status
			} else if dead {
				panic(tracee.Gone{})
			}
			tracee.Yield()
		}
	}
}

func (t *thread) isLeader() bool { return t.ID == int(t.process.pid) }

// fromLeader orders a process's threads by id, the leader first even if ids have wrapped round.
func (t *thread) fromLeader() uint { return uint(t.ID - int(t.process.pid)) }

// attempt works on a parked thread from outside its coroutine. It reports false if the thread has been killed.
func (t *thread) attempt(work func()) bool {
	if t.hasStatus {
		return false
	}
	err := tracee.Catch(work)
	if err != nil && err != tracee.ErrGone {
		t.rec.fail(err)
		t.kill()
	}
	if err != nil && dying(t.Status) {
		t.postStatus(t.Status)
	}
	return err == nil
}

func (img *image) restoreVDSO() {
	if img.vdsoAt.Len == 0 {
		return
	}
	// The program may have put something else in its place.
	if region, _ := img.Space.Find(img.vdsoAt.Addr); region.Name == vdsoName {
		_, _ = img.Mem.WriteMemory(img.vdsoAt.Addr, img.rec.vdso.original) // it fails only if the process has been killed
	}
}

// removeTraces takes ttd out of the thread's image. No other thread may need the gate again.
func (t *thread) removeTraces() {
	img := t.image
	img.restoreVDSO()
	for _, span := range img.scratch.large {
		t.Inject(unix.SYS_MUNMAP, uint64(span.Addr), span.Len)
	}
	if img.undumpable {
		t.Inject(unix.SYS_PRCTL, unix.PR_SET_DUMPABLE, 0)
	}
	t.Unboot()
}

func (t *thread) detach() {
	t.SetMask(t.nativeMask)
	t.Detach()
}
