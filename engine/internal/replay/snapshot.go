package replay

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/probe"
	"github.com/ttd/ttd/engine/internal/space"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/tracee"
	"github.com/ttd/ttd/engine/internal/x86"
)

// resume returns a machine in the state of a snapshot. Its memory is mapped from the snapshot's files, not read.
func (e *Env) resume(store *trace.SnapshotStore, at base.Position) *Machine {
	image, ok := e.Trace.Image(at.Image)
	if !ok || at.Compare(image.Start) < 0 || at.Compare(image.End) > 0 {
		tracee.Fail("%v is outside the recording", at)
	}
	snapshot, err := store.Load(at)
	tracee.Check(err)
	return e.newMachine(e.blankProcess(), &space.Space{}, at.Tick, func(m *Machine) {
		m.image, m.cursor = &image, e.Trace.Cursor(at.Image, at.Event)
		m.peek()
		for _, region := range snapshot.Regions {
			if layout.Collides(region.Span) {
				m.damaged("its snapshot maps memory over ttd's own")
			}
			m.mapRegion(region.MapOp)
			m.run.Space.Restore(region)
		}
		for _, piece := range snapshot.Pieces {
			m.restorePiece(store, piece)
		}
		for _, t := range snapshot.Threads {
			m.threads = append(m.threads, &thread{Thread: probe.Thread{TID: t.TID, PID: t.PID}, regs: t.Regs, vectors: t.Vectors.XState()})
		}
		m.current = m.threads[snapshot.Current]
		m.setVectors(m.current.vectors)
	})
}

func (m *Machine) restorePiece(store *trace.SnapshotStore, piece trace.Piece) {
	if piece.File == (trace.BlobID{}) {
		m.run.Mem.Store(piece.Addr, piece.Data)
		return
	}
	if region, _ := m.run.Space.Find(piece.Addr); m.isAliased(region) {
		data, err := os.ReadFile(store.FilePath(piece.File))
		tracee.Check(err)
		m.run.Mem.Store(piece.Addr, data)
		return
	}
	f, err := os.Open(store.FilePath(piece.File))
	tracee.Check(err)
	defer f.Close()
	m.mapFile(f, unix.O_RDONLY, unix.MAP_PRIVATE, piece.Span, 0)
	m.restored.Apply(trace.MapOp{MapFields: trace.MapFields{Action: trace.Map, Span: piece.Span}})
}

// followRestored keeps track of the memory that is mapped from a snapshot's files, through a change to the address space.
func (m *Machine) followRestored(op trace.MapOp) {
	switch op.Action {
	case trace.Discard: // the kernel would go back to the snapshot, not to what the program mapped
		for part := range m.restored.Within(op.Span) {
			for region := range m.run.Space.Within(part.Span) {
				m.mapPrivate(region.Op())
			}
		}
		fallthrough
	case trace.Map, trace.Unmap:
		op.Action = trace.Unmap
		m.restored.Apply(op)
	case trace.Move:
		op.Attrs = 0
		m.restored.Apply(op)
	}
}

// changes returns the memory that may differ from what was mapped.
func (m *Machine) changes() (all []trace.Changes) {
	for _, region := range m.run.Space.Regions() {
		if region.Pristine {
			continue
		}
		if m.isAliased(region) {
			all = append(all, trace.Changes{Spans: m.aliasedData(region)})
			continue
		}
		spans := m.withRestored(m.run.Mem.Modified(region.Span), region.Span)
		all = append(all, trace.Changes{Spans: spans, Zeros: region.Blob == trace.BlobID{}})
	}
	return all
}

// withRestored adds to some spans what has come from a snapshot's files within another.
func (m *Machine) withRestored(spans []base.Span, within base.Span) []base.Span {
	for part := range m.restored.Within(within) {
		spans = append(spans, part.Span)
	}
	return base.Union(spans)
}

// cancellable is memory that cannot be read once its context is done.
type cancellable struct {
	base.Memory
	ctx context.Context
}

func (c cancellable) ReadMemory(addr base.Addr, p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.Memory.ReadMemory(addr, p)
}

func (m *Machine) save(ctx context.Context, store *trace.SnapshotStore) {
	m.xstate()
	snapshot := &trace.Snapshot{Position: m.Position(), Regions: m.run.Space.Saved(), Current: slices.Index(m.threads, m.current)}
	for _, t := range m.threads {
		snapshot.Threads = append(snapshot.Threads, trace.ThreadState{TID: t.TID, PID: t.PID, Regs: t.regs, Vectors: t.vectors.Portable()})
	}
	const cores = 1 // the others are indexing
	// Reading in bulk pins pages, for which the kernel first copies those that a checkpoint shares.
	err := store.Save(snapshot, m.changes(), cancellable{m.run.Mem, ctx}, cores)
	tracee.Check(cmp.Or(ctx.Err(), err))
}

// difference says how another machine at the same position differs from this one, or returns "".
func (m *Machine) difference(other *Machine) string {
	m.xstate()
	if !slices.Equal(m.Threads(), other.Threads()) || m.current.TID != other.current.TID {
		return "the threads differ"
	}
	for i, t := range m.threads {
		if definedRegs(t.regs) != definedRegs(other.threads[i].regs) || t.vectors.Portable() != other.threads[i].vectors.Portable() {
			return fmt.Sprintf("the registers of thread %d differ", t.TID)
		}
	}
	var spans []base.Span
	for _, changes := range append(m.changes(), other.changes()...) {
		spans = append(spans, changes.Spans...)
	}
	spans = base.Union(spans)
	for _, region := range other.run.Space.Regions() {
		if region.Attrs&trace.Exposed != 0 {
			spans = base.Subtract(spans, region.Span)
		}
	}
	for _, span := range spans {
		if page, differs := m.firstDifference(other, span); differs {
			return fmt.Sprintf("memory differs in the page at %#x", uint64(page))
		}
	}
	if !slices.Equal(m.definedRegions(), other.definedRegions()) {
		return "the mappings differ"
	}
	return ""
}

// definedRegions leaves out what is the replay's own affair: how far it has extended stacks, and what it knows to be pristine.
func (m *Machine) definedRegions() []space.Region {
	var defined space.Space
	for _, region := range m.run.Space.Saved() {
		region.Attrs &^= trace.Exposed
		if region.Attrs&trace.GrowsDown == 0 {
			defined.Restore(trace.Region{MapOp: region.MapOp})
		}
	}
	return defined.Regions()
}

// definedRegs leaves out what is the kernel's affair, and the flags that processors may leave undefined.
func definedRegs(regs x86.Regs) x86.Regs {
	const directionFlag = 1 << 10
	regs.OrigRax, regs.Eflags = 0, regs.Eflags&directionFlag
	regs.Cs, regs.Ss, regs.Ds, regs.Es, regs.Fs, regs.Gs = 0, 0, 0, 0, 0, 0
	return regs
}

// firstDifference compares memory. What is not mapped counts as zeros.
func (m *Machine) firstDifference(other *Machine, span base.Span) (page base.Addr, differs bool) {
	const most = 256 << 10
	ours, theirs := make([]byte, min(span.Len, most)), make([]byte, min(span.Len, most))
	for at := span.Addr; at < span.End(); at += most {
		part := base.Between(at, min(at+most, span.End()))
		m.readMapped(part, ours)
		other.readMapped(part, theirs)
		for i := uint64(0); i < part.Len; i += base.PageSize {
			if !bytes.Equal(ours[i:][:base.PageSize], theirs[i:][:base.PageSize]) {
				return at + base.Addr(i), true
			}
		}
	}
	return 0, false
}

func (m *Machine) readMapped(span base.Span, p []byte) {
	clear(p)
	for region := range m.run.Space.Within(span) {
		if _, err := m.run.Mem.InBulk().ReadMemory(region.Addr, p[region.Addr-span.Addr:][:region.Len]); err != nil {
			panic(tracee.Gone{})
		}
	}
}

// checkSnapshot compares the machine with the recording's snapshot of its position.
func (m *Machine) checkSnapshot() {
	saved, err := m.env.Resume(m.env.Trace.Snapshots(), m.Position())
	if err != nil {
		m.env.ReportSnapshot(m.Position(), err)
		return
	}
	defer saved.Close()
	if what := m.difference(saved); what != "" {
		m.diverge("%s from the snapshot that was taken here", what)
	}
}

// ReportSnapshot tells the user, once, of a snapshot that cannot be used.
func (e *Env) ReportSnapshot(at base.Position, cause error) {
	if _, told := e.reported.LoadOrStore(at, true); !told && e.Warnings != nil && !errors.Is(cause, trace.ErrDropped) {
		e.Warnings.Printf("the snapshot at %v cannot be used, so getting there takes longer: %v", at, cause)
	}
}
