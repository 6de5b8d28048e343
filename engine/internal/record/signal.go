package record

import (
	"encoding/binary"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/fastpath"
	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/runner"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/tracee"
	"github.com/ttd/ttd/engine/internal/x86"
)

// deferredTraps is what has to wait because it came in the middle of ttd's own code.
type deferredTraps struct {
	masked    bool // all signals are blocked, and the program's own mask is in mask
	mask      tracee.SignalSet
	suspended bool
	// Deferring a real-time signal sends it to the back of its queue. Until it comes round, each delivery
	// takes the description of the one before, which keeps them in order.
	requeued, carried *tracee.SigInfo
}

const firstRealTime = 32

// runToKnownState takes a thread that has stopped inside ttd's own code to a point where the program's state is known,
// or to the end of a fast call.
func (t *thread) runToKnownState(stop runner.Stop) runner.Stop {
	img, landmarks := t.image, &t.rec.landmarks
	var lift func(runner.Stop) runner.Stop
	for {
		if stop.Faulted() && stop.Trap.Signal == unix.SIGTRAP { // int3 is never run in translated code
			tracee.Fail("process %d has set the trap flag to step itself, which ttd cannot record", t.process.pid)
		}
		if !stop.InOwnCode || landmarks.Returning(&img.Raw) {
			if lift != nil {
				return lift(stop)
			}
			return stop
		}
		if lift == nil {
			lift = fence(t, stop)
		}
		var signal unix.Signal
		switch inside := landmarks.Inside(&img.Raw); {
		case stop.Faulted() && inside:
			landmarks.HandOver(&img.Raw)
		case stop.Faulted():
			tracee.Fail("process %d got %v at %#x, in ttd's own code; has it written over ttd's memory?", t.process.pid, stop.Trap.Signal, img.Raw.Rip)
		default:
			signal = t.deferTrap(stop)
			img.Context.Set(layout.Mode, uint64(fastpath.Off))
			landmarks.Recheck(&img.Raw)
			if !inside {
				img.StopAtNextTick()
			}
		}
		stop = img.Continue(t.Thread, &t.regs, signal)
	}
}

// deferTrap postpones a trap, and returns the signal to resume with. The kernel queues it again, as it is now blocked.
func (t *thread) deferTrap(stop runner.Stop) unix.Signal {
	if stop.Trap.Kind != tracee.AtSignal {
		t.suspended = t.suspended || stop.Trap.Kind == tracee.Suspended
		return 0
	}
	mask := t.Mask()
	if !t.masked {
		t.masked, t.mask = true, mask
	}
	t.SetMask(mask | ^tracee.Faults | tracee.SignalBit(stop.Trap.Signal))
	if stop.Trap.Signal >= firstRealTime && t.requeued == nil && t.process.threads == 1 {
		t.requeued, t.carried = &stop.Info, &stop.Info
	}
	return stop.Trap.Signal
}

// releaseDeferred lets what was deferred happen as soon as the thread is resumed. It reports whether there is any such thing.
func (t *thread) releaseDeferred() bool {
	waiting := t.masked || t.suspended
	if t.masked {
		t.SetMask(t.mask)
	}
	if t.suspended {
		t.Interrupt()
	}
	t.masked, t.suspended = false, false
	return waiting
}

// trap deals with a stop by the kernel at which the registers are the program's.
// restartAs is the call that the signal has interrupted, if any.
func (t *thread) trap(stop tracee.Stop, restartAs uint64) {
	switch stop.Kind {
	case tracee.Suspended:
		for stop.Kind == tracee.Suspended {
			stop = t.suspend(stop)
		}
	case tracee.AtSignal:
		t.deliver(stop.Signal, restartAs, ranTranslated)
	}
}

// suspend leaves a thread stopped along with its process, and lets others have the turn.
func (t *thread) suspend(stop tracee.Stop) tracee.Stop {
	if t.rec.leaving { // the kernel stops it again once it is detached
		return tracee.Stop{Kind: tracee.Interrupted}
	}
	t.saveVectors()
	t.Resume(tracee.Listening, 0)
	t.release()
	if t.process == t.rec.root && !t.rec.attached() && t.ID == int(t.process.pid) {
		t.rec.flush()
		t.rec.jobs.follow(stop.Signal)
	}
	return t.Next()
}

// deliver carries out the signal that the thread is stopped for.
func (t *thread) deliver(signal unix.Signal, restartAs uint64, after attempt) {
	img, info := t.image, t.nextInOrder(t.SigInfo())
	action := readStatus(t.ID).actionFor(&info)
	if action == stops {
		// It takes effect at the gate, where the thread can do no harm if its group cannot be stopped.
		t.stopAtGate(signal)
		return
	} else if !action.interrupts() {
		return
	}
	regs := t.regs
	regs.OrigRax = restartAs
	if after == ranInPlace && signal == unix.SIGTRAP {
		t.Regs(&regs) // a trap is reported after its instruction
	} else if after == trappedCall {
		runner.FinishCall(&regs, int64(regs.Rax))
	} else if info.IsFault() {
		t.describeFault(&info, &regs)
	}
	if action == handled {
		t.makeNative(&regs)
	}
	t.SetRegs(&regs)
	partial := t.partialWork(&info, after)
	head := signalHead(&info, &t.regs)
	if action == kills {
		t.dieOf(head, signal, partial)
	}

	if info.IsFault() && !partial.begun {
		t.snapshotAtFault()
	}

	// The kernel builds the frame, and stops before the handler's first instruction.
	stop := t.Run(tracee.OneStep, signal)
	for stop.Kind != tracee.AtSignal {
		t.suspended = t.suspended || stop.Kind == tracee.Suspended
		stop = t.Run(tracee.OneStep, 0)
	}
	if stop.Signal != unix.SIGTRAP { // there was no room for the frame
		img.publishAll() // a part of it may have been written
		t.deliver(stop.Signal, tracee.NoCall, builtFrame)
		return
	}
	e := t.begin(head)
	e.addPartialStores(partial)
	if after == ranInPlace {
		e.addMemory(trace.Write, base.Span{Addr: base.Addr(t.regs.Rsp - 8), Len: 8})
	}
	t.Regs(&t.regs)
	t.regs.OrigRax = tracee.NoCall
	e.addMemory(trace.Write, img.tidyFrame(base.Addr(t.regs.Rsp)))
	e.addRegisters(&t.regs)
	e.commit()
	t.storm.delivered(&info, img.Tick)
	t.releaseDeferred()
}

// tidyFrame takes ttd's traces out of a new signal frame, and returns its extent.
func (img *image) tidyFrame(rsp base.Addr) base.Span {
	frame, vectors := img.SignalFrame(rsp)
	if vectors.Len > 0 { // the last x87 instruction's address is one in the cache
		img.Mem.Store(vectors.Addr+x86.X87PointersAt, make([]byte, x86.X87PointersEnd-x86.X87PointersAt))
	}
	// If the next instruction is popf or iret, the kernel takes the step's trap flag for the program's own.
	const flagsAt, trapFlag = 8 + 40 + 136, 1 << 8 // return address, ucontext, sigcontext
	if flags, _ := img.Mem.Word(rsp + flagsAt); flags&trapFlag != 0 {
		img.Mem.Store(rsp+flagsAt, binary.LittleEndian.AppendUint64(nil, flags&^trapFlag))
	}
	return frame
}

func signalHead(info *tracee.SigInfo, regs *x86.Regs) trace.Head {
	head := trace.Head{Kind: trace.Signal, Number: uint16(info.Signal), Hash: trace.HashRegs(regs), Args: [6]uint64{uint64(info.Code)}}
	if number, forbidden := info.BadCall(); forbidden {
		head.Args[2], head.Args[5] = uint64(number), info.Rest[0]
	} else if info.IsFault() {
		head.Flags, head.Args[1], head.Args[3] = trace.Fault, uint64(info.Addr), regs.Rcx
	} else {
		head.Args[2], head.Args[4], head.Args[5] = uint64(uint32(info.Addr)), uint64(info.Addr>>32), info.Rest[0]
	}
	return head
}

func (t *thread) nextInOrder(info tracee.SigInfo) tracee.SigInfo {
	if t.requeued == nil || t.requeued.Signal != info.Signal {
		return info
	}
	due := *t.carried
	t.carried = &info
	if info == *t.requeued {
		t.requeued, t.carried = nil, nil
	}
	t.SetSigInfo(due)
	return due
}

// stopAtGate delivers a signal that stops the process. Other signals wait until the thread is back in the program.
func (t *thread) stopAtGate(signal unix.Signal) {
	mask, regs := t.Mask(), t.regs
	t.SetMask(^tracee.SignalBit(signal))
	regs.Rip, regs.Rax = layout.Gate, layout.LeaveCall
	t.SetRegs(&regs)
	for stop := t.Run(tracee.Freely, signal); stop.Kind != tracee.AtCall; {
		t.SetMask(^tracee.SignalSet(0))
		switch stop.Kind {
		case tracee.Suspended:
			stop = t.suspend(stop)
		case tracee.AtSignal:
			stop = t.Run(tracee.Freely, stop.Signal)
		default:
			stop = t.Run(tracee.Freely, 0)
		}
	}
	t.SetMask(mask)
}

// dieOf logs a fatal signal and delivers it.
func (t *thread) dieOf(head trace.Head, signal unix.Signal, partial partialWork) {
	head.Flags |= trace.Fatal
	info := t.SigInfo()
	e := t.begin(head)
	e.addPartialStores(partial)
	t.commitEnd(e, !partial.begun)
	if t.At() != tracee.AtSignal { // the snapshot has made calls
		t.stopAgainFor(info)
	}
	if readStatus(t.ID).isInit() {
		t.faultUntraced(signal)
	} else {
		t.Run(tracee.OneStep, signal)
	}
	tracee.Fail("process %d outlived %v", t.process.pid, signal)
}

// stopAgainFor brings the thread back to the delivery of a signal.
func (t *thread) stopAgainFor(info tracee.SigInfo) {
	signal := unix.Signal(info.Signal)
	t.SetMask(^tracee.SignalBit(signal))
	t.SetRegs(&t.regs)
	_ = unix.Tgkill(int(t.process.pid), t.ID, signal) // if it is dead, the next step says so
	for t.Run(tracee.Freely, 0) != (tracee.Stop{Kind: tracee.AtSignal, Signal: signal}) {
	}
	t.SetSigInfo(info)
}

// faultingCode raises each signal in a thread whose rax is zero.
var faultingCode = map[unix.Signal][]byte{
	unix.SIGSEGV: {0xf4},                               // hlt
	unix.SIGILL:  {0x0f, 0x0b},                         // ud2
	unix.SIGTRAP: {0xcc},                               // int3
	unix.SIGFPE:  {0xf7, 0xf0},                         // div %eax
	unix.SIGBUS:  {0x48, 0x0f, 0xba, 0xec, 0x3f, 0x50}, // bts $63, %rsp; push %rax
}

// faultUntraced ends the first process of a PID namespace. The kernel lets a fault do that only in a thread that
// has no tracer, so one is made for the purpose.
func (t *thread) faultUntraced(signal unix.Signal) {
	const untracedThread = unix.CLONE_VM | unix.CLONE_SIGHAND | unix.CLONE_THREAD | unix.CLONE_UNTRACED
	t.BlockSignals()
	code := t.Inject(unix.SYS_MMAP, 0, base.PageSize, unix.PROT_READ|unix.PROT_EXEC, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS, tracee.NoCall, 0)
	if _, err := t.image.Mem.WriteMemory(base.Addr(code), faultingCode[signal]); err != nil ||
		tracee.Errno(t.InjectReturningTo(uint64(code), unix.SYS_CLONE, untracedThread)) != nil {
		t.kill()
	}
	t.Next()
}

// raise runs the program's own instruction in its own place, where it is sure to fault.
// That makes the kernel describe the fault exactly as it would without ttd.
func (t *thread) raise() {
	how := tracee.OneStep
	in, _ := t.image.Decode(base.Addr(t.regs.Rip))
	if in.Flow == x86.Trap {
		how = tracee.Freely
	}
	t.SetRegs(&t.regs)
	if t.At() == tracee.AtCall {
		t.Run(tracee.ToBoundary, 0) // or the step would end with the skipped call
	}
	stop := t.Run(how, 0)
	if stop.Kind == tracee.AtSignal {
		if info := t.SigInfo(); info.IsFault() && stop.Signal == unix.SIGTRAP && in.Flow != x86.Trap {
			t.unsupported()
		} else if info.IsFault() {
			t.deliver(stop.Signal, tracee.NoCall, ranInPlace)
			return
		}
	} else if stop.Kind == tracee.AtCall { // the vsyscall page
		t.unsupported()
	}
	t.trap(stop, tracee.NoCall)
}

// sigreturn lets the kernel restore the context, and logs the registers. Replay finds the vector state in the frame.
func (t *thread) sigreturn(c *call) {
	t.enterCall(c)
	t.Next()
	var regs x86.Regs
	t.Regs(&regs)
	c.result = int64(regs.Rax)
	e := t.beginCall(c)
	if regs.Rip != layout.Gate+2 { // otherwise the frame is bad, and SIGSEGV follows
		t.regs = regs
		t.regs.OrigRax, t.regs.Eflags = tracee.NoCall, regs.Eflags&^runner.ResumeFlag
	}
	e.addRegisters(&t.regs)
	e.commit()
	t.storm.resume(t.image.Tick)
	t.finishVDSOCall()
}
