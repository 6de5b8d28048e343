package inspect

import (
	"context"
	"errors"
	"strings"

	"github.com/ttd/ttd/session/internal/events"
	"github.com/ttd/ttd/symbols"
	"github.com/ttd/ttd/symbols/spelling"
)

// Sources reads the source files and names of a program, which needs no replay.
type Sources struct {
	Recording *events.Recording
	Program   *symbols.Program // nil before any replay
}

func (s Sources) read(file string) (*symbols.Source, error) {
	return events.WhileOpen(context.Background(), s.Recording, func(context.Context) (*symbols.Source, error) {
		if s.Program == nil {
			return nil, errors.New("the replay has not started yet")
		}
		return s.Program.Source(file)
	})
}

// File returns the text of a file, escaped but for its tabs.
func (s Sources) File(file string) (*symbols.Source, error) {
	raw, err := s.read(file)
	if err != nil {
		return nil, err
	}
	source := &symbols.Source{Path: raw.Path, Warning: spelling.Escape(raw.Warning), Lines: make([]string, len(raw.Lines))}
	for n, text := range raw.Lines {
		source.Lines[n] = spelling.EscapeExcept(text, "\t")
	}
	return source, nil
}

// Line returns one line of a file, and the file's warning; nothing if it is not at hand.
func (s Sources) Line(file string, number int) (text, warning string) {
	if file == "" {
		return "", ""
	}
	source, err := s.read(file)
	if err != nil || number < 1 || number > len(source.Lines) {
		return "", ""
	}
	return source.Lines[number-1], source.Warning
}

// Names returns up to limit sorted global names that start with prefix; all of them if limit is 0.
func (s Sources) Names(kind symbols.NameKind, prefix string, limit int) []string {
	if s.Program == nil {
		return nil
	}
	// Package symbols leaves out the names that would need escaping.
	names, _ := events.WhileOpen(context.Background(), s.Recording, func(context.Context) ([]string, error) {
		return s.Program.Complete(kind, prefix, limit), nil
	})
	return names
}

// Resolve finds "function", "file:line" or "*0xADDR" among the mapped files.
func (s Scope) Resolve(location string) ([]symbols.Location, error) {
	found, err := s.Program().Resolve(CompleteLocation(location, s.frame().File))
	var list []symbols.Location
	for _, l := range found {
		list = append(list, SafeLocation(l))
	}
	return list, err
}

// CompleteLocation makes a bare line number a line of a file.
func CompleteLocation(location, file string) string {
	if file != "" && location != "" && strings.Trim(location, "0123456789") == "" {
		return file + ":" + location
	}
	return location
}
