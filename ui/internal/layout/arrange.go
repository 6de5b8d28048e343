package layout

// Style says which panes get most of the room. Its value is its name for the user.
type Style string

// The styles.
const (
	ForSource  Style = "source"  // Source and Variables
	ForMachine Style = "machine" // all alike
)

// Needs is what the division depends on, besides the area.
type Needs struct {
	Style  Style
	Latest ID  // the pane that was last given the focus or an answer to show
	Lanes  int // the threads or processes that the timeline could show
	Depth  int // the rows that it would like for a flame chart
}

// The least sizes of the area for each arrangement.
const (
	fullWidth, fullHeight     = 100, 32
	foldedWidth, foldedHeight = 60, 16
	// From either of these on, Stack has a box of its own.
	wideWidth, tallHeight = 170, 52
)

// sourceWidth is the least that the box of Source is given where it shares a row.
const sourceWidth = 68

// Arrange divides an area. Boxes on one row come from left to right.
func Arrange(area Rect, needs Needs) []Box {
	if area.Width < foldedWidth || area.Height < foldedHeight {
		return []Box{{area, Numbered(1, 2, 3, 4, 5, 6, 7)}}
	}
	body, timeline := area.splitRows(area.Height - needs.timelineHeight(area))
	small := area.Width < fullWidth || area.Height < fullHeight
	var boxes []Box
	switch {
	case needs.Style == ForSource && small:
		boxes = foldedForSource(body, needs.Latest)
	case needs.Style == ForSource:
		boxes = fullForSource(body, area)
	case small:
		boxes = foldedForMachine(body)
	default:
		boxes = fullForMachine(body, area)
	}
	return append(boxes, Box{timeline, Numbered(7)})
}

// LaneRows returns how many rows the timeline is given for threads and processes. A lone thread needs none.
func (n Needs) LaneRows(area Rect) int {
	switch {
	case n.Lanes < 2:
		return 0
	case n.Style == ForSource:
		return min(n.Lanes, area.Height/12)
	}
	return min(n.Lanes, area.Height/9)
}

func (n Needs) timelineHeight(area Rect) int {
	height := 5 + n.LaneRows(area) // the frame, the functions, the events and the marks
	if n.Style == ForSource && area.Height < fullHeight {
		height-- // it does without the events
	}
	return max(height, min(height+n.Depth, area.Height*2/5))
}

// foldedForSource gives Source whole lines. So it does the lists below, while one of them is the latest.
func foldedForSource(body Rect, latest ID) []Box {
	if latest.Number() == Events.Number() || latest == Memory {
		code, lists := body.splitRows(body.Height / 2)
		return []Box{{code, Numbered(1, 3)}, {lists, Numbered(2, 4, 5, 6)}}
	}
	code, rest := body.splitRows(body.Height * 62 / 100)
	data, lists := rest.splitColumns(body.Width * 55 / 100)
	return []Box{{code, Numbered(1, 3)}, {data, Numbered(2, 4)}, {lists, Numbered(5, 6)}}
}

func foldedForMachine(body Rect) []Box {
	top, bottom := body.splitRows(body.Height * 62 / 100)
	code, data := top.splitColumns(body.Width * 55 / 100)
	return []Box{{code, Numbered(1, 3)}, {data, Numbered(2, 4)}, {bottom, Numbered(5, 6)}}
}

// fullForSource has two columns: Source over the events, and Variables over the machine's panes.
func fullForSource(body, area Rect) []Box {
	left, right := body.splitColumns(max(sourceWidth, body.Width*59/100))
	source, events := left.splitRows(body.Height - body.Height*28/100)
	data, machine := right.splitRows(body.Height * 47 / 100)
	code, rest := machine.splitRows((machine.Height + 2) / 3)
	registers, memory := rest.splitRows((rest.Height + 1) / 2)
	boxes := append([]Box{{source, Numbered(1)}, {events, Numbered(5)}}, dataBoxes(data, area)...)
	return append(boxes, Box{code, Numbered(3)}, Box{registers, Numbered(4)}, Box{memory, Numbered(6)})
}

func fullForMachine(body, area Rect) []Box {
	// Sixteen registers in two columns, rip with the flags, and the frame.
	const registersWidth, registersHeight = 52, 11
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
	boxes := append([]Box{{source, Numbered(1)}}, dataBoxes(data, area)...)
	return append(boxes, Box{code, Numbered(3)}, Box{registers, Numbered(4)}, Box{events, Numbered(5)}, Box{memory, Numbered(6)})
}

func dataBoxes(data, area Rect) []Box {
	var variables, stack Rect
	switch {
	case area.Height >= tallHeight:
		variables, stack = data.splitRows(data.Height * 60 / 100)
	case area.Width >= wideWidth:
		variables, stack = data.splitColumns(data.Width / 2)
	default:
		return []Box{{data, Numbered(2)}}
	}
	return []Box{{variables, []ID{Variables}}, {stack, []ID{Stack, Threads, Breakpoints}}}
}
