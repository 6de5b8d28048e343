package pane

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/themes"
	"github.com/ttd/ttd/ui/internal/action"
	"github.com/ttd/ttd/ui/internal/text"
)

// Origin shows how a value got to where it is, newest step first. Where that was by arithmetic, the operands follow,
// and each can be opened to show its own chain.
type Origin struct {
	list
	subject string
	last    session.Link
	steps   int
	rows    []originRow
	now     session.Position
}

// Link is a step of an origin, with its line of source if that is at hand.
type Link struct {
	session.Link
	Source text.Line
}

// originRow is a link, a warning about one, or one of its operands.
type originRow struct {
	Link
	kind    originKind
	depth   int
	hops    int  // links before it that are not listed
	repeats bool // its line is that of the link above
	operand session.Operand
}

type originKind uint8

const (
	linkRow originKind = iota
	leftoverRow
	operandRow
)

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
	p.subject, p.rows, p.steps, p.shift = subject, originRows(chain, 0), len(chain), 0
	if len(chain) > 0 {
		p.last = chain[len(chain)-1].Link
	}
	p.length = len(p.rows)
	p.moveTo(0)
}

// Open shows the chain of an operand below it.
func (p *Origin) Open(number int, chain []Link) {
	i := slices.IndexFunc(p.rows, func(r originRow) bool { return r.kind == operandRow && r.operand.Number == number })
	if i < 0 || p.below(i) > 0 {
		return
	}
	added := originRows(chain, p.rows[i].depth+1)
	p.rows = slices.Insert(p.rows, i+1, added...)
	p.length = len(p.rows)
	p.moveTo(i + len(added))
	p.moveTo(i + 1)
}

// below counts the rows that an operand has been opened into.
func (p *Origin) below(i int) (n int) {
	for i+n+1 < len(p.rows) && p.rows[i+n+1].depth > p.rows[i].depth {
		n++
	}
	return n
}

func originRows(chain []Link, depth int) (rows []originRow) {
	above := -1
	for _, l := range chain {
		if l.Hop && above >= 0 {
			rows[above].hops++
		}
		if l.Hop {
			continue
		}
		repeats := above >= 0 && rows[above].Own.File == l.Own.File && rows[above].Own.Line == l.Own.Line && rows[above].Goroutine == l.Goroutine
		above, rows = len(rows), append(rows, originRow{Link: l, depth: depth, repeats: repeats})
		if l.Leftover != "" {
			rows = append(rows, originRow{Link: l, depth: depth, kind: leftoverRow})
		}
		for _, operand := range l.Operands() {
			rows = append(rows, originRow{Link: l, depth: depth, kind: operandRow, operand: operand})
		}
	}
	return rows
}

// Empty reports whether nothing has been asked yet.
func (p *Origin) Empty() bool { return p.subject == "" }

// Follow marks the link that the cursor is at.
func (p *Origin) Follow(now session.Position) {
	p.now = now
	if r, ok := selected(&p.list, p.rows); ok && r.At.Position == now {
		return
	}
	if i := slices.IndexFunc(p.rows, func(r originRow) bool { return r.At.Position == now }); i >= 0 {
		p.moveTo(i)
	}
}

func (r originRow) label() text.Line {
	label := text.New(themes.Faint, fileLine(r.Own.File, r.Own.Line))
	if r.Source == nil {
		label = where(r.Own.Function, r.Own.File, r.Own.Line, uint64(r.At.PC))
	}
	if r.Goroutine != 0 {
		label = label.Addf(themes.Address, " g%d", r.Goroutine)
	}
	return label
}

func (p *Origin) View(focused bool) []text.Line {
	if len(p.rows) == 0 {
		return message(p.width, themes.Faint, "Nothing wrote it: it was there from the start.")
	}
	labelWidth := 0
	for _, r := range p.rows {
		labelWidth = max(labelWidth, min(r.label().Width(), p.width/3))
	}
	return p.draw(focused, func(i int) row {
		r, branch := p.rows[i], "├ "
		if r.End != "" {
			branch = "╰ "
		}
		var body text.Line
		switch r.kind {
		case linkRow:
			body = r.body(labelWidth)
		case leftoverRow:
			branch, body = "│ ", text.New(themes.Error, "left over from "+r.Leftover+", which has returned")
		case operandRow:
			branch, body = "  ▸ ", operandText(r.operand)
			if p.below(i) > 0 {
				branch = "  ▾ "
			}
		}
		here := r.kind == linkRow && r.At.Position == p.now
		return row{mark(here, themes.Cursor, markNow), text.New(themes.Lane, strings.Repeat("  ", r.depth)+branch).Join(body), here}
	})
}

func (r originRow) body(labelWidth int) text.Line {
	what := r.Text
	if r.Own.Number > 0 && r.At.Function != "" {
		what += " in " + r.At.Function
	}
	if r.hops > 0 {
		what += ", after " + text.Plural(r.hops, "hop", "hops")
	}
	switch label := r.label().Fit(labelWidth).Space(2); {
	case r.Source == nil:
		return label.Add(themes.Text, what)
	case r.repeats:
		return text.Line(nil).Space(labelWidth+4).Add(themes.Faint, what)
	default:
		return label.Join(r.Source).Add(themes.Faint, "  "+what)
	}
}

func operandText(o session.Operand) text.Line {
	line := text.New(themes.Strong, cmp.Or(o.Name, o.Place)).Add(themes.Faint, " = ").Add(valueRole(o.Value), o.Value)
	if o.Name != "" {
		line = line.Add(themes.Faint, "  in "+o.Place)
	}
	return line
}

func (p *Origin) Caption(bool) (title, footer text.Line) {
	title = text.New(themes.Text, p.subject)
	if len(p.rows) == 0 {
		return title, nil
	}
	ending := cmp.Or(endings[p.last.End], p.last.End)
	if p.last.Syscall != "" {
		ending = "it came in through " + p.last.Syscall
	}
	return title, text.New(themes.Faint, text.Plural(p.steps, "step", "steps")+"; ").Add(themes.Text, ending)
}

func (p *Origin) Act(a action.Action) Request {
	r, ok := selected(&p.list, p.rows)
	switch {
	case !ok || a != action.Enter:
		p.move(a)
	case r.kind != operandRow:
		return GoToSite{r.At.Position, r.Own.Number}
	case p.below(p.cursor) == 0:
		return FollowOperand{r.operand.Number}
	default:
		p.rows = slices.Delete(p.rows, p.cursor+1, p.cursor+1+p.below(p.cursor))
		p.setLength(len(p.rows))
	}
	return nil
}

func (p *Origin) Selection() Selection {
	r, _ := selected(&p.list, p.rows)
	return Selection{Text: cmp.Or(r.operand.Value, r.Text)}
}

func (p *Origin) Hints() []Hint {
	enter := Hint{action.Enter, "go there"}
	if r, _ := selected(&p.list, p.rows); r.kind == operandRow && p.below(p.cursor) == 0 {
		enter.Label = "follow the operand"
	} else if r.kind == operandRow {
		enter.Label = "close"
	}
	return []Hint{enter, {action.Bottom, "where it began"}, {Action: action.Undo}, {Action: action.Maximise}}
}
