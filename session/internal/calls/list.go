package calls

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/cursor"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/symbols"
	"github.com/ttd/ttd/symbols/spelling"
)

// Call is one call of a function.
type Call struct {
	Function  string
	At        inspect.At // after the prologue
	Hidden    int        // how many inlined calls within it begin at At
	End       inspect.At // back in the caller; zero if it never returned
	Arguments []Argument
	Result    string        // empty if there is none, or if its place is not certain
	Caller    inspect.Frame // as in a Site, from the caller on
	Goroutine int64
	Inlined   bool
}

// Returned reports whether the call has an End.
func (c Call) Returned() bool { return c.End.Position.Image != 0 }

// String is like "price(item = 617) = -1851".
func (c Call) String() string {
	var arguments []string
	for _, a := range c.Arguments {
		arguments = append(arguments, a.Name+" = "+a.Value)
	}
	text := c.Function + "(" + strings.Join(arguments, ", ") + ")"
	switch {
	case !c.Returned():
		return text + ", never returns"
	case c.Inlined:
		return text + ", inlined"
	case c.Result != "":
		return text + " = " + c.Result
	}
	return text
}

// Argument is the value of a parameter.
type Argument struct{ Name, Type, Value string }

// List is some calls, in order of time.
type List struct {
	Title string
	Count uint64
	Calls []Call // at most inspect.MaxListed, those nearest the cursor
	Note  string
}

// lister reads the values of calls.
type lister struct {
	replay *cursor.Replay
	each   func(Call)
	list   List
}

// add lists some calls of one image, whose ends are known.
func (l *lister) add(ctx context.Context, calls []*call) error {
	// A visit is twice the call's index, and one more for its end.
	var visits []int
	for i, c := range calls {
		visits = append(visits, 2*i)
		if c.returned() {
			visits = append(visits, 2*i+1)
		}
	}
	place := func(visit int) engine.Position {
		return [2]engine.Position{calls[visit/2].at, calls[visit/2].end}[visit%2]
	}
	slices.SortStableFunc(visits, func(a, b int) int { return place(a).Compare(place(b)) })
	positions := make([]engine.Position, len(visits))
	for i, visit := range visits {
		positions[i] = place(visit)
	}
	var mu sync.Mutex
	out, halves := make([]Call, len(calls)), make([]int, len(calls))
	err := l.replay.Engine.VisitAll(ctx, positions, func(i int, view engine.View) {
		n := visits[i] / 2
		if visits[i]%2 == 0 {
			describeStart(&out[n], calls[n], l.replay.In(view))
		} else {
			describeEnd(&out[n], calls[n], l.replay.In(view))
		}
		mu.Lock()
		defer mu.Unlock()
		halves[n]++
		if l.each != nil && (halves[n] == 2 || !calls[n].returned()) {
			l.each(out[n])
		}
	})
	l.list.Calls = append(l.list.Calls, out...)
	return err
}

func (l *lister) finish(count uint64, note string) List {
	slices.SortStableFunc(l.list.Calls, func(a, b Call) int { return a.At.Position.Compare(b.At.Position) })
	l.list.Count, l.list.Note = count, spelling.Escape(note)
	return l.list
}

func describeStart(out *Call, c *call, m inspect.Moment) {
	stack, _ := m.Stack(inspect.Focus{Hidden: c.route.Hidden}) // a thread's cannot fail
	out.Function, out.Inlined, out.Goroutine = c.route.Name, c.route.Inlined, stack.Goroutine()
	caller := 1
	if uint64(c.at.PC) == c.route.Body {
		out.Hidden = c.route.Hidden
		for _, v := range stack.Frame(0).Arguments() {
			out.Arguments = append(out.Arguments, Argument{spelling.Escape(v.Name), spelling.Escape(v.Type), spelling.Escape(v.Text())})
		}
	} else { // only the call instruction is known
		stack.Hidden, caller = 0, 0
	}
	out.At = m.At(c.at, m.View().Current().TID, stack.Frame(0).Location)
	if stack.Frame(caller) != nil {
		out.Caller = stack.Describe(max(stack.OwnFrame(caller), caller))
	}
}

func describeEnd(out *Call, c *call, m inspect.Moment) {
	tid := m.View().Current().TID
	out.End = m.At(c.end, tid, m.Program().LocationAt(uint64(c.end.PC)))
	result, err := c.route.result()
	if err != nil {
		return
	}
	stack, _ := m.Stack(inspect.Focus{})
	if v, err := result.Read(stack.Thread); err == nil {
		out.Result = spelling.Escape(v.Text())
	} else if !errors.Is(err, symbols.ErrNoResult) {
		out.Result = "<" + spelling.Escape(err.Error()) + ">"
	}
}

// Seek moves the cursor to the start of a call, with that as frame 0.
func Seek(ctx context.Context, c *cursor.Cursor, to Call) (cursor.State, error) {
	return c.Jump(ctx, func(ctx context.Context, r *cursor.Replay, _ cursor.State) (cursor.StopInfo, error) {
		return cursor.StopInfo{Stop: cursor.StopDone, Focus: inspect.Focus{Hidden: to.Hidden}}, r.Seek(ctx, to.At.Position)
	})
}
