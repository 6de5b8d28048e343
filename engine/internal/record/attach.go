package record

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/space"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/tracee"
	"github.com/ttd/ttd/engine/internal/x86"
)

// attachment is what a thread needs only if it is to outlive the recording.
type attachment struct {
	rseq     rseq
	vforking bool // it cannot be stopped until its child is done
	inCall   *call
	parked   bool
	// writesInPlace is for a call from before the attach, which the kernel carries on with the program's own pointers.
	writesInPlace bool
	// native and nativeMask are what it gets back when it is detached.
	native     x86.Regs
	nativeMask tracee.SignalSet
}

func (r *recorder) attached() bool { return r.PID != 0 }

// titleOf is commandOf without the padding that a server leaves when it writes a title over its arguments.
func titleOf(pid int) (program string, command []string) {
	program, command = commandOf(pid)
	for len(command) > 1 && command[len(command)-1] == "" {
		command = command[:len(command)-1]
	}
	return program, command
}

// attacher takes over a running process. It works before the loop does, and so waits for threads by itself.
type attacher struct {
	*recorder
	seized []*thread // those that have stopped, the leader first
	mem    *tracee.Memory
	booted bool
}

// attach stops the process and begins its image at a snapshot. After a failure the process runs on.
func (r *recorder) attach() error {
	r.root = &process{pid: base.TID(r.PID)}
	a := &attacher{recorder: r}
	if err := tracee.Catch(a.storeFiles); err != nil {
		return err
	}
	if err := tracee.Catch(a.takeOver); err != nil {
		if tracee.Catch(a.undo) == tracee.ErrGone || err == tracee.ErrGone {
			err = errEnded
		}
		if a.booted {
			return fmt.Errorf("cannot record process %d: %w", r.PID, err)
		}
		return StartError{err}
	}
	if r.Attached != nil {
		r.Attached()
	}
	return nil
}

func (a *attacher) takeOver() {
	a.stopAll()
	tracee.Check(a.vetStopped())
	leader := a.seized[0]
	a.mem = tracee.OpenMemory(leader.ID)
	areas := leader.readAreas(detailed)
	gate := findSyscall(a.mem, areas)
	for _, t := range a.seized {
		t.Follow()
		t.SetMask(^tracee.SignalSet(0))
		t.noNewPrivs = string(readStatus(t.ID).field("NoNewPrivs")) == "1"
		t.rseq.Rseq, _ = t.Rseq()
		t.rseq.abort(a.mem, &t.native) // the kernel would not, once the thread has run elsewhere
	}
	leader.Boot(a.mem, tracee.Setup{Code: a.cache.File(), Recording: true, Filter: tracee.GateFilter(), Syscall: gate})
	a.booted = true

	info := trace.ImageInfo{ID: a.nextImage()}
	info.Program, info.Command = titleOf(a.PID)
	img := a.newImage(info, leader, &space.Space{}, a.mem)
	img.ranNatively = true
	for _, t := range a.seized[1:] {
		img.enter(t)
	}
	leader.markFilter()
	img.brk = base.Addr(leader.Inject(unix.SYS_BRK, 0))
	img.undumpable = leader.Inject(unix.SYS_PRCTL, unix.PR_GET_DUMPABLE) != 1
	a.adoptOutputs()
	resumes := make([]func(), len(a.seized))
	for i, t := range a.seized {
		resumes[i] = t.study(areas)
	}
	leader.modelSpace(areas)

	snapshot, err := img.save(base.Position{Image: img.id, Event: 1, PC: base.Addr(leader.regs.Rip)}, img.threads, leader, leader)
	tracee.Check(errors.Join(a.err, err))
	img.stream.Resume(snapshot)
	img.settled(leader.regs.Rip)
	leader.logSurroundings()
	for _, t := range a.seized {
		t.SetMask(t.nativeMask)
	}
	for i, t := range a.seized {
		a.enrol(t)
		t.start(resumes[i])
	}
}

// study reads from a thread what the recorder otherwise learns by watching it. It returns what the thread must do first.
func (t *thread) study(areas []area) func() {
	img := t.image
	if t.Inject(unix.SYS_PRCTL, unix.PR_GET_TID_ADDRESS, layout.Arguments) == 0 {
		word, _ := img.Mem.Word(layout.Arguments)
		t.clearTID = base.Addr(word)
	} else {
		t.rec.warn("this kernel does not tell where a thread's id is kept; if a thread that is older than the recording exits, the replay may diverge")
	}
	img.sharesFiles = img.sharesFiles || compareTasks(t.rec.PID, t.ID, kcmpFiles) == distinct
	t.suspendRseq()

	t.regs = t.native
	t.regs.OrigRax = tracee.NoCall
	resume := t.rewindCall()
	if i := slices.IndexFunc(areas, area.isVDSO); i >= 0 && areas[i].Contains(base.Addr(t.regs.Rip)) {
		t.native, resume = t.regs, func() {}
		t.stepOutOf(areas[i].Span)
		t.native = t.regs
	}
	return resume
}

// stopAll seizes threads until all have stopped, and so none can start another.
func (a *attacher) stopAll() {
	const patience = 10 * time.Second
	running := map[int]*tracee.Thread{}
	known := map[int]bool{}
	for began, settled := time.Now(), false; !settled; {
		var fresh []*tracee.Thread
		for _, tid := range threadsOf(a.PID) {
			if known[tid] {
				continue
			}
			if traced := seize(tid); traced != nil {
				known[tid], running[tid], fresh = true, traced, append(fresh, traced)
			}
		}
		// Only now: an ignored signal for a stopped thread would cut short the call of one that is not traced yet.
		for _, traced := range fresh {
			traced.Interrupt()
		}
		settled = len(running) == 0
		for tid, traced := range running {
			if a.collect(traced) {
				delete(running, tid)
			} else if time.Since(began) > patience {
				tracee.Fail("thread %d has not stopped in %v; it may be waiting for a disk, or for the child of a vfork", tid, patience)
			}
		}
		if len(running) > 0 {
			tracee.Check(vetState(a.PID))
			time.Sleep(100 * time.Microsecond)
		}
	}
	slices.SortFunc(a.seized, func(t, other *thread) int { return cmp.Compare(t.fromLeader(), other.fromLeader()) })
	if len(a.seized) == 0 || !a.seized[0].isLeader() {
		panic(tracee.Gone{})
	}
}

func threadsOf(pid int) (tids []int) {
	entries, _ := os.ReadDir(procPath(pid, "task")) // a process that is gone has none
	for _, entry := range entries {
		if tid, err := strconv.Atoi(entry.Name()); err == nil {
			tids = append(tids, tid)
		}
	}
	return tids
}

// seize returns nil for a thread that has just ended.
func seize(tid int) *tracee.Thread {
	traced, err := tracee.Seize(tid)
	if err == nil {
		return traced
	}
	if status := readStatus(tid); err != unix.ESRCH && !status.isDead() {
		tracee.Check(whyForbidden(status, err))
	}
	return nil
}

// collect looks for a seized thread's stop, and reports whether there is nothing more to wait for.
func (a *attacher) collect(traced *tracee.Thread) (done bool) {
	got, status, err := tracee.WaitFor(traced.ID, unix.WNOHANG)
	if got <= 0 {
		return err == unix.ECHILD
	}
	err = tracee.Catch(func() {
		stop := traced.Observe(status)
		if stop.Kind == tracee.AtSignal { // it is delivered natively
			traced.Interrupt()
			traced.Resume(tracee.Freely, stop.Signal)
			return
		}
		t := &thread{Thread: traced, rec: a.recorder, process: a.root, tid: base.TID(traced.ID)}
		t.leaveLoop()
		t.Regs(&t.native)
		t.nativeMask = t.Mask()
		hideInterruption(&t.native)
		a.seized, done = append(a.seized, t), true
	})
	return done || err != nil && !status.Stopped()
}

// findSyscall returns the address of two bytes that make a syscall instruction.
func findSyscall(mem *tracee.Memory, areas []area) base.Addr {
	const enough = 2 << 20
	for _, a := range slices.Backward(areas) { // the vDSO and the loader are near the top
		if a.prot&unix.PROT_EXEC == 0 || a.attrs&trace.Shared != 0 {
			continue
		}
		if at := bytes.Index(mem.Bytes(base.Span{Addr: a.Addr, Len: min(a.Len, enough)}), syscallBytes); at >= 0 {
			return a.Addr + base.Addr(at)
		}
	}
	tracee.Fail("its code has no syscall instruction")
	return 0
}

// adoptOutputs makes the process's standard output and error the recording's. Holding them open would delay a reader's end of file.
func (a *attacher) adoptOutputs() {
	for fd := 1; fd <= 2; fd++ {
		if st, ok := a.seized[0].statFD(int32(fd)); ok {
			a.outputs.add(outputStream{fd, a.PID, uintptr(fd)}, &st, unix.Major(st.Rdev) != memoryDevices, &a.shared)
		}
	}
}

// undo gives the process back. Threads that never stopped are detached when the tracer's own thread ends.
func (a *attacher) undo() {
	if a.mem != nil {
		defer a.mem.Close()
	}
	for _, t := range a.seized {
		t.SetMask(^tracee.SignalSet(0))
		t.resumeRseq()
	}
	if a.booted {
		a.seized[0].removeTraces()
	}
	for _, t := range a.seized {
		t.Rest(t.native)
	}
	for _, t := range a.seized {
		t.detach()
	}
}
