package dapserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"strings"

	"github.com/google/go-dap"

	"github.com/ttd/ttd/session"
)

const (
	maxGoroutines = 1000
	maxFrames     = 10_000
)

// threadID is the protocol's name for a thread or a goroutine: a TID, or goroutineBase plus a goroutine's id.
type threadID int

// goroutineBase is above every TID.
const goroutineBase = 10_000_000

func goroutineID(id int64) threadID { return threadID(goroutineBase + id) }

func focusedThread(state session.State) threadID {
	if state.Goroutine != 0 {
		return goroutineID(state.Goroutine)
	}
	return threadID(state.TID)
}

// split returns the one of the two that it is.
func (id threadID) split() (session.TID, int64) {
	if id > goroutineBase {
		return 0, int64(id - goroutineBase)
	}
	return session.TID(max(id, 0)), 0
}

// frame is what a frame's id stands for.
type frame struct {
	thread threadID
	number int
}

func (t *target) inspect(f frame) session.Inspector {
	tid, goroutine := f.thread.split()
	return t.session.Inspect(tid, goroutine, f.number)
}

// frameOf looks up an id that a request may leave out, and so mean the selected frame.
func (t *target) frameOf(id int) (frame, error) {
	if id == 0 {
		return selectedFrame(t.session.State()), nil
	}
	return lookUp[frame](&t.handles, id)
}

func selectedFrame(state session.State) frame { return frame{focusedThread(state), state.Frame.Number} }

func (t *target) focusThread(ctx context.Context, id threadID) error {
	if id == 0 || id == focusedThread(t.session.State()) {
		return nil
	}
	tid, goroutine := id.split()
	if goroutine != 0 {
		return t.session.Execute(ctx, fmt.Sprint("goroutine ", goroutine)).Err
	}
	_, err := t.session.SelectThread(ctx, tid)
	return err
}

func (t *target) focusFrame(ctx context.Context, f frame) error {
	if err := t.focusThread(ctx, f.thread); err != nil || t.session.State().Frame.Number == f.number {
		return err
	}
	_, err := t.session.SelectFrame(ctx, f.number)
	return err
}

// within does work that knows only the selected frame, in another, and puts the cursor and focus back.
func (d *server) within(ctx context.Context, f frame, work func() error) error {
	before := d.session.State()
	err := d.focusFrame(ctx, f)
	if err == nil {
		err = work()
	}
	return errors.Join(err, d.restore(before))
}

// restore goes back to a state, even for a job that has been cancelled.
func (d *server) restore(state session.State) error {
	if now := d.session.State(); now.Position == state.Position && selectedFrame(now) == selectedFrame(state) {
		return nil
	}
	_, err := d.session.Restore(d.jobs.ctx, state)
	return err
}

// threads lists the program's goroutines, then the threads that run none of them.
func (d *server) threads(ctx context.Context, _ struct{}) (*dap.ThreadsResponseBody, error) {
	threads, err := d.session.Threads(ctx)
	if err != nil {
		return nil, err
	}
	goroutines, _ := d.session.Goroutines(ctx) // if they cannot be read, the threads still can
	focused := focusedThread(d.session.State())
	body := &dap.ThreadsResponseBody{Threads: []dap.Thread{}}
	add := func(id threadID, words ...string) {
		body.Threads = append(body.Threads, dap.Thread{Id: int(id), Name: strings.Join(strings.Fields(strings.Join(words, " ")), " ")})
	}
	taken := map[threadID]bool{}
	for _, g := range goroutines {
		if id := goroutineID(g.ID); id == focused || !g.System && (g.Thread != 0 || len(body.Threads) < maxGoroutines) {
			add(id, fmt.Sprint("goroutine ", g.ID), g.Location.Function, "("+g.State+")")
			taken[threadID(g.Thread)] = true
		}
	}
	for _, t := range threads {
		if id := threadID(t.TID); id == focused || !taken[id] {
			add(id, fmt.Sprint("thread ", t.TID), t.Name)
		}
	}
	d.handles.threads = body
	return body, nil
}

// lastThreads is the list that the editor has, or else just the thread in focus.
func (t *target) lastThreads() *dap.ThreadsResponseBody {
	focused := dap.Thread{Id: int(focusedThread(t.session.State())), Name: "replaying"}
	return cmp.Or(t.handles.threads, &dap.ThreadsResponseBody{Threads: []dap.Thread{focused}})
}

func (d *server) stackTrace(ctx context.Context, args dap.StackTraceArguments) (body dap.StackTraceResponseBody, err error) {
	if args.StartFrame < 0 || args.Levels < 0 {
		return body, errors.New("startFrame and levels cannot be negative")
	}
	thread := threadID(args.ThreadId)
	start := min(args.StartFrame, math.MaxInt32)
	end := start + min(cmp.Or(args.Levels, maxFrames), maxFrames)
	frames, note, err := d.inspect(frame{thread: thread}).Frames(ctx, end+1)
	if err != nil {
		return body, err
	}
	selected := selectedFrame(d.session.State())
	body.StackFrames = []dap.StackFrame{}
	for _, f := range frames[min(start, len(frames)):min(end, len(frames))] {
		shown := d.describeFrame(frame{thread, f.Number}, f)
		if thread == selected.thread && f.Number < selected.number {
			// Editors open on the first frame that is not played down.
			shown.PresentationHint = "subtle"
			if shown.Source != nil {
				shown.Source.PresentationHint = "deemphasize"
			}
		}
		body.StackFrames = append(body.StackFrames, shown)
	}
	// With no total, an editor asks on until it is given fewer than it asked for.
	if len(frames) <= end {
		body.TotalFrames = len(frames)
		if note != "" && start <= len(frames) && len(frames) < end {
			body.StackFrames = append(body.StackFrames, dap.StackFrame{Id: d.handles.add(note), Name: note, PresentationHint: "label"})
			body.TotalFrames++
		}
	}
	return body, nil
}

func (d *server) describeFrame(id frame, f session.Frame) dap.StackFrame {
	shown := dap.StackFrame{Id: d.handles.addFrame(id), Name: f.Function, InstructionPointerReference: hex(f.PC)}
	if shown.Name == "" {
		shown.Name = hex(f.PC)
		if f.Module != "" {
			shown.Name += " in " + session.Escape(filepath.Base(f.Module))
		}
	}
	if f.HasSource && f.Line > 0 {
		shown.Source = d.showSource(f.File)
	}
	if shown.Source != nil {
		shown.Line, shown.Column = d.client.line(f.Line), d.client.firstColumn()
		return shown
	}
	shown.PresentationHint = "subtle"
	if f.Line > 0 {
		shown.Name += fmt.Sprintf(" at %s:%d", session.Escape(f.File), f.Line)
	}
	return shown
}
