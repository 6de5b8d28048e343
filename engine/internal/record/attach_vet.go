package record

import (
	"bytes"
	"cmp"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/tracee"
)

var (
	errEnded   = errors.New("it has ended")
	errStopped = errors.New("it is stopped; let it go on first, with fg, bg or kill -CONT")
)

func (s procStatus) number(name string) int {
	first, _, _ := bytes.Cut(s.field(name), []byte("\t"))
	n, _ := strconv.Atoi(string(first)) // a dead thread has none
	return n
}

func (s procStatus) state() byte  { return append(s.field("State"), 'X')[0] }
func (s procStatus) isDead() bool { return s.state() == 'Z' || s.state() == 'X' }

// vetProcess finds any reason not to attach. It only reads /proc, since even a stop can cut a call short.
func (r *recorder) vetProcess() error {
	status := readStatus(r.PID)
	switch process := status.number("Tgid"); {
	case process == 0:
		return errors.New("there is no such process")
	case process == os.Getpid():
		return errors.New("that is ttd itself")
	case process != r.PID:
		return fmt.Errorf("that is a thread of process %d; name the process", process)
	case status.state() == 'T':
		return errStopped
	}
	if err := vetState(r.PID); err != nil {
		return err
	}
	for _, tid := range threadsOf(r.PID) {
		if tracer := readStatus(tid).number("TracerPid"); tracer != 0 {
			return errTraced(tracer)
		}
	}
	return vetContent(r.PID)
}

// vetStopped looks again, now that nothing can change.
func (a *attacher) vetStopped() error {
	for _, t := range a.seized {
		if t.At() == tracee.Suspended {
			return errStopped
		} else if t.native.Cs != codeSegment64 {
			return errNot64Bit
		}
	}
	return vetContent(a.PID)
}

func errTraced(tracer int) error {
	status := readStatus(tracer)
	name, _, _ := bytes.Cut(bytes.TrimPrefix(status, []byte("Name:\t")), []byte("\n"))
	return fmt.Errorf("it is already traced by process %d (%q), and can have only one tracer", status.number("Tgid"), name)
}

func vetState(pid int) error {
	switch status := readStatus(pid); {
	case !status.isDead():
		return nil
	case status.number("Threads") > 1:
		return errors.New("its main thread has exited")
	case status.state() == 'Z':
		return errors.New("it is a zombie: it has ended, and its parent has not waited for it")
	}
	return errEnded
}

// unrecordable has the kernel's names for mappings and descriptors through which it writes memory at any time.
var unrecordable = map[string]string{
	"anon_inode:[io_uring]":    "io_uring (for Node, start it with UV_USE_IO_URING=0)",
	"/[aio] (deleted)":         "the kernel's asynchronous I/O",
	"anon_inode:[userfaultfd]": "userfaultfd",
	"anon_inode:[perf_event]":  "performance events",
	"/secretmem (deleted)":     "secret memory",
}

func vetName(name string) error {
	if what, ok := unrecordable[name]; ok {
		return fmt.Errorf("it uses %s, which ttd cannot record", what)
	}
	return nil
}

func vetContent(pid int) error {
	status := readStatus(pid)
	maps, err := readProc(pid, "maps")
	switch {
	case errors.Is(err, fs.ErrPermission):
		return whyForbidden(status, err)
	case err != nil, len(maps) == 0:
		return errors.New("it has no memory: it is ending, or is part of the kernel")
	case is32Bit(pid):
		return errNot64Bit
	case compareTasks(pid, status.number("PPid"), kcmpMemory) == identical:
		return errors.New("it shares all its memory with its parent")
	case bytes.Contains(status.field("x86_Thread_features"), []byte("shstk")):
		return errors.New("it has a shadow stack, which ttd cannot record")
	}
	var problems []error
	for line := range strings.Lines(string(maps)) {
		a := parseArea(line)
		if layout.Collides(a.Span) {
			return fmt.Errorf("it has memory at %#x, where ttd keeps its own code and data", uint64(a.Addr))
		}
		problems = append(problems, vetName(a.name))
	}
	for _, link := range descriptorsOf(pid) {
		name, _ := os.Readlink(link) // it may have been closed
		problems = append(problems, vetName(name))
	}
	return cmp.Or(append(problems, vetFilters(pid))...)
}

func descriptorsOf(pid int) []string {
	links, _ := filepath.Glob(procPath(pid, "fd/*")) // the pattern is sound
	return links
}

func is32Bit(pid int) bool {
	var ident [elf.EI_NIDENT]byte
	program, err := os.Open(procPath(pid, "exe"))
	if err != nil {
		return false // its registers tell, once it has stopped
	}
	defer program.Close()
	_, err = program.Read(ident[:])
	return err == nil && elf.Class(ident[elf.EI_CLASS]) == elf.ELFCLASS32
}

// whyForbidden explains a refusal by the kernel.
func whyForbidden(status procStatus, err error) error {
	scope, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope") // without Yama there is none
	owner, tracer := status.number("Uid"), status.number("TracerPid")
	switch scope := string(bytes.TrimSpace(scope)); {
	case tracer != 0:
		return errTraced(tracer)
	case scope == "3":
		return errors.New("all attaching is forbidden until the next boot (Yama: kernel.yama.ptrace_scope is 3)")
	case owner != os.Getuid():
		return fmt.Errorf("it belongs to user %d; run ttd as that user, or as root with CAP_SYS_PTRACE", owner)
	case errors.Is(err, unix.EPERM) && (scope == "1" || scope == "2"):
		return fmt.Errorf("attaching is forbidden (Yama: kernel.yama.ptrace_scope is %s); run ttd as root, or allow it with `sudo sysctl kernel.yama.ptrace_scope=0`", scope)
	}
	return fmt.Errorf("ptrace is not allowed (%w); a process that has changed its user, or has made itself undumpable, takes root with CAP_SYS_PTRACE", err)
}

// A filter cannot be read without privileges, and one of the program's own may kill it for any call that ttd injects.
// To tell its own from those, ttd leaves their number in RLIMIT_LOCKS, added to filterMark. That limit has had no effect
// since Linux 2.4.25, shows in /proc, and is inherited just as filters are.
const filterMark = 0x7474_6400_0000_0000

// vetFilters accepts the filters that ttd is under itself, as in a container, and one that an earlier ttd has added.
func vetFilters(pid int) error {
	var mark uint64
	limits, _ := readProc(pid, "limits")
	_, locks, _ := bytes.Cut(limits, []byte("Max file locks"))
	_, _ = fmt.Sscan(string(locks), &mark) // it is usually "unlimited"
	own, leaders := readStatus(os.Getpid()).number("Seccomp_filters"), readStatus(pid).number("Seccomp_filters")
	for _, tid := range threadsOf(pid) {
		status := readStatus(tid)
		count := status.number("Seccomp_filters")
		known := count == 0 || count == own || mark == filterMark+uint64(count)
		if !status.isDead() && (status.number("Seccomp") == unix.SECCOMP_MODE_STRICT || count != leaders || !known) {
			return errors.New("it has a seccomp filter of its own, which might kill it for ttd's calls; start it with its sandbox off, or run ttd in the same container")
		}
	}
	return nil
}

func (t *thread) markFilter() {
	count := uint64(readStatus(t.ID).number("Seccomp_filters"))
	t.Inject(unix.SYS_GETRLIMIT, unix.RLIMIT_LOCKS, layout.Arguments)
	t.image.Mem.Store(layout.Arguments, binary.LittleEndian.AppendUint64(nil, filterMark+count))
	t.Inject(unix.SYS_SETRLIMIT, unix.RLIMIT_LOCKS, layout.Arguments) // under a lower hard limit, the next attach is refused
}

// resource is something that kcmp compares.
type resource uintptr

const (
	kcmpMemory resource = 1
	kcmpFiles  resource = 2
)

type likeness uint8

const (
	unknown likeness = iota
	identical
	distinct
)

func compareTasks(tid, other int, what resource) likeness {
	switch order, _, errno := unix.RawSyscall6(unix.SYS_KCMP, uintptr(tid), uintptr(other), uintptr(what), 0, 0, 0); {
	case errno != 0:
		return unknown
	case order == 0:
		return identical
	}
	return distinct
}
