// Package waits says who waits for what at one moment, who holds it, and where it was taken.
//
// It first reads each live process: a thread's system call, or a goroutine's stack, tells what it waits for. It then
// searches back through the writes to each lock for the one that took it, so a lock need not keep an owner. What cannot be
// read from the replay is left unknown.
package waits

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/cursor"
	"github.com/ttd/ttd/session/internal/inspect"
)

// Who is a goroutine if Goroutine is set, else a thread if TID is, else a whole process.
type Who struct {
	PID, TID  engine.TID
	Goroutine int64
}

func (w Who) String() string {
	switch {
	case w.Goroutine != 0:
		return fmt.Sprintf("goroutine %d", w.Goroutine)
	case w.TID != 0:
		return fmt.Sprintf("thread %d", w.TID)
	}
	return fmt.Sprintf("process %d", w.PID)
}

// IsProcess reports whether it is a whole process.
func (w Who) IsProcess() bool { return w.TID == 0 && w.Goroutine == 0 }

// Focus returns the innermost own frame of a thread or goroutine that is alive at a moment.
func (w Who) Focus(m inspect.Moment) (focus inspect.Focus, err error) {
	switch {
	case w.Goroutine != 0:
		focus, err = m.GoroutineFocus(w.Goroutine)
	case w.TID != 0:
		focus, err = m.ThreadFocus(w.TID)
	}
	focus.Choice = inspect.ByOwnCode
	return focus, err
}

// Kind is the kind of thing that is waited for.
type Kind string

// The kinds.
const (
	Mutex     Kind = "mutex"
	ReadLock  Kind = "read-lock"
	WriteLock Kind = "write-lock"
	Condition Kind = "condition"
	Semaphore Kind = "semaphore"
	Join      Kind = "join"
	Send      Kind = "send"
	Receive   Kind = "receive"
	Select    Kind = "select"
	WaitGroup Kind = "wait-group"
	Pipe      Kind = "pipe"
	Child     Kind = "child"
	Sleep     Kind = "sleep"
	Other     Kind = "other"
)

// IsLock reports whether someone must have taken the thing.
func (k Kind) IsLock() bool { return k == Mutex || k == ReadLock || k == WriteLock }

// Wait is one blocked thread or goroutine.
type Wait struct {
	Who
	Site  inspect.Site
	Kind  Kind
	On    string      // "mutex journal", fit to show
	Addr  engine.Addr // of the lock or channel, or 0
	Count engine.Addr // of the 32 bits in which a wait group counts, or 0
	Timed bool        // it gives up by itself in the end
	// Holders are those that it is known to wait for. Any one of them could end the wait if AnyOf is set, and otherwise
	// all must let go.
	Holders []Holder
	AnyOf   bool

	own  bool  // the program's own code is on its stack
	lock *lock // how to find the holders, if they are in the lock's history
}

// Holder has what another waits for: a lock, or the other end of a pipe. It may also be the thread or child that is to end.
type Holder struct {
	Who
	Taken  *inspect.Site // nil if unknown, and for all but locks
	Ended  bool          // without letting go
	Forked bool          // the lock is a copy, made by fork while this thread of the parent held it
}

// Report is all the waits of one moment.
type Report struct {
	Position engine.Position
	// Waits begins with the members of the cycles, in their order. Other waits for locks come next.
	Waits []Wait
	// Cycles are the deadlocks, as indices into Waits. Each member waits for the next, and the last for the first.
	Cycles [][]int
	Busy   []Who  // those that are not blocked, and are in the program's own code
	Note   string // what was left out, if anything
}

// Limits on the work for one report.
const (
	maxProcesses = 64
	maxLocks     = 256
)

// Find reports on every process that is alive at the replay's position. It leaves the replay anywhere.
func Find(ctx context.Context, r *cursor.Replay) (Report, error) {
	s, err := newSurvey(ctx, r)
	if err != nil {
		return Report{}, err
	}
	report := Report{Position: s.here}
	if len(s.processes) > maxProcesses {
		report.Note = fmt.Sprintf("only %d of the %d live processes were read", maxProcesses, len(s.processes))
	}
	for _, p := range s.processes[:min(len(s.processes), maxProcesses)] {
		found, err := s.read(ctx, p)
		if err != nil {
			return Report{}, err
		}
		report.Waits = append(report.Waits, found...)
	}
	complete, err := s.findHolders(ctx, report.Waits)
	if err != nil {
		return Report{}, err
	}
	if !complete {
		report.Note = fmt.Sprintf("holders were looked for in only the first %d locks", maxLocks)
	}
	report.Busy = s.busy
	report.arrange(findCycles(report.Waits, s.members))
	return report, nil
}

// Suspect picks from the replay's process whom to show for a hang: one that still runs the program's own code, else the
// likeliest of those that wait. It searches nothing, and the replay stays.
func Suspect(ctx context.Context, r *cursor.Replay) (who Who, found bool, err error) {
	s, err := newSurvey(ctx, r)
	if err != nil {
		return Who{}, false, err
	}
	s.maxNames = 0
	waits, err := s.read(ctx, s.processes[0])
	switch {
	case len(s.busy) > 0:
		return s.busy[0], true, err
	case len(waits) == 0:
		return Who{}, false, err
	}
	return slices.MaxFunc(waits, func(a, b Wait) int { return a.interest() - b.interest() }).Who, true, nil
}

// arrange puts the waits in order of interest.
func (r *Report) arrange(cycles [][]int) {
	var waits []Wait
	placed := make([]bool, len(r.Waits))
	for _, cycle := range cycles {
		var members []int
		for _, n := range cycle {
			members = append(members, len(waits))
			waits, placed[n] = append(waits, r.Waits[n]), true
		}
		r.Cycles = append(r.Cycles, members)
	}
	inCycles := len(waits)
	for n, w := range r.Waits {
		if !placed[n] {
			waits = append(waits, w)
		}
	}
	slices.SortStableFunc(waits[inCycles:], func(a, b Wait) int {
		return cmp.Or(b.interest()-a.interest(), cmp.Compare(a.PID, b.PID), cmp.Compare(a.Site.Own.PC, b.Site.Own.PC))
	})
	r.Waits = waits
}

// interest is higher for the waits that are likelier to be the cause of a hang.
func (w Wait) interest() int {
	switch {
	case w.Kind.IsLock():
		return 4
	case !w.own:
		return 0
	case w.Timed || w.Kind == Other:
		return 1
	case w.Kind == Join || w.Kind == Child || w.Kind == WaitGroup:
		return 2
	}
	return 3
}

// InCycle reports whether wait n is part of a deadlock.
func (r Report) InCycle(n int) bool {
	return slices.ContainsFunc(r.Cycles, func(cycle []int) bool { return slices.Contains(cycle, n) })
}

// Obstacle is one of a wait's holders in words, which leave out a place where the lock is known to have been taken.
type Obstacle struct {
	Holder
	Text string // "held by thread 7", or "holder unknown"
}

// Obstacles describes the holders of a lock or a pipe. Other waits name theirs in On.
func (w Wait) Obstacles() (all []Obstacle) {
	if !w.Kind.IsLock() && w.Kind != Pipe {
		return nil
	}
	if len(w.Holders) == 0 {
		return []Obstacle{{Text: "holder unknown"}}
	}
	for _, h := range w.Holders {
		all = append(all, Obstacle{h, h.describe(w)})
	}
	return all
}

func (h Holder) describe(w Wait) string {
	text := "held by " + h.Who.String()
	switch {
	case h.Forked:
		text += " of the parent at the fork"
	case h.Ended:
		text += ", which has ended"
	case h.Who == w.Who || h.Who == Who{PID: w.PID}:
		text += " itself"
	}
	if w.Kind == Pipe {
		return "other end " + text
	}
	if h.Taken == nil {
		text += ", taken at an unknown place"
	}
	return text
}
