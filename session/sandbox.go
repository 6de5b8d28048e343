package session

import (
	"context"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/cursor"
	"github.com/ttd/ttd/session/internal/invoke"
)

// Sandbox is a throwaway copy of one moment, for a front end that builds its own function calls.
// Make one call of it at a time, and close it before the session.
type Sandbox struct {
	*engine.Sandbox
	copy *invoke.Copy
}

// Sandbox copies the moment at the cursor. Flush runs on the given thread.
func (s *Session) Sandbox(ctx context.Context, thread TID) (*Sandbox, error) {
	return cursor.UseAtCursor(ctx, s.cursor, func(ctx context.Context, r *cursor.Replay, _ cursor.State) (*Sandbox, error) {
		c, err := invoke.New(ctx, r, thread)
		if err != nil {
			return nil, err
		}
		return &Sandbox{c.Sandbox, c}, nil
	})
}

// Flush returns, as whole lines that are not escaped, what calls have printed or buffered since it was last called,
// and which system calls they were refused.
func (s *Sandbox) Flush(ctx context.Context) string { return invoke.Describe(s.copy.Effects(ctx)) }
