// Package golang reads Go values through Delve.
//
// Delve sees a backend that can only read. Frames come from our own unwinder, which also crosses C code and
// signal frames, and are matched to Delve's to make its scopes.
package golang

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/go-delve/delve/pkg/dwarf/op"
	"github.com/go-delve/delve/pkg/logflags"
	"github.com/go-delve/delve/pkg/proc"

	"github.com/ttd/ttd/symbols/internal/debuginfo"
	"github.com/ttd/ttd/symbols/internal/eval"
	"github.com/ttd/ttd/symbols/internal/machine"
	"github.com/ttd/ttd/symbols/internal/space"
	"github.com/ttd/ttd/symbols/internal/unwind"
)

// Target is Delve's view of one Go program at one load address. It is safe for concurrent use.
type Target struct {
	module *space.Module

	mu      sync.Mutex
	process *process
	delve   *proc.Target
	err     error
}

// NewTarget returns a target that is loaded when it is first used.
func NewTarget(m *space.Module) *Target { return &Target{module: m} }

var silenceLog = sync.OnceFunc(func() {
	logflags.SetLoggerFactory(func(bool, logflags.Fields, io.Writer) logflags.Logger { return silence{} })
})

// Load does now the slow work of the first use.
func (t *Target) Load() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.load()
}

func (t *Target) load() error {
	if t.delve != nil || t.err != nil {
		return t.err
	}
	// Delve parses in goroutines of its own, where a panic cannot be caught, so it gets only sound files.
	t.err = errors.New("the debug information for Go is missing or damaged")
	debug := t.module.Debug()
	if !t.module.HasGoValues() || !debug.Sound() {
		return t.err
	}
	silenceLog()
	info := proc.NewBinaryInfo("linux", "amd64", false)
	t.process = &process{info: info, entry: t.module.Entry + t.module.Bias, breakpoints: proc.NewBreakpointMap(),
		thread: &thread{Thread: &machine.Thread{Memory: machine.Nowhere{}}, info: info}}
	_, add := proc.NewGroup(nil, proc.NewTargetGroupConfig{})
	if t.delve, t.err = add(t.process, 1, t.process.thread, debug.Copy, proc.StopAttached, ""); t.err != nil {
		t.err = fmt.Errorf("cannot read the debug information for Go: %w", t.err)
	}
	return t.err
}

// Close releases Delve's files.
func (t *Target) Close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.process != nil {
		t.process.info.Close()
	}
	t.delve, t.err = nil, errors.New("the recording is closed")
}

// Frame is a place to evaluate Go expressions in. If it is not in Go code, only globals are in scope.
type Frame struct {
	target *Target
	stack  *unwind.Stack
	frame  *unwind.Frame
	own    *eval.Scope
	scope  *proc.EvalScope
	wantsG bool // an expression may name runtime.curg
}

// Frame returns the Go view of a scope.
func (t *Target) Frame(stack *unwind.Stack, frame *unwind.Frame, own *eval.Scope) *Frame {
	return &Frame{target: t, stack: stack, frame: frame, own: own}
}

// with runs something in Delve, with the frame's thread as the one it reads.
func (f *Frame) with(do func() error) (err error) {
	t := f.target
	t.mu.Lock()
	defer t.mu.Unlock()
	defer func() {
		if problem := recover(); problem != nil {
			err = fmt.Errorf("unsupported by the Go reader: %v", problem)
		}
	}()
	if err := t.load(); err != nil {
		return err
	}
	if t.process.thread.Thread != f.stack.Thread {
		t.process.thread.Thread = f.stack.Thread
		t.delve.ClearCaches()
	}
	return do()
}

func (f *Frame) inGo() bool { return f.own.Language() == debuginfo.Go }

// globalScope returns the scope of a function that has no variables.
func (f *Frame) globalScope(from machine.Memory) *proc.EvalScope {
	fn := f.target.process.info.LookupFunc()["runtime.goexit"][0]
	scope := proc.FrameToScope(f.target.delve, memory{from}, nil, 0, proc.Stackframe{
		Call: proc.Location{Fn: fn}, Regs: f.dwarfRegisters(machine.Registers{})})
	scope.PC = fn.Entry
	return scope
}

func (f *Frame) currentScope() (*proc.EvalScope, error) {
	if f.scope != nil {
		return f.scope, nil
	}
	if !f.inGo() {
		f.scope = f.globalScope(f.stack.Thread)
		return f.scope, nil
	}
	var g *proc.G
	var frames []proc.Stackframe
	if f.needsStack() {
		g, frames = f.delveFrames()
	}
	if len(frames) == 0 {
		if f.own.Function.Caller != nil {
			return nil, errors.New("unsupported: the variables of this inlined call cannot be found")
		}
		file, line, fn := f.target.process.info.PCToLine(f.frame.Site())
		frames = []proc.Stackframe{{Call: proc.Location{File: file, Line: line, Fn: fn}}}
	}
	f.scope = proc.FrameToScope(f.target.delve, memory{f.stack.Thread}, g, f.stack.Thread.ID, frames...)
	f.scope.PC, f.scope.Regs = f.frame.Site(), f.dwarfRegisters(f.frame.Registers)
	f.scope.Regs.CFA, f.scope.Regs.FrameBase = int64(f.frame.CFA), int64(f.frame.CFA)
	return f.scope, nil
}

// needsStack reports whether Delve has to unwind for itself, which takes most of the time of an evaluation.
func (f *Frame) needsStack() bool {
	function, m := f.own.Function, f.target.module
	return f.wantsG || function.Caller != nil || strings.Contains(function.Name(), "-range") || m.Info().InnermostAt(f.frame.Site()-m.Bias) != function
}

// delveFrames returns Delve's frames from this one outwards, if it finds the same frame.
func (f *Frame) delveFrames() (g *proc.G, frames []proc.Stackframe) {
	if f.stack.G != nil {
		g, _ = proc.FindGoroutine(f.target.delve, f.stack.G.ID)
	}
	const inlinedPerFrame = 16
	for _, depth := range []int{f.frame.Index + 4, (f.frame.Index + 4) * inlinedPerFrame} {
		if g != nil {
			frames, _ = proc.GoroutineStacktrace(f.target.delve, g, depth, 0)
		} else {
			frames, _ = proc.ThreadStacktrace(f.target.delve, f.target.process.thread, depth)
		}
		for i, candidate := range frames {
			// Inlined calls come just before the frame that holds them.
			first := i - f.own.Function.Depth()
			if !candidate.Inlined && uint64(candidate.Regs.CFA) == f.frame.CFA && candidate.Current.PC == f.frame.PC() &&
				first >= 0 && frames[first].Call.Fn != nil && frames[first].Call.Fn.Name == f.own.Function.Name() {
				return g, frames[first:]
			}
		}
	}
	return g, nil
}

// dwarfRegisters gives Delve just the registers that are known, so that it cannot use a stale one.
func (f *Frame) dwarfRegisters(known machine.Registers) op.DwarfRegisters {
	all := make([]*op.DwarfRegister, machine.ST0)
	for n := range machine.XMM0 {
		if content, ok := known.Get(n); ok {
			all[n] = op.DwarfRegisterFromUint64(content)
		}
	}
	r := op.NewDwarfRegisters(f.target.module.Bias, all, binary.LittleEndian, uint64(machine.RIP), uint64(machine.RSP), uint64(machine.RBP), 0)
	if f.frame.Index == 0 && !f.stack.Parked {
		r.SetLoadMoreCallback(func() {
			if floats, err := f.stack.Thread.Floats(); err == nil {
				for i := range floats.XMM {
					all[int(machine.XMM0)+i] = op.DwarfRegisterFromBytes(floats.XMM[i][:])
				}
			}
		})
	}
	return *r
}
