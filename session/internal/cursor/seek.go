package cursor

import (
	"context"
	"fmt"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/events"
	"github.com/ttd/ttd/session/internal/inspect"
)

// Seek moves to a position in any process.
func (c *Cursor) Seek(ctx context.Context, to engine.Position) (State, error) {
	return c.Jump(ctx, func(ctx context.Context, r *Replay, from State) (StopInfo, error) {
		if _, ok := r.Recording.File.Image(to.Image); !ok {
			return StopInfo{}, fmt.Errorf("position %s is not in this recording, which has no image %d", to, to.Image)
		}
		return StopInfo{Stop: StopDone}, r.Seek(ctx, to)
	})
}

// SeekTick moves to the first moment of the current image that has the given count.
func (c *Cursor) SeekTick(ctx context.Context, tick engine.Tick) (State, error) {
	return c.Jump(ctx, func(ctx context.Context, r *Replay, from State) (StopInfo, error) {
		image := r.Recording.Image(from.Position.Image)
		if tick < image.Start.Tick || tick > image.End.Tick {
			return StopInfo{}, fmt.Errorf("there is no tick %d: this image runs from tick %d to %d", tick, image.Start.Tick, image.End.Tick)
		}
		return StopInfo{Stop: StopDone}, r.SeekTick(ctx, image.ID, tick)
	})
}

// SeekTime moves to a time. It stays in the current process if that is alive then.
func (c *Cursor) SeekTime(ctx context.Context, t events.Time) (State, error) {
	return c.Jump(ctx, func(ctx context.Context, r *Replay, from State) (StopInfo, error) {
		to, byTick, err := r.Recording.MomentAt(ctx, t, from.Position.Image)
		switch {
		case err != nil:
			return StopInfo{}, err
		case byTick:
			return StopInfo{Stop: StopDone}, r.SeekTick(ctx, to.Image, to.Tick)
		}
		return StopInfo{Stop: StopDone}, r.Seek(ctx, to)
	})
}

// SeekEvent moves to just before an event of any process.
func (c *Cursor) SeekEvent(ctx context.Context, n engine.EventNumber) (State, error) {
	return c.Jump(ctx, func(ctx context.Context, r *Replay, from State) (StopInfo, error) {
		event, err := r.Recording.File.Event(n)
		if err != nil {
			return StopInfo{}, err
		}
		stop, err := SeekEvent(ctx, r, event)
		stop.Focus = c.chosen(stop.Focus)
		return stop, err
	})
}

// chosen leads a focus that a person has picked to its own frame. Scripts count on frame 0.
func (c *Cursor) chosen(f inspect.Focus) inspect.Focus {
	if c.options.FollowSource {
		f.Choice = inspect.ByOwnCode
	}
	return f
}

// SeekEvent takes the replay to just before an event.
func SeekEvent(ctx context.Context, r *Replay, event engine.Event) (StopInfo, error) {
	stop := StopInfo{Stop: StopDone, Event: event.Position.Event}
	if _, unfinished := event.CutOff(); unfinished { // another thread may have the turn there
		stop.Focus.TID = event.TID
	}
	return stop, r.Seek(ctx, r.Recording.MomentOf(event))
}

// Search moves to the nearest event of any process that matches. With wrap it goes on from the other end.
func (c *Cursor) Search(ctx context.Context, q *events.Query, direction engine.Direction, wrap bool) (State, error) {
	return c.Jump(ctx, func(ctx context.Context, r *Replay, from State) (StopInfo, error) {
		found, err := r.Recording.Search(ctx, q, from.Position, from.Event, direction, wrap)
		if err != nil {
			return StopInfo{}, err
		}
		stop, err := SeekEvent(ctx, r, *found)
		stop.Focus = c.chosen(stop.Focus)
		return stop, err
	})
}

// SeekEdge moves to the end of the current process, or Backward to its start.
func (c *Cursor) SeekEdge(ctx context.Context, direction engine.Direction) (State, error) {
	return c.Jump(ctx, func(ctx context.Context, r *Replay, from State) (StopInfo, error) {
		p := r.Recording.ProcessOf(from.Position.Image)
		if direction == engine.Backward {
			return StopInfo{Stop: StopStart}, r.Seek(ctx, p.First().Start)
		}
		return StopInfo{Stop: StopEnd}, r.Seek(ctx, p.Last().End)
	})
}

// SeekProcess moves to a process, at the moment nearest the cursor.
func (c *Cursor) SeekProcess(ctx context.Context, pid engine.TID) (State, error) {
	return c.Jump(ctx, func(ctx context.Context, r *Replay, from State) (StopInfo, error) {
		to, err := r.Recording.NearestMoment(pid, from.Position)
		if err != nil {
			return StopInfo{}, err
		}
		return StopInfo{Stop: StopDone}, r.Seek(ctx, to)
	})
}

// Index returns when the background pass has covered every image of the current process.
func (c *Cursor) Index(ctx context.Context) error {
	_, err := Use(ctx, c, func(ctx context.Context, r *Replay, from State) (struct{}, error) {
		var visits []engine.Position
		for _, image := range r.Recording.ProcessOf(from.Position.Image).Images {
			if image.ID != from.Position.Image {
				visits = append(visits, image.Start)
			}
		}
		// The cursor's image comes last, so that its checkpoints are the ones that a tight budget keeps.
		for _, position := range append(visits, from.Position) {
			if err := r.Seek(ctx, position); err != nil {
				return struct{}{}, err
			}
			if err := r.Engine.Index(ctx); err != nil {
				return struct{}{}, err
			}
		}
		return struct{}{}, nil
	})
	return err
}

// refocus changes the focus to the one that choose returns, and keeps the cursor and its reason.
func (c *Cursor) refocus(ctx context.Context, choose func(inspect.Moment, inspect.Focus) (inspect.Focus, error)) (State, error) {
	return c.Move(ctx, func(_ context.Context, r *Replay, from State) (stop StopInfo, err error) {
		stop = from.stopInfo()
		stop.Focus, err = choose(r.Moment, from.Focus)
		return stop, err
	})
}

// SelectFrame chooses the frame in which expressions are evaluated.
func (c *Cursor) SelectFrame(ctx context.Context, n int) (State, error) {
	return c.refocus(ctx, func(_ inspect.Moment, f inspect.Focus) (inspect.Focus, error) {
		f.Frame, f.Choice = n, inspect.ByUser
		return f, nil
	})
}

// SelectThread focuses on a live thread.
func (c *Cursor) SelectThread(ctx context.Context, tid engine.TID) (State, error) {
	return c.refocus(ctx, func(m inspect.Moment, _ inspect.Focus) (inspect.Focus, error) {
		f, err := m.ThreadFocus(tid)
		return c.chosen(f), err
	})
}

// SelectGoroutine focuses on a live goroutine.
func (c *Cursor) SelectGoroutine(ctx context.Context, id int64) (State, error) {
	return c.refocus(ctx, func(m inspect.Moment, _ inspect.Focus) (inspect.Focus, error) {
		f, err := m.GoroutineFocus(id)
		return c.chosen(f), err
	})
}
