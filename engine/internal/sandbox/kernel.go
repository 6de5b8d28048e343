package sandbox

import (
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/probe"
	"github.com/ttd/ttd/engine/internal/runner"
	"github.com/ttd/ttd/engine/internal/syscalls"
	"github.com/ttd/ttd/engine/internal/x86"
)

// maxOutput is how much of what is printed is kept.
const maxOutput = 64 << 10

// kernel stands in for Linux.
type kernel struct {
	memory  *memory
	thread  probe.Thread
	effects Effects

	number uint64 // of the call that is being answered
	ending *failure
}

type arguments = [6]uint64

func always(result int64) func(*kernel, arguments) int64 {
	return func(*kernel, arguments) int64 { return result }
}

// answers has the calls that are not simply refused.
var answers = map[uint64]func(*kernel, arguments) int64{
	unix.SYS_MMAP:     (*kernel).mmap,
	unix.SYS_MUNMAP:   func(k *kernel, a arguments) int64 { return k.memory.unmap(a[0], a[1]) },
	unix.SYS_MPROTECT: func(k *kernel, a arguments) int64 { return k.memory.protect(a[0], a[1], uint8(a[2])) },
	unix.SYS_MADVISE:  (*kernel).madvise,
	// Allocators fall back on mmap when these two fail.
	unix.SYS_BRK:    always(0),
	unix.SYS_MREMAP: always(errno(unix.ENOMEM)),

	unix.SYS_WRITE:      func(k *kernel, a arguments) int64 { return k.write(a[0], a[1], a[2]) },
	unix.SYS_WRITEV:     (*kernel).writev,
	unix.SYS_FSTAT:      (*kernel).askAboutStream,
	unix.SYS_NEWFSTATAT: (*kernel).askAboutStream,
	unix.SYS_IOCTL:      (*kernel).askAboutStream,

	unix.SYS_GETPID:         func(k *kernel, _ arguments) int64 { return int64(k.thread.PID) },
	unix.SYS_GETTID:         func(k *kernel, _ arguments) int64 { return int64(k.thread.TID) },
	unix.SYS_GETRANDOM:      (*kernel).getrandom,
	unix.SYS_FUTEX:          (*kernel).futex,
	unix.SYS_SCHED_YIELD:    always(0),
	unix.SYS_RT_SIGPROCMASK: func(k *kernel, a arguments) int64 { return k.fill(a[2], make([]byte, 8)) },

	unix.SYS_KILL:       func(k *kernel, a arguments) int64 { return k.kill(a[0], k.thread.PID, a[1]) },
	unix.SYS_TKILL:      func(k *kernel, a arguments) int64 { return k.kill(a[0], k.thread.TID, a[1]) },
	unix.SYS_TGKILL:     func(k *kernel, a arguments) int64 { return k.kill(a[1], k.thread.TID, a[2]) },
	unix.SYS_EXIT:       (*kernel).exit,
	unix.SYS_EXIT_GROUP: (*kernel).exit,
}

// answer completes the system call that a thread stands at, unless the thread would never get past it.
func (k *kernel) answer(regs *x86.Regs) *failure {
	k.number, k.ending = uint64(uint32(regs.Rax)), nil
	var result int64
	if answer, ok := answers[k.number]; ok {
		result = answer(k, regs.Args())
	} else {
		result = k.refuse()
	}
	if k.ending == nil {
		runner.FinishCall(regs, result)
	}
	return k.ending
}

func (k *kernel) refuse() int64 {
	const mostListed = 16
	if name := syscalls.Name(k.number); !slices.Contains(k.effects.Refused, name) && len(k.effects.Refused) < mostListed {
		k.effects.Refused = append(k.effects.Refused, name)
	}
	return errno(unix.EPERM)
}

func (k *kernel) mmap(a arguments) int64 {
	if a[3]&unix.MAP_ANONYMOUS == 0 {
		return k.refuse()
	}
	return k.memory.mapAnonymous(a[0], a[1], uint8(a[2]), a[3]&unix.MAP_FIXED)
}

func (k *kernel) madvise(a arguments) int64 {
	if a[2] == unix.MADV_DONTNEED {
		return k.memory.discard(a[0], a[1])
	}
	return 0
}

func isOutput(fd uint64) bool { return int32(fd) == 1 || int32(fd) == 2 }

// askAboutStream fails without remark for the streams, since stdio asks only to choose a buffer.
func (k *kernel) askAboutStream(a arguments) int64 {
	if isOutput(a[0]) {
		return errno(unix.ENOTTY)
	}
	return k.refuse()
}

func (k *kernel) write(fd, addr, length uint64) int64 {
	const mostAtOnce = 0x7fff_f000 // as in Linux
	if !isOutput(fd) {
		return k.refuse()
	}
	kept := min(length, uint64(maxOutput-len(k.effects.Output)))
	data := k.memory.read(addr, kept)
	if uint64(len(data)) < kept {
		return errno(unix.EFAULT)
	}
	k.effects.Output = append(k.effects.Output, data...)
	k.effects.Cut = k.effects.Cut || kept < length
	return int64(min(length, mostAtOnce))
}

func (k *kernel) writev(a arguments) (total int64) {
	const size, most = 16, 1024
	if a[2] > most {
		return errno(unix.EINVAL)
	}
	vector := k.memory.read(a[1], a[2]*size)
	if uint64(len(vector)) < a[2]*size {
		return errno(unix.EFAULT)
	}
	for part := range slices.Chunk(vector, size) {
		n := k.write(a[0], binary.LittleEndian.Uint64(part), binary.LittleEndian.Uint64(part[8:]))
		if n < 0 {
			return n
		}
		total += n
	}
	return total
}

// fill writes a result where the program has asked for it, if it has.
func (k *kernel) fill(addr uint64, data []byte) int64 {
	if addr != 0 && !k.memory.write(base.Addr(addr), data) {
		return errno(unix.EFAULT)
	}
	return 0
}

func (k *kernel) getrandom(a arguments) int64 {
	data := make([]byte, min(a[1], base.PageSize))
	rand.Read(data)
	if result := k.fill(a[0], data); result < 0 {
		return result
	}
	return int64(len(data))
}

var blocked = &failure{what: "waits for a lock or condition, and no other thread runs in the copy to release it"}

func (k *kernel) futex(a arguments) int64 {
	const operation, wait, lockPI, waitBitset, lockPI2 = 0x7f, 0, 6, 9, 13
	switch a[1] & operation {
	case wait, waitBitset:
		word := k.memory.read(a[0], 4)
		if len(word) < 4 {
			return errno(unix.EFAULT)
		} else if binary.LittleEndian.Uint32(word) != uint32(a[2]) {
			return errno(unix.EAGAIN)
		}
		k.ending = blocked
	case lockPI, lockPI2:
		k.ending = blocked
	}
	return 0 // no thread was woken
}

func (k *kernel) kill(target uint64, self base.TID, signal uint64) int64 {
	if base.TID(target) != self {
		return k.refuse()
	} else if number := unix.Signal(int32(signal)); number != 0 {
		k.ending = signalled(number)
	}
	return 0
}

func (k *kernel) exit(a arguments) int64 {
	k.ending = &failure{what: fmt.Sprintf("exited with status %d", uint8(a[0]))}
	return 0
}
