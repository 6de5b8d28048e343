package session

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/symbols"
)

// Breakpoint is a breakpoint or a watch.
type Breakpoint struct {
	ID        int
	Watch     bool
	Text      string // the location or place as given
	Condition string
	Locations []Location // where a breakpoint was last found; none while its library is not loaded
	Span      Span       // of a watch
}

type breakpoint struct {
	id        int
	text      string
	condition *symbols.Expression // or nil
	place     *place              // of a watch
	test      engine.Condition    // of a watch

	mu       sync.Mutex
	resolved map[*symbols.Program][]site
	latest   []site
}

// site is one address of a breakpoint.
type site struct {
	Location
	test engine.Condition
}

func (b *breakpoint) describe() Breakpoint {
	out := Breakpoint{ID: b.id, Text: Escape(b.text)}
	if b.condition != nil {
		out.Condition = Escape(b.condition.String())
	}
	if b.place != nil {
		out.Watch, out.Span = true, b.place.span
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, site := range b.latest {
		out.Locations = append(out.Locations, safeLocation(site.Location))
	}
	return out
}

// sites returns the addresses of a breakpoint in a program. There are none if its library is not mapped.
func (b *breakpoint) sites(program *symbols.Program) []site {
	if b.place != nil {
		return nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	sites, known := b.resolved[program]
	if !known {
		locations, _ := program.Resolve(b.text)
		for _, l := range locations {
			sites = append(sites, site{l, compileCondition(program, l.PC, b.condition)})
		}
		if b.resolved == nil || len(b.resolved) >= recentPrograms {
			b.resolved = map[*symbols.Program][]site{}
		}
		b.resolved[program] = sites
	}
	if len(sites) > 0 {
		b.latest = sites
	}
	return sites
}

func (b *breakpoint) siteAt(program *symbols.Program, pc Addr) (site, bool) {
	for _, site := range b.sites(program) {
		if site.PC == uint64(pc) {
			return site, true
		}
	}
	return site{}, false
}

// Breakpoints lists the breakpoints and watches by id.
func (s *Session) Breakpoints() []Breakpoint {
	var list []Breakpoint
	for _, b := range s.currentBreakpoints() {
		list = append(list, b.describe())
	}
	return list
}

func (s *Session) currentBreakpoints() []*breakpoint {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.breakpoints
}

// Break sets a breakpoint. The condition may be empty.
func (s *Session) Break(ctx context.Context, location, condition string) (Breakpoint, error) {
	return atCursor(ctx, s, func(ctx context.Context) (Breakpoint, error) {
		b, err := s.newBreakpoint(ctx, location, condition)
		if err != nil {
			return Breakpoint{}, err
		}
		return s.add(b), nil
	})
}

func (s *Session) newBreakpoint(ctx context.Context, location, condition string) (b *breakpoint, err error) {
	b = &breakpoint{text: s.completeLocation(strings.TrimSpace(location))}
	if b.condition, err = parseCondition(condition); err != nil {
		return nil, err
	}
	if len(b.sites(s.programHere())) == 0 {
		return b, s.checkLocation(ctx, b.text)
	}
	return b, nil
}

// completeLocation makes a bare line number a line of the selected frame's file.
func (s *Session) completeLocation(location string) string {
	if file := s.State().Frame.File; file != "" && location != "" && strings.Trim(location, "0123456789") == "" {
		return file + ":" + location
	}
	return location
}

// checkLocation fails unless some file that is mapped at some time in the recording has a location.
func (s *Session) checkLocation(ctx context.Context, location string) error {
	_, missing := s.programHere().Resolve(location)
	if !errors.Is(missing, symbols.ErrNotFound) {
		return missing
	}
	files, err := s.recording.Files()
	if err != nil {
		return err
	}
	for _, file := range files {
		if found, _ := s.programs.cache.ResolveFile(file.Copy, file.Name, location); len(found) > 0 {
			return nil
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return missing
}

// Watch sets a watch on the bytes that a place has now. The condition may be empty.
func (s *Session) Watch(ctx context.Context, place, condition string) (Breakpoint, error) {
	return atCursor(ctx, s, func(context.Context) (none Breakpoint, err error) {
		b := &breakpoint{text: strings.TrimSpace(place)}
		if b.condition, err = parseCondition(condition); err != nil {
			return none, err
		}
		if b.place, err = s.newPlace(b.text); err != nil {
			return none, err
		}
		if b.test, err = b.place.compileCondition(b.condition); err != nil {
			return none, err
		}
		return s.add(b), nil
	})
}

func (s *Session) add(b *breakpoint) Breakpoint {
	s.mu.Lock()
	s.lastID++
	b.id = s.lastID
	s.breakpoints = append(slices.Clip(s.breakpoints), b)
	s.mu.Unlock()
	return b.describe()
}

// Delete removes a breakpoint or watch; all of them if id is 0.
func (s *Session) Delete(id int) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	kept := slices.DeleteFunc(slices.Clone(s.breakpoints), func(b *breakpoint) bool { return id == 0 || b.id == id })
	if id != 0 && len(kept) == len(s.breakpoints) {
		return fmt.Errorf("there is no breakpoint or watch %d; `breakpoints` lists them", id)
	}
	s.breakpoints = kept
	return nil
}
