package app

import (
	"slices"
	"strings"

	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/ui/internal/action"
	"github.com/ttd/ttd/ui/internal/prompt"
)

// commandLine is the ":" prompt.
type commandLine struct {
	session *session.Session
	screen  *screen
	prompts *prompter
	execute func(line string)
	do      func(a action.Action, argument string)
}

// ownCommands are the session's commands that the screen runs as actions, so that their answers come in a pane.
var ownCommands = []action.Action{
	action.Heap, action.Check,
	action.Calls, action.Callees, action.Lines,
	action.LastWrite, action.NextWrite, action.LastRead, action.NextRead, action.History, action.Origin, action.Log, action.Search,
	action.Undo, action.Redo, action.Help, action.Quit, action.Waits, action.Explain,
}

var repeating = []action.Action{action.LastWrite, action.NextWrite, action.LastRead, action.NextRead}

// run runs a command of the session's language, or an action by its name.
func (c *commandLine) run(line string) {
	if line == "" {
		c.prompts.completeWith(c.prompts.ask(":", "", c.run), c.complete)
		return
	}
	name, argument, _ := strings.Cut(line, " ")
	command, arguments, isCommand := session.LookupCommand(line)
	_, isAction := action.Action(name).Row()
	a := action.Action(command.Name)
	switch {
	case name == "q":
		c.do(action.Quit, "")
	case isAction && name != command.Name:
		c.do(action.Action(name), strings.TrimSpace(argument))
	case isCommand && slices.Contains(ownCommands, a):
		// With no place these repeat, as they do in a script.
		c.screen.sameBytes = c.screen.sameBytes || arguments == "" && slices.Contains(repeating, a)
		c.do(a, arguments)
	default:
		c.execute(line)
	}
}

// complete offers commands, their arguments, and actions. It runs off the loop.
func (c *commandLine) complete(line string) []prompt.Choice {
	var choices []prompt.Choice
	firstWord := !strings.Contains(line, " ")
	for _, whole := range c.session.Complete(line) {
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
