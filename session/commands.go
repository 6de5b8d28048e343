package session

import (
	"context"

	"github.com/ttd/ttd/session/internal/command"
	"github.com/ttd/ttd/session/internal/inspect"
)

// Commands lists the commands in the order of the reference.
func Commands() []Command {
	return convert(command.Commands(), func(c command.Command) Command { return Command(c) })
}

// LookupCommand finds the command that a line starts with, and returns the rest of the line.
func LookupCommand(line string) (found Command, arguments string, ok bool) {
	c, arguments, ok := command.LookupCommand(line)
	return Command(c), arguments, ok
}

// SplitArguments splits text at the commas that are outside brackets and quotes, as the log command does.
func SplitArguments(text string) []string { return inspect.SplitArguments(text) }

func (s *Session) interpreter() command.Interpreter {
	return command.Interpreter{
		Recording: s.recording, Cursor: s.cursor, Breakpoints: s.breakpoints, Bookmarks: s.bookmarks, Steps: s.steps, Analyst: s.analyst,
	}
}

// Complete returns whole lines that a partly typed one may become. It does not wait for a move.
func (s *Session) Complete(line string) []string { return s.interpreter().Complete(line) }

// Answer is the outcome of a command.
type Answer struct {
	Command  string // its full name; empty if there is no such command
	Err      error
	State    State // after the command
	Moved    bool
	Warnings []string // problems with symbol files that it came upon

	// The findings of the commands of these names.
	History *History
	Log     *Log
	Origin  []Link

	answer command.Answer
}

// Execute runs one line of the command language. A blank line or a # comment succeeds and does nothing.
func (s *Session) Execute(ctx context.Context, line string) Answer {
	a := s.interpreter().Execute(ctx, line)
	out := Answer{
		Command: a.Command, Err: a.Err, State: stateOf(a.State), Moved: a.Moved, Warnings: s.Warnings(),
		Origin: convert(a.Origin, linkOf), answer: a,
	}
	if a.History != nil {
		out.History = new(historyOf(*a.History))
	}
	if a.Log != nil {
		out.Log = new(logOf(*a.Log))
	}
	return out
}

// internal honours the fields that a client has set, as one does to report an error of its own in the same form.
func (a Answer) internal() command.Answer {
	a.answer.Err, a.answer.State, a.answer.Moved = a.Err, a.State.internal(), a.Moved
	return a.answer
}

// JSON returns the answer as one line, with no line end.
func (a Answer) JSON() []byte { return a.internal().JSON() }

// Text returns the answer, or the error, for a person: any number of lines, with no final line end.
func (a Answer) Text() string { return a.internal().Text() }
