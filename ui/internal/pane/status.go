package pane

import (
	"slices"

	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/themes"
	"github.com/ttd/ttd/ui/internal/text"
)

// Status is the top row: where the cursor is, and why.
type Status struct {
	State       session.State
	Replayed    bool // State has more than a position
	Program     string
	ShowProcess bool
	Image       session.Image
	Heading     Label // of the timeline's cursor
	Indexed     float64
}

// Draw returns the row. On a narrow screen it keeps the position, the function and the reason.
func (s Status) Draw(width int) text.Line {
	program := text.New(themes.Strong, s.Program).Clip(24)
	if s.ShowProcess {
		program = program.Addf(themes.Faint, " pid %d", s.State.PID)
	}
	position := text.New(themes.Address, s.State.Position.String())
	if s.Heading.Ahead {
		position = position.Addf(themes.Cursor, " (→%d%%)", s.Heading.Percent)
	} else {
		position = position.Addf(themes.Faint, " (%d%%)", Percent(s.State.Position.Tick, s.Image))
	}
	reason, function := s.reason(), s.function(true)
	indexed := text.Line(nil).Addf(themes.Faint, "indexed %d%% ", int(100*s.Indexed))
	arrangements := [][]text.Line{
		{program, s.focus(), position, reason, function},
		{s.focus(), position, reason, function},
		{s.focus(), position, reason, s.function(false)},
	}
	for _, parts := range arrangements {
		if line := spaced(parts).Shorten(width - indexed.Width() - 1); line.Width() <= width {
			return line.Spread(indexed, width).On(themes.Bar)
		}
	}
	position, function = position[:1], s.function(false)
	available := width - position.Width() - 4
	function = function.Clip(max(available-reason.Width(), available/3))
	return spaced([]text.Line{position, reason.Clip(available - function.Width() - 1), function}).Fit(width).On(themes.Bar)
}

// Percent says how far through an image a tick is. It is the greatest N for which `goto N%` does not go past it.
func Percent(tick session.Tick, image session.Image) int {
	start, end := image.Start.Tick, image.End.Tick
	if tick <= start {
		return 0
	}
	return int(min((100*(tick-start+1)-1)/max(end-start, 1), 100))
}

func spaced(parts []text.Line) (line text.Line) {
	for _, part := range slices.DeleteFunc(parts, func(l text.Line) bool { return len(l) == 0 }) {
		line = line.Space(min(len(line)+1, 2)).Join(part)
	}
	return line
}

func (s Status) focus() (line text.Line) {
	if s.State.Goroutine != 0 {
		return line.Addf(themes.Text, "goroutine %d", s.State.Goroutine)
	} else if s.State.Threads > 1 {
		return line.Addf(themes.Text, "thread %d/%d", s.State.Thread, s.State.Threads)
	}
	return nil
}

func (s Status) reason() text.Line {
	role := themes.Accent
	if s.State.Write != nil {
		role = themes.Changed
	} else if s.State.Signal != nil || s.State.Note != "" {
		role = themes.Error
	}
	return text.New(role, s.State.Reason())
}

// function names where the thread is and, if wanted, the frame that Source shows when that is another.
func (s Status) function(withFrame bool) text.Line {
	if !s.Replayed {
		return nil
	}
	frame := s.State.Frame
	line := text.New(themes.Faint, "in ").Join(where(s.State.Function, "", 0, uint64(s.State.PC)))
	if frame.Number == 0 || frame.Function == "" || frame.Function == s.State.Function {
		return line
	}
	if !withFrame {
		return text.New(themes.Faint, "under ").AddName(themes.Function, frame.Function)
	}
	return line.Add(themes.Faint, " under ").AddName(themes.Function, frame.Function)
}
