package engine

import (
	"errors"

	"github.com/ttd/ttd/engine/internal/trace"
)

// The classes of failure. Test for them with errors.Is; the error that is returned has a message of its own.
var (
	// ErrNotFound means that the program to record does not exist.
	ErrNotFound = errors.New("command not found")
	// ErrCannotRun means that the program to record exists, and cannot be executed.
	ErrCannotRun = errors.New("cannot execute")
	// ErrDamaged means that a file of the recording is missing, cut or changed.
	ErrDamaged = trace.ErrDamaged
	// ErrDiverged means that a replay did something other than what was recorded.
	ErrDiverged = trace.ErrDiverged
	// ErrCutShort means that the recording stops before the program did.
	ErrCutShort = trace.ErrCutShort
	// ErrUnsupported means that the recording needs another processor or a newer ttd.
	ErrUnsupported = trace.ErrUnsupported
)
