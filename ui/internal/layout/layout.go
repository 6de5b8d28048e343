// Package layout divides the screen among the panes, and draws their frames.
//
// The screen is cut into boxes. A box holds one or more panes as tabs; the smaller the screen, the fewer the boxes.
// The division depends only on the screen's size and the recording, so nothing shifts while stepping.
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
	Output
	History
	Origin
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
	History: {"History", "Hist", 5}, Origin: {"Origin", "Orig", 5}, Console: {"Console", "Con", 5},
	Memory: {"Memory", "Mem", 6}, Timeline: {"Timeline", "Time", 7},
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

// The least sizes of the area for each arrangement.
const (
	fullWidth, fullHeight     = 100, 32
	foldedWidth, foldedHeight = 60, 16
	// From either of these on, Stack has a box of its own.
	wideWidth, tallHeight = 170, 52
)

// Arrange divides an area. lanes is how many the timeline would like. Boxes on one row come from left to right.
func Arrange(area Rect, lanes int) []Box {
	if area.Width < foldedWidth || area.Height < foldedHeight {
		return []Box{{area, Numbered(1, 2, 3, 4, 5, 6, 7)}}
	}
	const timelineRest = 4 // the frame, the events and the marks
	lanes = max(1, min(lanes, area.Height/9))
	body, timeline := area.splitRows(area.Height - lanes - timelineRest)
	if area.Width < fullWidth || area.Height < fullHeight {
		return append(folded(body), Box{timeline, Numbered(7)})
	}
	return append(full(body, area), Box{timeline, Numbered(7)})
}

func folded(body Rect) []Box {
	top, bottom := body.splitRows(body.Height * 62 / 100)
	code, data := top.splitColumns(body.Width * 55 / 100)
	return []Box{{code, Numbered(1, 3)}, {data, Numbered(2, 4)}, {bottom, Numbered(5, 6)}}
}

func full(body, area Rect) []Box {
	// Sixteen registers in two columns, rip with the flags, and the frame.
	const registersWidth, registersHeight = 52, 11
	const sourceWidth = 68
	middleHeight := max(min(registersHeight, body.Height*37/100), body.Height/4)
	top, rest := body.splitRows((body.Height - middleHeight) * 60 / 100)
	middle, bottom := rest.splitRows(middleHeight)
	leftWidth := body.Width * 57 / 100
	source, data := top.splitColumns(leftWidth)
	if leftWidth < sourceWidth { // source lines need the room more than values do
		leftWidth = body.Width - registersWidth
		source, data = top.splitColumns(min(sourceWidth, body.Width*64/100))
	}
	code, registers := middle.splitColumns(leftWidth)
	events, memory := bottom.splitColumns(leftWidth)

	boxes := []Box{{source, Numbered(1)}, {data, Numbered(2)}}
	if area.Width >= wideWidth || area.Height >= tallHeight {
		variables, stack := data.splitRows(data.Height * 60 / 100)
		if area.Height < tallHeight {
			variables, stack = data.splitColumns(data.Width / 2)
		}
		boxes = append(boxes[:1], Box{variables, []ID{Variables}}, Box{stack, []ID{Stack, Threads, Breakpoints}})
	}
	return append(boxes, Box{code, Numbered(3)}, Box{registers, Numbered(4)}, Box{events, Numbered(5)}, Box{memory, Numbered(6)})
}

// Find returns the index of the box that holds a pane, or -1.
func Find(boxes []Box, id ID) int {
	return slices.IndexFunc(boxes, func(b Box) bool { return slices.Contains(b.Panes, id) })
}
