package session

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/symbols"
)

// place is a range of bytes, and the type that an expression gave them.
type place struct {
	text  string
	span  Span
	exec  ImageID // the address means nothing in images that do not descend from this one
	value *symbols.Value
	view  engine.View // where value follows pointers

	// The frame in which the expression was evaluated.
	program  *symbols.Program
	pc       uint64
	frame    symbols.FrameID
	function string
}

// newPlace evaluates a place in the selected frame.
func (s *Session) newPlace(text string) (*place, error) {
	expression, err := symbols.Parse(text)
	if err != nil {
		return nil, err
	}
	state := s.State()
	p := &place{text: text, exec: s.execOf(state.Position.Image).ID, view: s.replay.View()}
	k, err := s.stackOf(func() engine.View { return p.view }, state.focus)
	if err != nil {
		return nil, err
	}
	frame := k.frame(state.focus.frame)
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
	p.span = Span{Addr: Addr(address), Len: size}
	p.program, p.pc, p.frame, p.function = k.program, k.pcOf(state.focus.frame), frame.ID(), frame.Function
	return p, nil
}

func (p *place) madeIn(f *symbols.Frame) bool { return f.Function == p.function && f.ID() == p.frame }

func (p *place) format(view engine.View, data []byte) string {
	switch {
	case p.span.Len > maxValue:
		return "…"
	case uint64(len(data)) != p.span.Len:
		return "<not mapped>"
	case p.value == nil:
		return fmt.Sprintf("%x", data)
	}
	p.view = view
	return p.value.Format(data)
}

// maxValue is the largest place whose contents the engine reports.
const maxValue = 1 << 20

// describeWrite needs a view just before or after the write.
func (s *Session) describeWrite(p *place, view engine.View, hit engine.Hit) *Write {
	w := &Write{
		At: s.atPosition(view, hit.At, hit.TID), Place: Escape(p.text), Span: p.span,
		Old: p.format(view, hit.Old), New: p.format(view, hit.New),
	}
	if hit.ByEvent {
		w.Event, w.Syscall = s.writerEvent(hit.At.Event)
	}
	return w
}

// writerEvent names an event that wrote memory.
func (s *Session) writerEvent(n EventNumber) (kind, syscall string) {
	event, err := s.recording.Event(n)
	if err != nil {
		return "recorded", ""
	}
	if event.Kind == engine.SyscallEvent || event.Kind == engine.ExitEvent && !strings.HasPrefix(event.Name(), "SIG") {
		syscall = event.Name()
	}
	return string(event.Kind), syscall
}

// SeekWrite moves to just before the nearest write to a place. An empty place means the same bytes as last time.
func (s *Session) SeekWrite(ctx context.Context, direction Direction, place string) (State, error) {
	return s.travel(ctx, func(ctx context.Context) (arrival, error) {
		p, err := s.placeOrLast(strings.TrimSpace(place))
		if err != nil {
			return arrival{}, err
		}
		hit, err := s.replay.Run(ctx, engine.RunOptions{
			Direction: direction, SkipWrite: direction == Forward,
			Probes: engine.Probes{Watches: []engine.Watch{{ID: 1, Span: p.span}}},
		})
		if err != nil {
			return arrival{}, err
		}
		s.lastPlace = p
		a := arrival{stop: stopOf[hit.Cause]}
		if hit.Cause == engine.AtWrite {
			a.write = s.describeWrite(p, s.replay.View(), hit)
		} else if direction == Forward {
			a.note = "no later write to " + p.text
		} else {
			a.note = "no earlier write to " + p.text
		}
		return a, nil
	})
}

func (s *Session) placeOrLast(text string) (*place, error) {
	switch {
	case text != "":
		return s.newPlace(text)
	case s.lastPlace == nil:
		return nil, errors.New("name a place: there is no earlier last-write or next-write to repeat")
	case s.lastPlace.exec != s.execOf(s.here().Image).ID:
		return nil, fmt.Errorf("name a place: %s was in another program's memory", s.lastPlace.text)
	}
	return s.lastPlace, nil
}
