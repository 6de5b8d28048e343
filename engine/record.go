package engine

import (
	"context"
	"errors"
	"os"
)

// RecordOptions say what to record and how.
type RecordOptions struct {
	Dir     string   // the recording; it must not exist
	Command []string // looked up in PATH as a shell would
	Env     []string // nil for ttd's own

	Stdin, Stdout, Stderr *os.File // nil for ttd's own

	Chaos     bool
	Seed      uint64
	Checksum  bool   // log a hash of memory at each event
	CPU       string // "", or a level such as x86-64-v3 to hide newer features
	MaxSize   uint64 // stop when the recording reaches this many bytes; zero for no limit
	Reference bool   // turn the translator's optimisations and the fast path off

	// Warn is given each warning once, as a line of text. It may be nil.
	Warn func(string)
	// Outlived is called if other processes live on after the first. It may be nil.
	Outlived func()
}

// Record runs a program to its end, and returns its exit status as a shell gives it: 128+N for signal N.
// Cancelling ctx kills the program's processes and closes the recording cleanly.
// The error wraps ErrNotFound or ErrCannotRun if the program never started; then no recording is left.
func Record(ctx context.Context, options RecordOptions) (status int, err error) {
	return 0, errors.ErrUnsupported
}
