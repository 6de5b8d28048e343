package dapserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/google/go-dap"

	"github.com/ttd/ttd/session"
)

// A group is the breakpoints that one request replaces.
type group struct {
	reason stopReason
	file   string // as the editor names it
}

// A wish is one breakpoint as the editor asks for it.
type wish struct{ subject, condition, hitCondition, logMessage string }

// A point is a wish that has been granted.
type point struct {
	session.Breakpoint
	log *logPoint // if it is one; the session does not have it then
}

// breakpoints is those that the editor has set. Their ids are the session's.
type breakpoints struct {
	groups  map[group]map[wish]point
	reasons map[int]stopReason
	places  []dataPlace // by dataId
}

// replace makes a group what is wished. Those that stay keep their ids, and a watch keeps its bytes.
func (d *server) replace(g group, wishes []wish, set func(wish) (point, error)) (answers []dap.Breakpoint) {
	b := &d.breakpoints
	if b.groups == nil {
		b.groups, b.reasons = map[group]map[wish]point{}, map[int]stopReason{}
	}
	old, granted := b.groups[g], map[wish]point{}
	grant := func(w wish) (point, error) {
		if w.hitCondition != "" {
			return point{}, errors.New("a count of hits has no meaning in a run that goes both ways; use a condition")
		}
		for _, have := range []map[wish]point{granted, old} {
			if p, ok := have[w]; ok {
				return p, nil
			}
		}
		return set(w)
	}
	answers = []dap.Breakpoint{}
	for _, w := range wishes {
		p, err := grant(w)
		if err != nil {
			answers = append(answers, dap.Breakpoint{Message: session.Escape(err.Error())})
			continue
		}
		granted[w], b.reasons[p.ID] = p, g.reason
		answer := dap.Breakpoint{Id: p.ID, Verified: true}
		if len(p.Locations) > 0 && !p.Catch {
			at := p.Locations[0]
			answer.InstructionReference = hex(at.PC)
			if answer.Source = d.showSource(at.File); answer.Source != nil {
				answer.Line = d.client.line(at.Line)
			}
		}
		answers = append(answers, answer)
	}
	for w, p := range old {
		if _, stays := granted[w]; !stays {
			_ = d.session.Delete(p.ID) // it fails for a log point, which the session does not have
			delete(b.reasons, p.ID)
		}
	}
	b.groups[g] = granted
	return answers
}

// announceDeleted tells the editor of its breakpoints that a command has removed.
func (d *server) announceDeleted() {
	left := d.session.Breakpoints()
	for _, points := range d.breakpoints.groups {
		maps.DeleteFunc(points, func(_ wish, p point) bool {
			if p.log != nil || slices.ContainsFunc(left, func(b session.Breakpoint) bool { return b.ID == p.ID }) {
				return false
			}
			d.link.event("breakpoint", dap.BreakpointEventBody{Reason: "removed", Breakpoint: dap.Breakpoint{Id: p.ID}})
			return true
		})
	}
}

// breakAt grants wishes whose subject is a location.
func (t *target) breakAt(ctx context.Context) func(wish) (point, error) {
	return func(w wish) (p point, err error) {
		if w.logMessage != "" {
			if p.log, err = parseLogPoint(w); err != nil {
				return p, err
			}
		}
		p.Breakpoint, err = t.session.Break(ctx, w.subject, w.condition)
		if err == nil && p.log != nil {
			err = t.session.Delete(p.ID) // it has been checked, and has an id
		}
		return p, err
	}
}

func (d *server) setLineBreakpoints(ctx context.Context, args dap.SetBreakpointsArguments) (body dap.SetBreakpointsResponseBody, err error) {
	if args.Breakpoints == nil {
		for _, line := range args.Lines {
			args.Breakpoints = append(args.Breakpoints, dap.SourceBreakpoint{Line: line})
		}
	}
	var wishes []wish
	for _, b := range args.Breakpoints {
		line := d.client.ownLine(b.Line)
		location := fmt.Sprintf("%s:%d", d.sources.recordedName(ctx, args.Source, line), line)
		wishes = append(wishes, wish{location, b.Condition, b.HitCondition, b.LogMessage})
	}
	g := group{reasonBreakpoint, fmt.Sprint(args.Source.SourceReference, args.Source.Path)}
	body.Breakpoints = d.replace(g, wishes, d.breakAt(ctx))
	for n, answer := range body.Breakpoints {
		if answer.Source == nil {
			body.Breakpoints[n].Line = args.Breakpoints[n].Line
		}
		// It stays in the file that it was set in, by whichever path the editor has that open.
		body.Breakpoints[n].Source = &args.Source
	}
	return body, nil
}

func (d *server) setFunctionBreakpoints(ctx context.Context, args dap.SetFunctionBreakpointsArguments) (dap.SetBreakpointsResponseBody, error) {
	var wishes []wish
	for _, b := range args.Breakpoints {
		wishes = append(wishes, wish{subject: b.Name, condition: b.Condition, hitCondition: b.HitCondition})
	}
	return dap.SetBreakpointsResponseBody{Breakpoints: d.replace(group{reason: reasonFunction}, wishes, d.breakAt(ctx))}, nil
}

func (d *server) setInstructionBreakpoints(ctx context.Context, args dap.SetInstructionBreakpointsArguments) (body dap.SetBreakpointsResponseBody, err error) {
	var wishes []wish
	for _, b := range args.Breakpoints {
		address, err := parseAddress(b.InstructionReference, b.Offset)
		if err != nil {
			return body, err
		}
		wishes = append(wishes, wish{subject: "*" + hex(address), condition: b.Condition, hitCondition: b.HitCondition})
	}
	body.Breakpoints = d.replace(group{reason: reasonInstruction}, wishes, d.breakAt(ctx))
	return body, nil
}

const eventFilter = "event"

// exceptionFilters has the ids that the catch command takes, and eventFilter for a query.
var exceptionFilters = []dap.ExceptionBreakpointsFilter{
	{Filter: "throw", Label: "C++ throws"},
	{Filter: "panic", Label: "Go and Rust panics", Description: "Every panic, recovered or not"},
	{Filter: eventFilter, Label: "Events", Description: "Signals, or the events that match the condition",
		SupportsCondition: true, ConditionDescription: "A query, such as name:openat err:any"},
}

func (d *server) setExceptionBreakpoints(ctx context.Context, args dap.SetExceptionBreakpointsArguments) (dap.SetBreakpointsResponseBody, error) {
	var wishes []wish
	for _, filter := range args.Filters {
		wishes = append(wishes, wish{subject: filter})
	}
	for _, option := range args.FilterOptions {
		wishes = append(wishes, wish{subject: option.FilterId, condition: option.Condition})
	}
	answers := d.replace(group{reason: reasonException}, wishes, func(w wish) (p point, err error) {
		what := w.subject
		switch {
		case what == eventFilter:
			what = cmp.Or(w.condition, "kind:signal")
		case !slices.ContainsFunc(exceptionFilters, func(f dap.ExceptionBreakpointsFilter) bool { return f.Filter == what }):
			return p, fmt.Errorf("there is no exception filter %.80q", what)
		case w.condition != "":
			return p, fmt.Errorf("the filter %s takes no condition", what)
		}
		p.Breakpoint, err = d.session.Catch(ctx, what)
		return p, err
	})
	return dap.SetBreakpointsResponseBody{Breakpoints: answers}, nil
}
