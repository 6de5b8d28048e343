// Package app is the screen's root model. It turns keys and clicks into actions, actions into work for the session,
// and the results into what the panes show.
//
// Everything here runs on Bubble Tea's loop, except the functions handed to a work.Queue or a work.Slot. Those touch
// only the session and fields marked as the queue's, and return a function that the loop runs to apply what they found.
package app

import (
	"context"
	"errors"

	tea "charm.land/bubbletea/v2"

	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/ui/internal/action"
	"github.com/ttd/ttd/ui/internal/config"
	"github.com/ttd/ttd/ui/internal/layout"
	"github.com/ttd/ttd/ui/internal/prompt"
	"github.com/ttd/ttd/ui/internal/snapshot"
	"github.com/ttd/ttd/ui/internal/work"
)

// Model is the whole screen. A part is given only parts listed above it, and calls upwards through a function.
type Model struct {
	At string // where to open, as for goto; if it is empty the session chooses

	session  *session.Session
	keys     *action.Keymap
	group    *work.Group
	handlers map[action.Action]handler
	commands []tea.Cmd // for Bubble Tea, at the end of this update
	offer    work.Slot // looks for a recovered panic
	dragging bool      // on the timeline
	err      error

	screen    *screen
	prompts   *prompter
	status    *statusBar
	help      *helpScreen
	theme     *theme
	layout    *layoutChooser
	output    *output
	worker    *worker
	axis      *axis
	mover     *mover
	search    *search
	analysis  *analysis
	calls     *callFinder
	heap      *heapFinder
	inspector *inspector
	line      *commandLine
}

// assemble connects the parts. It does not call the session.
func assemble(s *session.Session, c *config.Config, group *work.Group) *Model {
	d := &screen{width: 80, height: 24}
	p := &prompter{complete: s.Complete, screen: d, group: group, histories: map[string]*prompt.History{}}
	m := &Model{session: s, keys: c.Keys, group: group, screen: d, prompts: p}
	m.status = &statusBar{keys: c.Keys, screen: d}
	m.help = &helpScreen{keys: c.Keys, screen: d, prompts: p}
	m.theme = &theme{config: c, screen: d, prompts: p, name: c.Theme}
	m.layout = newLayoutChooser(c, d)
	m.output = &output{session: s, screen: d, group: group}
	w := &worker{session: s, screen: d, group: group, show: m.show, reader: snapshot.NewReader(s), stale: true}
	m.worker, m.axis = w, &axis{session: s, screen: d, worker: w}
	w.idle = m.rest
	m.mover = &mover{session: s, keys: c.Keys, screen: d, prompts: p, worker: w, axis: m.axis}
	m.search = &search{session: s, screen: d, prompts: p, worker: w, axis: m.axis, mover: m.mover}
	m.analysis = &analysis{session: s, keys: c.Keys, screen: d, prompts: p, worker: w, axis: m.axis, mover: m.mover}
	m.calls = &callFinder{session: s, screen: d, prompts: p, worker: w, mover: m.mover}
	m.heap = &heapFinder{session: s, screen: d, prompts: p, worker: w, axis: m.axis}
	m.inspector = &inspector{session: s, screen: d, prompts: p, worker: w, axis: m.axis, execute: m.mover.execute}
	m.line = &commandLine{session: s, screen: d, prompts: p, execute: m.mover.execute, do: m.do}
	m.handlers = m.actions()
	return m
}

// New returns the screen of a session. No work starts before Init. Close must be called.
func New(ctx context.Context, s *session.Session, c *config.Config) (*Model, error) {
	m := assemble(s, c, work.NewGroup(ctx))
	if err := m.theme.apply(); err != nil {
		return nil, errors.Join(err, m.Close())
	}
	d, info := m.screen, s.Info()
	d.state, d.lanes = s.State(), max(info.Threads, info.Processes)
	d.image, _ = s.Image(d.state.Position.Image)
	d.panes.threads.Processes = s.Processes()
	d.panes.events.ShowThread, d.panes.history.ShowThread, d.panes.calls.ShowThread = d.lanes > 1, d.lanes > 1, d.lanes > 1
	d.panes.disassembly.SetSyntax(c.ATT)
	d.arrange()
	m.worker.queue = work.NewQueue(m.group, m.worker.takeSnapshot)
	m.worker.publishWants()
	return m, nil
}

// Close ends the screen's work. It returns what ended the screen early, if anything did.
func (m *Model) Close() error {
	m.group.Close()
	return m.err
}

// The messages of this model.
type (
	resultsMsg []func()
	endedMsg   struct{ cause error }
	frameMsg   struct{}
)

func (m *Model) listen() tea.Msg {
	results, err := m.group.Results()
	if err != nil {
		return endedMsg{err}
	}
	return resultsMsg(results)
}

// Init implements tea.Model.
func (m *Model) Init() tea.Cmd {
	m.search.load(m.screen.panes.events.Follow(m.screen.state.Position))
	m.open()
	m.axis.load()
	m.axis.showMarks()
	m.warnOfRecording()
	return tea.Batch(m.listen, tea.RequestBackgroundColor, m.flush())
}

// Update implements tea.Model.
func (m *Model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case resultsMsg:
		for _, apply := range msg {
			apply()
		}
		m.send(m.listen)
	case endedMsg:
		if errors.As(msg.cause, &work.Panic{}) {
			m.err = msg.cause
		}
		m.send(tea.Quit)
	case frameMsg:
		m.axis.followJump()
		m.status.nextFrame(m.session.Progress(), m.worker.queue.Label())
		m.status.download = m.session.Downloading()
	case tea.WindowSizeMsg:
		m.screen.width, m.screen.height = msg.Width, msg.Height
		m.screen.arrange()
	case tea.KeyPressMsg:
		m.press(msg)
	case tea.PasteMsg:
		m.prompts.update(msg)
	case tea.MouseMsg:
		m.mouse(msg)
	case tea.BackgroundColorMsg:
		m.theme.light = !msg.IsDark()
		m.screen.report(m.theme.apply())
	case tea.ColorProfileMsg:
		m.theme.profile = msg.Profile
		m.screen.report(m.theme.apply())
	}
	return m, m.flush()
}

func (m *Model) send(command tea.Cmd) { m.commands = append(m.commands, command) }

// flush starts what the last update has made necessary.
func (m *Model) flush() tea.Cmd {
	m.axis.loadStrip()
	m.axis.loadChart()
	m.output.load()
	if m.screen.visible(layout.Threads) && !m.worker.wants.Load().Threads {
		m.worker.refresh()
	}
	m.send(m.status.update(m.worker.behind, m.session.Progress().Indexed))
	m.axis.showIndexed(m.status.Indexed)
	commands := m.commands
	m.commands = nil
	return tea.Batch(commands...)
}

// show hands a snapshot to the panes.
func (m *Model) show(s *snapshot.Snapshot) {
	moved := m.screen.snapshot == nil || s.State.Position != m.screen.state.Position
	reached := s.State.Event != m.screen.state.Event
	m.screen.snapshot, m.screen.state = s, s.State
	m.screen.image, _ = m.session.Image(s.State.Position.Image)
	if moved {
		m.screen.focus(m.screen.active) // what was revealed gives its room back
	}
	m.layout.suit(s.Frames)
	m.screen.panes.show(s)
	if moved {
		m.followCursor()
		m.prompts.open.offerSuggestions()
	}
	if n := s.State.Event; reached && n != 0 && n < s.State.Position.Event { // calls that never returned share a moment
		m.search.load(m.screen.panes.events.Select(n))
	}
	m.axis.showMarks()
	m.screen.report(s.Err)
	for _, warning := range m.session.Warnings() {
		m.screen.warn(warning)
	}
}

// rest is called when the panes have caught up.
func (m *Model) rest() {
	m.axis.placeCursor()
	m.heap.prepare()
	m.calls.countShortCall()
}

// followCursor moves the panes that list moments.
func (m *Model) followCursor() {
	m.search.load(m.screen.panes.events.Follow(m.screen.state.Position))
	m.screen.panes.history.Follow(m.screen.state.Position)
	m.screen.panes.origin.Follow(m.screen.state.Position)
	m.screen.panes.calls.Follow(m.screen.state.Position)
	m.axis.load()
	m.axis.placeCursor()
}

func (m *Model) warnOfRecording() {
	info := m.session.Info()
	if !info.Complete {
		m.screen.warn("the recording is cut short: its end is not the program's")
	}
	for _, warning := range info.Warnings {
		m.screen.warn(warning)
	}
}
