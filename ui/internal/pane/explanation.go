package pane

import (
	"slices"
	"strings"

	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/themes"
	"github.com/ttd/ttd/ui/internal/action"
	"github.com/ttd/ttd/ui/internal/text"
)

// Explanation shows the chain from a failure back to its cause, a step a row. To move along it moves the cursor.
type Explanation struct {
	list
	found session.Explanation
	now   session.Position
}

// GoToFact asks to move to a step of an explanation.
type GoToFact struct{ Fact session.Fact }

func (GoToFact) request() {}

// Set shows a chain, and selects its cause.
func (p *Explanation) Set(e session.Explanation) {
	p.found, p.shift = e, 0
	p.setLength(len(e.Facts))
	p.moveTo(0)
	p.moveTo(e.Cause)
}

// Empty reports whether nothing has been asked yet.
func (p *Explanation) Empty() bool { return p.found.Kind == "" }

// Follow marks the step that the cursor is at.
func (p *Explanation) Follow(now session.Position) { p.now = now }

func (p *Explanation) View(focused bool) []text.Line {
	facts := p.found.Facts
	if len(facts) == 0 {
		return message(p.width, themes.Faint, p.found.Summary)
	}
	placeWidth, roleWidth := 0, 0
	for _, f := range facts {
		placeWidth, roleWidth = max(placeWidth, min(factPlace(f).Width(), p.width/3)), max(roleWidth, len(f.Role))
	}
	// Several steps may share a moment, as a deadlock's waits do.
	at := slices.IndexFunc(facts, func(f session.Fact) bool { return f.At.Position == p.now })
	if f, ok := selected(&p.list, facts); ok && f.At.Position == p.now {
		at = p.cursor
	}
	lines := p.draw(focused, func(i int) row {
		role := themes.Faint
		if i == p.found.Cause && p.found.Proven {
			role = themes.Error
		}
		body := factPlace(facts[i]).Fit(placeWidth).Space(1).Join(text.New(role, facts[i].Role).Pad(roleWidth+1)).Add(themes.Text, facts[i].Text)
		return row{mark(i == at, themes.Cursor, markNow).Space(1), body, i == at}
	})
	lines = append(lines, p.detail()...)
	return lines[:min(len(lines), p.height)]
}

func factPlace(f session.Fact) text.Line {
	if f.Own.Line <= 0 {
		return whereIn(f.Own.Location)
	}
	return text.Line(nil).AddName(themes.Strong, f.Own.Function).Addf(themes.Faint, ":%d", f.Own.Line)
}

// detail has all of the selected step, and the summary, for whatever room the rows leave.
func (p *Explanation) detail() []text.Line {
	f, _ := selected(&p.list, p.found.Facts)
	lines := append([]text.Line{nil}, text.Wrap(themes.Strong, f.Text, p.width)...)
	if len(f.Values) > 0 {
		lines = append(lines, text.Wrap(themes.Text, "with "+strings.Join(f.Values, ", "), p.width)...)
	}
	return append(append(lines, nil), text.Wrap(themes.Faint, p.found.Summary, p.width)...)
}

func (p *Explanation) Caption(bool) (title, footer text.Line) {
	return text.New(themes.Error, p.found.Kind), p.place()
}

func (p *Explanation) Act(a action.Action) Request {
	from := p.cursor
	p.move(a)
	// The cause is selected before the cursor is there, and may be the last row.
	if f, ok := selected(&p.list, p.found.Facts); ok && (a == action.Enter || p.cursor != from || a == action.Down && f.At.Position != p.now) {
		return GoToFact{f}
	}
	return nil
}

func (p *Explanation) Selection() Selection {
	f, _ := selected(&p.list, p.found.Facts)
	return Selection{Text: f.Text}
}

func (p *Explanation) Hints() []Hint {
	return []Hint{{action.Enter, "go there"}, {action.Down, "earlier step"}, {action.Up, "later"}, {Action: action.Maximise}, {Action: action.Undo}}
}
