package replay

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"

	"golang.org/x/sys/cpu"
	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/audit"
	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/probe"
	"github.com/ttd/ttd/engine/internal/syscalls"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/tracee"
	"github.com/ttd/ttd/engine/internal/translate"
	"github.com/ttd/ttd/engine/internal/x86"
	"github.com/ttd/ttd/engine/internal/x86/asm"
)

// Audit makes an audit, which checks the replay as Verify does.
func (e *Env) Audit(ctx context.Context, a *probe.Audit) error {
	if a.Accesses && !cpu.X86.HasBMI2 {
		return errors.New("checking accesses needs a processor with BMI2")
	}
	return e.verifyAll(ctx, [2]io.Writer{}, a)
}

// auditor takes one machine through an audit.
type auditor struct {
	*probe.Audit
	m      *Machine
	feed   feed
	shadow *audit.Shadow // nil unless accesses are checked

	calls       map[base.TID]audit.Call
	interrupted map[interruption]audit.Call // by signal handlers
	chosen      map[base.Span][]base.Addr   // what resolvers choose from
	outdated    bool                        // code has been mapped since the hooks were set
	log         []byte
	note        probe.Note
}

// interruption is a thread, and its rsp outside a signal's handler.
type interruption struct {
	tid base.TID
	rsp uint64
}

// fork returns the auditor for the child that the event that is due forks.
func (a *auditor) fork(child base.ImageID) *auditor {
	forked := &auditor{Audit: a.Audit, feed: feed{reader: a.feed.caughtUp().Fork(child)}, chosen: maps.Clone(a.chosen)}
	if a.shadow != nil {
		forked.shadow = a.shadow.Clone()
	}
	return forked
}

// attach puts the auditor on a machine at the start of an image.
func (a *auditor) attach(m *Machine) {
	a.m, a.outdated = m, true
	a.calls, a.interrupted = map[base.TID]audit.Call{}, map[interruption]audit.Call{}
	if a.feed.reader == nil {
		a.feed.reader, a.chosen = a.Begin(m.image.ID), map[base.Span][]base.Addr{}
	}
	if a.shadow == nil && a.Accesses {
		a.shadow = audit.NewShadow()
	}
	if a.shadow != nil {
		a.shadow.Attach(m.host, m.run.Mem, a.isTaken)
	}
}

// isTaken reports whether the program has memory in a span, or changes some there with its next event.
func (a *auditor) isTaken(span base.Span) bool {
	for range a.m.run.Space.Within(span) {
		return true
	}
	for c := range a.m.next.Chunks() {
		if c.Role == trace.Mapping && c.MapOp().Span.Overlaps(span) {
			return true
		}
	}
	return false
}

func (a *auditor) setHooks() {
	hooks := map[base.Addr]int{}
	for _, hook := range a.feed.caughtUp().Hooks(a.m.Mappings()) {
		addrs := []base.Addr{hook.Code.Addr}
		if hook.Chooses {
			addrs = a.choices(hook.Code)
		}
		for _, addr := range addrs {
			hooks[addr] = hook.Contract
		}
	}
	variant := translate.Variant{Breakpoints: slices.Sorted(maps.Keys(hooks)), Auditing: translate.AuditReturns}
	if a.Accesses {
		variant.Auditing = translate.AuditAccesses
	}
	run := a.m.run
	run.Code.SetVariant(variant)
	tracee.Check(run.Code.SetRoutines(func(code *asm.Asm) { audit.Emit(code, a.Audit, hooks, &run.Context, run.Cache.Links()) }))
	a.outdated = false
}

// choices returns the code whose address a resolver takes.
func (a *auditor) choices(resolver base.Span) []base.Addr {
	if a.chosen[resolver] != nil {
		return a.chosen[resolver]
	}
	code := a.m.run.Code.Fetch(resolver.Addr, make([]byte, min(resolver.Len, base.PageSize)))
	var in x86.Inst
	for pc := resolver.Addr; x86.Decode(code[pc-resolver.Addr:], &in) == nil; pc += base.Addr(in.Len) {
		addr, ok := in.TakesAddress(pc)
		if region, _ := a.m.run.Space.Find(addr); ok && region.Executable() {
			a.chosen[resolver] = append(a.chosen[resolver], addr)
		}
	}
	return a.chosen[resolver]
}

// advance is Machine.advance, with what the routines log on the way given to the reader.
func (a *auditor) advance(goal Goal) {
	m, ctx := a.m, &a.m.run.Context
	if a.outdated {
		a.setHooks()
	}
	tid, due := m.current.TID, m.due()
	records, err := m.cursor.Rest()
	tracee.Check(err)
	*audit.CallIn(ctx) = a.calls[tid]
	ctx.Set(layout.LogCursor, layout.Log)
	ctx.Set(layout.Cursor, layout.Buffer)
	if due {
		a.applyEvent(audit.CallIn(ctx))
	} else {
		m.advance(goal)
		a.drain(tid, records[:ctx.Get(layout.Cursor)-layout.Buffer])
	}
	a.calls[tid] = *audit.CallIn(ctx)
	if a.shadow != nil {
		a.shadow.Serve(ctx)
	}
}

// drain reads the log of a run, among the records that it replayed.
func (a *auditor) drain(tid base.TID, replayed []byte) {
	size := a.m.run.Context.Get(layout.LogCursor) - layout.Log
	if size > layout.LogSize {
		a.m.diverge("the program has written over ttd's memory")
	}
	a.log = slices.Grow(a.log[:0], int(size))[:size]
	if size > 0 {
		_, err := a.m.run.Mem.InBulk().ReadMemory(layout.Log, a.log)
		tracee.Check(err)
	}
	done := 0
	catchUp := func(to int) base.EventNumber {
		for ; done < min(to, len(replayed)); done += len(trace.First(replayed[done:])) {
			a.noteBuffers(trace.First(replayed[done:]))
		}
		if done < len(replayed) {
			return trace.First(replayed[done:]).Event()
		}
		return a.m.next.Event()
	}
	n := &a.note
	n.At.Image, n.TID = a.m.image.ID, tid
	for to := range audit.Notes(a.log, n) {
		n.At.Event = catchUp(to)
		a.feed.add(n)
	}
	catchUp(len(replayed))
}

func (a *auditor) noteEvent(r trace.Record, kind probe.NoteKind, span base.Span) {
	a.feed.add(&probe.Note{Kind: kind, At: r.Position(a.m.image.ID), TID: r.TID(), Span: span, ByEvent: true})
}

// noteBuffers notes the data that a call moved. Other logged writes may be wider than the kernel's.
func (a *auditor) noteBuffers(r trace.Record) {
	if !a.Accesses || r.Kind() != trace.Syscall || r.Result() <= 0 {
		return
	}
	moves := syscalls.Lookup(syscalls.Call{Number: uint64(r.Number()), Args: r.Args()}).Flow != 0
	for c := range r.Chunks() {
		if c.Role == trace.Sent {
			a.noteEvent(r, probe.Loaded, c.Span)
		} else if c.Role == trace.Write && moves && c.Len <= uint64(r.Result()) {
			a.noteEvent(r, probe.Stored, c.Span)
		}
	}
}

func (a *auditor) noteFault(r trace.Record) {
	if a.Accesses && r.Kind() == trace.Signal && r.Has(trace.Fault) && r.Number() == uint16(unix.SIGSEGV) {
		a.noteEvent(r, probe.Faulted, base.Span{Addr: base.Addr(r.Arg(1)), Len: 1})
	}
}

func (a *auditor) applyEvent(call *audit.Call) {
	m, r, t := a.m, a.m.next, a.m.current
	a.noteBuffers(r)
	a.noteFault(r)
	for c := range r.Chunks() {
		if c.Role == trace.Mapping {
			a.followMapping(r, c.MapOp(), call.Allocating())
		}
	}
	before := interruption{t.TID, t.regs.Rsp}
	m.applyEvent()
	a.drain(t.TID, nil) // a rep instruction may have run
	switch {
	case r.Kind() == trace.Signal:
		a.interrupted[before], *call = *call, audit.Call{}
	case r.Kind() == trace.Syscall && r.Number() == unix.SYS_RT_SIGRETURN:
		after := interruption{t.TID, t.regs.Rsp}
		*call = a.interrupted[after]
		delete(a.interrupted, after)
	case r.Kind() != trace.Syscall && !slices.Contains(m.threads, t):
		*call = audit.Call{} // the id may be used again
	}
}

// followMapping is told of a change to the address space before it is made.
func (a *auditor) followMapping(r trace.Record, op trace.MapOp, byAllocator bool) {
	if op.Prot&unix.PROT_EXEC != 0 && op.Object != 0 {
		a.outdated = true
	}
	var opened []base.Span
	for region := range a.m.run.Space.Within(op.Span) {
		if region.Object != 0 && (region.Executable() || op.Prot&unix.PROT_EXEC != 0) {
			a.outdated = true
			maps.DeleteFunc(a.chosen, func(resolver base.Span, _ []base.Addr) bool { return resolver.Overlaps(op.Span) })
		}
		if region.Prot == unix.PROT_NONE {
			opened = append(opened, region.Span)
		}
	}
	if a.shadow == nil {
		return
	}
	a.shadow.GiveWay(op.Span)
	mapped := probe.Mapped
	if byAllocator && (op.Prot&unix.PROT_WRITE != 0 || op.Action == trace.Move) {
		mapped = probe.HeapMapped
	}
	switch op.Action {
	case trace.Move:
		a.remap(r, base.Span{Addr: op.From, Len: op.Span.Len}, probe.Unmapped)
		a.remap(r, op.Span, mapped)
	case trace.Map:
		a.remap(r, op.Span, mapped)
	case trace.Unmap:
		a.remap(r, op.Span, probe.Unmapped)
	case trace.Protect:
		for _, span := range opened {
			a.remap(r, span, mapped)
		}
	}
}

func (a *auditor) remap(r trace.Record, span base.Span, kind probe.NoteKind) {
	if kind == probe.HeapMapped {
		a.shadow.Poison(span)
	} else {
		a.shadow.Clear(span)
	}
	a.noteEvent(r, kind, span)
}

// end shows the reader the image's last event, which never completes, and its last moment.
func (a *auditor) end() {
	a.noteFault(a.m.next)
	a.feed.caughtUp().End(a.m)
}

// leadsTo reports whether an image is the one wanted, or one that it descends from by forks.
func (e *Env) leadsTo(id, wanted base.ImageID) bool {
	for wanted != id {
		image, _ := e.Trace.Image(wanted)
		if !image.Forked || image.Parent >= wanted {
			return false
		}
		wanted = image.Parent
	}
	return true
}
