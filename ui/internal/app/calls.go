package app

import (
	"context"
	"errors"
	"time"

	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/ui/internal/layout"
	"github.com/ttd/ttd/ui/internal/pane"
	"github.com/ttd/ttd/ui/internal/work"
)

// callFinder shows the run as calls and lines.
type callFinder struct {
	session *session.Session
	screen  *screen
	prompts *prompter
	worker  *worker
	mover   *mover
}

func (f *callFinder) findCalls(function string) {
	if function == "" {
		q := f.prompts.ask("calls ", f.screen.state.Frame.Function, f.findCalls)
		q.Example = "FUNCTION, then perhaps: if $result < 0"
		f.prompts.completeAs(q, "calls ")
		return
	}
	f.fill(f.begin(function), func(ctx context.Context, each func(session.Invocation)) (session.Calls, error) {
		return f.session.Calls(ctx, function, each)
	})
}

func (f *callFinder) findCallees() { f.fillCallees(f.begin(f.screen.state.Frame.Function)) }

func (f *callFinder) begin(title string) *pane.Level {
	f.screen.panes.calls.Follow(f.screen.state.Position)
	level := f.screen.panes.calls.Begin(title)
	f.screen.focus(layout.Calls)
	return level
}

func (f *callFinder) fillCallees(level *pane.Level) {
	f.fill(level, func(ctx context.Context, each func(session.Invocation)) (session.Calls, error) {
		return f.session.Callees(ctx, level.Parent, each)
	})
}

func (f *callFinder) fill(level *pane.Level, find func(context.Context, func(session.Invocation)) (session.Calls, error)) {
	calls := &f.screen.panes.calls
	found := &batch[session.Invocation]{group: f.worker.group, show: func(some []session.Invocation) { calls.Add(level, some) }}
	f.worker.submit(work.Slow, "Finding calls", func(ctx context.Context) (func(), error) {
		all, err := find(ctx, found.add)
		found.post(true)
		return func() { calls.End(level, all) }, err
	}, func() { calls.Stop(level) })
}

func (f *callFinder) seek(call session.Invocation) {
	f.mover.move(work.Seek, "Seeking", func(ctx context.Context) (session.State, error) { return f.session.SeekInvocation(ctx, call) }, nil)
}

// countLines counts the lines of the selected frame's call, however long that is.
func (f *callFinder) countLines() {
	f.worker.submit(work.Slow, "Counting this call's lines", func(ctx context.Context) (func(), error) {
		lines, err := f.session.Lines(ctx, 0)
		return func() {
			f.screen.panes.source.SetLines(lines)
			f.screen.reveal(layout.Source)
			f.screen.say(lines.Note)
		}, err
	}, nil)
}

// countShortCall does that unasked, once the user has paused, if the call is short.
func (f *callFinder) countShortCall() {
	const pause, reach = 120 * time.Millisecond, 4 << 20
	source := &f.screen.panes.source
	if _, inView := source.Line(); !inView || source.HasLines() || !f.screen.visible(layout.Source) || f.screen.state.Frame.Line == 0 {
		return
	}
	f.worker.unasked.Start(f.worker.group, func(ctx context.Context, post func(func())) {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
		if lines, err := f.session.Lines(ctx, reach); err == nil { // else Source is merely plain
			post(func() { source.SetLines(lines) })
		}
	})
}

func (f *callFinder) seekPass(direction session.Direction) {
	line, ok := f.screen.panes.source.Line()
	if !ok {
		f.screen.report(errors.New("select a line of the current function in Source first"))
		return
	}
	f.mover.move(work.Slow, "Looking for the line's passes", func(ctx context.Context) (session.State, error) {
		return f.session.SeekPass(ctx, line, direction)
	}, nil)
}
