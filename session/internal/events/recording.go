// Package events answers what the log alone can: processes, queries, output, descriptors' names and the timeline.
//
// Nothing here uses the cursor's replay, so it all runs alongside a move: a search for data that the log lacks has its own.
// Recording owns the open files, and every call that reads
// them, here or above, goes through WhileOpen. Catalog and Timelines each own a cache and the lock for it.
package events

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"sync"
	"sync/atomic"

	"github.com/ttd/ttd/engine"
)

// Recording is an open recording and its processes.
type Recording struct {
	File      *engine.Recording
	Processes []Process // in the order in which they started; never changed
	Catalog   *Catalog
	// ReplayOptions are for the replays that searches make. They must be set before the first.
	ReplayOptions engine.ReplayOptions

	searches dataSearches
	seeking  atomic.Pointer[Query] // that Search is looking for

	closing atomic.Bool
	closed  context.Context
	cancel  context.CancelFunc
	users   sync.RWMutex // read-locked by each call that uses the files
}

// Open opens a recording that has at least one image.
func Open(path string) (*Recording, error) {
	file, err := engine.Open(path)
	if err != nil {
		return nil, err
	}
	r := &Recording{File: file, Processes: groupProcesses(file.Images())}
	if len(r.Processes) == 0 {
		file.Close()
		return nil, fmt.Errorf("%s: %w: it ends before the program starts", path, engine.ErrCutShort)
	}
	r.Catalog = newCatalog(r)
	r.closed, r.cancel = context.WithCancel(context.Background())
	return r, nil
}

// Close cancels the running calls, waits for them, runs release and closes the files. It does so only once.
func (r *Recording) Close(release func()) error {
	if r.closing.Swap(true) {
		return nil
	}
	r.cancel()
	r.users.Lock()
	defer r.users.Unlock()
	r.searches.running.Wait()
	release()
	return r.File.Close()
}

var errClosed = errors.New("the recording has been closed")

// WhileOpen runs work with a context that Close cancels, and makes Close wait for it.
func WhileOpen[T any](ctx context.Context, r *Recording, work func(context.Context) (T, error)) (T, error) {
	var none T
	if !r.users.TryRLock() {
		return none, errClosed
	}
	defer r.users.RUnlock()
	if r.closed.Err() != nil {
		return none, errClosed
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(r.closed, cancel)()
	return work(ctx)
}

// Image returns the zero value if there is no such image.
func (r *Recording) Image(id engine.ImageID) engine.Image {
	image, _ := r.File.Image(id)
	return image
}

// Events is the file's, with an end when ctx is cancelled.
func (r *Recording) Events(ctx context.Context, within engine.EventRange) iter.Seq2[engine.Event, error] {
	const checkEvery = 256
	return func(yield func(engine.Event, error) bool) {
		seen := 0
		for event, err := range r.File.Events(within) {
			if err == nil && seen%checkEvery == 0 {
				err = ctx.Err()
			}
			seen++
			if !yield(event, err) || err != nil {
				return
			}
		}
	}
}

// MomentOf returns the position just before an event. The event that opens an image has none, so it gets the next,
// and a call that never returned gets that of its end.
func (r *Recording) MomentOf(event engine.Event) engine.Position {
	if end, ok := event.CutOff(); ok {
		return end
	}
	if start := r.Image(event.Position.Image).Start; event.Position.Event < start.Event {
		return start
	}
	return event.Position
}
