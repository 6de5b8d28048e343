package pane

import (
	"strings"

	"github.com/ttd/ttd/themes"
	"github.com/ttd/ttd/ui/internal/action"
	"github.com/ttd/ttd/ui/internal/text"
)

const consoleLines = 5000

// Console keeps the commands that were typed and their answers, and warnings.
type Console struct {
	list
	lines []text.Line
	rows  []text.Line // the lines, broken at the pane's edge
}

// Empty reports whether nothing has been said yet.
func (p *Console) Empty() bool { return len(p.lines) == 0 }

// Add appends a heading and some lines of text, and scrolls to show as much of them as fits, from the heading on.
func (p *Console) Add(heading string, role themes.Role, answer string) {
	added := []text.Line{text.New(themes.Accent, heading)}
	for line := range strings.Lines(answer) {
		added = append(added, text.New(role, text.ExpandTabs(strings.TrimSuffix(line, "\n"), 8)))
	}
	kept := max(consoleLines-len(added), 0)
	p.lines = append(p.lines[max(len(p.lines)-kept, 0):], added...)
	p.rows = p.wrap(p.lines)
	p.length = len(p.rows)
	p.top = p.length - len(p.wrap(added))
	p.moveTo(p.top)
}

func (p *Console) wrap(lines []text.Line) []text.Line {
	var rows []text.Line
	available := max(p.width-1, 20)
	for _, line := range lines {
		for at := 0; at == 0 || at < line.Width(); at += available {
			rows = append(rows, line.Cut(at, at+available))
		}
	}
	return rows
}

func (p *Console) Resize(width, height int) {
	if width != p.width {
		p.width = width
		p.rows = p.wrap(p.lines)
	}
	p.height = height
	p.setLength(len(p.rows))
}

func (p *Console) View(focused bool) []text.Line {
	return p.draw(focused, func(i int) row { return row{gutter: text.Line(nil).Space(1).Join(p.rows[i])} })
}

func (p *Console) Caption(bool) (title, footer text.Line) { return nil, p.place() }

func (p *Console) Act(a action.Action) Request {
	p.move(a)
	return nil
}

func (p *Console) Selection() Selection {
	line, _ := selected(&p.list, p.rows)
	return Selection{Text: line.String()}
}

func (p *Console) Hints() []Hint {
	return []Hint{{Action: action.Print}, {action.Copy, "copy"}, {Action: action.Maximise}}
}
