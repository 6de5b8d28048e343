package analysis

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/cursor"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/session/internal/lazy"
	"github.com/ttd/ttd/session/internal/step"
	"github.com/ttd/ttd/symbols"
)

// The functions here go from a report to its cause, always backwards, so that their cost is not that of the whole run.

// runningStack returns the stack of the thread that runs.
func runningStack(m inspect.Moment) *inspect.Stack {
	stack, _ := m.Stack(inspect.Focus{}) // a thread's cannot fail
	return stack
}

// backToEntry goes back to the latest entry of one of some functions, on a stack that accept, if it is not nil, agrees to.
func backToEntry(ctx context.Context, r *cursor.Replay, accept func(*inspect.Stack) bool, functions ...string) (found bool, err error) {
	entries := inspect.EntriesOf(r.Program(), engine.Condition{Ask: accept != nil}, functions...)
	if len(entries) == 0 {
		return false, nil
	}
	hit, err := r.Engine.Run(ctx, engine.RunOptions{Direction: engine.Backward, Probes: engine.Probes{
		Breakpoints: func([]engine.Mapping) []engine.Breakpoint { return entries },
		Accept:      func(view engine.View, _ engine.Hit) bool { return accept(runningStack(r.In(view))) },
	}})
	return err == nil && hit.Cause == engine.AtBreakpoint, err
}

// sameOwner accepts the goroutine that is running now, or outside Go the thread.
func sameOwner(m inspect.Moment) func(*inspect.Stack) bool {
	now := runningStack(m)
	tid, goroutine := now.Thread.ID(), now.Program.GoroutineID(now.Thread)
	return func(k *inspect.Stack) bool {
		if goroutine != 0 {
			return k.Program.GoroutineID(k.Thread) == goroutine
		}
		return k.Thread.ID() == tid || k.Program.IsGo()
	}
}

// backToOwnCall goes back to the call that frame own of the running thread is making, if there is such a frame and call.
func backToOwnCall(ctx context.Context, r *cursor.Replay, stack *inspect.Stack, own int) error {
	if own < 0 || stack.CalleeOf(own) == nil {
		return nil
	}
	callee := own - 1
	for stack.Frame(callee).Inlined {
		callee--
	}
	// This call has changed stack, so its frame does not lead to it.
	if strings.HasPrefix(stack.Frame(callee).Function, "runtime.morestack") {
		const directCall = 5
		call := []engine.Breakpoint{{Addr: engine.Addr(stack.Frame(own).PC - directCall), Condition: engine.Condition{Thread: r.View().Current().TID}}}
		_, err := r.Engine.Run(ctx, engine.RunOptions{Direction: engine.Backward, Probes: engine.Probes{
			Breakpoints: func([]engine.Mapping) []engine.Breakpoint { return call },
		}})
		return err
	}
	return step.BackToCall(ctx, r, callee)
}

var (
	goFailures   = []string{"runtime.gopanic", "runtime.throw", "runtime.fatal"}
	rustFailures = []string{"std::panicking::panic_with_hook", "std::panicking::rust_panic_with_hook"}
)

const cxaThrow = "__cxa_throw"

// backToCause goes from within a runtime back to the fault, or the call in own code, that led there.
func backToCause(ctx context.Context, r *cursor.Replay) (cursor.Stop, error) {
	stack := runningStack(r.Moment)
	first := 0 // a deferred call may have panicked again, so the outermost panic is the cause
	for n := 0; n < inspect.SearchDepth && stack.Frame(n) != nil; n++ {
		if slices.Contains(goFailures, stack.Frame(n).Function) {
			first = n
		}
	}
	own := stack.OwnFrame(first)
	fault := stack.Find(first, func(f *symbols.Frame) bool { return f.Signal || strings.HasPrefix(f.Function, "runtime.sigpanic") })
	if fault >= 0 && (own < 0 || fault < own) {
		return seekFault(ctx, r, r.View().Current().TID)
	}
	return cursor.StopDone, backToOwnCall(ctx, r, stack, own)
}

// seekWriter is for a report that is written from within the call that failed.
func seekWriter(ctx context.Context, r *cursor.Replay, found report) (cursor.Stop, error) {
	if err := r.Seek(ctx, found.position); err != nil {
		return "", err
	}
	return backToCause(ctx, r)
}

// seekThrough is for a report whose writer had entered one of some functions, and has since changed stack or unwound.
func seekThrough(ctx context.Context, r *cursor.Replay, found report, functions ...string) (cursor.Stop, error) {
	if err := r.Seek(ctx, found.position); err != nil {
		return "", err
	}
	if entered, err := backToEntry(ctx, r, sameOwner(r.Moment), functions...); !entered {
		return "", err
	}
	return backToCause(ctx, r)
}

func seekGoPanic(ctx context.Context, r *cursor.Replay, found report) (cursor.Stop, error) {
	return seekThrough(ctx, r, found, goFailures...)
}

// seekRace goes to the second of two accesses that raced.
func seekRace(ctx context.Context, r *cursor.Replay, found report) (cursor.Stop, error) {
	return seekThrough(ctx, r, found, "racecall", "racecall.abi0")
}

func seekAbort(ctx context.Context, r *cursor.Replay, found report) (cursor.Stop, error) {
	return cursor.StopSignal, r.Seek(ctx, r.Recording.Image(found.position.Image).End)
}

// seekThrow stays at the abort if the exception has unwound nothing, since all that threw it is then still there.
func seekThrow(ctx context.Context, r *cursor.Replay, found report) (cursor.Stop, error) {
	stop, err := seekAbort(ctx, r, found)
	if err != nil || isIn(runningStack(r.Moment), cxaThrow, "__cxxabiv1::"+cxaThrow, "std::rethrow_exception") {
		return stop, err
	}
	if stop, err := seekThrough(ctx, r, found, cxaThrow); stop != "" || err != nil {
		return stop, err
	}
	return seekAbort(ctx, r, found)
}

// seekRustPanic checks that a report on standard output, where a panic hook may put it, is from the thread that panicked.
func seekRustPanic(ctx context.Context, r *cursor.Replay, found report) (cursor.Stop, error) {
	if found.onStdout {
		return seekThrough(ctx, r, found, rustFailures...)
	}
	return seekWriter(ctx, r, found)
}

var sanitizerCode = lazy.Regexp(`^__(sanitizer|[amt]san|ubsan)|/lib(clang_rt\.)?([amt]|ub)san[^/]*$`)

// seekWarning checks that a sanitizer wrote a report, as no bad status bears it out.
func seekWarning(ctx context.Context, r *cursor.Replay, found report) (cursor.Stop, error) {
	if r.Recording.ProcessOf(found.position.Image).Failed() { // its parent expected that
		return "", nil
	}
	inSanitizer := func(f *symbols.Frame) bool {
		return sanitizerCode().MatchString(f.Function) || sanitizerCode().MatchString(f.Module)
	}
	if err := r.Seek(ctx, found.position); err != nil || runningStack(r.Moment).Find(0, inSanitizer) < 0 {
		return "", err
	}
	return backToCause(ctx, r)
}

// seekFault goes back to a thread's latest fault.
func seekFault(ctx context.Context, r *cursor.Replay, tid engine.TID) (cursor.Stop, error) {
	here := r.Position()
	var latest *engine.Position // a goroutine may have changed thread since
	for event, err := range r.Recording.Events(ctx, engine.EventRange{Image: here.Image, From: here.Event, Backward: true}) {
		if err != nil {
			return "", err
		}
		if signal, ok := event.Signal(); ok && signal.Fault && event.Position.Event < here.Event {
			if event.TID == tid {
				return cursor.StopSignal, r.Seek(ctx, event.Position)
			}
			latest = cmp.Or(latest, &event.Position)
		}
	}
	if latest == nil {
		return cursor.StopDone, nil
	}
	return cursor.StopSignal, r.Seek(ctx, *latest)
}
