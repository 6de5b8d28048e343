package session

import (
	"context"
	"errors"

	"github.com/ttd/ttd/symbols"
)

// withProgram runs work on the symbols at the cursor, without waiting for a move.
func withProgram[T any](s *Session, work func(*symbols.Program) (T, error)) (T, error) {
	return whileOpen(context.Background(), s, func(context.Context) (none T, _ error) {
		s.mu.Lock()
		program := s.program
		s.mu.Unlock()
		if program == nil {
			return none, errors.New("the replay has not started yet")
		}
		return work(program)
	})
}

// Source returns the text of a file named by a Location, escaped but for its tabs. It does not wait for a move.
func (s *Session) Source(file string) (*Source, error) {
	return withProgram(s, func(program *symbols.Program) (*Source, error) {
		raw, err := program.Source(file)
		if err != nil {
			return nil, err
		}
		source := &Source{Path: raw.Path, Warning: Escape(raw.Warning), Lines: make([]string, len(raw.Lines))}
		for n, text := range raw.Lines {
			source.Lines[n] = escapeExcept(text, "\t")
		}
		return source, nil
	})
}

// sourceLine returns one line of a file, and the file's warning; nothing if it is not at hand.
func (s *Session) sourceLine(file string, number int) (text, warning string) {
	if file == "" {
		return "", ""
	}
	source, err := withProgram(s, func(program *symbols.Program) (*Source, error) { return program.Source(file) })
	if err != nil || number < 1 || number > len(source.Lines) {
		return "", ""
	}
	return source.Lines[number-1], source.Warning
}

// Resolve finds "function", "file:line" or "*0xADDR" among the files mapped at the cursor.
func (s *Session) Resolve(ctx context.Context, location string) ([]Location, error) {
	return atCursor(ctx, s, func(context.Context) ([]Location, error) {
		found, err := s.programHere().Resolve(s.completeLocation(location))
		var list []Location
		for _, l := range found {
			list = append(list, safeLocation(l))
		}
		return list, err
	})
}

// Names returns up to limit sorted global names that start with prefix; all of them if limit is 0.
// It does not wait for a move, but may take a while to read symbols.
func (s *Session) Names(kind NameKind, prefix string, limit int) []string {
	names, _ := withProgram(s, func(program *symbols.Program) (names []string, _ error) {
		for _, name := range program.Complete(kind, prefix, limit) {
			if kind != FileNames {
				name = Escape(name)
			}
			names = append(names, name)
		}
		return names, nil
	})
	return names
}
