package app

import (
	tea "charm.land/bubbletea/v2"

	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/ui/internal/action"
	"github.com/ttd/ttd/ui/internal/help"
	"github.com/ttd/ttd/ui/internal/layout"
	"github.com/ttd/ttd/ui/internal/pane"
)

// handler carries out an action. The argument is what followed its name at the prompt, and is empty for a key.
type handler func(m *Model, argument string)

func plain(do func(*Model)) handler { return func(m *Model, _ string) { do(m) } }

func with[T any](do func(*Model, T), value T) handler {
	return func(m *Model, _ string) { do(m, value) }
}

func motion(motion session.Motion, direction session.Direction) handler {
	return func(m *Model, _ string) { m.step(motion, direction) }
}

func scrub(direction session.Direction, fine bool) handler {
	return func(m *Model, _ string) { m.scrubBy(float64(direction) * m.panes.timeline.ScrubStep(fine)) }
}

func zoom(levels int) handler { return func(m *Model, _ string) { m.panes.timeline.Zoom(levels) } }

func write(direction session.Direction) handler {
	return func(m *Model, place string) { m.findWrite(direction, place) }
}

func command(c tea.Cmd) handler {
	return func(m *Model, _ string) { m.commands = append(m.commands, c) }
}

// handlers gives the actions that mean the same in every pane. The others go to the pane in focus.
func handlers() map[action.Action]handler {
	const back, forward, allLevels = session.Backward, session.Forward, 64
	return map[action.Action]handler{
		action.ScrubBack:        scrub(back, false),
		action.ScrubForward:     scrub(forward, false),
		action.ScrubBackFine:    scrub(back, true),
		action.ScrubForwardFine: scrub(forward, true),
		action.Start:            with((*Model).goToEdge, back),
		action.End:              with((*Model).goToEdge, forward),
		action.Failure:          plain((*Model).goToFailure),
		action.Goto:             (*Model).goTo,
		action.ZoomIn:           zoom(1),
		action.ZoomOut:          zoom(-1),
		action.ZoomReset:        zoom(-allLevels),
		action.Undo:             with((*Model).retrace, back),
		action.Redo:             with((*Model).retrace, forward),
		action.Bookmark:         (*Model).setBookmark,
		action.Bookmarks:        (*Model).goToBookmark,

		action.Next:            motion(session.Next, forward),
		action.ReverseNext:     motion(session.Next, back),
		action.Step:            motion(session.Step, forward),
		action.ReverseStep:     motion(session.Step, back),
		action.StepI:           motion(session.StepInstruction, forward),
		action.ReverseStepI:    motion(session.StepInstruction, back),
		action.Finish:          motion(session.Finish, forward),
		action.ReverseFinish:   motion(session.Finish, back),
		action.Continue:        motion(session.Continue, forward),
		action.ReverseContinue: motion(session.Continue, back),
		action.NextEvent:       with((*Model).goToEvent, forward),
		action.PreviousEvent:   with((*Model).goToEvent, back),

		action.LastWrite:     write(back),
		action.NextWrite:     write(forward),
		action.History:       (*Model).findHistory,
		action.Origin:        (*Model).findOrigin,
		action.Log:           (*Model).addLog,
		action.Search:        (*Model).startSearch,
		action.NextMatch:     with((*Model).goToMatch, forward),
		action.PreviousMatch: with((*Model).goToMatch, back),

		action.Break:          (*Model).toggleBreakpoint,
		action.Watch:          (*Model).watch,
		action.Print:          (*Model).print,
		action.Pin:            (*Model).pin,
		action.Examine:        (*Model).examine,
		action.Open:           (*Model).openLocation,
		action.Copy:           plain((*Model).copySelection),
		action.CopyPosition:   plain((*Model).copyPosition),
		action.Syntax:         plain((*Model).switchSyntax),
		action.OuterFrame:     with((*Model).changeFrame, 1),
		action.InnerFrame:     with((*Model).changeFrame, -1),
		action.PreviousThread: with((*Model).changeThread, -1),
		action.NextThread:     with((*Model).changeThread, 1),

		action.Pane1:        with((*Model).focusNumber, 1),
		action.Pane2:        with((*Model).focusNumber, 2),
		action.Pane3:        with((*Model).focusNumber, 3),
		action.Pane4:        with((*Model).focusNumber, 4),
		action.Pane5:        with((*Model).focusNumber, 5),
		action.Pane6:        with((*Model).focusNumber, 6),
		action.Pane7:        with((*Model).focusNumber, 7),
		action.NextPane:     with((*Model).cycleFocus, 1),
		action.PreviousPane: with((*Model).cycleFocus, -1),
		action.Maximise:     plain((*Model).toggleMaximised),

		action.Command: (*Model).runLine,
		action.Help:    (*Model).showHelp,
		action.Theme:   (*Model).chooseTheme,
		action.Cancel:  plain((*Model).cancel),
		action.Redraw:  command(tea.ClearScreen),
		action.Suspend: command(tea.Suspend),
		action.Quit:    command(tea.Quit),
	}
}

func (m *Model) do(a action.Action, argument string) {
	if handle, ok := m.handlers[a]; ok {
		handle(m, argument)
		return
	}
	m.sameBytes = false
	m.grant(m.focused().Act(a))
}

// grant does what a pane asks for.
func (m *Model) grant(request pane.Request) {
	switch r := request.(type) {
	case pane.Refresh:
		m.refresh()
	case pane.GoTo:
		m.seek(r.Position)
	case pane.GoToWrite:
		m.seekWrite(r.Write)
	case pane.RunTo:
		m.runTo(r.Location)
	case pane.Open:
		m.openLocation(r.Location)
	case pane.Run:
		m.execute(r.Line)
	case pane.Examine:
		m.examine(r.Expression)
	case pane.DeleteBookmark:
		m.report(m.session.DeleteBookmark(r.Name))
		m.showMarks()
	case pane.LoadEvents:
		m.loadEvents(r.Around)
	}
}

// cancel undoes the most pressing of: running work, a maximised pane, the filter on events.
func (m *Model) cancel() {
	switch {
	case m.queue.Cancel():
		m.axis.aiming, m.sameBytes = false, false
		m.say("Cancelled")
	case m.screen.maximised:
		m.toggleMaximised()
	case m.search.filter != nil:
		m.setFilter(nil)
	default:
		m.sameBytes = false
		m.focus(layout.Source)
	}
}

func (m *Model) showHelp(filter string) {
	m.help = help.New(m.keys)
	m.help.Filter = filter
}

func (m *Model) helpKey(a action.Action) {
	switch a {
	case action.Cancel, action.Help, action.Quit, action.Enter:
		m.help = nil
	case action.Search:
		q := m.ask("search help: ", m.help.Filter, func(string) {})
		q.edited = func(line string) { m.showHelp(line) }
		q.cancelled = func() { m.showHelp("") }
	default:
		area := m.screen.body().Inner()
		m.help.Scroll(a, area.Width, area.Height)
	}
}
