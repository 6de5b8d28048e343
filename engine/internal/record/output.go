package record

import (
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/fastpath"
)

// outputFile is a file that the program began with as standard output or error. Writes to it go one at a time,
// so that they are logged in the order in which they happened.
type outputFile struct {
	id      fileID
	streams []outputStream
	// anonymous is for a device such as /dev/null, which the program may well open for a purpose of its own.
	anonymous bool
	index     int // among the outputs
	lock      *fastpath.OutputLock
	writer    *thread // nil also while the fast path has the lock
	waiting   []*thread
}

type outputStream struct {
	number int
	pid    int // of the process that has fd
	fd     uintptr
}

type outputs []*outputFile

func (o *outputs) init(stdout, stderr *os.File, shared *sharedPage) {
	for i, f := range []*os.File{stdout, stderr} {
		conn, err := f.SyscallConn()
		if err != nil {
			continue
		}
		_ = conn.Control(func(fd uintptr) { // a closed file gets no output
			var st unix.Stat_t
			if unix.Fstat(int(fd), &st) == nil {
				_, notTerminal := unix.IoctlGetTermios(int(fd), unix.TCGETS)
				o.add(outputStream{i + 1, os.Getpid(), fd}, &st, notTerminal == nil, shared)
			}
		})
	}
}

func (o *outputs) add(stream outputStream, st *unix.Stat_t, terminal bool, shared *sharedPage) {
	if len(*o) == 0 || (*o)[0].id != idOf(st) {
		*o = append(*o, &outputFile{index: len(*o), lock: shared.outputLock(len(*o)), id: idOf(st), anonymous: st.Mode&unix.S_IFMT == unix.S_IFCHR && !terminal})
		shared.watch(st.Ino)
	}
	file := (*o)[len(*o)-1]
	file.streams = append(file.streams, stream)
}

// match returns the file and stream that a thread's descriptor is, if it is output.
func (o outputs) match(t *thread, fd int32, st *unix.Stat_t) (*outputFile, int) {
	for _, file := range o {
		if file.id != idOf(st) {
			continue
		}
		if len(file.streams) == 1 && !file.anonymous {
			return file, file.streams[0].number
		}
		same := 0
		for _, stream := range file.streams {
			const sameFile = 0
			order, _, errno := unix.RawSyscall6(unix.SYS_KCMP, uintptr(stream.pid), uintptr(t.ID), sameFile, stream.fd, uintptr(fd), 0)
			if errno == 0 && order == 0 && same == 0 || int(fd) == stream.number && (errno != 0 || order == 0) {
				same = stream.number
			}
		}
		if same != 0 || !file.anonymous {
			return file, max(same, 1)
		}
	}
	return nil, 0
}

func (t *thread) lockOutput(file *outputFile) {
	t.output = file
	if file.lock.Claim() && file.writer == nil && len(file.waiting) == 0 {
		file.writer = t
		return
	}
	file.waiting = append(file.waiting, t)
	t.rec.outputs.handOn(t.rec)
	t.block()
	t.await(func() bool { return file.writer == t })
	t.acquire()
	t.blocked = false
}

// handOn gives each file that is free to the next thread that waits for it. The fast path gives up the lock without a
// stop, so while it has one that is wanted the loop has to look again.
func (o outputs) handOn(r *recorder) {
	for _, file := range o {
		switch {
		case file.writer != nil:
		case len(file.waiting) == 0:
			file.lock.Disclaim()
		case file.lock.Claim():
			file.writer, file.waiting = file.waiting[0], file.waiting[1:]
			file.writer.wakeUp()
		default:
			r.wakeAfter(2 * time.Millisecond)
		}
	}
}

// adoptOutput takes over the lock that a thread had in the fast path when it stopped, if it had one.
func (t *thread) adoptOutput() bool {
	for _, file := range t.rec.outputs {
		if file.lock.Adopt(t.tid) {
			t.output, file.writer = file, t
			return true
		}
	}
	return false
}

// unlockOutput gives up the output file, or the wait for it.
func (t *thread) unlockOutput() {
	if t.output == nil && !t.adoptOutput() {
		return
	}
	file := t.output
	t.output, file.waiting = nil, without(file.waiting, t)
	if file.writer == t {
		file.writer = nil
	}
	t.rec.outputs.handOn(t.rec)
}
