package engine

import (
	"bytes"
	"syscall"

	"github.com/ttd/ttd/engine/internal/trace"
)

// Surroundings are a process's working directory (Dir), the memory of its command line (Arguments), the names of its
// Threads, and its Descriptors, each with the Name that /proc gives it and a socket's Local and Peer addresses.
type Surroundings = trace.Surroundings

// Surroundings returns those with which an image starts, or nil if the recording does not hold them. It never does
// for a Forked image, which has its parent's.
func (r *Recording) Surroundings(id ImageID) (*Surroundings, error) {
	first, err := r.trace.Cursor(id, 0).Peek()
	if err != nil {
		return nil, err
	}
	c, ok := first.Find(trace.Process)
	if !ok {
		return nil, nil
	}
	s := c.Surroundings()
	return &s, nil
}

// NewName returns the name that the event's thread gives itself with prctl.
func (e Event) NewName() (name string, ok bool) {
	r := e.record
	if !e.is(trace.Syscall) || r.Number() != syscall.SYS_PRCTL || uint32(r.Arg(0)) != syscall.PR_SET_NAME || r.Result() != 0 {
		return "", false
	}
	text, _, _ := bytes.Cut(loggedMemory(r).at(Addr(r.Arg(1))), []byte{0})
	return string(text), true
}
