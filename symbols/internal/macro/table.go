// Package macro knows which C macros are defined at a line of source, and expands them.
package macro

import (
	"iter"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/ttd/ttd/symbols/internal/die"
)

// Tables holds the macros of one file's units, each read on first use. It is safe for concurrent use.
type Tables struct{ units sync.Map }

// Of returns a unit's macros.
func (all *Tables) Of(u *die.Unit) *Table {
	t, ok := all.units.Load(u)
	if !ok {
		t, _ = all.units.LoadOrStore(u, NewTable(u.Macros(), u.LineProgram().Files))
	}
	return t.(*Table)
}

// step numbers the preprocessor's events.
type step int

// Table is the history of one unit's macros.
type Table struct {
	changes map[string][]change
	files   map[string][]mark // from when each was first read
}

// change is a #define, or with no text an #undef.
type change struct {
	at   step
	text string
}

// mark is a line of a file that has a directive, or the file's end.
type mark struct {
	line uint64
	at   step
}

// NewTable follows a preprocessor's events.
func NewTable(events iter.Seq[die.MacroEvent], files []die.SourceFile) *Table {
	t := &Table{changes: map[string][]change{}, files: map[string][]mark{}}
	var reading []string // "" for a file that has been read before
	var now step
	for e := range events {
		now++
		if e.Action == die.LeaveFile {
			e.Line = math.MaxUint64
		}
		if n := len(reading); n > 0 && reading[n-1] != "" {
			t.files[reading[n-1]] = append(t.files[reading[n-1]], mark{e.Line, now})
		}
		switch name := e.Text[:strings.IndexAny(e.Text+" ", " (")]; e.Action {
		case die.Define:
			t.changes[name] = append(t.changes[name], change{now, e.Text})
		case die.Undefine:
			t.changes[name] = append(t.changes[name], change{at: now})
		case die.EnterFile:
			path := ""
			if e.File < uint64(len(files)) && t.files[files[e.File].Path] == nil {
				path = files[e.File].Path
			}
			reading = append(reading, path)
		case die.LeaveFile:
			reading = reading[:max(len(reading)-1, 0)]
		}
	}
	return t
}

// Scope is the macros that are defined at one line.
type Scope struct {
	table *Table
	at    step
	// Spare, if not nil, names the macros to leave as they are.
	Spare func(name string) bool
}

// At returns the macros at a line. For a file that the unit did not read, they are those at the unit's end.
func (t *Table) At(file string, line int) Scope {
	for _, m := range t.files[file] {
		if m.line >= uint64(line) {
			return Scope{table: t, at: m.at}
		}
	}
	return Scope{table: t, at: math.MaxInt}
}

// overrides replace what the evaluator could not compute. Those with no text it knows by name.
var overrides = map[string]string{
	"errno": "", "NULL": "", "true": "", "false": "",
	"__extension__":      "__extension__",
	"__builtin_offsetof": "__builtin_offsetof(T,M) ((unsigned long)&((T *)0)->M)",
}

// definition returns what follows the #define of a name, or "".
func (s Scope) definition(name string) string {
	if text, ok := overrides[name]; ok {
		return text
	}
	for _, c := range slices.Backward(s.table.changes[name]) {
		if c.at >= s.at {
			continue
		} else if s.Spare != nil && s.Spare(name) {
			break
		}
		return c.text
	}
	return ""
}
