// Package work keeps everything slow off the UI's loop.
//
// A Queue runs the jobs that need the replay, one at a time. A Slot runs one reader of the recording, of which only
// the newest matters. Both hand their results back as functions, which the loop takes from the Group and calls, so
// no model is ever touched by two goroutines.
package work

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"
)

// Group owns the goroutines of one screen.
type Group struct {
	ctx     context.Context
	stop    context.CancelCauseFunc
	results chan func()
	running sync.WaitGroup
	readers atomic.Int32
}

// NewGroup returns a group that ends with ctx.
func NewGroup(ctx context.Context) *Group {
	g := &Group{results: make(chan func(), 1024)}
	g.ctx, g.stop = context.WithCancelCause(ctx)
	return g
}

// Panic is the reason for a group's end when one of its goroutines panicked.
// It is an error rather than a crash so that the terminal is restored first.
type Panic struct{ report string }

func (p Panic) Error() string { return "internal error: " + p.report }

func (g *Group) start(run func()) {
	g.running.Go(func() {
		defer func() {
			if cause := recover(); cause != nil {
				g.stop(Panic{fmt.Sprintf("%v\n%s", cause, debug.Stack())})
			}
		}()
		run()
	})
}

// Post hands a function to the UI's loop.
func (g *Group) Post(result func()) {
	select {
	case g.results <- result:
	case <-g.ctx.Done():
	}
}

// Results waits for a result, and returns it with all that are ready. When the group has ended it says why.
func (g *Group) Results() ([]func(), error) {
	select {
	case first := <-g.results:
		all := []func(){first}
		for range len(g.results) {
			all = append(all, <-g.results)
		}
		return all, nil
	case <-g.ctx.Done():
		return nil, context.Cause(g.ctx)
	}
}

// Reading reports whether a slot's result has yet to reach the loop.
func (g *Group) Reading() bool { return g.readers.Load() > 0 }

// Close cancels all work, and waits a little for it. Reading symbols cannot be cancelled and must not delay quitting.
func (g *Group) Close() {
	g.stop(nil)
	done := make(chan struct{})
	go func() { g.running.Wait(); close(done) }()
	select {
	case <-done:
	case <-time.After(300 * time.Millisecond):
	}
}

// Slot holds at most one running reader. Its methods belong to the UI's loop. The zero Slot is empty.
type Slot struct{ cancel context.CancelFunc }

// Start cancels the slot's reader and starts another. What it posts is dropped if it has been replaced by then.
func (s *Slot) Start(g *Group, read func(ctx context.Context, post func(func()))) {
	s.Stop()
	ctx, cancel := context.WithCancel(g.ctx)
	s.cancel = cancel
	g.readers.Add(1)
	g.start(func() {
		read(ctx, func(result func()) {
			g.Post(func() {
				if ctx.Err() == nil {
					result()
				}
			})
		})
		g.Post(func() { g.readers.Add(-1) })
	})
}

// Stop cancels the slot's reader.
func (s *Slot) Stop() {
	if s.cancel != nil {
		s.cancel()
	}
}
