package app

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/ui/internal/action"
	"github.com/ttd/ttd/ui/internal/prompt"
	"github.com/ttd/ttd/ui/internal/work"
)

// mover moves the cursor: in time, and among frames and threads.
type mover struct {
	session *session.Session
	keys    *action.Keymap
	screen  *screen
	prompts *prompter
	worker  *worker
	axis    *axis
	pending *pendingScrub
}

// begin prepares the panes for a move.
func (v *mover) begin() {
	v.screen.panes.disassembly.Follow(false)
	v.axis.pinned, v.axis.endUnknown, v.pending, v.screen.sameBytes = false, true, nil, false
	v.axis.jumping = false
}

// move queues a move that can be undone. arrived may be nil.
func (v *mover) move(kind work.Kind, label string, run func(context.Context) (session.State, error), arrived func(session.State)) {
	v.begin()
	v.worker.submit(kind, label, func(ctx context.Context) (func(), error) {
		state, err := run(ctx)
		if arrived == nil {
			return nil, err
		}
		return func() { arrived(state) }, err
	}, nil)
}

func (v *mover) step(motion session.Motion, direction session.Direction) {
	label := "Running"
	if direction == session.Backward {
		label = "Running backwards"
	}
	v.move(work.Slow, label, func(ctx context.Context) (session.State, error) {
		return v.session.Move(ctx, motion, direction, 1)
	}, nil)
}

func (v *mover) seek(to session.Position) {
	v.move(work.Seek, "Seeking", func(ctx context.Context) (session.State, error) { return v.session.Seek(ctx, to) }, nil)
	v.axis.predictCursor(to)
}

func (v *mover) seekEvent(event session.Event) {
	v.move(work.Seek, "Seeking", func(ctx context.Context) (session.State, error) { return v.session.SeekEvent(ctx, event.Number) }, nil)
	v.axis.predictCursor(event.Position)
}

func (v *mover) seekPrint(line session.OutputLine) {
	v.move(work.Seek, "Finding what printed it", func(ctx context.Context) (session.State, error) { return v.session.SeekPrinted(ctx, line) }, nil)
}

// seekWrite goes to a write that is already known, with the write as the reason for being there.
func (v *mover) seekWrite(write session.Write) {
	v.move(work.Seek, "Seeking", func(ctx context.Context) (session.State, error) {
		state, err := v.session.Seek(ctx, write.At.Position)
		if err != nil {
			return state, err
		}
		state.Stop, state.Write = session.StopWatchpoint, &write
		if _, err := v.session.Restore(ctx, state); err != nil {
			return state, err
		}
		return v.session.SelectFrame(ctx, write.Own.Number)
	}, nil)
	v.axis.predictCursor(write.At.Position)
}

func (v *mover) seekCall(call session.Call) {
	v.move(work.Seek, "Seeking the call", func(ctx context.Context) (session.State, error) { return v.session.SeekCall(ctx, call) }, nil)
	v.axis.predictCursor(call.During)
	v.axis.endUnknown = true // it began some time before that
}

func (v *mover) seekSite(to session.Position, frame int) {
	v.move(work.Seek, "Seeking", func(ctx context.Context) (session.State, error) {
		if state, err := v.session.Seek(ctx, to); err != nil {
			return state, err
		}
		return v.session.SelectFrame(ctx, frame)
	}, nil)
	v.axis.predictCursor(to)
}

func (v *mover) goToEdge(direction session.Direction) {
	v.move(work.Seek, "Seeking", func(ctx context.Context) (session.State, error) {
		return v.session.SeekEdge(ctx, direction)
	}, nil)
	v.axis.pinCursor(float64(max(direction, 0)))
}

func (v *mover) goToFailure() {
	v.move(work.Seek, "Replaying to the failure", v.session.SeekFailure, nil)
}

func (v *mover) goTo(target string) {
	if target != "" {
		v.execute("goto " + target)
		return
	}
	q := v.prompts.ask("go to: ", "", v.goTo)
	q.Example = "50%, event 120, tick 5000, start, end, main, failure or a position"
	v.prompts.completeAs(q, "goto ")
}

// framing are the commands after which Disassembly shows the selected frame rather than the thread's pc.
var framing = []string{"frame", "up", "down", "goroutine"}

// execute runs a line of the session's language, and shows the answer.
func (v *mover) execute(line string) {
	command, _, _ := session.LookupCommand(line)
	kind := work.Kept
	if command.Moves || command.Name == "index" {
		kind = work.Slow
		v.begin()
		v.axis.jumping = command.Name == "goto"
	}
	if slices.Contains(framing, command.Name) {
		v.screen.panes.disassembly.Follow(true)
		v.screen.sameBytes = false
	}
	v.worker.submit(kind, "Running "+command.Name, func(ctx context.Context) (func(), error) {
		answer := v.session.Execute(ctx, line)
		return func() {
			v.axis.showMarks()
			for _, warning := range answer.Warnings {
				v.screen.warn(warning)
			}
			if !answer.Moved && !slices.Contains(framing, command.Name) {
				v.screen.showAnswer(line, answer.Text())
			}
		}, answer.Err
	}, nil)
}

// undoMove queues an undo or redo, so that it comes after the moves that still wait.
func (v *mover) undoMove(undo func(*session.Session, context.Context) (session.State, error), ifNone string) {
	v.begin()
	v.axis.jumping = true
	v.worker.submit(work.Slow, "Seeking", func(ctx context.Context) (func(), error) {
		if _, err := undo(v.session, ctx); !errors.Is(err, session.ErrNoMove) {
			return nil, err
		}
		return func() { v.screen.say(ifNone) }, nil
	}, nil)
}

func (v *mover) runTo(location string) {
	v.move(work.Slow, "Running to the line", func(ctx context.Context) (session.State, error) {
		return v.session.RunToLocation(ctx, location)
	}, nil)
}

func (v *mover) changeFrame(outwards int) {
	v.screen.panes.disassembly.Follow(true)
	v.screen.sameBytes = false
	v.worker.submit(work.Slow, "Reading the stack", func(ctx context.Context) (func(), error) {
		n := v.session.State().Frame.Number + outwards
		if n < 0 {
			return func() { v.screen.say("This is the innermost frame") }, nil
		}
		_, err := v.session.SelectFrame(ctx, n)
		return nil, err
	}, nil)
}

func (v *mover) changeThread(step int) {
	v.begin()
	v.worker.submit(work.Slow, "Reading the threads", func(ctx context.Context) (func(), error) {
		threads, err := v.session.Threads(ctx)
		if err != nil || len(threads) < 2 {
			return func() { v.screen.say("There is no other thread now") }, err
		}
		i := slices.IndexFunc(threads, func(t session.Thread) bool { return t.Focused })
		_, err = v.session.SelectThread(ctx, threads[(max(i, 0)+step+len(threads))%len(threads)].TID)
		return nil, err
	}, nil)
}

func (v *mover) setBookmark(name string) {
	set := func(name string) {
		v.worker.submit(work.Kept, "Saving the bookmark", func(context.Context) (func(), error) {
			bookmark, err := v.session.SetBookmark(name)
			return func() {
				v.axis.showMarks()
				v.screen.say(fmt.Sprintf("Saved bookmark %s; %s lists them", bookmark.Name, v.keys.Label(action.Bookmarks)))
			}, err
		}, nil)
	}
	if name != "" {
		set(name)
		return
	}
	q := v.prompts.ask("bookmark: ", "", set)
	q.Example, q.acceptEmpty = "a name, or nothing for a number", true
}

func (v *mover) goToBookmark(name string) {
	var choices []prompt.Choice
	for _, b := range v.session.Bookmarks() {
		if name != "" && b.Name == name {
			v.seek(b.At.Position)
			return
		}
		choices = append(choices, prompt.Choice{Line: b.Name, Note: strings.TrimSpace(b.At.Function + " " + b.At.Position.String())})
	}
	switch {
	case name != "":
		v.screen.report(fmt.Errorf("there is no bookmark %q", name))
	case len(choices) == 0:
		v.screen.say("No bookmarks yet; " + v.keys.Label(action.Bookmark) + " sets one")
	default:
		v.prompts.pick("go to bookmark: ", choices, v.goToBookmark)
	}
}

// scrubTo moves the timeline's cursor at once, and the replay after it: to an own line, if one is within reach.
func (v *mover) scrubTo(x, reach float64) {
	v.begin()
	v.axis.pinCursor(x)
	image := v.screen.state.Position.Image
	v.worker.submit(work.Seek, "Seeking", func(ctx context.Context) (func(), error) {
		err := v.scrub(ctx, image, reach, func(*session.Timeline) float64 { return x })
		if err != nil && ctx.Err() == nil {
			v.worker.group.Post(func() { v.axis.pinned = false })
		}
		return nil, err
	}, nil)
}

// scrubBy scrubs from the cursor. If a move is under way whose end is not known, the scrub starts from that end.
func (v *mover) scrubBy(direction session.Direction, fine bool) {
	distance := float64(direction) * v.screen.panes.timeline.ScrubStep(fine)
	reach := 0.0
	if !fine {
		reach = 0.45 * math.Abs(distance) // under half, so that each step lands beyond the last
	}
	if !v.axis.endUnknown {
		v.scrubTo(min(max(v.screen.panes.timeline.Cursor()+distance, 0), 1), reach)
		return
	}
	if v.pending.add(distance) {
		return
	}
	v.begin()
	pending := &pendingScrub{distance: distance}
	v.pending = pending
	v.worker.submit(work.Slow, "Seeking", func(ctx context.Context) (func(), error) {
		from := v.session.State().Position
		return nil, v.scrub(ctx, from.Image, reach, func(t *session.Timeline) float64 { return t.Fraction(from) + pending.take() })
	}, func() { pending.take() })
}

func (v *mover) scrub(ctx context.Context, image session.ImageID, reach float64, to func(*session.Timeline) float64) error {
	timeline, err := v.session.Timeline(ctx, image)
	if err == nil {
		_, err = v.session.Scrub(ctx, timeline, to(timeline), reach)
	}
	return err
}

// pendingScrub sums the scrubs that wait behind a move, so that a held key costs one seek.
type pendingScrub struct {
	mu       sync.Mutex
	distance float64
	taken    bool
}

// add reports whether the distance was in time to be added.
func (d *pendingScrub) add(distance float64) bool {
	if d == nil {
		return false
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.distance += distance
	return !d.taken
}

func (d *pendingScrub) take() float64 {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.taken = true
	return d.distance
}
