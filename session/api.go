package session

import (
	"context"
	"errors"
	"iter"
	"syscall"
)

var errLater = errors.ErrUnsupported

// Options tune a session. The zero value suits scripts.
type Options struct {
	Memory    uint64     // the budget for checkpoints in bytes; zero for a quarter of what is available
	SourceMap []PathRule // where source files have moved to
	Reference bool       // replay with the translator's optimisations off
	// FollowSource makes every move select the innermost frame whose source is at hand, not frame 0.
	FollowSource bool
}

// Session is one open recording.
type Session struct{}

// Open opens a recording, with the cursor at its start. It replays nothing.
func Open(path string, options Options) (*Session, error) { return nil, errLater }

// Close cancels the running call, ends the replay and closes the recording.
func (s *Session) Close() error { return nil }

// Info describes the recording.
func (s *Session) Info() Info { return Info{} }

// Image describes one address space.
func (s *Session) Image(id ImageID) (Image, bool) { return Image{}, false }

// Process is one recorded process.
type Process struct {
	PID, Parent TID
	Command     []string // of its last image, not escaped
	Images      []Image  // one more for each exec
	Ended       bool
	Status      syscall.WaitStatus
}

// Outcome says how the process ended: "exit 0", "SIGSEGV" or "cut short".
func (p Process) Outcome() string { return "" }

// Processes lists the processes in the order in which they started.
func (s *Session) Processes() []Process { return nil }

// ProcessOf returns the process that an image belongs to.
func (s *Session) ProcessOf(image ImageID) Process { return Process{} }

// Failed reports, without replaying, whether a process dumped core or the first one ended badly.
func (s *Session) Failed() bool { return false }

// Progress reports on the background pass and the running call.
func (s *Session) Progress() Progress { return Progress{} }

// Warnings returns the problems found in symbol files since the last call.
func (s *Session) Warnings() []string { return nil }

// At is a moment, and where one thread is then. Function, File and Line are zero where unknown.
type At struct {
	Position Position
	PID, TID TID
	PC       Addr
	Function string
	File     string
	Line     int
}

// Stop says why a move ended.
type Stop string

// The reasons for a move to end.
const (
	StopDone       Stop = "done"
	StopBreakpoint Stop = "breakpoint"
	StopWatchpoint Stop = "watchpoint"
	StopSignal     Stop = "signal"
	StopStart      Stop = "start"
	StopEnd        Stop = "end"
)

// Signal is a signal about to be delivered.
type Signal struct {
	Name         string // "SIGSEGV"
	Number       int
	Addr         Addr // of a fault
	Fault, Fatal bool
}

// Write is one write to watched bytes.
type Write struct {
	At       At     // just before it
	Place    string // as the user named it
	Span     Span
	Old, New string // as print shows them
	Syscall  string // the system call that wrote, if one did
	Event    string // the kind of event that wrote, if no instruction did
}

// State is the cursor, the focus, and why the cursor is there.
type State struct {
	At
	Stop       Stop
	Breakpoint int     // the id of the breakpoint or watch that ended the move, or 0
	Signal     *Signal // set whenever the cursor is just before a signal, however it got there
	Write      *Write  // set when a write ended the move
	Note       string  // any other reason, such as a panic's message

	Thread, Threads int   // the focused thread's place among the live ones, from 1, and their number
	Goroutine       int64 // the goroutine in focus, or 0
	Frame           Frame // the selected frame
}

// Reason says in a few words why the cursor is there: "SIGSEGV at 0x8", "limit: 4096 → 17". It may be empty.
func (s State) Reason() string { return "" }

// State returns the state that the last call left. Before any replay it has only a position and ids.
func (s *Session) State() State { return State{} }

// Where returns the state, replaying to the cursor if need be.
func (s *Session) Where(ctx context.Context) (State, error) { return State{}, errLater }

// Restore goes back to an earlier state, with its focus and its reason. It serves undo and redo.
func (s *Session) Restore(ctx context.Context, state State) (State, error) { return State{}, errLater }

// Seek moves to a position in any process.
func (s *Session) Seek(ctx context.Context, to Position) (State, error) { return State{}, errLater }

// SeekTick moves to the first moment of the current image that has the given count.
func (s *Session) SeekTick(ctx context.Context, tick Tick) (State, error) { return State{}, errLater }

// SeekEvent moves to just before an event of any process.
func (s *Session) SeekEvent(ctx context.Context, n EventNumber) (State, error) {
	return State{}, errLater
}

// SeekEdge moves to the end of the current process, or Backward to its start.
func (s *Session) SeekEdge(ctx context.Context, direction Direction) (State, error) {
	return State{}, errLater
}

// SeekFailure moves to what went wrong, else to the end of the first process, and selects the user's own frame.
func (s *Session) SeekFailure(ctx context.Context) (State, error) { return State{}, errLater }

// SeekFraction moves to a point on a timeline's axis.
func (s *Session) SeekFraction(ctx context.Context, t *Timeline, x float64) (State, error) {
	return State{}, errLater
}

// Motion is a way of moving through the program.
type Motion int

// The motions, named as gdb's commands are.
const (
	StepInstruction Motion = iota
	NextInstruction
	Step
	Next
	Finish
	Continue
)

// Move makes a motion count times, or until a breakpoint, a watch, a fault or an end stops it.
func (s *Session) Move(ctx context.Context, motion Motion, direction Direction, count uint64) (State, error) {
	return State{}, errLater
}

// Traps are breakpoints and watches by address, for a front end that keeps its own.
type Traps struct {
	Breakpoints []Addr
	Watches     []Span // hit by a change: after it going forwards, before it going backwards
}

// RunTo continues to a trap, a fault, a fatal signal or an end of the current image; it does not pass an exec.
// The session's own breakpoints are ignored. After a watch, State.Write.Span is the one that was hit.
func (s *Session) RunTo(ctx context.Context, direction Direction, traps Traps) (State, error) {
	return State{}, errLater
}

// SeekWrite moves to just before the nearest write to a place. An empty place means the same bytes as last time.
func (s *Session) SeekWrite(ctx context.Context, direction Direction, place string) (State, error) {
	return State{}, errLater
}

// Search moves to the nearest event of any process that matches; a nil query matches all.
// With wrap it goes on from the other end. It fails with ErrNoMatch.
func (s *Session) Search(ctx context.Context, q *Query, direction Direction, wrap bool) (State, error) {
	return State{}, errLater
}

// ErrNoMatch is the error of a search that finds nothing.
var ErrNoMatch = errors.New("no event matches")

// Thread is a live thread.
type Thread struct {
	TID, PID TID
	Location Location
	Running  bool // it has the turn
	Focused  bool
}

// Threads lists the live threads of the current process, oldest first.
func (s *Session) Threads(ctx context.Context) ([]Thread, error) { return nil, errLater }

// Goroutines lists the live goroutines. There are none in a program that is not Go.
func (s *Session) Goroutines(ctx context.Context) ([]Goroutine, error) { return nil, errLater }

// SelectProcess moves to another process, at the moment nearest the cursor.
func (s *Session) SelectProcess(ctx context.Context, pid TID) (State, error) {
	return State{}, errLater
}

// SelectThread focuses on a live thread. The cursor stays.
func (s *Session) SelectThread(ctx context.Context, tid TID) (State, error) { return State{}, errLater }

// SelectGoroutine focuses on a live goroutine. The cursor stays.
func (s *Session) SelectGoroutine(ctx context.Context, id int64) (State, error) {
	return State{}, errLater
}

// Frame is one call on the focused stack.
type Frame struct {
	Location
	Number    int // 0 is the innermost
	Inlined   bool
	Signal    bool // built by the kernel to run a signal handler
	HasSource bool
}

// Frames returns at most limit frames, innermost first. The note says why they end, if the stack does not.
func (s *Session) Frames(ctx context.Context, limit int) (frames []Frame, note string, err error) {
	return nil, "", errLater
}

// SelectFrame chooses the frame in which expressions are evaluated.
func (s *Session) SelectFrame(ctx context.Context, n int) (State, error) { return State{}, errLater }

// Source returns the text of a file named by a Location, escaped but for its tabs. It does not wait for a move.
func (s *Session) Source(file string) (*Source, error) { return nil, errLater }

// Resolve finds "function", "file:line" or "*0xADDR" among the files mapped at the cursor.
func (s *Session) Resolve(ctx context.Context, location string) ([]Location, error) {
	return nil, errLater
}

// Names returns up to limit sorted global names that start with prefix; all of them if limit is 0.
// It does not wait for a move, but may take a while to read symbols.
func (s *Session) Names(kind NameKind, prefix string, limit int) []string { return nil }

// Variable is a node in a tree of values.
type Variable struct {
	Name, Type, Value string
	Expression        string // evaluates to it, and names it as a place; empty if nothing does
	Key               string // names the node from one stop to the next
	Argument          bool
	Span              Span // the memory that holds it; empty if none does
	Pointer           Addr // its value, if that is an address in mapped memory
	Children          int
}

// Locals returns the arguments and variables of the selected frame.
func (s *Session) Locals(ctx context.Context) ([]Variable, error) { return nil, errLater }

// Evaluate computes an expression in the selected frame.
func (s *Session) Evaluate(ctx context.Context, expression string) (Variable, error) {
	return Variable{}, errLater
}

// Children returns up to count children of a variable from first on, as they are now in the selected frame.
func (s *Session) Children(ctx context.Context, parent Variable, first, count int) ([]Variable, error) {
	return nil, errLater
}

// Address returns the memory that an expression means: the value of a pointer or number, else where the value is.
func (s *Session) Address(ctx context.Context, expression string) (Addr, error) { return 0, errLater }

// Registers returns the registers of a live thread; of the focused one if tid is 0.
func (s *Session) Registers(ctx context.Context, tid TID) (Registers, error) {
	return Registers{}, errLater
}

// Vectors returns the floating-point and vector registers of a live thread; of the focused one if tid is 0.
func (s *Session) Vectors(ctx context.Context, tid TID) ([]Vector, error) { return nil, errLater }

// Memory is a range of the program's memory, which may have gaps.
type Memory struct {
	Addr   Addr
	Bytes  []byte // zero where not mapped
	Mapped []bool // for each byte
}

// ReadMemory reads up to 16 MB.
func (s *Session) ReadMemory(ctx context.Context, span Span) (Memory, error) {
	return Memory{}, errLater
}

// Mappings lists the address space at the cursor. The slice must not be changed.
func (s *Session) Mappings(ctx context.Context) ([]Mapping, error) { return nil, errLater }

// Explain says what each value points to: "main+4", "stack", `heap "text"`, or "" if it is no pointer.
func (s *Session) Explain(ctx context.Context, values ...uint64) ([]string, error) {
	return nil, errLater
}

// Executable is how the current image was started.
type Executable struct {
	Path string // as recorded
	Copy string // the recording's copy
	Auxv []byte // the auxiliary vector, with its closing AT_NULL
}

// Executable describes the program that the current image runs.
func (s *Session) Executable(ctx context.Context) (Executable, error) { return Executable{}, errLater }

// Instruction is one line of disassembly.
type Instruction struct {
	PC     Addr
	Bytes  []byte
	Text   string
	Target Addr   // of a direct jump or call
	Symbol string // that holds PC
	Offset uint64 // from the symbol's start
	File   string
	Line   int
}

// Disassemble returns up to before instructions that lead to pc, then up to after from pc on.
func (s *Session) Disassemble(ctx context.Context, pc Addr, before, after int, att bool) ([]Instruction, error) {
	return nil, errLater
}

// Breakpoint is a breakpoint or a watch.
type Breakpoint struct {
	ID        int
	Watch     bool
	Text      string // the location or place as given
	Condition string
	Locations []Location // where a breakpoint was last found; none while its library is not loaded
	Span      Span       // of a watch
}

// Breakpoints lists the breakpoints and watches by id.
func (s *Session) Breakpoints() []Breakpoint { return nil }

// Break sets a breakpoint. The condition may be empty.
func (s *Session) Break(ctx context.Context, location, condition string) (Breakpoint, error) {
	return Breakpoint{}, errLater
}

// Watch sets a watch on the bytes that a place has now. The condition may be empty.
func (s *Session) Watch(ctx context.Context, place, condition string) (Breakpoint, error) {
	return Breakpoint{}, errLater
}

// Delete removes a breakpoint or watch; all of them if id is 0.
func (s *Session) Delete(id int) error { return errLater }

// Bookmark is a named moment, saved with the recording.
type Bookmark struct {
	Name string
	At   At
}

// Bookmarks lists the bookmarks in time order.
func (s *Session) Bookmarks() []Bookmark { return nil }

// SetBookmark names the cursor's moment, replacing a bookmark of that name. An empty name gets a number.
func (s *Session) SetBookmark(name string) (Bookmark, error) { return Bookmark{}, errLater }

// DeleteBookmark removes a bookmark.
func (s *Session) DeleteBookmark(name string) error { return errLater }

// History is the writes to one place.
type History struct {
	Place  string
	Count  uint64  // all of them
	Writes []Write // the 10,000 nearest the cursor, oldest first
}

// History finds every write to a place in the current image. If each is not nil it is given the listed writes
// as they are found, roughly nearest first; it must not wait for the session.
func (s *Session) History(ctx context.Context, place string, each func(Write)) (History, error) {
	return History{}, errLater
}

// LogHit is one pass through a logged location.
type LogHit struct {
	At     At
	Values []string
}

// Log is the output of a print statement added afterwards.
type Log struct {
	Location    string
	Expressions []string
	Count       uint64
	Hits        []LogHit // limited and ordered as in a History
}

// Log evaluates expressions each time that the current process passes a location. each is as for History.
func (s *Session) Log(ctx context.Context, location string, expressions []string, each func(LogHit)) (Log, error) {
	return Log{}, errLater
}

// Link is one step in the travels of a value.
type Link struct {
	At      At
	Text    string // what happened to the value here
	Syscall string // the system call that brought it in
	End     string // in the last link: "computed", "constant", "event", "not modelled" or "start"
}

// Origin follows the value in a place or "$register" back through its copies, newest first.
// An empty place means the bad address of the fault at the cursor.
func (s *Session) Origin(ctx context.Context, place string) ([]Link, error) { return nil, errLater }

// Query selects events. A nil Query selects all.
type Query struct{}

// ParseQuery reads terms such as `name:openat -err:ENOENT "some text" /regexp/`.
func ParseQuery(text string) (*Query, error) { return nil, errLater }

// String returns the text that was parsed.
func (q *Query) String() string { return "" }

// Event is a decoded event.
type Event struct {
	Number   EventNumber
	Position Position
	PID, TID TID
	Kind     string
	Name     string
	Text     string // as strace would show it
	Detail   string // Text with what each descriptor refers to; set by Session.Events only
	Result   string
	Error    string
	Stream   int // 1 or 2 if it wrote to standard output or error
}

// JSON returns the event as one line, with no line end.
func (e Event) JSON() []byte { return nil }

// String returns the event as one line of text.
func (e Event) String() string { return "" }

// AllEvents yields the matching events of all processes in order.
func (s *Session) AllEvents(ctx context.Context, q *Query) iter.Seq2[Event, error] { return nil }

// Events returns up to limit matching events, from a number on (inclusive; 0 for the first, or Backward the last).
// Either way they are returned oldest first.
func (s *Session) Events(ctx context.Context, q *Query, from EventNumber, direction Direction, limit int) ([]Event, error) {
	return nil, errLater
}

// Matches sums up the events that match a query.
type Matches struct {
	Count  uint64
	Sample []Position // all of them, or a few thousand spread evenly
}

// CountMatches reads all the events. If sofar is not nil it is given the running count now and then.
func (s *Session) CountMatches(ctx context.Context, q *Query, sofar func(count uint64)) (Matches, error) {
	return Matches{}, errLater
}

// OutputLine is a line that the program printed.
type OutputLine struct {
	Position Position // of the event that began it
	Stream   int      // 1 or 2
	Text     string   // with no line end
}

// Output returns the last lines, at most limit, that all processes had printed before a position.
func (s *Session) Output(ctx context.Context, before Position, limit int) ([]OutputLine, error) {
	return nil, errLater
}

// Timeline lays one process along an axis from 0 to 1 that blends ticks with the count of events.
// It never changes, and is safe for concurrent use.
type Timeline struct {
	Process Process
	Ticks   uint64 // in all its images
	Events  uint64
}

// Timeline returns the timeline of the process that an image belongs to. The first call reads all its events.
func (s *Session) Timeline(ctx context.Context, image ImageID) (*Timeline, error) {
	return nil, errLater
}

// Fraction places a position on the axis, at once. One in another process is placed by its event number.
func (t *Timeline) Fraction(p Position) float64 { return 0 }

// Lane shows when a thread has the turn, or when a process is alive.
type Lane struct {
	ID     TID
	Active []bool // for each column
}

// Strip is a part of a timeline, cut into columns.
type Strip struct {
	Threads   []Lane // of this process, oldest first
	Processes []Lane // the others that are alive in this part
	Density   []int  // events in each column
	Signals   []bool
	Output    []bool
}

// Strip sums up the axis between two fractions. When zoomed far in it reads a few events.
func (t *Timeline) Strip(ctx context.Context, from, to float64, columns int) (Strip, error) {
	return Strip{}, errLater
}

// Command describes one command of the language.
type Command struct {
	Name    string
	Short   []string // other names for it
	Usage   string   // its arguments
	Summary string
	Group   string
	Moves   bool // it may move the cursor
}

// Commands lists the commands in the order of the reference.
func Commands() []Command { return nil }

// LookupCommand finds the command that a line starts with, and returns the rest of the line.
func LookupCommand(line string) (command Command, arguments string, ok bool) {
	return Command{}, "", false
}

// SplitArguments splits text at the commas that are outside brackets and quotes, as the log command does.
func SplitArguments(text string) []string { return nil }

// Complete returns whole lines that a partly typed one may become. It does not wait for a move.
func (s *Session) Complete(line string) []string { return nil }

// Answer is the outcome of a command.
type Answer struct {
	Command  string // its full name; empty if there is no such command
	Err      error
	State    State // after the command
	Moved    bool
	Warnings []string // problems with symbol files that it came upon

	// The findings of the commands of these names.
	History *History
	Log     *Log
	Origin  []Link
}

// JSON returns the answer as one line, with no line end.
func (a Answer) JSON() []byte { return nil }

// Text returns the answer, or the error, for a person: any number of lines, with no final line end.
func (a Answer) Text() string { return "" }

// Execute runs one line of the command language. A blank line or a # comment succeeds and does nothing.
func (s *Session) Execute(ctx context.Context, line string) Answer { return Answer{Err: errLater} }

// ParsePosition reads what Position.String wrote.
func ParsePosition(text string) (Position, error) { return Position{}, errLater }
