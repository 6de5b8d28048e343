package trace

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
)

// The classes of failure, for errors.Is.
var (
	ErrDamaged     = errors.New("the recording is damaged")
	ErrDiverged    = errors.New("the replay differs from the recording")
	ErrCutShort    = errors.New("the recording was cut short")
	ErrUnsupported = errors.New("the recording cannot be replayed here")
	ErrMaxSize     = errors.New("the recording reached its size limit")
)

type classified struct{ class, cause error }

func (e classified) Error() string   { return e.cause.Error() }
func (e classified) Unwrap() []error { return []error{e.class, e.cause} }

// Errorf returns an error that matches class, and whose message is only what format gives.
func Errorf(class error, format string, args ...any) error {
	return classified{class, fmt.Errorf(format, args...)}
}

func damaged(path, format string, args ...any) error {
	return Errorf(ErrDamaged, "%s is damaged: %s", path, fmt.Sprintf(format, args...))
}

// unreadable explains a failure to read one of a recording's files.
func unreadable(path string, err error) error {
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return Errorf(ErrDamaged, "%s is missing from the recording", path)
	case errors.Is(err, errIrregular):
		return damaged(path, "it is %v", errIrregular)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return damaged(path, "it ends too soon")
	}
	return fmt.Errorf("cannot read %s: %w", path, withoutPath(err))
}

func withoutPath(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return e.Err
	}
	return err
}
