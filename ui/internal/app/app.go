// Package app is the screen's root model. It turns keys and clicks into actions, actions into work for the session,
// and the results into what the panes show.
//
// Everything here runs on Bubble Tea's loop, except the functions handed to a work.Queue or a work.Slot. Those touch
// only the session and the traveller, and return a function that the loop runs to apply what they found.
package app

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/ui/internal/action"
	"github.com/ttd/ttd/ui/internal/config"
	"github.com/ttd/ttd/ui/internal/help"
	"github.com/ttd/ttd/ui/internal/layout"
	"github.com/ttd/ttd/ui/internal/pane"
	"github.com/ttd/ttd/ui/internal/prompt"
	"github.com/ttd/ttd/ui/internal/snapshot"
	"github.com/ttd/ttd/ui/internal/work"
)

// Model is the whole screen.
type Model struct {
	session  *session.Session
	config   *config.Config
	keys     *action.Keymap
	handlers map[action.Action]handler

	group     *work.Group
	queue     *work.Queue
	traveller *traveller
	wants     atomic.Pointer[snapshot.Wants]
	commands  []tea.Cmd // for Bubble Tea, at the end of this update
	err       error

	panes     panes
	screen    screen
	look      look
	help      *help.Screen
	question  *question
	histories map[string]*prompt.History

	snapshot *snapshot.Snapshot // nil until the first replay
	state    session.State      // the moment that the panes show
	image    session.Image      // that the moment is in
	axis     axis
	search   search
	output   output
	notice   notice
	progress progress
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
	output      pane.Output
	history     pane.History
	origin      pane.Origin
	console     pane.Console
	memory      pane.Memory
	timeline    pane.Timeline
}

func (p *panes) byID(id layout.ID) pane.Pane {
	return [layout.Count]pane.Pane{
		layout.Source: &p.source, layout.Variables: &p.variables, layout.Stack: &p.stack, layout.Threads: &p.threads,
		layout.Breakpoints: &p.breakpoints, layout.Disassembly: &p.disassembly, layout.Registers: &p.registers,
		layout.Events: &p.events, layout.Output: &p.output, layout.History: &p.history, layout.Origin: &p.origin,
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
	p.timeline.SetState(s.State)
}

// New returns the screen of a session. No work starts before Init. Close must be called.
func New(ctx context.Context, s *session.Session, c *config.Config) (*Model, error) {
	m := &Model{
		session: s, config: c, keys: c.Keys, handlers: handlers(), state: s.State(),
		histories: map[string]*prompt.History{}, look: look{name: c.Theme},
	}
	if err := m.applyTheme(); err != nil {
		return nil, err
	}
	m.image, _ = s.Image(m.state.Position.Image)
	info := s.Info()
	m.screen = screen{width: 80, height: 24, lanes: max(info.Threads, info.Processes)}
	m.panes.threads.Processes = s.Processes()
	m.panes.events.ShowThread, m.panes.history.ShowThread = m.screen.lanes > 1, m.screen.lanes > 1
	m.panes.disassembly.SetSyntax(c.ATT)
	m.traveller = &traveller{session: s, camera: snapshot.NewCamera(s), stale: true}
	m.group = work.NewGroup(ctx)
	m.queue = work.NewQueue(m.group, m.settle)
	m.arrange()
	m.publishWants()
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
	tickMsg    time.Time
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
	if m.session.Failed() {
		m.open()
	} else {
		m.followCursor()
		m.refresh()
	}
	m.loadAxis()
	m.showMarks()
	m.warnOfRecording()
	m.commands = append(m.commands, m.listen, tea.RequestBackgroundColor)
	return m.flush()
}

// Update implements tea.Model.
func (m *Model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case resultsMsg:
		for _, apply := range msg {
			apply()
		}
		m.commands = append(m.commands, m.listen)
	case endedMsg:
		if errors.As(msg.cause, &work.Panic{}) {
			m.err = msg.cause
		}
		m.commands = append(m.commands, tea.Quit)
	case tickMsg:
		m.tick()
	case tea.WindowSizeMsg:
		m.screen.width, m.screen.height = msg.Width, msg.Height
		m.arrange()
	case tea.KeyPressMsg:
		m.press(msg)
	case tea.PasteMsg:
		m.answer(msg)
	case tea.MouseMsg:
		m.mouse(msg)
	case tea.BackgroundColorMsg:
		m.look.light = !msg.IsDark()
		m.report(m.applyTheme())
	case tea.ColorProfileMsg:
		m.look.profile = msg.Profile
		m.report(m.applyTheme())
	}
	return m, m.flush()
}

// flush starts what the last update has made necessary.
func (m *Model) flush() tea.Cmd {
	m.loadStrip()
	m.loadOutput()
	m.keepTicking()
	commands := m.commands
	m.commands = nil
	return tea.Batch(commands...)
}

func (m *Model) press(key tea.KeyPressMsg) {
	if m.question != nil {
		m.answer(key)
		return
	}
	a := m.keys.Action(key.String())
	if key.String() == "ctrl+c" && m.progress.waiting > 0 {
		a = action.Cancel // as in gdb, it interrupts before it quits
	}
	if m.help != nil {
		m.helpKey(a)
	} else if a != "" {
		m.notice = notice{}
		m.do(a, "")
	}
}

func (m *Model) warnOfRecording() {
	info := m.session.Info()
	if !info.Complete {
		m.warn("the recording is cut short: its end is not the program's")
	}
	for _, warning := range info.Warnings {
		m.warn(warning)
	}
}
