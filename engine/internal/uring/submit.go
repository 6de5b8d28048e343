package uring

import (
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/syscalls"
)

// The flags of an entry.
const (
	drains        = 1 << 1
	links         = 1<<2 | 1<<3
	selectsBuffer = 1 << 5
	knownFlags    = 1<<6 - 1
)

// invalidOpcode makes the kernel fail an entry, and its chain, as it does one that is too new for it.
const invalidOpcode = 0xff

// request is an operation that has not had its last completion.
type request struct {
	syscalls.Call // as the program asked for it
	row           *syscalls.Row
	opcode        syscalls.Opcode
	entry         syscalls.SQE // as the kernel gets it
	token         token
	position      uint32 // in the submission ring
	submitted     base.EventNumber

	before []*request // those that it waits for, until it is placed
	placement
	inputs inputs
	target File

	provided  *slab      // by IORING_OP_PROVIDE_BUFFERS
	updates   *request   // whose user_data it changes
	alsoEnds  []*request // the further targets of a cancel
	cancelled int64      // how many of those it has ended
}

func (q *request) has(flags uint64) bool { return q.entry.Get(syscalls.SQEFlags)&flags != 0 }

// Submit is io_uring_enter on descriptor fd, for up to count entries and with no wait. now is the next event.
func (r *Ring) Submit(p Process, fd, count, flags uint64, now base.EventNumber) int64 {
	batch := r.copyEntries(p, uint32(count))
	result := p.Call(unix.SYS_IO_URING_ENTER, fd, count, 0, flags&^syscalls.EnterExtArg, 0, 0)
	if !r.kernel.mapped() {
		return result
	}
	// The kernel stops at an entry that fails at once. The program may change the rest before it submits them again.
	head := r.kernel.word(r.params.SQ.Head).Load()
	r.kernel.word(r.params.SQ.Tail).Store(head)
	for _, q := range batch {
		q.submitted = now
		if int32(q.position-head) >= 0 {
			r.withdraw(q)
			r.finish(p, q)
		} else {
			q.cancelOthers(p, fd)
		}
	}
	return result
}

// copyEntries puts the program's next entries in the kernel's ring.
func (r *Ring) copyEntries(p Process, count uint32) (batch []*request) {
	if !r.kernel.mapped() {
		return nil
	}
	at, size, mask := &r.params.SQ, r.params.sqeSize(), r.params.SQEntries-1
	head := r.kernel.word(at.Head).Load()
	end := head + min(count, le.Uint32(r.views.load(p, sqRing, at.Tail, 4))-head, r.params.SQEntries)
	chainStart := 0
	for position := head; position != end; position++ {
		slot := position & mask
		index := slot
		if r.params.Flags&noSQArray == 0 {
			index = le.Uint32(r.views.load(p, sqRing, at.Array+4*slot, 4))
			if index > mask { // the kernel counts it as dropped, and stops
				r.kernel.word(at.Array + 4*slot).Store(index)
				break
			}
			r.kernel.word(at.Array + 4*slot).Store(slot)
		}
		q := r.newRequest(p, syscalls.SQE(r.views.load(p, sqEntries, index*size, uint32(len(syscalls.SQE{})))))
		q.position, q.before = position, batch[chainStart:]
		batch = append(batch, q)
		if !q.has(links) {
			chainStart = len(batch)
		}
		q.findBlocks(p, r.pending.drained(q))
	}
	for _, q := range batch {
		q.place(p)
		copy(r.kernel.entries[q.position&mask*size:], q.entry[:])
	}
	r.kernel.word(at.Tail).Store(end)
	return batch
}

func (r *Ring) newRequest(p Process, entry syscalls.SQE) *request {
	q := &request{Call: entry.Call(), opcode: entry.Opcode(), entry: entry}
	q.row = syscalls.Lookup(q.Call)
	if fd, writes := q.row.Target(q.Call); writes {
		q.target = r.describe(p, q.Call, fd)
	}
	if q.has(selectsBuffer) {
		q.Args[1] = 0 // the kernel pays it no heed
		q.entry.Set(syscalls.SQEAddr, 0)
	}
	if warning := q.refusal(); warning != "" {
		p.Warn(warning)
		q.entry.Set(syscalls.SQEOpcode, invalidOpcode)
	} else if adapt := adapters[q.opcode]; adapt != nil {
		adapt(r, p, q)
	}
	if q.entry.Opcode() != invalidOpcode {
		q.plan = q.row.Plan(q.Call, p)
	}
	q.inputs = capture(p, q)
	r.pending.add(q)
	return q
}

func (r *Ring) describe(p Process, c syscalls.Call, fd int32) File {
	if index, fixed := c.FixedFile(); fixed {
		return r.files[index]
	}
	return p.Describe(fd)
}

// refusal returns the warning for a request that ttd cannot record, or "".
func (q *request) refusal() string {
	var what string
	switch {
	case q.row.Policy == syscalls.Refuse:
		return q.row.Refusal(q.Call)
	case q.has(^uint64(knownFlags)):
		what = "IOSQE_CQE_SKIP_SUCCESS or a newer flag"
	case q.has(selectsBuffer) && q.opcode != syscalls.OpRead && q.opcode != syscalls.OpReceive:
		what = "IOSQE_BUFFER_SELECT"
	case !q.row.AllowsIOPrio(q.entry.Get(syscalls.SQEIOPrio)):
		what = fmt.Sprintf("the flags %#x in ioprio", q.entry.Get(syscalls.SQEIOPrio))
	case q.row.Flow == syscalls.Reads && q.entry.Get(syscalls.SQEAttrMask) != 0:
		what = "attributes"
	case q.target.Memory:
		what = "/proc/PID/mem"
	default:
		return ""
	}
	return fmt.Sprintf("%s with %s is not supported (ttd could not tell what memory it writes, or when); the program got EINVAL", q.row.Name, what)
}

// adapters change the entries of the operations that refer to what ttd has replaced.
var adapters = map[syscalls.Opcode]func(*Ring, Process, *request){
	syscalls.OpReadFixed: (*Ring).unfix, syscalls.OpWriteFixed: (*Ring).unfix,
	syscalls.OpPollRemove: (*Ring).aimAtPoll, syscalls.OpTimeoutRemove: (*Ring).aimAtTimeout, syscalls.OpCancel: (*Ring).aimAtAny,
	syscalls.OpProvideBuffers: (*Ring).provide,
}

// unfix makes a plain operation of one on a registered buffer, which the kernel would use in place.
func (r *Ring) unfix(_ Process, q *request) {
	const noSuchBuffer = 0xffff // the kernel has at most 16,384
	wanted, registered := base.Span{Addr: base.Addr(q.Args[1]), Len: q.Args[2]}, r.buffers[uint32(q.entry.Get(syscalls.SQEBuffer))]
	if registered.Len == 0 || wanted.Addr < registered.Addr || wanted.Addr > registered.End() || wanted.End() > registered.End() {
		q.entry.Set(syscalls.SQEBuffer, noSuchBuffer)
		return
	}
	q.entry.Set(syscalls.SQEOpcode, uint64(q.opcode-syscalls.OpReadFixed+syscalls.OpRead))
	q.entry.Set(syscalls.SQEBuffer, 0)
}

func (r *Ring) finish(p Process, q *request) {
	r.pending.remove(q)
	for _, s := range q.slabs {
		s.drop(p)
	}
	q.provided.drop(p)
}
