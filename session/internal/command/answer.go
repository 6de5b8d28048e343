package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"text/tabwriter"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/analysis"
	"github.com/ttd/ttd/session/internal/api"
	"github.com/ttd/ttd/session/internal/cursor"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/symbols"
	"github.com/ttd/ttd/symbols/spelling"
)

// Answer is the outcome of a command.
type Answer struct {
	Command string // its full name; empty if there is no such command
	Err     error
	State   cursor.State // after the command
	Moved   bool

	// The findings of the commands of these names.
	History *analysis.History
	Log     *analysis.Log
	Origin  []analysis.Link

	Fields  any           // a struct of package api, or nil
	effects *api.Effects  // of the functions that it called, or nil
	text    func() string // most answers are wanted in one form only
}

// JSON returns the answer as one line, with no line end.
func (a Answer) JSON() []byte {
	if a.Err != nil {
		return api.Encode(api.Status{Error: api.Text(a.Text())})
	}
	var stop *api.Stop
	if a.Moved {
		stop = stopReply(a.State)
	}
	return api.Encode(api.Status{OK: true, At: atReply(a.State.At)}, stop, a.Fields, a.effects)
}

// Text returns the answer, or the error, for a person: any number of lines, with no final line end.
func (a Answer) Text() string {
	switch {
	case errors.Is(a.Err, context.Canceled):
		return "cancelled"
	case a.Err != nil:
		return spelling.Escape(a.Err.Error())
	case a.text == nil:
		return ""
	}
	return spelling.EscapeExcept(strings.TrimRight(a.text(), "\n"), "\n\t")
}

func stopReply(s cursor.State) *api.Stop {
	stop := &api.Stop{Stop: api.Text(s.Stop), ID: s.Breakpoint, Note: api.Text(s.Note)}
	if s.Write != nil {
		stop.Change = changeReply(*s.Write)
	}
	if r := s.Read; r != nil {
		stop.Read = &api.Read{Value: api.Text(r.Value)}
		stop.Change = &api.Change{Syscall: api.Text(r.Syscall), Who: whoReply(r.At, r.Own, r.Goroutine)}
	}
	if s.Signal != nil {
		stop.Signal = api.Text(s.Signal.Name)
	}
	if s.Frame.Number != 0 {
		stop.Frame = &api.NumberedFrame{Number: s.Frame.Number, Frame: frameReply(s.Frame)}
	}
	return stop
}

func atReply(at inspect.At) api.At {
	p := at.Position
	return api.At{
		Position: p.String(), Image: p.Image, Event: p.Event, Tick: p.Tick, PID: at.PID, TID: at.TID,
		PC: api.Hex(at.PC), Source: locationReply(at.Location()).Source,
	}
}

func siteReply(s inspect.Site) api.Site {
	return api.Site{At: atReply(s.At), Source: locationReply(s.Own.Location).Source}
}

func locationReply(l symbols.Location) api.Location {
	return api.Location{Source: api.Source{Function: api.Text(l.Function), File: api.Text(l.File), Line: max(l.Line, 0)}, PC: api.Hex(l.PC)}
}

func frameReply(f inspect.Frame) api.Frame {
	return api.Frame{Location: locationReply(f.Location), Inlined: f.Inlined, Tail: f.Tail}
}

func changeReply(w inspect.Write) *api.Change {
	return &api.Change{Values: &api.Values{Old: api.Text(w.Old), New: api.Text(w.New)}, Syscall: api.Text(w.Syscall), Who: whoReply(w.At, w.Own, w.Goroutine)}
}

// replies converts a list. The result is never nil, which JSON would show as null.
func replies[T, R any](items []T, reply func(T) R) []R {
	out := make([]R, len(items))
	for n, item := range items {
		out[n] = reply(item)
	}
	return out
}

func texts(items []string) []api.Text {
	return replies(items, func(s string) api.Text { return api.Text(s) })
}

// table lines up rows whose cells are separated by tabs.
func table[T any](items []T, row func(T) []string) string {
	var out strings.Builder
	w := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	for _, item := range items {
		cells := row(item)
		for n := range cells {
			cells[n] = spelling.Escape(cells[n])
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
	return func() string { return spelling.Escape(fmt.Sprintf(format, args...)) }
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
func locationText(l symbols.Location) string {
	switch {
	case l.Line > 0:
		return spelling.Escape(fmt.Sprintf("%s at %s:%d", cmp.Or(l.Function, "??"), path.Base(l.File), l.Line))
	case l.Module != "":
		return spelling.Escape(fmt.Sprintf("%#x in %s from %s", l.PC, cmp.Or(l.Function, "??"), path.Base(l.Module)))
	}
	return spelling.Escape(fmt.Sprintf("%#x in %s", l.PC, cmp.Or(l.Function, "??")))
}

// stateText shows where the cursor is, with the line of the selected frame or else the next instruction.
func (c *call) stateText(state cursor.State, instruction bool) string {
	var out strings.Builder
	if reason := state.Reason(); reason != "" {
		if state.Stop == cursor.StopEnd && state.Signal != nil && state.Note == "" {
			reason = "end: " + reason
		}
		fmt.Fprintf(&out, "%s\n", spelling.Escape(reason))
	}
	who := ""
	if state.Goroutine != 0 {
		who = fmt.Sprintf(", goroutine %d", state.Goroutine)
	}
	fmt.Fprintf(&out, "%s  [%s, thread %d%s]\n", locationText(state.Location()), state.Position, state.TID, who)
	if state.Frame.Number != 0 {
		fmt.Fprintf(&out, "#%d  %s\n", state.Frame.Number, locationText(state.Frame.Location))
	}
	source := c.sourceText(state.Frame.Location)
	out.WriteString(source)
	if source == "" || instruction {
		disassemble := func(s inspect.Scope) ([]inspect.Instruction, error) { return s.Disassemble(state.PC, 0, 1, false) }
		if next, err := cursor.Look(c.ctx, c.Cursor, disassemble); err == nil {
			out.WriteString(instructionTable(next, state.PC))
		}
	}
	return out.String()
}

func (c *call) sourceText(l symbols.Location) string {
	text, warning := c.Cursor.Sources().Line(l.File, l.Line)
	if text == "" {
		return ""
	}
	text = fmt.Sprintf("%d\t%s\n", l.Line, text)
	if warning != "" {
		text = "warning: " + spelling.Escape(warning) + "\n" + text
	}
	return text
}

func instructionTable(list []inspect.Instruction, pc engine.Addr) string {
	return table(list, func(in inspect.Instruction) []string {
		arrow, symbol := "  ", ""
		if in.PC == pc {
			arrow = "=>"
		}
		if in.Symbol != "" {
			symbol = " <" + inspect.WithOffset(in.Symbol, in.Offset) + ">"
		}
		return []string{fmt.Sprintf("%s %#x%s", arrow, in.PC, symbol), in.Text}
	})
}
