package events

import (
	"cmp"
	"slices"
	"time"

	"github.com/ttd/ttd/engine"
)

// Wait is a system call in which a thread was blocked for long.
type Wait struct {
	TID      engine.TID
	Name     string
	Duration time.Duration
	From, To int // the columns of a strip in which it began and ended; -1 or one past the last if out of view
}

// wait is such a call on a timeline. Only other threads' work lies between its two positions.
type wait struct {
	Wait
	from, to engine.Position
}

const (
	shortestWait = 10 * time.Millisecond
	maxWaits     = 4096
)

// departure is where and when a thread last gave up its turn.
type departure struct {
	at   engine.Position
	time time.Duration
}

// waitFinder keeps the longest calls of the events that it is given in order.
type waitFinder struct {
	left  map[engine.TID]departure
	waits []wait
}

func (f *waitFinder) add(event engine.Event) {
	if event.NextThread() != 0 {
		f.left[event.TID] = departure{event.Position, event.Time()}
	}
	took := event.Duration()
	if took < shortestWait {
		return
	}
	w := wait{Wait{TID: event.TID, Name: event.Name(), Duration: took}, event.Position, event.Position}
	if left, ok := f.left[event.TID]; ok && left.time >= event.Time() {
		w.from = left.at
	}
	f.waits = append(f.waits, w)
	if len(f.waits) == 2*maxWaits {
		f.waits = f.longest()
	}
}

func (f *waitFinder) longest() []wait {
	slices.SortStableFunc(f.waits, func(a, b wait) int { return cmp.Compare(b.Duration, a.Duration) })
	return f.waits[:min(len(f.waits), maxWaits)]
}

// times notes when each column begins, and the calls that took as long as a few columns do on average.
func (p *painter) times() {
	const noticeable = 50 // parts of the time in view
	columns := len(p.Density)
	for c := range columns {
		p.Times = append(p.Times, p.Estimate(p.from+(p.to-p.from)*float64(c)/float64(columns)).Time)
	}
	least := (p.Estimate(p.to).Time - p.Times[0]) / noticeable
	for _, w := range p.waits {
		if w.Duration < least {
			break
		}
		w.From, w.To = p.column(p.Fraction(w.from)), p.column(p.Fraction(w.to))
		if w.To >= 0 && w.From < columns {
			p.Waits = append(p.Waits, w.Wait)
		}
	}
}
