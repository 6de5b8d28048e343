package cursor

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/session/internal/track"
	"github.com/ttd/ttd/symbols"
	"github.com/ttd/ttd/symbols/spelling"
)

// BreakpointInfo describes a breakpoint or a watch.
type BreakpointInfo struct {
	ID        int
	Watch     bool
	Catch     bool   // Text is then "throw", "panic" or a query
	Text      string // the location or place as given
	Condition string
	Thread    engine.TID         // if not zero, it is for that thread alone
	Goroutine int64              // likewise
	Locations []symbols.Location // where a breakpoint was last found; none while its library is not loaded
	Span      engine.Span        // of a watch, unless its variable has no fixed address
}

// Breakpoint is a breakpoint or a watch. The workers of a search use it in parallel.
type Breakpoint struct {
	ID        int
	text      string
	owner     owner
	Condition *symbols.Expression // or nil
	Place     *inspect.Place      // of a watch
	Variable  *track.Variable     // of a watch on one that has no fixed address
	Test      engine.Condition    // of a watch
	Catch     *Catch              // of a catchpoint

	mu       sync.Mutex
	reads    []*symbols.Expression // that are evaluated at its sites
	resolved map[*symbols.Program][]Site
	latest   []Site
}

// Site is one address of a breakpoint.
type Site struct {
	symbols.Location
	Hidden int // how many inlined calls begin at the address but lie within the line or function that was named
	Test   engine.Condition
}

// NewBreakpoint returns a breakpoint that has no id yet. The replay must be at the cursor.
func NewBreakpoint(ctx context.Context, r *Replay, from State, location, condition string) (b *Breakpoint, err error) {
	location, owner, err := cutOwner(r.Moment, location)
	if err != nil {
		return nil, err
	}
	b = &Breakpoint{text: inspect.CompleteLocation(location, from.Frame.File), owner: owner}
	if b.Condition, err = inspect.ParseCondition(condition); err != nil {
		return nil, err
	}
	if b.Condition != nil {
		b.Reads(b.Condition)
	}
	if len(b.Sites(r.Program())) == 0 {
		return b, checkLocation(ctx, r, b.text)
	}
	return b, nil
}

// checkLocation fails unless some file that is mapped at some time in the recording has a location.
func checkLocation(ctx context.Context, r *Replay, location string) error {
	_, missing := r.Program().Resolve(location)
	if !errors.Is(missing, symbols.ErrNotFound) {
		return missing
	}
	files, err := r.Recording.File.Files()
	if err != nil {
		return err
	}
	for _, file := range files {
		if found, _ := r.Programs.Cache.ResolveFile(file.Copy, file.Name, location); len(found) > 0 {
			return nil
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return missing
}

func (b *Breakpoint) describe() BreakpointInfo {
	out := BreakpointInfo{ID: b.ID, Catch: b.Catch != nil, Text: spelling.Escape(b.text), Thread: b.owner.thread, Goroutine: b.owner.goroutine}
	if b.Condition != nil {
		out.Condition = spelling.Escape(b.Condition.String())
	}
	if b.Place != nil {
		out.Watch, out.Span = true, b.Place.Span
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, site := range b.latest {
		out.Locations = append(out.Locations, inspect.SafeLocation(site.Location))
	}
	return out
}

// Reads says that expressions will be evaluated at the breakpoint. Of the functions on its line, it then keeps to
// those that have their variables.
func (b *Breakpoint) Reads(expressions ...*symbols.Expression) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.reads, b.resolved = append(b.reads, expressions...), nil
}

// Sites returns the addresses of a breakpoint in a program. There are none if its library is not mapped.
func (b *Breakpoint) Sites(program *symbols.Program) []Site {
	if b.Place != nil {
		return nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	sites, known := b.resolved[program]
	if !known {
		for _, l := range program.Seeing(b.locations(program), b.reads...) {
			hidden := b.hidden(program, l)
			sites = append(sites, Site{l, hidden, b.owner.narrowAt(program, l.PC, inspect.CompileCondition(program, l.PC, hidden, b.Condition))})
		}
		if b.resolved == nil || len(b.resolved) >= inspect.RecentPrograms {
			b.resolved = map[*symbols.Program][]Site{}
		}
		b.resolved[program] = sites
	}
	if len(sites) > 0 {
		b.latest = sites
	}
	return sites
}

func (b *Breakpoint) locations(program *symbols.Program) []symbols.Location {
	if b.Catch != nil {
		return b.Catch.locations(program)
	}
	found, _ := program.Resolve(b.text)
	return found
}

// SiteAt returns the breakpoint's site at an address, if it has one.
func (b *Breakpoint) SiteAt(program *symbols.Program, pc engine.Addr) (Site, bool) {
	for _, site := range b.Sites(program) {
		if site.PC == uint64(pc) {
			return site, true
		}
	}
	return Site{}, false
}

// Holds tests a condition for a thread at a breakpoint, or just after a write.
func (b *Breakpoint) Holds(m inspect.Moment, tid engine.TID) (bool, error) {
	if !b.owner.runsOn(m, tid) {
		return false, nil
	}
	if b.Condition == nil {
		return true, nil
	}
	if b.Place != nil && !b.Test.Ask {
		return b.Test.If.Holds(m.TermState(tid)), nil
	}
	stack, err := m.Stack(inspect.Focus{TID: tid})
	if err != nil {
		return false, err
	}
	if b.Place == nil {
		stack.Hidden = b.HiddenAt(stack)
		return stack.Frame(0).Holds(b.Condition)
	}
	// The names are most likely those of the frame in which the watch was set; failing that, of the nearest that has them.
	if n := stack.Find(0, b.Place.MadeIn); n >= 0 {
		return stack.Frame(n).Holds(b.Condition)
	}
	var holds bool
	if stack.Find(0, func(f *symbols.Frame) bool { holds, err = f.Holds(b.Condition); return err == nil }) < 0 {
		return stack.Frame(0).Holds(b.Condition)
	}
	return holds, nil
}

// HiddenAt returns Site.Hidden for a stack that stands at the breakpoint, and hides nothing yet.
func (b *Breakpoint) HiddenAt(stack *inspect.Stack) int {
	site, _ := b.SiteAt(stack.Program, engine.Addr(stack.Frame(0).PC))
	return site.Hidden
}

func (b *Breakpoint) hidden(program *symbols.Program, site symbols.Location) int {
	return max(slices.IndexFunc(inspect.FramesAt(program, site.PC), func(f symbols.Location) bool { return b.names(site, f) }), 0)
}

func (b *Breakpoint) names(site, f symbols.Location) bool {
	if strings.HasPrefix(b.text, "*") {
		return true
	}
	if colon := strings.LastIndexByte(b.text, ':'); colon >= 0 {
		if line, err := strconv.Atoi(b.text[colon+1:]); err == nil {
			return f.Line == line || f.Line == site.Line
		}
	}
	return strings.HasSuffix(f.Function, b.text)
}
