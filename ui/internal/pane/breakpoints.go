package pane

import (
	"fmt"
	"path/filepath"

	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/themes"
	"github.com/ttd/ttd/ui/internal/action"
	"github.com/ttd/ttd/ui/internal/text"
)

// Breakpoints shows breakpoints, watches and bookmarks.
type Breakpoints struct{ menu }

// Set lists them. hit is the id of the one that stopped the last move.
func (p *Breakpoints) Set(breakpoints []session.Breakpoint, bookmarks []session.Bookmark, hit int) {
	var items []item
	for _, b := range breakpoints {
		items = append(items, breakpointItem(b, b.ID == hit))
	}
	for _, b := range bookmarks {
		items = append(items, item{
			row:    row{gutter: text.New(themes.Bookmark, " "+markBookmark+" "), body: text.New(themes.Strong, b.Name+" ").Join(whereAt(b.At))},
			enter:  GoTo{b.At.Position},
			remove: DeleteBookmark{b.Name},
		})
	}
	p.setItems(items)
}

func breakpointItem(b session.Breakpoint, hit bool) item {
	it := item{remove: run("delete %d", b.ID)}
	glyph := text.New(themes.Breakpoint, markBreakpoint)
	switch {
	case b.Catch:
		glyph = text.New(themes.Breakpoint, markCatch)
		it.body = text.New(themes.Keyword, "catch ").Add(themes.Strong, b.Text)
	case b.Watch && b.Span.Len == 0:
		glyph = text.New(themes.Changed, markWrite)
		it.body = text.New(themes.Strong, b.Text).Add(themes.Faint, " in one call")
	case b.Watch:
		glyph = text.New(themes.Changed, markWrite)
		it.body = text.New(themes.Strong, b.Text).Add(themes.Faint, " "+SpanPlace(b.Span))
		it.enter = Examine{fmt.Sprintf("%#x", uint64(b.Span.Addr))}
	case len(b.Locations) == 0:
		it.body = text.New(themes.Text, filepath.Base(b.Text)).Add(themes.Faint, " (not loaded yet)")
	default:
		it.body, it.enter = whereIn(b.Locations[0]), Open{b.Text}
		if more := len(b.Locations) - 1; more > 0 {
			it.body = it.body.Addf(themes.Faint, " +%d", more)
		}
	}
	if b.Thread != 0 || b.Goroutine != 0 {
		it.body = it.body.Add(themes.Keyword, " "+session.Party{TID: b.Thread, Goroutine: b.Goroutine}.String())
	}
	if b.Condition != "" {
		it.body = it.body.Add(themes.Keyword, " if ").Add(themes.Text, b.Condition)
	}
	it.gutter, it.current = mark(hit, themes.Cursor, markNow).Join(glyph).Addf(themes.Faint, " %d ", b.ID), hit
	return it
}

func (p *Breakpoints) View(focused bool) []text.Line {
	if len(p.items) == 0 {
		return message(p.width, themes.Faint, "No breakpoints, watches or bookmarks yet.")
	}
	return p.drawItems(focused)
}

func (p *Breakpoints) Hints() []Hint {
	return []Hint{
		{action.Enter, "show"}, {Action: action.Remove}, {Action: action.Break}, {Action: action.Watch},
		{Action: action.Continue}, {Action: action.Bookmark},
	}
}
