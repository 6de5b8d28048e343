package dapserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/google/go-dap"

	"github.com/ttd/ttd/session"
)

// stopReason is the protocol's word for why a move ended.
type stopReason string

const (
	reasonStep      stopReason = "step"
	reasonGoto      stopReason = "goto"
	reasonPause     stopReason = "pause"
	reasonEntry     stopReason = "entry"
	reasonEnd       stopReason = "end"
	reasonException stopReason = "exception"

	reasonBreakpoint  stopReason = "breakpoint"
	reasonFunction    stopReason = "function breakpoint"
	reasonInstruction stopReason = "instruction breakpoint"
	reasonData        stopReason = "data breakpoint"
)

var stopReasons = map[session.Stop]stopReason{
	session.StopBreakpoint: reasonBreakpoint, session.StopWatchpoint: reasonData, session.StopSignal: reasonException,
	session.StopStart: reasonEntry, session.StopEnd: reasonEnd,
}

var edges = map[session.Stop]string{session.StopStart: "Start of the recording", session.StopEnd: "End of the recording"}

// moves makes the handler of a request that is one of two motions, by its granularity.
func moves(direction session.Direction, byLine, byInstruction session.Motion) handler {
	return with(func(d *server, ctx context.Context, args dap.NextArguments) (*followed, error) {
		motion, fine := byLine, args.Granularity == "instruction"
		if fine {
			motion = byInstruction
		}
		from := d.session.State()
		var body any
		if motion == session.Continue {
			body = dap.ContinueResponseBody{AllThreadsContinued: true}
		} else if err := d.focusThread(ctx, threadID(args.ThreadId)); err != nil {
			return nil, err
		}
		move := func() error {
			if fine {
				if _, err := d.session.SelectFrame(ctx, 0); err != nil {
					return err
				}
			}
			to, err := d.session.Move(ctx, motion, direction, 1)
			if err != nil {
				return err
			}
			d.printLogPoints(ctx, from.Position, to.Position)
			if fine {
				_, err = d.session.SelectFrame(d.jobs.ctx, 0)
			}
			return err
		}
		return d.travel(body, reasonStep, move), nil
	})
}

// travel returns the response to a move, with the move to follow it.
func (d *server) travel(body any, usual stopReason, move func() error) *followed {
	// The editor may ask for the threads as soon as it has the response.
	d.jobs.threadsDuringMove.Store(d.lastThreads())
	return &followed{body, func() { d.endMove(usual, move()) }}
}

// endMove announces a stop, whatever has happened.
func (d *server) endMove(usual stopReason, err error) {
	d.jobs.threadsDuringMove.Store(nil)
	switch {
	case err == nil:
		d.announceStop(d.reasonOr(usual))
		return
	case !errors.Is(err, context.Canceled):
		d.link.print(important, err.Error())
	}
	d.announceStop(reasonPause)
}

// reasonOr says why the latest move ended.
func (t *target) reasonOr(usual stopReason) stopReason {
	state := t.session.State()
	return cmp.Or(t.breakpoints.reasons[state.Breakpoint], stopReasons[state.Stop], usual)
}

func (d *server) announceStop(reason stopReason) {
	d.handles.forget()
	state := d.session.State()
	stop := dap.StoppedEventBody{Reason: string(reason), ThreadId: int(focusedThread(state)), AllThreadsStopped: true}
	if reason != reasonPause { // the state still has the reason of the move before
		stop.Description = cmp.Or(edges[state.Stop], state.Reason())
		if state.Signal != nil {
			stop.Text = state.Signal.Name
		}
		if state.Breakpoint != 0 {
			stop.HitBreakpointIds = []int{state.Breakpoint}
		}
	}
	d.link.event("stopped", stop)
}

func (d *server) exceptionInfo(context.Context, dap.ExceptionInfoArguments) (dap.ExceptionInfoResponseBody, error) {
	state := d.session.State()
	info := dap.ExceptionInfoResponseBody{ExceptionId: "failure", Description: state.Reason(), BreakMode: "unhandled"}
	switch {
	case state.Breakpoint != 0:
		info.ExceptionId, info.BreakMode = "caught", "always"
	case state.Signal != nil:
		info.ExceptionId = state.Signal.Name
	}
	return info, nil
}

// lineTarget is what goto refers to.
type lineTarget string

// gotoTargets serves "jump to cursor", which in a recording means the next time that the line runs, else the last.
func (d *server) gotoTargets(ctx context.Context, args dap.GotoTargetsArguments) (body dap.GotoTargetsResponseBody, err error) {
	line := d.client.ownLine(args.Line)
	location := fmt.Sprintf("%s:%d", d.sources.recordedName(ctx, args.Source, line), line)
	found, err := d.session.Resolve(ctx, location)
	if len(found) > 0 {
		line = found[0].Line
	}
	body.Targets = []dap.GotoTarget{{Id: d.handles.add(lineTarget(location)), Label: fmt.Sprint("line ", line), Line: d.client.line(line)}}
	return body, err
}

func (d *server) gotoLine(ctx context.Context, args dap.GotoArguments) (*followed, error) {
	location, err := lookUp[lineTarget](&d.handles, args.TargetId)
	if err != nil {
		return nil, err
	}
	return d.travel(nil, reasonGoto, func() error {
		_, err := d.session.RunToLocation(ctx, string(location))
		return err
	}), nil
}
