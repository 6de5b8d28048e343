package record

import (
	"iter"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/chaos"
	"github.com/ttd/ttd/engine/internal/fastpath"
	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/runner"
	"github.com/ttd/ttd/engine/internal/tracee"
	"github.com/ttd/ttd/engine/internal/translate"
	"github.com/ttd/ttd/engine/internal/x86"
)

// process is a thread group.
type process struct {
	pid     base.TID
	depth   int // its forks from the first process
	threads int
	ending  bool // its end is logged
	killed  bool // with no warning
	execing bool // so its other threads may die unlogged
	status  unix.WaitStatus
}

// thread is a recorded thread, and the coroutine that looks after it.
type thread struct {
	*tracee.Thread
	rec     *recorder
	process *process
	image   *image
	tid     base.TID
	regs    x86.Regs  // the program's, as of its last stop
	queried *x86.Regs // those after the query that it stands at, if it has run that itself

	waitingVectors x86.XState // as of its last wait

	next       func() (struct{}, bool)
	yield      func(struct{}) bool
	nextStatus unix.WaitStatus
	hasStatus  bool

	hasTurn   bool
	blocked   bool      // in a call that it has given up the turn for
	sliceEnd  base.Tick // when its turn is up; zero between slices
	unlogged  *call     // the one that it is in
	callBegan time.Time // when it made its last call
	deadline  time.Time // when to interrupt the call that it is blocked in, if ever
	schedState

	deferredTraps
	storm timerStorm
	attachment
	sandbox
	clearTID   base.Addr
	dying      bool
	exitWrites []base.Span // what the kernel may write at its death, once it has called exit
	output     *outputFile // the one that it is writing to
}

func (r *recorder) newThread(traced *tracee.Thread, p *process) *thread {
	t := &thread{Thread: traced, rec: r, process: p, tid: base.TID(traced.ID)}
	r.enrol(t)
	return t
}

// enrol makes the loop look after a thread.
func (r *recorder) enrol(t *thread) {
	if r.threads == nil {
		r.threads = map[int]*thread{}
	}
	t.Wait, r.threads[t.ID] = t.wait, t
	t.process.threads++
	r.policy.admit(t)
	if r.killing {
		t.kill()
	}
}

// start makes the thread's coroutine, which calls first and then runs the program.
func (t *thread) start(first func()) {
	t.next, _ = iter.Pull(func(yield func(struct{}) bool) {
		t.yield = yield
		err := tracee.Catch(func() {
			first()
			for {
				t.acquire()
				t.advance()
			}
		})
		if err != tracee.ErrGone {
			t.rec.fail(err)
			t.salvage()
		}
		t.die()
	})
	t.wakeUp()
}

// step runs the coroutine. A new thread that is killed while its parent is still in clone has none yet, and finds its status later.
func (t *thread) step() {
	if t.next != nil {
		t.next()
	} else if tracee.Event(t.nextStatus) == unix.PTRACE_EVENT_EXIT {
		tracee.Release(t.ID) // its parent may be the leader, whose death is not reported before this one's
	}
}

func (t *thread) wakeUp() { t.rec.ready = append(t.rec.ready, t) }

func (t *thread) postStatus(status unix.WaitStatus) { t.nextStatus, t.hasStatus = status, true }

func (t *thread) kill() { _ = unix.Kill(int(t.process.pid), unix.SIGKILL) } // it may be dead already

// wait yields until the kernel has a wait status for the thread.
func (t *thread) wait() unix.WaitStatus {
	if !t.blocked {
		t.rec.latest = t.ID
	}
	t.rest.motion = entering
	for !t.hasStatus {
		t.yield(struct{}{})
	}
	t.hasStatus, t.rest.motion = false, stopped
	return t.nextStatus
}

// await yields, with the thread stopped, until whoever makes a condition true wakes it up.
func (t *thread) await(condition func() bool) {
	for !condition() {
		if t.hasStatus {
			t.Next() // a stopped thread has only its death to report, so this unwinds
		}
		t.yield(struct{}{})
	}
}

// returnsAtOnce gives a call that seldom blocks a moment in which to prove it.
func (t *thread) returnsAtOnce() bool {
	if !t.hasStatus {
		_, t.nextStatus, t.hasStatus = tracee.Poll(t.ID, 0)
	}
	return t.hasStatus
}

// maxSpins is how many pause instructions show that a thread is waiting for another.
const maxSpins = 200

// advance runs the thread, which has the turn, up to its next stop, and deals with that.
func (t *thread) advance() {
	img := t.image
	t.logPending()
	serveRings(t)
	t.parkIfLeaving()
	t.snapshotIfWanted()
	t.rec.outsiders.survey(t) // after all that injects calls, which would swallow an alarm
	t.logPending()
	budget, mode := t.rec.policy.prepare(t), t.mode()
	held := t.beginRespite()
	if held != 0 {
		budget, mode = runner.Exactly(min(t.sliceEnd-img.Tick, shortSlice)), fastpath.Off
	}
	img.Context.Set(layout.Mode, uint64(mode))
	img.Context.Set(layout.Thread, uint64(t.tid))
	img.Context.Set(layout.Spins, maxSpins)
	img.rewind()
	t.bindFastPath()
	img.prepareRemaps()
	img.followStores(base.Addr(t.regs.Rsp))

	var stop runner.Stop
	img.running = t
	if t.sliceEnd > img.Tick {
		stop = t.runThroughBuffers(budget)
	} else {
		stop = t.stepSome()
	}
	stop = t.runToKnownState(stop)
	if stop.Kind == translate.AtEdge {
		stop = t.runToKnownState(img.Step(t.Thread, &t.regs, func(base.Addr, *x86.Inst) bool { return false }))
	}
	if stop.Kind == translate.AtQuery {
		stop = t.askProcessor(stop)
	}
	t.endRespite(held)
	img.running, img.stuck = nil, false
	img.drainStopped()
	if !stop.InOwnCode {
		img.settled(t.regs.Rip)
	}
	t.handle(stop)
}

func (t *thread) mode() fastpath.Mode {
	switch img := t.image; {
	case img.awaitsRings():
		return fastpath.Off
	case img.observed() || t.rec.policy.exclusive():
		return fastpath.Together
	}
	return fastpath.Alone
}

// ownsDescriptors reports whether the thread has the one table of descriptors that the fast path knows of.
func (t *thread) ownsDescriptors() bool { return t.process == t.image.process && !t.image.sharesFiles }

// stepSome runs the few instructions past a tick after which chaos mode wants the thread preempted.
func (t *thread) stepSome() runner.Stop {
	stop := t.image.Step(t.Thread, &t.regs, func(base.Addr, *x86.Inst) bool {
		if t.steps == 0 {
			return false
		}
		t.steps--
		return true
	})
	if stop.Kind != translate.Reached {
		t.steps = 0
	}
	return stop
}

func (t *thread) handle(stop runner.Stop) {
	if t.adoptOutput() && !stop.InOwnCode && stop.Kind != translate.CallMade { // it left before making the call
		t.unlockOutput()
	}
	waiting := t.releaseDeferred()
	switch {
	case stop.InOwnCode:
		t.continueFastCall(stop)
	case stop.Trap.Kind != 0:
		t.trap(stop.Trap, tracee.NoCall)
	case stop.Kind == translate.AtSyscall && !waiting: // a deferred signal comes before the call
		t.syscall()
	case stop.Kind == translate.CallMade:
		t.logFastCall(int64(t.image.Context.Get(layout.Target)))
	case stop.Kind == translate.AtOutside && !waiting:
		t.handle(readForeign(t))
		return
	case stop.Kind == translate.AtQuery:
		t.query()
	case stop.Kind == translate.AtFault && t.image.followGrowth(base.Addr(t.regs.Rip)): // a nested function's trampoline
	case stop.Kind == translate.AtFault:
		t.raise()
	case stop.Kind == translate.AtForeign:
		t.unsupported()
	case stop.Kind == translate.Spun:
		t.passTurn(chaos.Yielded)
	case stop.Kind == translate.AtPoint:
		t.rec.policy.reachedPoint(t, stop.PointCounter())
	case stop.Kind == translate.Reached:
		t.image.noteProgress(t)
	}
	if t.hasTurn && t.sliceEnd != 0 && t.sliceEnd <= t.image.Tick && t.steps == 0 {
		t.passTurn(chaos.Preempted)
	}
	if t.hasTurn && len(t.image.group.holders) > 1 {
		t.passTurn(chaos.Yielded) // groups have merged
	}
}

func (t *thread) unsupported() {
	code := t.image.Code.Fetch(base.Addr(t.regs.Rip), make([]byte, 6))
	if len(code) == 0 {
		tracee.Fail("process %d called the legacy vsyscall page at %#x, which ttd cannot record", t.process.pid, t.regs.Rip)
	}
	tracee.Fail("process %d reached an instruction that ttd cannot record, at %#x (% x ...)", t.process.pid, t.regs.Rip, code)
}
