package pane

import (
	"fmt"
	"sort"
	"strconv"
	"unicode/utf8"

	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/themes"
	"github.com/ttd/ttd/ui/internal/action"
	"github.com/ttd/ttd/ui/internal/text"
)

// DataWindow is how many bytes the Data pane holds at a time.
const DataWindow = 128 << 10

// Data shows what one call read or wrote, as text or in hex.
type Data struct {
	list
	data   session.EventData
	hex    bool
	starts []int // of the rows, in data.Bytes
	want   int64 // the offset to select when the next window comes
}

// Empty reports whether no event's data has been shown yet.
func (p *Data) Empty() bool { return p.data.Size == 0 }

// Open shows an event's data at its match, in the form that suits it.
func (p *Data) Open(data session.EventData) {
	p.data, p.hex = data, mostlyBinary(data.Bytes)
	p.top = -p.height
	p.arrange(data.MatchStart)
}

// SetWindow replaces the bytes by another part of the same data.
func (p *Data) SetWindow(data session.EventData) {
	if data.Event == p.data.Event {
		p.data.Offset, p.data.Bytes = data.Offset, data.Bytes
		p.arrange(p.want)
	}
}

func mostlyBinary(data []byte) bool {
	binary := 0
	for _, r := range string(data) {
		if r == utf8.RuneError || r < ' ' && (r < '\t' || r > '\r') {
			binary++
		}
	}
	return binary > len(data)/4
}

// offset returns where the selected row starts.
func (p *Data) offset() int64 {
	start, _ := selected(&p.list, p.starts)
	return p.data.Offset + int64(start)
}

// anchor is the offset that stays selected when the rows change: that of the match, if it is in the selected row.
func (p *Data) anchor() int64 {
	if p.length > 0 && p.rowAt(p.data.MatchStart) == p.cursor {
		return max(p.data.MatchStart, p.offset())
	}
	return p.offset()
}

func (p *Data) rowAt(offset int64) int {
	return sort.SearchInts(p.starts, int(offset-p.data.Offset)+1) - 1
}

func (p *Data) Resize(width, height int) {
	at := p.anchor()
	if width != p.width || height != p.height {
		p.width, p.height = width, height
		p.arrange(at)
	}
}

// digits is the width of an offset.
func (p *Data) digits() int { return len(p.offsetText(p.data.Size)) }

func (p *Data) offsetText(offset int64) string {
	if p.hex {
		return strconv.FormatInt(offset, 16)
	}
	return strconv.FormatInt(offset, 10)
}

func (p *Data) room() int { return max(p.width-p.digits()-2, 8) }

// perRow is how many bytes a row has in hex, at four cells each.
func (p *Data) perRow() int {
	n := 4
	for n < 16 && 2*n*4+1 <= p.room() {
		n *= 2
	}
	return n
}

// arrange cuts the bytes into rows, and selects the one with an offset.
func (p *Data) arrange(offset int64) {
	bytes, room, perRow := p.data.Bytes, p.room(), p.perRow()
	p.starts = p.starts[:0]
	for at := 0; at < len(bytes); {
		p.starts = append(p.starts, at)
		if p.hex {
			at += perRow
		} else {
			at += rowLength(bytes[at:], room)
		}
	}
	p.length = len(p.starts)
	p.jump(p.rowAt(offset))
}

// rowLength returns how many bytes make a row of text.
func rowLength(bytes []byte, room int) (n int) {
	for n < len(bytes) && (n == 0 || bytes[n-1] != '\n') {
		spelt, size := spell(bytes[n:])
		room -= spelt.Width()
		if room < 0 && n > 0 {
			break
		}
		n += size
	}
	return n
}

var speltBytes = func() (table [256]text.Line) {
	for b := range table {
		table[b] = text.New(themes.Text, string([]byte{byte(b)}))
		if b < ' ' || b > '~' {
			table[b] = table[b].As(themes.Faint)
		}
	}
	return table
}()

// spell shows the first character of some bytes, and returns its size.
func spell(bytes []byte) (text.Line, int) {
	r, size := utf8.DecodeRune(bytes)
	if size == 1 {
		return speltBytes[bytes[0]], 1
	}
	return text.New(themes.Text, string(r)), size
}

// marked highlights what shows the byte at an index, if that is in the match.
func (p *Data) marked(line text.Line, at int) text.Line {
	if offset := p.data.Offset + int64(at); offset >= p.data.MatchStart && offset < p.data.MatchEnd {
		return line.As(themes.Match)
	}
	return line
}

func (p *Data) body(i int) (line text.Line) {
	from, to := p.starts[i], len(p.data.Bytes)
	if i+1 < len(p.starts) {
		to = p.starts[i+1]
	}
	if !p.hex {
		for from < to {
			spelt, size := spell(p.data.Bytes[from:to])
			line, from = append(line, p.marked(spelt, from)...), from+size
		}
		return line
	}
	var characters text.Line
	for at := from; at < to; at++ {
		b := p.data.Bytes[at]
		character := speltBytes[b]
		if character.Width() > 1 {
			character = text.New(themes.Faint, ".")
		}
		line = append(line, p.marked(text.New(themes.Number, fmt.Sprintf("%02x ", b)), at)...)
		characters = append(characters, p.marked(character, at)...)
	}
	return line.Pad(3*p.perRow() + 1).Join(characters)
}

func (p *Data) View(focused bool) []text.Line {
	match := -1
	if at := p.data.MatchStart; p.data.MatchEnd > at && at < p.data.Offset+int64(len(p.data.Bytes)) {
		match = p.rowAt(at)
	}
	return p.draw(focused, func(i int) row {
		gutter := mark(i == match, themes.Match, markMatch).Addf(themes.Address, "%*s ", p.digits(), p.offsetText(p.data.Offset+int64(p.starts[i])))
		return row{gutter: gutter, body: p.body(i)}
	})
}

func (p *Data) Caption(bool) (title, footer text.Line) {
	title = text.Line(nil).Addf(themes.Text, "%s, event %d", p.data.Name, p.data.Event)
	footer = text.New(themes.Faint, text.Plural(uint64(p.data.Size), "byte", "bytes"))
	if p.data.MatchEnd > p.data.MatchStart {
		footer = footer.Add(themes.Match, ", match at "+text.Count(uint64(p.data.MatchStart)))
	}
	return title, footer
}

func (p *Data) Act(a action.Action) Request {
	atFirst, atLast := p.data.Offset == 0, p.data.Offset+int64(len(p.data.Bytes)) >= p.data.Size
	switch {
	case a == action.EventData:
		at := p.anchor()
		p.hex = !p.hex
		p.arrange(at)
	case a == action.Top && !atFirst:
		return p.load(0)
	case a == action.Bottom && !atLast:
		return p.load(p.data.Size - 1)
	case a == action.Left || a == action.Right: // every row fits
	case p.move(a) && (p.top == 0 && !atFirst || p.top+p.height >= p.length && !atLast):
		return p.load(p.offset())
	}
	return nil
}

func (p *Data) load(around int64) Request {
	p.want = around
	return LoadData{p.data.Event, max(around-DataWindow/2, 0) &^ 15}
}

func (p *Data) Selection() Selection {
	if p.length == 0 {
		return Selection{}
	}
	return Selection{Text: p.body(p.cursor).String()}
}

func (p *Data) Hints() []Hint {
	return []Hint{{action.EventData, "text or hex"}, {action.Cancel, "back"}, {Action: action.Maximise}}
}
