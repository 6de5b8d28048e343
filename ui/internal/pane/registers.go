package pane

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/themes"
	"github.com/ttd/ttd/ui/internal/action"
	"github.com/ttd/ttd/ui/internal/snapshot"
	"github.com/ttd/ttd/ui/internal/text"
)

// Registers shows the general registers and flags, in two columns if one would not fit, then the vector registers.
type Registers struct {
	list
	registers *snapshot.Registers
	cells     []registerCell
	paired    int // how many of the cells may share a row
	column    int
	lanes     int // index in laneFormats
	changes   changes[string, string]
}

type registerCell struct {
	name, value, meaning, region string
	vector                       []byte
	was                          string // if it changed
}

const flagsName = "flags"

var flagBits = [...]struct {
	bit  uint
	name string
}{{0, "CF"}, {2, "PF"}, {4, "AF"}, {6, "ZF"}, {7, "SF"}, {10, "DF"}, {11, "OF"}}

// laneFormats are the ways to read a vector register.
var laneFormats = [...]struct {
	name string
	size int
	show func([]byte) string
}{
	{"hex64", 8, func(b []byte) string { return fmt.Sprintf("%016x", binary.LittleEndian.Uint64(b)) }},
	{"bytes", 1, hex.EncodeToString},
	{"int32", 4, func(b []byte) string { return fmt.Sprint(int32(binary.LittleEndian.Uint32(b))) }},
	{"float32", 4, func(b []byte) string { return fmt.Sprint(math.Float32frombits(binary.LittleEndian.Uint32(b))) }},
	{"float64", 8, func(b []byte) string { return fmt.Sprint(math.Float64frombits(binary.LittleEndian.Uint64(b))) }},
}

// Show takes a snapshot's registers.
func (p *Registers) Show(s *snapshot.Snapshot) {
	p.registers, p.cells = &s.Registers, nil
	for _, r := range s.Registers.General {
		p.cells = append(p.cells, registerCell{name: r.Name, value: fmt.Sprintf("%#x", r.Value), meaning: r.Meaning, region: r.Region})
		if r.Name == "rip" {
			p.cells = append(p.cells, flagsCell(s.Registers.Flags))
			p.paired = len(p.cells)
		}
	}
	for _, v := range s.Registers.Vectors {
		p.cells = append(p.cells, vectorCell(v))
	}
	p.paired = min(p.paired, len(p.cells))
	p.changes.visit(s.State.Position)
	for i, c := range p.cells {
		if was, changed := p.changes.note(fmt.Sprint(s.State.TID, c.name), c.value); changed {
			p.cells[i].was = was
		}
	}
	p.Resize(p.width, p.height)
}

func flagsCell(flags uint64) registerCell {
	var set []string
	for _, f := range flagBits {
		if flags>>f.bit&1 != 0 {
			set = append(set, f.name)
		}
	}
	return registerCell{name: flagsName, value: "[" + strings.Join(set, " ") + "]", meaning: fmt.Sprintf("%#x", flags)}
}

func vectorCell(v session.Vector) registerCell {
	highFirst := slices.Clone(v.Bytes)
	slices.Reverse(highFirst)
	c := registerCell{name: v.Name, value: "0x" + hex.EncodeToString(highFirst)}
	if len(v.Bytes) >= 16 {
		c.vector = v.Bytes
	}
	return c
}

func (p *Registers) Resize(width, height int) {
	p.list.Resize(width, height)
	p.setLength(len(p.cells) - p.pairedRows())
}

// pairedRows is the number of rows, at the top, that hold two registers.
func (p *Registers) pairedRows() int {
	if p.width < 42 || p.height >= p.paired {
		return 0
	}
	return p.paired / 2
}

func (p *Registers) cellAt(row, column int) registerCell {
	if row < p.pairedRows() {
		return p.cells[2*row+column]
	}
	return p.cells[row+p.pairedRows()]
}

func (p *Registers) selected() registerCell {
	if p.cursor >= p.length {
		return registerCell{}
	}
	return p.cellAt(p.cursor, p.column)
}

func (p *Registers) View(focused bool) []text.Line {
	if p.registers == nil {
		return message(p.width, themes.Faint, waiting)
	} else if p.registers.Err != nil {
		return message(p.width, themes.Error, p.registers.Err.Error())
	}
	return p.draw(focused && p.cursor >= p.pairedRows(), func(i int) row {
		if i >= p.pairedRows() {
			c := p.cellAt(i, 0)
			return row{gutter: registerName(c), body: p.value(c, p.width+p.shift)}
		}
		var line text.Line
		left := p.width / 2
		if flags := p.cellAt(i, 1); flags.name == flagsName { // the flags leave more room for rip's symbol
			left = max(left, p.width-registerName(flags).Width()-max(len(flags.value), len("[CF PF ZF]")))
		}
		for column, width := range []int{left, p.width - left} {
			c := p.cellAt(i, column)
			name := registerName(c)
			cell := name.Join(p.value(c, width-name.Width())).Fit(width)
			if focused && i == p.cursor && column == p.column {
				cell = cell.On(themes.Selection)
			}
			line = line.Join(cell)
		}
		return row{gutter: line}
	})
}

func registerName(c registerCell) text.Line {
	return text.New(themes.Type, " "+c.name).Pad(4).Join(mark(c.was != "", themes.Changed, markChanged))
}

func (p *Registers) value(c registerCell, available int) text.Line {
	role := themes.Text
	if c.was != "" {
		role = themes.Changed
	} else if strings.Trim(c.value, "0x") == "" {
		role = themes.Faint
	}
	if c.vector != nil {
		return text.New(role, p.laneText(c.vector))
	}
	line, meaning := text.New(role, c.value), text.New(themes.Function, c.meaning)
	if c.name == flagsName {
		meaning = meaning.As(themes.Faint)
	}
	// The region says more than the first few letters of a name.
	available -= line.Width() + 1
	if meaning.Width() > available && available < 9 {
		meaning = text.New(themes.Function, c.region)
		if meaning.Width() > available {
			return line
		}
	}
	if available < 3 {
		return line
	}
	return line.Space(1).Join(meaning.Clip(available))
}

func (p *Registers) laneText(vector []byte) string {
	format := laneFormats[p.lanes]
	var lanes []string
	for lane := range slices.Chunk(vector, format.size) {
		lanes = append(lanes, format.show(lane))
	}
	return strings.Join(lanes, " ")
}

func (p *Registers) Caption(focused bool) (title, footer text.Line) {
	c := p.selected()
	if !focused || c.name == "" {
		return nil, nil
	}
	if c.vector != nil {
		return nil, text.New(themes.Faint, laneFormats[p.lanes].name+", lowest lane first")
	}
	var n uint64
	if _, err := fmt.Sscan(c.value, &n); err == nil && c.meaning == "" {
		c.meaning = fmt.Sprint(int64(n))
	}
	footer = text.New(themes.Type, c.name+" ").Add(themes.Function, c.meaning)
	if c.was != "" {
		footer = footer.Add(themes.Faint, " was "+c.was)
	}
	return nil, footer
}

func (p *Registers) Act(a action.Action) Request {
	paired := p.cursor < p.pairedRows()
	switch {
	case a == action.Left && paired:
		p.column = 0
	case a == action.Right && paired:
		p.column = 1
	case a == action.Enter && p.selected().vector != nil:
		p.lanes = (p.lanes + 1) % len(laneFormats)
	case a == action.Enter && p.Selection().Address != "":
		return Examine{p.Selection().Address}
	default:
		p.move(a)
	}
	return nil
}

func (p *Registers) Click(x, y int) (again bool) {
	column := min(x/max(p.width/2, 1), 1)
	again, p.column = p.list.Click(x, y) && column == p.column, column
	return again
}

func (p *Registers) Selection() Selection {
	c := p.selected()
	switch {
	case c.name == "" || c.name == flagsName:
		return Selection{Text: c.meaning}
	case c.vector != nil:
		return Selection{Value: "$" + c.name, Text: c.value}
	}
	return Selection{Value: "$" + c.name, Address: "$" + c.name, Text: c.value}
}

func (p *Registers) Hints() []Hint {
	enter := Hint{action.Enter, "memory there"}
	if p.selected().vector != nil {
		enter.Label = "lane format"
	}
	return []Hint{{Action: action.StepI}, {Action: action.Origin}, enter, {action.Copy, "copy"}}
}
