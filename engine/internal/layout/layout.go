// Package layout places what ttd adds to a program's address space.
//
// The data range lies below 2 GB, so that translated code reaches it from anywhere by an absolute address and needs
// no register for it. One copy serves an image, because only one of its threads runs program code at a time. A fork
// wipes it. The sanitizers leave both ranges alone.
package layout

import "github.com/ttd/ttd/engine/internal/base"

// The data range.
const (
	Data = 0x7000_0000

	Judged    = Data + 0x1c0 // a bit for each of 512 calls: set if the program's seccomp filters may forbid it
	SavedRegs = Data + 0x200 // 16 words: the fast path's copy of the general registers
	Watched   = Data + 0x300 // MaxWatched pairs of words: a small watch's present and previous value
	Printing  = Data + 0x5f0 // the bits of the descriptor, while the fast path holds the lock on an output
	CallBegan = Data + 0x5f8 // the time-stamp counter before the fast path's last call
	Writable  = Data + 0x600 // up to MaxWritable pairs of words, and two zeros: the start and end of memory known to be writable
	Stack     = Data + 0x1000
	Modules   = Data + 0x1000 // a zero-terminated list: see ModuleSize
	Pinned    = Data + 0xb000 // like Writable: up to MaxPinned ranges that the fast path must not remap

	// The lookup tables, indexed by the low 16 bits of a program address. An entry is two words: that address negated,
	// and its translation. Entries overlap, except in the return table, which is the fullest. So do the tables, in such
	// a way that no address has the same place in two.
	Tables      = Data + 0x1_0000
	CallTable   = Tables + 0x40
	ReturnTable = Tables + 0x80
	JumpTable   = Tables + 0x8_0100
	// HashedJumpTable has its keys in odd words, and the return table in even ones.
	HashedJumpTable = JumpTable + 8
	// The shadow has a word in each of two tables for the low 16 bits of rsp at a call. Only its keys need emptying.
	ShadowKeys     = Tables + 0x10_0200
	TablesSize     = 0x18_0200
	ShadowLandings = Tables + TablesSize

	// All of the above is used at random, and is kept in one huge page as far as it fits and the kernel allows.
	HugeSize = 0x20_0000

	// Arguments has strings and structures for injected system calls.
	Arguments = Data + 0x21_8000
	// BatchList has calls for Batch: a number, which the result replaces, and six arguments. Its stack is below.
	BatchList     = Arguments + 0x800
	BatchCallSize = 7 * 8

	// Descriptors has a 32-bit word for each file descriptor: what the fast path knows of it.
	Descriptors = Data + 0x22_0000
	// Filters has, for each size of access from 1 to 64 bytes, a byte for each low half-word of an address:
	// not zero if such an access might touch a watch.
	Filters    = Data + 0x26_0000
	FilterSize = 0x1_0000
	// PointCounters has PointCount 32-bit counters for chaos mode's preemption points. Only a replay has Filters.
	PointCounters = Filters
	PointsOfKind  = 0x800
	PointCount    = int(PointKinds) * PointsOfKind
	// While recording, memory that outsiders write has their room. OutsideFilter is like StoreFilter. OutsideList has up to
	// MaxOutside pairs of words, and a zero. The other two are an operand as it was read, and as the instruction leaves it.
	OutsideFilter = Filters + 4*FilterSize
	OutsideList   = OutsideFilter + FilterSize
	OutsideRead   = OutsideList + 0x2000
	OutsideCopy   = OutsideRead + 0x1000
	// StoreFilter and StoreList are for code that lists its stores to shared memory.
	StoreFilter   = Data + 0x2d_0000
	StoreList     = StoreFilter + FilterSize
	StoreListSize = 0x2_0000

	Buffer      = Data + 0x30_0000 // the fast path's records
	BufferSize  = 0x10_0000
	SpareBuffer = Buffer + BufferSize // a recording fills the two in turn

	Scratch     = SpareBuffer + BufferSize // results of calls that block
	ScratchSize = 0xb0_0000
	Log         = Scratch // the entries of taps. Only a replay has them, and it makes no calls
	LogSize     = 0x10_0000
	// ShadowChunks has a word for each region of the address space: where an audit keeps its shadow.
	ShadowChunks = Log + LogSize

	DataSize = 0x100_0000

	// Shared is memory that the recorder and all recorded processes have in common.
	Shared      = Data + DataSize
	EventCount  = Shared
	Generation  = Shared + 0x40   // changes when Descriptors goes stale
	OutputLocks = Shared + 0x80   // a word for each of the two files that may be output
	InodeFilter = Shared + 0x1000 // a bit for each low half-word of an inode number: set if writes need the recorder
	SharedSize  = 0x4000
)

// PointKind says what a preemption point stands before, and so which part of PointCounters it uses.
type PointKind uint8

// The kinds of point.
const (
	LoadPoint PointKind = iota
	StorePoint
	AtomicPoint
	CallPoint
	PointKinds
)

// The code range. It maps the same file as Shared, which takes up that file's start.
const (
	Code     = 0x7e80_0000_0000
	CodeSize = 0x2000_0000

	// Context is a private page over the range's start. Translated code reaches it relative to rip, which is shorter
	// than an absolute address, and lets AMD processors forward a spilled register with no delay.
	Context = Code

	// ClockCode is a copy of the kernel's vDSO. While recording, the data that it reads is mapped just below it.
	ClockCode     = Code + SharedSize + ClockDataSize
	ClockDataSize = 0x1_0000
	ClockCodeSize = 0x4000

	// Gate holds the system call through which translated code leaves, and by which calls are injected.
	Gate = ClockCode + ClockCodeSize
	// Copy copies rdx bytes from rsi to rdi, and reports as at Gate.
	Copy = Gate + 0x20
	// FreeGate holds the only system call that the seccomp filter does not send to ttd.
	FreeGate = Gate + 0x40
	// Forked is where an injected fork returns: the parent reports as at Gate, and the child goes on to Park.
	Forked = Gate + 0x80
	// Park waits, with no tracer, until descriptor Lifeline ends, and then exits.
	Park = Gate + 0xc0

	// Batch makes the calls from rbx up to rbp through FreeGate, writes to Data, and reports as at Gate.
	Batch = Gate + 0x100

	// LargeScratch is where ttd asks for more memory, for blocking calls too large for Scratch.
	// It is not reserved: the kernel chooses another place if the program has this one.
	LargeScratch = Code + 0x4000_0000
)

// An audit's shadow of the heap has a byte for each granule, in a chunk for each region.
const (
	GranuleBits = 3
	RegionBits  = GranuleBits + 32
)

// UserEnd is the end of the addresses that a program gets unless it asks for higher ones.
const UserEnd = 1<<47 - base.PageSize

// LeaveCall is the system call that leaves translated code: getpid, which ttd then skips.
// It has to be a real one, as a container's filter refuses others before ttd hears of them.
const LeaveCall = 39

// Lifeline is a replay process's only descriptor: a pipe that ends when ttd does.
const Lifeline = 0

// Limits and sizes.
const (
	MaxWatched  = 32
	MaxWritable = 64
	MaxPinned   = 64
	MaxOutside  = 256
	MaxModules  = 1000
	// ModuleSize is for its start, its length, the address of the word that locates its table, and then
	// at ModuleReachAt the start and end of all that it was translated from.
	ModuleSize    = 40
	ModuleReachAt = 24
)

// ttd's variables, which make up the context. Code spills registers to the first few.
const (
	RAX = Context + 8*iota
	RCX
	RDX
	R11 // the only place of the program's r11, which translated code has taken
	RSP
	Spare     // any other borrowed register
	Exit      // the cache offset of the exit's descriptor
	From      // the cache offset of the site that entered a shared routine
	Next      // where a routine goes on
	Target    // a program address that goes with an exit
	StoreAddr // the address of an access that may have touched a watch, or is being listed
	StopTick  // the tick count at which to leave
	Step      // what each counter is given until then, or zero to stop at just that tick
	BaseTick  // the tick count plus what the counters stand for, and Refunded
	Refunded  // ticks that were counted in advance and then not made
	Spins     // pause instructions until the next stop
	Cursor    // the next record in Buffer
	Limit     // the end of the records or room in Buffer
	Mode      // of the fast path; zero turns it off
	Thread    // the recorded id of the running thread
	Break     // the program's, or zero if that is not known
	Mappable  // one more than a descriptor that the fast path may map, or zero
	Remapped  // not zero once the fast path has changed the address space
	VDSO      // where the program's is, or zero if the fast path cannot use ClockCode
	Skip      // probe hits to pass over
	FSBase
	GSBase
	ListFrom   // the lowest address whose stores are listed
	ListTo     // and the first past the highest
	ListCursor // how much of StoreList is filled
	StackFloor // code that does not list stores to the stack leaves when rsp is set below it
	Unlisted   // not zero after a store whose place is not known
	LogCursor  // the end of the entries in Log
	LogLimit   // and of the room for them
	OnBreak    // the routine that a breakpoint site calls
	OnStore    // the routine that a store calls once it is done
	OnMayStore // the routine that a store of uncertain extent calls first
	OnLoad     // the routine that a load calls first
	OnMayLoad  // likewise, if its extent is uncertain
	OnReturn   // the routine that a return calls during a hooked call
	Wanted     // what an audit's routines have left ttd to do to the shadow
	WantedAddr
	WantedSize
	CallFrame // rsp on entry to the hooked call that the running thread is in, or zero
	CallRole
	CallContract
	CallCaller
	CallSuspect // not zero once it has touched suspect bytes
	CallArgs    // four words
	_
	_
	_
	Counters    // CounterCount words
	CallEnd     = CallArgs + 4*8
	PairCounter = ContextEnd - 8 // the last of them
	ContextEnd  = Counters + 8*CounterCount
)

// CounterCount is how many counters share the ticks. Each site that ticks counts one of them down, so that
// neighbouring sites do not wait for each other's stores. When any reaches zero, what is left is shared out again.
// The last counts pairs of ticks, so one count of each stands for CounterWeight ticks.
const (
	CounterCount  = 7
	CounterWeight = CounterCount + 1
)

// Reserved lists the ranges that a recorded program cannot have. They are mapped throughout, so the kernel never gives them out.
var Reserved = []base.Span{
	{Addr: Data, Len: DataSize + SharedSize},
	{Addr: Code, Len: CodeSize},
}

// Collides reports whether a span touches a reserved range.
func Collides(s base.Span) bool {
	for _, r := range Reserved {
		if r.Overlaps(s) {
			return true
		}
	}
	return false
}
