package inspect

import (
	"fmt"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/symbols"
	"github.com/ttd/ttd/symbols/spelling"
)

// Place is a range of bytes, and the type that an expression gave them.
type Place struct {
	Text  string
	Span  engine.Span
	Exec  engine.ImageID // the address means nothing in images that do not descend from this one
	value *symbols.Value
	view  engine.View // where value follows pointers

	// The frame in which the expression was evaluated.
	program  *symbols.Program
	pc       uint64
	frame    symbols.FrameID
	function string
}

// Place evaluates a place in a frame.
func (m Moment) Place(text string, focus Focus) (*Place, error) {
	expression, err := symbols.Parse(text)
	if err != nil {
		return nil, err
	}
	p := &Place{Text: text, Exec: m.Recording.ExecOf(m.Position().Image).ID, view: m.View()}
	stack, err := Moment{m.Recording, m.Programs, func() engine.View { return p.view }}.Stack(focus)
	if err != nil {
		return nil, err
	}
	frame := stack.Frame(focus.Frame)
	if p.value, err = frame.Place(expression); err != nil {
		return nil, err
	}
	address, size, ok := p.value.Address()
	if !ok || size == 0 {
		return nil, fmt.Errorf("%s has no bytes in memory", text)
	}
	if address+size < address {
		return nil, fmt.Errorf("%s runs past the end of the address space", text)
	}
	p.Span = engine.Span{Addr: engine.Addr(address), Len: size}
	p.program, p.pc, p.frame, p.function = stack.Program, stack.PCOf(focus.Frame), frame.ID(), frame.Function
	return p, nil
}

// MadeIn reports whether a frame is the one in which the place was evaluated.
func (p *Place) MadeIn(f *symbols.Frame) bool { return f.Function == p.function && f.ID() == p.frame }

func (p *Place) format(view engine.View, data []byte) string {
	switch {
	case p.Span.Len > maxValue:
		return "…"
	case uint64(len(data)) != p.Span.Len:
		return "<not mapped>"
	case p.value == nil:
		return fmt.Sprintf("%x", data)
	}
	p.view = view
	return p.value.Format(data)
}

// maxValue is the largest place whose contents the engine reports.
const maxValue = 1 << 20

// Write is one write to watched bytes.
type Write struct {
	At       At     // just before it
	Place    string // as the user named it
	Span     engine.Span
	Old, New string // as print shows them
	Syscall  string // the system call that wrote, if one did
	Event    string // the kind of event that wrote, if no instruction did
}

// Change describes the write without its place.
func (w Write) Change() string {
	text := w.Old + " → " + w.New
	switch {
	case w.Syscall != "":
		text += " by " + w.Syscall + "()"
	case w.Event != "":
		text += " by a " + w.Event + " event"
	}
	return text
}

// DescribeWrite needs a moment just before or after the write.
func (m Moment) DescribeWrite(p *Place, hit engine.Hit) *Write {
	w := &Write{
		At: m.At(hit.At, hit.TID, m.Program().LocationAt(uint64(hit.At.PC))), Place: spelling.Escape(p.Text), Span: p.Span,
		Old: p.format(m.View(), hit.Old), New: p.format(m.View(), hit.New),
	}
	if hit.ByEvent {
		w.Event, w.Syscall = m.writerEvent(hit.At.Event)
	}
	return w
}

// writerEvent names an event that wrote memory.
func (m Moment) writerEvent(n engine.EventNumber) (kind, syscall string) {
	event, err := m.Recording.File.Event(n)
	if err != nil {
		return "recorded", ""
	}
	if _, ok := event.Syscall(); ok {
		syscall = event.Name()
	}
	return string(event.Kind), syscall
}
