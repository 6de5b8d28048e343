package app

import (
	"context"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/ui/internal/pane"
	"github.com/ttd/ttd/ui/internal/prompt"
	"github.com/ttd/ttd/ui/internal/snapshot"
	"github.com/ttd/ttd/ui/internal/work"
)

// question is an open prompt and what to do with it.
type question struct {
	*prompt.Prompt
	accepted    func(line string)
	acceptEmpty bool
	edited      func(line string) // may be nil, as may cancelled
	cancelled   func()
	completer   work.Slot
	suggest     func() []prompt.Choice // the choices for an empty line; may be nil
}

// ask opens a prompt. Prompts of one label share a history.
func (m *Model) ask(label, typed string, accepted func(line string)) *question {
	if m.histories[label] == nil {
		m.histories[label] = new(prompt.History)
	}
	m.question = &question{Prompt: prompt.New(label, typed, m.histories[label]), accepted: accepted}
	return m.question
}

// answer gives a key or a paste to the open prompt.
func (m *Model) answer(msg tea.Msg) {
	q := m.question
	if q == nil {
		return
	}
	outcome := q.Update(msg)
	line := strings.TrimSpace(q.Value())
	if outcome == prompt.Accepted || outcome == prompt.Cancelled {
		q.completer.Stop()
		m.question = nil
	}
	switch {
	case outcome == prompt.Edited && q.edited != nil:
		q.Problem = ""
		q.edited(q.Value())
	case outcome == prompt.Accepted && (line != "" || q.acceptEmpty):
		q.accepted(line)
	case outcome == prompt.Cancelled && q.cancelled != nil:
		q.cancelled()
	}
}

// completeWith works out the choices for each line typed, off the loop since that may read symbols.
func (m *Model) completeWith(q *question, complete func(line string) []prompt.Choice) {
	q.edited = func(line string) {
		if line == "" && !q.Pick {
			q.completer.Stop()
			q.offerSuggestions()
			return
		}
		q.completer.Start(m.group, func(_ context.Context, post func(func())) {
			choices := complete(line)
			post(func() { q.SetChoices(choices) })
		})
	}
	q.edited(q.Value())
}

// completeAs completes a line as if it followed the start of a command.
func (m *Model) completeAs(q *question, command string) {
	m.completeWith(q, func(line string) (choices []prompt.Choice) {
		for _, whole := range m.session.Complete(command + line) {
			choices = append(choices, prompt.Choice{Line: strings.TrimPrefix(whole, command)})
		}
		return choices
	})
}

// pick asks for one of a few choices.
func (m *Model) pick(label string, choices []prompt.Choice, accepted func(line string)) {
	q := m.ask(label, "", accepted)
	q.Pick = true
	q.edited = func(line string) { q.SetChoices(prompt.Filter(choices, line)) }
	q.edited("")
}

// offerSuggestions lists what an empty line may become. It is called again when a move ends behind the prompt.
func (q *question) offerSuggestions() {
	if q != nil && q.suggest != nil && q.Value() == "" {
		q.SetChoices(q.suggest())
	}
}

// askExpression asks for an expression, and offers those in view after the ones given.
func (m *Model) askExpression(label string, accepted func(line string), first ...prompt.Choice) *question {
	q := m.ask(label, "", accepted)
	q.Suggest, q.Example = true, "an expression"
	q.suggest = func() []prompt.Choice { return slices.Concat(first, m.suggestions()) }
	m.completeAs(q, "print ")
	return q
}

// askPlace asks for something in memory, and offers the likeliest first.
func (m *Model) askPlace(label string, accepted func(place string)) {
	var first []prompt.Choice
	if write := m.state.Write; write != nil {
		first = append(first, prompt.Choice{Line: m.placeOf(*write), Note: "the bytes of " + write.Place})
	}
	m.askExpression(label, accepted, first...).Example = "a variable, an expression or 0xADDR:LENGTH"
}

// placeOf names the bytes of a write in the selected frame: as before if that means the same here, else by address.
func (m *Model) placeOf(write session.Write) string {
	if m.snapshot != nil && slices.ContainsFunc(m.snapshot.Variables, func(v snapshot.Variable) bool {
		return v.Expression == write.Place && v.Span == write.Span
	}) {
		return write.Place
	}
	return pane.SpanPlace(write.Span)
}

// suggestions lists the variables in view: a bad pointer, then those of the current line, then the rest.
func (m *Model) suggestions() []prompt.Choice {
	if m.snapshot == nil {
		return nil
	}
	var bad, onLine, others []prompt.Choice
	for _, v := range m.snapshot.Variables {
		choice := prompt.Choice{Line: v.Expression, Note: v.Value}
		switch {
		case v.Expression == "" || v.Err != nil:
		case v.Bad:
			choice.Note += " ← bad pointer"
			bad = append(bad, choice)
		case v.OnLine || v.Section == snapshot.Pinned:
			onLine = append(onLine, choice)
		default:
			others = append(others, choice)
		}
	}
	return slices.Concat(bad, onLine, others)
}
