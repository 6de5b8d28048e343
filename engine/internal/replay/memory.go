package replay

import (
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/tracee"
)

// write puts logged bytes in the program's memory.
func (m *Machine) write(addr base.Addr, data []byte) {
	span := base.Span{Addr: addr, Len: uint64(len(data))}
	m.grow(addr)
	if m.run.Space.Mapped(span) < span.Len {
		m.diverge("it writes %d bytes at %#x, which is not mapped", len(data), uint64(addr))
	}
	m.run.Mem.Store(addr, data)
	m.run.Space.Wrote(span)
}

// grow extends a stack over an address, and reports whether that applied.
func (m *Machine) grow(addr base.Addr) bool {
	op, ok := m.run.Space.Growth(addr)
	if ok && !layout.Collides(op.Span) {
		m.applyMapping(op)
		return true
	}
	return false
}

func (m *Machine) inject(what string, number uint64, args ...uint64) uint64 {
	result := m.host.Inject(number, args...)
	if err := tracee.Errno(result); err != nil {
		tracee.Fail("cannot %s for event %d of the replay: %w", what, m.next.Event(), err)
	}
	return uint64(result)
}

func (m *Machine) applyMapping(op trace.MapOp) {
	s := m.run.Space
	if layout.Collides(op.Span) || op.Action == trace.Move && layout.Collides(base.Span{Addr: op.From, Len: op.Span.Len}) {
		m.damaged("it maps memory over ttd's own")
	}
	code := op.Prot&unix.PROT_EXEC != 0 && op.Object != 0
	for region := range s.Within(op.Span) {
		code = code || region.Object != 0 && (region.Executable() || op.Prot&unix.PROT_EXEC != 0)
	}
	switch op.Action {
	case trace.Map:
		m.mapRegion(op)
	case trace.Unmap:
		m.inject("unmap memory", unix.SYS_MUNMAP, uint64(op.Span.Addr), op.Span.Len)
	case trace.Discard:
		m.host.Inject(unix.SYS_MADVISE, uint64(op.Span.Addr), op.Span.Len, unix.MADV_DONTNEED) // gaps do no harm
	case trace.Move:
		m.move(op.From, op.Span)
		if op.Attrs&trace.KeepOld != 0 {
			for _, region := range slices.Collect(s.Within(base.Span{Addr: op.From, Len: op.Span.Len})) {
				m.mapPrivate(region.Op())
			}
		}
	}
	m.followRestored(op)
	s.Apply(op)
	m.mappings = nil
	if m.probes != nil {
		m.probes.outdated = m.probes.outdated || code || len(m.aliased) > 0
	}
}

const (
	readWrite = unix.PROT_READ | unix.PROT_WRITE
	fixed     = unix.MAP_FIXED | unix.MAP_NORESERVE
)

func (m *Machine) mapRegion(op trace.MapOp) {
	if !m.mapAlias(op) && !m.hasContent(op) {
		m.mapPrivate(op)
	}
}

// hasContent reports whether a mapping's bytes are in place. A loader maps a whole file, and then its pieces over that.
func (m *Machine) hasContent(op trace.MapOp) bool {
	region, _ := m.run.Space.Find(op.Span.Addr)
	for range m.restored.Within(op.Span) {
		return false
	}
	return region.Pristine && region.End() >= op.Span.End() && region.Blob == op.Blob && region.Slice(op.Span).BlobOffset == op.BlobOffset
}

// mapPrivate maps the stored content, and zeros past its end.
func (m *Machine) mapPrivate(op trace.MapOp) {
	zeros := op.Span
	if op.Blob != (trace.BlobID{}) {
		f, size := m.openBlob(op.Blob)
		defer f.Close()
		if size > op.BlobOffset {
			stored := base.Span{Addr: op.Span.Addr, Len: min(op.Span.Len, uint64(base.Addr(size-op.BlobOffset).PageUp()))}
			m.mapFile(f, unix.O_RDONLY, unix.MAP_PRIVATE, stored, op.BlobOffset)
			zeros = base.Between(stored.End(), op.Span.End())
		}
	}
	if zeros.Len > 0 {
		m.inject("map memory", unix.SYS_MMAP, uint64(zeros.Addr), zeros.Len, readWrite, fixed|unix.MAP_PRIVATE|unix.MAP_ANONYMOUS, tracee.NoCall, 0)
	}
}

func (m *Machine) openBlob(id trace.BlobID) (*os.File, uint64) {
	path, err := m.env.Trace.BlobPath(id)
	tracee.Check(err)
	var st unix.Stat_t
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err == nil {
		err = unix.Fstat(fd, &st)
	}
	if err != nil {
		tracee.Check(trace.Errorf(trace.ErrDamaged, "cannot read %s: %v", path, err))
	}
	return os.NewFile(uintptr(fd), path), uint64(st.Size)
}

// mapFile maps one of ttd's files. The process has a descriptor for it only meanwhile, and runs no program code then.
func (m *Machine) mapFile(f *os.File, access, sharing uint64, span base.Span, offset uint64) {
	m.run.Mem.Store(layout.Arguments, tracee.PathOf(f))
	fd := m.inject("open a stored file", unix.SYS_OPEN, layout.Arguments, access)
	m.inject("map a stored file", unix.SYS_MMAP, uint64(span.Addr), span.Len, readWrite, fixed|sharing, fd, offset)
	m.host.Inject(unix.SYS_CLOSE, fd)
}

// move is mremap. What was one mapping in the recording may be several here, which older kernels move only singly.
func (m *Machine) move(from base.Addr, to base.Span) {
	result := m.host.Inject(unix.SYS_MREMAP, uint64(from), to.Len, to.Len, unix.MREMAP_MAYMOVE|unix.MREMAP_FIXED, uint64(to.Addr))
	if tracee.Errno(result) == nil {
		return
	}
	if m.run.Space.Mapped(base.Span{Addr: from, Len: to.Len}) == to.Len && to.Len == base.PageSize {
		tracee.Fail("cannot move memory for event %d of the replay: %w", m.next.Event(), tracee.Errno(result))
	}
	for range m.run.Space.Within(base.Span{Addr: from, Len: to.Len}) {
		half := base.Addr(to.Len / 2).PageUp()
		m.move(from, base.Span{Addr: to.Addr, Len: uint64(half)})
		m.move(from+half, base.Between(to.Addr+half, to.End()))
		break // a gap has nothing to move
	}
}
