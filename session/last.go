package session

import (
	"context"

	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/session/internal/track"
)

// LastValue is a variable that is optimised out, at the latest moment of its call at which it was not.
type LastValue struct {
	Value string
	At    At
}

// LastValues returns a LastValue or nil for each of some variables of the selected frame. It replays up to 64 million
// ticks before the cursor, so it is far slower than Locals.
func (s *Session) LastValues(ctx context.Context, variables []Variable) ([]*LastValue, error) {
	lasts, err := s.analyst.LastValuesOf(ctx, convert(variables, func(v Variable) inspect.Variable { return inspect.Variable(v) }))
	return convert(lasts, func(last *track.Last) *LastValue {
		if last == nil {
			return nil
		}
		return &LastValue{last.Value, At(last.At)}
	}), err
}
