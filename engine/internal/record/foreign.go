package record

import (
	"slices"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/runner"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/translate"
	"github.com/ttd/ttd/engine/internal/x86"
)

// A replay knows nothing of outsiders. Before each instruction that reads foreign memory, it finds an event that puts
// there just what the instruction saw.

// sighting is bytes as an instruction or a call has read them.
type sighting struct {
	addr base.Addr
	data []byte
}

// foreignParts returns what of some spans is in foreign memory.
func (img *image) foreignParts(spans ...base.Span) (parts []base.Span) {
	for _, span := range spans {
		for _, foreign := range img.foreign {
			if foreign.Overlaps(span) {
				parts = append(parts, foreign.Intersect(span))
			}
		}
	}
	return parts
}

// logSightings logs an event before the instruction that has the registers.
func logSightings(t *thread, before x86.Regs, seen ...sighting) {
	after := t.regs
	t.regs = before
	e := t.begin(trace.Head{Kind: trace.Memory, Hash: trace.HashRegs(&t.regs)})
	e.unsettled = true
	for _, s := range seen {
		for _, part := range t.image.foreignParts(base.Span{Addr: s.addr, Len: uint64(len(s.data))}) {
			if e.hasRoom(part.Len) {
				e.Record = e.Add(trace.Write, part.Addr, s.data[part.Addr-s.addr:][:part.Len])
			} else {
				e.addBytes(trace.Write, part)
			}
		}
	}
	e.commit()
	t.regs = after
}

// readForeign runs the instruction at which the thread has left as AtOutside, and logs what it reads.
func readForeign(t *thread) runner.Stop {
	img, before, pc := t.image, t.regs, base.Addr(t.regs.Rip)
	t.chargeStop()
	in, _ := img.Decode(pc)
	reads := in.Reads(pc, &before, t.XState)
	run := func(d *translate.Detour) runner.Stop {
		return t.runToKnownState(img.RunOutside(t.Thread, &t.regs, &in, d))
	}
	faults := func(spans []base.Span, prot uint8) bool {
		return slices.ContainsFunc(spans, func(span base.Span) bool { return img.accessible(span, prot) < span.Len })
	}
	parts := img.foreignParts(reads...)
	if len(parts) == 0 {
		return run(nil)
	}
	detour := translate.NewDetour(&in, pc, &before, reads)
	switch writes := in.Writes(pc, &before, t.XState); {
	case detour != nil && detour.Writes && faults(writes, forWriting): // it must fault with nothing done
	case in.Exchanges():
		stop := run(nil)
		if t.regs.Rip != before.Rip {
			logSightings(t, before, sighting{reads[0].Addr, in.Exchanged(&t.regs)})
		}
		return stop
	case detour != nil:
		stop := run(detour)
		var seen []sighting
		for _, part := range parts {
			seen = append(seen, sighting{part.Addr, img.Mem.Bytes(base.Span{Addr: layout.OutsideRead + part.Addr - detour.Origin, Len: part.Len})})
		}
		if t.regs.Rip != before.Rip || stop.Faulted() && !faults(reads, forReading) {
			logSightings(t, before, seen...)
		}
		return stop
	case in.Loads().Kind == x86.StringLoad && !in.Mem.Addr32 && reads[0].Len <= maxPayload/2 && !faults(reads, forReading) &&
		!slices.ContainsFunc(writes, reads[0].Overlaps):
		return copyForeign(t, reads[0], func() runner.Stop { return run(nil) })
	}
	// What is left reads in place, and could see a write that comes just after this.
	var seen []sighting
	for _, part := range parts {
		seen = append(seen, sighting{part.Addr, img.Mem.Bytes(part)})
	}
	logSightings(t, before, seen...)
	return run(nil)
}

// copyForeign runs a string instruction on a copy of its source.
func copyForeign(t *thread, source base.Span, run func() runner.Stop) runner.Stop {
	slot, data := t.allocate(source.Len), t.image.Mem.Bytes(source)
	defer t.image.scratch.release(slot)
	t.image.Mem.Store(slot.Addr, data)
	logSightings(t, t.regs, sighting{source.Addr, data})
	shift := uint64(slot.Addr - source.Addr)
	t.regs.Rsi += shift
	stop := run()
	t.regs.Rsi -= shift
	return stop
}

// freezeSent logs the foreign memory that a call has sent, ahead of the call. It returns the bytes of each span that has some.
func freezeSent(t *thread, spans []base.Span) map[base.Span][]byte {
	if len(spans) == 0 || t.rec.outsiders.exposed == 0 {
		return nil
	}
	t.rec.outsiders.survey(t)
	frozen := map[base.Span][]byte{}
	var seen []sighting
	for _, span := range spans {
		if len(t.image.foreignParts(span)) > 0 {
			frozen[span] = t.image.Mem.Bytes(span)
			seen = append(seen, sighting{span.Addr, frozen[span]})
		}
	}
	if len(seen) > 0 {
		logSightings(t, t.regs, seen...)
	}
	return frozen
}
