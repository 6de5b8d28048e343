package pane

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/themes"
	"github.com/ttd/ttd/ui/internal/text"
)

// lane is a thread, a goroutine, a process, or several folded together.
type lane struct {
	label  text.Line
	role   themes.Role
	active []bool
	waits  []session.Wait
	enter  Request
	weight int // the heaviest keep a row of their own
}

// track draws when the lane runs, over the calls in which it is blocked.
func (l lane) track() track {
	c := repeated(themes.Text, " ", len(l.active))
	for _, w := range l.waits {
		from, to, label := max(w.From+1, 0), min(w.To, len(c)), waitLabel(w)
		if from >= to {
			continue
		}
		c.write(from, themes.Border, strings.Repeat(glyphBlocked, to-from))
		if len(label)+2 <= to-from {
			c.write(from+1, themes.Faint, label)
		}
	}
	c.paint(l.active, text.New(l.role, glyphRunning))
	return track{label: l.label, body: c.line(), enter: l.enter}
}

// lanes lists this process's goroutines or threads, then the other processes. A lone thread needs no lane.
func (p *Timeline) lanes(strip session.Strip, chart flame) (lanes []lane) {
	if len(chart.Goroutines) > 0 && !p.byThread {
		for _, g := range chart.Goroutines {
			lanes = append(lanes, goroutineLane(g, p.state.Goroutine, p.Window().column(p.cursor)))
		}
	} else if p.LaneRows > 0 {
		for _, t := range strip.Threads {
			lanes = append(lanes, threadLane(t, p.state.TID, strip.Waits))
		}
	}
	for _, other := range strip.Processes {
		lanes = append(lanes, lane{
			label: text.Line(nil).Addf(themes.Faint, "%d %s", other.ID, p.names[other.ID]),
			role:  themes.Border, active: other.Active, enter: run("process %d", other.ID), weight: countTrue(other.Active) / 2,
		})
	}
	return lanes
}

func threadLane(t session.Lane, focused session.TID, waits []session.Wait) lane {
	l := lane{role: themes.Lane, active: t.Active, enter: run("thread %d", t.ID), weight: countTrue(t.Active)}
	l.label = l.label.Addf(themes.Faint, "thread %d", t.ID)
	for _, w := range waits {
		if w.TID == t.ID {
			l.waits = append(l.waits, w)
		}
	}
	if t.ID == focused {
		l.label, l.weight = l.label.As(themes.Strong), len(t.Active)+1
	}
	return l
}

// goroutineLane leads to the moment nearest the cursor at which the goroutine was seen running.
func goroutineLane(g session.GoroutineLane, focused int64, cursor int) lane {
	l := lane{role: themes.Border, active: make([]bool, len(g.Seen))}
	l.label = l.label.Addf(themes.Faint, "g%d ", g.ID).AddName(themes.Faint, g.Function)
	least := len(g.Seen) + 1
	for column, at := range g.Seen {
		l.active[column] = at != session.Position{}
		if far := max(column-cursor, cursor-column); l.active[column] && far < least {
			l.enter, least = GoTo{at}, far
		}
	}
	if g.Own { // the runtime's own goroutines are folded first
		l.role, l.weight = themes.Lane, countTrue(l.active)
	}
	if g.ID == focused {
		l.label, l.weight = l.label.As(themes.Strong), len(g.Seen)+1
	}
	return l
}

// fold merges the lightest lanes into one last lane. The others keep their order.
func fold(lanes []lane, rows int) []lane {
	if len(lanes) <= rows {
		return lanes
	} else if rows == 0 {
		return nil
	}
	order := make([]int, len(lanes))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(lanes[b].weight, lanes[a].weight) })
	own := max(rows-1, 1)
	slices.Sort(order[:own])
	var kept []lane
	for _, i := range order[:own] {
		kept = append(kept, lanes[i])
	}
	rest := lane{
		label: text.New(themes.Faint, text.Count(len(order)-own)+" more"),
		role:  themes.Border, active: make([]bool, len(lanes[0].active)),
	}
	for _, i := range order[own:] {
		for column, on := range lanes[i].active {
			rest.active[column] = rest.active[column] || on
		}
	}
	return append(kept, rest)[:rows]
}

func countTrue(values []bool) (n int) {
	for _, on := range values {
		if on {
			n++
		}
	}
	return n
}
