package analysis

import (
	"cmp"
	"context"
	"runtime"
	"sync"
	"syscall"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/cursor"
	"github.com/ttd/ttd/session/internal/events"
	"github.com/ttd/ttd/session/internal/explain"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/session/internal/waits"
	"github.com/ttd/ttd/symbols/spelling"
)

// Explain walks back to the cause of the fault at the cursor, or if there is none of the recording's failure.
func (a *Analyst) Explain(ctx context.Context) (explain.Explanation, error) {
	return cursor.Use(ctx, a.Cursor, func(ctx context.Context, r *cursor.Replay, from cursor.State) (explain.Explanation, error) {
		likely := likelyImage(r.Recording, from)
		stop := a.prepareHeap(ctx, likely)
		defer stop()
		failure, err := failureFrom(ctx, r, from)
		if err != nil {
			return explain.Explanation{}, err
		}
		if r.Position().Image != likely || r.Program().IsGo() {
			stop()
		}
		return explain.Explain(ctx, r, a.Heap, failure)
	})
}

// likelyImage tells from the log where a failure is that the heap may bear on, or returns 0.
func likelyImage(recording *events.Recording, from cursor.State) engine.ImageID {
	switch all := suspects(recording, findCulprit(recording.Processes)); {
	case atFault(from):
		return from.Position.Image
	case len(all) > 0 && Failed(recording) && !TimedOut(recording):
		return all[0].Last().ID
	}
	return 0
}

// prepareHeap reads an image's history on a spare core, as that takes as long as the way to the failure does.
func (a *Analyst) prepareHeap(ctx context.Context, image engine.ImageID) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var reading sync.WaitGroup
	if image != 0 && runtime.GOMAXPROCS(0) > 1 {
		reading.Go(func() { _ = a.Heap.Prepare(ctx, image) }) // a question that needs it meets the error again
	}
	return func() {
		cancel()
		reading.Wait()
	}
}

// failureFrom takes the replay to what is to be explained.
func failureFrom(ctx context.Context, r *cursor.Replay, from cursor.State) (explain.Failure, error) {
	if atFault(from) {
		if err := r.Seek(ctx, from.Position); err != nil {
			return explain.Failure{}, err
		}
		kind := explain.Crash
		if f, known := r.Program().FunctionAt(uint64(from.Position.PC)); !from.Signal.Fatal && r.Program().IsGo() && (f.Go || !known) {
			kind = explain.Panic
		}
		return explain.Failure{Kind: kind, Headline: from.Reason(), Focus: ownFocus}, nil
	}
	stop, reported, err := findFailure(ctx, r)
	if err == nil && reported != nil && reported.toDecision != nil {
		stop.Focus, err = reported.toDecision(ctx, r, stop.Focus)
	}
	if err != nil {
		return explain.Failure{}, err
	}
	if fault, err := handledFault(ctx, r); err != nil {
		return explain.Failure{}, err
	} else if fault != nil && !stop.Panicked {
		ending := cursor.State{Note: stop.Note, Signal: r.Signal()}.Reason()
		err := r.Seek(ctx, *fault)
		headline := cursor.State{Signal: r.Signal()}.Reason() + ", whose handler ends the program (" + ending + ")"
		return explain.Failure{Kind: explain.Crash, Headline: spelling.Escape(headline), Focus: ownFocus}, err
	}
	here, signal := r.Position(), r.Signal()
	f := explain.Failure{Kind: explain.Exit, Focus: stop.Focus, Headline: spelling.Escape(cursor.State{Note: stop.Note, Signal: signal}.Reason())}
	hung, err := hangAt(ctx, r)
	if err == nil && TimedOut(r.Recording) && len(hung.Waits) == 0 {
		hung, err = waitsAt(ctx, r, here)
	}
	switch {
	case len(hung.Cycles) > 0:
		f.Kind, f.Waits = explain.Deadlock, hung
	case TimedOut(r.Recording) || len(hung.Waits) > 0:
		f.Kind, f.Waits = explain.Hang, hung
	case stop.Panicked:
		f.Kind = explain.Panic
	case signal != nil && signal.Number == int(syscall.SIGABRT):
		f.Kind = explain.Abort
	case signal != nil && (signal.Fault || signal.Fatal):
		f.Kind = explain.Crash
	case stop.Stop == cursor.StopEnd && !Failed(r.Recording):
		f.Kind, f.Headline = explain.None, "nothing failed"
	}
	return f, cmp.Or(err, r.Seek(ctx, here))
}

func waitsAt(ctx context.Context, r *cursor.Replay, at engine.Position) (waits.Report, error) {
	if err := r.Seek(ctx, at); err != nil {
		return waits.Report{}, err
	}
	return waits.Find(ctx, r)
}

// SeekStep moves to a frame of a thread or goroutine at some moment, with a note for the reason.
func (a *Analyst) SeekStep(ctx context.Context, to engine.Position, who waits.Who, frame int, note string) (cursor.State, error) {
	return a.Cursor.Jump(ctx, func(ctx context.Context, r *cursor.Replay, _ cursor.State) (cursor.StopInfo, error) {
		if err := r.Seek(ctx, to); err != nil {
			return cursor.StopInfo{}, err
		}
		focus, err := who.Focus(r.Moment)
		focus.Frame, focus.Choice = frame, inspect.ByUser
		return cursor.StopInfo{Stop: cursor.StopDone, Focus: focus, Note: note}, err
	})
}
