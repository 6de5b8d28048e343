package app

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/themes"
	"github.com/ttd/ttd/ui/internal/action"
	"github.com/ttd/ttd/ui/internal/layout"
	"github.com/ttd/ttd/ui/internal/pane"
	"github.com/ttd/ttd/ui/internal/snapshot"
	"github.com/ttd/ttd/ui/internal/text"
)

// screen is what is on display: the panes, where each is, the moment that they show, and the notice below them.
type screen struct {
	panes         panes
	width, height int
	lanes         int
	style         layout.Style
	boxes         []layout.Box
	active        layout.ID // the pane in focus
	leading       layout.ID // that, or one that has been revealed since
	maximised     bool
	// shown counts when each pane was last brought forward. A box shows the latest of its panes.
	shown [layout.Count]int

	snapshot *snapshot.Snapshot // nil until the first replay
	state    session.State
	image    session.Image // that the moment is in
	notice   notice
	// heapVersion counts the times that the session has learnt of the heap.
	heapVersion int
	// sameBytes makes the next search for a write go on with the last one's bytes, until something else is selected.
	sameBytes bool
}

type panes struct {
	source      pane.Source
	variables   pane.Variables
	stack       pane.Stack
	threads     pane.Threads
	breakpoints pane.Breakpoints
	disassembly pane.Disassembly
	registers   pane.Registers
	events      pane.Events
	data        pane.Data
	output      pane.Output
	history     pane.History
	origin      pane.Origin
	calls       pane.Calls
	explanation pane.Explanation
	waits       pane.Waits
	lives       pane.Lives
	findings    pane.Findings
	console     pane.Console
	memory      pane.Memory
	timeline    pane.Timeline
}

func (p *panes) byID(id layout.ID) pane.Pane {
	return [layout.Count]pane.Pane{
		layout.Source: &p.source, layout.Variables: &p.variables, layout.Stack: &p.stack, layout.Threads: &p.threads,
		layout.Breakpoints: &p.breakpoints, layout.Disassembly: &p.disassembly, layout.Registers: &p.registers,
		layout.Events: &p.events, layout.Data: &p.data, layout.Output: &p.output, layout.History: &p.history, layout.Origin: &p.origin,
		layout.Waits: &p.waits, layout.Explanation: &p.explanation,
		layout.Calls: &p.calls,
		layout.Heap:  &p.lives, layout.Findings: &p.findings,
		layout.Console: &p.console, layout.Memory: &p.memory, layout.Timeline: &p.timeline,
	}[id]
}

func (p *panes) show(s *snapshot.Snapshot) {
	p.source.Show(s)
	p.variables.Show(s)
	p.stack.Show(s)
	p.threads.Show(s)
	p.disassembly.Show(s)
	p.registers.Show(s)
	p.memory.Show(s)
	p.lives.Follow(s.State.Position)
	p.findings.Follow(s.State.Position)
	p.explanation.Follow(s.State.Position)
	p.timeline.SetState(s.State)
}

// body is the area between the top and the bottom row.
func (s *screen) body() layout.Rect {
	return layout.Rect{Y: 1, Width: s.width, Height: max(s.height-2, 0)}
}

func (s *screen) latest(ids []layout.ID) layout.ID {
	return slices.MaxFunc(ids, func(a, b layout.ID) int { return s.shown[a] - s.shown[b] })
}

// front returns the pane that a box shows.
func (s *screen) front(box layout.Box) layout.ID { return s.latest(box.Panes) }

func (s *screen) arrange() {
	needs := layout.Needs{Style: s.style, Latest: s.leading, Lanes: s.lanes, Depth: s.panes.timeline.Depth()}
	s.boxes, s.panes.timeline.LaneRows = layout.Arrange(s.body(), needs), needs.LaneRows(s.body())
	if s.maximised {
		s.boxes = []layout.Box{{Rect: s.body(), Panes: layout.Numbered(1, 2, 3, 4, 5, 6, 7)}}
	}
	s.shown[s.active] = slices.Max(s.shown[:]) + 1
	for _, box := range s.boxes {
		inner := box.Inner()
		for _, id := range box.Panes {
			if !s.maximised || id == s.active {
				s.panes.byID(id).Resize(inner.Width, inner.Height)
			}
		}
	}
}

func (s *screen) focused() pane.Pane { return s.panes.byID(s.active) }

func (s *screen) visible(id layout.ID) bool {
	return s.front(s.boxes[layout.Find(s.boxes, id)]) == id
}

// offered leaves out the panes that appear only once they have something to show.
func (s *screen) offered(ids []layout.ID) []layout.ID {
	return slices.DeleteFunc(slices.Clone(ids), func(id layout.ID) bool {
		optional, ok := s.panes.byID(id).(interface{ Empty() bool })
		return ok && optional.Empty()
	})
}

func (s *screen) focus(id layout.ID) {
	s.active, s.leading = id, id
	s.arrange()
}

// reveal brings a pane into view. It takes the focus only if it covers the pane that had it.
func (s *screen) reveal(id layout.ID) {
	s.leading = id
	s.arrange()
	if layout.Find(s.boxes, id) == layout.Find(s.boxes, s.active) {
		s.active = id
	}
	s.shown[id] = slices.Max(s.shown[:]) + 1
	s.arrange()
}

// focusNumber focuses the pane of a number, or its next tab if it has the focus already.
func (s *screen) focusNumber(number int) {
	ids := s.offered(layout.Numbered(number))
	s.sameBytes = false
	if i := slices.Index(ids, s.active); i >= 0 {
		s.focus(ids[(i+1)%len(ids)])
	} else if number == layout.Variables.Number() && s.visible(layout.Variables) {
		s.focus(layout.Variables) // on a large screen it is in view along with another of its number
	} else {
		s.focus(s.latest(ids))
	}
}

func (s *screen) cycleFocus(step int) {
	numbers := layout.Timeline.Number()
	s.focusNumber((s.active.Number()-1+step+numbers)%numbers + 1)
}

func (s *screen) toggleMaximised() {
	s.maximised = !s.maximised
	s.arrange()
}

func (s *screen) frame(box layout.Box) layout.Frame {
	id := s.front(box)
	f := layout.Frame{Rect: box.Rect, Tabs: s.offered(box.Panes), Active: id, Focused: id == s.active}
	f.Title, f.Footer = s.panes.byID(id).Caption(f.Focused)
	return f
}

func (s *screen) draw(lines []text.Line) {
	for _, box := range s.boxes {
		frame := s.frame(box)
		var content []text.Line
		if inner := box.Inner(); inner.Width > 0 && inner.Height > 0 {
			content = s.panes.byID(frame.Active).View(frame.Focused)
		}
		for y, line := range frame.Draw(content) {
			lines[box.Y+y] = lines[box.Y+y].Join(line)
		}
	}
}

// showFullNames spells out the functions of the selected row, or else those of the top row.
func (s *screen) showFullNames() {
	var names []string
	for _, line := range s.focused().View(true) {
		names = append(names, line.NamesOn(themes.Selection)...)
	}
	if s.active == layout.Timeline && s.focused().Selection().Text != "" {
		names = []string{s.focused().Selection().Text} // a narrow span shows none
	}
	if len(names) == 0 {
		names = slices.DeleteFunc([]string{s.state.Function, s.state.Frame.Function}, func(name string) bool { return name == "" })
	}
	s.showAnswer(string(action.FullName), cmp.Or(strings.Join(slices.Compact(names), "\n"), "This code has no name"))
}

// subject returns the place that a key with no argument means: the bytes of the write just found, else what the
// pane in focus has selected.
func (s *screen) subject(selected string) string {
	if s.sameBytes && s.state.Write != nil {
		return s.placeOf(*s.state.Write)
	}
	return selected
}

// placeOf names the bytes of a write in the selected frame: as before if that means the same here, else by address.
func (s *screen) placeOf(write session.Write) string {
	if write.Span.Len == 0 || s.snapshot != nil && slices.ContainsFunc(s.snapshot.Variables, func(v snapshot.Variable) bool {
		return v.Expression == write.Place && v.Span == write.Span
	}) {
		return write.Place
	}
	return pane.SpanPlace(write.Span)
}

// notice is a message on the bottom row, until the next key.
type notice struct {
	role themes.Role
	text string
}

func (s *screen) say(message string) { s.notice = notice{themes.Text, message} }

// report shows an error, if there is one. One too long for the bottom row is shown whole in Console.
func (s *screen) report(err error) {
	if err == nil || s.notice.text == err.Error() {
		return
	}
	s.notice = notice{themes.Error, err.Error()}
	if !s.fitsBottomRow(err.Error()) {
		s.panes.console.Add("error", themes.Error, err.Error())
		s.reveal(layout.Console)
	}
}

func (s *screen) warn(warning string) {
	s.panes.console.Add("warning", themes.Text, warning)
	s.notice = notice{themes.Changed, "Warning: " + warning}
}

// showAnswer puts a short answer on the bottom row and a long one in view in Console, which keeps both.
func (s *screen) showAnswer(line, answer string) {
	if answer == "" {
		return
	}
	s.panes.console.Add(":"+line, themes.Text, answer)
	if s.fitsBottomRow(answer) {
		s.say(answer)
	} else {
		s.reveal(layout.Console)
	}
}

func (s *screen) fitsBottomRow(message string) bool {
	return !strings.Contains(message, "\n") && text.New(themes.Text, message).Width() < s.width
}
