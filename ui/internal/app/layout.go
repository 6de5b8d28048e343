package app

import (
	"slices"

	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/ui/internal/config"
	"github.com/ttd/ttd/ui/internal/layout"
)

// layoutChooser picks the layout: the one that the user last chose, but that for the machine until there is source.
type layoutChooser struct {
	config    *config.Config
	screen    *screen
	preferred layout.Style
	settled   bool // from now on only the user changes it
}

func newLayoutChooser(c *config.Config, s *screen) *layoutChooser {
	s.style = c.Layout()
	return &layoutChooser{config: c, screen: s, preferred: s.style}
}

// suit takes account of the stack of a moment that is shown.
func (l *layoutChooser) suit(frames []session.Frame) {
	if l.settled {
		return
	}
	l.settled = slices.ContainsFunc(frames, func(f session.Frame) bool { return f.HasSource })
	l.screen.style = layout.ForMachine
	if l.settled {
		l.screen.style = l.preferred
	}
	l.screen.arrange()
}

func (l *layoutChooser) toggle() {
	other := layout.ForSource
	if l.screen.style == other {
		other = layout.ForMachine
	}
	l.screen.style, l.settled = other, true
	l.screen.arrange()
	l.screen.report(l.config.RememberLayout(other))
}
