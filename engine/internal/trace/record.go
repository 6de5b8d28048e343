package trace

import (
	"encoding/binary"
	"iter"
	"slices"

	"github.com/ttd/ttd/engine/internal/base"
)

// Kind is the kind of an event.
type Kind uint8

// The kinds of event. Their values are part of the format.
const (
	// Start opens an image. After an exec it carries the mappings, memory and registers; after a fork, the registers.
	// Args[0] is the process id. It is complete before the image's first position.
	Start Kind = iota + 1
	// Syscall is a whole system call. A call that blocked is logged when it returns.
	Syscall
	// Query is an instruction such as cpuid. Number is its x86.QueryKind, and Args begin with rax and rcx before it.
	// If it is Simple they go on with x86.AnswerRegs after it, and Result is its length.
	Query
	// Switch gives the turn to thread Args[0]. With the Blocked flag the thread that leaves is in call Number.
	Switch
	// Signal is the delivery of signal Number. Args holds si_code, si_addr and si_pid.
	Signal
	// Memory is a change made from outside: by another process, or with the Continued flag by the call before it.
	Memory
	// Exit ends a thread, by system call Number or with the Killed flag by signal Number. Result is the wait status.
	// Next names the thread that runs on, if any.
	Exit
	// Exec is a successful execve. The thread goes on in the image that its Spawn chunk names.
	Exec
	// Progress marks how far a computing image had got, so that a recording cut short keeps that part.
	Progress
	// Completion is that of operation Number of io_uring, put in the program's ring. It has what a Syscall has.
	Completion

	kindLimit // stays last
)

// Flags qualify an event.
type Flags uint8

// The flags.
const (
	Simple    Flags = 1 << iota // a Syscall or Query with only Write, Note, Sent, Output and optional chunks, which the program can replay by itself
	Fault                       // a Signal raised by the instruction at PC
	Fatal                       // a Signal that kills the process
	Blocked                     // see Switch
	Continued                   // see Memory
	Killed                      // see Exit
	Last                        // the image ends here, so the event never completes
	Group                       // an Exit of the whole process
)

// Role says what a chunk holds.
type Role uint32

// The roles. Their values are part of the format.
const (
	Write     Role = iota + 1 // bytes that the event put at Addr
	Note                      // bytes that a call read at Addr, kept for display
	Sent                      // Len bytes at Addr that a call wrote out; it has no data, and counts in Hash
	Output                    // bytes written to standard output or error; Addr is 1 or 2
	Registers                 // an x86.Regs: the thread's registers after the event
	Mapping                   // a MapOp
	Spawn                     // a Child
	Next                      // no data; Addr is the thread that has the turn after this one ends
	Checksum                  // a hash for each page from Addr on, after the event: 4 bytes each
	Vectors                   // an xsave area: the thread's vector state after the event
	Partial                   // bytes at Addr, of which an instruction that a signal cut short may have stored some

	roleLimit // stays last
)

// The optional roles. A replay needs none of them, and a reader passes over those that it does not know.
const (
	Time       Role = firstOptional + iota // see Timing; it counts only as the first chunk
	Unfinished                             // a Syscall record: a call that this event keeps from returning
	Process                                // Surroundings
	Submitted                              // no data; Addr is the number of the next event when a Completion's operation was submitted
)

// The layout of a record, which the fast path writes and reads in machine code. All is little-endian.
const (
	SizeAt   = 0  // u32: of the whole record, a multiple of 8
	KindAt   = 4  // u8
	FlagsAt  = 5  // u8
	NumberAt = 6  // u16
	EventAt  = 8  // u64
	TickAt   = 16 // u64
	PCAt     = 24 // u64
	ResultAt = 32 // i64
	TIDAt    = 40 // u32
	HashAt   = 44 // u32
	ArgsAt   = 48 // 6 x u64
	HeadSize = 96

	ChunkAddrAt   = 0  // u64
	ChunkLenAt    = 8  // u32
	ChunkRoleAt   = 12 // u32
	ChunkHeadSize = 16 // the data follows, padded with zeros to a multiple of 8

	// MaxRecord bounds one record. What a call writes beyond it goes into Continued events.
	MaxRecord = 32 << 20
)

var le = binary.LittleEndian

// Head is the fixed part of a record.
type Head struct {
	Kind   Kind
	Flags  Flags
	Number uint16
	Event  base.EventNumber
	Tick   base.Tick
	PC     base.Addr
	Result int64
	TID    base.TID
	// Hash is, for a Syscall or Completion, the CRC-32C of its Sent bytes with no inversion before or after.
	// For an event that interrupts a thread it is a hash of the thread's registers.
	Hash uint32
	Args [6]uint64
}

// Record is one encoded event. Those that a Reader returns are well formed and must not be changed.
type Record []byte

// NewRecord starts a record in buf's storage.
func NewRecord(buf []byte, h Head) Record {
	r := le.AppendUint32(buf[:0], HeadSize)
	r = le.AppendUint16(append(r, byte(h.Kind), byte(h.Flags)), h.Number)
	for _, word := range [...]uint64{uint64(h.Event), uint64(h.Tick), uint64(h.PC), uint64(h.Result),
		uint64(uint32(h.TID)) | uint64(h.Hash)<<32} {
		r = le.AppendUint64(r, word)
	}
	for _, arg := range h.Args {
		r = le.AppendUint64(r, arg)
	}
	return r
}

// First returns the first of the records that b holds end to end.
func First(b []byte) Record { return Record(b[:le.Uint32(b)]) }

func (r Record) Kind() Kind              { return Kind(r[KindAt]) }
func (r Record) Has(f Flags) bool        { return Flags(r[FlagsAt])&f != 0 }
func (r Record) Number() uint16          { return le.Uint16(r[NumberAt:]) }
func (r Record) Event() base.EventNumber { return base.EventNumber(le.Uint64(r[EventAt:])) }
func (r Record) Tick() base.Tick         { return base.Tick(le.Uint64(r[TickAt:])) }
func (r Record) PC() base.Addr           { return base.Addr(le.Uint64(r[PCAt:])) }
func (r Record) Result() int64           { return int64(le.Uint64(r[ResultAt:])) }
func (r Record) TID() base.TID           { return base.TID(le.Uint32(r[TIDAt:])) }
func (r Record) Hash() uint32            { return le.Uint32(r[HashAt:]) }
func (r Record) Arg(i int) uint64        { return le.Uint64(r[ArgsAt+8*i:]) }

// Args returns all six arguments.
func (r Record) Args() (args [6]uint64) {
	for i := range args {
		args[i] = r.Arg(i)
	}
	return args
}

// Position returns the moment just before the event.
func (r Record) Position(image base.ImageID) base.Position {
	return base.Position{Image: image, Event: r.Event(), Tick: r.Tick(), PC: r.PC()}
}

// Set adds flags.
func (r Record) Set(f Flags) { r[FlagsAt] |= byte(f) }

// Clear takes flags away.
func (r Record) Clear(f Flags) { r[FlagsAt] &^= byte(f) }

// SetHash sets Head.Hash.
func (r Record) SetHash(hash uint32) { le.PutUint32(r[HashAt:], hash) }

// SetEvent sets Head.Event.
func (r Record) SetEvent(n base.EventNumber) { le.PutUint64(r[EventAt:], uint64(n)) }

// Chunk is one variable part of a record.
type Chunk struct {
	Role Role
	base.Span
	Data []byte // nil for Sent
}

// Add appends a chunk that has data.
func (r Record) Add(role Role, addr base.Addr, data []byte) Record {
	r = append(r.addHead(role, base.Span{Addr: addr, Len: uint64(len(data))}), data...)
	return append(r, make([]byte, -len(data)&7)...).sized()
}

// AddSent appends a Sent chunk.
func (r Record) AddSent(span base.Span) Record { return r.addHead(Sent, span).sized() }

func (r Record) addHead(role Role, span base.Span) Record {
	return le.AppendUint32(le.AppendUint32(le.AppendUint64(r, uint64(span.Addr)), uint32(span.Len)), uint32(role))
}

func (r Record) sized() Record {
	le.PutUint32(r, uint32(len(r)))
	return r
}

// Chunks yields the chunks in order.
func (r Record) Chunks() iter.Seq[Chunk] {
	return func(yield func(Chunk) bool) {
		for rest := r[HeadSize:]; len(rest) > 0; {
			c := Chunk{Role: Role(le.Uint32(rest[ChunkRoleAt:]))}
			c.Addr, c.Len = base.Addr(le.Uint64(rest)), uint64(le.Uint32(rest[ChunkLenAt:]))
			rest = rest[ChunkHeadSize:]
			if c.Role != Sent {
				c.Data, rest = rest[:c.Len:c.Len], rest[(c.Len+7)&^7:]
			}
			if !yield(c) {
				return
			}
		}
	}
}

// Find returns the first chunk with a role.
func (r Record) Find(role Role) (Chunk, bool) {
	for c := range r.Chunks() {
		if c.Role == role {
			return c, true
		}
	}
	return Chunk{}, false
}

// Size returns the size that the record's head states.
func (r Record) Size() int { return int(le.Uint32(r[SizeAt:])) }

// AddFrom appends a chunk with the readable start of a span, if there is any, and returns how much that is.
func (r Record) AddFrom(role Role, span base.Span, mem base.Memory) (Record, uint64) {
	at := len(r) + ChunkHeadSize
	grown := slices.Grow(r, ChunkHeadSize+int(span.Len)+7)
	n, _ := mem.ReadMemory(span.Addr, grown[at:at+int(span.Len)])
	if n == 0 {
		return r, 0
	}
	grown = grown.addHead(role, base.Span{Addr: span.Addr, Len: uint64(n)})[:at+n]
	return append(grown, make([]byte, -n&7)...).sized(), uint64(n)
}
