package dapserver

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/google/go-dap"

	"github.com/ttd/ttd/session"
)

// dataPlace is what a dataId stands for. A place means something only in its frame, at the moment when it was named.
type dataPlace struct {
	text  string
	frame frame
	state session.State
}

func (d *server) dataBreakpointInfo(ctx context.Context, args dap.DataBreakpointInfoArguments) (body dap.DataBreakpointInfoResponseBody, _ error) {
	n, err := d.nodeToWatch(ctx, args)
	if err != nil {
		body.Description = session.Escape(err.Error())
		return body, ctx.Err()
	}
	place := dataPlace{n.Expression, n.frame, d.session.State()}
	if place.text == "" && n.Span.Len > 0 {
		place.text = fmt.Sprintf("%s:%d", hex(n.Span.Addr), n.Span.Len)
	}
	if place.text == "" {
		body.Description = n.Name + " is not stored anywhere"
		return body, nil
	}
	body.DataId, body.Description = strconv.Itoa(len(d.breakpoints.places)), session.Escape(place.text)
	body.AccessTypes = []dap.DataBreakpointAccessType{"write"}
	d.breakpoints.places = append(d.breakpoints.places, place)
	return body, nil
}

func (d *server) nodeToWatch(ctx context.Context, args dap.DataBreakpointInfoArguments) (n node, err error) {
	if args.VariablesReference != 0 {
		return d.findNode(ctx, args.VariablesReference, args.Name)
	}
	if n.frame, err = d.frameOf(args.FrameId); err != nil {
		return n, err
	}
	n.Variable, err = d.inspect(n.frame).Evaluate(ctx, args.Name)
	return n, err
}

func (d *server) setDataBreakpoints(ctx context.Context, args dap.SetDataBreakpointsArguments) (body dap.SetBreakpointsResponseBody, err error) {
	var wishes []wish
	for _, b := range args.Breakpoints {
		if b.AccessType != "" && b.AccessType != "write" {
			return body, errors.New("a data breakpoint stops for changes alone; the commands last-read and next-read find reads")
		}
		wishes = append(wishes, wish{subject: b.DataId, condition: b.Condition, hitCondition: b.HitCondition})
	}
	now := d.session.State()
	body.Breakpoints = d.replace(group{reason: reasonData}, wishes, func(w wish) (p point, err error) {
		n, err := strconv.Atoi(w.subject)
		if err != nil || n < 0 || n >= len(d.breakpoints.places) {
			return p, errors.New("this data breakpoint is from another debugging session")
		}
		place := d.breakpoints.places[n]
		if err := d.restore(place.state); err != nil {
			return p, err
		}
		err = d.within(ctx, place.frame, func() (err error) {
			p.Breakpoint, err = d.session.Watch(ctx, place.text, w.condition)
			return err
		})
		return p, err
	})
	return body, d.restore(now)
}
