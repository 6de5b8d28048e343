package pane

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/themes"
	"github.com/ttd/ttd/ui/internal/action"
	"github.com/ttd/ttd/ui/internal/snapshot"
	"github.com/ttd/ttd/ui/internal/text"
)

// Source shows the selected frame's line, or a file that the user opened.
type Source struct {
	list
	snapshot    *snapshot.Snapshot
	file        *snapshot.Source
	breakpoints []session.Breakpoint
	lines       session.Lines
}

// Show follows a snapshot, unless it is of the same frame at the same moment.
func (p *Source) Show(s *snapshot.Snapshot) {
	old := p.snapshot
	p.snapshot = s
	if old == nil || old.State.At != s.State.At || old.State.Frame != s.State.Frame {
		p.Open(s.Source, s.State.Frame.Line)
	}
}

// Open shows a line of a file, until the cursor moves.
func (p *Source) Open(file *snapshot.Source, line int) {
	if file == nil || p.file == nil || file.File != p.file.File {
		p.top, p.shift = -p.height, 0
	}
	p.file, p.length = file, 0
	if file.Has(1) {
		p.length = file.Text.Len()
	}
	p.jump(line - 1)
}

// SetBreakpoints gives the breakpoints to mark.
func (p *Source) SetBreakpoints(all []session.Breakpoint) { p.breakpoints = all }

// BreakpointHere returns the id of a breakpoint on the selected line, or 0.
func (p *Source) BreakpointHere() int { return p.breakpointOn(p.cursor + 1) }

func (p *Source) breakpointOn(line int) int {
	return findBreakpoint(p.breakpoints, func(l session.Location) bool {
		return p.file != nil && l.File == p.file.File && l.Line == line
	})
}

func findBreakpoint(all []session.Breakpoint, match func(session.Location) bool) int {
	for _, b := range all {
		if slices.ContainsFunc(b.Locations, match) {
			return b.ID
		}
	}
	return 0
}

func (p *Source) View(focused bool) []text.Line {
	if p.length == 0 {
		return p.whyMissing()
	}
	var frame session.Frame
	if p.snapshot != nil {
		frame = p.snapshot.State.Frame
	}
	arrow := markNow
	if frame.Number > 0 {
		arrow = markNear
	}
	return p.draw(focused, func(i int) row {
		current := frame.File == p.file.File && frame.Line == i+1
		number := themes.Faint
		if current {
			number = themes.Cursor
		}
		gutter := mark(p.breakpointOn(i+1) != 0, themes.Breakpoint, markBreakpoint).Join(mark(current, themes.Cursor, arrow))
		return row{gutter.Addf(number, "%*d ", p.digits(), i+1), p.annotated(i+1, current), current}
	})
}

func (p *Source) digits() int { return max(len(strconv.Itoa(p.length)), 3) }

// gutterWidth covers the two marks, the line number and a blank.
func (p *Source) gutterWidth() int { return p.digits() + 3 }

func (p *Source) whyMissing() []text.Line {
	switch {
	case p.snapshot == nil:
		return message(p.width, themes.Faint, waiting)
	case p.snapshot.Err != nil:
		return message(p.width, themes.Error, p.snapshot.Err.Error())
	}
	why := "This code has no line information."
	if p.file != nil && p.file.Err != nil {
		why = p.file.Err.Error()
	}
	advice := "Disassembly shows the instructions."
	if p.snapshot.State.Stop == session.StopStart {
		advice = "This is the very start. :break main and then :continue lead to the program's own code."
	}
	heading := text.New(themes.Faint, " In ").Join(whereIn(p.snapshot.State.Frame.Location))
	return append([]text.Line{heading, nil}, message(p.width, themes.Faint, why, "", advice)...)
}

func (p *Source) Caption(bool) (title, footer text.Line) {
	if p.file == nil {
		return nil, nil
	}
	title = text.New(themes.Text, filepath.Base(p.file.File))
	if p.file.Warning != "" {
		return title, text.New(themes.Error, p.file.Warning)
	}
	// Wrapping the selected line would shift those below it, so what does not fit goes in the bottom edge.
	if shown := p.shift + p.width - p.gutterWidth(); p.length > 0 && p.file.Text.Line(p.cursor).Width() > shown {
		line := p.file.Text.Line(p.cursor)
		return title, text.New(themes.Faint, "…").Join(line.Cut(min(shown-1, line.Width()-p.width/2), line.Width()))
	}
	if p.snapshot != nil && p.snapshot.State.Frame.Number > 0 {
		frame := p.snapshot.State.Frame
		footer = footer.Addf(themes.Faint, "frame %d ", frame.Number).AddName(themes.Function, frame.Function)
	}
	return title, footer
}

func (p *Source) Act(a action.Action) Request {
	if !p.move(a) && a == action.Enter && p.length > 0 {
		return RunTo{p.Selection().Location}
	}
	return nil
}

func (p *Source) Selection() Selection {
	if p.length == 0 {
		return Selection{}
	}
	return Selection{
		Location: fmt.Sprintf("%s:%d", p.file.File, p.cursor+1),
		Text:     strings.TrimSpace(p.file.Text.Line(p.cursor).String()),
	}
}

func (p *Source) Hints() []Hint {
	return []Hint{
		{Action: action.Next}, {action.LastWrite, "last write"}, {Action: action.Continue}, {Action: action.Step},
		{Action: action.Break}, {action.Enter, "run to line"},
	}
}
