package session

import (
	"strings"
	"sync"
)

// warnings holds what has yet to be told to the user. Each Write is one warning.
type warnings struct {
	mu    sync.Mutex
	lines []string
}

func (w *warnings) Write(line []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.lines = append(w.lines, strings.TrimSuffix(string(line), "\n"))
	return len(line), nil
}

func (w *warnings) take() (lines []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	lines, w.lines = w.lines, nil
	return lines
}

// Warnings returns the problems found in symbol files, snapshots and bookmarks since the last call.
func (s *Session) Warnings() []string {
	return convert(append(s.warnings.take(), s.symbols.Warnings()...), Escape)
}
