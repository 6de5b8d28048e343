package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"text/tabwriter"
)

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

	fields object
	text   func() string // most answers are wanted in one form only
}

// JSON returns the answer as one line, with no line end.
func (a Answer) JSON() []byte {
	o := object{}.flag("ok", a.Err == nil)
	if a.Err != nil {
		return o.text("error", a.Text()).appendTo(nil)
	}
	o = o.at(a.State.At)
	if a.Moved {
		o = o.join(stopFields(a.State))
	}
	return o.join(a.fields).appendTo(nil)
}

func stopFields(s State) object {
	o := object{}.text("stop", string(s.Stop))
	if s.Breakpoint != 0 {
		o = o.integer("id", s.Breakpoint)
	}
	if s.Write != nil {
		o = o.write(*s.Write)
	}
	if s.Signal != nil {
		o = o.text("signal", s.Signal.Name)
	}
	if s.Frame.Number != 0 {
		o = o.join(frameField(s.Frame))
	}
	return o.optional("note", s.Note)
}

func frameField(f Frame) object {
	return object{}.object("frame", object{}.integer("number", f.Number).frame(f))
}

// Text returns the answer, or the error, for a person: any number of lines, with no final line end.
func (a Answer) Text() string {
	switch {
	case errors.Is(a.Err, context.Canceled):
		return "cancelled"
	case a.Err != nil:
		return Escape(a.Err.Error())
	case a.text == nil:
		return ""
	}
	return escapeExcept(strings.TrimRight(a.text(), "\n"), "\n\t")
}

// table lines up rows whose cells are separated by tabs.
func table[T any](items []T, row func(T) []string) string {
	var out strings.Builder
	w := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	for _, item := range items {
		cells := row(item)
		for n := range cells {
			cells[n] = Escape(cells[n])
		}
		fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	w.Flush()
	lines := strings.Split(out.String(), "\n")
	for n := range lines {
		lines[n] = strings.TrimRight(lines[n], " ")
	}
	return strings.Join(lines, "\n")
}

// orElse is a table, or some words if it would be empty.
func orElse[T any](empty string, items []T, row func(T) []string) func() string {
	return func() string { return cmp.Or(table(items, row), empty) }
}

func say(format string, args ...any) func() string {
	return func() string { return Escape(fmt.Sprintf(format, args...)) }
}

func mark(chosen bool) string {
	if chosen {
		return "*"
	}
	return " "
}

func plural(n uint64, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// locationText is "total at account.c:20", or as much of that as is known.
func locationText(l Location) string {
	switch {
	case l.Line > 0:
		return Escape(fmt.Sprintf("%s at %s:%d", cmp.Or(l.Function, "??"), path.Base(l.File), l.Line))
	case l.Module != "":
		return Escape(fmt.Sprintf("%#x in %s from %s", l.PC, cmp.Or(l.Function, "??"), path.Base(l.Module)))
	}
	return Escape(fmt.Sprintf("%#x in %s", l.PC, cmp.Or(l.Function, "??")))
}

func (at At) location() Location {
	return Location{PC: uint64(at.PC), Function: at.Function, File: at.File, Line: at.Line}
}

// stateText shows where the cursor is, with the line of the selected frame or else the next instruction.
func (s *Session) stateText(ctx context.Context, state State, instruction bool) string {
	var out strings.Builder
	if reason := state.Reason(); reason != "" {
		if state.Stop == StopEnd && state.Signal != nil && state.Note == "" {
			reason = "end: " + reason
		}
		fmt.Fprintf(&out, "%s\n", Escape(reason))
	}
	who := ""
	if state.Goroutine != 0 {
		who = fmt.Sprintf(", goroutine %d", state.Goroutine)
	}
	fmt.Fprintf(&out, "%s  [%s, thread %d%s]\n", locationText(state.location()), state.Position, state.TID, who)
	if state.Frame.Number != 0 {
		fmt.Fprintf(&out, "#%d  %s\n", state.Frame.Number, locationText(state.Frame.Location))
	}
	source := s.sourceText(state.Frame.Location)
	out.WriteString(source)
	if source == "" || instruction {
		if next, err := s.Disassemble(ctx, state.PC, 0, 1, false); err == nil {
			out.WriteString(instructionTable(next, state.PC))
		}
	}
	return out.String()
}

func (s *Session) sourceText(l Location) string {
	text, warning := s.sourceLine(l.File, l.Line)
	if text == "" {
		return ""
	}
	if text = fmt.Sprintf("%d\t%s\n", l.Line, text); warning != "" {
		text = "warning: " + Escape(warning) + "\n" + text
	}
	return text
}

func instructionTable(list []Instruction, pc Addr) string {
	return table(list, func(in Instruction) []string {
		arrow, symbol := "  ", ""
		if in.PC == pc {
			arrow = "=>"
		}
		if in.Symbol != "" {
			symbol = " <" + withOffset(in.Symbol, in.Offset) + ">"
		}
		return []string{fmt.Sprintf("%s %#x%s", arrow, in.PC, symbol), in.Text}
	})
}
