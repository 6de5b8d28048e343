package session

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/symbols"
)

var coreSignals = []syscall.Signal{
	syscall.SIGQUIT, syscall.SIGILL, syscall.SIGTRAP, syscall.SIGABRT, syscall.SIGBUS, syscall.SIGFPE,
	syscall.SIGSEGV, syscall.SIGXCPU, syscall.SIGXFSZ, syscall.SIGSYS,
}

func (p Process) crashed() bool {
	return p.Ended && p.Status.Signaled() && slices.Contains(coreSignals, p.Status.Signal())
}

func (p Process) failed() bool { return p.Ended && p.Status != 0 }

// Failed reports, without replaying, whether a process dumped core or the first one ended badly.
func (s *Session) Failed() bool {
	return s.processes[0].failed() || slices.ContainsFunc(s.processes, Process.crashed)
}

// SeekFailure moves to what went wrong, else to the end of the first process, and selects the user's own frame.
func (s *Session) SeekFailure(ctx context.Context) (State, error) {
	return s.jump(ctx, func(ctx context.Context) (arrival, error) {
		own := focus{choice: byFailure}
		failed := slices.DeleteFunc(s.Processes(), func(p Process) bool { return !p.failed() })
		slices.SortFunc(failed, func(a, b Process) int { return cmp.Compare(a.last().End.Event, b.last().End.Event) })
		if n := slices.IndexFunc(failed, Process.crashed); n >= 0 {
			return arrival{stop: StopSignal, focus: own}, s.seek(ctx, failed[n].last().End)
		}
		for _, p := range failed {
			r, err := s.findReport(ctx, p.last())
			if err != nil {
				return arrival{}, err
			}
			if r == nil {
				continue
			}
			stop, err := s.seekCause(ctx, *r)
			if err != nil {
				return arrival{}, err
			}
			if stop != "" {
				own.parked = s.blockedGoroutine()
				return arrival{stop: stop, note: r.headline, focus: own}, nil
			}
		}
		first := s.processes[0]
		if !first.failed() {
			own = focus{}
		}
		return arrival{stop: StopEnd, note: "end: " + first.Outcome(), focus: own}, s.seek(ctx, first.last().End)
	})
}

// blockedGoroutine returns the first of the user's goroutines if none of them is at fault, as in a deadlock; else 0.
func (s *Session) blockedGoroutine() int64 {
	if k, err := s.stackOf(s.replay.View, focus{}); err != nil || k.find(0, usersOwn) >= 0 {
		return 0
	}
	all, _ := s.goroutines()
	for _, g := range all {
		if !g.System && g.Thread == 0 {
			return g.ID
		}
	}
	return 0
}

// report is a runtime's last words.
type report struct {
	position Position // of the write that begins it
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
func (s *Session) findReport(ctx context.Context, image Image) (*report, error) {
	var later string // the start of what was written next
	seen := 0
	for event, err := range s.events(ctx, engine.EventRange{Image: image.ID, Backward: true}) {
		if seen++; err != nil || seen > reportWindow {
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

// errorText returns what an event wrote to descriptor 2: all of it if that was ttd's own, else as much as its text shows.
func errorText(event engine.Event) (string, bool) {
	if event.Kind != engine.SyscallEvent || event.Name() != "write" || !slices.Contains(event.Descriptors(), 2) {
		return "", false
	}
	if _, data := event.Output(); len(data) > 0 {
		return string(data), true
	}
	text := event.Text(nil)
	first, last := strings.IndexByte(text, '"'), strings.LastIndexByte(text, '"')
	if first == last {
		return "", false
	}
	shown := strings.ReplaceAll(text[first+1:last], `\n`, "\n")
	if strings.HasPrefix(text[last+1:], "...") {
		shown += "…\n"
	}
	return shown, true
}

var goFailures = []string{"runtime.gopanic", "runtime.throw", "runtime.fatal"}

// seekCause goes from a report back to the fault or the call in the user's code that led to it.
// It returns no stop if the report was not a runtime's after all.
func (s *Session) seekCause(ctx context.Context, r report) (Stop, error) {
	if err := s.seek(ctx, r.position); err != nil {
		return "", err
	}
	back := &runner{Session: s, direction: Backward, blind: true}
	if r.byGo {
		if found, err := back.seekGoFailure(ctx); !found {
			return "", err
		}
	}
	t, err := back.newStepper(focus{tid: s.replay.View().Current().TID})
	if err != nil {
		return "", err
	}
	k := t.start
	first := 0 // a deferred call may have panicked again, so the outermost panic is the cause
	for n := 0; n < searchDepth && k.frame(n) != nil; n++ {
		if slices.Contains(goFailures, k.frame(n).Function) {
			first = n
		}
	}
	own := k.find(first, usersOwn)
	fault := k.find(first, func(f *symbols.Frame) bool { return f.Signal || strings.HasPrefix(f.Function, "runtime.sigpanic") })
	switch {
	case fault >= 0 && (own < 0 || fault < own):
		return s.seekFault(ctx, t.from.tid)
	case own < 0 || k.calleeOf(own) == nil:
		return StopDone, nil
	}
	for own--; k.frame(own).Inlined; own-- {
	}
	_, err = t.finish(ctx, t.begin(own))
	return StopDone, err
}

// seekGoFailure goes back to where the goroutine that is reporting entered the runtime to do so.
func (r *runner) seekGoFailure(ctx context.Context) (found bool, err error) {
	program := r.programHere()
	goroutine := program.GoroutineID(stopped{r.replay.View, r.replay.View().Current().TID})
	entries := traps{accept: func(view engine.View, tid TID) bool {
		return goroutine == 0 || program.GoroutineID(stopped{fixed(view), tid}) == goroutine
	}}
	for _, name := range goFailures {
		if symbol, ok := program.LookupSymbol(name); ok {
			entries.breakpoints = append(entries.breakpoints, engine.Breakpoint{Addr: Addr(symbol.Address), Condition: engine.Condition{Ask: true}})
		}
	}
	if len(entries.breakpoints) == 0 {
		return false, nil
	}
	a, err := r.run(ctx, entries)
	return a == nil && err == nil, err
}

// seekFault goes back to a thread's latest fault.
func (s *Session) seekFault(ctx context.Context, tid TID) (Stop, error) {
	here := s.here()
	var latest *Position // a goroutine may have changed thread since
	for event, err := range s.events(ctx, engine.EventRange{Image: here.Image, From: here.Event, Backward: true}) {
		if err != nil {
			return "", err
		}
		if signal, ok := event.Signal(); ok && signal.Fault && event.Position.Event < here.Event {
			if event.TID == tid {
				return StopSignal, s.seek(ctx, event.Position)
			}
			latest = cmp.Or(latest, &event.Position)
		}
	}
	if latest == nil {
		return StopDone, nil
	}
	return StopSignal, s.seek(ctx, *latest)
}
