package pane

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/themes"
	"github.com/ttd/ttd/ui/internal/action"
	"github.com/ttd/ttd/ui/internal/text"
)

// History shows every write to one place, under a sparkline if the values are numbers.
type History struct {
	list
	ShowThread bool // there is more than one
	history    session.History
	progress   Scan
	now        session.Position
	spark      sparkline
	fullHeight int
	browsing   bool // the user has moved the selection, so new rows must not
}

// Begin empties the pane for a new place.
func (p *History) Begin(place string) {
	p.history, p.progress, p.browsing, p.shift = session.History{Place: place}, Scanning, false, 0
	p.Add(nil)
}

// Add lists writes as they are found, in any order.
func (p *History) Add(writes []session.Write) {
	old, _ := selected(&p.list, p.history.Writes)
	p.history.Writes = append(p.history.Writes, writes...)
	slices.SortStableFunc(p.history.Writes, func(a, b session.Write) int { return a.At.Position.Compare(b.At.Position) })
	p.update(old.At.Position)
}

// End gives the whole answer.
func (p *History) End(history session.History) {
	old, _ := selected(&p.list, p.history.Writes)
	p.history, p.progress = history, Complete
	p.update(old.At.Position)
}

// Stop marks the list as incomplete.
func (p *History) Stop() { p.progress = Stopped }

// Writes returns the listed writes, oldest first.
func (p *History) Writes() []session.Write { return p.history.Writes }

// Follow selects the write at the cursor, or the last before it.
func (p *History) Follow(now session.Position) {
	p.now, p.browsing = now, false
	p.jump(p.latest(now))
}

// latest is the index of the last write at or before a position, or -1.
func (p *History) latest(at session.Position) int {
	i, exact := slices.BinarySearchFunc(p.history.Writes, at, func(w session.Write, at session.Position) int { return w.At.Position.Compare(at) })
	if exact {
		return i
	}
	return i - 1
}

func (p *History) update(wasSelected session.Position) {
	p.length, p.spark = len(p.history.Writes), newSparkline(p.history.Writes)
	p.Resize(p.width, p.fullHeight)
	if !p.browsing {
		p.jump(p.latest(p.now))
		return
	}
	row := p.latest(wasSelected)
	p.top += row - p.cursor
	p.moveTo(row)
}

func (p *History) Resize(width, height int) {
	p.fullHeight = height
	p.spark.fit(width)
	if len(p.spark.columns) > 1 && height > 2 {
		height--
	}
	p.list.Resize(width, height)
}

func (p *History) Click(x, y int) (again bool) {
	p.browsing = true
	if y == 0 && p.fullHeight > p.height {
		p.jump(p.spark.pick(x - sparkIndent))
		return false
	}
	return p.list.Click(x, y-(p.fullHeight-p.height))
}

func (p *History) View(focused bool) []text.Line {
	switch {
	case p.history.Place == "":
		return message(p.width, themes.Faint, "Ask for the history of a variable or of some bytes to see every write here.")
	case p.length == 0 && p.progress == Complete:
		return message(p.width, themes.Faint, strings.TrimSpace("Nothing writes to "+p.history.Place+" "+p.history.Caveat)+".")
	}
	var lines []text.Line
	if p.fullHeight > p.height {
		lines = append(lines, p.spark.draw(p.cursor))
	}
	changeWidth := 0
	for _, w := range p.history.Writes[p.top:min(p.top+p.height, p.length)] {
		changeWidth = max(changeWidth, change(w).Width())
	}
	latest := p.latest(p.now)
	return append(lines, p.draw(focused, func(i int) row {
		w := p.history.Writes[i]
		gutter := mark(i == latest, themes.Cursor, markNear)
		if w.At.Position == p.now {
			gutter = text.New(themes.Cursor, markNow)
		}
		body := change(w).Pad(min(changeWidth, p.width*2/3)).Space(2)
		body = body.Join(whereIn(w.Own.Location))
		if w.Goroutine != 0 {
			body = body.Addf(themes.Address, "  goroutine %d", w.Goroutine)
		} else if p.ShowThread {
			body = body.Addf(themes.Address, "  thread %d", w.At.TID)
		}
		if by := cmp.Or(w.Syscall, w.Event); by != "" {
			body = body.Add(themes.Faint, "  by ").Add(themes.Keyword, by)
		} else if w.Own.Number > 0 && w.At.Function != "" {
			body = body.Add(themes.Faint, "  in "+w.At.Function)
		}
		return row{gutter.Space(1), body.Add(themes.Faint, "  tick "+text.Count(uint64(w.At.Position.Tick))), w.At.Position == p.now}
	})...)
}

func change(w session.Write) text.Line {
	return text.New(themes.Faint, w.Old+" → ").Add(valueRole(w.New), w.New)
}

func (p *History) Caption(bool) (title, footer text.Line) {
	if p.history.Place == "" {
		return nil, nil
	}
	title = text.New(themes.Text, p.history.Place)
	if p.history.More {
		return title, text.New(themes.Faint, "the "+text.Count(p.length)+" nearest; there may be more")
	}
	footer = p.progress.summary(p.length, p.history.Count, "write", "writes")
	if p.history.Caveat != "" {
		footer = footer.Add(themes.Faint, " in this call")
	}
	return title, footer
}

func (p *History) Act(a action.Action) Request {
	if w, ok := selected(&p.list, p.history.Writes); ok && a == action.Enter {
		return GoToWrite{w}
	}
	if step, sideways := map[action.Action]int{action.Left: -1, action.Right: 1}[a]; sideways && p.fullHeight > p.height {
		p.jump(p.spark.pick(p.spark.columnOf(p.cursor) + step))
		p.browsing = true
		return nil
	}
	p.browsing = p.move(a) || p.browsing
	return nil
}

func (p *History) Selection() Selection {
	w, ok := selected(&p.list, p.history.Writes)
	if !ok || w.Span.Len == 0 {
		return Selection{Text: w.New}
	}
	return Selection{Address: fmt.Sprintf("%#x", uint64(w.Span.Addr)), Text: w.New}
}

func (p *History) Hints() []Hint {
	hints := []Hint{{action.Enter, "go to the write"}, {Action: action.Undo}, {Action: action.Maximise}}
	if p.fullHeight > p.height {
		hints = append(hints, Hint{action.Left, "back along the sparkline"})
	}
	return hints
}
