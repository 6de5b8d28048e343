package dataflow

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/x86"
	"github.com/ttd/ttd/testdata/fixture"
)

// The places of the blank program's code and data.
const (
	codeAt   = 0x10000000
	dataAt   = 0x20000000
	dataSize = 0x4000
)

// A snapshot is the registers and the data of the blank program.
type snapshot struct {
	regs    x86.Regs
	vectors x86.XState
	data    []byte
}

func (s *snapshot) ReadMemory(addr base.Addr, p []byte) (int, error) {
	if offset := uint64(addr - dataAt); offset < dataSize && offset+uint64(len(p)) <= dataSize {
		return copy(p, s.data[offset:]), nil
	}
	return 0, unix.EFAULT
}

// A machine runs single instructions on the real processor, in a traced process.
type machine struct {
	t      *testing.T
	pid    int
	memory *os.File
	blank  x86.Regs
}

func startMachine(t *testing.T) *machine {
	runtime.LockOSThread()
	cmd := exec.Command(fixture.Build(t, "x86/blank.c"))
	cmd.SysProcAttr = &unix.SysProcAttr{Ptrace: true}
	m := &machine{t: t}
	m.must(cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	m.pid = cmd.Process.Pid
	m.wait()
	m.must(unix.PtraceCont(m.pid, 0))
	if signal := m.wait(); signal != unix.SIGTRAP {
		t.Fatalf("the blank program stopped with %v", signal)
	}
	var err error
	m.memory, err = os.OpenFile(fmt.Sprintf("/proc/%d/mem", m.pid), os.O_RDWR, 0)
	m.must(err)
	t.Cleanup(func() { m.memory.Close() })
	m.must(unix.PtraceGetRegs(m.pid, (*unix.PtraceRegs)(unsafe.Pointer(&m.blank))))
	return m
}

func (m *machine) must(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
}

func (m *machine) wait() unix.Signal {
	var status unix.WaitStatus
	for {
		if _, err := unix.Wait4(m.pid, &status, 0, nil); err != unix.EINTR {
			m.must(err)
			return status.StopSignal()
		}
	}
}

func (m *machine) transferVectors(request uintptr, x x86.XState) {
	iov := unix.Iovec{Base: &x[0], Len: uint64(len(x))}
	_, _, errno := unix.Syscall6(unix.SYS_PTRACE, request, uintptr(m.pid), unix.NT_X86_XSTATE, uintptr(unsafe.Pointer(&iov)), 0, 0)
	if errno != 0 {
		m.t.Fatalf("ptrace request %#x: %v", request, errno)
	}
}

// run returns the state after the instruction, or nil if it faults.
func (m *machine) run(code []byte, before *snapshot) *snapshot {
	const int3 = 0xcc
	_, err := m.memory.WriteAt(append(code[:len(code):len(code)], int3), codeAt)
	m.must(err)
	_, err = m.memory.WriteAt(before.data, dataAt)
	m.must(err)
	m.must(unix.PtraceSetRegs(m.pid, (*unix.PtraceRegs)(unsafe.Pointer(&before.regs))))
	m.transferVectors(unix.PTRACE_SETREGSET, before.vectors)
	m.must(unix.PtraceCont(m.pid, 0))
	if m.wait() != unix.SIGTRAP {
		return nil
	}
	after := &snapshot{vectors: make(x86.XState, x86.XStateSize()), data: make([]byte, dataSize)}
	m.must(unix.PtraceGetRegs(m.pid, (*unix.PtraceRegs)(unsafe.Pointer(&after.regs))))
	m.transferVectors(unix.PTRACE_GETREGSET, after.vectors)
	_, err = m.memory.ReadAt(after.data, dataAt)
	m.must(err)
	return after
}
