package gdbserver

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/ttd/ttd/session"
)

// A request is one resume. A signal that gdb asks to deliver is no part of it: the recording has its own.
type request struct {
	motion    session.Motion // StepInstruction or Continue
	direction session.Direction
	thread    session.TID // the one to step, or the only one whose breakpoints count; zero for no choice
}

func (g *server) resumeWith(motion session.Motion, direction session.Direction) handler {
	return func(ctx context.Context, address string) (string, error) {
		if address != "" {
			return "", errReadOnly
		}
		return g.resume(ctx, request{motion, direction, g.resumed})
	}
}

// resumeThreads answers vCont, whose actions look like "s:1a2b;c".
func (g *server) resumeThreads(ctx context.Context, args string) (string, error) {
	r := request{motion: session.Continue, direction: session.Forward}
	actions := strings.Split(strings.ToLower(args), ";")
	for _, action := range actions {
		verb, id, _ := strings.Cut(action, ":")
		tid, err := parseThread(id)
		switch {
		case err == nil && strings.HasPrefix(verb, "s"):
			return g.resume(ctx, request{session.StepInstruction, session.Forward, tid})
		case err != nil || !strings.HasPrefix(verb, "c"):
			return "", errMalformed
		case len(actions) == 1:
			r.thread = tid
		}
	}
	return g.resume(ctx, r)
}

// resume always ends in a stop reply, since gdb makes little sense of anything else.
func (g *server) resume(ctx context.Context, r request) (string, error) {
	if g.detached {
		return "", errors.New("gdb is not attached")
	}
	g.inspected = 0
	if g.calls.inFrame() {
		return g.runCall(ctx, r), nil
	}
	g.calls.discard()
	g.syscalls.reached = nil
	if g.steps.direction != r.direction {
		g.steps = stepOvers{direction: r.direction, counted: map[session.Position]bool{}}
	}
	from := g.session.State()
	moving, done := g.link.interruptible(ctx)
	reply, err := g.move(moving, r, from)
	interrupted := done()
	if err == nil {
		if interrupted {
			g.link.interrupt() // the move got there first, and gdb may be about to make a million more
		}
		return reply, nil
	}
	g.steps = stepOvers{}
	if g.session.State().At != from.At {
		if _, err := g.session.Restore(ctx, from); err != nil {
			return "", err
		}
	}
	if interrupted {
		g.link.print("ttd: interrupted; still at " + from.Position.String())
	} else {
		g.link.print("ttd: " + session.Escape(err.Error()))
	}
	// Of all signals, this one makes gdb stop whatever it was in the middle of.
	return stopReply(signalInterrupt, from.TID, ""), nil
}

func (g *server) move(ctx context.Context, r request, from session.State) (string, error) {
	if err := ctx.Err(); err != nil {
		return "", err
	}
	move := g.run
	if r.motion == session.StepInstruction {
		move = g.step
	}
	to, err := move(ctx, r, from)
	if err != nil {
		return "", err
	}
	return g.report(ctx, r, from, to)
}

func (g *server) run(ctx context.Context, r request, from session.State) (session.State, error) {
	if start := g.steps.beginRun(g.traps); start != nil {
		if _, err := g.session.Restore(ctx, *start); err != nil {
			return from, err
		}
	}
	for traps := g.traps.list(); ; {
		to, err := g.syscalls.runTo(ctx, g.session, r.direction, traps)
		if err != nil || to.Stop != session.StopBreakpoint {
			return to, err
		}
		if (r.thread == 0 || to.TID == r.thread) && !g.steps.counted[to.Position] {
			return to, nil
		}
	}
}

func (g *server) step(ctx context.Context, r request, from session.State) (to session.State, err error) {
	if tid := cmp.Or(r.thread, from.TID); tid != from.TID {
		if from, err = g.session.SelectThread(ctx, tid); err != nil {
			return to, err
		}
	}
	watched, err := g.traps.watchedValues(ctx, g.session)
	if err != nil {
		return to, err
	}
	if to, err = g.session.Move(ctx, r.motion, r.direction, 1); err != nil {
		return to, err
	}
	if to.Position.Image != from.Position.Image {
		// gdb passes an exec only when it is told of one, and only forwards.
		to, err = g.session.Restore(ctx, from)
		to.Stop = edge(r.direction)
		return to, err
	}
	if to.Stop != session.StopDone {
		return to, nil
	}
	to.Write, err = firstChange(ctx, g.session, watched)
	if err == nil && to.Write == nil {
		to.Read, err = g.readInStep(ctx, from.Position, to.Position)
	}
	if to.Write != nil || to.Read != nil {
		to.Stop = session.StopWatchpoint
	} else {
		g.steps.note(from, to, g.traps)
	}
	return to, err
}

// readInStep returns what a step in either direction has touched of the watches for reads, or nil.
func (g *server) readInStep(ctx context.Context, from, to session.Position) (*session.Read, error) {
	if to.Compare(from) < 0 {
		from, to = to, from
	}
	span, err := g.session.TouchedBetween(ctx, from, to, g.traps.list())
	if span.Len == 0 {
		return nil, err
	}
	return &session.Read{Span: span}, err
}

func edge(direction session.Direction) session.Stop {
	if direction == session.Forward {
		return session.StopEnd
	}
	return session.StopStart
}
