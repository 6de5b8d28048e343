package pane

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math/bits"
	"path/filepath"
	"slices"

	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/themes"
	"github.com/ttd/ttd/ui/internal/action"
	"github.com/ttd/ttd/ui/internal/snapshot"
	"github.com/ttd/ttd/ui/internal/text"
)

const maxSelected = 16

// SpanPlace writes a span as a place of the command language.
func SpanPlace(span session.Span) string { return fmt.Sprintf("%#x:%d", uint64(span.Addr), span.Len) }

// Memory shows bytes as hex and text, following an expression.
type Memory struct {
	width, height int
	expression    string
	now           *snapshot.Memory
	before        session.Memory
	at            session.Position
	top           session.Addr
	chosen        session.Span
	offTarget     bool // the view is not yet on what it was told to follow
}

// Follow shows the memory that an expression means, at every stop. With none it follows the last write asked about.
func (p *Memory) Follow(expression string) { p.expression, p.offTarget = expression, true }

// Wants says what the next snapshot should read.
func (p *Memory) Wants() snapshot.MemoryWants {
	if p.now == nil || p.offTarget {
		return snapshot.MemoryWants{Expression: p.expression}
	}
	return snapshot.MemoryWants{Expression: p.expression, Target: p.now.Target.Addr, Around: max(p.chosen.Addr, 1)}
}

// Show takes a snapshot's memory. The view moves only if what it follows has moved out of it.
func (p *Memory) Show(s *snapshot.Snapshot) {
	old := p.now
	if old != nil && s.State.Position != p.at {
		p.before = old.Memory
		if s.State.Position.Image != p.at.Image {
			p.before = session.Memory{}
		}
	}
	p.now, p.at = &s.Memory, s.State.Position
	if target := s.Memory.Target; old == nil || p.offTarget || target != old.Target {
		p.chosen = session.Span{Addr: target.Addr, Len: max(target.Len, 1)}
		if !p.visible().Contains(target.Addr) {
			p.centre()
		}
	}
	p.offTarget = p.offTarget && p.expression != "" && s.Memory.Label != p.expression
}

func (p *Memory) Resize(width, height int) {
	if width != p.width || height != p.height {
		p.width, p.height = width, height
		p.centre()
	}
}

func (p *Memory) centre() {
	start := p.rowStart(p.chosen.Addr)
	p.top = start - min(start, session.Addr(p.height/3*p.perRow()))
}

// A row is a blank, the address, a mark and two digits for each byte, two blanks, and a character for each byte.
const rowOverhead, cellsPerByte, fullAddress = 3, 4, 12

func (p *Memory) perRow() int {
	for _, n := range []int{32, 16} {
		if p.width >= rowOverhead+fullAddress+n*cellsPerByte {
			return n
		}
	}
	return 8
}

// digits is how many of an address's lowest digits there is room for.
func (p *Memory) digits() int {
	needed := max((bits.Len64(uint64(p.visible().End()-1))+3)/4, 6)
	return max(min(needed, p.width-rowOverhead-p.perRow()*cellsPerByte), 4)
}

func (p *Memory) rowStart(a session.Addr) session.Addr { return a &^ session.Addr(p.perRow()-1) }

func (p *Memory) visible() session.Span {
	return session.Span{Addr: p.top, Len: uint64(p.height * p.perRow())}
}

// byteAt returns a byte, whether it is mapped, and whether it was read at all.
func byteAt(m session.Memory, a session.Addr) (value byte, mapped, known bool) {
	if i := uint64(a - m.Addr); i < uint64(len(m.Bytes)) {
		return m.Bytes[i], m.Mapped[i], true
	}
	return 0, false, false
}

func (p *Memory) View(focused bool) []text.Line {
	if p.now == nil {
		return message(p.width, themes.Faint, waiting)
	} else if p.now.Err != nil {
		return message(p.width, themes.Error, p.now.Err.Error())
	}
	back := themes.Current
	if focused {
		back = themes.Selection
	}
	lines := make([]text.Line, p.height)
	for y := range lines {
		lines[y] = p.row(p.top+session.Addr(y*p.perRow()), back)
	}
	return lines
}

func (p *Memory) row(start session.Addr, back themes.Role) text.Line {
	address := fmt.Sprintf("%016x", uint64(start))[16-p.digits():]
	if p.digits() < (bits.Len64(uint64(start))+3)/4 {
		address = "…" + address[1:]
	}
	line := text.New(themes.Address, " "+address)
	// Mappings are whole pages, so a row is all in or all out.
	if _, mapped, known := byteAt(p.now.Memory, start); !known {
		return line
	} else if !mapped {
		gap := text.New(themes.Faint, "╌╌ unmapped ╌╌")
		if p.rowStart(p.chosen.Addr) == start {
			gap = gap.On(back)
		}
		return line.Space(1).Join(gap)
	}
	var hex, characters text.Line
	for i := range p.perRow() {
		a := start + session.Addr(i)
		flag, digits, character := p.cell(a)
		if p.chosen.Contains(a) {
			digits, character = digits.On(back), character.On(back)
			if i > 0 && a != p.chosen.Addr {
				flag = flag.On(back)
			}
		}
		hex, characters = append(append(hex, flag...), digits...), append(characters, character...)
	}
	return line.Join(hex).Space(2).Join(characters)
}

func (p *Memory) cell(a session.Addr) (flag, digits, character text.Line) {
	value, _, _ := byteAt(p.now.Memory, a)
	was, wasMapped, _ := byteAt(p.before, a)
	changed, role := wasMapped && was != value, themes.Text
	if changed {
		role = themes.Changed
	} else if value == 0 {
		role = themes.Faint
	}
	character = text.New(themes.Faint, "·")
	if value >= ' ' && value <= '~' {
		character = text.New(themes.String, string(rune(value)))
	}
	flag = mark(changed, themes.Changed, markChanged)
	if edge := p.blockEdge(a); edge != "" {
		flag = text.New(themes.Accent, edge)
	}
	return flag, digits.Addf(role, "%02x", value), character
}

// blockEdge returns the mark for a block that ends or begins just before a byte, or nothing.
func (p *Memory) blockEdge(a session.Addr) string {
	blocks := p.now.Blocks
	i, begins := slices.BinarySearchFunc(blocks, a, func(b session.Span, a session.Addr) int { return cmp.Compare(b.Addr, a) })
	switch ends := i > 0 && blocks[i-1].End() == a; {
	case begins && ends:
		return "|"
	case begins:
		return "["
	case ends:
		return "]"
	}
	return ""
}

// chosenBytes returns the selected bytes, or nil if some are not at hand.
func (p *Memory) chosenBytes() []byte {
	var data []byte
	for i := range p.chosen.Len {
		value, mapped, _ := byteAt(p.now.Memory, p.chosen.Addr+session.Addr(i))
		if !mapped {
			return nil
		}
		data = append(data, value)
	}
	return data
}

// integer reads the selection as a number, if it has the size of one.
func (p *Memory) integer() (uint64, bool) {
	data := p.chosenBytes()
	if len(data) > 8 || bits.OnesCount(uint(len(data))) != 1 {
		return 0, false
	}
	return binary.LittleEndian.Uint64(append(data, make([]byte, 8)...)), true
}

func (p *Memory) Caption(focused bool) (title, footer text.Line) {
	if p.now == nil {
		return nil, nil
	}
	title = text.New(themes.Text, p.now.Label)
	if p.now.Lost {
		title = title.Add(themes.Faint, " (as last seen)")
	}
	if n, ok := p.integer(); ok && focused {
		footer = footer.Addf(themes.Number, "%#x", n).Addf(themes.Faint, " = %d", n)
	}
	for _, m := range p.now.Mappings {
		if m.Start <= p.chosen.Addr && p.chosen.Addr < m.End {
			title = title.Add(themes.Faint, " in "+filepath.Base(cmp.Or(m.Name, "anonymous memory")))
		}
	}
	return title.Join(blockLabel(p.now.Block)), footer
}

func (p *Memory) Act(a action.Action) Request {
	if p.now == nil {
		return nil
	}
	row, size := p.perRow(), int(min(p.chosen.Len, maxSelected))
	page := row * max(p.height-1, 1)
	distance, moves := map[action.Action]int{
		action.Left: -size, action.Right: size, action.Up: -row, action.Down: row, action.PageUp: -page, action.PageDown: page,
	}[a]
	pointer, isInteger := p.integer()
	switch {
	case moves:
		return p.moveBy(distance)
	case a == action.Top:
		return p.moveBy(int(p.now.Target.Addr - p.chosen.Addr))
	case a == action.Select:
		p.chosen.Len = 1 << bits.Len64(p.chosen.Len)
		if p.chosen.Len > maxSelected {
			p.chosen.Len = 1
		}
	case a == action.Enter && isInteger && p.chosen.Len == 8:
		return Examine{fmt.Sprintf("%#x", pointer)}
	}
	return nil
}

func (p *Memory) moveBy(distance int) Request {
	to := p.chosen.Addr + session.Addr(distance)
	if to < p.chosen.Addr != (distance < 0) {
		return nil // past an end of the address space
	}
	p.chosen.Addr = to
	if start := p.rowStart(to); start < p.top {
		p.top = start
	} else if !p.visible().Contains(to) {
		p.top = start - session.Addr(max(p.height-1, 0)*p.perRow())
	}
	ahead := session.Addr(p.visible().Len)
	_, _, above := byteAt(p.now.Memory, p.top-min(p.top, ahead))
	if _, _, below := byteAt(p.now.Memory, p.visible().End()+ahead); !above || !below {
		return Refresh{}
	}
	return nil
}

func (p *Memory) Click(x, y int) (again bool) {
	x -= 1 + p.digits()
	column := x / 3
	if column >= p.perRow() {
		column = x - 3*p.perRow() - 2
	}
	if x < 0 || column < 0 || column >= p.perRow() {
		return false
	}
	a := p.top + session.Addr(y*p.perRow()+column)
	again, p.chosen.Addr = a == p.chosen.Addr, a
	return again
}

func (p *Memory) Selection() Selection {
	if p.now == nil || p.now.Err != nil {
		return Selection{}
	}
	s := Selection{Place: SpanPlace(p.chosen), Value: SpanPlace(p.chosen), Text: fmt.Sprintf("%x", p.chosenBytes())}
	s.Byte = fmt.Sprintf("%#x", uint64(p.chosen.Addr))
	if n, ok := p.integer(); ok {
		s.Text = fmt.Sprintf("%#x", n)
	}
	return s
}

func (p *Memory) Hints() []Hint {
	return []Hint{
		{action.LastWrite, "last write"}, {Action: action.Select}, {action.Examine, "address"}, {Action: action.History},
		{Action: action.Origin}, {action.Enter, "follow pointer"},
	}
}
