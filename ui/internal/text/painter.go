package text

import (
	"strings"

	"charm.land/lipgloss/v2"

	"github.com/ttd/ttd/themes"
)

// Painter renders lines in a theme. It remembers each style's escape sequences, since a frame has thousands of spans.
type Painter struct {
	theme themes.Theme
	codes map[[2]themes.Role][2]string
}

// NewPainter returns a painter for a theme.
func NewPainter(theme themes.Theme) *Painter {
	return &Painter{theme: theme, codes: map[[2]themes.Role][2]string{}}
}

// Paint renders a screen.
func (p *Painter) Paint(lines []Line) string {
	var b strings.Builder
	for i, line := range lines {
		if i > 0 {
			b.WriteByte('\n')
		}
		for _, s := range line {
			codes := p.codesFor(s.role, s.back)
			b.WriteString(codes[0])
			b.WriteString(s.text)
			b.WriteString(codes[1])
		}
	}
	return b.String()
}

func (p *Painter) codesFor(role, back themes.Role) [2]string {
	key := [2]themes.Role{role, back}
	codes, ok := p.codes[key]
	if !ok {
		codes[0], codes[1], _ = strings.Cut(p.style(role, back).Render("x"), "x")
		p.codes[key] = codes
	}
	return codes
}

func (p *Painter) style(role, back themes.Role) lipgloss.Style {
	ground := p.theme.Style(back)
	if ground.GetReverse() {
		return ground // reversed, each colour of the text would become a patch of background
	}
	if back == themes.Selection && (role == themes.Faint || role == themes.Comment) {
		return ground // grey would be lost on it
	}
	return p.theme.Style(role).Inherit(ground)
}
