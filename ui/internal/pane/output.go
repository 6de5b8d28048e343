package pane

import (
	"cmp"
	"slices"

	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/themes"
	"github.com/ttd/ttd/ui/internal/action"
	"github.com/ttd/ttd/ui/internal/text"
)

// Output shows what the program had printed by the cursor. While there are logs it shows the whole run, with their
// hits among the program's own lines and what is yet to come dimmed.
type Output struct {
	list
	now     session.Position
	printed Printed
	logs    []*Log
	rows    []outputRow
	past    int // how many rows lie before the cursor
}

// Printed is the program's output on either side of the cursor.
type Printed struct {
	Before, After []session.OutputLine
	Partial       bool // lines far from the cursor are left out
	Err           error
}

// Log is a print statement added afterwards, whose hits may still be coming in.
type Log struct {
	session.Log
	Progress Scan
}

// Scan is how far a question about the whole run has got.
type Scan int

// The states of a scan.
const (
	Scanning Scan = iota
	Complete
	Stopped
)

// summary counts what a scan found, of which only some may be listed.
func (s Scan) summary(listed int, count uint64, one, many string) text.Line {
	switch {
	case s == Scanning:
		return text.New(themes.Faint, text.Plural(listed, one, many)+" so far…")
	case s == Stopped:
		return text.New(themes.Error, "stopped after "+text.Plural(listed, one, many))
	case uint64(listed) < count:
		return text.New(themes.Faint, "the nearest "+text.Count(listed)+" of "+text.Plural(count, one, many))
	}
	return text.New(themes.Faint, text.Plural(count, one, many))
}

type outputRow struct {
	at   session.Position
	line *session.OutputLine
	log  *Log
	hit  *session.LogHit
}

// compare puts a hit before the output of the event that it leads up to.
func (r outputRow) compare(o outputRow) int {
	if r.at.Event != o.at.Event || r.log == nil && o.log == nil {
		return cmp.Compare(r.at.Event, o.at.Event)
	} else if r.log == nil {
		return 1
	} else if o.log == nil {
		return -1
	}
	return r.at.Compare(o.at)
}

// Logging reports whether there are logs, and so whether output after the cursor is wanted.
func (p *Output) Logging() bool { return len(p.logs) > 0 }

// AddLog shows a log. Call Update when it has changed.
func (p *Output) AddLog(log *Log) { p.logs = append(p.logs, log) }

// RemoveLog takes a log away again.
func (p *Output) RemoveLog(log *Log) {
	p.logs = slices.DeleteFunc(p.logs, func(l *Log) bool { return l == log })
	p.Update()
}

// SetPrinted gives the output around a position.
func (p *Output) SetPrinted(now session.Position, printed Printed) {
	p.now, p.printed = now, printed
	p.Update()
}

// Update merges the output with the logs, and selects the last row up to the cursor.
func (p *Output) Update() {
	p.rows = p.rows[:0]
	lines := p.printed.Before
	if p.Logging() {
		lines = slices.Concat(lines, p.printed.After)
	}
	for i := range lines {
		p.rows = append(p.rows, outputRow{at: lines[i].Position, line: &lines[i]})
	}
	for _, log := range p.logs {
		for i := range log.Hits {
			p.rows = append(p.rows, outputRow{at: log.Hits[i].At.Position, log: log, hit: &log.Hits[i]})
		}
	}
	slices.SortStableFunc(p.rows, outputRow.compare)
	p.past = slices.IndexFunc(p.rows, func(r outputRow) bool {
		return r.at.Event > p.now.Event || r.at.Event == p.now.Event && (r.log == nil || r.at.Compare(p.now) > 0)
	})
	p.length = len(p.rows)
	if p.past < 0 {
		p.past = p.length
	}
	p.jump(p.past - 1)
}

func (p *Output) View(focused bool) []text.Line {
	if p.printed.Err != nil {
		return message(p.width, themes.Error, p.printed.Err.Error())
	} else if p.length == 0 {
		return message(p.width, themes.Faint, "Nothing had been printed by now.")
	}
	return p.draw(focused, func(i int) row {
		r := p.rows[i]
		here := r.log != nil && r.at == p.now
		gutter, body := mark(here, themes.Cursor, markNow), r.body()
		if i == p.past && (i == 0 || p.rows[i-1].at != p.now) {
			gutter = text.New(themes.Cursor, markNear)
		}
		if i >= p.past {
			body = body.As(themes.Faint)
		}
		return row{gutter.Join(mark(r.line != nil && r.line.Stream == 2, themes.Error, "┃")), body, here}
	})
}

func (r outputRow) body() text.Line {
	if r.line != nil {
		return text.New(themes.Text, text.ExpandTabs(r.line.Text, 8))
	}
	at := r.hit.At
	line := text.New(themes.Accent, "» ").Add(themes.Faint, cmp.Or(fileLine(at.File, at.Line), r.log.Location))
	for i, value := range r.hit.Values[:min(len(r.hit.Values), len(r.log.Expressions))] {
		line = line.Add(themes.Function, "  "+r.log.Expressions[i]).Add(themes.Faint, " = ").Add(valueRole(value), value)
	}
	return line
}

func (p *Output) Caption(bool) (title, footer text.Line) {
	footer = p.place()
	if p.Logging() {
		log := p.logs[len(p.logs)-1]
		footer = log.Progress.summary(len(log.Hits), log.Count, "hit", "hits")
	}
	if p.printed.Partial {
		footer = footer.Add(themes.Faint, ", some output left out")
	}
	return nil, footer
}

func (p *Output) Act(a action.Action) Request {
	r, ok := selected(&p.list, p.rows)
	switch {
	case a == action.Enter && ok && r.line != nil:
		return GoToPrint{*r.line}
	case a == action.Enter && ok:
		return GoTo{r.at}
	case a == action.Remove && p.Logging():
		p.RemoveLog(cmp.Or(r.log, p.logs[len(p.logs)-1]))
	default:
		p.move(a)
	}
	return nil
}

func (p *Output) Selection() Selection {
	if r, ok := selected(&p.list, p.rows); ok {
		return Selection{Text: r.body().String()}
	}
	return Selection{}
}

func (p *Output) Hints() []Hint {
	hints := []Hint{{action.Enter, "go there"}, {action.Log, "add a log"}}
	if p.Logging() {
		hints = append(hints, Hint{action.Remove, "remove the log"})
	}
	return hints
}
