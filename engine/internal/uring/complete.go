package uring

import (
	"slices"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/syscalls"
)

// The layout and the flags of a completion entry.
const (
	resultAt = 8
	flagsAt  = 12

	hasBuffer   = 1 << 0
	hasMore     = 1 << 1
	bufferShift = 16
)

// Completion is one that has just been put in the program's ring.
type Completion struct {
	Opcode syscalls.Opcode
	syscalls.Call
	Result    int64
	Submitted base.EventNumber
	Target    File
	Written   []base.Span // the operation's results, and then the ring
	Sent      []base.Span
	// Notes is what the operation's text needs. The program may have changed it since, so it is read from Inputs.
	Notes  []base.Span
	Inputs base.Memory
}

// Deliver passes the kernel's next completion on to the program, if there is one.
func (r *Ring) Deliver(p Process) (c Completion, ok bool) {
	at, size := &r.params.CQ, r.params.cqeSize()
	if !r.kernel.mapped() || r.delivered == r.kernel.word(at.Tail).Load() {
		return c, false
	}
	offset := at.CQEs + r.delivered&(r.params.CQEntries-1)*size
	entry := slices.Clone(r.kernel.rings[offset:][:size])
	userData, result, flags := le.Uint64(entry), int64(int32(le.Uint32(entry[resultAt:]))), le.Uint32(entry[flagsAt:])
	if q := r.pending.byToken[token(userData)]; q != nil {
		c = r.complete(p, q, result, flags)
	} else { // a resource's tag or another ring's message, which shows as an operation that does nothing
		c.Number, c.Args[syscalls.UserDataArg], c.Result = c.Opcode.Number(), userData, result
	}
	le.PutUint64(entry, c.Args[syscalls.UserDataArg])
	le.PutUint32(entry[resultAt:], uint32(c.Result))
	r.delivered++
	c.Written = append(c.Written, r.views.store(p, cqRing, offset, entry), r.views.store(p, cqRing, at.Tail, le.AppendUint32(nil, r.delivered)))
	return c, true
}

func (r *Ring) complete(p Process, q *request, result int64, flags uint32) Completion {
	c := Completion{Opcode: q.opcode, Call: q.Call, Submitted: q.submitted, Target: q.target, Inputs: remembered{q.inputs, p}}
	if flags&hasBuffer != 0 {
		c.Result = result
		r.providers[uint16(q.entry.Get(syscalls.SQEBuffer))].fill(p, uint16(flags>>bufferShift), &c)
	} else {
		c.Written, c.Result = q.collect(p, result)
	}
	c.Sent = q.row.Sent(c.Call, c.Result, c.Inputs)
	c.Notes = slices.Concat(q.inputs.arrays, q.row.Notes(c.Call, c.Result, c.Inputs))
	if result < 0 {
		r.withdraw(q)
	} else {
		c.Result += q.cancelled
		r.follow(p, q, result)
	}
	if flags&hasMore == 0 {
		r.finish(p, q)
	}
	return c
}

// follow keeps up with what a request that has succeeded did to the ring.
func (r *Ring) follow(p Process, q *request, result int64) {
	const allocated = 1<<32 - 1
	switch slot := q.entry.Get(syscalls.SQEFileIndex); {
	case q.opcode == syscalls.OpPollRemove:
		r.pending.relabel(q.updates, q.Args[3])
	case q.opcode == syscalls.OpRemoveBuffers:
		r.providers[uint16(q.Args[1])].remove(p, int(result))
	case !q.row.HasEffects() || slot == 0:
	case slot == allocated:
		delete(r.files, uint32(result))
	default:
		delete(r.files, uint32(slot-1))
	}
}

// cutShort returns the result of an operation whose buffers have turned out not to be writable past some bytes.
func cutShort(row *syscalls.Row, copied int64) int64 {
	if row.Flow == syscalls.Reads && copied > 0 {
		return copied
	}
	return failure(unix.EFAULT)
}

// inputs is the structures and strings of a request, which the kernel reads at submission and the program may then reuse.
type inputs struct {
	pieces []piece
	arrays []base.Span // of iovecs, where the text needs only their start
}

type piece struct {
	base.Span
	data []byte
}

func capture(mem base.Memory, q *request) (in inputs) {
	spans := q.row.Notes(q.Call, 0, mem)
	for _, buffer := range q.plan {
		if buffer.Parent >= 0 && !slices.Contains(spans, q.plan[buffer.Parent].Span) {
			in.arrays = append(in.arrays, q.plan[buffer.Parent].Span)
			spans = slices.Insert(spans, 0, q.plan[buffer.Parent].Span)
		}
	}
	for _, span := range spans {
		if !slices.ContainsFunc(q.plan, func(b syscalls.Buffer) bool { return b.Output() && b.Span == span }) {
			data := read(mem, span)
			in.pieces = append(in.pieces, piece{base.Span{Addr: span.Addr, Len: uint64(len(data))}, data})
		}
	}
	return in
}

// remembered is the program's memory, with a request's inputs as they were.
type remembered struct {
	inputs
	now base.Memory
}

func (m remembered) ReadMemory(addr base.Addr, p []byte) (int, error) {
	i := slices.IndexFunc(m.pieces, func(piece piece) bool { return piece.Contains(addr) })
	if i < 0 {
		return m.now.ReadMemory(addr, p)
	}
	n := copy(p, m.pieces[i].data[addr-m.pieces[i].Addr:])
	rest, err := m.now.ReadMemory(addr+base.Addr(n), p[n:])
	return n + rest, err
}
