// Package dapserver shows a session to an editor, by the Debug Adapter Protocol.
//
// One goroutine reads requests, and answers at once those that interrupt: cancel, pause and disconnect. The rest are
// queued for the goroutine of Serve, which alone touches the session and all that is derived from it. So a move is a
// job like any other, whose response is sent before the work and not after it.
package dapserver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/google/go-dap"

	"github.com/ttd/ttd/session"
)

// Options say what a client may open, and how.
type Options struct {
	Trace    string // what launch opens if it names nothing; empty for the newest recording
	Confined bool   // the client may be another user: it gets Trace, and no other file or program
	Session  session.Options
}

// parting is how long the requests that a client sent before it hung up may still take.
const parting = time.Second

// server is the state of one connection.
type server struct {
	options Options
	link    *link
	jobs    *jobs
	client  client
	*target // nil before launch
}

// Serve answers one client until it disconnects or ctx ends, which is no error. The caller closes conn afterwards.
func Serve(ctx context.Context, conn io.ReadWriter, options Options) error {
	ctx, end := context.WithCancel(ctx)
	defer end()
	working, stopWork := context.WithCancel(ctx)
	defer stopWork()
	d := &server{options: options, link: newLink(conn, end), jobs: newJobs(working)}
	d.client.LinesStartAt1, d.client.ColumnsStartAt1 = true, true
	broken := make(chan error, 1)
	go func() {
		broken <- d.receive()
		close(d.jobs.queue)
		time.AfterFunc(parting, stopWork)
	}()
	defer d.closeTarget()
	for {
		select {
		case j, open := <-d.jobs.queue:
			if !open {
				return <-broken
			}
			d.run(j)
		case <-ctx.Done():
			return nil
		}
	}
}

// receive reads requests up to the last.
func (d *server) receive() error {
	for {
		r, err := d.link.next()
		if r == nil {
			return err
		}
		switch r.Command {
		case "cancel":
			var args dap.CancelArguments
			err := r.decode(&args)
			d.link.respond(r, nil, err)
			d.jobs.cancel(args)
			continue
		case "pause":
			d.link.respond(r, nil, nil)
			d.jobs.pause()
			continue
		case "threads":
			// Editors ask for the threads before they offer to pause.
			if threads := d.jobs.threadsDuringMove.Load(); threads != nil {
				d.link.respond(r, threads, nil)
				continue
			}
		case "disconnect":
			d.jobs.cancelAll()
		}
		if err := d.jobs.add(r); err != nil {
			d.link.respond(r, nil, err)
		}
		if r.Command == "disconnect" {
			return nil
		}
	}
}

// A handler returns the body of a response, or a *followed.
type handler func(d *server, ctx context.Context, r *request) (body any, err error)

// followed is a response with work to do once it has been sent.
type followed struct {
	body any
	then func()
}

// with makes a handler of a method that takes the request's arguments.
func with[Arguments, Body any](method func(*server, context.Context, Arguments) (Body, error)) handler {
	return func(d *server, ctx context.Context, r *request) (any, error) {
		var args Arguments
		if err := r.decode(&args); err != nil {
			return nil, err
		}
		return method(d, ctx, args)
	}
}

// handlers lists the requests that are queued.
var handlers = map[string]struct {
	handle       handler
	beforeLaunch bool
}{
	"initialize":        {(*server).initialize, true},
	"launch":            {with((*server).launch), true},
	"attach":            {with((*server).launch), true},
	"disconnect":        {(*server).disconnect, true},
	"configurationDone": {handle: (*server).configurationDone},

	"setBreakpoints":            {handle: with((*server).setLineBreakpoints)},
	"setFunctionBreakpoints":    {handle: with((*server).setFunctionBreakpoints)},
	"setInstructionBreakpoints": {handle: with((*server).setInstructionBreakpoints)},
	"setExceptionBreakpoints":   {handle: with((*server).setExceptionBreakpoints)},
	"setDataBreakpoints":        {handle: with((*server).setDataBreakpoints)},
	"dataBreakpointInfo":        {handle: with((*server).dataBreakpointInfo)},

	"continue":        {handle: moves(session.Forward, session.Continue, session.Continue)},
	"reverseContinue": {handle: moves(session.Backward, session.Continue, session.Continue)},
	"next":            {handle: moves(session.Forward, session.Next, session.NextInstruction)},
	"stepBack":        {handle: moves(session.Backward, session.Next, session.StepInstruction)},
	"stepIn":          {handle: moves(session.Forward, session.Step, session.StepInstruction)},
	"stepOut":         {handle: moves(session.Forward, session.Finish, session.Finish)},
	"gotoTargets":     {handle: with((*server).gotoTargets)},
	"goto":            {handle: with((*server).gotoLine)},

	"threads":       {handle: with((*server).threads)},
	"stackTrace":    {handle: with((*server).stackTrace)},
	"exceptionInfo": {handle: with((*server).exceptionInfo)},
	"scopes":        {handle: with((*server).scopes)},
	"variables":     {handle: with((*server).variables)},
	"evaluate":      {handle: with((*server).evaluate)},
	"completions":   {handle: with((*server).completions)},
	"source":        {handle: with((*server).source)},
	"readMemory":    {handle: with((*server).readMemory)},
	"disassemble":   {handle: with((*server).disassemble)},
}

func (d *server) run(j *job) {
	defer d.jobs.finish(j)
	defer d.showProgress(j)()
	body, err := d.handle(j)
	next, _ := body.(*followed)
	if next != nil {
		body = next.body
	}
	d.link.respond(j.request, body, err)
	if err == nil && next != nil {
		next.then()
	}
	if d.target != nil {
		for _, warning := range d.session.Warnings() {
			d.link.print(console, warning)
		}
	}
}

func (d *server) handle(j *job) (body any, err error) {
	entry, known := handlers[j.Command]
	switch {
	case !known:
		return nil, fmt.Errorf("ttd does not support the request %.80q", j.Command)
	case j.ctx.Err() != nil && j.Command != "disconnect": // it succeeds however long the job before took to end
		return nil, j.ctx.Err()
	case d.target == nil && !entry.beforeLaunch:
		return nil, errors.New("no recording is open; send launch first")
	}
	return entry.handle(d, j.ctx, j.request)
}

// client is what an editor has said of itself.
type client dap.InitializeRequestArguments

func (c client) line(n int) int {
	if c.LinesStartAt1 || n == 0 {
		return n
	}
	return n - 1
}

func (c client) ownLine(n int) int { return n + 1 - c.line(1) }

func (c client) firstColumn() int {
	if c.ColumnsStartAt1 {
		return 1
	}
	return 0
}

func (d *server) initialize(_ context.Context, r *request) (any, error) {
	return dap.Capabilities{
		SupportsConfigurationDoneRequest: true,
		SupportsStepBack:                 true,
		SupportsSteppingGranularity:      true,
		SupportsGotoTargetsRequest:       true,
		SupportsCancelRequest:            true,
		SupportsFunctionBreakpoints:      true,
		SupportsConditionalBreakpoints:   true,
		SupportsLogPoints:                true,
		SupportsDataBreakpoints:          true,
		SupportsInstructionBreakpoints:   true,
		SupportsExceptionFilterOptions:   true,
		ExceptionBreakpointFilters:       exceptionFilters,
		SupportsExceptionInfoRequest:     true,
		SupportsDelayedStackTraceLoading: true,
		SupportsEvaluateForHovers:        true,
		SupportsCompletionsRequest:       true,
		SupportsReadMemoryRequest:        true,
		SupportsDisassembleRequest:       true,
	}, r.decode(&d.client)
}

func (d *server) disconnect(context.Context, *request) (any, error) {
	d.closeTarget()
	d.link.event("terminated", nil)
	return nil, nil
}

// request is a request whose arguments are still to be read.
type request struct {
	dap.Request
	Arguments json.RawMessage `json:"arguments"`
}

func (r *request) decode(into any) error {
	if r.Arguments == nil {
		return nil
	}
	if err := json.Unmarshal(r.Arguments, into); err != nil {
		return fmt.Errorf("the arguments of %s are malformed: %w", r.Command, err)
	}
	return nil
}
