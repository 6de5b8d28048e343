package pane

import (
	"cmp"
	"slices"

	"github.com/ttd/ttd/themes"
	"github.com/ttd/ttd/ui/internal/text"
)

// lane is a thread, a process, or several folded together.
type lane struct {
	label  text.Line
	role   themes.Role
	active []bool
	enter  Request
	weight int // the heaviest keep a row of their own
}

func (p *Timeline) laneRows() int { return max(p.height-2, 1) }

// lanes lists this process's threads, then the other processes, folded to fit.
func (p *Timeline) lanes() []lane {
	var lanes []lane
	for _, t := range p.strip.Threads {
		l := lane{role: themes.Lane, active: t.Active, enter: run("thread %d", t.ID), weight: countTrue(t.Active)}
		l.label = l.label.Addf(themes.Faint, "thread %d", t.ID)
		if t.ID == p.state.TID {
			l.label, l.weight = l.label.As(themes.Strong), len(t.Active)+1
		}
		lanes = append(lanes, l)
	}
	for _, other := range p.strip.Processes {
		label := text.Line(nil).Addf(themes.Faint, "%d %s", other.ID, p.names[other.ID])
		lanes = append(lanes, lane{label, themes.Border, other.Active, run("process %d", other.ID), countTrue(other.Active) / 2})
	}
	return fold(lanes, p.laneRows())
}

// fold merges the lightest lanes into one last lane. The others keep their order.
func fold(lanes []lane, rows int) []lane {
	if len(lanes) <= rows {
		return lanes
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
