package engine

import (
	"context"
	"io"
	"sort"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/replay"
	"github.com/ttd/ttd/engine/internal/syscalls"
	"github.com/ttd/ttd/engine/internal/trace"
)

// DataSource says where the bytes are that a call read or wrote.
type DataSource uint8

// The sources.
const (
	InLog    DataSource = iota
	InReplay            // the log has only a part
	InKernel            // the call moved them between descriptors, and the recording does not hold them
)

// Data returns the bytes that a call read or wrote, its buffers and messages end to end, or nil if there are none.
// Unless the source is InLog, reading them ends early.
func (e Event) Data() (*io.SectionReader, DataSource) {
	if !e.hasResult() || e.record.Result() < 0 {
		return nil, InLog
	}
	call := e.call()
	if row := syscalls.Lookup(call); row.Bypasses() && e.record.Result() > 0 {
		_, output := e.Output()
		if len(output) == 0 {
			return nil, InKernel
		}
		return newData(heldBytes(output), []Span{{Len: uint64(len(output))}}), InLog
	}
	var mem base.Memory = loggedMemory(e.record)
	spans, whole := e.dataSpans(mem)
	for i := 0; whole && i < len(spans); i++ {
		whole = loggedMemory(e.record).holds(spans[i])
	}
	if !whole {
		return newData(mem, spans), InReplay
	}
	return newData(mem, spans), InLog
}

func (e Event) dataSpans(mem base.Memory) (spans []Span, known bool) {
	for c := range e.record.Chunks() {
		if c.Role == trace.Sent {
			spans = append(spans, c.Span)
		}
	}
	if spans != nil {
		return spans, true
	}
	call := e.call()
	return syscalls.Lookup(call).Data(call, e.record.Result(), mem)
}

func (m loggedMemory) holds(span Span) bool {
	for at := span.Addr; at < span.End(); {
		n := len(m.at(at))
		if n == 0 {
			return false
		}
		at += Addr(n)
	}
	return true
}

// lastRecord returns the last of the records that an event's data continues in.
func (e Event) lastRecord() (trace.Record, error) {
	last := e.record
	if _, sends := last.Find(trace.Sent); sends {
		return last, nil
	}
	for cursor := e.reader.Cursor(e.image.ID, last.Event()+1); ; cursor.Skip(len(last)) {
		next, err := cursor.Peek()
		if err != nil && err != io.EOF {
			return nil, err
		}
		if err == io.EOF || next.Kind() != trace.Memory || !next.Has(trace.Continued) {
			return last, nil
		}
		last = next
	}
}

// replayedData is Data with the help of a replay, whose memory at a position reach returns.
func (e Event) replayedData(reach func(Position) (base.Memory, error)) (*io.SectionReader, error) {
	last, err := e.lastRecord()
	if err != nil {
		return nil, err
	}
	before, err := reach(last.Position(e.image.ID))
	if err != nil {
		return nil, err
	}
	mem := completed{before, last}
	spans, _ := e.dataSpans(mem) // what the call has unmapped or overwritten is gone
	return newData(mem, spans), nil
}

// EventData is Event.Data with all the bytes, unless they are InKernel. It moves the replay if they are InReplay, and
// they can then be read until it moves again.
func (p *Replayer) EventData(ctx context.Context, e Event) (*io.SectionReader, error) {
	if data, source := e.Data(); source != InReplay {
		return data, nil
	}
	return e.replayedData(func(at Position) (base.Memory, error) {
		err := p.Seek(ctx, at)
		return p.View(), err
	})
}

// DataScan says what ScanData is to do. Its functions are called one at a time.
type DataScan struct {
	// Visit gets every event whose data is InReplay, in order within each image. read replays as far as the event, and
	// returns bytes that are good until Visit returns. If there are none it returns nil.
	Visit func(e Event, read func() (*io.SectionReader, error)) error
	// Pace is told, often, what share of the work is done. It may wait.
	Pace func(done float64)
}

// ScanData gives out the data that the log lacks, in one pass of a replay of its own. It keeps no checkpoints, and
// replays an image only as far as Visit reads.
func (r *Recording) ScanData(ctx context.Context, options ReplayOptions, scan DataScan) error {
	env, err := r.newEnv(options)
	if err != nil {
		return err
	}
	defer env.Close()
	return env.Tour(ctx, replay.Tour{Pace: scan.Pace, Visit: func(item trace.Item, reach func(Position) (base.Memory, error)) error {
		if kind := item.Record.Kind(); kind != trace.Syscall && kind != trace.Completion {
			return nil
		}
		e := r.newEvent(item, SyscallEvent)
		if _, source := e.Data(); source != InReplay {
			return nil
		}
		return scan.Visit(e, func() (*io.SectionReader, error) { return e.replayedData(reach) })
	}})
}

// completed is memory as it will be once a record has written to it.
type completed struct {
	before base.Memory
	record trace.Record
}

func (c completed) ReadMemory(addr Addr, p []byte) (int, error) {
	n, err := c.before.ReadMemory(addr, p)
	for chunk := range c.record.Chunks() {
		if part := chunk.Intersect(Span{Addr: addr, Len: uint64(n)}); chunk.Role == trace.Write && part.Len > 0 {
			copy(p[part.Addr-addr:n], chunk.Data[part.Addr-chunk.Addr:])
		}
	}
	return n, err
}

// heldBytes is memory that starts at address 0.
type heldBytes []byte

func (b heldBytes) ReadMemory(addr Addr, p []byte) (int, error) { return copy(p, b[addr:]), nil }

// gathered is spans of memory, end to end.
type gathered struct {
	mem   base.Memory
	spans []Span
	ends  []int64

	// A search makes one for each event, so these spare it allocations.
	section io.SectionReader
	onlyEnd [1]int64
}

func newData(mem base.Memory, spans []Span) *io.SectionReader {
	if len(spans) == 0 {
		return nil
	}
	g, size := &gathered{mem: mem, spans: spans}, int64(0)
	g.ends = g.onlyEnd[:0]
	for _, span := range spans {
		size += int64(span.Len)
		g.ends = append(g.ends, size)
	}
	g.section = *io.NewSectionReader(g, 0, size)
	return &g.section
}

// ReadAt takes memory that is missing for the end: a write to /dev/null may name any.
func (g *gathered) ReadAt(p []byte, offset int64) (n int, _ error) {
	for i := sort.Search(len(g.ends), func(i int) bool { return g.ends[i] > offset }); n < len(p) && i < len(g.ends); i++ {
		left := g.ends[i] - offset - int64(n)
		part := p[n:][:min(int64(len(p)-n), left)]
		got, _ := g.mem.ReadMemory(g.spans[i].End()-Addr(left), part)
		n += got
		if got < len(part) {
			break
		}
	}
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}
