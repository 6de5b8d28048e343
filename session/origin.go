package session

import (
	"context"
	"errors"
)

// Link is one step in the travels of a value.
type Link struct {
	At      At
	Text    string // what happened to the value here
	Syscall string // the system call that brought it in
	End     string // in the last link: "computed", "constant", "event", "not modelled" or "start"
}

// Origin follows the value in a place or "$register" back through its copies, newest first.
// An empty place means the bad address of the fault at the cursor.
func (s *Session) Origin(ctx context.Context, place string) ([]Link, error) {
	return nil, errors.ErrUnsupported
}
