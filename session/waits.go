package session

import (
	"context"

	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/session/internal/waits"
)

// Party is a goroutine if Goroutine is set, else a thread if TID is, else a whole process.
type Party waits.Who

func (p Party) String() string { return waits.Who(p).String() }

// Sighting is where a party is at some moment.
type Sighting struct {
	Party Party
	At    At
	Own   Frame // the innermost in the program's own code, else frame 0
}

// Waiter is one blocked thread or goroutine.
type Waiter struct {
	Sighting
	On         string // "mutex journal"
	Deadlocked bool   // it is part of a cycle
	Obstacles  []Obstacle
}

// Obstacle says who has what a wait is for.
type Obstacle struct {
	Text  string    // "held by thread 7", or "holder unknown"
	Taken *Sighting // nil if unknown
}

// Waits is all the waits of one moment.
type Waits struct {
	Position Position
	Waits    []Waiter // those in cycles first
	Note     string   // what was left out, if anything
}

// Waits says who waits for what at the cursor, in every live process.
func (s *Session) Waits(ctx context.Context) (Waits, error) {
	report, err := s.analyst.Waits(ctx)
	return waitsOf(report), err
}

// Hang is Waits for a cursor at the failure, if that is a hang. Otherwise it has no waits, and seldom costs anything.
func (s *Session) Hang(ctx context.Context) (Waits, error) {
	report, err := s.analyst.Hang(ctx)
	return waitsOf(report), err
}

// SeekSighting moves to a sighting, and selects the party's own frame.
func (s *Session) SeekSighting(ctx context.Context, to Sighting) (State, error) {
	return moved(s.analyst.SeekWaiter(ctx, to.At.Position, waits.Who(to.Party)))
}

func sightingOf(who waits.Who, site inspect.Site) Sighting {
	return Sighting{Party(who), At(site.At), Frame(site.Own)}
}

func waitsOf(report waits.Report) Waits {
	out := Waits{Position: report.Position, Note: report.Note}
	for n, w := range report.Waits {
		out.Waits = append(out.Waits, Waiter{sightingOf(w.Who, w.Site), Escape(w.On), report.InCycle(n), convert(w.Obstacles(), obstacleOf)})
	}
	return out
}

func obstacleOf(o waits.Obstacle) Obstacle {
	out := Obstacle{Text: o.Text}
	if o.Taken != nil {
		out.Taken = new(sightingOf(o.Who, *o.Taken))
	}
	return out
}
