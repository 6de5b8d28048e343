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
	Exec  engine.ImageID   // the address means nothing in images that do not descend from this one
	Stack *symbols.GoStack // the goroutine's stack that held Span, if one did
	value *symbols.Value
	view  engine.View // where value follows pointers

	firstBit, width uint64 // of a bitfield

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
	p := &Place{view: m.View()}
	stack, err := Moment{m.Recording, m.Programs, func() engine.View { return p.view }}.Stack(focus)
	if err != nil {
		return nil, err
	}
	*p = *m.NamedIn(text, stack, focus.Frame)
	frame := stack.Frame(focus.Frame)
	if p.value, err = frame.Place(expression); err != nil {
		return nil, stack.explain(err)
	}
	address, size, ok := p.value.Address()
	if !ok || size == 0 {
		return nil, fmt.Errorf("%s has no bytes in memory", text)
	}
	if address+size < address {
		return nil, fmt.Errorf("%s runs past the end of the address space", text)
	}
	p.Span = engine.Span{Addr: engine.Addr(address), Len: size}
	p.firstBit, p.width = p.value.Bits()
	if own := frame.GoStack(); own != nil && own.Contains(address) {
		p.Stack = own
	}
	return p, nil
}

// NamedIn returns a place in frame n that has no bytes.
func (m Moment) NamedIn(text string, k *Stack, n int) *Place {
	return &Place{
		Text: text, Exec: m.Recording.ExecOf(m.Position().Image).ID, view: m.View(),
		program: k.Program, pc: k.PCOf(n), frame: k.Frame(n).ID(), function: k.Frame(n).Function,
	}
}

// MadeIn reports whether a frame is the one in which the place was evaluated.
func (p *Place) MadeIn(f *symbols.Frame) bool { return f.Function == p.function && f.ID() == p.frame }

// IsBitField reports whether the place shares its bytes with others.
func (p *Place) IsBitField() bool { return p.width > 0 }

// IsSpared reports whether a write to a bitfield's bytes has changed only its neighbours.
func (p *Place) IsSpared(hit engine.Hit) bool {
	if !p.IsBitField() || uint64(len(hit.Old)) != p.Span.Len || len(hit.New) != len(hit.Old) {
		return false
	}
	for bit := p.firstBit; bit < p.firstBit+p.width; bit++ {
		if (hit.Old[bit/8]^hit.New[bit/8])>>(bit%8)&1 != 0 {
			return false
		}
	}
	return true
}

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
	At        At           // just before it
	Place     string       // as the user named it
	Span      engine.Span  // empty for a variable that has no fixed address
	Old, New  string       // as print shows them
	Syscall   string       // the system call that wrote, if one did
	Event     string       // the kind of event that wrote, if no instruction did
	Own       Frame        // as in a Site
	Goroutine int64        // that wrote, or 0
	Holder    engine.Place // where the new value is afterwards; zero if only the debug information has it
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
	var thread symbols.Thread = stoppedThread{m.View, hit.TID}
	if m.Position() != hit.At && !hit.ByEvent {
		thread = beforeStore{stoppedThread{m.View, hit.TID}, hit.At.PC}
	}
	w := m.WriteBy(&Stack{Program: m.Program(), Thread: thread, calls: m.Program().Stack(thread)}, hit)
	w.Place, w.Old, w.New = spelling.Escape(p.Text), p.format(m.View(), hit.Old), p.format(m.View(), hit.New)
	w.Span, _ = p.SpanAt(m.View())
	w.Holder.Memory = w.Span
	return w
}

// WriteBy says who made a write, whose stack is k.
func (m Moment) WriteBy(k *Stack, hit engine.Hit) *Write {
	w := &Write{
		At:  m.At(hit.At, hit.TID, m.Program().LocationAt(uint64(hit.At.PC))),
		Own: k.Describe(max(k.OwnFrame(0), 0)), Goroutine: k.Goroutine(),
	}
	if hit.ByEvent {
		w.Event, w.Syscall = m.writerEvent(hit.At.Event)
	}
	return w
}

// beforeStore shows a thread that has just made the store at pc as it was before, as far as unwinding needs.
type beforeStore struct {
	stoppedThread
	pc engine.Addr
}

func (t beforeStore) Registers() (symbols.Registers, error) {
	regs, err := t.stoppedThread.Registers()
	regs.RIP = uint64(t.pc)
	code := make([]byte, maxInstruction)
	n, _ := t.view().ReadMemory(t.pc, code)                                        // it has just run
	if general, _, _ := engine.MayWrite(code[:n]); general&(1<<symbols.RSP) != 0 { // a push or a call
		regs.General[symbols.RSP] += 8
	}
	return regs, err
}

// writerEvent names an event that wrote memory.
func (m Moment) writerEvent(n engine.EventNumber) (kind, syscall string) {
	event, err := m.Recording.File.Event(n)
	if err != nil {
		return "recorded", ""
	}
	if _, ok := event.Syscall(); ok || event.Kind == engine.SyscallEvent {
		syscall = event.Name()
	}
	return string(event.Kind), syscall
}
