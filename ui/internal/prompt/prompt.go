// Package prompt asks for one line on the bottom row, with history, and with choices listed above it.
package prompt

import (
	"cmp"
	"slices"
	"strings"

	"charm.land/bubbles/v2/textinput"
	tea "charm.land/bubbletea/v2"

	"github.com/ttd/ttd/themes"
	"github.com/ttd/ttd/ui/internal/text"
)

const maxListed, maxNote = 8, 48

// Choice is something that the line may become.
type Choice struct {
	Line  string
	Label string // shown instead of the line
	Note  string
}

// Outcome is what a key did to a prompt.
type Outcome int

// The outcomes.
const (
	Unchanged Outcome = iota
	Edited            // the choices should be worked out again
	Accepted
	Cancelled
)

// History is the lines accepted before, oldest first.
type History []string

// Prompt is one question.
type Prompt struct {
	Label string
	// Pick makes Enter take the best choice whatever has been typed. Otherwise it does so only for an empty line,
	// and only if Suggest is set.
	Pick, Suggest bool
	Problem       string // what is wrong with the line so far
	Example       string // shown while the line is empty

	input    textinput.Model
	history  *History
	recalled int    // how far back in the history the line is from
	draft    string // the line before any was recalled
	choices  []Choice
	chosen   int // or -1
}

// New returns a prompt with some text already typed.
func New(label, typed string, history *History) *Prompt {
	p := &Prompt{Label: label, history: history, input: textinput.New(), chosen: -1}
	p.input.KeyMap.Paste.Unbind() // it would run xclip; the terminal's own paste works
	p.input.SetVirtualCursor(false)
	p.input.Focus()
	p.set(typed)
	return p
}

// Value returns the line.
func (p *Prompt) Value() string { return p.input.Value() }

func (p *Prompt) set(line string) {
	p.input.SetValue(line)
	p.input.CursorEnd()
}

// SetChoices lists what the line may become.
func (p *Prompt) SetChoices(choices []Choice) {
	p.choices, p.chosen = choices, -1
	if len(choices) > 0 && (p.Pick || p.Suggest && p.Value() == "") {
		p.chosen = 0
	}
}

// Update handles a key or a paste.
func (p *Prompt) Update(msg tea.Msg) Outcome {
	if key, ok := msg.(tea.KeyPressMsg); ok {
		switch key.String() {
		case "esc", "ctrl+c", "ctrl+g":
			return Cancelled
		case "enter":
			return p.accept()
		case "tab":
			return p.complete(1)
		case "shift+tab":
			return p.complete(-1)
		case "up", "ctrl+p":
			return p.browse(-1)
		case "down", "ctrl+n":
			return p.browse(1)
		}
	}
	before := p.Value()
	p.input, _ = p.input.Update(msg)
	if p.Value() == before {
		return Unchanged
	}
	p.recalled = 0
	return p.edited()
}

// edited drops the choices, so that Enter or Tab cannot take one that was meant for an earlier line.
func (p *Prompt) edited() Outcome {
	p.choices, p.chosen = nil, -1
	return Edited
}

func (p *Prompt) accept() Outcome {
	if p.chosen >= 0 {
		p.set(p.choices[p.chosen].Line)
	}
	if line := p.Value(); strings.TrimSpace(line) != "" {
		*p.history = append(slices.DeleteFunc(*p.history, func(old string) bool { return old == line }), line)
	}
	return Accepted
}

// complete fills in the next choice. A lone choice is final, and may have choices of its own.
func (p *Prompt) complete(step int) Outcome {
	if len(p.choices) == 0 {
		return Unchanged
	}
	if p.chosen < 0 || p.Value() == p.choices[p.chosen].Line {
		p.choose(step)
	}
	p.set(p.choices[p.chosen].Line)
	if len(p.choices) == 1 {
		return p.edited()
	}
	return Unchanged
}

func (p *Prompt) choose(step int) {
	if p.chosen < 0 && step < 0 {
		p.chosen = 0
	}
	p.chosen = (p.chosen + step + len(p.choices)) % len(p.choices)
}

// browse moves among the choices if one is marked, and otherwise through the history.
func (p *Prompt) browse(step int) Outcome {
	if p.chosen >= 0 {
		p.choose(step)
		return Unchanged
	}
	back := p.recalled - step
	if back < 0 || back > len(*p.history) {
		return Unchanged
	}
	if p.recalled == 0 {
		p.draft = p.Value()
	}
	p.recalled = back
	if back == 0 {
		p.set(p.draft)
	} else {
		p.set((*p.history)[len(*p.history)-back])
	}
	return p.edited()
}

// View returns the prompt's row and the column of its caret.
func (p *Prompt) View(width int) (line text.Line, caret int) {
	line = text.New(themes.Accent, " "+p.Label)
	caret = line.Add(themes.Text, string([]rune(p.Value())[:p.input.Position()])).Width()
	line = line.Add(themes.Text, p.Value())
	if p.Value() == "" && p.chosen >= 0 && !p.Pick {
		line = line.Add(themes.Faint, p.choices[p.chosen].Line+"   (or type "+p.Example+")")
	} else if p.Value() == "" {
		line = line.Add(themes.Faint, p.Example)
	}
	if p.Problem != "" {
		line = line.Space(3).Add(themes.Error, p.Problem)
	}
	hidden := max(caret-width+1, 0)
	return line.Cut(hidden, hidden+width), caret - hidden
}

// Choices returns the framed list to show above the prompt, or nothing.
func (p *Prompt) Choices(width, height int) []text.Line {
	count := min(len(p.choices), maxListed, height-2)
	if count <= 0 || width < 10 {
		return nil
	}
	first := max(p.chosen-count+1, 0)
	listed := p.choices[first : first+count]
	labelWidth, noteWidth := 0, 0
	for _, c := range listed {
		labelWidth = max(labelWidth, text.New(themes.Text, cmp.Or(c.Label, c.Line)).Width())
		noteWidth = max(noteWidth, text.New(themes.Text, c.Note).Width())
	}
	inner := min(max(labelWidth+min(noteWidth, maxNote)+4, 40), width-2)
	lines := []text.Line{text.New(themes.Focus, "╭"+strings.Repeat("─", inner)+"╮")}
	side := text.New(themes.Focus, "│")
	for i, c := range listed {
		row := text.New(themes.Text, " "+cmp.Or(c.Label, c.Line)).Pad(labelWidth+3).Add(themes.Faint, c.Note).Fit(inner)
		if first+i == p.chosen {
			row = row.On(themes.Selection)
		}
		lines = append(lines, side.Join(row, side))
	}
	var rest text.Line
	if more := len(p.choices) - first - count; more > 0 {
		rest = text.New(themes.Faint, " "+text.Count(more)+" more ").Clip(inner)
	}
	return append(lines, text.New(themes.Focus, "╰"+strings.Repeat("─", inner-rest.Width())).Join(rest).Add(themes.Focus, "╯"))
}

// Filter keeps the choices that hold every word of the line, in any case; those that start with it come first.
func Filter(choices []Choice, line string) []Choice {
	line = strings.ToLower(strings.TrimSpace(line))
	words := strings.Fields(line)
	var exact, starting, others []Choice
	for _, c := range choices {
		label := strings.ToLower(cmp.Or(c.Label, c.Line))
		switch {
		case slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(label, word) }):
		case label == line:
			exact = append(exact, c)
		case strings.HasPrefix(label, line):
			starting = append(starting, c)
		default:
			others = append(others, c)
		}
	}
	return slices.Concat(exact, starting, others)
}
