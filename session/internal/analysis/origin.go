package analysis

import (
	"context"
	"regexp"
	"strings"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/cursor"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/symbols/spelling"
)

// Link is one step in the travels of a value.
type Link struct {
	At      inspect.At
	Text    string // what happened to the value here
	Syscall string // the system call that brought it in
	// End is set in the last link: "computed", "constant", "event", "assembled", "not modelled", "too long" or "start".
	End       string
	Own       inspect.Frame
	Goroutine int64
}

// Origin follows the value in a place or "$register" back through its copies, newest first.
// An empty place means what Subject says.
func (a *Analyst) Origin(ctx context.Context, place string) ([]Link, error) {
	return cursor.UseAtCursor(ctx, a.Cursor, func(ctx context.Context, r *cursor.Replay, from cursor.State) ([]Link, error) {
		origin, err := followBack(ctx, r, from, strings.TrimSpace(place))
		if err != nil {
			return nil, err
		}
		var chain []Link
		for _, link := range origin.Chain {
			l := r.Programs.Of(link.Mappings).LocationAt(uint64(link.At.PC))
			at := inspect.At{
				Position: link.At, PID: link.PID, TID: link.TID, PC: link.At.PC, Function: spelling.Escape(l.Function), File: l.File, Line: l.Line,
			}
			chain = append(chain, Link{At: at, Text: spelling.Escape(link.Text), Syscall: link.Syscall})
		}
		if len(chain) > 0 {
			chain[len(chain)-1].End = string(origin.End)
		}
		return chain, nil
	})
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

var registerPlace = regexp.MustCompile(`^\$(\w+)$`)

func followBack(ctx context.Context, r *cursor.Replay, from cursor.State, place string) (engine.Origin, error) {
	if place == "" && aboutToStore(from) {
		// The bytes still hold the old value, and the new one is what matters.
		if _, err := r.Engine.Step(ctx, engine.Forward, from.TID, 1); err != nil {
			return engine.Origin{}, err
		}
		return r.Engine.Origin(ctx, from.TID, engine.Place{Memory: from.Write.Span})
	}
	if place == "" {
		return r.Engine.FaultOrigin(ctx)
	}
	f := from.Focus
	if m := registerPlace.FindStringSubmatch(place); m != nil {
		if f.Parked != 0 {
			return engine.Origin{}, inspect.ErrParked(f)
		}
		return r.Engine.Origin(ctx, f.TID, engine.Place{Register: m[1]})
	}
	p, err := r.Place(place, f)
	if err != nil {
		return engine.Origin{}, err
	}
	return r.Engine.Origin(ctx, f.TID, engine.Place{Memory: p.Span})
}
