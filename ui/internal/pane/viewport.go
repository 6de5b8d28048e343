package pane

import "math"

const (
	labelWidth = 15
	zoomFactor = 4
	// A scrub crosses the view in this many steps, or in this many fine ones.
	coarseSteps, fineSteps = 50, 500
)

// Window is the part of the axis in view, and the columns that it is cut into.
type Window struct {
	From, To float64
	Columns  int
}

// column returns the column of a point, or -1 if it is out of view.
func (w Window) column(x float64) int {
	if x < w.From || x > w.To {
		return -1
	}
	return min(int((x-w.From)/(w.To-w.From)*float64(w.Columns)), w.Columns-1)
}

// viewport is the timeline's cursor, and how far it is zoomed in around that.
type viewport struct {
	width, height int
	from          float64
	zoom          int // the view is 1/zoomFactor^zoom of the axis
	moments       uint64
	cursor        float64
}

// Resize sets the size of the pane.
func (v *viewport) Resize(width, height int) { v.width, v.height = width, height }

// Window returns what is in view.
func (v *viewport) Window() Window {
	return Window{v.from, v.from + v.span(), max(v.width-labelWidth-1, 1)}
}

func (v *viewport) span() float64 { return math.Pow(zoomFactor, -float64(v.zoom)) }

// moveTo moves the cursor, and the view if the cursor has left it.
func (v *viewport) moveTo(x float64) {
	v.cursor = min(max(x, 0), 1)
	if w := v.Window(); v.cursor < w.From || v.cursor > w.To {
		v.centre()
	}
}

func (v *viewport) centre() { v.from = max(min(v.cursor-v.span()/2, 1-v.span()), 0) }

// Cursor returns the cursor's point on the axis.
func (v *viewport) Cursor() float64 { return v.cursor }

// ScrubStep is how far along the axis one key moves.
func (v *viewport) ScrubStep(fine bool) float64 {
	if fine {
		return v.span() / fineSteps
	}
	return v.span() / coarseSteps
}

// Zoom goes in by some levels, or out, around the cursor. It stops when a tick is wider than a column.
func (v *viewport) Zoom(levels int) {
	const headroom = 4 // ticks may have only a part of the axis
	deepest := math.Ceil(math.Log(headroom*float64(v.moments+1)/float64(v.Window().Columns)) / math.Log(zoomFactor))
	v.zoom = max(min(v.zoom+levels, int(deepest)), 0)
	v.centre()
}

// Depth returns how many rows of flame chart suit the zoom.
func (v *viewport) Depth() int { return 3 * v.zoom }

// FractionAt returns the point of the axis under a column of the pane. Its ends stand for those of the view.
func (v *viewport) FractionAt(x int) float64 {
	w := v.Window()
	switch column := x - labelWidth; {
	case column <= 0:
		return w.From
	case column >= w.Columns-1:
		return w.To
	default:
		return w.From + (float64(column)+0.5)/float64(w.Columns)*v.span()
	}
}

// OnAxis reports whether a column of the pane is past the labels.
func (v *viewport) OnAxis(x int) bool { return x >= labelWidth }
