package record

import (
	"encoding/binary"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/syscalls"
)

// waitLimits say when the kernel ends a call on a descriptor, if no signal does.
type waitLimits struct {
	awaited  uint64        // it returns once it has moved so many bytes
	timeout  time.Duration // or after so long, if that is not zero
	timedOut int64         // with this result, if it has moved nothing
	renews   bool          // the timeout starts afresh whenever data moves
}

// descriptorQuery asks about a thread's descriptors, by calls in the thread. Borrowing them is not allowed everywhere.
type descriptorQuery struct {
	t      *thread
	answer base.Addr
}

const answerSize = 64

// memoryDevices is the major number of /dev/null, /dev/zero and /dev/urandom.
const memoryDevices = 1

// askDescriptor finds the wait limits of the descriptor that a call waits for. It loses the thread's registers.
func (t *thread) askDescriptor(c *call) *waitLimits {
	q := descriptorQuery{t, workspace{t, c}.Put(make([]byte, answerSize))}
	defer t.BlockSignals()()
	limits, fd := &waitLimits{timedOut: -int64(unix.EAGAIN)}, int32(c.Args[0])
	switch c.row.Flow {
	case syscalls.Generates:
		limits.awaited = syscalls.Everything
	case syscalls.Sends, syscalls.Connects:
		q.sending(limits, c, fd)
	case syscalls.Copies:
		q.copying(limits, c)
	default:
		q.receiving(limits, c, fd)
	}
	return limits
}

func (q descriptorQuery) fileType(fd int32) (kind uint32, device uint64) {
	st, _ := q.t.statFD(fd)
	return st.Mode & unix.S_IFMT, st.Rdev
}

func (q descriptorQuery) sending(limits *waitLimits, c *call, fd int32) {
	kind, _ := q.fileType(fd)
	if kind != unix.S_IFREG && kind != unix.S_IFBLK { // only a fatal signal cuts a write to those short
		limits.awaited = syscalls.Everything
	}
	if kind != unix.S_IFSOCK {
		return
	}
	local := q.intOption(fd, unix.SO_DOMAIN) == unix.AF_UNIX
	limits.timeout, limits.renews = q.timeOption(fd, unix.SO_SNDTIMEO), local || c.Number == unix.SYS_SENDMMSG
	if c.row.Flow == syscalls.Connects && !local {
		limits.timedOut = -int64(unix.EINPROGRESS)
	}
}

func (q descriptorQuery) copying(limits *waitLimits, c *call) {
	source, _, _ := c.row.Source(c.Call)
	target, _ := c.row.Target(c.Call)
	from, _ := q.fileType(source)
	switch to, _ := q.fileType(target); {
	case from == unix.S_IFSOCK:
		limits.timeout = q.timeOption(source, unix.SO_RCVTIMEO)
	case to != unix.S_IFIFO: // a pipe takes what it has room for
		q.sending(limits, c, target)
		limits.awaited = syscalls.Everything
		if from == unix.S_IFIFO && c.transfer != nil { // and gives what it has
			limits.awaited = c.transfer.Done + uint64(binary.LittleEndian.Uint32(q.ioctl(source, unix.TIOCINQ)))
		}
	}
}

func (q descriptorQuery) receiving(limits *waitLimits, c *call, fd int32) {
	switch kind, device := q.fileType(fd); {
	case kind == unix.S_IFCHR && unix.Major(device) == memoryDevices && unix.Minor(device) <= 9:
		limits.awaited = syscalls.Everything
	case kind == unix.S_IFCHR:
		q.terminal(limits, c, fd)
	case kind == unix.S_IFSOCK:
		limits.timeout, limits.renews = q.timeOption(fd, unix.SO_RCVTIMEO), c.row.Flow == syscalls.ReceivesMany
		if c.transfer != nil && c.row.Flow == syscalls.ReceivesMany {
			q.intOption(fd, unix.SO_ERROR) // recvmmsg has left its interruption there, for the next call to report
		}
		if c.transfer == nil || q.intOption(fd, unix.SO_TYPE) != unix.SOCK_STREAM {
			return
		}
		limits.awaited = q.intOption(fd, unix.SO_RCVLOWAT)
		if c.transfer.WaitsForAll() {
			limits.awaited = syscalls.Everything
		}
	}
}

// terminal follows VMIN and VTIME. With both, the timeout is between bytes.
func (q descriptorQuery) terminal(limits *waitLimits, c *call, fd int32) {
	const localFlagsAt, charactersAt, tenth = 12, 17, 100 * time.Millisecond
	termios := q.ioctl(fd, unix.TCGETS)
	if binary.LittleEndian.Uint32(termios[localFlagsAt:])&unix.ICANON != 0 {
		return
	}
	limits.awaited = uint64(termios[charactersAt+unix.VMIN])
	if limits.awaited == 0 || c.transfer != nil {
		limits.timeout, limits.timedOut, limits.renews = time.Duration(termios[charactersAt+unix.VTIME])*tenth, 0, true
	}
}

// ask returns what a call has stored at q.answer, which is zeros if it failed.
func (q descriptorQuery) ask(number uint64, args ...uint64) []byte {
	if q.t.Inject(number, args...) < 0 {
		return make([]byte, answerSize)
	}
	answer := make([]byte, answerSize)
	q.t.image.Mem.Load(q.answer, answer)
	return answer
}

func (q descriptorQuery) ioctl(fd int32, request uint64) []byte {
	return q.ask(unix.SYS_IOCTL, uint64(fd), request, uint64(q.answer))
}

func (q descriptorQuery) option(fd int32, name uint64, size uint32) []byte {
	length := q.answer + answerSize - 4
	q.t.image.Mem.Store(length, binary.LittleEndian.AppendUint32(nil, size))
	return q.ask(unix.SYS_GETSOCKOPT, uint64(fd), unix.SOL_SOCKET, name, uint64(q.answer), uint64(length))
}

func (q descriptorQuery) intOption(fd int32, name uint64) uint64 {
	return uint64(binary.LittleEndian.Uint32(q.option(fd, name, 4)))
}

func (q descriptorQuery) timeOption(fd int32, name uint64) time.Duration {
	const longest = 1 << 32
	timeval := q.option(fd, name, 16)
	seconds, micros := min(binary.LittleEndian.Uint64(timeval), longest), binary.LittleEndian.Uint64(timeval[8:])
	return time.Duration(seconds)*time.Second + time.Duration(micros)*time.Microsecond
}
