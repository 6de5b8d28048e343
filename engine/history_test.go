package engine_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"testing"

	. "github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/engine/internal/replay"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/tracee"
	"github.com/ttd/ttd/engine/internal/x86"
)

// walk gives visit a machine at the start of the first image. It has the reference translation, and no checkpoints.
func walk(t *testing.T, r *Recording, visit func(*replay.Machine) error) {
	t.Helper()
	reader, err := trace.Open(r.Path())
	check(t, err)
	defer reader.Close()
	env, err := replay.NewEnv(reader, true, "")
	check(t, err)
	defer env.Close()
	done := make(chan struct{})
	tracee.Go(func() {
		defer close(done)
		var m *replay.Machine
		if m, err = env.Start(r.Images()[0].ID); err == nil {
			defer m.Close()
			err = visit(m)
		}
	})
	<-done
	check(t, err)
}

// moment is a position as single-stepping finds it, and what happens there.
type moment struct {
	at      Position
	tid     TID
	regs    Registers
	memory  []byte // the mapped start of the history's span
	top     []byte // the word at rsp
	written []Span

	isEvent, isStep bool
	runs            bool // the instruction at the position is what comes next
	faults          bool // or a fatal signal comes
	fromOutside     bool // another process is the writer
}

// history is every moment of an image. It answers by brute force what a Replayer answers by cunning.
type history struct {
	span    Span
	views   [2]Span // two mappings of the same memory, from the moment at which both exist
	moments []moment
}

func (h *history) fill(t *testing.T, r *Recording) {
	walk(t, r, func(m *replay.Machine) error {
		var memory []byte
		now := make([]byte, h.span.Len)
		for end := (replay.Goal{Position: m.Image().End}); ; {
			if n, _ := m.ReadMemory(h.span.Addr, now); !bytes.Equal(now[:n], memory) {
				memory = bytes.Clone(now[:n])
			}
			vectors, err := m.XState()
			if err != nil {
				return err
			}
			h.moments = append(h.moments, h.observe(m, memory, func() x86.XState { return vectors }))
			if m.AtEnd() {
				return nil
			} else if m.Between() {
				_, err = m.Advance(end)
			} else {
				_, err = m.Step(end, 1, nil)
			}
			if err != nil {
				return err
			}
		}
	})
}

func (h *history) observe(m *replay.Machine, memory []byte, vectors func() x86.XState) moment {
	o := moment{at: m.Position(), tid: m.Current().TID, memory: memory, top: make([]byte, 8), isStep: !m.Between()}
	o.regs, _ = m.Registers(o.tid)
	n, _ := m.ReadMemory(Addr(o.regs.Rsp), o.top)
	o.top, o.runs = o.top[:n], o.isStep
	in, _ := m.Decode()
	if r := m.Next(); r.Position(o.at.Image) != o.at {
		o.written = in.Writes(o.at.PC, &o.regs, vectors)
	} else {
		o.isEvent, o.written = true, filledBy(r)
		o.fromOutside = r.Kind() == trace.Memory && !r.Has(trace.Continued)
		if r.Kind() == trace.Signal {
			o.runs, o.faults = r.Has(trace.Fault), r.Has(trace.Fault|trace.Fatal)
			done := o.regs
			if o.runs && in.IsRep() {
				done.Rcx -= r.Arg(3)
				o.written = append(o.written, in.Writes(o.at.PC, &done, vectors)...)
			}
		}
	}
	o.written = append(o.written, h.mirror(m, o.written)...)
	return o
}

func filledBy(r trace.Record) (spans []Span) {
	for c := range r.Chunks() {
		if c.Role == trace.Write {
			spans = append(spans, c.Span)
		} else if c.Role == trace.Mapping && slices.Contains([]trace.MapAction{trace.Map, trace.Move, trace.Discard}, c.MapOp().Action) {
			spans = append(spans, c.MapOp().Span)
		}
	}
	return spans
}

// mirror returns where else the written bytes show.
func (h *history) mirror(view View, written []Span) (also []Span) {
	for i, from := range h.views {
		for _, span := range written {
			if part := span.Intersect(from); part.Len > 0 && isShared(view, h.views[0].Addr) && isShared(view, h.views[1].Addr) {
				also = append(also, Span{Addr: part.Addr - from.Addr + h.views[1-i].Addr, Len: part.Len})
			}
		}
	}
	return also
}

func isShared(view View, addr Addr) bool {
	return slices.ContainsFunc(view.Mappings(), func(m Mapping) bool { return m.Shared && m.Start <= addr && addr < m.End })
}

func (h *history) index(t *testing.T, p Position) int {
	t.Helper()
	i, ok := slices.BinarySearchFunc(h.moments, p, func(m moment, p Position) int { return m.at.Compare(p) })
	if !ok {
		t.Fatalf("single-stepping never comes to %v", p)
	}
	return i
}

// bytesAt returns a part of the span at a moment, with zeros for what is not mapped.
func (h *history) bytesAt(m *moment, part Span) []byte {
	data := make([]byte, part.Len)
	copy(data, m.memory[min(int(part.Addr-h.span.Addr), len(m.memory)):])
	return data
}

// operand reads a register, the word at rsp, or a fixed address. Outside the span nothing counts as mapped.
func (h *history) operand(m *moment, o Operand) (value int64, ok bool) {
	var data []byte
	switch {
	case !o.InMemory:
		data = binary.LittleEndian.AppendUint64(nil, *m.regs.At(o.Register))
	case o.Register != NoRegister:
		data = m.top
	case h.span.Contains(Addr(o.Offset)):
		data = m.memory[min(int(Addr(o.Offset)-h.span.Addr), len(m.memory)):]
	}
	if len(data) < o.Size {
		return 0, false
	}
	if o.Signed && data[o.Size-1] >= 0x80 {
		value = -1
	}
	for i := o.Size - 1; i >= 0; i-- {
		value = value<<8 | int64(data[i])
	}
	return value, true
}

func (h *history) holds(m *moment, c Condition, hit Hit) bool {
	for _, comparison := range c.When {
		value, ok := h.operand(m, comparison.Operand)
		constant := int64(comparison.Constant)
		if !comparison.Operand.Signed {
			value, constant = value^-1<<63, constant^-1<<63
		}
		if !ok || !map[Relation]bool{
			Equal: value == constant, NotEqual: value != constant, Less: value < constant,
			LessOrEqual: value <= constant, Greater: value > constant, GreaterOrEqual: value >= constant,
		}[comparison.Relation] {
			return false
		}
	}
	return c.If.Holds(m) && (c.Thread == 0 || c.Thread == hit.TID) && (!c.Ask || acceptSome(nil, hit))
}

func acceptSome(_ View, hit Hit) bool { return hit.At.Tick%3 != 0 }

// hits returns all hits of a set of probes, in order.
func (h *history) hits(probes Probes) (hits []Hit) {
	breakpoints := map[Addr][]Breakpoint{}
	if probes.Breakpoints != nil {
		for _, b := range probes.Breakpoints(nil) {
			breakpoints[b.Addr] = append(breakpoints[b.Addr], b)
		}
	}
	for i := range h.moments {
		m := &h.moments[i]
		hit := Hit{Cause: AtBreakpoint, At: m.at, TID: m.tid}
		first := slices.IndexFunc(breakpoints[m.at.PC], func(b Breakpoint) bool { return m.runs && h.holds(m, b.Condition, hit) })
		if m.faults && probes.Signals {
			hits = append(hits, Hit{Cause: AtSignal, At: m.at, TID: m.tid})
		} else if first >= 0 {
			hit.ID = breakpoints[m.at.PC][first].ID
			hits = append(hits, hit)
		}
		if i+1 < len(h.moments) {
			hits = append(hits, h.writeHit(m, &h.moments[i+1], probes.Watches)...)
		}
	}
	return hits
}

func (h *history) writeHit(m, next *moment, watches []Watch) []Hit {
	for _, w := range watches {
		// Bytes that differ were written, whatever the decoder and the log say.
		touched := slices.ContainsFunc(m.written, w.Span.Overlaps)
		unmaps := len(next.memory) < len(m.memory)
		if !touched && (unmaps || len(m.memory) == 0 || &m.memory[0] == &next.memory[0]) {
			continue
		}
		hit := Hit{
			Cause: AtWrite, ID: w.ID, At: m.at, TID: m.tid, After: next.at, ByEvent: m.isEvent,
			Old: h.bytesAt(m, w.Span), New: h.bytesAt(next, w.Span),
		}
		if (!bytes.Equal(hit.Old, hit.New) || touched && !w.Changes && !m.fromOutside) && h.holds(next, w.Condition, hit) {
			return []Hit{hit}
		}
	}
	return nil
}

// hitText makes hits comparable, and short enough to read.
func hitText(hits ...Hit) (lines []string) {
	for _, hit := range hits {
		lines = append(lines, fmt.Sprintf("%v: cause %d, probe %d, thread %d, to %v, by event %t, %s to %s",
			hit.At, hit.Cause, hit.ID, hit.TID, hit.After, hit.ByEvent, brief(hit.Old), brief(hit.New)))
	}
	return lines
}

func brief(data []byte) string {
	if len(data) > 16 {
		return fmt.Sprintf("hash %x", trace.HashBytes(1, data))
	}
	return fmt.Sprintf("%x", data)
}
