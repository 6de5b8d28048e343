package syscalls

import (
	"bytes"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
)

// Buffer is memory that the kernel may write, or a structure that points to such memory.
// It is as long as the program claims, so it need not all be mapped.
type Buffer struct {
	base.Span
	Parent int  // the earlier buffer that holds the pointer to this one, or -1 if an argument does
	At     int  // the pointer's offset in Parent, or the argument's index
	Pinned bool // its address matters to the kernel, so it cannot be moved
	In     bool // the kernel also reads it, or may leave alone some bytes that Written reports

	// Doubtful says that the kernel may fill more of it than the result tells, even if the call succeeds.
	// That happens when it meets a bad argument late, and in a direct read, which pads the last block.
	Doubtful bool
	// Writable is how many of its bytes come before the first that the program cannot write. Plan takes that to be all.
	Writable uint64
	// Before, if the caller sets it, is how the buffer began before the call. Whatever differs afterwards is reported.
	Before []byte

	origin base.Addr // Addr as planned
	wrote  rule      // nil if the kernel only reads it
}

// Output reports whether the kernel may write to the buffer.
func (b *Buffer) Output() bool { return b.wrote != nil }

// Part is a range of a planned buffer that the kernel wrote.
type Part struct {
	Buffer      int
	Offset, Len uint64
}

// A rule reports what the kernel wrote in buffer i. It holds on to any values from before the call that it needs.
type rule func(r *report, i int)

// Plan returns the buffers of a call that is about to be made, parents first.
func (r *Row) Plan(c Call, mem base.Memory) []Buffer {
	var p *planner
	for at := range r.args {
		if plan := r.args[at].plan; plan != nil && r.Policy != Refuse {
			if p == nil {
				p = &planner{reader: reader{mem}, number: c.Number, args: c.Args}
			}
			plan(p, at)
		}
	}
	if p == nil {
		return nil
	}
	for i := range p.buffers {
		p.buffers[i].Doubtful = p.doubtful
	}
	return p.buffers
}

// PlainErrors are the most common failures. They write nothing, unless a row says so or a buffer is Doubtful.
var PlainErrors = []unix.Errno{
	unix.ENOENT, unix.EAGAIN, unix.EINVAL, unix.EEXIST, unix.ENOTDIR, unix.EACCES, unix.ENODATA,
	unix.ENOTTY, unix.ESPIPE, unix.EOPNOTSUPP, unix.EXDEV, unix.ETIMEDOUT,
}

// earlyErrors are other failures that come before any copying.
var earlyErrors = []unix.Errno{
	unix.EBADF, unix.EPERM, unix.EISDIR, unix.ELOOP, unix.ENAMETOOLONG, unix.ERANGE, unix.ESRCH, unix.ECHILD, unix.ENOSYS,
	unix.ENOTSOCK, unix.ENOTCONN, unix.ECONNRESET, unix.ECONNREFUSED, unix.ENOMSG,
}

// failedLate reports whether a call may have failed after filling any amount of its output.
func failedLate(result int64) bool {
	errno := unix.Errno(-result)
	return !succeeded(result) && !Interrupted(result) && !slices.Contains(PlainErrors, errno) && !slices.Contains(earlyErrors, errno)
}

// Written returns what the kernel wrote. It reads memory only at the plan's addresses, which the caller may have moved.
//
// A row knows what its call writes when all goes well. To that is added what has changed since Buffer.Before or, if that
// is not known and there is reason for doubt, all that the call could have written.
func (r *Row) Written(c Call, plan []Buffer, result int64, mem base.Memory) []Part {
	if len(plan) == 0 {
		return nil
	}
	rep := &report{reader: reader{mem}, plan: plan, result: result}
	for i := range plan {
		b, first := &plan[i], len(rep.parts)
		if b.wrote == nil {
			continue
		}
		b.wrote(rep, i)
		switch {
		case b.Before != nil:
			rep.addChanges(i, first)
		case b.Pinned || b.Addr != b.origin: // a moved buffer would bring back bytes that nobody wrote
		case b.Doubtful || failedLate(result):
			rep.parts = rep.parts[:first]
			rep.add(i, 0, rep.readable(uint64(b.Addr), b.Writable))
		}
	}
	return rep.parts
}

type planner struct {
	reader
	number   uint64
	args     [6]uint64
	buffers  []Buffer
	doubtful bool
}

// absent is the index of a buffer that was left out.
const absent = -2

// add appends a buffer and returns its index. Null and empty buffers are left out, with their children.
func (p *planner) add(b Buffer) int {
	b.Len = min(b.Len, ^uint64(b.Addr))
	if b.Addr == 0 || b.Len == 0 || b.Parent == absent {
		return absent
	}
	b.origin, b.Writable = b.Addr, b.Len
	p.buffers = append(p.buffers, b)
	return len(p.buffers) - 1
}

// arg adds the n bytes that an argument points to.
func (p *planner) arg(at int, n uint64, b Buffer) int {
	b.Span, b.Parent, b.At = span(p.args[at], n), -1, at
	return p.add(b)
}

// child adds the n bytes that a field of another buffer points to.
func (p *planner) child(parent int, offset, n uint64, b Buffer) int {
	b.Span, b.Parent, b.At = span(p.field(parent, offset, 8), n), parent, int(offset)
	return p.add(b)
}

// field reads a number from a buffer as it is before the call.
func (p *planner) field(i int, offset, size uint64) uint64 {
	if i == absent {
		return 0
	}
	return p.word(uint64(p.buffers[i].Addr)+offset, size)
}

// compared makes buffer i report the bytes that differ after the call. It suits output whose shape is
// irregular or depends on the kernel's version, in calls that never wait.
func (p *planner) compared(i int) {
	if i == absent {
		return
	}
	b := &p.buffers[i]
	b.Len = max(1, p.readable(uint64(b.Addr), b.Len))
	b.Writable, b.Before = b.Len, p.bytes(uint64(b.Addr), b.Len)
	b.In, b.Pinned, b.wrote = true, true, onlyChanges
}

// onlyChanges is the rule for a buffer that always has Before.
func onlyChanges(*report, int) {}

// scatter adds the elements of the iovec array in buffer i. They are filled in order with total bytes.
func (p *planner) scatter(i int, in bool, total func(*report) uint64) {
	if i == absent {
		return
	}
	var planned uint64
	for n, s := range p.iovecs(uint64(p.buffers[i].Addr), p.buffers[i].Len/iovecSize) {
		before := planned
		s.Len = min(s.Len, maxIO-planned)
		planned += s.Len
		p.doubtful = p.doubtful || s.Addr == 0 && s.Len > 0
		p.add(Buffer{Span: s, Parent: i, At: n * iovecSize, In: in, wrote: func(r *report, i int) {
			r.add(i, 0, max(total(r), before)-before)
		}})
	}
}

type report struct {
	reader
	plan   []Buffer
	result int64
	parts  []Part
}

// add reports a range, cut to what can be written of its buffer.
func (r *report) add(i int, offset, n uint64) {
	if size := r.plan[i].Writable; offset < size && n > 0 {
		r.parts = append(r.parts, Part{i, offset, min(n, size-offset)})
	}
}

func (r *report) all(i int) { r.add(i, 0, r.plan[i].Len) }

// field reads a number from a buffer as it is after the call.
func (r *report) field(i int, offset, size uint64) uint64 {
	if i == absent {
		return 0
	}
	return r.word(uint64(r.plan[i].Addr)+offset, size)
}

// addChanges reports the changed bytes of buffer i that its parts, from index first on, leave out.
func (r *report) addChanges(i, first int) {
	b, known := &r.plan[i], r.parts[first:]
	if len(known) == 1 && known[0].Len == b.Len {
		return
	}
	after := r.some(uint64(b.Addr), make([]byte, len(b.Before)))
	for _, part := range known {
		if part.Offset < uint64(len(after)) {
			copy(after[part.Offset:], b.Before[part.Offset:min(part.Offset+part.Len, uint64(len(after)))])
		}
	}
	if bytes.Equal(after, b.Before) {
		return
	}
	// Bulk data is copied in one run, in which many bytes happen to stay the same.
	bulk := !b.In || len(after) > base.PageSize && b.Doubtful
	runs := len(r.parts)
	for at := range uint64(len(after)) {
		if after[at] == b.Before[at] {
			continue
		}
		if last := len(r.parts) - 1; last >= runs && (bulk || r.parts[last].Offset+r.parts[last].Len == at) {
			r.parts[last].Len = at + 1 - r.parts[last].Offset
		} else {
			r.parts = append(r.parts, Part{i, at, 1})
		}
	}
}

func (r *report) amount() uint64 { return amount(r.result) }

// A condition tells from its result whether a call wrote something.
type condition func(result int64) bool

func succeeded(result int64) bool { return result >= 0 || result < -maxErrno }
func positive(result int64) bool  { return result > 0 }
func always(int64) bool           { return true }

// Interrupted reports whether a signal has ended a call.
func Interrupted(result int64) bool {
	return result == -int64(unix.EINTR) || -restartBlock <= result && result <= -restartSys
}

func successOr(errno unix.Errno) condition {
	return func(result int64) bool { return result >= 0 || result == -int64(errno) }
}

// whole reports all of a buffer.
func whole(when condition) rule {
	return func(r *report, i int) {
		if when(r.result) {
			r.all(i)
		}
	}
}

// ranges reports parts of a buffer, given as pairs of offset and length.
func ranges(when condition, pairs ...uint64) rule {
	return func(r *report, i int) {
		for n := 0; n < len(pairs) && when(r.result); n += 2 {
			r.add(i, pairs[n], pairs[n+1])
		}
	}
}

// perResult reports as many elements as the result counts.
func perResult(size uint64) rule {
	return func(r *report, i int) { r.add(i, 0, min(r.amount(), maxIO)*size) }
}
