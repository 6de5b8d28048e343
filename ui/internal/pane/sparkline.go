package pane

import (
	"math"
	"strconv"
	"strings"

	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/themes"
	"github.com/ttd/ttd/ui/internal/text"
)

const sparkIndent, scaleWidth = 2, 16

// bars are the heights of a bar in one cell.
var bars = []string{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"}

// sparkline draws the values of some writes in their order. Where a column has several writes, the one that changed
// the value most stands for them, so that a single stray write shows and can be picked.
type sparkline struct {
	writes  []session.Write
	values  []float64 // halved, so that no difference overflows; none unless all are numbers
	columns []int     // the write that stands for each
}

func newSparkline(writes []session.Write) sparkline {
	s := sparkline{writes: writes}
	for _, w := range writes {
		first, _, _ := strings.Cut(w.New, " ")
		value, err := strconv.ParseFloat(first, 64)
		if err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
			return sparkline{}
		}
		s.values = append(s.values, value/2)
	}
	return s
}

func (s *sparkline) fit(width int) {
	count := max(min(width-sparkIndent-scaleWidth, len(s.values)), 0)
	jump := func(i int) float64 { return math.Abs(s.values[i] - s.values[max(i-1, 0)]) }
	s.columns = make([]int, count)
	for column := range s.columns {
		best := s.first(column)
		for i := best; i < s.first(column+1); i++ {
			if jump(i) > jump(best) {
				best = i
			}
		}
		s.columns[column] = best
	}
}

func (s *sparkline) first(column int) int { return column * len(s.values) / len(s.columns) }

func (s *sparkline) columnOf(write int) int { return ((write+1)*len(s.columns) - 1) / len(s.values) }

// pick returns the write that stands for a column, or for the nearest one.
func (s *sparkline) pick(column int) int { return s.columns[max(min(column, len(s.columns)-1), 0)] }

// extremes returns the writes whose values span the scale: those of the selected write's function, if they differ.
// A stack slot has held other functions' values, whose size would flatten the variable's own.
func (s *sparkline) extremes(selected int) (lowest, highest int) {
	lowest, highest = selected, selected
	for _, anyFunction := range []bool{false, true} {
		for i, value := range s.values {
			if !anyFunction && s.writes[i].At.Function != s.writes[selected].At.Function {
				continue
			}
			if value < s.values[lowest] {
				lowest = i
			} else if value > s.values[highest] {
				highest = i
			}
		}
		if lowest != highest {
			break
		}
	}
	return lowest, highest
}

func (s *sparkline) draw(selected int) text.Line {
	lowest, highest := s.extremes(selected)
	low, high := s.values[lowest], s.values[highest]
	line := text.Line(nil).Space(sparkIndent)
	for column, write := range s.columns {
		value, level, role := s.values[write], 0.0, themes.Lane
		if high > low {
			level = min(max((value-low)/(high-low), 0), 1)
		}
		if value < low || value > high {
			role = themes.Changed // off the scale
		}
		bar := text.New(role, bars[int(level*float64(len(bars)-1))])
		if column == s.columnOf(selected) {
			bar = bar.As(themes.Cursor).On(themes.Selection)
		}
		line = append(line, bar...)
	}
	return line.Add(themes.Faint, " "+s.writes[lowest].New+" to "+s.writes[highest].New)
}
