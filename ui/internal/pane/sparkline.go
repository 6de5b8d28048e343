package pane

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/themes"
	"github.com/ttd/ttd/ui/internal/text"
)

const sparkIndent = 2

// bars are the heights of a bar in one cell.
var bars = []string{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"}

// sparkline draws the values of some writes in their order. Where a column has several writes, the one that changed
// the value most stands for them, so that a single stray write shows and can be picked.
type sparkline struct {
	values    []float64 // halved, so that no difference overflows; none unless all are numbers
	low, high float64
	scale     text.Line
	columns   []int // the write that stands for each
}

func newSparkline(writes []session.Write) sparkline {
	var s sparkline
	for _, w := range writes {
		first, _, _ := strings.Cut(w.New, " ")
		value, err := strconv.ParseFloat(first, 64)
		if err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
			return sparkline{}
		}
		s.values = append(s.values, value/2)
	}
	if len(writes) > 0 {
		s.low, s.high = slices.Min(s.values), slices.Max(s.values)
		s.scale = text.New(themes.Faint, " "+writes[slices.Index(s.values, s.low)].New+" to "+writes[slices.Index(s.values, s.high)].New)
	}
	return s
}

func (s *sparkline) fit(width int) {
	count := max(min(width-sparkIndent-1-min(s.scale.Width(), width/2), len(s.values)), 0)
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

func (s *sparkline) draw(selected int) text.Line {
	line := text.Line(nil).Space(sparkIndent)
	for column, write := range s.columns {
		level := 0
		if s.high > s.low {
			level = int((s.values[write] - s.low) / (s.high - s.low) * float64(len(bars)-1))
		}
		bar := text.New(themes.Lane, bars[level])
		if column == s.columnOf(selected) {
			bar = bar.As(themes.Cursor).On(themes.Selection)
		}
		line = append(line, bar...)
	}
	return line.Join(s.scale)
}
