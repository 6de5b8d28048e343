package record

import (
	"encoding/binary"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/syscalls"
)

// waitTerms say when the kernel ends a call on a descriptor, if no signal does.
type waitTerms struct {
	awaited  uint64        // it returns once it has moved so many bytes
	timeout  time.Duration // or after so long, if that is not zero
	timedOut int64         // with this result, if it has moved nothing
	renews   bool          // the timeout starts afresh whenever data moves
}

// inquiry asks about a thread's descriptors, by calls in the thread. Borrowing them is not allowed everywhere.
type inquiry struct {
	t      *thread
	answer base.Addr
}

const answerSize = 64

// askDescriptor finds the terms of the descriptor that a call waits for. It loses the thread's registers.
func (t *thread) askDescriptor(c *call) *waitTerms {
	q := inquiry{t, workspace{t, c}.Put(make([]byte, answerSize))}
	defer t.BlockSignals()()
	terms, fd := &waitTerms{timedOut: -int64(unix.EAGAIN)}, int32(c.Args[0])
	switch c.row.Flow {
	case syscalls.Generates:
		terms.awaited = syscalls.Everything
	case syscalls.Sends, syscalls.Connects:
		q.sending(terms, c, fd)
	case syscalls.Copies:
		q.copying(terms, c)
	default:
		q.receiving(terms, c, fd)
	}
	return terms
}

func (q inquiry) fileType(fd int32) (kind uint32, device uint64) {
	st, _ := q.t.statFD(fd)
	return st.Mode & unix.S_IFMT, st.Rdev
}

func (q inquiry) sending(terms *waitTerms, c *call, fd int32) {
	kind, _ := q.fileType(fd)
	if kind != unix.S_IFREG && kind != unix.S_IFBLK { // only a fatal signal cuts a write to those short
		terms.awaited = syscalls.Everything
	}
	if kind != unix.S_IFSOCK {
		return
	}
	local := q.intOption(fd, unix.SO_DOMAIN) == unix.AF_UNIX
	terms.timeout, terms.renews = q.timeOption(fd, unix.SO_SNDTIMEO), local || c.Number == unix.SYS_SENDMMSG
	if c.row.Flow == syscalls.Connects && !local {
		terms.timedOut = -int64(unix.EINPROGRESS)
	}
}

func (q inquiry) copying(terms *waitTerms, c *call) {
	source, _, _ := c.row.Source(c.Call)
	target, _ := c.row.Target(c.Call)
	from, _ := q.fileType(source)
	switch to, _ := q.fileType(target); {
	case from == unix.S_IFSOCK:
		terms.timeout = q.timeOption(source, unix.SO_RCVTIMEO)
	case to != unix.S_IFIFO: // a pipe takes what it has room for
		q.sending(terms, c, target)
		terms.awaited = syscalls.Everything
		if from == unix.S_IFIFO && c.transfer != nil { // and gives what it has
			terms.awaited = c.transfer.Done + uint64(binary.LittleEndian.Uint32(q.ioctl(source, unix.TIOCINQ)))
		}
	}
}

func (q inquiry) receiving(terms *waitTerms, c *call, fd int32) {
	const memoryDevices = 1 // the major number of /dev/zero and /dev/urandom
	switch kind, device := q.fileType(fd); {
	case kind == unix.S_IFCHR && unix.Major(device) == memoryDevices && unix.Minor(device) <= 9:
		terms.awaited = syscalls.Everything
	case kind == unix.S_IFCHR:
		q.terminal(terms, c, fd)
	case kind == unix.S_IFSOCK:
		terms.timeout, terms.renews = q.timeOption(fd, unix.SO_RCVTIMEO), c.row.Flow == syscalls.ReceivesMany
		if c.transfer != nil && c.row.Flow == syscalls.ReceivesMany {
			q.intOption(fd, unix.SO_ERROR) // recvmmsg has left its interruption there, for the next call to report
		}
		if c.transfer == nil || q.intOption(fd, unix.SO_TYPE) != unix.SOCK_STREAM {
			return
		}
		terms.awaited = q.intOption(fd, unix.SO_RCVLOWAT)
		if c.transfer.WaitsForAll() {
			terms.awaited = syscalls.Everything
		}
	}
}

// terminal follows VMIN and VTIME. With both, the timeout is between bytes.
func (q inquiry) terminal(terms *waitTerms, c *call, fd int32) {
	const localFlagsAt, charactersAt, tenth = 12, 17, 100 * time.Millisecond
	termios := q.ioctl(fd, unix.TCGETS)
	if binary.LittleEndian.Uint32(termios[localFlagsAt:])&unix.ICANON != 0 {
		return
	}
	terms.awaited = uint64(termios[charactersAt+unix.VMIN])
	if terms.awaited == 0 || c.transfer != nil {
		terms.timeout, terms.timedOut, terms.renews = time.Duration(termios[charactersAt+unix.VTIME])*tenth, 0, true
	}
}

// ask returns what a call has stored at q.answer, which is zeros if it failed.
func (q inquiry) ask(number uint64, args ...uint64) []byte {
	if q.t.Inject(number, args...) < 0 {
		return make([]byte, answerSize)
	}
	answer := make([]byte, answerSize)
	q.t.image.Mem.Load(q.answer, answer)
	return answer
}

func (q inquiry) ioctl(fd int32, request uint64) []byte {
	return q.ask(unix.SYS_IOCTL, uint64(fd), request, uint64(q.answer))
}

func (q inquiry) option(fd int32, name uint64, size uint32) []byte {
	length := q.answer + answerSize - 4
	q.t.image.Mem.Store(length, binary.LittleEndian.AppendUint32(nil, size))
	return q.ask(unix.SYS_GETSOCKOPT, uint64(fd), unix.SOL_SOCKET, name, uint64(q.answer), uint64(length))
}

func (q inquiry) intOption(fd int32, name uint64) uint64 {
	return uint64(binary.LittleEndian.Uint32(q.option(fd, name, 4)))
}

func (q inquiry) timeOption(fd int32, name uint64) time.Duration {
	const longest = 1 << 32
	timeval := q.option(fd, name, 16)
	seconds, micros := min(binary.LittleEndian.Uint64(timeval), longest), binary.LittleEndian.Uint64(timeval[8:])
	return time.Duration(seconds)*time.Second + time.Duration(micros)*time.Microsecond
}
