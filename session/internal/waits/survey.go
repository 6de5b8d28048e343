package waits

import (
	"context"
	"slices"
	"time"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/cursor"
	"github.com/ttd/ttd/session/internal/events"
	"github.com/ttd/ttd/session/internal/inspect"
)

// survey is the work on one report.
type survey struct {
	*cursor.Replay
	here      engine.Position
	processes []process // those that are alive, the replay's first
	members   map[Who][]Who
	alive     map[Who]bool
	busy      []Who // those that are not blocked, and have the program's own code on their stacks
	names     map[naming]string
	maxNames  int // that are looked for among local variables
}

// process is a live process, and its moment that goes with the survey's.
type process struct {
	events.Process
	at engine.Position
}

func newSurvey(ctx context.Context, r *cursor.Replay) (*survey, error) {
	s := &survey{Replay: r, here: r.Position(), members: map[Who][]Who{}, alive: map[Who]bool{}, names: map[naming]string{}, maxNames: maxNamings}
	current := r.Recording.ProcessOf(s.here.Image)
	s.processes = []process{{current, s.here}}
	// A timeout ends all processes at one time, though the log has to put them in some order.
	timedOut := s.here == current.Last().End && r.Recording.Timeout(current) > 0
	for _, p := range r.Recording.Processes {
		switch {
		case p.First().ID == current.First().ID:
		case timedOut:
			if r.Recording.Timeout(p) > 0 {
				s.processes = append(s.processes, process{p, p.Last().End})
			}
		case p.First().Start.Event <= s.here.Event && (s.here.Event <= p.Last().End.Event || !p.Ended):
			at, err := r.Recording.NearestMoment(p.PID, s.here)
			if err != nil {
				return nil, err
			}
			s.processes = append(s.processes, process{p, at})
		}
	}
	return s, ctx.Err()
}

func (s *survey) process(pid engine.TID) (process, bool) {
	n := slices.IndexFunc(s.processes, func(p process) bool { return p.PID == pid })
	if n < 0 {
		return process{}, false
	}
	return s.processes[n], true
}

// processOfThread returns the live process that has or had a thread.
func (s *survey) processOfThread(tid engine.TID) (process, bool) {
	for _, p := range s.processes {
		if slices.Contains(s.Recording.Image(p.at.Image).Threads, tid) {
			return p, true
		}
	}
	return process{}, false
}

// read returns the waits of a process, without the holders that need a search.
func (s *survey) read(ctx context.Context, p process) ([]Wait, error) {
	if err := s.Seek(ctx, p.at); err != nil {
		return nil, err
	}
	calls, err := s.blockedCalls(p)
	if err != nil {
		return nil, err
	}
	goroutines, _ := s.GoroutineStacks() // if they cannot be read, the threads still can
	var waits []Wait
	add := func(who Who, stack *inspect.Stack, w Wait) {
		whole := Who{PID: p.PID}
		s.members[whole] = append(s.members[whole], who)
		w.own = stack.OwnFrame(0) >= 0
		if w.Kind != "" {
			w.Who, w.Site = who, s.SiteOf(stack)
			waits = append(waits, w)
		} else if w.own {
			s.busy = append(s.busy, who)
		}
	}
	for _, g := range goroutines {
		who := Who{PID: p.PID, Goroutine: g.ID}
		s.alive[who] = true
		if g.System && g.Stack.OwnFrame(0) < 0 {
			continue
		}
		b := blocked{survey: s, process: p, stack: g.Stack}
		w, err := b.goroutine(ctx, g, calls[engine.TID(g.Thread)])
		if err != nil {
			return nil, err
		}
		add(who, g.Stack, w)
	}
	for _, t := range s.View().Threads() {
		who := Who{PID: t.PID, TID: t.TID}
		s.alive[who] = true
		stack, _ := s.Stack(inspect.Focus{TID: t.TID}) // a thread's cannot fail
		if len(goroutines) > 0 && (stack.Program.GoroutineID(stack.Thread) != 0 || stack.OwnFrame(0) < 0) {
			continue // Go's runtime has it
		}
		b := blocked{survey: s, process: p, stack: stack}
		w, err := b.thread(ctx, t.TID, calls[t.TID])
		if err != nil {
			return nil, err
		}
		add(who, stack, w)
	}
	return waits, nil
}

// blockedCalls names the call that each thread of the replay's process is blocked in.
func (s *survey) blockedCalls(p process) (map[engine.TID]string, error) {
	calls, err := s.Recording.File.Waits(s.View())
	if err != nil {
		return nil, err
	}
	// A call is logged when it returns. A thread that stands before one is in it if it had begun by now, and took long.
	const long = time.Millisecond
	next, err := s.Recording.File.Event(p.at.Event)
	now, nowErr := s.Recording.File.Event(s.here.Event)
	if err == nil && nowErr == nil && next.Position == p.at && next.Duration() >= long && next.Time() <= now.Time() {
		calls[next.TID] = next.Name()
	}
	return calls, nil
}

// blocked is a thread or goroutine whose wait is being read. The replay is at its process's moment.
type blocked struct {
	*survey
	process process
	stack   *inspect.Stack
}

// word reads 32 bits, which are zero if they are not mapped.
func word(view engine.View, addr engine.Addr) uint32 {
	var data [4]byte
	_, _ = view.ReadMemory(addr, data[:])
	return wordOf(data[:])
}
