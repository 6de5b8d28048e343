package sandbox

import (
	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/runner"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/tracee"
)

// How much a sandbox may add to its writable memory, and to its stack.
const (
	maxGrowth      = 1 << 30
	maxStackGrowth = 16 << 20
)

// memory changes the copy's address space, and the model of it. Results are those of system calls.
type memory struct {
	run               *runner.Runner
	host              *tracee.Thread
	grown, stackGrown uint64
}

func errno(e unix.Errno) int64 { return -int64(e) }

// hostProtection is what the process needs. It runs only translations, which may read the code that they were made from.
func hostProtection(prot uint8) uint64 {
	if prot != unix.PROT_NONE {
		prot |= unix.PROT_READ
	}
	return uint64(prot &^ unix.PROT_EXEC)
}

// protectAll gives memory the protection that the program asked for. A replay does without, as its faults are recorded.
func (m *memory) protectAll() {
	for _, r := range m.run.Space.Regions() {
		if !r.Writable() {
			m.host.Inject(unix.SYS_MPROTECT, uint64(r.Addr), r.Len, hostProtection(r.Prot))
		}
	}
}

// forbidRunning makes a jump to an address stop, even on an executable stack.
func (m *memory) forbidRunning(addr base.Addr) {
	if r, ok := m.run.Space.Find(addr); ok && r.Writable() && r.Executable() {
		m.apply(trace.Protect, base.Span{Addr: addr &^ (base.PageSize - 1), Len: base.PageSize}, r.Prot&^unix.PROT_EXEC)
	}
}

func (m *memory) apply(action trace.MapAction, span base.Span, prot uint8) {
	m.run.Space.Apply(trace.MapOp{MapFields: trace.MapFields{Action: action, Span: span, Prot: prot}})
}

// pages returns the span that a call names, if the program may have it.
func pages(addr, length uint64) (base.Span, bool) {
	span := base.Span{Addr: base.Addr(addr), Len: uint64(base.Addr(length).PageUp())}
	return span, addr%base.PageSize == 0 && length > 0 && length <= layout.UserEnd && addr <= layout.UserEnd-span.Len && !layout.Collides(span)
}

func (m *memory) writable(span base.Span) (bytes uint64) {
	for r := range m.run.Space.Within(span) {
		if r.Writable() {
			bytes += r.Len
		}
	}
	return bytes
}

// grant counts memory that is to become writable, and reports whether it may.
func (m *memory) grant(bytes uint64, prot uint8) bool {
	if prot&unix.PROT_WRITE == 0 {
		return true
	} else if m.grown+bytes > maxGrowth {
		return false
	}
	m.grown += bytes
	return true
}

// mapAnonymous maps private zeros. fixed is zero or MAP_FIXED.
func (m *memory) mapAnonymous(addr, length uint64, prot uint8, fixed uint64) int64 {
	if fixed == 0 {
		addr = 0
	}
	span, ok := pages(addr, length)
	if !ok || !m.grant(span.Len, prot) {
		return errno(unix.ENOMEM)
	}
	result := m.host.Inject(unix.SYS_MMAP, addr, span.Len, hostProtection(prot), fixed|unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|unix.MAP_NORESERVE, tracee.NoCall, 0)
	if tracee.Errno(result) == nil {
		span.Addr = base.Addr(result)
		m.apply(trace.Map, span, prot)
	}
	return result
}

func (m *memory) unmap(addr, length uint64) int64 {
	span, ok := pages(addr, length)
	if !ok {
		return errno(unix.EINVAL)
	}
	m.grown -= min(m.grown, m.writable(span))
	m.apply(trace.Unmap, span, 0)
	return m.host.Inject(unix.SYS_MUNMAP, addr, span.Len)
}

func (m *memory) protect(addr, length uint64, prot uint8) int64 {
	span, ok := pages(addr, length)
	if !ok || m.run.Space.Mapped(span) < span.Len || !m.grant(span.Len-m.writable(span), prot) {
		return errno(unix.ENOMEM)
	}
	m.apply(trace.Protect, span, prot)
	return m.host.Inject(unix.SYS_MPROTECT, addr, span.Len, hostProtection(prot))
}

// discard gives anonymous pages their zeros again. It maps them afresh, as a replay may have them from a snapshot's file.
func (m *memory) discard(addr, length uint64) int64 {
	span, ok := pages(addr, length)
	if !ok {
		return errno(unix.EINVAL)
	}
	for r := range m.run.Space.Within(span) {
		if r.Object == 0 {
			m.mapOver(r.Span, r.Prot)
		}
	}
	m.apply(trace.Discard, span, 0)
	return 0
}

func (m *memory) mapOver(span base.Span, prot uint8) bool {
	const flags = unix.MAP_FIXED | unix.MAP_PRIVATE | unix.MAP_ANONYMOUS | unix.MAP_NORESERVE
	return tracee.Errno(m.host.Inject(unix.SYS_MMAP, uint64(span.Addr), span.Len, hostProtection(prot), flags, tracee.NoCall, 0)) == nil
}

// growStack extends a stack over an address, and reports whether that applied.
func (m *memory) growStack(addr base.Addr) bool {
	op, ok := m.run.Space.Growth(addr)
	if !ok || layout.Collides(op.Span) || m.stackGrown+op.Span.Len > maxStackGrowth || !m.mapOver(op.Span, op.Prot) {
		return false
	}
	m.stackGrown += op.Span.Len
	m.run.Space.Apply(op)
	return true
}

// read returns all of some bytes of the program's, or nil.
func (m *memory) read(addr, length uint64) []byte {
	span := base.Span{Addr: base.Addr(addr), Len: length}
	if span.End() < span.Addr || m.run.Space.Mapped(span) < length {
		return nil
	}
	return m.run.Mem.Bytes(span)
}

func (m *memory) write(addr base.Addr, data []byte) bool {
	span := base.Span{Addr: addr, Len: uint64(len(data))}
	m.growStack(addr)
	if span.End() < addr || m.writable(span) < span.Len {
		return false
	}
	m.run.Mem.Store(addr, data)
	return true
}
