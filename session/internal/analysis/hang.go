package analysis

import (
	"context"
	"fmt"
	"slices"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/cursor"
	"github.com/ttd/ttd/session/internal/events"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/session/internal/waits"
)

// Waits says who waits for what at the cursor, in every live process.
func (a *Analyst) Waits(ctx context.Context) (waits.Report, error) {
	return cursor.UseAtCursor(ctx, a.Cursor, func(ctx context.Context, r *cursor.Replay, _ cursor.State) (waits.Report, error) {
		return waits.Find(ctx, r)
	})
}

// The statuses with which a hang may end, other than a timeout's.
const goFatal, interrupted, killed, terminated = 2, 130, 137, 143

// Hang is Waits for a cursor at the failure, if that is a hang. Otherwise the report is empty.
func (a *Analyst) Hang(ctx context.Context) (waits.Report, error) {
	return cursor.UseAtCursor(ctx, a.Cursor, func(ctx context.Context, r *cursor.Replay, _ cursor.State) (waits.Report, error) {
		return hangAt(ctx, r)
	})
}

func hangAt(ctx context.Context, r *cursor.Replay) (waits.Report, error) {
	status := shellStatus(r.Recording.ProcessOf(r.Position().Image).Status)
	// Go ends itself when all goroutines are asleep or a test is overdue. A user may well stop a server that is only idle.
	overran := r.Recording.File.Info().Status == engine.StatusTimedOut || status == goFatal && r.Program().IsGo() && !runsOwnCode(r.Moment)
	if !overran && status != interrupted && status != killed && status != terminated {
		return waits.Report{}, nil
	}
	report, err := waits.Find(ctx, r)
	if len(report.Cycles) > 0 || overran && len(report.Busy) == 0 {
		return report, err
	}
	return waits.Report{}, err
}

func runsOwnCode(m inspect.Moment) bool { return runningStack(m).OwnFrame(0) >= 0 }

// SeekWaiter moves to a moment, and selects the own frame of a thread or goroutine there.
func (a *Analyst) SeekWaiter(ctx context.Context, to engine.Position, who waits.Who) (cursor.State, error) {
	return a.Cursor.Jump(ctx, func(ctx context.Context, r *cursor.Replay, _ cursor.State) (cursor.StopInfo, error) {
		if err := r.Seek(ctx, to); err != nil {
			return cursor.StopInfo{}, err
		}
		focus, err := who.Focus(r.Moment)
		return cursor.StopInfo{Stop: cursor.StopDone, Focus: focus}, err
	})
}

// TimedOut reports whether the recorder ended the program because its time was up.
func TimedOut(recording *events.Recording) bool { return len(overdue(recording)) > 0 }

// overdue lists the processes that the recorder's timeout ended.
func overdue(recording *events.Recording) []events.Process {
	if recording.File.Info().Status != engine.StatusTimedOut {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(recording.Processes), func(p events.Process) bool { return recording.Timeout(p) == 0 })
}

// seekTimeout goes to the end of the process that kept the others waiting, and selects what was most likely stuck.
func seekTimeout(ctx context.Context, r *cursor.Replay) (cursor.StopInfo, error) {
	all := overdue(r.Recording)
	culprit := all[0]
	for _, p := range all[1:] { // children come after their parents
		if isChild(p, culprit) && awaitsChildren(r.Recording, culprit) {
			culprit = p
		}
	}
	stop := cursor.StopInfo{Stop: cursor.StopEnd, Note: fmt.Sprintf("timed out after %v", r.Recording.Timeout(culprit)), Focus: ownFocus}
	if err := r.Seek(ctx, culprit.Last().End); err != nil {
		return stop, err
	}
	var err error
	stop.Focus, err = stuckFocus(ctx, r)
	return stop, err
}

func stuckFocus(ctx context.Context, r *cursor.Replay) (inspect.Focus, error) {
	who, found, err := waits.Suspect(ctx, r)
	if !found {
		return ownFocus, err
	}
	return who.Focus(r.Moment)
}

// awaitsChildren reports whether a process is a wrapper, or ended with its only thread in a wait for a child.
func awaitsChildren(recording *events.Recording, p events.Process) bool {
	var calls []string
	for event, err := range recording.File.Events(engine.EventRange{Image: p.Last().ID, Backward: true, Unfinished: true}) {
		if _, unfinished := event.CutOff(); unfinished {
			calls = append(calls, event.Name())
		} else if err != nil || event.Position != p.Last().End {
			break
		}
	}
	return len(calls) == 1 && (calls[0] == "wait4" || calls[0] == "waitid") || runs(p.Last(), runners, shells, launchers)
}
