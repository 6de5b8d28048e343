package symbols

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ttd/ttd/symbols/internal/goruntime"
	"github.com/ttd/ttd/symbols/internal/machine"
	"github.com/ttd/ttd/symbols/internal/names"
	"github.com/ttd/ttd/symbols/internal/unwind"
	"github.com/ttd/ttd/symbols/spelling"
)

// Goroutine is a live goroutine.
type Goroutine struct {
	ID       int64
	State    string   // "running", "runnable", "syscall", or "waiting" with the reason
	Thread   int      // the thread it is on, or 0
	Location Location // its innermost frame outside the runtime
	System   bool     // started by the runtime for its own work
}

// IsGo reports whether the program has a Go runtime.
func (p *Program) IsGo() bool {
	defer p.cache.guard(nil)
	return p.space.Go() != nil
}

// Goroutines lists the live goroutines by id. It needs all the threads of the process.
func (p *Program) Goroutines(threads []Thread) (list []Goroutine, err error) {
	details, err := p.GoroutineDetails(threads)
	for _, g := range details {
		list = append(list, g.Goroutine)
	}
	return list, err
}

// GoroutineDetail is a goroutine, with its stack and what it waits for.
type GoroutineDetail struct {
	Goroutine
	Calls   *Stack
	Waiting bool     // it is parked until something wakes it
	InCall  bool     // it is in a system call, or in C
	Awaited []uint64 // the channels that it waits on or, since Go 1.26, its semaphore
}

// GoroutineDetails is Goroutines with more about each.
func (p *Program) GoroutineDetails(threads []Thread) (list []GoroutineDetail, err error) {
	defer p.cache.guard(&err)
	stacks, err := p.goroutineStacks(threads)
	m := p.space.Go()
	for _, stack := range stacks {
		start, calls := p.LocationAt(stack.G.Start).Function, &Stack{program: p, unwound: stack}
		g := Goroutine{ID: stack.G.ID, State: spelling.Escape(m.Runtime().State(stack.Thread, m.Bias, stack.G)),
			Location: userLocation(calls),
			System:   start != "runtime.main" && names.GoPackage(start) == "runtime"}
		if !stack.Parked {
			g.Thread = stack.Thread.ID
		}
		list = append(list, GoroutineDetail{g, calls, stack.G.Waiting(), stack.G.InCall(), m.Runtime().Awaited(stack.Thread, stack.G)})
	}
	return list, err
}

// GoroutineStack returns the stack of any live goroutine. It needs all the threads of the process.
func (p *Program) GoroutineStack(threads []Thread, id int64) (stack *Stack, err error) {
	defer p.cache.guard(&err)
	stacks, err := p.goroutineStacks(threads)
	for _, s := range stacks {
		if s.G.ID == id {
			return &Stack{program: p, unwound: s}, nil
		}
	}
	return nil, cmp.Or(err, fmt.Errorf("there is no goroutine %d at this moment", id))
}

// GoroutineID returns the goroutine that a thread is running or serving, or 0. It is cheap.
func (p *Program) GoroutineID(thread Thread) int64 {
	defer p.cache.guard(nil)
	if t, err := snapshot(thread); err == nil {
		if g := p.space.Goroutine(t); g != nil {
			return g.ID
		}
	}
	return 0
}

// GoroutineIDAt returns where the running goroutine's id is whenever an address is reached. Compiled Go keeps the
// goroutine in r14, but assembly and C do not, and the runtime also runs on stacks that belong to none.
func (p *Program) GoroutineIDAt(pc uint64) (id Operand, ok bool) {
	const r14 = 14
	at := p.LocationAt(pc)
	defer p.cache.guard(nil)
	m := p.space.Go()
	if m == nil || m.Runtime() == nil || !strings.HasSuffix(at.File, ".go") || names.IsGoRuntime(names.GoPackage(at.Function)) {
		return id, false
	}
	offset, _, _ := m.Runtime().Offsets()
	return Operand{Kind: AtRegister, Register: r14, Offset: int64(offset), Size: 8}, true
}

func (p *Program) goroutineStacks(threads []Thread) ([]*unwind.Stack, error) {
	m := p.space.Go()
	switch {
	case m == nil:
		return nil, errors.New("this is not a Go program, so it has no goroutines")
	case m.Runtime() == nil:
		return nil, errors.New("goroutines cannot be listed without debug information; link without -s and -w")
	case len(threads) == 0:
		return nil, errors.New("the process has no threads")
	}
	running := map[int64]*unwind.Stack{}
	var t *machine.Thread
	for _, thread := range threads {
		var err error
		if t, err = snapshot(thread); err != nil {
			return nil, err
		}
		if stack := unwind.New(p.space, t); stack.G != nil {
			running[stack.G.ID] = stack
		}
	}
	all, err := m.Runtime().All(t, m.Bias)
	slices.SortFunc(all, func(a, b *goruntime.G) int { return cmp.Compare(a.ID, b.ID) })
	stacks := make([]*unwind.Stack, len(all))
	for i, g := range all {
		if stacks[i] = running[g.ID]; stacks[i] == nil {
			stacks[i] = unwind.Parked(p.space, t, g)
		}
	}
	return stacks, err
}

func userLocation(s *Stack) Location {
	const maxSearched = 32
	for n := 0; n < maxSearched && s.Frame(n) != nil; n++ {
		if f := s.Frame(n); !f.Signal && !names.IsGoRuntime(names.GoPackage(f.Function)) {
			return f.Location
		}
	}
	return s.Frame(0).Location
}
