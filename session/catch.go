package session

import (
	"context"

	"github.com/ttd/ttd/session/internal/step"
)

// Catch sets a catchpoint on "throw", "panic" or the events that match a query.
func (s *Session) Catch(ctx context.Context, what string) (Breakpoint, error) {
	b, err := s.breakpoints.Catch(ctx, what)
	return Breakpoint(b), err
}

// Caught returns when the catchpoints are hit in the process of an image: all the times, or thousands spread evenly.
// It runs alongside anything. Throws and panics take a replay of their own.
func (s *Session) Caught(ctx context.Context, image ImageID) ([]Position, error) {
	return s.breakpoints.Caught(ctx, image)
}

// SyscallStop is a stop just before a system call, or just after it.
type SyscallStop step.SyscallStop

// RunToSyscall is RunTo, but also stops on each side of the system calls that are wanted. It then says which.
func (s *Session) RunToSyscall(ctx context.Context, direction Direction, traps Traps, wanted func(number uint64) bool) (State, *SyscallStop, error) {
	at, stop, err := s.steps.RunToSyscall(ctx, direction, step.Traps(traps), wanted)
	state, err := moved(at, err)
	return state, (*SyscallStop)(stop), err
}
