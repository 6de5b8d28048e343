package analysis

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/cursor"
	"github.com/ttd/ttd/session/internal/events"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/symbols"
)

// Failed reports whether a process dumped core that was not meant to, the first one ended badly, or the time ran out.
func Failed(recording *events.Recording) bool {
	crashed := func(p events.Process) bool { return p.Crashed() && !isDeathTest(recording, p) }
	return recording.Processes[0].Failed() || slices.ContainsFunc(recording.Processes, crashed) || TimedOut(recording)
}

// SeekFailure moves to what went wrong, else to the end of the first process, and selects the program's own frame.
func (a *Analyst) SeekFailure(ctx context.Context) (cursor.State, error) {
	return a.Cursor.Jump(ctx, func(ctx context.Context, r *cursor.Replay, _ cursor.State) (cursor.StopInfo, error) {
		return seekFailure(ctx, r)
	})
}

func seekFailure(ctx context.Context, r *cursor.Replay) (cursor.StopInfo, error) {
	stop, _, err := findFailure(ctx, r)
	return stop, err
}

// findFailure is seekFailure that also returns the kind of the fatal report that led there, or nil.
func findFailure(ctx context.Context, r *cursor.Replay) (cursor.StopInfo, *reportKind, error) {
	if TimedOut(r.Recording) {
		stop, err := seekTimeout(ctx, r)
		return stop, nil, err
	}
	culprit := findCulprit(r.Recording.Processes)
	for _, p := range suspects(r.Recording, culprit) {
		reports, err := findReports(ctx, r.Recording, p, fatalReports)
		if err != nil {
			return cursor.StopInfo{}, nil, err
		}
		for _, found := range reports {
			if stop, err := found.kind.seek(ctx, r, found); stop.Stop != "" || err != nil {
				return stop, found.kind, err
			}
		}
		if p.Crashed() {
			stop, err := seekCrash(ctx, r, p)
			return stop, nil, err
		}
	}
	stop, err := seekUnreported(ctx, r, culprit)
	return stop, nil, err
}

// seekUnreported is for a process that did not say why it ended. It goes to trouble that was survived, else to the end.
func seekUnreported(ctx context.Context, r *cursor.Replay, culprit events.Process) (cursor.StopInfo, error) {
	if !culprit.Failed() {
		if stop, err := seekSanitizerWarning(ctx, r); stop.Stop != "" || err != nil {
			return stop, err
		}
	}
	if !culprit.Failed() || culprit.Status.Signaled() { // as a server ends
		if stop, err := seekRecovered(ctx, r); stop.Stop != "" || err != nil {
			return stop, err
		}
	}
	stop := cursor.StopInfo{Stop: cursor.StopEnd, Note: "end: " + culprit.Outcome()}
	err := r.Seek(ctx, culprit.Last().End)
	if err == nil && culprit.Failed() {
		stop.Focus = blame(r.Moment)
	}
	return stop, err
}

func seekSanitizerWarning(ctx context.Context, r *cursor.Replay) (cursor.StopInfo, error) {
	reports, err := scanReports(ctx, r.Recording, 0, reportWindow, []*reportKind{sanitizerWarning})
	if len(reports) == 0 {
		return cursor.StopInfo{}, err
	}
	return sanitizerWarning.seek(ctx, r, reports[0])
}

var ownFocus = inspect.Focus{Choice: inspect.ByOwnCode}

// SeekRecovered moves to the latest panic that a Go program logged, whether or not it recovered.
func (a *Analyst) SeekRecovered(ctx context.Context) (cursor.State, error) {
	return a.Cursor.Jump(ctx, func(ctx context.Context, r *cursor.Replay, _ cursor.State) (cursor.StopInfo, error) {
		stop, err := seekRecovered(ctx, r)
		if err == nil && stop.Stop == "" {
			err = errors.New("the program logged no panic that it recovered from; `break runtime.gopanic` stops at every panic")
		}
		return stop, err
	})
}

func seekRecovered(ctx context.Context, r *cursor.Replay) (cursor.StopInfo, error) {
	reports, err := scanReports(ctx, r.Recording, 0, reportWindow, []*reportKind{recoveredPanic})
	if len(reports) == 0 {
		return cursor.StopInfo{}, err
	}
	// A panic that ends its process is logged in the same words.
	logged := reports[0].position
	fatal, err := findReports(ctx, r.Recording, r.Recording.ProcessOf(logged.Image), []*reportKind{fatalPanic})
	if err != nil {
		return cursor.StopInfo{}, err
	} else if len(fatal) > 0 && fatal[0].position.Image == logged.Image && fatal[0].position.Event <= logged.Event {
		reports = fatal
	}
	return reports[0].kind.seek(ctx, r, reports[0])
}

// Recovered returns the headline of what SeekRecovered would go to, or "". It reads only the log.
func Recovered(ctx context.Context, recording *events.Recording) (string, error) {
	return events.WhileOpen(ctx, recording, func(ctx context.Context) (string, error) {
		reports, err := scanReports(ctx, recording, 0, reportWindow, []*reportKind{recoveredPanic})
		if len(reports) == 0 {
			return "", err
		}
		return reports[0].headline(), err
	})
}

var (
	// runners fail when a program that they ran does, with a status of their own.
	runners = strings.Fields("timeout make gmake ninja ctest meson cargo go xargs")
	// A shell may have expected a program to fail, and gone on.
	shells = strings.Fields("sh dash bash zsh ksh busybox")
	// launchers become the program, or pass its status on.
	launchers = strings.Fields("env nice nohup setsid stdbuf taskset time sudo")
)

func runs(image engine.Image, programs ...[]string) bool {
	isListed := func(name string) bool { return slices.Contains(slices.Concat(programs...), path.Base(name)) }
	return isListed(image.Program) || len(image.Command) > 0 && isListed(image.Command[0])
}

// shellStatus is 128+N for signal N.
func shellStatus(status syscall.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}

func byEnd(a, b events.Process) int { return cmp.Compare(a.Last().End.Event, b.Last().End.Event) }

func isChild(child, parent events.Process) bool { return parent.IndexOf(child.First().Parent) >= 0 }

// findCulprit follows the first process's failure down through wrappers, to the process that they only report on.
func findCulprit(all []events.Process) events.Process {
	for p := all[0]; ; {
		child, ok := failedChild(all, p)
		if !ok {
			return p
		}
		p = child
	}
}

func failedChild(all []events.Process, parent events.Process) (events.Process, bool) {
	var children []events.Process
	for _, p := range all {
		if parent.Failed() && isChild(p, parent) && p.First().ID > parent.First().ID {
			children = append(children, p)
		}
	}
	slices.SortFunc(children, byEnd)
	status, isShell := shellStatus(parent.Status), runs(parent.Last(), shells, launchers)
	for n, child := range slices.Backward(children) {
		isLast, isSame := n == len(children)-1, shellStatus(child.Status) == status
		// Many programs fail with 1, so only a rarer status tells that an unknown parent passed it on.
		passedOn := isSame && status > 1 && (isShell || parent.Status.Exited())
		if child.Failed() && (passedOn || isShell && isLast || runs(parent.Last(), runners)) {
			return child, true
		}
	}
	return events.Process{}, false
}

// suspects lists the failed processes, likeliest first: those that crashed, and within either group the culprit and its
// descendants. Ties go to the one that ended first.
func suspects(recording *events.Recording, culprit events.Process) []events.Process {
	family := map[engine.ImageID]bool{culprit.First().ID: true}
	var groups [4][]events.Process
	for _, p := range recording.Processes {
		related := family[p.First().ID] || family[p.First().Parent]
		for _, image := range p.Images {
			family[image.ID] = related
		}
		group := 0
		if !p.Crashed() {
			group += 2
		}
		if !related {
			group++
		}
		if p.Failed() && !isDeathTest(recording, p) {
			groups[group] = append(groups[group], p)
		}
	}
	for _, group := range groups {
		slices.SortFunc(group, byEnd)
	}
	return slices.Concat(groups[:]...)
}

// blame chooses whom to show. If the running thread is in none of the program's own code, as when Go finds a deadlock
// or times a test out, that is the newest goroutine that runs a test, else the oldest that is in own code.
func blame(m inspect.Moment) inspect.Focus {
	const maxSearched = 256
	if stack, err := m.Stack(inspect.Focus{}); err != nil || stack.OwnFrame(0) >= 0 {
		return ownFocus
	}
	all, _ := m.Goroutines()
	all = slices.DeleteFunc(all, func(g symbols.Goroutine) bool { return g.System })
	chosen := ownFocus
	for _, g := range all[:min(len(all), maxSearched)] {
		focus := inspect.FocusOn(g)
		focus.Choice = inspect.ByOwnCode
		stack, err := m.Stack(focus)
		if err == nil && stack.OwnFrame(0) >= 0 && (chosen == ownFocus || isIn(stack, "testing.tRunner")) {
			chosen = focus
		}
	}
	return chosen
}

func isIn(stack *inspect.Stack, functions ...string) bool {
	return stack.Find(0, func(f *symbols.Frame) bool { return slices.Contains(functions, f.Function) }) >= 0
}
