package app

import (
	"context"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/ttd/ttd/ui/internal/prompt"
	"github.com/ttd/ttd/ui/internal/snapshot"
	"github.com/ttd/ttd/ui/internal/work"
)

// prompter asks questions on the bottom row, one at a time.
type prompter struct {
	complete  func(line string) []string // a line of the command language
	screen    *screen
	group     *work.Group
	open      *question
	histories map[string]*prompt.History
}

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
func (p *prompter) ask(label, typed string, accepted func(line string)) *question {
	if p.histories[label] == nil {
		p.histories[label] = new(prompt.History)
	}
	p.open = &question{Prompt: prompt.New(label, typed, p.histories[label]), accepted: accepted}
	return p.open
}

// update gives a key or a paste to the open prompt.
func (p *prompter) update(msg tea.Msg) {
	q := p.open
	if q == nil {
		return
	}
	outcome := q.Update(msg)
	line := strings.TrimSpace(q.Value())
	if outcome == prompt.Accepted || outcome == prompt.Cancelled {
		q.completer.Stop()
		p.open = nil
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
func (p *prompter) completeWith(q *question, complete func(line string) []prompt.Choice) {
	q.edited = func(line string) {
		if line == "" && !q.Pick {
			q.completer.Stop()
			q.offerSuggestions()
			return
		}
		q.completer.Start(p.group, func(_ context.Context, post func(func())) {
			choices := complete(line)
			post(func() { q.SetChoices(choices) })
		})
	}
	q.edited(q.Value())
}

// completeAs completes a line as if it followed the start of a command.
func (p *prompter) completeAs(q *question, command string) {
	p.completeWith(q, func(line string) (choices []prompt.Choice) {
		for _, whole := range p.complete(command + line) {
			choices = append(choices, prompt.Choice{Line: strings.TrimPrefix(whole, command)})
		}
		return choices
	})
}

// pick asks for one of a few choices.
func (p *prompter) pick(label string, choices []prompt.Choice, accepted func(line string)) {
	q := p.ask(label, "", accepted)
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
func (p *prompter) askExpression(label string, accepted func(line string), first ...prompt.Choice) *question {
	q := p.ask(label, "", accepted)
	q.Suggest, q.Example = true, "an expression"
	q.suggest = func() []prompt.Choice { return slices.Concat(first, p.suggestions()) }
	p.completeAs(q, "print ")
	return q
}

// askPlace asks for something whose writes can be found, and offers the likeliest first.
func (p *prompter) askPlace(label string, accepted func(place string)) {
	var first []prompt.Choice
	if write := p.screen.state.Write; write != nil && write.Span.Len > 0 {
		first = append(first, prompt.Choice{Line: p.screen.placeOf(*write), Note: "the bytes of " + write.Place})
	}
	p.askExpression(label, accepted, first...).Example = "a variable, an expression or 0xADDR:LENGTH"
}

// suggestions lists what a sanitizer reported, and the variables in view that have values: a bad pointer,
// then those of the current line, then the rest.
func (p *prompter) suggestions() []prompt.Choice {
	if p.screen.snapshot == nil {
		return nil
	}
	var bad, onLine, others []prompt.Choice
	if place := p.screen.snapshot.Reported; place != "" {
		bad = append(bad, prompt.Choice{Line: place, Note: "the address in the sanitizer's report"})
	}
	for _, v := range p.screen.snapshot.Variables {
		choice := prompt.Choice{Line: v.Expression, Note: v.Value}
		switch {
		case v.Expression == "" || v.Err != nil || v.Absent:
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
