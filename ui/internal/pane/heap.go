package pane

import (
	"fmt"

	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/themes"
	"github.com/ttd/ttd/ui/internal/action"
	"github.com/ttd/ttd/ui/internal/snapshot"
	"github.com/ttd/ttd/ui/internal/text"
)

const markFinding = "✗"

// heapList is a list of moments in the lives of blocks. It stays as it is while the cursor visits its rows.
type heapList struct {
	menu
	title text.Line
	none  string // what to say if it has no rows; empty until something has been asked
}

// Empty reports whether nothing has been asked yet.
func (p *heapList) Empty() bool { return p.none == "" }

// Follow marks the rows of the cursor's moment.
func (p *heapList) Follow(at session.Position) {
	for i, it := range p.items {
		site, _ := it.enter.(GoToSite)
		p.items[i].current = site.Position == at
	}
}

func (p *heapList) View(focused bool) []text.Line {
	if len(p.items) == 0 {
		return message(p.width, themes.Faint, p.none)
	}
	return p.drawItems(focused)
}

func (p *heapList) Caption(bool) (title, footer text.Line) { return p.title, p.place() }

func (p *heapList) Hints() []Hint {
	return []Hint{{action.Enter, "go there"}, {Action: action.Undo}, {Action: action.Maximise}}
}

func siteItem(lead text.Line, site session.HeapSite) item {
	return item{row: row{gutter: text.Line(nil).Space(1), body: lead.Join(whereIn(site.Own.Location))}, enter: GoToSite{site.At.Position, site.Own.Number}}
}

func blockLabel(b snapshot.Block) text.Line {
	if b.Text == "" {
		return nil
	} else if b.Freed {
		return text.New(themes.Error, "  "+b.Text)
	}
	return text.New(themes.Faint, "  "+b.Text)
}

// withBlock adds a block's label to a line. That the block is freed is said even where there is no room for more.
func withBlock(line text.Line, b snapshot.Block, width int) text.Line {
	label := blockLabel(b)
	if b.Freed && line.Width()+label.Width() > width {
		label = text.New(themes.Error, "  freed")
		line = line.Fit(min(line.Width(), max(width-label.Width(), 0)))
	}
	return line.Join(label)
}

// Lives lists the blocks that ever hold an address.
type Lives struct{ heapList }

// Set replaces the rows, and selects the latest that is not after a moment.
func (p *Lives) Set(address string, lives session.Lives, now session.Position) {
	p.title, p.none = text.New(themes.Text, address), fmt.Sprintf("No heap block ever holds %#x.", uint64(lives.Addr))
	if lives.Note != "" {
		p.none = fmt.Sprintf("No heap block is known to hold %#x: %s.", uint64(lives.Addr), lives.Note)
	}
	if shown := len(lives.Blocks); uint64(shown) < lives.Count {
		p.title = p.title.Add(themes.Faint, " nearest "+text.Count(shown)+" of "+text.Count(lives.Count))
	}
	var items []item
	latest := 0
	add := func(lead text.Line, site session.HeapSite) {
		if at := site.At.Position; at.Image != now.Image || at.Compare(now) <= 0 {
			latest = len(items)
		}
		items = append(items, siteItem(lead, site))
	}
	for _, b := range lives.Blocks {
		size := text.New(themes.Number, fmt.Sprintf("%6d", b.Span.Len)).Add(themes.Text, " B")
		add(size.Add(themes.Text, " allocated in "), b.Allocated)
		if b.Freed != nil {
			add(text.Line(nil).Space(size.Width()).Add(themes.Changed, "     freed").Add(themes.Text, " in "), *b.Freed)
		}
	}
	p.setItems(items)
	p.jump(latest)
	p.Follow(now)
}

// Findings lists the misuse of the heap.
type Findings struct {
	heapList
	at []session.Position
}

// Set replaces the rows, and selects the first.
func (p *Findings) Set(check session.Check) {
	p.title, p.none, p.at = text.New(themes.Faint, text.Count(len(check.Findings))), "No misuse of the heap was found.", nil
	var items []item
	for _, f := range check.Findings {
		head := siteItem(text.New(themes.Error, f.Kind).Add(themes.Text, " in "), f.HeapSite)
		head.gutter, head.body = text.New(themes.Error, markFinding+" "), head.body.Add(themes.Text, "  "+f.Summary)
		if f.Count > 1 {
			head.body = head.body.Add(themes.Faint, "  ×"+text.Count(f.Count))
		}
		items, p.at = append(items, head), append(p.at, f.At.Position)
		if f.Block != nil && f.Block.Freed != nil {
			items = append(items, siteItem(text.New(themes.Faint, "   freed in "), *f.Block.Freed))
		}
		if f.Block != nil && f.Block.Allocated != f.HeapSite {
			items = append(items, siteItem(text.New(themes.Faint, "   allocated in "), f.Block.Allocated))
		}
	}
	for _, note := range check.Unchecked {
		items = append(items, choice(false, text.New(themes.Faint, note), nil))
	}
	p.setItems(items)
	p.moveTo(0)
}

// Positions returns the moments of the findings.
func (p *Findings) Positions() []session.Position { return p.at }
