package inspect

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/symbols"
	"github.com/ttd/ttd/symbols/spelling"
)

// Frame is one call on the focused stack.
type Frame struct {
	symbols.Location
	Number    int // 0 is the innermost
	Inlined   bool
	Signal    bool // built by the kernel to run a signal handler
	HasSource bool
	Tail      bool // it has ended in a jump to the next function in
}

// Stack is the call stack of a focus, without the inlined calls that the focus hides.
type Stack struct {
	Program *symbols.Program
	Thread  symbols.Thread
	calls   *symbols.Stack
	Hidden  int
}

// RedZone is how much a function may use below the stack pointer.
const RedZone = 128

// SearchDepth bounds the search of a stack for a frame with some quality.
const SearchDepth = 256

// MaxBacktrace bounds a walk over a whole stack.
const MaxBacktrace = 10_000

// Stack returns the stack of a focus. Only that of a parked goroutine can fail.
func (m Moment) Stack(f Focus) (*Stack, error) {
	if f.TID == 0 {
		f.TID = m.View().Current().TID
	}
	k := &Stack{Program: m.Program(), Thread: stoppedThread{m.View, f.TID}, Hidden: f.Hidden}
	if f.Parked == 0 {
		k.calls = k.Program.Stack(k.Thread)
		return k, nil
	}
	var err error
	k.calls, err = k.Program.GoroutineStack(allThreads(m.View), f.Parked)
	return k, err
}

// Frame returns nil past the outermost frame.
func (k *Stack) Frame(n int) *symbols.Frame { return k.calls.Frame(n + k.Hidden) }

// Top returns an address above which no frame of the stack lies.
func (k *Stack) Top() uint64 { return k.calls.Top(SearchDepth) }

// AllowCalls lets expressions in the frames call functions.
func (k *Stack) AllowCalls(caller symbols.Caller) { k.calls.AllowCalls(caller) }

// Describe returns frame n, which must exist, fit to show.
func (k *Stack) Describe(n int) Frame {
	f := k.Frame(n)
	return Frame{Location: SafeLocation(f.Location), Number: n, Inlined: f.Inlined, Signal: f.Signal, HasSource: k.HasSource(f), Tail: f.Tail}
}

// Goroutine returns the goroutine that the stack belongs to or serves, or 0.
func (k *Stack) Goroutine() int64 {
	if stack := k.Frame(0).GoStack(); stack != nil {
		return stack.Goroutine
	}
	return 0
}

// HasSource reports whether a frame's source file is at hand.
func (k *Stack) HasSource(f *symbols.Frame) bool { return f.File != "" && k.Program.HasSource(f.File) }

// Find returns the number of the first frame from first on that passes a test, or -1.
func (k *Stack) Find(first int, test func(*symbols.Frame) bool) int {
	for n := first; n < first+SearchDepth && k.Frame(n) != nil; n++ {
		if test(k.Frame(n)) {
			return n
		}
	}
	return -1
}

// PCOf returns an address inside the instruction that frame n is executing, which for a caller is the call.
func (k *Stack) PCOf(n int) uint64 {
	if callee := k.CalleeOf(n); callee != nil && !callee.Signal {
		return k.Frame(n).PC - 1
	}
	return k.Frame(n).PC
}

// CalleeOf returns the nearest frame within frame n that is not inlined into it, or nil.
func (k *Stack) CalleeOf(n int) *symbols.Frame {
	for n--; n >= 0; n-- {
		if f := k.Frame(n); !f.Inlined {
			return f
		}
	}
	return nil
}

// SafeLocation makes a location fit to show.
func SafeLocation(l symbols.Location) symbols.Location {
	l.Function = spelling.Escape(l.Function)
	return l
}

// Scope is one frame of one thread or goroutine, at one moment. Expressions are evaluated there.
type Scope struct {
	Moment
	Focus Focus
	stack *Stack
}

// Scope returns the scope of a focus, and fails if there is no such frame.
func (m Moment) Scope(f Focus) (Scope, error) {
	const maxFrame = 1 << 30
	f.TID = cmp.Or(f.TID, m.View().Current().TID)
	k, err := m.Stack(f)
	switch {
	case err != nil:
	case f.Frame < 0:
		err = errors.New("there is no frame below frame 0, the innermost")
	case f.Frame > maxFrame || k.Frame(f.Frame) == nil:
		err = fmt.Errorf("the stack has no frame %d; `backtrace` lists its frames", f.Frame)
	}
	return Scope{m, f, k}, err
}

// Other returns the scope of a frame of a goroutine, or if that is 0 of a thread, at the same moment.
// Frames of the scope's own stack keep the numbers that they have there.
func (s Scope) Other(thread engine.TID, goroutine int64, frame int) (Scope, error) {
	f, err := s.ThreadFocus(thread)
	if goroutine != 0 {
		f, err = s.GoroutineFocus(goroutine)
	}
	if err != nil {
		return Scope{}, err
	}
	if f.TID == s.Focus.TID && s.Focus.Parked == 0 {
		f.Hidden = s.Focus.Hidden
	}
	f.Frame = frame
	return s.Scope(f)
}

// Calls returns the stack that the scope's frame is on.
func (s Scope) Calls() *Stack { return s.stack }

func (s Scope) frame() *symbols.Frame { return s.stack.Frame(s.Focus.Frame) }

// Frames returns at most limit frames, innermost first. The note says why they end, if the stack does not.
func (k *Stack) Frames(limit int) (frames []Frame, note string) {
	all, note := k.calls.Frames(limit + k.Hidden)
	for n := range len(all) - k.Hidden {
		frames = append(frames, k.Describe(n))
	}
	return frames, spelling.Escape(note)
}
