package replay

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/tracee"
)

// Usage is what a machine's process has cost so far.
type Usage struct {
	Tick    base.Tick
	Faults  uint64 // page faults
	Private uint64 // resident bytes that are no file's
	Filled  uint64 // the same, or the bytes that are mapped from a snapshot if those are more
}

// Usage asks the kernel.
func (m *Machine) Usage() (u Usage) {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", m.host.ID)) // if it is gone, the next step says so
	fields := append(strings.Fields(string(text)), make([]string, 10)...)
	u.Faults, _ = strconv.ParseUint(fields[9], 10, 64)
	u.Tick, u.Private = m.run.Tick, m.run.Mem.Resident()
	u.Filled = max(u.Private, m.restored.Size())
	return u
}

// A window is the aligned memory that one huge page can hold.
const (
	windowSize  = 2 << 20
	windowPages = windowSize / base.PageSize
)

var hasHugePages = sync.OnceValue(func() bool {
	setting, err := os.ReadFile("/sys/kernel/mm/transparent_hugepage/enabled")
	return err == nil && !bytes.Contains(setting, []byte("[never]"))
})

// denseWindows returns the windows of anonymous memory that are mostly in use, so that a huge page wastes little.
func (m *Machine) denseWindows() (windows []base.Span) {
	const dense, longestScan = windowSize * 3 / 4, 20 * time.Millisecond
	for _, region := range m.run.Space.Regions() {
		if region.Len < windowSize || region.Pristine || region.Blob != (trace.BlobID{}) || m.isAliased(region) ||
			tracee.ScanTime(region.Len) > longestScan {
			continue
		}
		var window base.Span
		var used uint64
		for _, span := range m.withRestored(m.run.Mem.Touched(region.Span), region.Span) {
			for at := span.Addr &^ (windowSize - 1); at < span.End(); at += windowSize {
				if window.Len == 0 || at != window.Addr {
					window, used = base.Span{Addr: at, Len: windowSize}, 0
				}
				more := span.Intersect(window).Len
				if used < dense && used+more >= dense && region.Intersect(window) == window {
					windows = append(windows, window)
				}
				used += more
			}
		}
	}
	return windows
}

func (m *Machine) consolidate() (copied uint64) {
	if !hasHugePages() {
		return 0
	}
	m.rehouse(slices.DeleteFunc(m.denseWindows(), func(window base.Span) bool {
		if m.run.Mem.Exclusive(base.Span{Addr: window.Addr + windowSize/2, Len: base.PageSize}) == 0 { // a cheap first look
			return true
		}
		shared := windowPages - m.run.Mem.Exclusive(window)
		if shared > windowPages/2 {
			return true
		}
		copied += uint64(shared) * base.PageSize
		return false
	}))
	return copied
}

// rehouse replaces windows by copies in new memory, and returns their size.
func (m *Machine) rehouse(windows []base.Span) (size uint64) {
	const most = 32 << 20 // that exists twice at any time
	if len(windows) == 0 {
		return 0
	}
	length := uint64(len(windows)+1) * windowSize
	result := m.host.Inject(unix.SYS_MMAP, 0, length, readWrite, unix.MAP_NORESERVE|unix.MAP_PRIVATE|unix.MAP_ANONYMOUS, tracee.NoCall, 0)
	if tracee.Errno(result) != nil {
		return 0 // page faults do the same, more slowly
	}
	staging := uint64(result)
	m.host.Inject(unix.SYS_MADVISE, staging, length, unix.MADV_HUGEPAGE)
	start := base.Addr(staging+windowSize-1) &^ (windowSize - 1)
	for _, run := range base.Union(windows) {
		for at := run.Addr; at < run.End(); at += most {
			part, copied := base.Between(at, min(at+most, run.End())), start+base.Addr(size)
			m.host.Copy(copied, part)
			m.move(copied, part)
			size += part.Len
		}
	}
	m.inject("unmap memory", unix.SYS_MUNMAP, staging, length)
	return size
}
