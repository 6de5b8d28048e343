// Package unwind walks a stack one machine frame at a time, as far as it is asked to.
//
// It follows the frame tables where there are any, and otherwise frame pointers. It knows the frames that the
// kernel builds for signals, and the places where the Go runtime changes stack.
package unwind

import (
	"fmt"

	"github.com/ttd/ttd/symbols/internal/goruntime"
	"github.com/ttd/ttd/symbols/internal/machine"
	"github.com/ttd/ttd/symbols/internal/space"
)

// Frame is one machine frame.
type Frame struct {
	Index     int
	Registers machine.Registers
	Module    *space.Module // nil outside every file
	CFA       uint64        // 0 if unknown
	Return    uint64        // 0 if unknown
	// Exact means that the pc is the next instruction to run, rather than a return address.
	Exact  bool
	Signal bool
}

// PC returns the frame's instruction pointer.
func (f *Frame) PC() uint64 { return f.Registers.PC() }

// Site returns the address that describes the frame: for a caller, one within its call instruction.
func (f *Frame) Site() uint64 {
	if f.Exact {
		return f.PC()
	}
	return f.PC() - 1
}

// Stack is the frames of a thread or goroutine.
type Stack struct {
	Space  *space.Space
	Thread *machine.Thread
	G      *goruntime.G // nil outside Go
	// Parked means that the stack is a goroutine's that is on no thread, so Thread only lends its memory.
	Parked bool
	// Note says why the stack ends, if it does so before its start.
	Note string

	frames   []*Frame
	next     *Frame // has its registers, but has not been unwound
	switches map[uint64]bool
	callback uint64 // where the next callback from C has its frame on the system stack, once known
}

// New returns a thread's stack.
func New(s *space.Space, t *machine.Thread) *Stack {
	return &Stack{Space: s, Thread: t, G: s.Goroutine(t), next: &Frame{Registers: t.Registers, Exact: true}}
}

// Parked returns the stack of a goroutine that is on no thread.
func Parked(s *space.Space, t *machine.Thread, g *goruntime.G) *Stack {
	first := resume(g.Saved)
	first.Exact = g.Saved.PC == g.Start
	return &Stack{Space: s, Thread: t, G: g, Parked: true, next: first}
}

// Frame returns the nth frame, or nil.
func (s *Stack) Frame(n int) *Frame {
	for len(s.frames) <= n && s.next != nil {
		f := s.next
		f.Index, f.Module = len(s.frames), s.Space.At(f.Site())
		s.frames, s.next = append(s.frames, f), nil
		caller, err := s.unwind(f)
		if caller != nil {
			f.Return = caller.PC()
			err = s.check(f, caller)
		}
		if err != nil {
			s.Note = "the stack ends here: " + err.Error()
		} else {
			s.next = caller
		}
	}
	if n < 0 || n >= len(s.frames) {
		return nil
	}
	return s.frames[n]
}

// check rejects a caller that cannot be real, so that a smashed stack is neither followed nor endless.
func (s *Stack) check(f, caller *Frame) error {
	sp := caller.Registers.SP()
	if !caller.Exact && !s.isCode(caller.PC()) {
		return fmt.Errorf("the return address %#x is not code (was the stack overwritten?)", caller.PC())
	}
	if sp > f.Registers.SP() {
		return nil
	}
	// A signal, longjmp or Go runtime frame may lead to a lower stack, but not to the same place twice.
	mayDescend := f.Signal || f.Exact || s.G.Owns(sp) != s.G.Owns(f.Registers.SP())
	if !mayDescend || s.switches[sp] {
		return fmt.Errorf("the caller's frame at %#x is not above this one (was the stack overwritten?)", sp)
	}
	if s.switches == nil {
		s.switches = map[uint64]bool{}
	}
	s.switches[sp] = true
	return nil
}

// isCode accepts any readable address outside the files, since generated code lives there.
func (s *Stack) isCode(address uint64) bool {
	if m := s.Space.At(address - 1); m != nil {
		return m.IsCode(address-1-m.Bias) || m.IsCode(address-m.Bias)
	}
	return s.readable(address)
}

func (s *Stack) readable(address uint64) bool {
	_, err := machine.Uint(s.Thread, address, 1)
	return err == nil
}
