// Package cursor owns the position in time, the focus, undo, the breakpoints and the bookmarks.
//
// The Cursor, not the replay, says where the user is. A move may take many engine operations and is
// published only when it has succeeded; the next call brings the replay back if it is elsewhere. That is why a failed
// or cancelled move ends at once and leaves the cursor where it was.
//
// One lock guards the replay and all that is kept about it, here and in the packages above. It is taken only by Look,
// Use, UseAtCursor, Jump and Move, which must not be nested. State is published atomically, so it never waits.
package cursor

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/events"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/symbols"
	"github.com/ttd/ttd/symbols/spelling"
)

// Options are those of a session that bear on the cursor.
type Options struct{ FollowSource, Preload bool }

// Cursor is the user's moment and focus, and the replay that shows them.
type Cursor struct {
	options Options
	current atomic.Pointer[published]

	lock    *semaphore.Weighted // not a mutex, so that waiting for it can be cancelled
	replay  Replay
	scope   *inspect.Scope // of the focus; nil once the replay may have moved
	history history
}

type published struct {
	state   State
	program *symbols.Program // nil before any replay
}

// New returns a cursor at the start of a recording. It replays nothing.
func New(recording *events.Recording, replayer *engine.Replayer, programs *inspect.Programs, options Options) *Cursor {
	moment := inspect.Moment{Recording: recording, Programs: programs, View: replayer.View}
	c := &Cursor{options: options, lock: semaphore.NewWeighted(1), replay: Replay{Moment: moment, Engine: replayer}}
	first := recording.Processes[0].First()
	at := inspect.At{Position: first.Start, PID: first.PID, TID: first.PID, PC: first.Start.PC}
	c.current.Store(&published{state: State{At: at, Stop: StopStart}})
	return c
}

// State returns the state that the last call left. Before any replay it has only a position and ids.
func (c *Cursor) State() State { return c.current.Load().state }

// Sources returns the source files and names at the cursor, without waiting for a move.
func (c *Cursor) Sources() inspect.Sources {
	return inspect.Sources{Recording: c.replay.Recording, Program: c.current.Load().program}
}

// Work has the sole use of the replay, and may leave it anywhere. from is the cursor.
type Work[T any] func(ctx context.Context, r *Replay, from State) (T, error)

// locked runs work with the lock held; if atCursor is set, after bringing the replay to the cursor.
func locked[T any](ctx context.Context, c *Cursor, atCursor bool, work func(context.Context) (T, error)) (T, error) {
	return events.WhileOpen(ctx, c.replay.Recording, func(ctx context.Context) (none T, err error) {
		if err := c.lock.Acquire(ctx, 1); err != nil {
			return none, err
		}
		defer c.lock.Release(1)
		if atCursor {
			if err := c.returnToCursor(ctx); err != nil {
				return none, err
			}
		}
		return work(ctx)
	})
}

func (c *Cursor) returnToCursor(ctx context.Context) error {
	now := c.current.Load()
	if err := c.replay.Seek(ctx, now.state.Position); err != nil || now.program != nil {
		return err
	}
	return c.publish(now.state.stopInfo())
}

// Look runs look on the focus. It must not move the replay.
func Look[T any](ctx context.Context, c *Cursor, look func(inspect.Scope) (T, error)) (T, error) {
	return locked(ctx, c, true, func(context.Context) (none T, _ error) {
		if c.scope == nil {
			scope, err := c.replay.Scope(c.State().Focus)
			if err != nil {
				return none, err
			}
			c.scope = &scope
		}
		return look(*c.scope)
	})
}

// Where returns the state, replaying to the cursor if need be.
func (c *Cursor) Where(ctx context.Context) (State, error) {
	return locked(ctx, c, true, func(context.Context) (State, error) { return c.State(), nil })
}

// Use runs work that does not depend on where the replay is. The cursor stays.
func Use[T any](ctx context.Context, c *Cursor, work Work[T]) (T, error) {
	return use(ctx, c, false, work)
}

// UseAtCursor runs work that starts at the cursor. The cursor stays.
func UseAtCursor[T any](ctx context.Context, c *Cursor, work Work[T]) (T, error) {
	return use(ctx, c, true, work)
}

func use[T any](ctx context.Context, c *Cursor, atCursor bool, work Work[T]) (T, error) {
	return locked(ctx, c, atCursor, func(ctx context.Context) (T, error) {
		c.scope = nil
		return work(ctx, &c.replay, c.State())
	})
}

// Jump is Use, and then puts the cursor where the replay is.
func (c *Cursor) Jump(ctx context.Context, work Work[StopInfo]) (State, error) {
	return c.move(ctx, false, work)
}

// Move is UseAtCursor, and then puts the cursor where the replay is.
func (c *Cursor) Move(ctx context.Context, work Work[StopInfo]) (State, error) {
	return c.move(ctx, true, work)
}

func (c *Cursor) move(ctx context.Context, atCursor bool, work Work[StopInfo]) (State, error) {
	state, err := use(ctx, c, atCursor, func(ctx context.Context, r *Replay, from State) (State, error) {
		stop, err := work(ctx, r, from)
		if err == nil {
			err = c.publish(stop)
		}
		if err == nil {
			c.history.record(stop.kind, from, r.Position())
		}
		return c.State(), err
	})
	if err != nil {
		return c.State(), err
	}
	return state, nil
}

// publish puts the cursor where the replay is.
func (c *Cursor) publish(stop StopInfo) error {
	r := &c.replay
	scope, err := r.Scope(stop.Focus)
	if err != nil {
		return err
	}
	stack, threads := scope.Calls(), r.View().Threads()
	scope.Focus.Frame = c.chooseFrame(stack, scope.Focus)
	f := scope.Focus
	state := State{
		At:   r.At(r.Position(), f.TID, stack.Frame(0).Location),
		Stop: stop.Stop, Breakpoint: stop.Breakpoint, Write: stop.Write, Read: stop.Read, Note: spelling.Escape(stop.Note), Signal: r.Signal(),
		Thread: inspect.ThreadIndex(threads, f.TID) + 1, Threads: max(len(threads), 1),
		Goroutine: f.Parked, Frame: stack.Describe(f.Frame), Focus: f, Event: stop.Event,
	}
	if state.Goroutine == 0 {
		state.Goroutine = stack.Program.GoroutineID(stack.Thread)
	}
	c.scope = &scope
	before := c.current.Swap(&published{state, stack.Program})
	if c.options.Preload && before.program != stack.Program {
		stack.Program.Preload()
	}
	return nil
}

func (c *Cursor) chooseFrame(k *inspect.Stack, f inspect.Focus) int {
	switch {
	case f.Choice == inspect.ByUser:
		return f.Frame
	case f.Choice == inspect.ByOwnCode:
		if n := k.OwnFrame(0); n >= 0 {
			return n
		}
	}
	if c.options.FollowSource {
		return max(k.Find(0, k.HasSource), 0)
	}
	return 0
}
