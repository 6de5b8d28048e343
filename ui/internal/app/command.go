package app

import (
	"context"
	"slices"
	"strings"

	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/themes"
	"github.com/ttd/ttd/ui/internal/action"
	"github.com/ttd/ttd/ui/internal/layout"
	"github.com/ttd/ttd/ui/internal/prompt"
	"github.com/ttd/ttd/ui/internal/text"
	"github.com/ttd/ttd/ui/internal/work"
)

// ownCommands are the session's commands that the screen runs as actions, so that their answers come in a pane.
var ownCommands = []action.Action{
	action.LastWrite, action.NextWrite, action.History, action.Origin, action.Log, action.Search, action.Help, action.Quit,
}

// framing are the commands after which Disassembly shows the selected frame rather than the thread's pc.
var framing = []string{"frame", "up", "down", "goroutine"}

// runLine runs a command of the session's language, or an action by its name.
func (m *Model) runLine(line string) {
	if line == "" {
		m.completeWith(m.ask(":", "", m.runLine), m.completeLine)
		return
	}
	name, argument, _ := strings.Cut(line, " ")
	command, arguments, isCommand := session.LookupCommand(line)
	_, isAction := action.Action(name).Row()
	switch a := action.Action(command.Name); {
	case name == "q":
		m.do(action.Quit, "")
	case isAction && name != command.Name:
		m.do(action.Action(name), strings.TrimSpace(argument))
	case isCommand && slices.Contains(ownCommands, a):
		// With no place these two repeat, as they do in a script.
		m.sameBytes = m.sameBytes || arguments == "" && (a == action.LastWrite || a == action.NextWrite)
		m.do(a, arguments)
	default:
		m.execute(line)
	}
}

// completeLine offers commands, their arguments, and actions. It runs off the loop.
func (m *Model) completeLine(line string) []prompt.Choice {
	var choices []prompt.Choice
	firstWord := !strings.Contains(line, " ")
	for _, whole := range m.session.Complete(line) {
		choice := prompt.Choice{Line: whole}
		if command, _, ok := session.LookupCommand(whole); ok && firstWord {
			choice.Label, choice.Note = command.Name+" "+command.Usage, command.Summary
		}
		choices = append(choices, choice)
	}
	for _, a := range action.All() {
		if command, _, _ := session.LookupCommand(string(a)); firstWord && command.Name != string(a) && strings.HasPrefix(string(a), line) {
			row, _ := a.Row()
			choices = append(choices, prompt.Choice{Line: string(a), Note: row.Help})
		}
	}
	return choices
}

// execute runs a line of the session's language, and shows the answer.
func (m *Model) execute(line string) {
	command, _, _ := session.LookupCommand(line)
	kind := work.Kept
	if command.Moves || command.Name == "index" {
		kind = work.Slow
		m.depart()
	}
	if slices.Contains(framing, command.Name) {
		m.panes.disassembly.Follow(true)
		m.sameBytes = false
	}
	m.submit(kind, "Running "+command.Name, func(ctx context.Context) (func(), error) {
		defer m.traveller.remember(m.session.State(), false)
		answer := m.session.Execute(ctx, line)
		return func() {
			m.showMarks()
			for _, warning := range answer.Warnings {
				m.warn(warning)
			}
			if !answer.Moved && !slices.Contains(framing, command.Name) {
				m.showAnswer(line, answer.Text())
			}
		}, answer.Err
	}, nil)
}

// showAnswer puts a short answer on the bottom row and a long one in view in Console, which keeps both.
func (m *Model) showAnswer(line, answer string) {
	if answer == "" {
		return
	}
	m.panes.console.Add(":"+line, themes.Text, answer)
	if m.fitsBottomRow(answer) {
		m.say(answer)
	} else {
		m.reveal(layout.Console)
	}
}

func (m *Model) fitsBottomRow(message string) bool {
	return !strings.Contains(message, "\n") && text.New(themes.Text, message).Width() < m.screen.width
}
