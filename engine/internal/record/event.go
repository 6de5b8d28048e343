package record

import (
	"slices"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/x86"
)

// event is a record in the making. The thread must not yield between begin and commit.
type event struct {
	trace.Record
	t      *thread
	simple bool
	// unsettled says that memory has changes which a later event logs, so that it cannot be checked yet.
	unsettled  bool
	rest       []overflow
	unfinished uint64 // how many such calls it holds
}

// overflow is memory that did not fit in the record, and follows it in Continued events.
type overflow struct {
	base.Span
	stream int // of output, or zero for a write
}

// maxPayload leaves room under trace.MaxRecord for the chunks that cannot be put off.
const maxPayload = trace.MaxRecord / 2

// begin starts an event of this thread, where it stands.
func (t *thread) begin(head trace.Head) *event {
	head.Tick, head.PC, head.TID = t.image.Tick, base.Addr(t.regs.Rip), t.tid
	return &event{Record: trace.NewRecord(t.rec.buffer, head).AddTime(), t: t, simple: head.Kind == trace.Syscall}
}

// addMemory logs the readable start of a span, and returns how much that is.
func (e *event) addMemory(role trace.Role, span base.Span) (logged uint64) {
	if role != trace.Note {
		e.t.image.wrote(span)
	}
	return e.addBytes(role, span)
}

func (e *event) hasRoom(size uint64) bool { return uint64(len(e.Record))+size <= maxPayload }

// addBytes is addMemory for what other images need not be told of.
func (e *event) addBytes(role trace.Role, span base.Span) (logged uint64) {
	if role == trace.Write && !e.hasRoom(span.Len) {
		e.rest = append(e.rest, overflow{Span: span})
		return span.Len
	}
	e.Record, logged = e.AddFrom(role, span, e.t.image.Mem)
	return logged
}

// addSent logs what a call wrote out: its hash, and for the program's output the bytes too.
// frozen, unless it is nil, is those bytes as a replay will have them.
func (e *event) addSent(span base.Span, stream int, frozen []byte) {
	img := e.t.image
	e.Record = e.AddSent(span)
	if frozen != nil {
		e.SetHash(trace.HashBytes(e.Hash(), frozen))
	} else {
		e.SetHash(img.Hash(e.Hash(), span))
	}
	if stream != 0 && (len(e.rest) > 0 || !e.hasRoom(span.Len)) {
		e.rest = append(e.rest, overflow{span, stream})
	} else if stream != 0 && frozen != nil {
		e.addOutput(stream, frozen)
	} else if stream != 0 {
		e.addOutput(stream, img.Mem.Bytes(span))
	}
}

func (e *event) addOutput(stream int, data []byte) {
	e.Record = e.Add(trace.Output, base.Addr(stream), data)
}

func (e *event) addRegisters(regs *x86.Regs) { e.Record, e.simple = e.AddRegisters(regs), false }

func (e *event) addChild(child trace.Child) { e.Record, e.simple = e.AddChild(child), false }

// addMapping logs a change to the address space, and makes it in the model.
func (e *event) addMapping(op trace.MapOp) {
	if op.Span.Len > 0 {
		e.Record, e.simple = e.AddMapping(op), false
		e.t.image.apply(op)
	}
}

// commit gives the event its number and logs it. The thread's registers may by now be those after the event.
func (e *event) commit() base.EventNumber {
	t, img := e.t, e.t.image
	if img.ended {
		return 0
	}
	if e.simple && len(e.rest) == 0 && !t.rec.Checksum {
		e.Set(trace.Simple)
	}
	if t.rec.Checksum && len(e.rest) == 0 && !e.unsettled && len(img.pendingPrivate) == 0 && !e.Has(trace.Last|trace.Continued) {
		e.addChecksums()
	}
	number := t.rec.shared.nextEvent(e.unfinished)
	e.SetEvent(number)
	e.timeNow()
	img.stream.Append(e.Record)
	t.rec.buffer, img.quiet, img.ended = e.Record, 0, e.Has(trace.Last)
	if img.running != img.current {
		img.settled(img.current.regs.Rip)
	}
	if len(e.rest) > 0 {
		t.logOverflow(e.rest, e.Number())
	}
	return number
}

func (t *thread) logOverflow(rests []overflow, call uint16) {
	const size = maxPayload / 2
	head := trace.Head{Kind: trace.Memory, Flags: trace.Continued, Number: call, Hash: trace.HashRegs(&t.regs)}
	e := t.begin(head)
	for _, rest := range rests {
		for at := rest.Addr; at < rest.End(); at += size {
			part := base.Between(at, min(at+size, rest.End()))
			if !e.hasRoom(part.Len) {
				e.commit()
				e = t.begin(head)
			}
			if rest.stream != 0 {
				e.addOutput(rest.stream, t.image.Mem.Bytes(part))
			} else {
				e.addBytes(trace.Write, part)
			}
		}
	}
	e.commit()
}

// addChecksums logs a hash of every page that the program has used and can write.
func (e *event) addChecksums() {
	img, g := e.t.image, e.t.image.group
	if slices.ContainsFunc(img.threads, func(t *thread) bool { return t.writesInPlace }) {
		return
	}
	// What another process has changed is logged only at the start of a turn.
	upToDate := len(g.images) == 1 || e.t.hasTurn && len(g.holders) == 1 && !slices.ContainsFunc(g.images, img.awaits)
	for _, region := range img.Space.Regions() {
		if !region.Writable() || region.Object != 0 && (len(img.behind) > 0 || region.Shared() && !upToDate) {
			continue
		}
		if img.rec.rings.changing(img.rec.objects.byID[region.Object]) {
			continue
		}
		for _, part := range img.Mem.Touched(region.Span) {
			hashes := img.PageHashes(part)
			if len(hashes) > 0 && len(e.Record)+len(hashes) < trace.MaxRecord-base.PageSize && img.rec.outsiders.undisturbed(g, img.rec.objects.byID[region.Object]) {
				e.Record = e.Add(trace.Checksum, part.Addr, hashes)
			}
		}
	}
}
