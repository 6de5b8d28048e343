package app

import (
	"github.com/charmbracelet/colorprofile"

	"github.com/ttd/ttd/ui/internal/prompt"
	"github.com/ttd/ttd/ui/internal/text"
)

// look is the theme asked for and what is known of the terminal.
type look struct {
	name    string
	profile colorprofile.Profile // Unknown until Bubble Tea says
	light   bool
	painter *text.Painter
}

func (m *Model) applyTheme() error {
	name, suited := m.look.name, "dark"
	switch profile := m.look.profile; {
	case profile == colorprofile.ASCII || profile == colorprofile.NoTTY:
		name = "plain" // any other would lose its selection along with its colours
	case profile == colorprofile.ANSI:
		suited = "ansi"
	case m.look.light:
		suited = "light"
	}
	theme, err := m.config.LoadTheme(name, suited)
	if err == nil {
		m.look.painter = text.NewPainter(theme)
	}
	return err
}

func (m *Model) chooseTheme(name string) {
	if name == "" {
		var choices []prompt.Choice
		for _, name := range m.config.ThemeNames() {
			choices = append(choices, prompt.Choice{Line: name})
		}
		m.pick("theme: ", choices, m.chooseTheme)
		return
	}
	before := m.look.name
	m.look.name = name
	if err := m.applyTheme(); err != nil {
		m.look.name = before
		m.report(err)
	}
}
