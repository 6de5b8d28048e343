package app

import (
	"fmt"
	"path/filepath"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/themes"
	"github.com/ttd/ttd/ui/internal/action"
	"github.com/ttd/ttd/ui/internal/layout"
	"github.com/ttd/ttd/ui/internal/pane"
	"github.com/ttd/ttd/ui/internal/text"
)

const (
	tickInterval = 100 * time.Millisecond
	// Work that ends within this many ticks shows no progress, which would only flicker.
	patientTicks = 2
)

var spinner = []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")

// progress is how far the work in hand has got.
type progress struct {
	session.Progress
	waiting   int  // tasks that have not reported back
	unsettled bool // the panes have yet to catch up
	label     string
	ticks     int // for which work has been going on
	ticking   bool
}

func (m *Model) keepTicking() {
	if !m.progress.unsettled {
		m.progress.ticks = 0
	}
	m.progress.Indexed = m.session.Progress().Indexed
	m.showIndexed()
	if !m.progress.ticking && (m.progress.unsettled || m.progress.Indexed < 1) {
		m.progress.ticking = true
		m.commands = append(m.commands, tea.Tick(tickInterval, func(t time.Time) tea.Msg { return tickMsg(t) }))
	}
}

func (m *Model) tick() {
	m.progress.Progress, m.progress.label, m.progress.ticking = m.session.Progress(), m.queue.Label(), false
	m.progress.ticks++
}

// notice is a message on the bottom row, until the next key.
type notice struct {
	role themes.Role
	text string
}

func (m *Model) say(message string) { m.notice = notice{themes.Text, message} }

// report shows an error, if there is one. One too long for the bottom row is shown whole in Console.
func (m *Model) report(err error) {
	if err == nil || m.notice.text == err.Error() {
		return
	}
	if m.notice = (notice{themes.Error, err.Error()}); !m.fitsBottomRow(err.Error()) {
		m.panes.console.Add("error", themes.Error, err.Error())
		m.reveal(layout.Console)
	}
}

func (m *Model) warn(warning string) {
	m.panes.console.Add("warning", themes.Text, warning)
	m.notice = notice{themes.Changed, "Warning: " + warning}
}

func (m *Model) topRow() pane.Status {
	return pane.Status{
		State: m.state, Replayed: m.snapshot != nil, Indexed: m.progress.Indexed,
		Program: filepath.Base(m.image.Program), ShowProcess: len(m.panes.threads.Processes) > 1,
		Start: m.image.Start.Tick, End: m.image.End.Tick,
	}
}

func (m *Model) bottomRow() text.Line {
	width := m.screen.width
	switch {
	case m.help != nil:
		return m.hintRow(nil, []pane.Hint{{Action: action.Up}, {Action: action.Search, Label: "search"}, {Action: action.Cancel, Label: "close"}})
	case m.progress.ticks >= patientTicks:
		return m.progressRow().Spread(m.hint(pane.Hint{Action: action.Help}).Space(1), width)
	case m.notice.text != "":
		return text.New(m.notice.role, " "+m.notice.text).Spread(m.hint(pane.Hint{Action: action.Help}).Space(1), width)
	}
	hints := slices.Concat(m.urgentHints(), []pane.Hint{{Action: action.ScrubBack}}, m.focused().Hints())
	return m.hintRow(hints, []pane.Hint{{Action: action.Search}, {Action: action.Command}, {Action: action.Help}})
}

func (m *Model) progressRow() text.Line {
	p := m.progress
	line := text.New(themes.Accent, " "+string(spinner[p.ticks%len(spinner)])+" ")
	if p.label == "" {
		return line.Add(themes.Text, "Reading the program's state")
	}
	if line = line.Add(themes.Text, p.label); p.Move > 0 {
		line = line.Add(themes.Accent, fmt.Sprintf(" %d%%", int(100*p.Move)))
	}
	return line.Space(2).Join(m.hint(pane.Hint{Action: action.Cancel}))
}

// urgentHints are the keys that the moment calls for, whatever the pane.
func (m *Model) urgentHints() []pane.Hint {
	var hints []pane.Hint
	if m.screen.focus == layout.Origin {
		return nil // the answer is in view, and its own keys matter more
	}
	if m.sameBytes {
		hints = append(hints, pane.Hint{Action: action.LastWrite, Label: "earlier write"},
			pane.Hint{Action: action.Origin}, pane.Hint{Action: action.History}, pane.Hint{Action: action.Undo})
	} else if m.snapshot != nil && atFault(m.state) && m.focused().Selection().Value == "" {
		if bad, ok := m.snapshot.BadPointer(); ok {
			hints = append(hints, pane.Hint{Action: action.LastWrite, Label: "last write of " + bad.Expression})
		}
		hints = append(hints, pane.Hint{Action: action.Origin, Label: "origin of the bad address"})
	}
	if m.search.filter != nil {
		hints = append(hints, pane.Hint{Action: action.NextMatch}, pane.Hint{Action: action.Cancel, Label: "clear filter"})
	}
	return hints
}

func (m *Model) hint(h pane.Hint) text.Line {
	keys, label := m.keys.Label(h.Action), h.Label
	if row, _ := h.Action.Row(); label == "" {
		keys, label = m.keys.RowLabel(row), row.Hint
	}
	return text.New(themes.Accent, keys).Add(themes.Faint, " "+label)
}

// hintRow shows as many hints as fit before those that are always there.
func (m *Model) hintRow(hints, always []pane.Hint) text.Line {
	var line, tail text.Line
	for _, h := range always {
		tail = tail.Space(1).Join(m.hint(h)).Space(1)
	}
	seen := map[action.Action]bool{}
	for _, h := range hints {
		longer := line.Space(1).Join(m.hint(h)).Space(1)
		if !seen[h.Action] && longer.Width()+tail.Width() <= m.screen.width {
			line = longer
		}
		seen[h.Action] = true
	}
	return line.Join(tail).Clip(m.screen.width)
}
