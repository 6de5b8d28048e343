package record

import (
	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/runner"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/tracee"
	"github.com/ttd/ttd/engine/internal/x86"
)

// describeFault makes the fault that the thread is stopped for look as it would natively. It edits the description,
// and the registers from which the kernel is to build the frame.
func (t *thread) describeFault(info *tracee.SigInfo, regs *x86.Regs) {
	var actual x86.Regs
	t.Regs(&actual)
	regs.Eflags |= actual.Eflags & runner.ResumeFlag
	if info.Addr == base.Addr(actual.Rip) { // SIGFPE and SIGILL name the instruction
		info.Addr = base.Addr(regs.Rip)
		t.SetSigInfo(*info)
	}
}

// attempt is what was last tried in a thread that is stopped for a signal.
type attempt uint8

const (
	ranTranslated attempt = iota
	ranInPlace            // by raise; a call may have pushed a word
	builtFrame            // for another signal, and it did not fit
	trappedCall           // by the program's seccomp filter
)

// partialWork is what has been done on the way to a signal, although the instruction at pc has not completed.
// Replay does not run that instruction. What it did to the vector registers is in the signal frame.
type partialWork struct {
	stores []base.Span // may have changed
	begun  bool        // the state may no longer be the one before the instruction
}

func (t *thread) partialWork(info *tracee.SigInfo, after attempt) (work partialWork) {
	pc := base.Addr(t.regs.Rip)
	in, _ := t.image.Decode(pc)
	var spans []base.Span
	if info.IsFault() || in.VSIB { // any signal can interrupt a gather or scatter
		spans = in.MayHaveWritten(pc, &t.regs, t.XState)
		work.begun = in.Interruptible() || after == ranInPlace && in.Flow == x86.IndirectCall || setsMXCSR(info)
	}
	if after == builtFrame {
		const frameHead = 1024
		top := base.Addr(t.regs.Rsp)
		spans = append(spans, base.Between(top-min(top, base.Addr(x86.XStateSize()+x86.RedZone+frameHead)), top))
	}
	for _, span := range spans {
		for region := range t.image.Space.Within(span) {
			if region.Writable() {
				work.stores, work.begun = append(work.stores, region.Span), true
			}
		}
	}
	return work
}

// setsMXCSR reports whether a fault may be a vector instruction's, which sets its exception's flag first.
func setsMXCSR(info *tracee.SigInfo) bool {
	const integerDivide = 1
	return unix.Signal(info.Signal) == unix.SIGFPE && info.Code != integerDivide
}

func (e *event) addPartialStores(work partialWork) {
	for _, span := range work.stores {
		e.addMemory(trace.Partial, span)
	}
}
