// Package uring stands between a recorded program and the kernel's io_uring.
//
// The kernel fills rings and buffers at moments that no event could name. So only ttd maps the real rings, and the
// program gets plain memory in their place. At io_uring_enter its entries are copied to the real ring, with scratch
// memory for all that the kernel is to write. While no thread runs, completions and their data are copied back, and
// the recorder logs each. Both pairs of rings have the same indices, and the kernel sees a completion as consumed
// only once the program has consumed it. So waiting, polling and overflow are the kernel's own.
package uring

import (
	"encoding/binary"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
)

var le = binary.LittleEndian

// Process is the program, stopped, by way of the thread that has the turn.
type Process interface {
	base.Memory
	// Store writes to scratch memory, or to a view.
	Store(addr base.Addr, p []byte)
	// Writable returns how many bytes of a span come before the first that the kernel could not write.
	Writable(span base.Span) uint64
	// CopyBack copies scratch memory to the program's, as far as the kernel could write there.
	CopyBack(from base.Span, to base.Addr) base.Span
	// Allocate returns scratch memory that starts on a page.
	Allocate(size uint64) base.Span
	Release(slot base.Span)
	// Call has the thread make a system call that does not wait.
	Call(number uint64, args ...uint64) int64
	Describe(fd int32) File
	Warn(text string)
}

// File is what the recorder has to know about a file that is written to. The zero value is one that is not known.
type File struct {
	Device, Inode uint64
	Stream        int  // 1 or 2 if it is the program's output
	Memory        bool // it is /proc/PID/mem
}

// Params is struct io_uring_params.
type Params struct {
	SQEntries, CQEntries, Flags, _, _, Features uint32
	_                                           [4]uint32

	SQ struct{ Head, Tail, _, _, Flags, Dropped, Array, _, _, _ uint32 }
	CQ struct{ Head, Tail, _, _, Overflow, CQEs, Flags, _, _, _ uint32 }
}

// The flags of io_uring_setup.
const (
	kernelPolls  = 1 << 1
	wideSQEs     = 1 << 10
	wideCQEs     = 1 << 11
	noSQArray    = 1 << 16
	allowedFlags = (1<<14-1)&^kernelPolls | noSQArray
)

const (
	featuresAt = 20
	// neededFeature came with Linux 5.17, by when each ring had an inode of its own.
	neededFeature = 1 << 12
	cqeSkip       = 1 << 11
	shownFeatures = (2*neededFeature - 1) &^ cqeSkip
)

// ReadParams reads the argument of io_uring_setup. If it cannot, they are zero and the call fails.
func ReadParams(mem base.Memory, at base.Addr) (p Params) {
	_, _ = binary.Decode(read(mem, base.Span{Addr: at, Len: uint64(binary.Size(p))}), le, &p)
	return p
}

// Objection says why a ring with these flags cannot be recorded, if it cannot.
func (p *Params) Objection() string {
	switch {
	case p.Flags&kernelPolls != 0:
		return "with IORING_SETUP_SQPOLL the kernel would take requests at moments that cannot be logged"
	case p.Flags&^allowedFlags != 0:
		return "ttd does not know one of its flags"
	}
	return ""
}

// Ring is one instance of io_uring.
type Ring struct {
	params Params
	kernel kernelRings
	views  views

	delivered uint32 // the tail of the program's completion ring
	shown     header // as the program has it

	pending   pending
	files     map[uint32]File // those that are registered
	buffers   map[uint32]base.Span
	providers map[uint16]*provider
}

// Open returns the ring that io_uring_setup has just made, and hides the features that ttd lacks.
// It returns nil if the kernel is too old.
func Open(p Process, paramsAt base.Addr) *Ring {
	params := ReadParams(p, paramsAt)
	if params.Features&neededFeature == 0 {
		return nil
	}
	p.Store(paramsAt+featuresAt, le.AppendUint32(nil, params.Features&shownFeatures))
	return &Ring{params: params, files: map[uint32]File{}, buffers: map[uint32]base.Span{}, providers: map[uint16]*provider{}}
}

// Busy reports whether the kernel may have something for the program, or has yet to hear what the program has consumed.
func (r *Ring) Busy() bool {
	if !r.kernel.mapped() {
		return false
	}
	return len(r.pending.byToken) > 0 || r.Ready() > 0 || r.header() != r.shown
}

// Movable reports whether the ring holds no address of the process that has used it so far.
func (r *Ring) Movable() bool { return len(r.pending.byToken)+len(r.providers) == 0 }

// Ready returns how many completions the kernel counts as waiting for the program.
func (r *Ring) Ready() uint32 {
	if !r.kernel.mapped() {
		return 0
	}
	return r.kernel.word(r.params.CQ.Tail).Load() - r.kernel.word(r.params.CQ.Head).Load()
}

// Writes reports whether an operation on the way may change a file.
func (r *Ring) Writes(device, inode uint64) bool {
	for _, req := range r.pending.byToken {
		if req.target.Device == device && req.target.Inode == inode {
			return true
		}
	}
	return false
}

func read(mem base.Memory, span base.Span) []byte {
	p := make([]byte, span.Len)
	n, _ := mem.ReadMemory(span.Addr, p) // callers look at the length
	return p[:n]
}

// readPadded is read with zeros for what is missing.
func readPadded(mem base.Memory, span base.Span) []byte { return read(mem, span)[:span.Len] }

func failure(errno unix.Errno) int64 { return -int64(errno) }
