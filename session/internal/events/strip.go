package events

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/ttd/ttd/engine"
)

// Lane shows when a thread is running, or when a process is alive.
type Lane struct {
	ID     engine.TID
	Active []bool // for each column
}

// Strip is a part of a timeline, cut into columns.
type Strip struct {
	Threads   []Lane // of this process, oldest first
	Processes []Lane // the others that are alive in this part
	Density   []int  // events in each column
	Signals   []bool
	Output    []bool
	Times     []time.Duration // at which each column begins
	Waits     []Wait          // the longest first
}

// Strip sums up the axis between two fractions. When zoomed far in it reads a few events.
func (t *Timeline) Strip(ctx context.Context, from, to float64, columns int) (Strip, error) {
	if columns <= 0 || !(from < to) {
		return Strip{}, errors.New("a strip of the timeline needs some width")
	}
	return WhileOpen(ctx, t.recording, func(ctx context.Context) (Strip, error) {
		p := newPainter(t, from, to, columns)
		previous := 0.0
		for i := max(t.blockAt(from)-1, 0); i < len(t.blocks) && previous <= to; i++ {
			b := &t.blocks[i]
			if i > 0 {
				previous = t.Fraction(t.blocks[i-1].last)
			}
			if err := p.block(ctx, b, previous); err != nil {
				return Strip{}, err
			}
		}
		p.processes()
		p.times()
		return p.Strip, nil
	})
}

type painter struct {
	Strip
	*Timeline
	from, to float64
	lanes    map[engine.TID][]bool
}

func newPainter(t *Timeline, from, to float64, columns int) *painter {
	p := &painter{Timeline: t, from: from, to: to, lanes: map[engine.TID][]bool{}}
	p.Density, p.Signals, p.Output = make([]int, columns), make([]bool, columns), make([]bool, columns)
	for _, image := range t.Process.Images {
		for _, tid := range image.Threads {
			if p.lanes[tid] == nil {
				p.lanes[tid] = make([]bool, columns)
				p.Threads = append(p.Threads, Lane{tid, p.lanes[tid]})
			}
		}
	}
	return p
}

// column may be one past either end.
func (p *painter) column(x float64) int {
	columns := float64(len(p.Density))
	if x == p.to {
		return len(p.Density) - 1
	}
	return int(min(max(math.Floor((x-p.from)/(p.to-p.from)*columns), -1), columns))
}

func (p *painter) fill(lane []bool, from, to float64) (shows bool) {
	for c := max(p.column(from), 0); c <= min(p.column(to), len(lane)-1); c++ {
		lane[c], shows = true, true
	}
	return shows
}

// block paints a block that starts at previous: as a whole if it is narrower than a column, else event by event.
func (p *painter) block(ctx context.Context, b *block, previous float64) error {
	end := p.Fraction(b.last)
	if b.count == 1 || end-previous < (p.to-p.from)/float64(len(p.Density)) {
		p.paint(b, previous, end)
		return nil
	}
	for event, err := range p.eventsFrom(ctx, b.first.Event) {
		if err != nil || event.Position.Event > b.last.Event {
			return err
		}
		previous = p.event(event, previous)
	}
	return nil
}

func (p *painter) event(event engine.Event, previous float64) float64 {
	var b block
	b.add(event)
	end := p.Fraction(event.Position)
	p.paint(&b, previous, end)
	return end
}

// paint relies on this: the thread that meets an event has been running since the event before.
func (p *painter) paint(b *block, start, end float64) {
	for _, tid := range b.threads {
		p.fill(p.lanes[tid], start, end)
	}
	if c := p.column(end); c >= 0 && c < len(p.Density) {
		p.Density[c] += int(b.count)
		p.Signals[c], p.Output[c] = p.Signals[c] || b.signal, p.Output[c] || b.output
	}
}

func (p *painter) processes() {
	first, last := p.Process.First(), p.Process.Last()
	for _, other := range p.recording.Processes {
		start, end := other.First().Start, other.Last().End
		if other.First().ID == first.ID || end.Event < first.Start.Event || start.Event > last.End.Event {
			continue
		}
		if lane := make([]bool, len(p.Density)); p.fill(lane, p.Fraction(start), p.Fraction(end)) {
			p.Processes = append(p.Processes, Lane{other.PID, lane})
		}
	}
}
