package record

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/tracee"
)

// flushInterval bounds what a killed recorder loses, and how late a cut begins.
func (r *recorder) flushInterval() time.Duration {
	const usual = 300 * time.Millisecond
	if r.Last == 0 {
		return usual
	}
	return min(max(r.Last/4, time.Millisecond), usual)
}

// loop hands wait statuses to the threads' coroutines.
type loop struct {
	threads   map[int]*thread
	ready     []*thread               // coroutines that can go on with no wait status from the kernel
	unclaimed map[int]unix.WaitStatus // new threads that stopped before their parents told of them
	killing   bool
	poller    tracee.Poller
	latest    int // the thread that was resumed last
	sinceScan int // waits since all threads were looked at

	tracer int
	alarm  time.Time
	woken  atomic.Bool
	ended  atomic.Bool
}

// wake makes the loop look up from its wait. It may be called from any goroutine.
func (l *loop) wake() {
	if l.woken.Swap(true) {
		return // several senders could keep the loop too busy with signals to notice any
	}
	// A signal that arrives just before the wait begins is lost, so it is sent until it has been noticed.
	for ; l.woken.Load() && !l.ended.Load(); time.Sleep(time.Millisecond) {
		_ = unix.Tgkill(unix.Getpid(), l.tracer, tracee.WakeSignal) // the thread lives until ended is set
	}
}

// wakeAfter calls wake after a while, unless that is due to happen sooner.
func (l *loop) wakeAfter(while time.Duration) {
	if now := time.Now(); !l.alarm.After(now) || l.alarm.After(now.Add(while)) {
		l.alarm = now.Add(while)
		time.AfterFunc(while, l.wake)
	}
}

func (r *recorder) run(ctx context.Context) {
	r.unclaimed = map[int]unix.WaitStatus{}
	defer context.AfterFunc(ctx, r.wake)()
	flushEvery := r.flushInterval()
	nextFlush := time.Now().Add(flushEvery) // before the timer starts, which must not fire too soon to count
	flush := time.AfterFunc(flushEvery, r.wake)
	defer flush.Stop()

	r.forwardSignals(ctx) // those that came before the program
	for r.runReady(); len(r.threads) > 0; r.runReady() {
		if r.leaving && r.detachParked() {
			continue
		}
		if r.woken.Swap(false) {
			r.forwardSignals(ctx)
			if ctx.Err() != nil {
				r.noteOverdue(ctx)
				r.stop()
			}
			r.hurryLeavers()
			if now := time.Now(); !now.Before(nextFlush) {
				r.slideWindow()
				r.flush()
				if r.relay != nil {
					r.relay.Sweep()
				}
				nextFlush = now.Add(flushEvery)
				flush.Reset(flushEvery)
			}
			r.interruptOverdue()
			r.outputs.handOn(r)
			for img := range r.images {
				r.dispatch(img.group)
			}
			continue
		}
		if err := r.writer.Err(); err != nil && !r.killing {
			r.fail(err)
		}
		r.jobs.stopIfDue()
		if r.policy.schedule() {
			continue
		}
		if id, status, err := r.waitAny(); err == nil {
			r.noteStatus(ctx, id, status)
			r.deliver(id, status)
		} else if err != unix.EINTR {
			r.fail(err)
			return
		}
	}
	for id := range r.unclaimed {
		tracee.Kill(id)
	}
}

// waitAny waits for any thread. The kernel scans them all for that, so among many the likeliest is tried first.
func (l *loop) waitAny() (int, unix.WaitStatus, error) {
	const many, scanEvery = 200, 32
	l.sinceScan++
	if len(l.threads) > many && l.sinceScan < scanEvery {
		if id, status, ok := tracee.Poll(l.latest, 0); ok {
			return id, status, nil
		}
	}
	l.sinceScan = 0
	return l.poller.Wait(-1, unix.WNOTHREAD)
}

func (r *recorder) runReady() {
	for i := 0; i < len(r.ready); i++ {
		r.ready[i].step()
	}
	clear(r.ready)
	r.ready = r.ready[:0]
}

func (r *recorder) deliver(id int, status unix.WaitStatus) {
	if tracee.Event(status) == unix.PTRACE_EVENT_EXEC {
		r.takeLeadersID(id)
	}
	t := r.threads[id]
	switch {
	case t != nil:
		t.postStatus(status)
		t.step()
	case tracee.Event(status) == unix.PTRACE_EVENT_EXIT:
		tracee.Release(id)
	case status.Stopped():
		r.unclaimed[id] = status
	default:
		delete(r.unclaimed, id)
	}
}

// takeLeadersID follows an exec by a thread other than the leader, which vanishes without a last status.
func (r *recorder) takeLeadersID(id int) {
	var former int
	if tracee.Catch(func() { former = int((&tracee.Thread{ID: id}).Message()) }) != nil || former == id {
		return
	}
	caller := r.threads[former]
	if leader := r.threads[id]; leader != nil {
		leader.postStatus(0)
		leader.step()
	}
	if caller != nil {
		delete(r.threads, former)
		caller.ID, r.threads[id] = id, caller
	}
}

func (r *recorder) killAll() {
	r.killing = true
	for _, t := range r.threads {
		t.kill()
	}
}

// flush puts on disk what every image has done so far.
func (r *recorder) flush() {
	for img := range r.images {
		img.onFlush()
	}
	r.writer.Flush()
}
