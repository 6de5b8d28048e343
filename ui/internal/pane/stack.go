package pane

import (
	"strconv"

	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/themes"
	"github.com/ttd/ttd/ui/internal/action"
	"github.com/ttd/ttd/ui/internal/snapshot"
	"github.com/ttd/ttd/ui/internal/text"
)

// Stack shows the calls of the thread or goroutine in focus.
type Stack struct {
	list
	frames  []session.Frame
	note    string
	current int
}

// Show takes a snapshot's frames.
func (p *Stack) Show(s *snapshot.Snapshot) {
	p.frames, p.note, p.current, p.length = s.Frames, s.FramesNote, s.State.Frame.Number, len(s.Frames)
	p.jump(p.current)
}

func (p *Stack) View(focused bool) []text.Line {
	if len(p.frames) == 0 {
		return message(p.width, themes.Faint, p.note)
	}
	digits := len(strconv.Itoa(len(p.frames) - 1))
	return p.draw(focused, func(i int) row {
		frame := p.frames[i]
		body := whereIn(frame.Location)
		if !frame.HasSource {
			body = body[:1].As(themes.Text).Join(body[1:]) // so that the user's own frames stand out
		}
		if frame.Inlined {
			body = body.Add(themes.Faint, " (inlined)")
		} else if frame.Tail {
			body = body.Add(themes.Faint, " (tail call)")
		}
		if frame.Signal {
			body = text.New(themes.Error, "signal handler called ").Join(body)
		}
		return row{mark(i == p.current, themes.Cursor, markNow).Addf(themes.Faint, " %*d ", digits, i), body, i == p.current}
	})
}

func (p *Stack) Caption(bool) (title, footer text.Line) {
	if p.note != "" && len(p.frames) > 0 {
		return nil, text.New(themes.Faint, p.note)
	}
	return nil, p.place()
}

func (p *Stack) Act(a action.Action) Request {
	if !p.move(a) && a == action.Enter && p.length > 0 {
		return run("frame %d", p.cursor)
	}
	return nil
}

func (p *Stack) Selection() Selection {
	frame, ok := selected(&p.list, p.frames)
	if !ok {
		return Selection{}
	}
	return Selection{Location: frame.Function, Text: whereIn(frame.Location).String()}
}

func (p *Stack) Hints() []Hint {
	return []Hint{{action.Enter, "select frame"}, {Action: action.OuterFrame}, {Action: action.Finish}}
}
