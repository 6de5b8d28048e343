package record

import (
	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/runner"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/translate"
	"github.com/ttd/ttd/engine/internal/x86"
)

// askProcessor has a thread that is stopped at a query run it, if the answer depends on which processor does.
// It keeps the answer for query. A signal may come first, and is then the stop that it returns.
func (t *thread) askProcessor(atQuery runner.Stop) runner.Stop {
	before := t.regs
	in, _ := t.image.Decode(base.Addr(before.Rip))
	if !in.CanAnswer(&before) || !in.DependsOnProcessor(&before, t.hasOwnAffinity) {
		return atQuery
	}
	if stop := t.runToKnownState(t.image.RunQuery(t.Thread, &t.regs, &in)); stop.Kind != translate.Reached {
		return stop
	}
	answer := t.regs
	t.regs, t.queried = before, &answer
	return atQuery
}

// hasOwnAffinity reports whether the thread is kept to other processors than ttd is.
func (t *thread) hasOwnAffinity() bool {
	var its, ours unix.CPUSet
	return unix.SchedGetaffinity(t.ID, &its) != nil || unix.SchedGetaffinity(0, &ours) != nil || its != ours
}

// query carries out an instruction such as cpuid.
func (t *thread) query() {
	in, _ := t.image.Decode(base.Addr(t.regs.Rip))
	answer := t.queried
	t.queried = nil
	if in.Flow != x86.Query || !in.CanAnswer(&t.regs) {
		t.raise()
		return
	}
	before, after := &t.regs, t.regs
	in.Answer(&after, answer, t.rec.CPU)
	head := trace.Head{Kind: trace.Query, Number: uint16(in.Query), Args: [6]uint64{before.Rax, before.Rcx}}
	var e *event
	if in.Query.AnswersPlainly() && !t.rec.Checksum {
		head.Flags, head.Result = trace.Simple, int64(in.Len)
		copy(head.Args[2:], []uint64{after.Rax, after.Rbx, after.Rcx, after.Rdx})
		e = t.begin(head)
	} else {
		head.Hash = trace.HashRegs(before)
		e = t.begin(head)
		e.addRegisters(&after)
	}
	t.regs = after
	e.commit()
}
