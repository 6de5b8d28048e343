package pane

import (
	"fmt"
	"maps"
	"slices"

	"github.com/ttd/ttd/themes"
	"github.com/ttd/ttd/ui/internal/action"
	"github.com/ttd/ttd/ui/internal/snapshot"
	"github.com/ttd/ttd/ui/internal/text"
)

// childrenPage is how many more children each Enter lists.
const childrenPage = 100

// Variables shows pinned expressions, the frame's variables, and what else its line names, as a tree.
type Variables struct {
	list
	snapshot *snapshot.Snapshot
	rows     []snapshot.Variable
	was      map[int]string // the earlier value of each row that changed
	changes  changes[string, string]
	last     snapshot.LastValues
	pins     []string
	open     map[string]int
}

// Wants says what the next snapshot should list.
func (p *Variables) Wants() snapshot.VariableWants {
	return snapshot.VariableWants{Pins: slices.Clone(p.pins), Open: maps.Clone(p.open)}
}

// Pin adds an expression to the top.
func (p *Variables) Pin(expression string) {
	if !slices.Contains(p.pins, expression) {
		p.pins = append(p.pins, expression)
	}
}

// Show takes a snapshot's variables, and keeps the same one selected if it is still there.
func (p *Variables) Show(s *snapshot.Snapshot) {
	old, _ := selected(&p.list, p.rows)
	if p.snapshot == nil || p.snapshot.State.At != s.State.At || p.snapshot.State.Frame != s.State.Frame || p.snapshot.State.Goroutine != s.State.Goroutine {
		p.last = nil
	}
	p.snapshot, p.rows, p.was = s, s.Variables, map[int]string{}
	p.changes.visit(s.State.Position)
	// A local is only the same variable in the same call, which its depth in the stack stands for.
	call := fmt.Sprint(s.State.TID, s.State.Goroutine, s.State.Frame.Function, len(s.Frames)-s.State.Frame.Number)
	for i, v := range p.rows {
		key := call + v.ID
		if v.Section == snapshot.Pinned {
			key = v.ID
		}
		if v.Err == nil && v.More == 0 {
			if was, changed := p.changes.note(key, v.Value); changed {
				p.was[i] = was
			}
		}
	}
	p.length = len(p.rows)
	i := slices.IndexFunc(p.rows, func(v snapshot.Variable) bool { return v.ID == old.ID })
	if old.More > 0 && i >= 0 {
		i = p.cursor // now the first of the children that it stood for
	} else if i < 0 {
		i = slices.IndexFunc(p.rows, func(v snapshot.Variable) bool { return v.Bad })
	}
	p.moveTo(i)
}

// ShowLast adds the last values of a snapshot's variables, if that is still the one shown.
func (p *Variables) ShowLast(of *snapshot.Snapshot, last snapshot.LastValues) {
	if of == p.snapshot {
		p.last = last
	}
}

func (p *Variables) View(focused bool) []text.Line {
	switch {
	case p.snapshot == nil:
		return message(p.width, themes.Faint, waiting)
	case len(p.rows) == 0 && p.snapshot.VariablesErr != nil:
		return message(p.width, themes.Faint, p.snapshot.VariablesErr.Error())
	case len(p.rows) == 0:
		return message(p.width, themes.Faint, "No variables are known here.")
	}
	nameWidth := 0
	for _, v := range p.rows {
		nameWidth = max(nameWidth, variableName(v).Width())
	}
	nameWidth = min(nameWidth, p.width/2)
	return p.draw(focused, func(i int) row { return p.row(i, nameWidth) })
}

var sectionRoles = map[snapshot.Section]themes.Role{
	snapshot.Pinned: themes.Bookmark, snapshot.Local: themes.Strong, snapshot.Mentioned: themes.Function,
}

func variableName(v snapshot.Variable) text.Line {
	fold, role := "  ", themes.Text
	if v.Open {
		fold = "▾ "
	} else if v.Children > 0 {
		fold = "▸ "
	}
	if v.Depth == 0 {
		role = sectionRoles[v.Section]
	}
	return text.Line(nil).Space(2*v.Depth).Add(themes.Faint, fold).Add(role, v.Name)
}

func (p *Variables) row(i, nameWidth int) row {
	v := p.rows[i]
	was, changed := p.was[i]
	gutter := mark(v.Section == snapshot.Pinned && v.Depth == 0, themes.Bookmark, "»")
	if changed {
		gutter = text.New(themes.Changed, markChanged) // beside the value it would read as a dereference
	}
	name := variableName(v).Pad(nameWidth).Space(2)
	if v.MayBeStale && v.Depth == 0 {
		name = name.Add(themes.Faint, "stale? ") // before the value, which may be too long to show whole
	}
	switch {
	case v.Err != nil:
		return row{gutter: gutter, body: name.Add(themes.Faint, v.Err.Error())}
	case v.More > 0:
		return row{gutter: gutter, body: variableName(v).Add(themes.Faint, "… "+text.Count(v.More)+" more")}
	case v.Bad:
		return row{gutter: gutter, body: name.Add(themes.Error, v.Value+" ← bad pointer")}
	case p.last[v.ID] != nil:
		last := p.last[v.ID]
		body := name.Add(themes.Faint, "last ").Add(valueRole(last.Value), last.Value)
		return row{gutter: gutter, body: body.Addf(themes.Faint, " at line %d, %s", last.At.Line, v.Value)}
	case changed:
		return row{gutter: gutter, body: withChange(name.Add(themes.Changed, v.Value), v.Block, was, p.width-1)}
	}
	return row{gutter: gutter, body: withBlock(name.Add(valueRole(v.Value), v.Value), v.Block, p.width-1)}
}

// withChange adds a value's block and the value before. A live block is left out if it would hide the old address.
func withChange(line text.Line, b snapshot.Block, was string, width int) text.Line {
	const oldAddress = len("  was 0x7ffff7ffdad0")
	if b.Freed || line.Width()+blockLabel(b).Width()+oldAddress <= width {
		line = withBlock(line, b, width)
	}
	return line.Add(themes.Faint, "  was "+was)
}

func valueRole(value string) themes.Role {
	switch {
	case value == "":
		return themes.Text
	case value[0] == '"':
		return themes.String
	case value[0] == '<':
		return themes.Faint
	case len(value) > 1 && value[:2] == "0x":
		return themes.Address
	case value[0] == '-' || value[0] >= '0' && value[0] <= '9':
		return themes.Number
	}
	return themes.Text
}

func (p *Variables) Caption(focused bool) (title, footer text.Line) {
	if v, ok := selected(&p.list, p.rows); ok && focused && v.Type != "" {
		footer = text.New(themes.Type, v.Type)
		if v.Span.Len > 0 {
			footer = footer.Addf(themes.Faint, " at %#x", uint64(v.Span.Addr))
		}
		return nil, footer
	}
	return nil, p.place()
}

func (p *Variables) Act(a action.Action) Request {
	v, ok := selected(&p.list, p.rows)
	closed := v.Children > 0 && !v.Open
	switch {
	case !ok:
	case a == action.Remove && v.Section == snapshot.Pinned && v.Depth == 0:
		p.pins = slices.DeleteFunc(p.pins, func(pin string) bool { return pin == v.Name })
		return Refresh{}
	case (a == action.Enter || a == action.Right) && (closed || v.More > 0):
		if p.open == nil {
			p.open = map[string]int{}
		}
		p.open[v.ID] += childrenPage
		return Refresh{}
	case (a == action.Enter || a == action.Left && p.shift == 0) && v.Open:
		delete(p.open, v.ID)
		return Refresh{}
	case a == action.Enter && p.last[v.ID] != nil:
		return run("goto %s", p.last[v.ID].At.Position)
	case a == action.Enter && v.Expression != "":
		return run("print %s", v.Expression)
	case a == action.Left && p.shift == 0:
		for v.Depth > 0 && p.rows[p.cursor].Depth >= v.Depth {
			p.moveTo(p.cursor - 1)
		}
	default:
		p.move(a)
	}
	return nil
}

func (p *Variables) Selection() Selection {
	v, _ := selected(&p.list, p.rows)
	s := Selection{Place: v.Expression, Value: v.Expression, Text: v.Value}
	if v.Expression == "" && v.Span.Len > 0 {
		s.Place = SpanPlace(v.Span)
		s.Value = s.Place
	}
	if v.Pointer != 0 && v.Expression != "" {
		s.Address = v.Expression
	} else if v.Span.Len > 0 && v.Expression != "" {
		s.Address = "&" + v.Expression
	} else if v.Span.Len > 0 {
		s.Address = fmt.Sprintf("%#x", uint64(v.Span.Addr))
	}
	return s
}

func (p *Variables) Hints() []Hint {
	hints := []Hint{
		{action.LastWrite, "last write"}, {Action: action.History}, {Action: action.Origin}, {action.Enter, "expand"},
		{Action: action.Watch}, {Action: action.Examine}, {Action: action.Pin},
	}
	v, _ := selected(&p.list, p.rows)
	if v.Block.Text != "" {
		hints = slices.Insert(hints, 1, Hint{action.Heap, "allocated, freed"})
	}
	if v.Section == snapshot.Pinned {
		return slices.Insert(hints, 1, Hint{action.Remove, "unpin"})
	}
	return hints
}
