package session

import (
	"context"
	"fmt"

	"github.com/ttd/ttd/engine"
)

// Seek moves to a position in any process.
func (s *Session) Seek(ctx context.Context, to Position) (State, error) {
	return s.jump(ctx, func(ctx context.Context) (arrival, error) {
		if _, ok := s.recording.Image(to.Image); !ok {
			return arrival{}, fmt.Errorf("position %s is not in this recording, which has no image %d", to, to.Image)
		}
		return arrival{stop: StopDone}, s.seek(ctx, to)
	})
}

// seekTick moves to the first moment of the current image that has the given count.
func (s *Session) seekTick(ctx context.Context, tick Tick) (State, error) {
	return s.jump(ctx, func(ctx context.Context) (arrival, error) {
		image := s.image(s.State().Position.Image)
		if tick < image.Start.Tick || tick > image.End.Tick {
			return arrival{}, fmt.Errorf("there is no tick %d: this image runs from tick %d to %d", tick, image.Start.Tick, image.End.Tick)
		}
		return arrival{stop: StopDone}, s.replay.SeekTick(ctx, image.ID, tick)
	})
}

// seekEventNumber moves to just before an event of any process.
func (s *Session) seekEventNumber(ctx context.Context, n EventNumber) (State, error) {
	return s.jump(ctx, func(ctx context.Context) (arrival, error) {
		event, err := s.recording.Event(n)
		if err != nil {
			return arrival{}, err
		}
		return s.seekEvent(ctx, event)
	})
}

func (s *Session) seekEvent(ctx context.Context, event engine.Event) (arrival, error) {
	return arrival{stop: StopDone, event: event.Position.Event}, s.seek(ctx, s.momentOf(event))
}

// momentOf returns the position just before an event. The event that opens an image has none, so it gets the next.
func (s *Session) momentOf(event engine.Event) Position {
	if start := s.image(event.Position.Image).Start; event.Position.Event < start.Event {
		return start
	}
	return event.Position
}

// SeekEdge moves to the end of the current process, or Backward to its start.
func (s *Session) SeekEdge(ctx context.Context, direction Direction) (State, error) {
	return s.jump(ctx, func(ctx context.Context) (arrival, error) {
		p := s.ProcessOf(s.State().Position.Image)
		if direction == Backward {
			return arrival{stop: StopStart}, s.seek(ctx, p.first().Start)
		}
		return arrival{stop: StopEnd}, s.seek(ctx, p.last().End)
	})
}

// index returns when the background pass has covered every image of the current process.
func (s *Session) index(ctx context.Context) error {
	_, err := inTurn(ctx, s, func(ctx context.Context) (struct{}, error) {
		cursor := s.State().Position
		var visits []Position
		for _, image := range s.ProcessOf(cursor.Image).Images {
			if image.ID != cursor.Image {
				visits = append(visits, image.Start)
			}
		}
		// The cursor's image comes last, so that its checkpoints are the ones that a tight budget keeps.
		for _, position := range append(visits, cursor) {
			if err := s.seek(ctx, position); err != nil {
				return struct{}{}, err
			}
			if err := s.replay.Index(ctx); err != nil {
				return struct{}{}, err
			}
		}
		return struct{}{}, nil
	})
	return err
}
