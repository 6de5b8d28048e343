package pane

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/themes"
	"github.com/ttd/ttd/ui/internal/action"
	"github.com/ttd/ttd/ui/internal/snapshot"
	"github.com/ttd/ttd/ui/internal/text"
)

// A narrow pane shortens addresses to a few digits; a wide one adds offsets.
const narrowCode, wideCode, shortAddress = 60, 72, 6

// Disassembly shows the instructions around the pc, under the source lines that they come from.
type Disassembly struct {
	list
	wants       snapshot.CodeWants
	snapshot    *snapshot.Snapshot
	rows        []codeRow
	breakpoints []session.Breakpoint
}

// codeRow is an instruction, or the heading above one.
type codeRow struct {
	session.Instruction
	heading bool
}

// Wants says what the next snapshot should disassemble.
func (p *Disassembly) Wants() snapshot.CodeWants { return p.wants }

// Follow returns to the thread's pc, or to the selected frame's.
func (p *Disassembly) Follow(frame bool) { p.wants.Around, p.wants.AtFrame = 0, frame }

// Visit shows the code at an address.
func (p *Disassembly) Visit(address session.Addr) {
	p.wants.Around = address
	if i := p.find(address, false); i >= 0 {
		p.jump(i)
	}
}

// SetSyntax chooses AT&T's syntax or Intel's.
func (p *Disassembly) SetSyntax(att bool) { p.wants.ATT = att }

// SetBreakpoints gives the breakpoints to mark.
func (p *Disassembly) SetBreakpoints(all []session.Breakpoint) { p.breakpoints = all }

// BreakpointHere returns the id of a breakpoint on the selected instruction, or 0.
func (p *Disassembly) BreakpointHere() int {
	r, _ := selected(&p.list, p.rows)
	return p.breakpointAt(r.PC)
}

func (p *Disassembly) breakpointAt(pc session.Addr) int {
	return findBreakpoint(p.breakpoints, func(l session.Location) bool { return l.PC == uint64(pc) })
}

// Show takes a snapshot's code, and keeps the same instructions on the same lines of the screen if it can.
func (p *Disassembly) Show(s *snapshot.Snapshot) {
	old, had := selected(&p.list, p.rows)
	offset, previous := p.cursor-p.top, p.snapshot
	p.snapshot, p.rows = s, nil
	var last session.Instruction
	for _, in := range s.Code.Instructions {
		if s.Code.Sources[in.File].Has(in.Line) && (in.File != last.File || in.Line != last.Line) || in.Symbol != last.Symbol && in.Offset == 0 {
			p.rows = append(p.rows, codeRow{in, true})
		}
		p.rows, last = append(p.rows, codeRow{in, false}), in
	}
	p.length = len(p.rows)
	kept := p.find(old.PC, old.heading)
	p.top = kept - offset
	if !had || kept < 0 {
		p.top = -p.height
	} else if p.wants.Around != 0 || previous.Code.Focus == s.Code.Focus {
		p.moveTo(kept)
		return
	}
	p.jump(p.find(s.Code.Focus, false))
}

func (p *Disassembly) find(pc session.Addr, heading bool) int {
	return slices.IndexFunc(p.rows, func(r codeRow) bool { return r.PC == pc && r.heading == heading })
}

func (p *Disassembly) View(focused bool) []text.Line {
	switch {
	case p.snapshot == nil:
		return message(p.width, themes.Faint, waiting)
	case p.snapshot.Code.Err != nil:
		return message(p.width, themes.Error, p.snapshot.Code.Err.Error())
	case len(p.rows) == 0:
		return message(p.width, themes.Error, fmt.Sprintf("There is no code at %#x.", uint64(p.snapshot.Code.Focus)))
	}
	chosen, _ := selected(&p.list, p.rows)
	return p.draw(focused, func(i int) row {
		r := p.rows[i]
		if r.heading {
			return row{gutter: text.Line(nil).Space(3), body: p.heading(r.Instruction)}
		}
		gutter := mark(p.breakpointAt(r.PC) != 0, themes.Breakpoint, markBreakpoint).Join(p.arrow(r.PC, chosen.Target))
		address, in := fmt.Sprintf("%x", uint64(r.PC)), r.Instruction
		if p.width < narrowCode {
			in.Text = strings.Replace(in.Text, " ptr ", " ", 2)
			if len(address) > shortAddress {
				address = "…" + address[len(address)-shortAddress+1:]
			}
		}
		gutter = gutter.Add(themes.Address, " "+address+" ")
		if r.Symbol != "" && p.width >= wideCode {
			gutter = gutter.Addf(themes.Faint, "+%-#5x ", r.Offset)
		}
		return row{gutter, instruction(in), r.PC == p.snapshot.State.PC}
	})
}

func (p *Disassembly) arrow(pc, target session.Addr) text.Line {
	state := p.snapshot.State
	switch pc {
	case state.PC:
		return text.New(themes.Cursor, markNow)
	case session.Addr(state.Frame.PC):
		return text.New(themes.Cursor, markNear)
	}
	return mark(pc == target, themes.Accent, "→")
}

func (p *Disassembly) heading(in session.Instruction) text.Line {
	var line text.Line
	if in.Offset == 0 && in.Symbol != "" {
		line = line.AddName(themes.Function, in.Symbol).Add(themes.Function, ": ")
	}
	if source := p.snapshot.Code.Sources[in.File]; source.Has(in.Line) {
		return line.Addf(themes.Comment, "%d  %s", in.Line, strings.TrimSpace(source.Text.Line(in.Line-1).String()))
	}
	return line.Add(themes.Comment, fileLine(in.File, in.Line))
}

func instruction(in session.Instruction) text.Line {
	mnemonic, operands, _ := strings.Cut(in.Text, " ")
	line := text.New(themes.Keyword, mnemonic).Pad(6).Space(1)
	operands, remark, _ := strings.Cut(withoutNamedAddress(operands), "#")
	operands = strings.TrimSpace(operands)
	switch {
	case in.Target == 0 && remark != "":
		return line.Add(themes.Text, operands).Space(1).AddName(themes.Function, remark)
	case in.Target == 0:
		return line.Add(themes.Text, operands)
	case strings.HasPrefix(mnemonic, "call"):
		return line.AddName(themes.Function, operands)
	case in.Target <= in.PC:
		return line.Add(themes.Accent, "↑ ").AddName(themes.Function, operands)
	}
	return line.Add(themes.Accent, "↓ ").AddName(themes.Function, operands)
}

// withoutNamedAddress shortens "0x401020 <main+0x10>" to the name, which would otherwise be cut off.
func withoutNamedAddress(operands string) string {
	head, name, named := strings.Cut(operands, " <")
	if start := strings.LastIndexByte(head, ' ') + 1; named && strings.HasPrefix(head[start:], "0x") {
		return head[:start] + strings.TrimSuffix(name, ">")
	}
	return operands
}

func (p *Disassembly) Caption(focused bool) (title, footer text.Line) {
	r, _ := selected(&p.list, p.rows)
	if focused && !r.heading && len(r.Bytes) > 0 {
		footer = footer.Addf(themes.Faint, "% x", r.Bytes)
	}
	if r.File != "" && !p.snapshot.Code.Sources[r.File].Has(r.Line) {
		footer = footer.Space(min(len(footer), 1)*2).Add(themes.Faint, fileLine(r.File, r.Line))
	}
	if r.Symbol != "" {
		title = title.AddName(themes.Text, r.Symbol).Addf(themes.Faint, "+%#x", r.Offset)
	}
	return title, footer
}

func (p *Disassembly) Act(a action.Action) Request {
	r, ok := selected(&p.list, p.rows)
	switch {
	case !ok:
	case a == action.Enter && r.Target != 0 && !r.heading:
		p.Visit(r.Target)
		if p.find(r.Target, false) < 0 {
			p.cursor = len(p.rows) // nothing is selected until the target's code comes
		}
		return Refresh{}
	case a == action.Enter:
		return RunTo{p.Selection().Location}
	case p.move(a) && (p.cursor < p.height || p.cursor >= p.length-p.height):
		p.wants.Around = p.rows[p.cursor].PC
		return Refresh{}
	}
	return nil
}

func (p *Disassembly) Selection() Selection {
	r, ok := selected(&p.list, p.rows)
	if !ok {
		return Selection{}
	}
	address := fmt.Sprintf("%#x", uint64(r.PC))
	return Selection{Location: "*" + address, Address: address, Text: address + " " + r.Text}
}

func (p *Disassembly) Hints() []Hint {
	return []Hint{
		{Action: action.StepI}, {Action: action.Break}, {action.Enter, "follow or run to"}, {action.Syntax, "Intel/AT&T"},
	}
}
