package engine

import (
	"fmt"
	"math"
	"time"

	"github.com/ttd/ttd/engine/internal/trace"
)

func (e Event) timing() trace.Timing {
	if e.record == nil {
		return trace.Timing{}
	}
	return e.reader.Timing(e.image, e.record)
}

// Time returns when the event happened, or a system call began, from Info.Started. Events are numbered as they end, so a
// call that blocked comes after later ones. In a recording of format 1 times are estimates, good to about 300 ms.
func (e Event) Time() time.Duration {
	t := e.timing()
	if e.Kind == SyscallEvent {
		return t.End - t.Wait
	}
	return t.End
}

// Duration returns how long a system call took as the program saw it, and zero for other events.
func (e Event) Duration() time.Duration {
	if e.Kind != SyscallEvent {
		return 0
	}
	return e.timing().Wait
}

func (r *Recording) traceImage(id ImageID) (*trace.Image, error) {
	image, ok := r.trace.Image(id)
	if !ok {
		return nil, fmt.Errorf("the recording has no image %d", id)
	}
	return &image, nil
}

// Lifetime returns the times of an image's first and last moments.
func (r *Recording) Lifetime(id ImageID) (from, to time.Duration, err error) {
	image, err := r.traceImage(id)
	if err != nil {
		return 0, 0, err
	}
	first, err := r.trace.Cursor(id, 0).Peek()
	if err != nil {
		return 0, 0, err
	}
	last, err := r.trace.Cursor(id, image.End.Event).Peek()
	if err != nil {
		return 0, 0, err
	}
	start := r.trace.Timing(image, first)
	return start.End - start.Wait, r.trace.Timing(image, last).End, nil
}

// MomentAt returns the moment of an image that is nearest to a time. During a call that is the moment before the call.
// Between two events, ticks are taken to pass evenly: then byTick is set, and only the image and tick are known.
func (r *Recording) MomentAt(id ImageID, at time.Duration) (moment Position, byTick bool, err error) {
	image, err := r.traceImage(id)
	if err != nil {
		return moment, false, err
	}
	before, after, err := r.trace.Around(image, at)
	switch {
	case err != nil:
		return moment, false, err
	case after == nil:
		return image.End, false, nil
	}
	next := r.trace.Timing(image, after)
	reached := next.End - next.Wait
	switch {
	case after.Kind() == trace.Start || before == nil && at < reached:
		return image.Start, false, nil
	case at >= reached || after.Tick() == before.Tick():
		return after.Position(id), false, nil
	}
	left := r.trace.Timing(image, before).End
	ticks := math.Ceil(float64(at-left) / float64(reached-left) * float64(after.Tick()-before.Tick()))
	return Position{Image: id, Tick: min(before.Tick()+Tick(ticks), after.Tick())}, true, nil
}
