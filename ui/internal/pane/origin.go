package pane

import (
	"cmp"
	"slices"

	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/themes"
	"github.com/ttd/ttd/ui/internal/action"
	"github.com/ttd/ttd/ui/internal/text"
)

// Origin shows how a value got to where it is, newest step first.
type Origin struct {
	list
	subject string
	chain   []Link
	now     session.Position
}

// Link is a step of an origin, with its line of source if that is at hand.
type Link struct {
	session.Link
	Source text.Line
}

var endings = map[string]string{
	"computed":     "it was computed at the last step",
	"constant":     "it is a constant of the last step",
	"event":        "it came in from outside at the last step",
	"not modelled": "ttd cannot follow the last step's instruction",
	"assembled":    "it was put together from several parts",
	"too long":     "the chain goes on; ask again from the last step",
	"start":        "it was there from the start",
}

// Set shows a chain.
func (p *Origin) Set(subject string, chain []Link) {
	p.subject, p.chain, p.length, p.shift = subject, chain, len(chain), 0
	p.moveTo(0)
}

// Empty reports whether nothing has been asked yet.
func (p *Origin) Empty() bool { return p.subject == "" }

// Follow marks the link that the cursor is at.
func (p *Origin) Follow(now session.Position) {
	p.now = now
	if i := slices.IndexFunc(p.chain, func(l Link) bool { return l.At.Position == now }); i >= 0 {
		p.moveTo(i)
	}
}

func (p *Origin) View(focused bool) []text.Line {
	if len(p.chain) == 0 {
		return message(p.width, themes.Faint, "Nothing wrote it: it was there from the start.")
	}
	label := func(l Link) text.Line {
		if l.Source != nil {
			return text.New(themes.Faint, fileLine(l.At.File, l.At.Line))
		}
		return where(l.At.Function, "", 0, uint64(l.At.PC))
	}
	labelWidth := 0
	for _, l := range p.chain {
		labelWidth = max(labelWidth, min(label(l).Width(), p.width/3))
	}
	return p.draw(focused, func(i int) row {
		l, branch := p.chain[i], "├ "
		if i == len(p.chain)-1 {
			branch = "╰ "
		}
		body := label(l).Fit(labelWidth).Space(2)
		if newer := p.chain[max(i-1, 0)].At; l.Source != nil && i > 0 && newer.File == l.At.File && newer.Line == l.At.Line {
			body = text.Line(nil).Space(labelWidth+4).Add(themes.Faint, l.Text) // one more step of the line above
		} else if l.Source != nil {
			body = body.Join(l.Source).Add(themes.Faint, "  "+l.Text)
		} else {
			body = body.Add(themes.Text, l.Text)
		}
		here := l.At.Position == p.now
		return row{mark(here, themes.Cursor, markNow).Add(themes.Lane, branch), body, here}
	})
}

func (p *Origin) Caption(bool) (title, footer text.Line) {
	title = text.New(themes.Text, p.subject)
	if len(p.chain) == 0 {
		return title, nil
	}
	last := p.chain[len(p.chain)-1]
	ending := cmp.Or(endings[last.End], last.End)
	if last.Syscall != "" {
		ending = "it came in through " + last.Syscall
	}
	return title, text.New(themes.Faint, text.Plural(len(p.chain), "step", "steps")+"; ").Add(themes.Text, ending)
}

func (p *Origin) Act(a action.Action) Request {
	if l, ok := selected(&p.list, p.chain); ok && a == action.Enter {
		return GoTo{l.At.Position}
	}
	p.move(a)
	return nil
}

func (p *Origin) Selection() Selection {
	l, _ := selected(&p.list, p.chain)
	return Selection{Text: l.Text}
}

func (p *Origin) Hints() []Hint {
	return []Hint{{action.Enter, "go there"}, {action.Bottom, "where it began"}, {Action: action.Undo}, {Action: action.Maximise}}
}
