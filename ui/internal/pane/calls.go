package pane

import (
	"slices"

	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/themes"
	"github.com/ttd/ttd/ui/internal/action"
	"github.com/ttd/ttd/ui/internal/text"
)

// Calls lists calls with their arguments and results, as a tree that opens level by level.
type Calls struct {
	list
	ShowThread bool // there is more than one
	root       *Level
	rows       []*callRow
	now        session.Position
	browsing   bool // the user has moved the selection, so new rows must not
}

// Level is the calls of one function, or the callees of one call.
type Level struct {
	Parent *session.Invocation // nil at the top

	found    session.Calls
	progress Scan
	rows     []*callRow
	owner    *callRow
}

type callRow struct {
	session.Invocation
	in      *Level
	depth   int
	callees *Level // nil until they are asked for
	open    bool
}

// The requests of Calls.
type (
	// GoToInvocation asks to move to the start of a call.
	GoToInvocation struct{ Call session.Invocation }
	// FillLevel asks for the callees of a level's parent.
	FillLevel struct{ Level *Level }
)

func (GoToInvocation) request() {}
func (FillLevel) request()      {}

// Begin empties the pane, and returns its top level.
func (p *Calls) Begin(title string) *Level {
	p.root, p.rows, p.browsing, p.shift = &Level{found: session.Calls{Title: title}, progress: Scanning}, nil, false, 0
	p.update()
	return p.root
}

// Empty reports whether nothing has been asked for.
func (p *Calls) Empty() bool { return p.root == nil }

// Add lists calls as they are found, in any order.
func (p *Calls) Add(l *Level, calls []session.Invocation) {
	depth := 0
	if l.owner != nil {
		depth = l.owner.depth + 1
	}
	for _, c := range calls {
		l.rows = append(l.rows, &callRow{Invocation: c, in: l, depth: depth})
	}
	slices.SortStableFunc(l.rows, func(a, b *callRow) int { return a.At.Position.Compare(b.At.Position) })
	p.update()
}

// End completes a level whose calls have all been added.
func (p *Calls) End(l *Level, all session.Calls) {
	all.Calls = nil
	l.found, l.progress = all, Complete
}

// Stop marks a level as incomplete. An inner one is asked for again when it is next opened.
func (p *Calls) Stop(l *Level) {
	l.progress = Stopped
	if l.owner != nil && len(l.rows) == 0 {
		l.owner.callees, l.owner.open = nil, false
	}
}

// Follow notes where the cursor is.
func (p *Calls) Follow(now session.Position) { p.now = now }

func (p *Calls) update() {
	old, _ := selected(&p.list, p.rows)
	p.rows = nil
	var list func(*Level)
	list = func(l *Level) {
		for _, r := range l.rows {
			p.rows = append(p.rows, r)
			if r.open {
				list(r.callees)
			}
		}
	}
	list(p.root)
	p.length = len(p.rows)
	if row := slices.Index(p.rows, old); p.browsing && row >= 0 {
		p.top += row - p.cursor
		p.moveTo(row)
		return
	}
	after, _ := slices.BinarySearchFunc(p.rows, p.now, func(r *callRow, now session.Position) int { return r.At.Position.Compare(now) })
	p.jump(after)
}

// during reports whether the cursor is within a call that returns.
func (p *Calls) during(r *callRow) bool {
	return r.At.Position.Compare(p.now) <= 0 && r.End.Position.Image == p.now.Image && p.now.Compare(r.End.Position) < 0
}

func (p *Calls) View(focused bool) []text.Line {
	switch {
	case p.root == nil:
		return nil
	case p.length == 0 && p.root.progress == Complete:
		return message(p.width, themes.Faint, "There are no such calls.", p.root.found.Note)
	}
	return p.draw(focused, func(i int) row {
		r := p.rows[i]
		gutter := mark(p.during(r), themes.Cursor, markNear)
		if r.At.Position == p.now {
			gutter = text.New(themes.Cursor, markNow)
		}
		body := text.Line(nil).Space(2*r.depth).Add(themes.Faint, r.fold()).Join(r.signature())
		if r.depth == 0 && r.Caller.PC != 0 {
			body = body.Add(themes.Faint, "  from ").Join(whereIn(r.Caller.Location))
		} else if r.Caller.Line != 0 {
			body = body.Add(themes.Faint, "  "+fileLine(r.Caller.File, r.Caller.Line))
		}
		if r.depth == 0 && r.Goroutine != 0 {
			body = body.Addf(themes.Address, "  goroutine %d", r.Goroutine)
		} else if r.depth == 0 && p.ShowThread {
			body = body.Addf(themes.Address, "  thread %d", r.At.TID)
		}
		return row{gutter, body, r.At.Position == p.now}
	})
}

func (r *callRow) fold() string {
	switch {
	case r.callees != nil && r.callees.progress == Complete && len(r.callees.rows) == 0:
		return "  "
	case r.open:
		return "▾ "
	}
	return "▸ "
}

// signature clips each argument, so that a large one does not push the result out of view.
func (r *callRow) signature() text.Line {
	const argumentWidth = 40
	line := text.Line(nil).AddName(themes.Function, r.Function).Add(themes.Faint, "(")
	for n, a := range r.Arguments {
		if n > 0 {
			line = line.Add(themes.Faint, ", ")
		}
		line = line.Add(themes.Faint, a.Name+" = ").Join(text.New(valueRole(a.Value), a.Value).Clip(argumentWidth))
	}
	line = line.Add(themes.Faint, ")")
	switch {
	case r.End.Position.Image == 0:
		return line.Add(themes.Error, " never returns")
	case r.Inlined:
		return line.Add(themes.Faint, " inlined")
	case r.Result != "":
		return line.Add(themes.Faint, " → ").Add(valueRole(r.Result), r.Result)
	}
	return line
}

func (p *Calls) Caption(bool) (title, footer text.Line) {
	if p.root == nil {
		return nil, nil
	}
	l := p.root
	if r, ok := selected(&p.list, p.rows); ok && r.open {
		l = r.callees
	} else if ok {
		l = r.in
	}
	footer = l.progress.summary(len(l.rows), l.found.Count, "call", "calls")
	if l.owner != nil {
		footer = footer.Add(themes.Faint, " by ").AddName(themes.Function, l.owner.Function)
	}
	if l.found.Note != "" {
		footer = footer.Add(themes.Changed, "; "+l.found.Note)
	}
	return text.New(themes.Text, p.root.found.Title), footer
}

func (p *Calls) Click(x, y int) (again bool) {
	p.browsing = true
	return p.list.Click(x, y)
}

func (p *Calls) Act(a action.Action) (request Request) {
	r, ok := selected(&p.list, p.rows)
	p.browsing = p.browsing || ok
	switch {
	case !ok:
	case a == action.Enter:
		return GoToInvocation{r.Invocation}
	case a == action.Right && !r.open && p.shift == 0:
		if r.callees == nil {
			r.callees = &Level{Parent: &r.Invocation, progress: Scanning, owner: r}
			request = FillLevel{r.callees}
		}
		r.open = true
		p.update()
	case a == action.Left && r.open && p.shift == 0:
		r.open = false
		p.update()
	case a == action.Left && r.in.owner != nil && p.shift == 0:
		p.jump(slices.Index(p.rows, r.in.owner))
	default:
		p.move(a)
	}
	return request
}

func (p *Calls) Selection() Selection {
	if r, ok := selected(&p.list, p.rows); ok {
		return Selection{Text: r.String()}
	}
	return Selection{}
}

func (p *Calls) Hints() []Hint {
	return []Hint{{action.Enter, "go to the call"}, {action.Right, "its callees"}, {action.Left, "fold"}, {Action: action.Undo}, {Action: action.Maximise}}
}
