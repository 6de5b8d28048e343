package pane

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/themes"
	"github.com/ttd/ttd/ui/internal/action"
	"github.com/ttd/ttd/ui/internal/text"
)

// Events shows a window on the recording's events. However many there are, it holds only a page around the view.
type Events struct {
	list
	ShowThread bool // there is more than one
	page       EventPage
	loaded     bool
	now        session.Position
	want       session.EventNumber // to select when the next page comes, or 0 to keep the selection
	filter     string
	matches    uint64
	counted    bool
	replayed   string // how far a replay for the filter has got, while there is one

	// Notes say why the filter may have matched less than was meant.
	Notes []string
}

// widthForTimes is the narrowest pane that has room for a column of times. Others give the selected event's below.
const widthForTimes = 50

// EventPage is a run of consecutive matching events.
type EventPage struct {
	Events      []session.Event
	First, Last bool // there are none before, or none after
	Err         error
}

// SetFilter names the query that the pages from now on will match.
func (p *Events) SetFilter(filter string) Request {
	p.filter, p.loaded, p.matches, p.counted = filter, false, 0, false
	p.replayed, p.Notes = "", nil
	return p.Follow(p.now)
}

// SetMatches gives the count of matching events, so far or in all.
func (p *Events) SetMatches(count uint64, final bool) { p.matches, p.counted = count, final }

// SetReplayed gives the progress of the replay that the filter needs.
func (p *Events) SetReplayed(done float64, replaying bool) {
	p.replayed = ""
	if replaying {
		p.replayed = fmt.Sprintf("replaying %d%%", int(100*done))
	}
}

// Selected returns the selected event, unless the rows are still those of an earlier filter.
func (p *Events) Selected() (session.Event, bool) {
	e, ok := selected(&p.list, p.page.Events)
	return e, ok && p.loaded
}

// Select asks for the page round an event, and selects that when it comes.
func (p *Events) Select(n session.EventNumber) Request {
	p.want = n
	return LoadEvents{n}
}

// Follow moves to the event at or after a position.
func (p *Events) Follow(now session.Position) Request {
	p.now = now
	target := max(now.Event, 1)
	events := p.page.Events
	before := !p.page.First && (len(events) == 0 || target < events[0].Number)
	after := !p.page.Last && (len(events) == 0 || target > events[len(events)-1].Number)
	if !p.loaded || before || after {
		p.want = target
		return LoadEvents{target}
	}
	p.want = 0
	p.jump(p.index(target))
	return p.more()
}

func (p *Events) index(n session.EventNumber) int {
	i, _ := slices.BinarySearchFunc(p.page.Events, n, func(e session.Event, n session.EventNumber) int { return cmp.Compare(e.Number, n) })
	return i
}

// more asks for another page when the view nears an edge of this one.
func (p *Events) more() Request {
	reach := p.length / 6
	if p.length > 0 && (!p.page.First && p.top <= reach || !p.page.Last && p.top+p.height >= p.length-reach) {
		return LoadEvents{p.page.Events[p.cursor].Number}
	}
	return nil
}

// SetPage replaces the events. What was selected stays on its line of the screen.
func (p *Events) SetPage(page EventPage) {
	old, _ := selected(&p.list, p.page.Events)
	offset := p.cursor - p.top
	p.page, p.loaded, p.length = page, true, len(page.Events)
	if p.want != 0 {
		p.top = -p.height
		p.jump(p.index(p.want))
	} else {
		p.top = p.index(old.Number) - offset
		p.moveTo(p.index(old.Number))
	}
	p.want = 0
}

func (p *Events) View(focused bool) []text.Line {
	switch {
	case !p.loaded && p.replayed != "":
		return message(p.width, themes.Faint, "Replaying, to search all that was written…")
	case p.length > 0:
	case p.page.Err != nil:
		return message(p.width, themes.Error, p.page.Err.Error())
	case !p.loaded:
		return message(p.width, themes.Faint, "Reading…")
	default:
		return message(p.width, themes.Faint, append([]string{"No event matches."}, p.Notes...)...)
	}
	digits := len(strconv.FormatUint(uint64(p.page.Events[p.length-1].Number), 10))
	latest := slices.MaxFunc(p.page.Events, func(a, b session.Event) int { return cmp.Compare(a.Time, b.Time) })
	timeWidth := len(strconv.FormatFloat(latest.Time.Seconds(), 'f', 3, 64))
	next := p.index(p.now.Event)
	if next == 0 && !p.page.First && p.page.Events[0].Number != p.now.Event {
		next = -1 // it is on an earlier page
	}
	return p.draw(focused, func(i int) row {
		e := p.page.Events[i]
		arrow := markNear
		if e.Position == p.now {
			arrow = markNow
		}
		gutter := mark(i == next, themes.Cursor, arrow).Addf(themes.Faint, " %*d ", digits, e.Number)
		if p.ShowThread {
			gutter = gutter.Addf(themes.Address, "%d ", e.TID)
		}
		if p.width >= widthForTimes {
			gutter = gutter.Addf(themes.Faint, "%*.3fs ", timeWidth, e.Time.Seconds())
		}
		took := text.New(themes.Number, e.Took())
		body := p.body(e, p.width-gutter.Width()-took.Width()).Join(took)
		if !p.loaded {
			body = body.As(themes.Faint) // it matched the filter before this one
		}
		return row{gutter, body, e.Position == p.now}
	})
}

// body colours an event. If it must be cut short, its result stays in view.
func (p *Events) body(e session.Event, available int) text.Line {
	full := cmp.Or(e.Detail, e.Text)
	name, rest := "", full
	if after, ok := strings.CutPrefix(full, e.Name); ok {
		name, rest = e.Name, after
	}
	if e.Kind == "signal" {
		return text.New(themes.Error, name).Add(themes.Text, rest)
	}
	cut := strings.LastIndex(rest, ") = ")
	if e.Kind != "syscall" || cut < 0 {
		return text.New(themes.Keyword, name).Add(themes.Text, rest)
	}
	call, result := text.New(themes.Function, name).Join(withStrings(rest[:cut+1])), text.New(themes.Faint, rest[cut+1:])
	if e.Error != "" {
		result = result.As(themes.Error)
	}
	if p.shift > 0 || call.Width()+result.Width() <= available {
		return call.Join(result)
	}
	if e.Error != "" {
		result = text.New(themes.Error, " = "+e.Error)
	}
	result = result.Clip(available / 3)
	return call.Clip(available - result.Width()).Join(result)
}

// withStrings colours the quoted parts of text.
func withStrings(s string) text.Line {
	var line text.Line
	for {
		open := strings.IndexByte(s, '"')
		if open < 0 {
			return line.Add(themes.Text, s)
		}
		end := open + 1
		for ; end < len(s) && s[end] != '"'; end++ {
			if s[end] == '\\' {
				end++
			}
		}
		end = min(end+1, len(s))
		line, s = line.Add(themes.Text, s[:open]).Add(themes.String, s[open:end]), s[end:]
	}
}

func (p *Events) Caption(bool) (title, footer text.Line) {
	if e, ok := selected(&p.list, p.page.Events); ok && p.width < widthForTimes {
		footer = footer.Addf(themes.Faint, "at %.3fs", e.Time.Seconds())
	}
	if p.filter != "" {
		title = text.New(themes.Match, "/"+p.filter)
		footer = text.New(themes.Match, text.Plural(p.matches, "match", "matches"))
		if p.replayed != "" {
			footer = footer.Add(themes.Faint, " so far; "+p.replayed)
		} else if len(p.Notes) > 0 && p.length > 0 {
			footer = footer.Add(themes.Changed, "; "+p.Notes[0]).Clip(p.width - 4)
		} else if !p.counted {
			footer = footer.Add(themes.Faint, " so far…")
		}
	}
	if p.filter == "" && p.want != 0 {
		footer = text.New(themes.Faint, "reading…")
	}
	if p.page.Err != nil && p.length > 0 {
		footer = text.New(themes.Error, p.page.Err.Error())
	}
	return title, footer
}

func (p *Events) Act(a action.Action) Request {
	e, ok := selected(&p.list, p.page.Events)
	switch {
	case !ok:
	case a == action.Enter && e.Result == "?": // its moment does not say which thread
		return run("goto event %d", e.Number)
	case a == action.Enter:
		return GoToEvent{e}
	case a == action.Top && !p.page.First:
		p.want = 1
		return LoadEvents{1}
	case a == action.Bottom && !p.page.Last:
		p.want = math.MaxUint64
		return LoadEvents{}
	case p.move(a) && p.want == 0:
		return p.more()
	}
	return nil
}

func (p *Events) Selection() Selection {
	e, _ := selected(&p.list, p.page.Events)
	return Selection{Text: cmp.Or(e.Detail, e.Text)}
}

func (p *Events) Hints() []Hint {
	return []Hint{{action.Enter, "go there"}, {Action: action.EventData}, {Action: action.Connection}, {Action: action.NextEvent}, {action.Left, "sideways"}, {Action: action.Maximise}}
}
