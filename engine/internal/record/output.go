package record

import (
	"os"

	"golang.org/x/sys/unix"
)

// outputFile is a file that the program began with as standard output or error. Writes to it go one at a time,
// so that they are logged in the order in which they happened.
type outputFile struct {
	id      fileID
	streams []outputStream
	// anonymous is for a device such as /dev/null, which the program may well open for a purpose of its own.
	anonymous bool
	writer    *thread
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
		*o = append(*o, &outputFile{id: idOf(st), anonymous: st.Mode&unix.S_IFMT == unix.S_IFCHR && !terminal})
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
	if file.writer == nil {
		file.writer = t
		return
	}
	file.waiting = append(file.waiting, t)
	t.block()
	t.await(func() bool { return file.writer == t })
	t.acquire()
	t.blocked = false
}

// unlockOutput gives up the output file, or the wait for it.
func (t *thread) unlockOutput() {
	file := t.output
	if file == nil {
		return
	}
	t.output, file.waiting = nil, without(file.waiting, t)
	if file.writer != t {
		return
	}
	file.writer = nil
	if len(file.waiting) > 0 {
		file.writer, file.waiting = file.waiting[0], file.waiting[1:]
		file.writer.wakeUp()
	}
}
