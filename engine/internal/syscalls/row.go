// Package syscalls is the table of x86-64 Linux system calls.
//
// A Row lists the arguments of one call. Each argument says how it is shown, which input memory that
// text needs (Notes), and which memory the kernel may write through it (Plan, Written). A call whose
// meaning depends on an argument, such as ioctl, has variants: rows of their own, chosen by guards on
// the registers. The recorder, the fast path, the text of events and docs/syscalls.md all derive from
// these rows. Whatever has no row is refused, because the kernel might write memory that is not logged.
package syscalls

//go:generate go test -run TestDocs -update

import (
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
)

// Call is a system call as the program made it.
type Call struct {
	Number uint64
	Args   [6]uint64
}

// Policy says how a call is recorded.
type Policy uint8

// The recorder has code of its own for every policy after Refuse.
const (
	Emulate Policy = iota // run it; log the result and the memory written
	Refuse                // fail it with Row.Errno
	Mmap
	Munmap
	Mprotect
	Mremap
	Brk
	Madvise // advice that changes content or inheritance
	LockAll // mlockall
	Shmat
	Shmdt
	Clone // fork, vfork, clone, clone3
	Exec
	Exit
	ExitGroup
	SigReturn
	SetSegment // ARCH_SET_FS, ARCH_SET_GS
	SetTIDAddress
	Dumpable     // PR_SET_DUMPABLE, PR_GET_DUMPABLE
	Confinement  // the requests of prctl that would show ttd's seccomp filter and no_new_privs
	Seccomp      // the program's own filters, and strict mode
	WriteProcess // process_vm_writev
	SetupRing
	EnterRing
	RegisterInRing // the requests of io_uring_register that ttd has a part in
)

// Wait says whether a call waits for another thread or process, or for the disk to be flushed.
type Wait uint8

// How often a call waits.
const (
	Never Wait = iota
	Maybe
	Usually
)

// Row describes a call, or one request of a call such as ioctl. Rows are shared: never change one.
type Row struct {
	Name       string // of the call, also in the row of a request
	Policy     Policy
	Wait       Wait
	Flow       Flow       // zero if it moves no data
	Errno      unix.Errno // what a refused call returns
	Quiet      bool       // ordinary runtimes probe for it, so the refusal gets no warning
	Yields     bool       // a hint to run another thread
	KernelLock bool       // the kernel writes a Pinned word while the caller sleeps

	number   uint64
	request  string // names a variant
	reason   string // why it is refused
	args     []arg
	result   format // nil is decimal
	effect   effectFunc
	layout   layout
	traits   trait
	guards   []Guard // choose this variant
	variants []*Row  // the first whose guards hold replaces this row
	fastIf   []Guard // further conditions for the fast path

	unknownIOPrio uint16 // of an operation
}

type trait uint8

const (
	runsFast trait = 1 << iota
	truncates
	changesDescriptors
	changesFirst    // a request that changes the content of the descriptor it is made on
	livesInRecorder // what it sets up would be lost when ttd lets go of a process
	shortcut        // a variant that differs from its call only in never waiting
)

type family struct {
	title string
	rows  []*Row
}

var (
	families []family
	table    [512]*Row
)

func init() {
	families = []family{
		{"Reading and writing", ioCalls()},
		{"io_uring", ringCalls()},
		{"Files and directories", fileCalls()},
		{"Memory", memoryCalls()},
		{"Processes and threads", processCalls()},
		{"Signals", signalCalls()},
		{"Time", timeCalls()},
		{"Waiting for events", waitCalls()},
		{"Sockets", socketCalls()},
		{"System V and POSIX IPC", ipcCalls()},
		{"The system", systemCalls()},
	}
	for _, f := range families {
		for _, r := range f.rows {
			table[r.number] = r
		}
	}
}

// Lookup returns the row for a call. What the table does not know gets a row that refuses it.
func Lookup(c Call) *Row {
	if c.Number >= firstOperation {
		return operations()[Opcode(c.Number)]
	}
	if c.Number >= uint64(len(table)) || table[c.Number] == nil {
		const firstMadeUp, x32 = 1000, 1 << 30 // no kernel has those between, by which programs look for a debugger
		r := call(c.Number, Name(c.Number), hex, hex, hex, hex, hex, hex).refuse(unix.ENOSYS, unknown)
		r.Quiet = c.Number >= firstMadeUp && c.Number < x32
		return r
	}
	r := table[c.Number]
	for _, v := range r.variants {
		if allHold(v.guards, &c) {
			return v
		}
	}
	return r
}

// Name returns the name of a call, or one made from its number.
func Name(number uint64) string {
	if number >= firstOperation {
		return operations()[Opcode(number)].Name
	}
	if number < uint64(len(table)) && table[number] != nil {
		return table[number].Name
	}
	return fmt.Sprintf("syscall_%#x", number)
}

// WhenAttached returns the row for a process that will outlive the recording.
func (r *Row) WhenAttached() *Row {
	if r.traits&livesInRecorder == 0 {
		return r
	}
	refused, errno := *r, unix.ENOSYS
	if r.number == unix.SYS_PRCTL {
		errno = unix.EINVAL
	}
	return refused.refuse(errno, "ttd has attached, and could not hand it to the kernel when it lets go")
}

// Refusal tells the user, in one line, what was refused and what the program was told.
func (r *Row) Refusal(c Call) string {
	what := r.Name
	if r.request != "" {
		what += " " + r.request
	} else if at := r.find(selects); at >= 0 {
		what += fmt.Sprintf(" request %#x", uint32(c.Args[at]))
	}
	return fmt.Sprintf("%s is not supported (%s); the program got %s", what, r.reason, ErrnoName(-int64(r.Errno)))
}

// find returns the first argument that has the role, or -1.
func (r *Row) find(want role) int {
	for at := range r.args {
		if r.args[at].role&want != 0 {
			return at
		}
	}
	return -1
}

// Target returns the descriptor that the call sends to, or whose content it changes.
func (r *Row) Target(c Call) (fd int32, ok bool) {
	if at := r.find(isTarget); at >= 0 {
		return int32(c.Args[at]), true
	}
	return -1, false
}

// Source returns where the bytes come from in a call that moves them without passing through memory.
// With a null offsetPtr they come from the descriptor's own position.
func (r *Row) Source(c Call) (fd int32, offsetPtr base.Addr, ok bool) {
	at := r.find(isSource)
	if at < 0 {
		return -1, 0, false
	}
	if offset := r.find(isSourceOffset); offset >= 0 {
		offsetPtr = base.Addr(c.Args[offset])
	}
	return int32(c.Args[at]), offsetPtr, true
}

// Truncates reports whether the call may shorten a file that it names by path or handle.
func (r *Row) Truncates(c Call) bool {
	at := r.find(isOpenFlags)
	return r.traits&truncates != 0 || at >= 0 && c.Args[at]&unix.O_TRUNC != 0
}

// ReplacesMask reports whether the call waits under a signal mask of its own.
func (r *Row) ReplacesMask(c Call) bool {
	at := r.find(isMask)
	return at >= 0 && c.Args[at] != 0
}

// Descriptors returns the arguments that are descriptors. AT_FDCWD and other negative values are left out.
func (r *Row) Descriptors(c Call) []int32 {
	var fds []int32
	for at := range r.args {
		if fd := int32(c.Args[at]); r.args[at].role&isDescriptor != 0 && fd >= 0 {
			fds = append(fds, fd)
		}
	}
	return fds
}

// ChangesDescriptors reports whether the call may change what an open descriptor refers to, or whether it blocks.
func (r *Row) ChangesDescriptors() bool { return r.traits&changesDescriptors != 0 }

// DescriptorCheck returns, for a refused request on a descriptor, a harmless call that finds the same faults in the
// descriptor as the kernel would before it looked at the request. Those faults are EBADF and ENOTSOCK.
func (r *Row) DescriptorCheck(c Call) (Call, bool) {
	switch {
	case r.find(isDescriptor) != 0 || r.request == "" && r.find(selects) < 0:
		return Call{}, false
	case r.number == unix.SYS_IO_URING_REGISTER && r.request == "": // it looks at the request first
		return Call{}, false
	case r.number == unix.SYS_SETSOCKOPT || r.number == unix.SYS_GETSOCKOPT:
		return Call{unix.SYS_GETSOCKOPT, [6]uint64{c.Args[0], unix.SOL_SOCKET, unix.SO_TYPE}}, true
	}
	return Call{unix.SYS_FCNTL, [6]uint64{c.Args[0], unix.F_GETSIG}}, true
}
