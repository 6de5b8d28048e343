package record

import (
	"bytes"
	"encoding/binary"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/tracee"
	"github.com/ttd/ttd/engine/internal/x86"
)

// rseq is a thread's registration for restartable sequences, which ttd keeps in the kernel's place. The thread seems to
// stay on one processor. Threads take turns, so aborting a critical section at each switch and signal keeps it atomic.
type rseq struct {
	tracee.Rseq
	suspended bool
	cpu       [rseqSectionAt]byte // cpu_id_start and cpu_id
}

const (
	rseqSectionAt  = 8
	rseqFieldsSize = 32 // all that the kernel writes
)

func (q *rseq) fields() base.Span { return base.Span{Addr: q.Area, Len: rseqFieldsSize} }

// abort moves registers that are in a critical section to its abort handler, and reports whether they were.
func (q *rseq) abort(mem *tracee.Memory, regs *x86.Regs) bool {
	if q.Area == 0 {
		return false
	}
	pointer, _ := mem.Word(q.Area + rseqSectionAt)
	if pointer == 0 {
		return false
	}
	var section struct{ VersionAndFlags, Start, Length, Abort uint64 }
	_, err := binary.Decode(mem.Bytes(base.Span{Addr: base.Addr(pointer), Len: 32}), binary.LittleEndian, &section)
	if err != nil || regs.Rip-section.Start >= section.Length {
		return false
	}
	regs.Rip = section.Abort
	return true
}

// suspendRseq takes the thread's registration from the kernel. Its signals must be blocked.
func (t *thread) suspendRseq() {
	const unregister, kernelAddress = 1, 0xffff_ffff_ffff_ff00
	q, mem := &t.rseq, t.image.Mem
	registration, known := t.Rseq()
	if !known && t.Inject(unix.SYS_RSEQ, kernelAddress, rseqFieldsSize, 0, 0) == -int64(unix.EINVAL) { // and not EFAULT
		tracee.Fail("thread %d uses rseq, and a kernel before Linux 5.13 does not tell where", t.ID)
	}
	*q = rseq{Rseq: registration}
	if q.Area == 0 {
		return
	}
	t.Inject(unix.SYS_GETPID) // the kernel fills the fields in on the way back to the program
	fields := mem.Bytes(q.fields())
	if err := tracee.Errno(t.Inject(unix.SYS_RSEQ, uint64(q.Area), uint64(q.Size), unregister, uint64(q.Signature))); err != nil {
		tracee.Fail("cannot unregister the rseq of thread %d: %w", t.ID, err)
	}
	q.suspended = true
	copy(q.cpu[:], fields)
	mem.Store(q.Area, fields)
}

// resumeRseq gives the registration back to the kernel. The thread's signals must be blocked.
func (t *thread) resumeRseq() {
	if q := &t.rseq; q.suspended {
		t.Inject(unix.SYS_RSEQ, uint64(q.Area), uint64(q.Size), 0, uint64(q.Signature))
		q.suspended = false
	}
}

// registerRseq records the rseq call. The C library aborts if a new thread is refused what its parent has.
func (t *thread) registerRseq(c *call) {
	restore := t.BlockSignals()
	before := t.rseq
	t.resumeRseq()
	c.result = t.Inject(unix.SYS_RSEQ, c.Args[:]...)
	t.suspendRseq()
	restore()
	e := t.beginCall(c)
	for _, q := range []rseq{before, t.rseq} {
		if q.Area != 0 {
			e.addMemory(trace.Write, q.fields())
		}
	}
	e.commit()
}

// notePreemption does what the kernel would for a thread that runs again after another.
func (t *thread) notePreemption() {
	q, mem := &t.rseq, t.image.Mem
	if q.Area == 0 {
		return
	}
	now := mem.Bytes(base.Span{Addr: q.Area, Len: rseqSectionAt + 8})
	// tcmalloc stores over cpu_id_start, and learns of a preemption when that is undone.
	overwritten := !bytes.HasPrefix(now, q.cpu[:])
	regs := t.regs
	aborted := !bytes.HasSuffix(now, make([]byte, 8)) && q.abort(mem, &regs)
	if !aborted && !overwritten {
		return
	}
	e := t.begin(trace.Head{Kind: trace.Memory, Hash: trace.HashRegs(&t.regs)})
	e.unsettled = t.blocked
	if _, err := mem.WriteMemory(q.Area, q.cpu[:]); err == nil {
		e.addMemory(trace.Write, base.Span{Addr: q.Area, Len: rseqSectionAt})
	}
	t.regs = regs
	e.addRegisters(&t.regs)
	e.commit()
}
