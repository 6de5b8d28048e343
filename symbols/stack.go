package symbols

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/ttd/ttd/symbols/internal/debuginfo"
	"github.com/ttd/ttd/symbols/internal/eval"
	"github.com/ttd/ttd/symbols/internal/golang"
	"github.com/ttd/ttd/symbols/internal/machine"
	"github.com/ttd/ttd/symbols/internal/space"
	"github.com/ttd/ttd/symbols/internal/unwind"
	"github.com/ttd/ttd/symbols/internal/value"
)

// Stack is the call stack of a thread or goroutine, unwound as far as it is asked for.
type Stack struct {
	program  *Program
	thread   Thread
	unwound  *unwind.Stack
	frames   []*Frame
	expanded int // how many machine frames are in frames
	problem  error
	caller   machine.Caller // or nil
	results  []value.Value  // what $result stands for
}

// Stack returns a thread's stack. It reads nothing yet.
func (p *Program) Stack(thread Thread) *Stack {
	return &Stack{program: p, thread: thread}
}

// Frame returns frame n, counting from the innermost, or nil if there is none. There is always a frame 0.
func (s *Stack) Frame(n int) *Frame {
	for len(s.frames) <= n && s.extend() {
	}
	if n < 0 || n >= len(s.frames) {
		return nil
	}
	return s.frames[n]
}

// Frames returns the innermost frames, at most limit. The note is empty if they are the whole stack,
// and otherwise says why they end.
func (s *Stack) Frames(limit int) (frames []*Frame, note string) {
	if limit = max(limit, 0); s.Frame(limit) != nil {
		return s.frames[:limit:limit], fmt.Sprintf("there are more than %d frames", limit)
	}
	note = s.unwound.Note
	if s.problem != nil {
		note = s.problem.Error()
	}
	return s.frames[:len(s.frames):len(s.frames)], note
}

// Top returns the highest address that the frames are known to reach, or the highest of all if there are more than limit.
// It reads no line or type information.
func (s *Stack) Top(limit int) (top uint64) {
	defer s.program.cache.guard(nil)
	s.Frame(0)
	for n := 0; s.problem == nil && n < limit; n++ {
		f := s.unwound.Frame(n)
		if f == nil {
			return top
		}
		top = max(top, f.CFA)
	}
	return math.MaxUint64
}

// Frame is one call. Its PC is the thread's in frame 0 and the return address in callers, whose line is the call's.
type Frame struct {
	Location
	// CFA is the stack pointer before the call that made this frame, or 0 if unknown.
	// An inlined frame has the CFA and the return address of the frame that holds it.
	CFA           uint64
	ReturnAddress uint64 // 0 if unknown
	Inlined       bool
	Signal        bool // the frame that the kernel built to run a signal handler
	// Tail says that the call has ended in a jump to the next function in, which has taken over its frame.
	// It has that one's CFA and return address. Its PC follows the jump, and it has no line if there are several.
	Tail bool

	stack    *Stack
	machine  *unwind.Frame
	function *debuginfo.Function
	delve    *golang.Frame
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
	defer p.cache.guard(&err)
	t, err := snapshot(thread)
	if err != nil {
		return id, 0, err
	}
	stack := unwind.New(p.space, t)
	top := stack.Frame(0)
	if top.CFA == 0 {
		return id, 0, errors.New(cmp.Or(stack.Note, "the frame cannot be found"))
	}
	return identify(stack, top.CFA), top.Return, nil
}

// ID identifies the frame, or for an inlined one the frame that holds it.
func (f *Frame) ID() FrameID {
	return identify(f.stack.unwound, f.CFA)
}

func identify(stack *unwind.Stack, cfa uint64) FrameID {
	if stack.G.Owns(cfa) {
		return FrameID{stack.G.ID, int64(cfa - stack.G.High)}
	}
	return FrameID{Base: int64(cfa)}
}

// extend adds the next machine frame, after the tail calls that its call led to.
func (s *Stack) extend() (more bool) {
	defer s.ensureFrame()
	defer s.program.cache.guard(&s.problem)
	if s.unwound == nil {
		t, err := snapshot(s.thread)
		s.unwound, s.problem = &unwind.Stack{Space: s.program.space, Thread: t}, err
		if err == nil {
			s.unwound = unwind.New(s.program.space, t)
		}
	}
	if s.problem != nil {
		return false
	}
	f := s.unwound.Frame(s.expanded)
	if f == nil {
		return false
	}
	s.expanded++
	if callee := s.unwound.Frame(f.Index - 1); callee != nil {
		s.addTailCalls(callee, f)
	}
	s.addCalls(f)
	return true
}

// addCalls adds a machine frame, after the calls that are inlined in it.
func (s *Stack) addCalls(f *unwind.Frame) {
	position, function := f.Module.Describe(f.Site())
	if f.Signal {
		position, function = space.Position{Function: "<signal handler called>"}, nil
	}
	for s.add(f, position, function); function != nil && function.Caller != nil; s.add(f, position, function) {
		position.File, position.Line = function.CallSite()
		function = function.Caller
		position.Function = function.Name()
	}
}

func (s *Stack) add(f *unwind.Frame, at space.Position, function *debuginfo.Function) {
	s.frames = append(s.frames, &Frame{Location: locationOf(f.PC(), at, s.program.pathAt(f.Site())), CFA: f.CFA, ReturnAddress: f.Return,
		Inlined: function != nil && function.Caller != nil, Signal: f.Signal, stack: s, machine: f, function: function})
}

// ensureFrame keeps the promise of a frame 0, in which registers and globals can be read whatever went wrong.
func (s *Stack) ensureFrame() {
	if len(s.frames) == 0 {
		s.add(&unwind.Frame{Registers: s.unwound.Thread.Registers, Exact: true}, space.Position{}, nil)
	}
}

func (f *Frame) scope() *eval.Scope {
	s := eval.InFrame(f.stack.unwound, f.machine, f.function)
	s.ThreadRegisters = f.stack.program.cache.options.ThreadRegisters
	s.Results, s.Caller = f.stack.results, f.stack.caller
	s.Kept = f.stack.program.cache.keptValue
	return s
}

// golang returns the frame as Delve sees it, or nil if the program has no Go debug information.
func (f *Frame) golang() *golang.Frame {
	p := f.stack.program
	if m := p.space.Go(); f.delve == nil && m != nil && m.HasGoValues() {
		target := p.cache.goTarget(m)
		if err := target.Load(); err != nil {
			m.Warn("%v", err)
			return nil
		}
		f.delve = target.Frame(f.stack.unwound, f.machine, f.scope())
	}
	return f.delve
}
