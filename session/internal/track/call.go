package track

import (
	"context"
	"slices"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/symbols"
)

// Call is one call of a function. Others may have had its frame before it and may have it after, so it is told from
// them by the moments at which it begins and ends.
type Call struct {
	function symbols.Function
	id       symbols.FrameID
	tid      engine.TID
	stack    *symbols.GoStack // nil unless the frame is on a goroutine's
	ret      engine.Addr
	sites    []engine.Addr // the call instruction; none if the kernel made the call, or ret is overwritten

	// The call is live from first to last. began and ended say that it reaches no further.
	first, last  engine.Position
	began, ended bool
}

// NewCall returns the call that holds frame n of one of a moment's stacks.
func NewCall(m inspect.Moment, k *inspect.Stack, n int) *Call {
	f := k.Frame(n)
	c := &Call{id: f.ID(), tid: engine.TID(k.Thread.ID()), ret: engine.Addr(f.ReturnAddress), first: m.Position(), last: m.Position()}
	c.function, _ = k.Program.FunctionAt(k.PCOf(n))
	if c.id.Goroutine != 0 {
		c.stack = f.GoStack()
	}
	for k.Frame(n).Inlined && k.Frame(n+1) != nil {
		n++
	}
	if caller := k.Frame(n + 1); caller != nil && !caller.Signal {
		c.sites = inspect.CallsBefore(m.View(), c.ret)
	}
	return c
}

// Function returns the name of the function that was called.
func (c *Call) Function() string { return c.function.Name }

// cfa returns where the frame is, or 0 while its goroutine does not exist.
func (c *Call) cfa(view engine.View) uint64 {
	if c.stack == nil {
		return uint64(c.id.Base)
	}
	if stack, live := inspect.GoStackNow(view, c.stack); live {
		return stack.End + uint64(c.id.Base)
	}
	return 0
}

func (c *Call) holds(f *symbols.Frame) bool {
	return f.ID() == c.id && slices.ContainsFunc(c.function.Ranges, func(r symbols.Range) bool { return r.Start <= f.PC && f.PC <= r.End })
}

// find returns the stack that the call is on, and its innermost frame there or -1.
func (c *Call) find(m inspect.Moment) (*inspect.Stack, int) {
	focus := inspect.Focus{TID: c.tid}
	if c.stack != nil {
		focus.TID = m.View().Current().TID
	}
	if c.stack != nil && m.Program().GoroutineID(inspect.ThreadOf(m.View(), focus.TID)) != c.id.Goroutine {
		focus = inspect.Focus{Parked: c.id.Goroutine}
	}
	k, err := m.Stack(focus)
	if err != nil {
		return nil, -1
	}
	return k, k.Find(0, c.holds)
}

// traps gathers breakpoints that only the call's own frame hits, while that is at cfa.
type traps struct {
	call *Call
	cfa  uint64
	all  []engine.Breakpoint
}

// add adds a breakpoint for each alternative. They are tested only if frame holds, and one of none is never hit.
func (t *traps) add(pc engine.Addr, frame []engine.Comparison, alternatives ...[]engine.Comparison) {
	at := func(when ...engine.Comparison) {
		t.all = append(t.all, engine.Breakpoint{Addr: pc, Condition: engine.Condition{When: when}})
	}
	if len(alternatives) == 0 { // the address stays, since another set of them means translating again
		at(registerIs(symbols.RSP, 1))
	}
	for _, when := range alternatives {
		at(slices.Concat(when, frame)...)
	}
	if stack := t.call.stack; stack != nil { // the first hit after the stack has moved stops, to have the rest redone
		at(inspect.WordIs(stack.EndAt, engine.NotEqual, t.cfa-uint64(t.call.id.Base)),
			inspect.WordIs(stack.GoroutineAt, engine.Equal, uint64(stack.Goroutine)))
	}
}

// addAt adds a breakpoint for when a register is so far below the frame's CFA.
func (t *traps) addAt(pc engine.Addr, register symbols.Register, below int64) {
	t.add(pc, []engine.Comparison{registerIs(register, t.cfa-uint64(below))}, nil)
}

func (t *traps) addEdges() {
	for _, pc := range append(slices.Clip(t.call.sites), t.call.ret) {
		t.addAt(pc, symbols.RSP, 0)
	}
	t.addAt(engine.Addr(t.call.function.Entry), symbols.RSP, returnAddressSize)
}

func (t *traps) probes() *engine.Probes {
	return &engine.Probes{Breakpoints: func([]engine.Mapping) []engine.Breakpoint { return t.all }}
}

const returnAddressSize = 8

func registerIs(register symbols.Register, value uint64) engine.Comparison {
	return engine.Comparison{Operand: engine.Operand{Register: engine.Register(register), Size: 8}, Constant: value}
}

// edge says what a stop means for calls that have the frame.
type edge uint8

const (
	noEdge    edge = iota
	beginning      // one like the call is being made
	ending         // one has returned, or another caller's has begun
)

func (c *Call) edgeAt(view engine.View) edge {
	regs, err := view.Registers(view.Current().TID)
	pc, cfa := engine.Addr(regs.Rip), c.cfa(view)
	switch {
	case err != nil:
	case regs.Rsp == cfa && slices.Contains(c.sites, pc):
		return beginning
	case regs.Rsp == cfa && pc == c.ret:
		return ending
	case regs.Rsp+returnAddressSize != cfa || regs.Rip != c.function.Entry:
	case len(c.sites) == 0:
		return beginning
	default: // a loop may lead back to the entry, so that alone says nothing
		if ret, _ := inspect.ReadWord(view, engine.Addr(regs.Rsp)); engine.Addr(ret) != c.ret {
			return ending
		}
	}
	return noEdge
}

// endsAt reports whether a stop of a walk that began within the call is past its end, and notes what that shows.
func (c *Call) endsAt(view engine.View) bool {
	here := view.Position()
	if order := here.Compare(c.last); order <= 0 {
		return order == 0 && c.ended
	}
	c.last, c.ended = here, c.edgeAt(view) != noEdge
	return c.ended
}

// Outlives reports whether the call is still live at a position after the one at which it was found.
func (c *Call) Outlives(ctx context.Context, r Replay, at engine.Position) (bool, error) {
	if !c.ended && at.Compare(c.last) > 0 {
		var t *traps
		var probes *engine.Probes
		arm := func(view engine.View) *engine.Probes {
			if cfa := c.cfa(view); t == nil || cfa != t.cfa {
				t = &traps{call: c, cfa: cfa}
				t.addEdges()
				probes = t.probes()
			}
			return probes
		}
		visit := func(view engine.View, _ engine.Hit) *engine.Probes {
			if c.endsAt(view) {
				return nil
			}
			return arm(view)
		}
		_, last, err := r.Engine.Walk(ctx, engine.Walk{From: c.last, To: at, Probes: arm, Visit: visit, Progress: progress(c.last.Tick, at.Tick)})
		if err != nil {
			return false, err
		}
		c.last = last
	}
	return !c.ended || at.Compare(c.last) < 0, nil
}

// progress measures the way from one tick to another, in either direction.
func progress(from, to engine.Tick) func(engine.Tick) float64 {
	return func(now engine.Tick) float64 {
		return float64(distance(from, now)) / float64(max(distance(from, to), 1))
	}
}

func distance(a, b engine.Tick) engine.Tick { return max(a, b) - min(a, b) }

// runBack takes the replay back to the latest hit of some traps that passes a test, and reports whether there is one.
func (c *Call) runBack(ctx context.Context, r Replay, add func(*traps), test func(engine.View) bool) (bool, error) {
	for {
		t := &traps{call: c, cfa: c.cfa(r.View())}
		add(t)
		hit, err := r.Engine.Run(ctx, engine.RunOptions{Direction: engine.Backward, Probes: *t.probes()})
		if err != nil || hit.Cause != engine.AtBreakpoint {
			return false, err
		}
		if test(r.View()) {
			return true, nil
		}
	}
}

// clamp returns the moment of the call that is nearest a position. It may move the replay.
func (c *Call) clamp(ctx context.Context, r Replay, at engine.Position) (engine.Position, error) {
	if at.Compare(c.first) >= 0 {
		live, err := c.Outlives(ctx, r, at)
		if !live {
			at = c.last
		}
		return at, err
	}
	if !c.began {
		if err := r.Engine.Seek(ctx, c.first); err != nil {
			return at, err
		}
		begins := func(view engine.View) bool { return c.edgeAt(view) == beginning }
		if !begins(r.View()) {
			if _, err := c.runBack(ctx, r, (*traps).addEdges, begins); err != nil {
				return at, err
			}
		}
		c.first, c.began = r.Position(), true
	}
	if at.Compare(c.first) < 0 {
		at = c.first
	}
	return at, nil
}
