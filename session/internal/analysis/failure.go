package analysis

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/cursor"
	"github.com/ttd/ttd/session/internal/events"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/session/internal/step"
	"github.com/ttd/ttd/symbols"
)

// SeekFailure moves to what went wrong, else to the end of the first process, and selects the user's own frame.
func (a *Analyst) SeekFailure(ctx context.Context) (cursor.State, error) {
	return a.Cursor.Jump(ctx, func(ctx context.Context, r *cursor.Replay, from cursor.State) (cursor.StopInfo, error) {
		own := inspect.Focus{Choice: inspect.ByOwnCode}
		failed := slices.DeleteFunc(slices.Clone(r.Recording.Processes), func(p events.Process) bool { return !p.Failed() })
		slices.SortFunc(failed, func(a, b events.Process) int { return cmp.Compare(a.Last().End.Event, b.Last().End.Event) })
		if n := slices.IndexFunc(failed, events.Process.Crashed); n >= 0 {
			return cursor.StopInfo{Stop: cursor.StopSignal, Focus: own}, r.Seek(ctx, failed[n].Last().End)
		}
		for _, p := range failed {
			found, err := findReport(ctx, r.Recording, p.Last())
			if err != nil {
				return cursor.StopInfo{}, err
			}
			if found == nil {
				continue
			}
			stop, err := seekCause(ctx, r, *found)
			if err != nil {
				return cursor.StopInfo{}, err
			}
			if stop != "" {
				own.Parked = blockedGoroutine(r.Moment)
				return cursor.StopInfo{Stop: stop, Note: found.headline, Focus: own}, nil
			}
		}
		first := r.Recording.Processes[0]
		if !first.Failed() {
			own = inspect.Focus{}
		}
		return cursor.StopInfo{Stop: cursor.StopEnd, Note: "end: " + first.Outcome(), Focus: own}, r.Seek(ctx, first.Last().End)
	})
}

// blockedGoroutine returns the first of the user's goroutines if none of them is at fault, as in a deadlock; else 0.
func blockedGoroutine(m inspect.Moment) int64 {
	if stack, err := m.Stack(inspect.Focus{}); err != nil || stack.OwnFrame(0) >= 0 {
		return 0
	}
	all, _ := m.Goroutines()
	for _, g := range all {
		if !g.System && g.Thread == 0 {
			return g.ID
		}
	}
	return 0
}

// report is a runtime's last words.
type report struct {
	position engine.Position // of the write that begins it
	headline string
	byGo     bool
}

var (
	goReport        = regexp.MustCompile(`^(panic|fatal error): `)
	sanitizerReport = regexp.MustCompile(`(ERROR|WARNING): \w+Sanitizer|: runtime error: `)
)

// reportWindow is how many of an image's last events are searched for a report. Go prints a word at a time.
const reportWindow = 1 << 20

// findReport looks for a panic or a sanitizer's report in what an image last wrote to descriptor 2.
func findReport(ctx context.Context, recording *events.Recording, image engine.Image) (*report, error) {
	var later string // the start of what was written next
	seen := 0
	for event, err := range recording.Events(ctx, engine.EventRange{Image: image.ID, Backward: true}) {
		seen++
		if err != nil || seen > reportWindow {
			return nil, err
		}
		text, ok := errorText(event)
		if !ok {
			continue
		}
		later = text + later
		if goReport.MatchString(text) {
			return &report{event.Position, headline(later), true}, nil
		}
		if at := sanitizerReport.FindStringIndex(text); at != nil {
			return &report{event.Position, headline(strings.TrimPrefix(later[at[0]:], ": ")), false}, nil
		}
		later = later[:min(len(later), maxHeadline)]
	}
	return nil, nil
}

const maxHeadline = 200

func headline(text string) string {
	text, _, _ = strings.Cut(text[:min(len(text), maxHeadline)], "\n")
	text, _, _ = strings.Cut(text, " at pc 0x")
	return text
}

// errorText returns what an event wrote to descriptor 2, as far as the recording holds it.
func errorText(event engine.Event) (string, bool) {
	data, whole := event.Written()
	if len(data) == 0 || !slices.Contains(event.Descriptors(), 2) {
		return "", false
	}
	if !whole {
		return string(data) + "…\n", true
	}
	return string(data), true
}

var goFailures = []string{"runtime.gopanic", "runtime.throw", "runtime.fatal"}

// seekCause goes from a report back to the fault or the call in the user's code that led to it.
// It returns no stop if the report was not a runtime's after all.
func seekCause(ctx context.Context, r *cursor.Replay, found report) (cursor.Stop, error) {
	if err := r.Seek(ctx, found.position); err != nil {
		return "", err
	}
	if found.byGo {
		if entered, err := seekGoFailure(ctx, r); !entered {
			return "", err
		}
	}
	stack, err := r.Stack(inspect.Focus{})
	if err != nil {
		return "", err
	}
	first := 0 // a deferred call may have panicked again, so the outermost panic is the cause
	for n := 0; n < inspect.SearchDepth && stack.Frame(n) != nil; n++ {
		if slices.Contains(goFailures, stack.Frame(n).Function) {
			first = n
		}
	}
	own := stack.OwnFrame(first)
	fault := stack.Find(first, func(f *symbols.Frame) bool { return f.Signal || strings.HasPrefix(f.Function, "runtime.sigpanic") })
	switch {
	case fault >= 0 && (own < 0 || fault < own):
		return seekFault(ctx, r, r.View().Current().TID)
	case own < 0 || stack.CalleeOf(own) == nil:
		return cursor.StopDone, nil
	}
	for own--; stack.Frame(own).Inlined; own-- {
	}
	return cursor.StopDone, step.BackToCall(ctx, r, own)
}

// seekGoFailure goes back to where the goroutine that is reporting entered the runtime to do so.
func seekGoFailure(ctx context.Context, r *cursor.Replay) (found bool, err error) {
	program := r.Program()
	var entries []engine.Breakpoint
	for _, name := range goFailures {
		if symbol, ok := program.LookupSymbol(name); ok {
			entries = append(entries, engine.Breakpoint{Addr: engine.Addr(symbol.Address), Condition: engine.Condition{Ask: true}})
		}
	}
	if len(entries) == 0 {
		return false, nil
	}
	goroutine := program.GoroutineID(inspect.ThreadOf(r.View(), r.View().Current().TID))
	hit, err := r.Engine.Run(ctx, engine.RunOptions{Direction: engine.Backward, Probes: engine.Probes{
		Breakpoints: func([]engine.Mapping) []engine.Breakpoint { return entries },
		Accept: func(view engine.View, hit engine.Hit) bool {
			return goroutine == 0 || program.GoroutineID(inspect.ThreadOf(view, hit.TID)) == goroutine
		},
	}})
	return err == nil && hit.Cause == engine.AtBreakpoint, err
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
