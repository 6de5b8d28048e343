package app

import (
	"cmp"
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/ui/internal/action"
	"github.com/ttd/ttd/ui/internal/layout"
	"github.com/ttd/ttd/ui/internal/pane"
)

// handler carries out an action. The argument is what followed its name at the prompt, and is empty for a key.
type handler func(argument string)

func plain(do func()) handler                         { return func(string) { do() } }
func with[A any](do func(A), a A) handler             { return func(string) { do(a) } }
func with2[A, B any](do func(A, B), a A, b B) handler { return func(string) { do(a, b) } }

// actions gives the actions that mean the same in every pane. The others go to the pane in focus.
func (m *Model) actions() map[action.Action]handler {
	const back, forward, allLevels = session.Backward, session.Forward, 64
	return map[action.Action]handler{
		action.ScrubBack:        with2(m.mover.scrubBy, back, false),
		action.ScrubForward:     with2(m.mover.scrubBy, forward, false),
		action.ScrubBackFine:    with2(m.mover.scrubBy, back, true),
		action.ScrubForwardFine: with2(m.mover.scrubBy, forward, true),
		action.Start:            with(m.mover.goToEdge, back),
		action.End:              with(m.mover.goToEdge, forward),
		action.Failure:          plain(m.mover.goToFailure),
		action.Goto:             m.mover.goTo,
		action.ZoomIn:           with(m.axis.zoom, 1),
		action.ZoomOut:          with(m.axis.zoom, -1),
		action.ZoomReset:        with(m.axis.zoom, -allLevels),
		action.Lanes:            plain(m.axis.switchLanes),
		action.Undo:             with2(m.mover.undoMove, (*session.Session).Undo, "Nothing to undo"),
		action.Redo:             with2(m.mover.undoMove, (*session.Session).Redo, "Nothing to redo"),
		action.Bookmark:         m.mover.setBookmark,
		action.Bookmarks:        m.mover.goToBookmark,

		action.Next:            with2(m.mover.step, session.Next, forward),
		action.ReverseNext:     with2(m.mover.step, session.Next, back),
		action.Step:            with2(m.mover.step, session.Step, forward),
		action.ReverseStep:     with2(m.mover.step, session.Step, back),
		action.StepI:           with2(m.mover.step, session.StepInstruction, forward),
		action.ReverseStepI:    with2(m.mover.step, session.StepInstruction, back),
		action.Finish:          with2(m.mover.step, session.Finish, forward),
		action.ReverseFinish:   with2(m.mover.step, session.Finish, back),
		action.Continue:        with2(m.mover.step, session.Continue, forward),
		action.ReverseContinue: with2(m.mover.step, session.Continue, back),
		action.NextEvent:       with(m.search.goToEvent, forward),
		action.PreviousEvent:   with(m.search.goToEvent, back),

		action.LastWrite:     func(place string) { m.analysis.findAccess(writes, back, place) },
		action.NextWrite:     func(place string) { m.analysis.findAccess(writes, forward, place) },
		action.LastRead:      func(place string) { m.analysis.findAccess(reads, back, place) },
		action.NextRead:      func(place string) { m.analysis.findAccess(reads, forward, place) },
		action.History:       m.analysis.findHistory,
		action.Origin:        m.analysis.findOrigin,
		action.Explain:       plain(m.analysis.explain),
		action.Waits:         plain(m.analysis.findWaits),
		action.Calls:         m.calls.findCalls,
		action.Callees:       plain(m.calls.findCallees),
		action.Lines:         plain(m.calls.countLines),
		action.LastPass:      with(m.calls.seekPass, back),
		action.NextPass:      with(m.calls.seekPass, forward),
		action.Heap:          m.heap.findLives,
		action.Check:         m.heap.check,
		action.Log:           m.analysis.addLog,
		action.Search:        m.search.start,
		action.EventData:     plain(m.search.showData),
		action.Connection:    plain(m.search.narrow),
		action.NextMatch:     with(m.search.goToMatch, forward),
		action.PreviousMatch: with(m.search.goToMatch, back),

		action.Break:          m.inspector.toggleBreakpoint,
		action.Watch:          m.inspector.watch,
		action.Print:          m.inspector.print,
		action.Pin:            m.inspector.pin,
		action.Examine:        m.inspector.examine,
		action.Open:           m.inspector.openLocation,
		action.Copy:           plain(m.copySelection),
		action.CopyPosition:   plain(m.copyPosition),
		action.FullName:       plain(m.screen.showFullNames),
		action.Syntax:         plain(m.inspector.switchSyntax),
		action.OuterFrame:     with(m.mover.changeFrame, 1),
		action.InnerFrame:     with(m.mover.changeFrame, -1),
		action.PreviousThread: with(m.mover.changeThread, -1),
		action.NextThread:     with(m.mover.changeThread, 1),

		action.Pane1:        with(m.screen.focusNumber, 1),
		action.Pane2:        with(m.screen.focusNumber, 2),
		action.Pane3:        with(m.screen.focusNumber, 3),
		action.Pane4:        with(m.screen.focusNumber, 4),
		action.Pane5:        with(m.screen.focusNumber, 5),
		action.Pane6:        with(m.screen.focusNumber, 6),
		action.Pane7:        with(m.screen.focusNumber, 7),
		action.NextPane:     with(m.screen.cycleFocus, 1),
		action.PreviousPane: with(m.screen.cycleFocus, -1),
		action.Layout:       plain(m.layout.toggle),
		action.Maximise:     plain(m.screen.toggleMaximised),

		action.Command: m.line.run,
		action.Help:    m.help.show,
		action.Theme:   m.theme.choose,
		action.Cancel:  plain(m.cancel),
		action.Redraw:  with[tea.Cmd](m.send, tea.ClearScreen),
		action.Suspend: with[tea.Cmd](m.send, tea.Suspend),
		action.Quit:    with[tea.Cmd](m.send, tea.Quit),
	}
}

func (m *Model) do(a action.Action, argument string) {
	if handle, ok := m.handlers[a]; ok {
		handle(argument)
		return
	}
	m.screen.sameBytes = false
	m.serve(m.screen.focused().Act(a))
}

// serve does what a pane asks for.
func (m *Model) serve(request pane.Request) {
	switch r := request.(type) {
	case pane.Refresh:
		m.worker.refresh()
	case pane.GoTo:
		m.mover.seek(r.Position)
	case pane.GoToEvent:
		m.mover.seekEvent(r.Event)
	case pane.GoToPrint:
		m.mover.seekPrint(r.Line)
	case pane.GoToWrite:
		m.mover.seekWrite(r.Write)
	case pane.GoToCall:
		m.mover.seekCall(r.Call)
	case pane.GoToSite:
		m.mover.seekSite(r.Position, r.Frame)
	case pane.GoToFact:
		m.mover.seekFact(r.Fact)
	case pane.GoToSighting:
		m.mover.seekSighting(r.Sighting)
	case pane.GoToInvocation:
		m.calls.seek(r.Call)
	case pane.FillLevel:
		m.calls.fillCallees(r.Level)
	case pane.FollowOperand:
		m.analysis.followOperand(r.Number)
	case pane.RunTo:
		m.mover.runTo(r.Location)
	case pane.Open:
		m.inspector.openLocation(r.Location)
	case pane.Run:
		m.mover.execute(r.Line)
	case pane.Examine:
		m.inspector.examine(r.Expression)
	case pane.DeleteBookmark:
		m.screen.report(m.session.DeleteBookmark(r.Name))
		m.axis.showMarks()
	case pane.LoadEvents:
		m.search.load(r)
	case pane.LoadData:
		m.search.loadData(r)
	}
}

// cancel undoes the most pressing of: running work, sampling, a maximised pane, the filter on events.
func (m *Model) cancel() {
	m.session.AbandonDownload()
	switch {
	case m.worker.queue.Cancel():
		m.axis.pinned, m.screen.sameBytes = false, false
		m.screen.say("Cancelled")
	case m.screen.active == layout.Timeline && m.screen.panes.timeline.Sampling:
		m.axis.stopSampling()
	case m.screen.maximised:
		m.screen.toggleMaximised()
	case m.screen.active == layout.Data:
		m.screen.focus(layout.Events)
	case m.search.filter != nil:
		m.search.setFilter(nil)
	default:
		m.screen.sameBytes = false
		m.screen.focus(layout.Source)
	}
}

func (m *Model) copySelection() {
	m.copy(cmp.Or(m.screen.focused().Selection().Text, m.screen.state.Position.String()))
}

func (m *Model) copyPosition() { m.copy(m.screen.state.Position.String()) }

func (m *Model) copy(value string) {
	m.send(tea.SetClipboard(value))
	m.screen.say("Copied " + value)
}

func (m *Model) press(key tea.KeyPressMsg) {
	if m.prompts.open != nil {
		m.prompts.update(key)
		return
	}
	a := m.keys.Action(key.String())
	if key.String() == "ctrl+c" && m.worker.waiting > 0 {
		a = action.Cancel // as in gdb, it interrupts before it quits
	}
	if m.help.open != nil {
		m.help.act(a)
	} else if a != "" {
		m.screen.notice = notice{}
		m.do(a, "")
	}
}

func (m *Model) mouse(msg tea.MouseMsg) {
	at := msg.Mouse()
	i := slices.IndexFunc(m.screen.boxes, func(b layout.Box) bool { return b.Contains(at.X, at.Y) })
	switch msg.(type) {
	case tea.MouseReleaseMsg:
		m.dragging = false
	case tea.MouseMotionMsg:
		if m.dragging {
			m.drag(at.X)
		}
	case tea.MouseWheelMsg:
		if i >= 0 && m.prompts.open == nil {
			m.wheel(m.screen.front(m.screen.boxes[i]), at.Button)
		}
	case tea.MouseClickMsg:
		if i >= 0 && at.Button == tea.MouseLeft && m.prompts.open == nil && m.help.open == nil {
			m.screen.notice = notice{}
			m.click(m.screen.boxes[i], at.X, at.Y)
		}
	}
}

func (m *Model) drag(x int) {
	box := m.screen.boxes[layout.Find(m.screen.boxes, layout.Timeline)]
	timeline := &m.screen.panes.timeline
	m.mover.scrubTo(timeline.FractionAt(x-box.Inner().X), timeline.ScrubStep(false)/4)
}

// click picks a tab, scrubs, or selects a row. On a row that is selected already it is Enter.
func (m *Model) click(box layout.Box, x, y int) {
	id, inner := m.screen.front(box), box.Inner()
	if tab, ok := m.screen.frame(box).TabAt(x); ok && y == box.Y {
		id = tab
	}
	if id == layout.Timeline && inner.Contains(x, y) && m.screen.panes.timeline.OnAxis(x-inner.X) {
		m.dragging = true
		m.drag(x)
		return
	}
	hadFocus := m.screen.active == id
	m.screen.sameBytes = false
	m.screen.focus(id)
	if inner.Contains(x, y) && m.screen.focused().Click(x-inner.X, y-inner.Y) && hadFocus {
		m.do(action.Enter, "")
	}
}

func (m *Model) wheel(id layout.ID, button tea.MouseButton) {
	const wheelRows = 3
	move, levels := action.Up, 1
	if button == tea.MouseWheelDown {
		move, levels = action.Down, -1
	} else if button != tea.MouseWheelUp {
		return
	}
	if id == layout.Timeline && m.help.open == nil {
		m.axis.zoom(levels)
		return
	}
	for range wheelRows {
		if m.help.open != nil {
			m.help.act(move)
		} else {
			m.screen.focus(id)
			m.do(move, "")
		}
	}
}
