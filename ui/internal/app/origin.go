package app

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/ui/internal/layout"
	"github.com/ttd/ttd/ui/internal/pane"
	"github.com/ttd/ttd/ui/internal/work"
)

// findOrigin explains a place, else the selection, else the value about to be written or the bad address of a fault.
func (m *Model) findOrigin(place string) {
	if !m.sameBytes {
		place = cmp.Or(place, m.focused().Selection().Value)
	}
	if place == "" && !m.sameBytes && !aboutToStore(m.state) && !atFault(m.state) {
		m.askPlace("origin of: ", m.findOrigin)
		return
	}
	m.submit(work.Slow, "Following the value back", func(ctx context.Context) (func(), error) {
		subject, chain, err := m.traveller.origin(ctx, place)
		links := m.traveller.withSource(chain)
		return func() {
			m.panes.origin.Set(subject, links)
			m.focus(layout.Origin)
		}, err
	}, nil)
}

func atFault(state session.State) bool { return state.Signal != nil && state.Signal.Fault }

func aboutToStore(state session.State) bool {
	w := state.Write
	return w != nil && w.Event == "" && w.At.Position == state.Position && w.At.TID == state.TID
}

func (t *traveller) origin(ctx context.Context, place string) (subject string, chain []session.Link, err error) {
	here := t.session.State()
	switch {
	case place != "":
		chain, err = t.session.Origin(ctx, place)
		return place, chain, err
	case atFault(here):
		chain, err = t.session.Origin(ctx, "")
		return "the bad address", chain, err
	case !aboutToStore(here):
		return "", nil, errors.New("name a place: no instruction is about to write here")
	}
	// The cursor is just before the write, where the bytes still hold the old value. The new one is what matters.
	if _, err = t.session.Move(ctx, session.StepInstruction, session.Forward, 1); err != nil {
		return "", nil, err
	}
	chain, err = t.session.Origin(ctx, pane.SpanPlace(here.Write.Span))
	_, back := t.session.Restore(context.WithoutCancel(ctx), here)
	return "the new " + here.Write.Place, chain, cmp.Or(back, err)
}

func (t *traveller) withSource(chain []session.Link) []pane.Link {
	links := make([]pane.Link, len(chain))
	for i, link := range chain {
		links[i].Link = link
		if source := t.camera.Source(link.At.File); source.Has(link.At.Line) {
			line := source.Text.Line(link.At.Line - 1)
			indent := len(line.String()) - len(strings.TrimLeft(line.String(), " "))
			links[i].Source = line.Cut(indent, line.Width())
		}
	}
	return links
}
