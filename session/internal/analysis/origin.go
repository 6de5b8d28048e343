package analysis

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/cursor"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/session/internal/lazy"
	"github.com/ttd/ttd/session/internal/track"
)

// Link is one step in the travels of a value.
type Link struct {
	At      inspect.At
	Text    string // what happened to the value here
	Syscall string // the system call that brought it in
	// End is set in the last link: "computed", "constant", "event", "assembled", "not modelled", "too long" or "start".
	End       string
	Own       inspect.Frame // as in a Site
	Goroutine int64
	// Hop marks a link that a reader can do without: a move between registers, a register's being saved and restored,
	// a move of a goroutine's stack, or a library's copy that only leads to its next. The last link is never one.
	Hop bool
	// Leftover names the function in whose frame the link put the value, if that had returned before the value was used.
	Leftover string
	Operands []Operand // of a last link that is arithmetic
}

// Origin follows the value in a place or "$register" back through its copies, newest first.
// An empty place means what Subject says.
func (a *Analyst) Origin(ctx context.Context, place string) ([]Link, error) {
	return cursor.UseAtCursor(ctx, a.Cursor, func(ctx context.Context, r *cursor.Replay, from cursor.State) ([]Link, error) {
		chain, err := followBack(ctx, r, from, strings.TrimSpace(place))
		if err == nil {
			a.operands = nil
			a.number(chain)
		}
		return chain, err
	})
}

// FollowOperand follows an operand that the latest Origin has listed, or any FollowOperand since.
func (a *Analyst) FollowOperand(ctx context.Context, number int) ([]Link, error) {
	return cursor.UseAtCursor(ctx, a.Cursor, func(ctx context.Context, r *cursor.Replay, _ cursor.State) ([]Link, error) {
		if len(a.operands) == 0 {
			return nil, errors.New("there is no operand to follow: `origin` lists them when it ends at arithmetic")
		} else if number < 1 || number > len(a.operands) {
			return nil, fmt.Errorf("there is no operand %d: those listed so far run from 1 to %d", number, len(a.operands))
		}
		operand := a.operands[number-1]
		if err := r.Seek(ctx, operand.at.Position); err != nil {
			return nil, err
		}
		chain, err := follow(ctx, r, operand.at.TID, operand.place)
		a.number(chain)
		return chain, err
	})
}

// number gives a chain's operands the next numbers, so that those of earlier chains can still be followed.
func (a *Analyst) number(chain []Link) {
	for _, link := range chain {
		for i := range link.Operands {
			link.Operands[i].Number = len(a.operands) + 1
			a.operands = append(a.operands, link.Operands[i])
		}
	}
}

// Subject names what Origin follows when it is given no place, or returns "" if there is nothing.
func Subject(s cursor.State) string {
	switch {
	case aboutToStore(s):
		return "the new " + s.Write.Place
	case atFault(s):
		return "the bad address"
	}
	return ""
}

func atFault(s cursor.State) bool { return s.Signal != nil && s.Signal.Fault }

// aboutToStore reports whether the focused thread's next instruction makes the write that the cursor stopped for.
func aboutToStore(s cursor.State) bool {
	return s.BeforeWrite() && s.Write.Event == "" && s.Write.At.TID == s.TID && !atFault(s)
}

var registerPlace = lazy.Regexp(`^\$(\w+)$`)

func followBack(ctx context.Context, r *cursor.Replay, from cursor.State, place string) ([]Link, error) {
	f, register := from.Focus, registerPlace().FindStringSubmatch(place)
	switch {
	case place == "" && aboutToStore(from):
		return followWrite(ctx, r, *from.Write)
	case place == "":
		origin, err := r.Engine.FaultOrigin(ctx)
		if err != nil {
			return nil, err
		}
		return describeChain(ctx, r, origin)
	case register != nil && f.Parked != 0:
		return nil, inspect.ErrParked(f)
	case register != nil:
		return follow(ctx, r, f.TID, engine.Place{Register: register[1]})
	}
	p, err := track.NewPlace(r.Moment, place, f)
	if err != nil {
		return nil, err
	} else if p.Variable == nil {
		return follow(ctx, r, f.TID, engine.Place{Memory: p.Span})
	}
	holder, tid, last, err := p.Variable.Holder(ctx, r.Tracked())
	if err != nil {
		return nil, err
	} else if last != nil {
		return unheld(last.Write), nil
	}
	return follow(ctx, r, tid, holder)
}

// followWrite follows the value that the next instruction writes, while its place still holds the old one.
func followWrite(ctx context.Context, r *cursor.Replay, w inspect.Write) ([]Link, error) {
	if w.Holder == (engine.Place{}) {
		return unheld(w), nil
	}
	if _, err := r.Engine.Step(ctx, engine.Forward, w.At.TID, 1); err != nil {
		return nil, err
	}
	return follow(ctx, r, w.At.TID, w.Holder)
}

// unheld is the whole chain of a value that is in no register or memory.
func unheld(w inspect.Write) []Link {
	text := fmt.Sprintf("becomes %s, which the program keeps nowhere: only the debug information says so", w.New)
	return []Link{{At: w.At, Text: text, End: string(engine.Computed), Own: w.Own, Goroutine: w.Goroutine}}
}

func follow(ctx context.Context, r *cursor.Replay, tid engine.TID, place engine.Place) ([]Link, error) {
	origin, err := r.Engine.Origin(ctx, tid, place)
	if err != nil {
		return nil, err
	}
	return describeChain(ctx, r, origin)
}
