package app

import (
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/exp/golden"
	"github.com/charmbracelet/x/exp/teatest/v2"

	"github.com/ttd/ttd/ui/internal/action"
	"github.com/ttd/ttd/ui/internal/config"
)

// still is the screen over the sample data, with no session behind it. It takes only keys that need none.
type still struct{ *Model }

func (s still) Init() tea.Cmd { return nil }

func (s still) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		s.screen.width, s.screen.height = msg.Width, msg.Height
		s.screen.arrange()
	case tea.KeyPressMsg:
		s.press(msg)
	}
	timeline := &s.screen.panes.timeline
	timeline.SetStrip(timeline.Window(), sampleStrip(timeline.Window().Columns))
	timeline.SetChart(timeline.Window(), sampleChart(timeline.Window().Columns))
	return s, nil
}

func newStill(t *testing.T, theme string) still {
	settings, _ := config.Load("")
	m := assemble(nil, settings, nil)
	m.theme.name, m.screen.lanes = theme, 5
	if err := m.theme.apply(); err != nil {
		t.Fatal(err)
	}
	m.screen.arrange()
	fillWithSample(m)
	return still{m}
}

// Run with -update to rewrite testdata, then read the diff.
func TestScreens(t *testing.T) {
	for _, c := range []struct {
		name          string
		width, height int
		keys, theme   string
	}{
		{"full", 120, 40, "", ""},
		{"wide", 180, 45, "4 j l", ""},
		{"folded", 80, 24, "", ""},
		{"folded_tabs", 80, 24, "3 4 6", ""},
		{"machine", 120, 40, "V", ""},
		{"folded_machine", 80, 24, "V", ""},
		{"tiny", 30, 8, "", ""},
		{"stack_and_output", 120, 40, "2 2 5 5", ""},
		{"threads_and_history", 120, 40, "2 2 2 5 5 5", ""},
		{"breakpoints_and_origin", 120, 40, "2 2 2 2 5 5 5 5", ""},
		{"maximised_registers", 80, 30, "4 z end enter enter", ""},
		{"maximised_timeline", 80, 14, "7", ""},
		{"zoomed_timeline", 120, 40, "+ 7 j h", ""},
		{"flame_chart", 100, 24, "7 z j j l", ""},
		{"asking", 80, 24, "w down", ""},
		{"dark", 80, 24, "2", "dark"},
		{"light", 80, 24, "2", "light"},
		{"ansi", 80, 24, "2", "ansi"},
		{"plain", 80, 24, "2", "plain"},
	} {
		t.Run(c.name, func(t *testing.T) {
			theme := c.theme
			if theme == "" {
				theme = config.Auto
			}
			program := teatest.NewTestModel(t, newStill(t, theme), teatest.WithInitialTermSize(c.width, c.height))
			for name := range strings.FieldsSeq(c.keys) {
				program.Send(key(name))
			}
			program.Send(tea.Quit())
			content := program.FinalModel(t).View().Content
			if c.theme == "" {
				content = ansi.Strip(content)
			}
			golden.RequireEqual(t, []byte(content+"\n"))
		})
	}
}

func TestEveryActionIsHandled(t *testing.T) {
	handlers := newStill(t, config.Auto).handlers
	forPanes := " remove select move-up move-down move-left move-right page-up page-down move-top move-bottom enter "
	for _, a := range action.All() {
		if _, handled := handlers[a]; handled == strings.Contains(forPanes, " "+string(a)+" ") {
			t.Errorf("%s: handled by the screen: %v", a, handled)
		}
	}
}
