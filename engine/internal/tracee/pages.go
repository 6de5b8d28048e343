package tracee

import (
	"fmt"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
)

// Touched returns the parts of a page-aligned span that the process has used.
func (m *Memory) Touched(span base.Span) []base.Span { return m.pages(span, true) }

// Modified is Touched without the pages that are still those of a file or of shared memory.
func (m *Memory) Modified(span base.Span) []base.Span { return m.pages(span, false) }

// pages counts a page that it cannot ask about as one of those wanted.
func (m *Memory) pages(span base.Span, ofFiles bool) (parts []base.Span) {
	if m.pagemap < 0 {
		fd, err := unix.Open(fmt.Sprintf("/proc/%d/pagemap", m.pid), unix.O_RDONLY|unix.O_CLOEXEC, 0)
		if err != nil {
			return []base.Span{span}
		}
		m.pagemap = fd
	}
	add := func(s base.Span) {
		if last := len(parts) - 1; last >= 0 && parts[last].End() == s.Addr {
			parts[last].Len += s.Len
		} else {
			parts = append(parts, s)
		}
	}
	if scanPages(m.pagemap, span, ofFiles, add) {
		return parts
	}
	parts = nil
	entries := make([]byte, min(span.Len/base.PageSize*8, 1<<20))
	for at := span.Addr; at < span.End(); {
		n, _ := unix.Pread(m.pagemap, entries[:min(len(entries), int(span.End()-at)/base.PageSize*8)], int64(at/base.PageSize*8))
		if n <= 0 {
			return append(parts, base.Between(at, span.End()))
		}
		for i := 0; i < n; i, at = i+8, at+base.PageSize {
			const presentOrSwapped, ofFile = 0xc0, 0x20
			if flags := entries[i+7]; flags&presentOrSwapped != 0 && (ofFiles || flags&ofFile == 0) {
				add(base.Span{Addr: at, Len: base.PageSize})
			}
		}
	}
	return parts
}

// Exclusive counts the pages of a span that no other process has. Touched or Modified must have been called before.
func (m *Memory) Exclusive(span base.Span) (pages int) {
	const exclusive = 0x01
	entries := make([]byte, span.Len/base.PageSize*8)
	n, _ := unix.Pread(m.pagemap, entries, int64(span.Addr/base.PageSize*8)) // what cannot be asked about is not counted
	for i := 7; i < n; i += 8 {
		pages += int(entries[i] & exclusive)
	}
	return pages
}

// Resident returns how many bytes the process has in memory, not counting files.
func (m *Memory) Resident() uint64 {
	var size, resident, ofFiles uint64
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", m.pid))
	_, _ = fmt.Sscan(string(text), &size, &resident, &ofFiles) // a process that is gone has none
	return (resident - ofFiles) * base.PageSize
}

var scansQuickly = sync.OnceValue(func() bool {
	fd, err := unix.Open("/proc/self/pagemap", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	return scanPages(fd, base.Span{Len: base.PageSize}, true, func(base.Span) {})
})

// ScanTime estimates what Touched spends on addresses that were never used. Before Linux 6.7 it reads an entry for each page.
func ScanTime(bytes uint64) time.Duration {
	if scansQuickly() {
		return 0
	}
	return time.Duration(bytes/base.PageSize) * 5 * time.Nanosecond
}
