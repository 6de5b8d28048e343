package engine

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"slices"
	"syscall"

	"github.com/ttd/ttd/engine/internal/syscalls"
	"github.com/ttd/ttd/engine/internal/trace"
)

// EventKind is the kind of an event.
type EventKind string

// The kinds of event.
const (
	SyscallEvent     EventKind = "syscall" // a system call, or the completion of an operation of io_uring
	SignalEvent      EventKind = "signal"
	SwitchEvent      EventKind = "switch"      // another thread is scheduled
	ExecEvent        EventKind = "exec"        // the start of an image after exec
	ForkEvent        EventKind = "fork"        // the start of a forked image
	ExitEvent        EventKind = "exit"        // the end of a thread or process
	InstructionEvent EventKind = "instruction" // cpuid, rdtsc and the like
	MemoryEvent      EventKind = "memory"      // a change made from outside the image
)

// Event is one entry of the log. It is cheap to make, and its methods decode the rest.
// It shares a buffer of about a megabyte with its neighbours, so to remember many, keep their positions.
type Event struct {
	// Position is the moment just before it, and Position.Event is its number. Nothing comes before an ExecEvent or
	// a ForkEvent: to go to one, go to its image's Start.
	Position Position
	PID, TID TID
	Kind     EventKind

	record trace.Record
	image  *trace.Image
	reader *trace.Reader
	cutOff EventNumber // the event that kept it from returning, if any
}

// EventRange selects events.
type EventRange struct {
	Image    ImageID     // 0 for all, merged by number
	From     EventNumber // inclusive; 0 for the first, or the last when Backward
	Backward bool
	// Unfinished adds the calls that never returned. Their positions are no moments: see Event.CutOff.
	Unfinished bool
}

// Events yields events in order, without replaying. An error ends the sequence.
func (r *Recording) Events(q EventRange) iter.Seq2[Event, error] {
	if q.Backward && q.From == 0 {
		q.From = math.MaxUint64
	}
	return func(yield func(Event, error) bool) {
		from := q.From
		if q.Unfinished && q.Backward {
			from = r.holderOf(q)
		}
		for item, err := range r.trace.Records(q.Image, from, q.Backward) {
			if err != nil {
				yield(Event{}, err)
				return
			}
			more := true
			if q.Unfinished && endsThreads(item.Record) {
				more = r.yieldWithUnfinished(item, q, yield)
			} else if kind := formOf(item.Record).kind; kind != "" {
				more = yield(r.newEvent(item, kind), nil)
			}
			if !more {
				return
			}
		}
	}
}

func (r *Recording) newEvent(item trace.Item, kind EventKind) Event {
	record, image := item.Record, item.Image
	e := Event{record.Position(image.ID), image.ProcessOf(record.TID()), record.TID(), kind, record, image, r.trace, 0}
	if kind == ExecEvent && image.Forked {
		e.Kind = ForkEvent
	}
	return e
}

// Event returns the event that has a number.
func (r *Recording) Event(n EventNumber) (Event, error) {
	for e, err := range r.Events(EventRange{From: n, Unfinished: true}) {
		if err != nil || e.Position.Event == n {
			return e, err
		}
		return Event{}, fmt.Errorf("there is no event %d: the next is %d", n, e.Position.Event)
	}
	for e, err := range r.Events(EventRange{Backward: true, Unfinished: true}) {
		if err != nil {
			return Event{}, err
		}
		return Event{}, fmt.Errorf("there is no event %d: the last is %d", n, e.Position.Event)
	}
	return Event{}, fmt.Errorf("there is no event %d: the recording is empty", n)
}

// is reports whether the event has a record of some kind. The zero Event has none.
func (e Event) is(kind trace.Kind) bool { return e.record != nil && e.record.Kind() == kind }

func (e Event) chunks(role trace.Role) iter.Seq[trace.Chunk] {
	return func(yield func(trace.Chunk) bool) {
		if e.record == nil {
			return
		}
		for c := range e.record.Chunks() {
			if c.Role == role && !yield(c) {
				return
			}
		}
	}
}

// hasResult reports whether the event is a system call that returns, or an operation of io_uring.
func (e Event) hasResult() bool { return e.is(trace.Syscall) || e.is(trace.Completion) }

func (e Event) call() syscalls.Call {
	if e.is(trace.Completion) {
		return syscalls.Call{Number: syscalls.Opcode(e.record.Number()).Number(), Args: e.record.Args()}
	}
	return syscalls.Call{Number: uint64(e.record.Number()), Args: e.record.Args()}
}

// Result returns the result of a system call as text, and "" for other events.
func (e Event) Result() string {
	if !e.hasResult() && !e.is(trace.Exec) {
		return ""
	}
	return syscalls.Lookup(e.call()).ResultText(e.result())
}

// Error returns the name of the error of a system call that failed, such as ENOENT, or "".
func (e Event) Error() string {
	if !e.hasResult() {
		return ""
	}
	return syscalls.ErrnoName(e.result())
}

// Syscall returns the number of the system call that the event is, which may be the one that ends a thread.
func (e Event) Syscall() (number uint64, ok bool) {
	if !e.is(trace.Syscall) && !e.is(trace.Exec) && (!e.is(trace.Exit) || e.record.Has(trace.Killed)) {
		return 0, false
	}
	return uint64(e.record.Number()), true
}

// Submitted returns, for an operation of io_uring, the first event after the kernel took it. Its descriptors are those of then.
func (e Event) Submitted() (first EventNumber, ok bool) {
	if !e.is(trace.Completion) {
		return 0, false
	}
	c, _ := e.record.Find(trace.Submitted)
	return cmp.Or(EventNumber(c.Addr), e.Position.Event), true
}

// Written returns the data of a call to write, and whether that is all of it. The log holds all that went to standard
// output or error, by writev too, and the start of the rest. The data must not be changed.
func (e Event) Written() (data []byte, whole bool) {
	number, _ := e.Syscall()
	if _, output := e.Output(); len(output) > 0 && (number == syscall.SYS_WRITE || number == syscall.SYS_WRITEV) {
		return output, true
	} else if number != syscall.SYS_WRITE {
		return nil, false
	}
	data, size := loggedMemory(e.record).at(Addr(e.record.Arg(1))), e.record.Arg(2)
	return data[:min(uint64(len(data)), size)], uint64(len(data)) >= size
}

// Descriptors returns the descriptors among the arguments of a system call.
func (e Event) Descriptors() []int32 {
	if !e.hasResult() && !e.is(trace.Exec) {
		return nil
	}
	call := e.call()
	return syscalls.Lookup(call).Descriptors(call)
}

// Output returns what the event wrote to standard output (1) or standard error (2). Otherwise stream is 0.
// The data must not be changed.
func (e Event) Output() (stream int, data []byte) {
	if e.record == nil {
		return 0, nil
	}
	for c := range e.chunks(trace.Output) {
		if stream == 0 {
			stream, data = int(c.Addr), c.Data
		} else {
			data = append(data, c.Data...) // copies, since a chunk's data has no spare capacity
		}
	}
	return stream, data
}

// DescriptorEffect is a change in what a descriptor refers to. FD is now Closed, or a copy of CopyOf unless that is
// -1, or else open on Name. A relative Name starts from the directory descriptor Under, unless that is -1.
type DescriptorEffect = syscalls.Effect

// Effects returns how a system call changed its process's descriptors.
func (e Event) Effects() []DescriptorEffect {
	if !e.hasResult() {
		return nil
	}
	call := e.call()
	if row := syscalls.Lookup(call); row.HasEffects() { // most have none, and the memory would be allocated
		return row.Effects(call, e.record.Result(), loggedMemory(e.record))
	}
	return nil
}

// EventPath is a file's Name or, with Address, a socket's. A relative one starts from the directory descriptor Under,
// or if that is -1 from the working directory.
type EventPath = syscalls.Path

// Paths returns the files and addresses among the arguments of a system call.
func (e Event) Paths() []EventPath {
	if !e.hasResult() && !e.is(trace.Exec) {
		return nil
	}
	call := e.call()
	return syscalls.Lookup(call).Paths(call, e.record.Result(), loggedMemory(e.record))
}

// Signal is the delivery of a signal.
type Signal struct {
	Number    int
	Code      int32 // si_code
	Addr      Addr  // si_addr
	Fault     bool  // the instruction at the event's position raised it
	Fatal     bool  // it killed the process
	DumpsCore bool  // it killed the process, and is one whose default action dumps core
}

var coreSignals = []syscall.Signal{syscall.SIGQUIT, syscall.SIGILL, syscall.SIGTRAP, syscall.SIGABRT, syscall.SIGBUS,
	syscall.SIGFPE, syscall.SIGSEGV, syscall.SIGXCPU, syscall.SIGXFSZ, syscall.SIGSYS}

// Signal describes an event of the kind SignalEvent.
func (e Event) Signal() (Signal, bool) {
	if !e.is(trace.Signal) {
		return Signal{}, false
	}
	r := e.record
	s := Signal{Number: int(r.Number()), Code: int32(r.Arg(0)), Addr: Addr(r.Arg(1)),
		Fault: r.Has(trace.Fault), Fatal: r.Has(trace.Fatal)}
	s.DumpsCore = s.Fatal && slices.Contains(coreSignals, syscall.Signal(s.Number))
	return s, true
}

// NextThread returns the thread that runs after the event, or 0 if that does not change.
func (e Event) NextThread() TID {
	if e.is(trace.Switch) {
		return TID(e.record.Arg(0))
	}
	for c := range e.chunks(trace.Next) {
		return TID(c.Addr)
	}
	return 0
}

// Children returns the threads and processes that the event made.
func (e Event) Children() (children []Thread) {
	if !e.is(trace.Syscall) || e.record.Has(trace.Simple) {
		return nil // an Exec's Spawn chunk names the same thread in its next image
	}
	for c := range e.chunks(trace.Spawn) {
		child := c.Child()
		children = append(children, Thread{TID: child.TID, PID: child.PID})
	}
	return children
}
