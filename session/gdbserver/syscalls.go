package gdbserver

import (
	"context"
	"slices"
	"strings"

	"github.com/ttd/ttd/session"
)

// syscallCatch is gdb's "catch syscall".
type syscallCatch struct {
	on      bool
	numbers []uint64             // none for all
	reached *session.SyscallStop // by the latest run
}

// set answers "0", or "1" and the numbers after semicolons.
func (c *syscallCatch) set(_ context.Context, args string) (string, error) {
	fields := strings.Split(args, ";")
	numbers := make([]uint64, len(fields)-1)
	for n, field := range fields[1:] {
		if err := parseNumbers(field, &numbers[n]); err != nil {
			return "", err
		}
	}
	*c = syscallCatch{on: fields[0] == "1", numbers: numbers}
	return "OK", nil
}

// runTo is Session.RunTo with the catch in force.
func (c *syscallCatch) runTo(ctx context.Context, s *session.Session, direction session.Direction, traps session.Traps) (to session.State, err error) {
	if !c.on {
		return s.RunTo(ctx, direction, traps)
	}
	to, c.reached, err = s.RunToSyscall(ctx, direction, traps, func(number uint64) bool { return len(c.numbers) == 0 || slices.Contains(c.numbers, number) })
	return to, err
}

// reason words the stop that the latest run made at a system call, or is "".
func (c *syscallCatch) reason() string {
	switch {
	case c.reached == nil:
		return ""
	case c.reached.Returned:
		return "syscall_return:" + hexNumber(c.reached.Number) + ";"
	}
	return "syscall_entry:" + hexNumber(c.reached.Number) + ";"
}
