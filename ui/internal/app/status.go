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
	frameInterval = 100 * time.Millisecond
	// Work that ends within this many frames shows no progress, which would only flicker.
	quietFrames = 2
)

var spinner = []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")

// statusBar draws the top and the bottom row, and keeps the progress of the work in hand for them.
type statusBar struct {
	session.Progress
	keys     *action.Keymap
	screen   *screen
	label    string
	download string // what the work is waiting for
	frames   int    // of the spinner, for which work has been going on
	timerSet bool
}

// update returns the timer for the next frame, if one is needed.
func (b *statusBar) update(busy bool, indexed float64) tea.Cmd {
	if !busy {
		b.frames = 0
	}
	b.Indexed = indexed
	if b.timerSet || !busy && indexed >= 1 {
		return nil
	}
	b.timerSet = true
	return tea.Tick(frameInterval, func(time.Time) tea.Msg { return frameMsg{} })
}

func (b *statusBar) nextFrame(progress session.Progress, label string) {
	b.Progress, b.label, b.timerSet = progress, label, false
	b.frames++
}

func (b *statusBar) topRow() pane.Status {
	return pane.Status{
		State: b.screen.state, Replayed: b.screen.snapshot != nil, Indexed: b.Indexed,
		Program: filepath.Base(b.screen.image.Program), ShowProcess: len(b.screen.panes.threads.Processes) > 1,
		Image: b.screen.image, Heading: b.screen.panes.timeline.Label,
	}
}

func (b *statusBar) bottomRow(inHelp, filtered bool) text.Line {
	width := b.screen.width
	switch {
	case inHelp:
		return b.hintRow(nil, []pane.Hint{{Action: action.Up}, {Action: action.Search, Label: "search"}, {Action: action.Cancel, Label: "close"}})
	case b.frames >= quietFrames:
		return b.progressRow().Spread(b.hint(pane.Hint{Action: action.Help}).Space(1), width)
	case b.screen.notice.text != "":
		return text.New(b.screen.notice.role, " "+b.screen.notice.text).Spread(b.hint(pane.Hint{Action: action.Help}).Space(1), width)
	}
	hints := slices.Concat(b.urgentHints(filtered), []pane.Hint{{Action: action.ScrubBack}}, b.screen.focused().Hints())
	return b.hintRow(hints, []pane.Hint{{Action: action.Search}, {Action: action.Command}, {Action: action.Help}})
}

func (b *statusBar) progressRow() text.Line {
	line := text.New(themes.Accent, " "+string(spinner[b.frames%len(spinner)])+" ")
	if b.download != "" {
		return line.Add(themes.Text, "debuginfod: "+b.download).Space(2).Join(b.hint(pane.Hint{Action: action.Cancel}))
	}
	if b.label == "" {
		return line.Add(themes.Text, "Reading the program's state")
	}
	line = line.Add(themes.Text, b.label)
	if b.Move > 0 {
		line = line.Add(themes.Accent, fmt.Sprintf(" %d%%", int(100*b.Move)))
	}
	return line.Space(2).Join(b.hint(pane.Hint{Action: action.Cancel}))
}

// urgentHints are the keys that the moment calls for, whatever the pane.
func (b *statusBar) urgentHints(filtered bool) []pane.Hint {
	var hints []pane.Hint
	if b.screen.active == layout.Origin || b.screen.active == layout.Explanation || b.screen.active == layout.Data {
		return nil // the answer is in view, and its own keys matter more
	}
	if b.screen.sameBytes && b.screen.state.Read != nil {
		hints = append(hints, pane.Hint{Action: action.LastRead, Label: "earlier read"}, pane.Hint{Action: action.LastWrite}, pane.Hint{Action: action.Undo})
	} else if b.screen.sameBytes {
		hints = append(hints, pane.Hint{Action: action.LastWrite, Label: "earlier write"},
			pane.Hint{Action: action.Origin}, pane.Hint{Action: action.History}, pane.Hint{Action: action.Undo})
	} else if b.screen.snapshot != nil && b.screen.state.Signal != nil && b.screen.state.Signal.Fault && b.screen.focused().Selection().Value == "" {
		if bad, ok := b.screen.snapshot.BadPointer(); ok {
			hints = append(hints, pane.Hint{Action: action.LastWrite, Label: "last write of " + bad.Expression})
		}
		hints = append(hints, pane.Hint{Action: action.Explain}, pane.Hint{Action: action.Origin, Label: "origin of the bad address"})
	}
	if filtered {
		hints = append(hints, pane.Hint{Action: action.NextMatch}, pane.Hint{Action: action.Cancel, Label: "clear filter"})
	}
	return hints
}

func (b *statusBar) hint(h pane.Hint) text.Line {
	keys, label := b.keys.Label(h.Action), h.Label
	if label == "" {
		row, _ := h.Action.Row()
		keys, label = b.keys.RowLabel(row), row.Hint
	}
	return text.New(themes.Accent, keys).Add(themes.Faint, " "+label)
}

// hintRow shows as many hints as fit before those that are always there.
func (b *statusBar) hintRow(hints, always []pane.Hint) text.Line {
	var line, tail text.Line
	for _, h := range always {
		tail = tail.Space(1).Join(b.hint(h)).Space(1)
	}
	seen := map[action.Action]bool{}
	for _, h := range hints {
		longer := line.Space(1).Join(b.hint(h)).Space(1)
		if !seen[h.Action] && longer.Width()+tail.Width() <= b.screen.width {
			line = longer
		}
		seen[h.Action] = true
	}
	return line.Join(tail).Clip(b.screen.width)
}
