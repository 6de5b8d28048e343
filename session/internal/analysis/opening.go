package analysis

import (
	"context"
	"errors"
	"slices"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/cursor"
	"github.com/ttd/ttd/session/internal/events"
	"github.com/ttd/ttd/session/internal/lazy"
	"github.com/ttd/ttd/symbols"
)

// SeekOpening moves to where a debugger should open: the failure, else main, else the start.
func (a *Analyst) SeekOpening(ctx context.Context) (cursor.State, error) {
	return a.Cursor.Jump(ctx, func(ctx context.Context, r *cursor.Replay, _ cursor.State) (cursor.StopInfo, error) {
		if Failed(r.Recording) {
			return seekFailure(ctx, r)
		}
		if err := seekMain(ctx, r); !errors.Is(err, errNoMain) {
			return mainStop, err
		}
		return cursor.StopInfo{Stop: cursor.StopStart, Focus: ownFocus}, r.Seek(ctx, r.Recording.Processes[0].First().Start)
	})
}

// SeekMain moves to the start of the program's main function.
func (a *Analyst) SeekMain(ctx context.Context) (cursor.State, error) {
	return a.Cursor.Jump(ctx, func(ctx context.Context, r *cursor.Replay, _ cursor.State) (cursor.StopInfo, error) {
		return mainStop, seekMain(ctx, r)
	})
}

var (
	mainStop  = cursor.StopInfo{Stop: cursor.StopDone, Focus: ownFocus}
	errNoMain = errors.New("the recording has no start of main: the program has no such symbol, never got there, or was past it already")
)

func seekMain(ctx context.Context, r *cursor.Replay) error {
	image := mainImage(r.Recording)
	// In a recording that begins part way through, the search would replay all of it and find nothing.
	if image.Start.Tick != 0 || image.Parent == 0 && r.Recording.File.Info().Attached {
		return errNoMain
	}
	if err := r.Seek(ctx, image.Start); err != nil {
		return err
	}
	var entries []engine.Breakpoint
	for _, l := range mainFunctions(r.Program()) {
		entries = append(entries, engine.Breakpoint{Addr: engine.Addr(l.PC)})
	}
	if len(entries) == 0 {
		return errNoMain
	}
	probes := engine.Probes{Breakpoints: func([]engine.Mapping) []engine.Breakpoint { return entries }}
	hit, err := r.Engine.Run(ctx, engine.RunOptions{Direction: engine.Forward, Probes: probes})
	if err == nil && hit.Cause != engine.AtBreakpoint {
		return errNoMain
	}
	return err
}

var installed = lazy.Regexp(`^/(usr/)?(local/)?(s?bin|lib|libexec|go)/|/pkg/tool/`)

// mainImage returns the first image, or if that is a wrapper's, the first that runs neither a wrapper nor a system's tool.
func mainImage(recording *events.Recording) engine.Image {
	isWrapper := func(image engine.Image) bool { return runs(image, runners, shells, launchers) }
	images := recording.File.Images()
	n := slices.IndexFunc(images, func(image engine.Image) bool {
		return !image.Forked && !isWrapper(image) && !installed().MatchString(image.Program)
	})
	if first := recording.Processes[0].First(); n < 0 || !isWrapper(first) {
		return first
	}
	return images[n]
}

var goTest = lazy.Regexp(`\.(Test|Benchmark|Example|Fuzz)[^a-z.][^.]*$`)

// mainFunctions returns where main starts. The main of Go's tests is generated, so the tests stand for it.
func mainFunctions(program *symbols.Program) []symbols.Location {
	mains, _ := program.Resolve("main")
	if !program.IsGo() || slices.ContainsFunc(mains, program.IsOwn) {
		return mains
	}
	var tests []symbols.Location
	for _, name := range program.Complete(symbols.FunctionNames, "", 0) {
		if goTest().MatchString(name) {
			found, _ := program.Resolve(name)
			tests = append(tests, slices.DeleteFunc(found, func(l symbols.Location) bool { return !program.IsOwn(l) })...)
		}
	}
	if len(tests) == 0 {
		return mains
	}
	return tests
}
