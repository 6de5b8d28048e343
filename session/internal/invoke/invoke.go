// Package invoke calls a recorded program's functions, in a throwaway copy of the cursor's moment.
package invoke

import (
	"context"
	"encoding/binary"
	"fmt"
	"path"
	"strings"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/cursor"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/symbols"
)

// Copy is a sandbox, and the symbols to go with it.
type Copy struct {
	*engine.Sandbox
	Moment inspect.Moment

	thread   engine.TID  // the one that flushes, and that expressions call on
	returnTo engine.Addr // readable, since unwinders look at the code that a frame returns to
	// spareStack is for flushing, which must leave alone the frames of a call: a result may lie there.
	spareStack engine.Addr
}

// New copies the replay's moment. What stdio was holding back then is dropped, so as not to pass for a call's output.
func New(ctx context.Context, r *cursor.Replay, thread engine.TID) (*Copy, error) {
	sandbox, err := r.Engine.Sandbox(ctx)
	if err != nil {
		return nil, err
	}
	c := &Copy{Sandbox: sandbox, Moment: r.In(sandbox.View()), thread: thread}
	const stackSize, margin = 256 << 10, 16
	spare, err := sandbox.Allocate(stackSize)
	if err != nil {
		sandbox.Close()
		return nil, err
	}
	c.spareStack, c.returnTo = spare+stackSize, spare+margin
	c.Effects(ctx)
	return c, nil
}

// Effects returns what has been printed and refused since it was last called, with what stdio has buffered.
func (c *Copy) Effects(ctx context.Context) engine.CallEffects {
	program := c.Moment.Program()
	stream, ok := program.LookupSymbol("stdout")
	var pointer [8]byte
	if _, err := c.View().ReadMemory(engine.Addr(stream.Address), pointer[:]); !ok || err != nil || pointer == [8]byte{} {
		return c.TakeEffects()
	}
	// Another thread may hold the stream's lock. A static program has only what it uses.
	for _, name := range []string{"fflush_unlocked", "fflush", "_IO_file_sync"} {
		if flush, ok := program.LookupSymbol(name); ok {
			arguments := symbols.Arguments{General: map[symbols.Register]uint64{
				symbols.RDI: binary.LittleEndian.Uint64(pointer[:]), symbols.RSP: uint64(c.spareStack),
			}}
			_, _ = c.call(ctx, flush.Address, arguments) // it fails before the C library is set up, when there is nothing to flush
			break
		}
	}
	return c.TakeEffects()
}

// call builds a frame below the thread's own, and runs a function in it.
func (c *Copy) call(ctx context.Context, entry uint64, arguments symbols.Arguments) (engine.CallOutcome, error) {
	const alignment, directionFlag = 64, 1 << 10
	regs, err := c.View().Registers(c.thread)
	if err != nil {
		return engine.CallOutcome{}, err
	}
	for register, content := range arguments.General {
		*regs.At(engine.Register(register)) = content
	}
	frame := append(binary.LittleEndian.AppendUint64(nil, uint64(c.returnTo)), arguments.Stack...)
	regs.Rsp = (regs.Rsp-inspect.RedZone-uint64(len(arguments.Stack)))&^(alignment-1) - 8
	regs.Rip, regs.Eflags = entry, regs.Eflags&^directionFlag
	if err := c.WriteMemory(engine.Addr(regs.Rsp), frame); err != nil {
		return engine.CallOutcome{}, fmt.Errorf("the thread's stack has no room for a call: %w", err)
	}
	return c.Call(ctx, engine.Call{Thread: c.thread, Registers: regs, Vectors: arguments.XMM, Returns: []engine.Addr{c.returnTo}})
}

// Look is cursor.Look in a copy of the moment, where expressions can call functions. The effects come with an error too.
func Look(ctx context.Context, at *cursor.Cursor, look func(inspect.Scope) error) (effects engine.CallEffects, err error) {
	_, err = cursor.UseAtCursor(ctx, at, func(ctx context.Context, r *cursor.Replay, from cursor.State) (none struct{}, _ error) {
		if from.Focus.Parked != 0 {
			return none, inspect.ErrParked(from.Focus)
		}
		c, err := New(ctx, r, from.TID)
		if err != nil {
			return none, err
		}
		defer c.Close()
		scope, err := c.Moment.Scope(from.Focus)
		if err != nil {
			return none, err
		}
		scope.Calls().AllowCalls(caller{ctx, c})
		err = look(scope)
		effects = c.Effects(ctx)
		return none, err
	})
	return effects, err
}

// caller is a copy as package symbols uses it, for one expression.
type caller struct {
	ctx  context.Context
	copy *Copy
}

func (c caller) Allocate(size uint64) (uint64, error) {
	address, err := c.copy.Allocate(size)
	return uint64(address), err
}

func (c caller) WriteMemory(address uint64, data []byte) error {
	return c.copy.WriteMemory(engine.Addr(address), data)
}

func (c caller) Call(entry uint64, arguments symbols.Arguments) (symbols.Thread, error) {
	outcome, err := c.copy.call(c.ctx, entry, arguments)
	if err != nil {
		return nil, err
	}
	thread := inspect.ThreadOf(ended{c.copy.View(), outcome}, c.copy.thread)
	if outcome.Failure != "" {
		return nil, fmt.Errorf("it %s, in %s", outcome.Failure, whereabouts(c.copy.Moment.Program(), thread))
	}
	return thread, nil
}

// whereabouts names the innermost frame of the program's own code, or else the innermost.
func whereabouts(program *symbols.Program, thread symbols.Thread) string {
	frames, _ := program.Stack(thread).Frames(inspect.SearchDepth)
	at := frames[0]
	for _, f := range frames {
		if f.IsOwn() {
			at = f
			break
		}
	}
	switch {
	case at.Line != 0:
		return fmt.Sprintf("%s at %s:%d", at.Function, path.Base(at.File), at.Line)
	case at.Function != "":
		return at.Function
	}
	return fmt.Sprintf("the code at %#x", at.PC)
}

// ended shows the calling thread as a call has left it.
type ended struct {
	engine.View
	outcome engine.CallOutcome
}

func (e ended) Registers(engine.TID) (engine.Registers, error) { return e.outcome.Registers, nil }
func (e ended) Vectors(engine.TID) ([]engine.Vector, error)    { return e.outcome.Vectors, nil }

// Describe words effects as whole lines, not escaped.
func Describe(effects engine.CallEffects) string {
	text := string(effects.Output)
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	if effects.Cut {
		text += "(the rest of the output is left out)\n"
	}
	if len(effects.Refused) > 0 {
		text += "(the copy failed these system calls: " + strings.Join(effects.Refused, ", ") + ")\n"
	}
	return text
}
