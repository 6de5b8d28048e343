package calls

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/cursor"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/session/internal/sweep"
	"github.com/ttd/ttd/symbols"
	"github.com/ttd/ttd/symbols/spelling"
)

// Of lists the calls of a function in the cursor's process. The function may be followed by "if CONDITION".
// each, if not nil, is given those that are listed as they are found: one at a time, and roughly nearest first.
func Of(ctx context.Context, c *cursor.Cursor, function string, each func(Call)) (List, error) {
	return cursor.UseAtCursor(ctx, c, func(ctx context.Context, r *cursor.Replay, from cursor.State) (List, error) {
		name, text, err := inspect.SplitCondition(function)
		if err != nil {
			return List{}, err
		}
		if name == "" || strings.HasPrefix(name, "*") || strings.HasSuffix(strings.TrimRight(name, "0123456789"), ":") {
			return List{}, errors.New("calls needs the name of a function; `log` lists the passes through a line or an address")
		}
		s := &search{replay: r, sites: map[siteID]*site{}, byResult: usesResult.MatchString(text)}
		if s.condition, err = inspect.ParseCondition(text); err != nil {
			return List{}, err
		}
		if s.point, err = cursor.NewBreakpoint(ctx, r, from, name, ""); err != nil {
			return List{}, err
		}
		s.nearest = sweep.Nearest[call]{Here: from.Position, Room: inspect.MaxListed, At: func(c *call) engine.Position { return c.at }}
		s.lister = lister{replay: r, each: each, list: List{Title: spelling.Escape(function)}}
		if err := s.run(ctx); err != nil {
			return List{}, err
		}
		return s.lister.finish(s.nearest.Count, s.note()), nil
	})
}

// search finds the calls of one function.
type search struct {
	replay    *cursor.Replay
	point     *cursor.Breakpoint
	condition *symbols.Expression
	byResult  bool
	nearest   sweep.Nearest[call]
	lister    lister

	mu       sync.Mutex // for what follows, and the sites' routes
	sites    map[siteID]*site
	usable   int
	refusal  error // why a site is left out
	problem  error // why the condition could not be tested at some call
	untested int
	tested   bool
}

type siteID struct {
	name string
	body uint64
}

// sitesIn returns the routines that have the function's name.
func (s *search) sitesIn(program *symbols.Program) (all []*site) {
	for _, found := range s.point.Sites(program) {
		r := program.RoutineAt(found.PC, found.Hidden)
		if r == nil || r.Part {
			continue
		}
		id := siteID{r.Name, r.Body}
		if _, known := s.sites[id]; !known {
			s.sites[id] = s.prepare(r)
		}
		if s.sites[id] != nil {
			all = append(all, s.sites[id])
		}
	}
	return all
}

func (s *search) prepare(r *symbols.Routine) *site {
	added := newSite(r)
	if added == nil {
		s.refusal = fmt.Errorf("the frame of %s cannot be found at %#x", r.Name, r.Body)
		return nil
	}
	if err := added.compile(s.condition); err != nil {
		s.refusal = err
		return nil
	}
	s.usable++
	return added
}

func (s *search) run(ctx context.Context) error {
	rings := sweep.Plan(s.replay.Recording, s.nearest.Here)
	if slices.ContainsFunc(s.sitesIn(s.replay.Program()), func(s *site) bool { return len(s.loops()) > 0 }) {
		rings = sweep.Whole(s.replay.Recording, s.nearest.Here)
	}
	for _, ring := range rings {
		if s.usable == 0 && s.refusal != nil {
			return s.refusal
		}
		for _, window := range ring {
			if err := s.scan(ctx, window); err != nil {
				return err
			}
		}
		found := pointers(s.nearest.Take())
		if !s.byResult && len(found) > 0 {
			if err := complete(ctx, s.replay.Engine, s.replay.Recording.Image(found[0].at.Image).End, found); err != nil {
				return err
			}
		}
		if err := s.lister.add(ctx, found); err != nil {
			return err
		}
	}
	if s.usable == 0 && s.refusal != nil {
		return s.refusal
	} else if !s.tested {
		return s.problem
	}
	return nil
}

func pointers(calls []call) (all []*call) {
	for i := range calls {
		all = append(all, &calls[i])
	}
	return all
}

func (s *search) note() string {
	var notes []string
	if left := len(s.sites) - s.usable; left > 0 {
		notes = append(notes, fmt.Sprintf("%d of the function's %d copies are left out: %v", left, len(s.sites), s.refusal))
	}
	if s.untested > 0 {
		notes = append(notes, fmt.Sprintf("calls are left out where the condition cannot be tested: %v", s.problem))
	}
	return strings.Join(notes, "; ")
}

// log makes the log of a window, with the taps that tapsOf gives each site once.
func (s *search) log(ctx context.Context, w sweep.Window, b *board, tapsOf func(*site) []engine.Tap) error {
	made, owner := map[*site][]engine.Tap{}, map[int]*site{}
	log := w.Log()
	log.Taps = func(mappings []engine.Mapping) (all []engine.Tap) {
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, site := range s.sitesIn(s.replay.Programs.Of(mappings)) {
			if made[site] == nil {
				made[site] = tapsOf(site)
				owner[made[site][0].ID] = site
			}
			all = append(all, made[site]...)
		}
		return all
	}
	log.Accept = func(view engine.View, hit engine.Hit) bool { return s.holds(view, owner[hit.ID]) }
	log.Read = func(e *engine.Entry) bool {
		b.read(e)
		return true
	}
	return s.replay.Engine.Log(ctx, log)
}

// holds tests a condition that could not be compiled. The engine makes one such call at a time.
func (s *search) holds(view engine.View, at *site) bool {
	stack, _ := s.replay.In(view).Stack(inspect.Focus{Hidden: at.Hidden}) // a thread's cannot fail
	holds, err := stack.Frame(0).Holds(s.condition)
	if err != nil {
		s.problem, s.untested = err, s.untested+1
	}
	s.tested = s.tested || err == nil
	return holds && err == nil
}

func (s *search) routeOf(at *site, back uint64) *route {
	s.mu.Lock()
	defer s.mu.Unlock()
	return at.route(engine.Addr(back))
}

func (s *search) scan(ctx context.Context, w sweep.Window) error {
	if s.byResult {
		return s.scanPairs(ctx, w)
	}
	found, b := s.nearest.Gather(), new(board)
	defer found.Close()
	return s.log(ctx, w, b, func(at *site) []engine.Tap {
		var last *route
		return b.starts(at, at.filter.start, func(e *engine.Entry) {
			place := found.Add(e.At)
			if place == nil {
				return
			}
			if last == nil || uint64(last.back) != e.Words[1] {
				last = s.routeOf(at, e.Words[1])
			}
			place.route, place.key, place.at = last, e.Words[0], e.At
		})
	})
}
