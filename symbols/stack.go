package symbols

// Thread is a stopped thread of the program.
type Thread interface {
	// ID is the thread id as recorded.
	ID() int
	// ReadMemory fills p, or returns how much it could read and an error.
	ReadMemory(address uint64, p []byte) (n int, err error)
	Registers() (Registers, error)
	// FloatRegisters is called only when a value lives in one.
	FloatRegisters() (FloatRegisters, error)
}

// Register numbers a general register as instructions encode it.
type Register uint8

// The general registers.
const (
	RAX Register = iota
	RCX
	RDX
	RBX
	RSP
	RBP
	RSI
	RDI
	R8
	R9
	R10
	R11
	R12
	R13
	R14
	R15
)

// Registers is a thread's integer state.
type Registers struct {
	General        [16]uint64 // indexed by Register
	RIP, EFlags    uint64
	FSBase, GSBase uint64
}

// FloatRegisters is a thread's SSE and x87 state.
type FloatRegisters struct {
	XMM [16][16]byte
	ST  [8][10]byte // ST[0] is the top of the stack
}

// Stack is the call stack of a thread or goroutine, unwound as far as it is asked for.
type Stack struct{}

// Stack returns a thread's stack. It reads nothing yet.
func (p *Program) Stack(thread Thread) *Stack { return &Stack{} }

// Frame returns frame n, counting from the innermost, or nil if there is none. There is always a frame 0.
func (s *Stack) Frame(n int) *Frame { return nil }

// Frames returns the innermost frames, at most limit. The note is empty if they are the whole stack,
// and otherwise says why they end.
func (s *Stack) Frames(limit int) (frames []*Frame, note string) { return nil, "" }

// Frame is one call. Its PC is the thread's in frame 0 and the return address in callers, whose line is the call's.
type Frame struct {
	Location
	// CFA is the stack pointer before the call that made this frame, or 0 if unknown.
	// An inlined frame has the CFA and the return address of the frame that holds it.
	CFA           uint64
	ReturnAddress uint64 // 0 if unknown
	Inlined       bool
	Signal        bool // the frame that the kernel built to run a signal handler
}

// FrameID tells one live call from another.
// On a goroutine's stack it stays the same when the stack is moved or the goroutine changes thread.
type FrameID struct {
	Goroutine int64 // 0 if the frame is not on a goroutine's stack
	// Base is the CFA, less the top of the stack for a goroutine. A callee's is lower than its caller's.
	Base int64
}

// FrameID identifies the thread's innermost frame that is not inlined, and gives its return address.
// It reads no line or type information outside Go, so it is cheap enough to call at every stop of a step.
func (p *Program) FrameID(thread Thread) (id FrameID, returnAddress uint64, err error) {
	return FrameID{}, 0, ErrNotFound
}

// ID identifies the frame, or for an inlined one the frame that holds it.
func (f *Frame) ID() FrameID { return FrameID{} }

// Goroutine is a live goroutine.
type Goroutine struct {
	ID       int64
	State    string   // "running", "runnable", "syscall", or "waiting" with the reason
	Thread   int      // the thread it is on, or 0
	Location Location // its innermost frame outside the runtime
	System   bool     // started by the runtime for its own work
}

// IsGo reports whether the program has a Go runtime.
func (p *Program) IsGo() bool { return false }

// Goroutines lists the live goroutines by id. It needs all the threads of the process.
func (p *Program) Goroutines(threads []Thread) ([]Goroutine, error) { return nil, ErrNotFound }

// GoroutineStack returns the stack of any live goroutine. It needs all the threads of the process.
func (p *Program) GoroutineStack(threads []Thread, id int64) (*Stack, error) { return nil, ErrNotFound }

// GoroutineID returns the goroutine that a thread is running or serving, or 0. It is cheap.
func (p *Program) GoroutineID(thread Thread) int64 { return 0 }
