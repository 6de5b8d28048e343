// Package layout divides the screen among the panes, and draws their frames.
//
// The screen is cut into boxes. A box holds one or more panes as tabs; the smaller the screen, the fewer the boxes.
// The division never depends on the moment that is shown, so nothing shifts while stepping.
package layout

import "slices"

// ID names a pane.
type ID int

// The panes.
const (
	Source ID = iota
	Variables
	Stack
	Threads
	Breakpoints
	Disassembly
	Registers
	Events
	Data
	Output
	History
	Origin
	Calls
	Waits
	Explanation
	Heap
	Findings
	Console
	Memory
	Timeline
	Count // the number of panes
)

var panes = [Count]struct {
	name, short string
	number      int
}{
	Source: {"Source", "Src", 1}, Variables: {"Variables", "Vars", 2}, Stack: {"Stack", "Stack", 2},
	Threads: {"Threads", "Thr", 2}, Breakpoints: {"Breakpoints", "Brk", 2}, Disassembly: {"Disassembly", "Asm", 3},
	Registers: {"Registers", "Regs", 4}, Events: {"Events", "Evt", 5}, Output: {"Output", "Out", 5},
	Data: {"Data", "Data", 5}, History: {"History", "Hist", 5}, Origin: {"Origin", "Orig", 5}, Console: {"Console", "Con", 5},
	Waits: {"Waits", "Wait", 5},
	Calls: {"Calls", "Call", 5},
	Heap:  {"Heap", "Heap", 5}, Findings: {"Findings", "Find", 5},
	Explanation: {"Explanation", "Why", 5},
	Memory:      {"Memory", "Mem", 6}, Timeline: {"Timeline", "Time", 7},
}

// String returns the pane's title.
func (id ID) String() string { return panes[id].name }

// Number is the digit that focuses the pane. Several panes may share one.
func (id ID) Number() int { return panes[id].number }

// Numbered lists the panes that have one of the numbers.
func Numbered(numbers ...int) []ID {
	var ids []ID
	for _, number := range numbers {
		for id := range Count {
			if id.Number() == number {
				ids = append(ids, id)
			}
		}
	}
	return ids
}

// Rect is an area of the screen.
type Rect struct{ X, Y, Width, Height int }

// Contains reports whether a cell is in the area.
func (r Rect) Contains(x, y int) bool {
	return x >= r.X && x < r.X+r.Width && y >= r.Y && y < r.Y+r.Height
}

// Inner returns the area inside a frame.
func (r Rect) Inner() Rect { return Rect{r.X + 1, r.Y + 1, max(r.Width-2, 0), max(r.Height-2, 0)} }

func (r Rect) splitRows(height int) (top, bottom Rect) {
	return Rect{r.X, r.Y, r.Width, height}, Rect{r.X, r.Y + height, r.Width, r.Height - height}
}

func (r Rect) splitColumns(width int) (left, right Rect) {
	return Rect{r.X, r.Y, width, r.Height}, Rect{r.X + width, r.Y, r.Width - width, r.Height}
}

// Box is a framed area and the panes that take turns in it.
type Box struct {
	Rect
	Panes []ID
}

// Find returns the index of the box that holds a pane, or -1.
func Find(boxes []Box, id ID) int {
	return slices.IndexFunc(boxes, func(b Box) bool { return slices.Contains(b.Panes, id) })
}
