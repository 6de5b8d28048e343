package tracee

import (
	"encoding/binary"
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
)

// Memory is an address space. It outlasts any one thread, and may be read from any goroutine.
type Memory struct {
	pid         int
	fd, pagemap int
}

// OpenMemory opens the address space that a traced thread has now.
func OpenMemory(tid int) *Memory {
	fd, err := unix.Open(fmt.Sprintf("/proc/%d/mem", tid), unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err == unix.ESRCH {
		panic(Gone{})
	} else if err != nil {
		Fail("cannot open /proc/%d/mem (the program must be readable, and /proc mounted): %w", tid, err)
	}
	return &Memory{pid: tid, fd: fd, pagemap: -1}
}

// Through names a live thread of the address space, for the files in /proc that are opened only when needed.
func (m *Memory) Through(tid int) { m.pid = tid }

// Close frees the descriptors.
func (m *Memory) Close() {
	unix.Close(m.fd)
	if m.pagemap >= 0 {
		unix.Close(m.pagemap)
	}
	m.fd, m.pagemap = -1, -1
}

// ReadMemory reads as much as is mapped, whatever its protection.
func (m *Memory) ReadMemory(addr base.Addr, p []byte) (int, error) {
	return m.transfer(unix.SYS_PREAD64, addr, p)
}

// WriteMemory writes as much as is mapped.
func (m *Memory) WriteMemory(addr base.Addr, p []byte) (int, error) {
	return m.transfer(unix.SYS_PWRITE64, addr, p)
}

// Unmapped is the error for the first address that could not be read or written.
type Unmapped base.Addr

func (u Unmapped) Error() string { return fmt.Sprintf("no memory at %#x", uint64(u)) }

func (m *Memory) transfer(call uintptr, addr base.Addr, p []byte) (int, error) {
	done := 0
	for done < len(p) {
		n, errno := transferAt(call, m.fd, p[done:], addr+base.Addr(done))
		if errno == unix.EINTR {
			continue
		} else if errno != 0 || n == 0 {
			return done, Unmapped(addr + base.Addr(done))
		}
		done += n
	}
	return done, nil
}

// Load reads memory that is there for as long as the process lives.
func (m *Memory) Load(addr base.Addr, p []byte) {
	if _, err := m.ReadMemory(addr, p); err != nil {
		panic(Gone{})
	}
}

// Store writes memory that is there for as long as the process lives.
func (m *Memory) Store(addr base.Addr, p []byte) {
	if _, err := m.WriteMemory(addr, p); err != nil {
		panic(Gone{})
	}
}

// Bytes returns the readable start of a span.
func (m *Memory) Bytes(span base.Span) []byte {
	p := make([]byte, span.Len)
	n, _ := m.ReadMemory(span.Addr, p)
	return p[:n]
}

// Word reads eight bytes.
func (m *Memory) Word(addr base.Addr) (uint64, bool) {
	var p [8]byte
	_, err := m.ReadMemory(addr, p[:])
	return binary.LittleEndian.Uint64(p[:]), err == nil
}

// WriteAsKernel writes to a thread's memory only where the program itself could. It returns how much it wrote.
func (t *Thread) WriteAsKernel(addr base.Addr, p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	local := []unix.Iovec{{Base: &p[0], Len: uint64(len(p))}}
	return unix.ProcessVMWritev(t.ID, local, []unix.RemoteIovec{{Base: uintptr(addr), Len: len(p)}}, 0)
}

// InBulk returns a faster way to read much memory at once.
func (m *Memory) InBulk() base.Memory { return bulk{m} }

type bulk struct{ *Memory }

// ReadMemory has the kernel copy straight from the process, as far as the program itself could read.
func (b bulk) ReadMemory(addr base.Addr, p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	local := []unix.Iovec{{Base: &p[0], Len: uint64(len(p))}}
	n, _ := unix.ProcessVMReadv(b.pid, local, []unix.RemoteIovec{{Base: uintptr(addr), Len: len(p)}}, 0)
	n = max(n, 0)
	rest, err := b.Memory.ReadMemory(addr+base.Addr(n), p[n:])
	return n + rest, err
}
