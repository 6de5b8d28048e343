package replay

import (
	"bytes"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/space"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/tracee"
)

// aliases has a memory file for each object of which the image maps the same bytes twice, as a JIT does to write
// and run its code. All other shared mappings are replayed as private ones, which a fork copies for free.
type aliases map[trace.ObjectID]*os.File

func newMemoryFile() *os.File {
	const size = 1 << 46 // it is sparse
	fd, err := unix.MemfdCreate("ttd-alias", unix.MFD_CLOEXEC)
	if err == nil {
		err = unix.Ftruncate(fd, size)
	}
	if err != nil {
		tracee.Fail("cannot make memory for the replay: %w", err)
	}
	return os.NewFile(uintptr(fd), "ttd-alias")
}

func (a aliases) clone() aliases {
	if len(a) == 0 {
		return nil
	}
	copies := aliases{}
	for id, f := range a {
		copies[id] = newMemoryFile()
		copyData(copies[id], 0, f, base.Span{Len: 1 << 46})
	}
	return copies
}

func (a aliases) close() {
	for _, f := range a {
		f.Close()
	}
}

// dataIn returns what is not a hole in a part of a file.
func dataIn(f *os.File, part base.Span) (runs []base.Span) {
	for next := int64(part.Addr); ; {
		start, err := unix.Seek(int(f.Fd()), next, unix.SEEK_DATA)
		if err != nil || start >= int64(part.End()) {
			return runs
		}
		next, err = unix.Seek(int(f.Fd()), start, unix.SEEK_HOLE)
		tracee.Check(err)
		runs = append(runs, base.Between(base.Addr(start), min(base.Addr(next), part.End())))
	}
}

// copyData copies a part of a file, holes aside, to an offset in another.
func copyData(to *os.File, at uint64, from *os.File, part base.Span) {
	for _, run := range dataIn(from, part) {
		_, err := io.Copy(io.NewOffsetWriter(to, int64(at)+int64(run.Addr-part.Addr)), io.NewSectionReader(from, int64(run.Addr), int64(run.Len)))
		tracee.Check(err)
	}
}

// aliasedData returns the parts of an aliased region that may differ from what was mapped.
func (m *Machine) aliasedData(r space.Region) (spans []base.Span) {
	if r.Blob != (trace.BlobID{}) {
		return []base.Span{r.Span}
	}
	for _, run := range dataIn(m.aliased[r.Object], r.InObject()) {
		spans = append(spans, r.Showing(run))
	}
	return spans
}

func (m *Machine) isAliased(r space.Region) bool { return r.Shared() && m.aliased[r.Object] != nil }

func (m *Machine) sharedRegions(id trace.ObjectID) (regions []space.Region) {
	for _, r := range m.run.Space.Regions() {
		if r.Object == id && r.Shared() {
			regions = append(regions, r)
		}
	}
	return regions
}

func (m *Machine) mapAliases(id trace.ObjectID) {
	for _, r := range m.sharedRegions(id) {
		m.mapFile(m.aliased[id], unix.O_RDWR, unix.MAP_SHARED, r.Span, r.Offset)
	}
}

// mapAlias makes a mapping that shows bytes which another shows too, and reports whether this is one.
func (m *Machine) mapAlias(op trace.MapOp) bool {
	if op.Attrs&trace.Shared == 0 || op.Object == 0 {
		return false
	}
	part := base.Span{Addr: base.Addr(op.Offset), Len: op.Span.Len}
	if m.aliased[op.Object] == nil && !m.beginAlias(op, part) {
		return false
	}
	f := m.aliased[op.Object]
	tracee.Check(unix.Fallocate(int(f.Fd()), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, int64(op.Offset), int64(op.Span.Len)))
	if op.Blob != (trace.BlobID{}) {
		blob, _ := m.openBlob(op.Blob)
		defer blob.Close()
		copyData(f, op.Offset, blob, base.Span{Addr: base.Addr(op.BlobOffset), Len: op.Span.Len})
	}
	m.mapFile(f, unix.O_RDWR, unix.MAP_SHARED, op.Span, op.Offset)
	return true
}

// beginAlias moves an object's mappings to a memory file, if op is about to repeat a part of one.
func (m *Machine) beginAlias(op trace.MapOp, part base.Span) bool {
	regions, twice := m.sharedRegions(op.Object), false
	for _, r := range regions {
		shown := r.Showing(part)
		twice = twice || shown.Len > 0 && op.Span.Intersect(shown) != shown
	}
	if !twice {
		return false
	}
	if m.aliased == nil {
		m.aliased = aliases{}
	}
	f := newMemoryFile()
	m.aliased[op.Object] = f
	var zeros [base.PageSize]byte
	for _, r := range regions {
		m.run.Pieces(r.Span, func(at base.Addr, data []byte) {
			for i := 0; i < len(data); i += base.PageSize {
				if page := data[i : i+base.PageSize]; !bytes.Equal(page, zeros[:]) {
					_, err := f.WriteAt(page, int64(r.Offset)+int64(at-r.Addr)+int64(i))
					tracee.Check(err)
				}
			}
		})
	}
	m.mapAliases(op.Object)
	return true
}

// withAliases returns a span and every other place that shows some of its bytes.
func (m *Machine) withAliases(span base.Span) []base.Span {
	spans := []base.Span{span}
	for r := range m.run.Space.Within(span) {
		if !m.isAliased(r) {
			continue
		}
		for _, other := range m.sharedRegions(r.Object) {
			if shown := other.Showing(r.InObject()); shown.Len > 0 && shown != r.Span {
				spans = append(spans, shown)
			}
		}
	}
	return spans
}
