package pane

import (
	"slices"
	"strings"

	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/themes"
	"github.com/ttd/ttd/ui/internal/text"
)

// flame is a chart with its rows drawn. Fitting many long names is too slow to do for each frame.
type flame struct {
	session.Chart
	window Window
	lead   track
	levels []track
}

func newFlame(window Window, chart session.Chart) flame {
	f := flame{Chart: chart, window: window, lead: callTrack(chart.Lead)}
	for depth, calls := range chart.Levels {
		t := callTrack(calls)
		t.label = t.label.Addf(themes.Border, "depth %d", depth+1)
		f.levels = append(f.levels, t)
	}
	return f
}

// top returns the first level to show in so many rows. It passes callers that all have in common, to reach own code below.
func (f flame) top(rows int) int {
	common, deepestOwn := 0, 0
	for depth, calls := range f.Levels {
		if common == depth && !slices.ContainsFunc(calls, func(c session.Call) bool { return c.Function != calls[0].Function }) {
			common++
		}
		if slices.ContainsFunc(calls, func(c session.Call) bool { return c.Own }) {
			deepestOwn = depth
		}
	}
	return max(min(common-1, deepestOwn+1-rows), 0)
}

func callTrack(calls []session.Call) track {
	t := track{calls: calls}
	for _, call := range calls {
		t.body = t.body.Pad(call.From).Join(callBar(call))
	}
	return t
}

// callBar draws own code heavy and the rest light, with as much of the name as fits.
func callBar(call session.Call) text.Line {
	const shortestName = 3
	start, bar, barRole, nameRole := "├", glyphLight, themes.Border, themes.Faint
	if call.Own {
		start, bar, barRole, nameRole = "┝", glyphRunning, themes.Lane, themes.Function
	}
	line, width := text.New(barRole, start), call.To-call.From
	if width > shortestName {
		line = line.AddName(nameRole, call.Function).Clip(width)
	}
	return line.Add(barRole, strings.Repeat(bar, width-line.Width()))
}
