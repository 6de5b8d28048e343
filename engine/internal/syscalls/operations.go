package syscalls

import (
	"slices"
	"sync"

	"golang.org/x/sys/unix"
)

// An operation of io_uring has a row like a call's. Its arguments are fields of its submission entry, in the order of
// the call that it resembles, and the last is always its user_data.

// Opcode numbers the operations.
type Opcode uint8

// The operations that the recorder has to tell from the rest.
const (
	OpReadFixed      Opcode = 4
	OpWriteFixed     Opcode = 5
	OpPollAdd        Opcode = 6
	OpPollRemove     Opcode = 7
	OpTimeout        Opcode = 11
	OpTimeoutRemove  Opcode = 12
	OpCancel         Opcode = 14
	OpLinkTimeout    Opcode = 15
	OpOpen           Opcode = 18
	OpClose          Opcode = 19
	OpRead           Opcode = 22
	OpWrite          Opcode = 23
	OpReceive        Opcode = 27
	OpOpenHow        Opcode = 28
	OpProvideBuffers Opcode = 31
	OpRemoveBuffers  Opcode = 32
)

// firstOperation is past the number of any call, of which the kernel takes 32 bits.
const firstOperation = 1 << 32

// Number returns what stands for the operation in a Call.
func (o Opcode) Number() uint64 { return firstOperation + uint64(o) }

// SQE is the part of a submission entry that all operations have.
type SQE [64]byte

// Field is a number in an SQE.
type Field struct{ at, size uint8 }

// The fields, by their names in struct io_uring_sqe.
var (
	SQEOpcode    = Field{0, 1}
	SQEFlags     = Field{1, 1}
	SQEIOPrio    = Field{2, 2}
	SQEFD        = Field{4, 4}
	SQEOff       = Field{8, 8}
	SQEAddr      = Field{16, 8}
	SQELen       = Field{24, 4}
	SQEOpFlags   = Field{28, 4}
	SQEUserData  = Field{32, 8}
	SQEBuffer    = Field{40, 2} // buf_index or buf_group
	SQEFileIndex = Field{44, 4}
	SQEAttrMask  = Field{56, 8}
)

// Get returns a field.
func (e *SQE) Get(f Field) uint64 { return number(e[f.at:][:f.size]) }

// Set changes a field.
func (e *SQE) Set(f Field, v uint64) { copy(e[f.at:][:f.size], le.AppendUint64(nil, v)) }

// Opcode returns the operation that the entry asks for.
func (e *SQE) Opcode() Opcode { return Opcode(e.Get(SQEOpcode)) }

// UserDataArg is the argument of every operation that holds its user_data.
const UserDataArg = 5

// fixedFile marks a first argument that is an index among a ring's registered files. As a descriptor it is negative.
const fixedFile = 1<<63 | 1<<31

// FixedFile returns the index of the registered file that an operation is on, if it is on one.
func (c Call) FixedFile() (index uint32, ok bool) {
	return uint32(c.Args[0] &^ fixedFile), c.Number >= firstOperation && c.Args[0]&fixedFile == fixedFile
}

// Call returns the operation that an entry asks for.
func (e *SQE) Call() Call {
	const onFixedFile = 1 // IOSQE_FIXED_FILE
	c := Call{Number: e.Opcode().Number()}
	r := Lookup(c)
	for at := range r.args {
		c.Args[at] = e.Get(r.args[at].field)
	}
	if e.Get(SQEFlags)&onFixedFile != 0 && r.find(isDescriptor) == 0 {
		c.Args[0] |= fixedFile
	} else if e.Opcode() == OpClose && c.Args[1] != 0 {
		c.Args[0] = fixedFile | (c.Args[1] - 1)
	}
	return c
}

// SetArg changes the field that holds an argument of the entry's operation.
func (e *SQE) SetArg(at int, v uint64) { e.Set(operations()[e.Opcode()].args[at].field, v) }

// AllowsIOPrio reports whether ttd knows what an operation does with this ioprio, in which some have flags.
func (r *Row) AllowsIOPrio(v uint64) bool { return v&uint64(r.unknownIOPrio) == 0 }

var operationNames = values("IORING_OP_", `NOP READV WRITEV FSYNC READ_FIXED WRITE_FIXED POLL_ADD POLL_REMOVE SYNC_FILE_RANGE
	SENDMSG RECVMSG TIMEOUT TIMEOUT_REMOVE ACCEPT ASYNC_CANCEL LINK_TIMEOUT CONNECT FALLOCATE OPENAT CLOSE FILES_UPDATE STATX
	READ WRITE FADVISE MADVISE SEND RECV OPENAT2 EPOLL_CTL SPLICE PROVIDE_BUFFERS REMOVE_BUFFERS TEE SHUTDOWN RENAMEAT UNLINKAT
	MKDIRAT SYMLINKAT LINKAT MSG_RING FSETXATTR SETXATTR FGETXATTR GETXATTR SOCKET URING_CMD SEND_ZC SENDMSG_ZC READ_MULTISHOT
	WAITID FUTEX_WAIT FUTEX_WAKE FUTEX_WAITV FIXED_FD_INSTALL FTRUNCATE BIND LISTEN RECV_ZC EPOLL_WAIT READV_FIXED WRITEV_FIXED PIPE`)

// operations has a row for every opcode. Those that operationRows leaves out are refused.
// Few programs need it, so it is made at first use.
func operations() *[256]*Row {
	operationTable.Do(func() { operationTable.rows = makeOperations() })
	return &operationTable.rows
}

var operationTable struct {
	sync.Once
	rows [256]*Row
}

func makeOperations() (operations [256]*Row) {
	for _, r := range operationRows() {
		operations[r.number-firstOperation] = r
	}
	unused := arg{show: showNothing}
	userData := arg{field: SQEUserData, show: func(p *printer, v uint64) {
		p.put("user_data=")
		showHex(p, v)
	}}
	for code, r := range operations {
		if r == nil {
			r = operation(Opcode(code)).refuse(unix.EINVAL, unknown)
		}
		r.args = slices.Concat(r.args, slices.Repeat([]arg{unused}, UserDataArg-len(r.args)), []arg{userData})
		operations[code] = r
	}
	return operations
}

func operation(code Opcode, args ...arg) *Row {
	p := printer{}
	if operationNames.name(uint64(code)) == "" {
		p.put("IORING_OP_")
	}
	operationNames.showOne(&p, uint64(code))
	return call(code.Number(), string(p.text), args...)
}

func (a arg) from(f Field) arg { a.field = f; return a }

// like is an operation that does what a call does, with the call's first arguments in these fields.
func like(code Opcode, number uint64, fields ...Field) *Row {
	model, r := table[number], operation(code)
	for at, f := range fields {
		r.args = append(r.args, model.args[at].from(f))
	}
	r.Flow, r.effect, r.traits = model.Flow, model.effect, model.traits&(truncates|changesDescriptors)
	return r
}

// and adds an argument.
func (r *Row) and(a arg, f Field) *Row { r.args = append(r.args, a.from(f)); return r }

// flagged names the bits of ioprio that the operation may have.
func (r *Row) flagged(known uint16) *Row { r.unknownIOPrio = ^known; return r }

// sending plans the data in the second argument, as an earlier operation may have yet to fill it.
func (r *Row) sending(plan func(p *planner, at int)) *Row { r.args[1].plan = plan; return r }

// direct is for an operation that can act on a slot among the registered files, in place of a descriptor.
func (r *Row) direct() *Row {
	at, effect := len(r.args), r.effect
	r.effect = func(p *printer) []Effect {
		if p.args[at] != 0 {
			return nil
		}
		return effect(p)
	}
	return r.and(arg{show: func(p *printer, v uint64) {
		if v != 0 {
			p.put("file_index=")
			showInt(p, v)
		}
	}}, SQEFileIndex)
}

// ofDescriptors leaves out of an operation's effects what they say of a registered file.
func ofDescriptors(c Call, effects []Effect) []Effect {
	if _, fixed := c.FixedFile(); !fixed {
		return effects
	}
	for i := range effects {
		effects[i].Accepted = false
	}
	return slices.DeleteFunc(effects, func(e Effect) bool { return e.FD < 0 })
}

func planSentBytes(p *planner, at int) { p.arg(at, min(p.args[at+1], maxIO), Buffer{In: true}) }

func planSentVector(p *planner, at int) {
	if n := p.args[at+1]; n <= maxIovecs {
		p.gather(p.arg(at, n*iovecSize, Buffer{In: true}))
	}
}

func planSentMessage(p *planner, at int) {
	if m, _ := p.msghdr(p.args[at]); m.iovLen <= maxIovecs {
		p.gather(p.child(p.arg(at, msghdrSize, Buffer{In: true}), msgIov, m.iovLen*iovecSize, Buffer{In: true}))
	}
}

// gather adds the elements of the iovec array in buffer i, which the kernel reads.
func (p *planner) gather(i int) {
	first := len(p.buffers)
	p.scatter(i, true, nil)
	for i := range p.buffers[first:] {
		p.buffers[first+i].wrote = nil
	}
}

func operationRows() []*Row {
	const pollFirst, multishot, acceptFlags = 1, 2, 7
	file, addr, length, off, how := SQEFD, SQEAddr, SQELen, SQEOff, SQEOpFlags
	events := arg{show: func(p *printer, v uint64) { pollEvents.show(p, le.AppendUint16(nil, uint16(v))) }}
	pollFlags := flags("IORING_POLL_", "ADD_MULTI UPDATE_EVENTS UPDATE_USER_DATA ADD_LEVEL")
	timeoutFlags := flags("IORING_", `TIMEOUT_ABS TIMEOUT_UPDATE TIMEOUT_BOOTTIME TIMEOUT_REALTIME LINK_TIMEOUT_UPDATE
		TIMEOUT_ETIME_SUCCESS TIMEOUT_MULTISHOT`)
	return []*Row{
		operation(0),
		like(1, unix.SYS_PREADV, file, addr, length, off).and(rwFlags, how),
		like(2, unix.SYS_PWRITEV, file, addr, length, off).and(rwFlags, how).sending(planSentVector),
		like(3, unix.SYS_FSYNC, file).and(flags("IORING_FSYNC_", "DATASYNC"), how),
		like(OpReadFixed, unix.SYS_PREAD64, file, addr, length, off).and(unsigned, SQEBuffer),
		like(OpWriteFixed, unix.SYS_PWRITE64, file, addr, length, off).and(unsigned, SQEBuffer).sending(planSentBytes),
		operation(OpPollAdd).and(fd, file).and(events, how).and(pollFlags, length),
		operation(OpPollRemove).and(hex, addr).and(pollFlags, length).and(events, how).and(hex, off),
		like(8, unix.SYS_SYNC_FILE_RANGE, file, off, length, how),
		like(9, unix.SYS_SENDMSG, file, addr, how).sending(planSentMessage).flagged(pollFirst),
		like(10, unix.SYS_RECVMSG, file, addr, how).flagged(pollFirst),
		operation(OpTimeout).and(in(timespec), addr).and(size, off).and(timeoutFlags, how),
		operation(OpTimeoutRemove).and(hex, addr).and(in(timespec), off).and(timeoutFlags, how),
		like(13, unix.SYS_ACCEPT4, file, addr, off, how).direct().flagged(acceptFlags),
		operation(OpCancel).and(hex, addr).and(flags("IORING_ASYNC_CANCEL_", "ALL FD ANY FD_FIXED USERDATA OP"), how).and(integer, file),
		operation(OpLinkTimeout).and(in(timespec), addr).and(timeoutFlags, how),
		like(16, unix.SYS_CONNECT, file, addr, off),
		like(17, unix.SYS_FALLOCATE, file, length, off, addr),
		like(OpOpen, unix.SYS_OPENAT, file, addr, how, length).direct(),
		like(OpClose, unix.SYS_CLOSE, file).direct(),
		like(21, unix.SYS_STATX, file, addr, how, length, off),
		like(OpRead, unix.SYS_PREAD64, file, addr, length, off).and(rwFlags, how),
		like(OpWrite, unix.SYS_PWRITE64, file, addr, length, off).and(rwFlags, how).sending(planSentBytes),
		like(24, unix.SYS_FADVISE64, file, off, length, how),
		like(26, unix.SYS_SENDTO, file, addr, length, how).sending(planSentBytes).flagged(pollFirst),
		like(OpReceive, unix.SYS_RECVFROM, file, addr, length, how).flagged(pollFirst | multishot),
		like(OpOpenHow, unix.SYS_OPENAT2, file, addr, off, length).direct(),
		like(29, unix.SYS_EPOLL_CTL, file, length, off, addr),
		operation(OpProvideBuffers).and(pointer, addr).and(size, length).and(unsigned, file).and(unsigned, SQEBuffer).and(size, off),
		operation(OpRemoveBuffers).and(unsigned, file).and(unsigned, SQEBuffer),
		like(34, unix.SYS_SHUTDOWN, file, length),
		like(35, unix.SYS_RENAMEAT2, file, addr, length, off, how),
		like(36, unix.SYS_UNLINKAT, file, addr, how),
		like(37, unix.SYS_MKDIRAT, file, addr, length),
		like(38, unix.SYS_SYMLINKAT, addr, file, off),
		like(39, unix.SYS_LINKAT, file, addr, length, off, how),
		like(45, unix.SYS_SOCKET, file, off, length).direct(),
		like(55, unix.SYS_FTRUNCATE, file, off),
		like(56, unix.SYS_BIND, file, addr, off),
		like(57, unix.SYS_LISTEN, file, length),
	}
}
