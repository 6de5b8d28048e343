package session

import (
	"context"
	"regexp"
	"strings"

	"github.com/ttd/ttd/engine"
)

// Link is one step in the travels of a value.
type Link struct {
	At      At
	Text    string // what happened to the value here
	Syscall string // the system call that brought it in
	// End is set in the last link: "computed", "constant", "event", "assembled", "not modelled", "too long" or "start".
	End string
}

// Origin follows the value in a place or "$register" back through its copies, newest first.
// An empty place means the bad address of the fault at the cursor.
func (s *Session) Origin(ctx context.Context, place string) ([]Link, error) {
	return atCursor(ctx, s, func(ctx context.Context) ([]Link, error) {
		origin, err := s.followBack(ctx, strings.TrimSpace(place))
		if s.stack = nil; err != nil {
			return nil, err
		}
		var chain []Link
		for _, link := range origin.Chain {
			l := s.programs.of(link.Mappings).LocationAt(uint64(link.At.PC))
			at := At{link.At, link.PID, link.TID, link.At.PC, Escape(l.Function), l.File, l.Line}
			chain = append(chain, Link{At: at, Text: Escape(link.Text), Syscall: link.Syscall})
		}
		if len(chain) > 0 {
			chain[len(chain)-1].End = string(origin.End)
		}
		return chain, nil
	})
}

var registerPlace = regexp.MustCompile(`^\$(\w+)$`)

func (s *Session) followBack(ctx context.Context, place string) (engine.Origin, error) {
	if place == "" {
		return s.replay.FaultOrigin(ctx)
	}
	f := s.State().focus
	if m := registerPlace.FindStringSubmatch(place); m != nil {
		if f.parked != 0 {
			return engine.Origin{}, errParked(f)
		}
		return s.replay.Origin(ctx, f.tid, engine.Place{Register: m[1]})
	}
	p, err := s.newPlace(place)
	if err != nil {
		return engine.Origin{}, err
	}
	return s.replay.Origin(ctx, f.tid, engine.Place{Memory: p.span})
}
