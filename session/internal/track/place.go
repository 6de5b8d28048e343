package track

import (
	"context"
	"slices"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/symbols"
	"github.com/ttd/ttd/symbols/spelling"
)

// Place is anything whose writes can be found. If it is a Variable, it has no Span.
type Place struct {
	*inspect.Place
	Variable *Variable
	slot     *frameSlot // if it is a local in memory
}

// NewPlace evaluates a place in a frame.
func NewPlace(m inspect.Moment, text string, focus inspect.Focus) (*Place, error) {
	expression, err := symbols.Parse(text)
	if err != nil {
		return nil, err
	}
	k, err := m.Stack(focus)
	if err != nil {
		return nil, err
	}
	if roaming := k.Frame(focus.Frame).Roaming(expression); roaming != nil {
		v, err := newVariable(m, k, focus.Frame, text, roaming)
		return &Place{Place: m.NamedIn(text, k, focus.Frame), Variable: v}, err
	}
	memory, err := m.Place(text, focus)
	if err != nil {
		return nil, err
	}
	p := &Place{Place: memory}
	if k.Frame(focus.Frame).HasLocal(expression) {
		p.slot = newFrameSlot(m, k, focus.Frame, memory.Span)
	}
	return p, nil
}

// Caveat says what the place's history leaves out, if it is asked for at a moment.
func (p *Place) Caveat(m inspect.Moment) string {
	switch {
	case p.Variable != nil:
		return p.Variable.Caveat()
	case p.slot.isLive(m):
		return spelling.Escape("in this call of " + p.slot.call.Function())
	}
	return ""
}

// SeekWrite takes the replay to just before the nearest write. If there is none, that is nil, and it goes to the
// image's edge; for a Variable it stays.
func (p *Place) SeekWrite(ctx context.Context, r Replay, direction engine.Direction) (*inspect.Write, error) {
	if p.Variable != nil {
		from := r.Position()
		found, err := p.Variable.Nearest(ctx, r, Query{Direction: direction, From: from, SkipWrite: true})
		if err != nil {
			return nil, err
		} else if found == nil {
			return nil, r.Engine.Seek(ctx, from)
		}
		return &found.Write, r.Engine.Seek(ctx, found.At.Position)
	}
	for skip := direction == engine.Forward; ; skip = false {
		hit, err := r.Engine.Run(ctx, engine.RunOptions{
			Direction: direction, SkipWrite: skip, AfterWrite: true,
			Probes: engine.Probes{Watches: p.Watches(r.View(), engine.Watch{ID: 1})},
		})
		if err != nil || hit.Cause != engine.AtWrite {
			return nil, err
		}
		if hit.ID != inspect.StackMoved && !r.MovesStack(hit) {
			err := r.Engine.Seek(ctx, hit.At)
			return r.DescribeWrite(p.Place, hit), err
		}
	}
}

// History gives each about limit of the writes, roughly nearest the replay's position first, and counts them all.
// Those to a Variable are not all counted if they are more. It may move the replay.
func (p *Place) History(ctx context.Context, r Replay, limit int, each func(inspect.Write)) (count uint64, more bool, err error) {
	if p.Variable != nil {
		more, err = p.Variable.History(ctx, r, limit, func(w inspect.Write) {
			count++
			each(w)
		})
		return count, more, err
	}
	watches, err := p.watchesOfAllTimes(ctx, r)
	if err != nil {
		return 0, false, err
	}
	var edges *engine.Probes
	if p.slot.isLive(r.Moment) {
		edges = p.slot.edges(r.Moment, watches)
	}
	var moves uint64
	count, err = r.Engine.ScanBetween(ctx, engine.Probes{Watches: watches}, edges, limit, func(view engine.View, hit engine.Hit) {
		if m := r.In(view); m.MovesStack(hit) {
			moves++
		} else {
			each(*m.DescribeWrite(p.Place, hit))
		}
	})
	return count - moves, false, err
}

// watchesOfAllTimes returns a watch for each address that the place ever has, which holds only while it has that.
func (p *Place) watchesOfAllTimes(ctx context.Context, r Replay) ([]engine.Watch, error) {
	if p.Stack == nil {
		return []engine.Watch{{ID: 1, Span: p.Span}}, nil
	}
	var watches []engine.Watch
	add := func(view engine.View, _ engine.Hit) {
		span, ok := p.SpanAt(view)
		if !ok || slices.ContainsFunc(watches, func(w engine.Watch) bool { return w.Span == span }) {
			return
		}
		stack, _ := inspect.GoStackNow(view, p.Stack)
		watches = append(watches, engine.Watch{ID: 1, Span: span, Condition: engine.Condition{When: []engine.Comparison{
			inspect.WordIs(p.Stack.GoroutineAt, engine.Equal, uint64(p.Stack.Goroutine)),
			inspect.WordIs(p.Stack.EndAt, engine.Equal, stack.End),
			inspect.WordIs(p.Stack.StartAt, engine.LessOrEqual, uint64(span.Addr)),
		}}})
	}
	add(r.View(), engine.Hit{})
	moves := inspect.WatchGoStack(p.Stack)
	for i := range moves {
		moves[i].When = []engine.Comparison{inspect.WordIs(p.Stack.GoroutineAt, engine.Equal, uint64(p.Stack.Goroutine))}
	}
	_, err := r.Engine.Scan(ctx, engine.Probes{Watches: moves}, inspect.MaxListed, add)
	return watches, err
}
