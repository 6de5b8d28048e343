package tracee

import (
	"encoding/binary"
	"fmt"
	"os"
	"slices"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/x86"
)

// Setup is what Boot gives a process.
type Setup struct {
	Code *os.File // the code cache
	// Recording also maps the memory that recorded processes share.
	Recording bool
	// Filter, if not nil, is installed. Children inherit it.
	Filter []bpf.Instruction
	// Filtered says that the process has inherited RecordFilter. A call then costs one stop, not three.
	Filtered bool
	// Syscall, if not zero, is the address of a syscall instruction in a process that is already running.
	// Filter must then be GateFilter. It goes on every thread, unless they have it.
	Syscall base.Addr
	// Moves are made once the ranges are mapped.
	Moves []Move
	// Meanwhile, if set, is called while the thread may be running. The descriptor that it gets is ttd's, and is being closed.
	Meanwhile func(borrowed int32)
}

// Move takes a mapping to another address.
type Move struct {
	From base.Span
	To   base.Addr
}

// booter injects calls into a process that has no gate yet, through a syscall instruction of its own or one put at its entry point.
type booter struct {
	*Thread
	mem      *Memory
	regs     x86.Regs
	filtered bool
}

// bootGate makes a call, and then reports as layout.Gate does: syscall; xchg %rax, %rdi; mov %ebx, %eax; syscall.
const bootGate = 0x05_0f_d8_89_97_48_05_0f

// Boot maps ttd's ranges, which must be free, into a process. Afterwards Inject works. A failure leaves none of them.
// The thread's signals must be blocked, and its registers are lost. It reports whether all the moves were allowed.
func (t *Thread) Boot(mem *Memory, setup Setup) (moved bool) {
	running := setup.Syscall != 0
	b := booter{Thread: t, mem: mem, filtered: setup.Filtered}
	t.Regs(&b.regs)
	if running {
		b.regs.Rip = uint64(setup.Syscall)
	} else {
		defer t.poke(b.regs.Rip, t.peek(b.regs.Rip))
		t.poke(b.regs.Rip, bootGate)
	}
	err := Catch(func() {
		moved = b.mapRanges(setup)
		if setup.Filter != nil && !(running && b.gateIsFiltered()) {
			b.install(setup.Filter, running)
		}
	})
	if err == ErrGone {
		panic(Gone{})
	} else if err != nil {
		for _, r := range layout.Reserved {
			b.call(unix.SYS_MUNMAP, uint64(r.Addr), r.Len)
		}
		Check(err)
	}
	return moved
}

func (b *booter) mapRanges(setup Setup) (moved bool) {
	const fresh = unix.MAP_FIXED_NOREPLACE | unix.MAP_NORESERVE
	const writable = unix.PROT_READ | unix.PROT_WRITE
	b.must("reserve memory", unix.SYS_MMAP, layout.Data, layout.DataSize, writable, fresh|unix.MAP_PRIVATE|unix.MAP_ANONYMOUS, NoCall, 0)
	fd := b.open(setup.Code)
	if result := b.call(unix.SYS_MMAP, layout.Code, layout.CodeSize, unix.PROT_READ|unix.PROT_EXEC, fresh|unix.MAP_SHARED, fd, 0); Errno(result) != nil {
		b.close(fd)
		bootCall{purpose: "map the code cache"}.check(b.ID, result)
	}
	calls := []bootCall{
		{"reserve memory", unix.SYS_MADVISE, [6]uint64{layout.Data, layout.DataSize, unix.MADV_WIPEONFORK}},
		{"", unix.SYS_MADVISE, [6]uint64{layout.Data, layout.HugeSize, unix.MADV_HUGEPAGE}}, // it is only faster
		{"reserve memory", unix.SYS_MMAP, [6]uint64{layout.Context, base.PageSize, writable, unix.MAP_FIXED | unix.MAP_PRIVATE | unix.MAP_ANONYMOUS, NoCall}},
	}
	if setup.Recording {
		calls = append(calls, bootCall{"map the code cache", unix.SYS_MMAP, [6]uint64{layout.Shared, layout.SharedSize, writable, fresh | unix.MAP_SHARED, fd}})
	}
	calls = append(calls, bootCall{"", unix.SYS_CLOSE, [6]uint64{fd}})
	for _, m := range setup.Moves {
		const flags = unix.MREMAP_MAYMOVE | unix.MREMAP_FIXED
		calls = append(calls, bootCall{"", unix.SYS_MREMAP, [6]uint64{uint64(m.From.Addr), m.From.Len, m.From.Len, flags, uint64(m.To)}})
	}
	results := b.callAll(calls, func() {
		if setup.Meanwhile != nil {
			setup.Meanwhile(int32(fd))
		}
	})
	return !slices.ContainsFunc(results[len(calls)-len(setup.Moves):], func(result int64) bool { return Errno(result) != nil })
}

// close may be deferred. A thread that has stopped on its way to death must stay there.
func (b *booter) close(fd uint64) {
	if b.Status.Stopped() && Event(b.Status) != unix.PTRACE_EVENT_EXIT {
		b.call(unix.SYS_CLOSE, fd)
	}
}

func (b *booter) call(number uint64, args ...uint64) int64 {
	regs := b.regs
	var all [6]uint64
	copy(all[:], args)
	regs.SetArgs(all)
	if b.filtered {
		return b.callFiltered(regs, number)
	}
	regs.Rax, regs.OrigRax = number, NoCall
	b.SetRegs(&regs)
	b.runTo(ToBoundary, AtBoundary)
	b.runTo(ToBoundary, AtBoundary)
	b.Regs(&regs)
	return int64(regs.Rax)
}

func (b *booter) callFiltered(regs x86.Regs, number uint64) int64 {
	const firstReturn, secondReturn = 2, 8
	gate := regs.Rip
	regs.Rbx = layout.LeaveCall
	if b.last != AtCall {
		regs.Rax, regs.OrigRax = layout.LeaveCall, NoCall
		b.SetRegs(&regs)
		b.runTo(Freely, AtCall)
	}
	regs.Rip, regs.OrigRax = gate+firstReturn, number
	b.SetRegs(&regs)
	for regs.Rip != gate+secondReturn { // at the first, the kernel has restarted it
		b.runTo(Freely, AtCall)
		b.Regs(&regs)
	}
	return int64(regs.Rdi)
}

func (b *booter) must(what string, number uint64, args ...uint64) uint64 {
	result := b.call(number, args...)
	bootCall{purpose: what}.check(b.ID, result)
	return uint64(result)
}

// PathOf returns a path by which a child can open one of ttd's files, with its NUL.
func PathOf(f *os.File) []byte { return fmt.Appendf(nil, "/proc/%d/fd/%d\x00", os.Getpid(), f.Fd()) }

// open gives the process a descriptor for one of ttd's files.
func (b *booter) open(f *os.File) uint64 {
	b.mem.Store(layout.Arguments, PathOf(f))
	if fd := b.call(unix.SYS_OPEN, layout.Arguments, unix.O_RDWR|unix.O_CLOEXEC); fd >= 0 {
		var ours, theirs unix.Stat_t
		if unix.Fstat(int(f.Fd()), &ours) == nil && unix.Stat(fmt.Sprintf("/proc/%d/fd/%d", b.ID, fd), &theirs) == nil &&
			ours.Dev == theirs.Dev && ours.Ino == theirs.Ino {
			return uint64(fd)
		}
		b.close(uint64(fd))
	}
	return b.receive(f)
}

// receive passes a file over a socket, for a process that has changed its user or has no view of ttd in /proc.
func (b *booter) receive(f *os.File) uint64 {
	const header, control, vec, body = layout.Arguments, layout.Arguments + 64, layout.Arguments + 128, layout.Arguments + 160
	b.must("pass the code cache", unix.SYS_SOCKETPAIR, unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0, header)
	ends, _ := b.mem.Word(header)
	near, far := ends&0xffff_ffff, ends>>32
	defer b.close(near)
	defer b.close(far)
	socket, err := b.Borrow(b.ID, int(near))
	if err == nil {
		err = unix.Sendmsg(int(socket.Fd()), []byte{0}, unix.UnixRights(int(f.Fd())), nil, 0)
		socket.Close()
	}
	if err != nil {
		Fail("cannot pass the code cache to process %d: %w", b.ID, err)
	}
	b.mem.Store(vec, words(body, 1))
	b.mem.Store(header, words(0, 0, vec, 1, control, uint64(unix.CmsgSpace(4)), 0))
	b.must("pass the code cache", unix.SYS_RECVMSG, far, header, unix.MSG_CMSG_CLOEXEC)
	fd, _ := b.mem.Word(control + unix.SizeofCmsghdr)
	return fd & 0xffff_ffff
}

// Borrow duplicates one of a process's descriptors into ttd.
func (t *Thread) Borrow(pid, fd int) (*os.File, error) {
	process, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(process)
	ours, err := unix.PidfdGetfd(process, fd, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(ours), "borrowed"), nil
}

func words(values ...uint64) (p []byte) {
	for _, v := range values {
		p = binary.LittleEndian.AppendUint64(p, v)
	}
	return p
}

func (b *booter) install(filter []bpf.Instruction, running bool) {
	raw, err := bpf.Assemble(filter)
	Check(err)
	program, err := binary.Append(words(uint64(len(raw)), layout.Arguments+16), binary.LittleEndian, raw)
	Check(err)
	b.mem.Store(layout.Arguments, program)
	flags := uint64(unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW)
	if running {
		flags |= unix.SECCOMP_FILTER_FLAG_TSYNC | unix.SECCOMP_FILTER_FLAG_TSYNC_ESRCH
	}
	// no_new_privs would outlast the recording, and a process with CAP_SYS_ADMIN can do without it.
	if running && b.call(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, layout.Arguments) == 0 {
		return
	}
	b.must("set no_new_privs", unix.SYS_PRCTL, unix.PR_SET_NO_NEW_PRIVS, 1)
	b.must("install a seccomp filter", unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, layout.Arguments)
}
