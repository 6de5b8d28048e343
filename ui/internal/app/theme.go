package app

import (
	"github.com/charmbracelet/colorprofile"

	"github.com/ttd/ttd/ui/internal/config"
	"github.com/ttd/ttd/ui/internal/prompt"
	"github.com/ttd/ttd/ui/internal/text"
)

// theme is the theme asked for and what is known of the terminal.
type theme struct {
	config  *config.Config
	screen  *screen
	prompts *prompter
	name    string
	profile colorprofile.Profile // Unknown until Bubble Tea says
	light   bool
	painter *text.Painter
}

func (t *theme) apply() error {
	name, suited := t.name, "dark"
	switch {
	case t.profile == colorprofile.ASCII || t.profile == colorprofile.NoTTY:
		name = "plain" // any other would lose its selection along with its colours
	case t.profile == colorprofile.ANSI:
		suited = "ansi"
	case t.light:
		suited = "light"
	}
	loaded, err := t.config.LoadTheme(name, suited)
	if err == nil {
		t.painter = text.NewPainter(loaded)
	}
	return err
}

func (t *theme) choose(name string) {
	if name == "" {
		var choices []prompt.Choice
		for _, name := range t.config.ThemeNames() {
			choices = append(choices, prompt.Choice{Line: name})
		}
		t.prompts.pick("theme: ", choices, t.choose)
		return
	}
	before := t.name
	t.name = name
	if err := t.apply(); err != nil {
		t.name = before
		t.screen.report(err)
	}
}
