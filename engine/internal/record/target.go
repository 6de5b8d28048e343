package record

import (
	"encoding/binary"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/fastpath"
	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/syscalls"
	"github.com/ttd/ttd/engine/internal/tracee"
)

// target is what ttd has to know about the file that a call writes to.
type target struct {
	fd     int32
	stream int     // 1 or 2 if it is the program's output
	object *object // if it is mapped
	source *os.File
	memory *addressee // if it is /proc/PID/mem
	// mappable is for a regular file. A write to one keeps the turn, or a mapping would show it half done.
	mappable bool
}

// fileID identifies a file for as long as it is open or mapped.
type fileID struct{ dev, ino uint64 }

func idOf(st *unix.Stat_t) fileID { return fileID{st.Dev, st.Ino} }

func (t *thread) fdPath(fd int32) string { return procPath(t.ID, fmt.Sprint("fd/", fd)) }

// statFD describes one of the thread's descriptors.
func (t *thread) statFD(fd int32) (st unix.Stat_t, ok bool) {
	if err := unix.Stat(t.fdPath(fd), &st); err == nil || err == unix.ENOENT {
		return st, err == nil
	}
	f, err := t.Borrow(int(t.process.pid), int(fd))
	if err != nil {
		return st, false
	}
	defer f.Close()
	return st, unix.Fstat(int(f.Fd()), &st) == nil
}

func (t *thread) identifyTarget(c *call) *outputFile {
	fd, writes := c.row.Target(c.Call)
	if !writes {
		return nil
	}
	generation := t.rec.shared.generation.Load()
	st, ok := t.statFD(fd)
	if !ok {
		return nil
	}
	c.fd, c.object = fd, t.rec.objects.byFile[idOf(&st)]
	c.mappable = c.object != nil || st.Mode&unix.S_IFMT == unix.S_IFREG && st.Blksize != fastpath.ProcBlockSize
	if st.Blksize == fastpath.ProcBlockSize {
		c.memory = memoryOwner(t.fdPath(fd), &st)
	}
	file, stream := t.rec.outputs.match(t, fd, &st)
	c.stream = stream
	// In chaos mode each write of output is a chance to switch threads.
	if c.object == nil && (file == nil && st.Blksize != fastpath.ProcBlockSize || file != nil && !t.rec.Chaos) {
		lock := 0
		if file != nil {
			lock = file.index
		}
		fastpath.Admit(t.image.Mem, fd, generation, stream, lock)
	}
	return file
}

// findTarget prepares for a call that writes to output or to a mapped file. It fails if the call must be refused.
func (t *thread) findTarget(c *call) bool {
	if file := t.identifyTarget(c); file != nil {
		if !t.prepareBypass(c) {
			return false
		}
		t.lockOutput(file)
	}
	if c.object != nil {
		t.join(c.object)
	}
	return true
}

// awaitSource waits, with no turn, until a splice into a file has something to move. It reports whether no signal came first.
func (t *thread) awaitSource(c *call) bool {
	const flagsArg = 5
	fd := int32(c.Args[0])
	if c.Number != unix.SYS_SPLICE || !c.mappable || c.Args[4] == 0 || c.Args[flagsArg]&unix.SPLICE_F_NONBLOCK != 0 {
		return true
	}
	st, _ := t.statFD(fd)
	_, flags := t.descriptorInfo(fd)
	if st.Mode&unix.S_IFMT != unix.S_IFIFO || flags&(unix.O_NONBLOCK|unix.O_ACCMODE) != unix.O_RDONLY {
		return true
	}
	slot := t.allocate(8)
	defer t.image.scratch.release(slot)
	t.image.Mem.Store(slot.Addr, binary.LittleEndian.AppendUint64(nil, unix.POLLIN<<32|uint64(fd)))
	// Polls that wait alternate with polls that keep the turn, since a sibling may empty the pipe in between.
	for timeout := int64(0); ; timeout = ^timeout {
		poll := &call{Call: syscalls.Call{Number: unix.SYS_POLL, Args: [6]uint64{uint64(slot.Addr), 1, uint64(timeout)}}}
		poll.row, poll.actual = syscalls.Lookup(poll.Call), poll.Args
		t.perform(poll)
		if poll.trap.Kind != 0 || poll.abandoned {
			c.result, c.trap, c.abandoned = restartSys, poll.trap, poll.abandoned
			return false
		}
		if timeout == 0 && poll.result != 0 {
			return true
		}
	}
}

// countArg says which argument holds the length, in the calls whose bytes bypass memory.
var countArg = map[uint64]int{unix.SYS_SENDFILE: 3, unix.SYS_SPLICE: 4, unix.SYS_COPY_FILE_RANGE: 4}

// prepareBypass opens the source of output that bypasses memory, so that it can be read afterwards.
// Only a regular file can be. Programs answer a refusal for anything else by reading and writing.
func (t *thread) prepareBypass(c *call) bool {
	const most = maxPayload / 2
	fd, _, bypasses := c.row.Source(c.Call)
	if !bypasses {
		return true
	}
	st, ok := t.statFD(fd)
	arg, counted := countArg[c.Number]
	if !ok || !counted || st.Mode&unix.S_IFMT != unix.S_IFREG || st.Size == 0 {
		return !ok
	}
	c.actual[arg] = min(c.actual[arg], most)
	c.source, _ = os.Open(t.fdPath(fd))
	return c.source != nil
}

// bypassed returns the output that a call took straight from a file.
func (t *thread) bypassed(c *call) []byte {
	if c.source == nil {
		return nil
	}
	defer c.source.Close()
	fd, pointer, _ := c.row.Source(c.Call)
	end := t.position(fd)
	if pointer != 0 {
		end, _ = t.image.Mem.Word(pointer)
	}
	data := make([]byte, max(c.result, 0))
	n, _ := c.source.ReadAt(data, int64(end)-c.result) // a file that has shrunk since has no more to give
	return data[:n]
}

// position returns a descriptor's file offset.
func (t *thread) position(fd int32) uint64 {
	pos, _ := t.descriptorInfo(fd)
	return pos
}

func (t *thread) descriptorInfo(fd int32) (pos, flags uint64) {
	info, _ := readProc(t.ID, fmt.Sprint("fdinfo/", fd))
	_, _ = fmt.Sscanf(string(info), "pos: %d\nflags: %o", &pos, &flags) // zero if a sibling has closed it
	return pos, flags
}

// noteFileChange tells all who map a file what a call has done to it.
func (t *thread) noteFileChange(c *call) {
	if c.failed() {
		return
	}
	var st unix.Stat_t
	ok := false
	if c.object != nil {
		st, ok = t.statFD(c.fd)
	} else if c.row.Truncates(c.Call) {
		st, ok = t.statTruncated(c)
		if ok {
			c.object = t.rec.objects.byFile[idOf(&st)]
		}
	}
	o := c.object
	if !ok || o == nil {
		return
	}
	t.join(o)
	old, size := o.size, uint64(st.Size)
	o.size = size
	if size != old { // a mapping may have stored past the end, in the last page
		o.changed(base.Between(base.Addr(min(size, old)), base.Addr(old).PageUp()))
	}
	written := uint64(c.result)
	switch c.Number {
	case unix.SYS_WRITE, unix.SYS_WRITEV, unix.SYS_SENDFILE:
		o.changed(base.Span{Addr: base.Addr(t.position(c.fd) - written), Len: written})
	case unix.SYS_PWRITE64, unix.SYS_PWRITEV:
		o.changed(base.Span{Addr: base.Addr(c.Args[3]), Len: written})
		if size > old { // O_APPEND overrides the offset
			o.changed(base.Span{Addr: base.Addr(size - min(size, written)), Len: written})
		}
	case unix.SYS_FTRUNCATE:
	case unix.SYS_FALLOCATE:
		if mode := uint32(c.Args[1]) &^ unix.FALLOC_FL_KEEP_SIZE; mode == unix.FALLOC_FL_PUNCH_HOLE || mode == unix.FALLOC_FL_ZERO_RANGE {
			o.changed(base.Span{Addr: base.Addr(c.Args[2]), Len: c.Args[3]})
		} else if mode != 0 {
			o.changed(base.Span{Len: max(old, size)})
		}
	default:
		if !c.row.Truncates(c.Call) {
			o.changed(base.Span{Len: size})
		}
	}
}

func (t *thread) statTruncated(c *call) (st unix.Stat_t, ok bool) {
	if c.Number != unix.SYS_TRUNCATE {
		return t.statFD(int32(c.result))
	}
	return st, t.ask(&st, unix.SYS_STAT, c.Args[0]) == nil // only the thread can resolve the path as it did
}

// ask has the thread make a call whose last argument is a structure to fill.
func (t *thread) ask(answer any, number uint64, args ...uint64) error {
	defer t.BlockSignals()()
	if err := tracee.Errno(t.Inject(number, append(args, layout.Arguments)...)); err != nil {
		return err
	}
	_, err := binary.Decode(t.image.Mem.Bytes(base.Span{Addr: layout.Arguments, Len: uint64(binary.Size(answer))}), binary.LittleEndian, answer)
	return err
}
