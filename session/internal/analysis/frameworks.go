package analysis

import (
	"context"
	"fmt"
	"path"
	"strings"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/cursor"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/session/internal/lazy"
	"github.com/ttd/ttd/symbols"
)

// framework is a C++ test framework that prints a failed assertion from within the assertion's call.
type framework struct {
	// banner matches the start of some write of every run. The log may hold no more than that.
	banner    lazy.Pattern
	clues     []string
	failure   lazy.Pattern // matches up to the message, and gives the place
	printer   lazy.Pattern // matches the function that prints that
	thrown    lazy.Pattern // matches the message for an exception that the test let out
	tolerated string       // is printed if some failures were allowed. They look like the rest
	functions lazy.Pattern // its own, which pass for the program's if it is built with that
	// A comparison that fails goes on to call a function that matches reporting, which calls one of the witnesses.
	reporting lazy.Pattern
	witnesses []string
	towards   engine.Direction // where that is from the call that reports the assertion
}

var (
	googleTest = framework{
		clues: []string{"[  FAILED  ]", "[==========]"}, banner: lazy.Regexp(`\[(  FAILED  |==========)\]`),
		failure:   lazy.Regexp(`(?m)(\S+:\d+|unknown file): Failure\n`),
		printer:   lazy.Regexp(`TestPartResult$`),
		thrown:    lazy.Regexp(`^(Unknown )?C\+\+ exception `),
		functions: lazy.Regexp(`^testing::`),
		reporting: lazy.Regexp(`^testing::internal::(CmpHelper\w+|Eq)Failure`),
		witnesses: []string{"testing::AssertionFailure"},
		towards:   engine.Backward,
	}
	catch2 = framework{
		clues: []string{"~~~~~~~~", "========"}, banner: lazy.Regexp(`~{32}|={32}`),
		failure:   lazy.Regexp(`(?m)^(.+:\d+): FAILED:\n`),
		printer:   lazy.Regexp(`assertionEnded$`),
		thrown:    lazy.Regexp(`due to unexpected exception`),
		tolerated: " failed as expected",
		functions: lazy.Regexp(`^Catch::`),
		reporting: lazy.Regexp(`^Catch::RunContext::(reportExpr|assertionEnded)`),
		witnesses: []string{"Catch::RunContext::assertionEnded"},
		towards:   engine.Forward,
	}
)

func (f framework) reportKind() *reportKind {
	return &reportKind{clues: f.clues, pattern: f.banner, stdout: true, goesOn: always, seek: f.seek, toDecision: f.toComparison}
}

// seek goes to the first failed assertion.
func (f framework) seek(ctx context.Context, r *cursor.Replay, found report) (cursor.StopInfo, error) {
	if err := r.Seek(ctx, found.position); err != nil || runningStack(r.Moment).Find(0, f.has) < 0 {
		return cursor.StopInfo{}, err
	}
	stdout, err := readTranscript(ctx, r, found.position.Image, 1)
	text := stdout.text()
	m := f.failure().FindStringSubmatchIndex(text)
	if m == nil || f.tolerated != "" && strings.Contains(text, f.tolerated) {
		return cursor.StopInfo{}, err
	}
	place, rest := path.Base(text[m[2]:m[3]]), stdout.from(m[1]-1)
	message, err := f.message(ctx, r, rest)
	if err != nil {
		return cursor.StopInfo{}, err
	}
	if err := r.Seek(ctx, rest[0].position); err != nil {
		return cursor.StopInfo{}, err
	}
	if f.thrown().MatchString(message) {
		place = ""
		if entered, err := backToEntry(ctx, r, sameOwner(r.Moment), cxaThrow); !entered {
			return cursor.StopInfo{}, err
		}
	}
	stack := runningStack(r.Moment)
	test := f.testFrame(stack, place)
	if test < 0 {
		return cursor.StopInfo{}, nil
	}
	if err := backToOwnCall(ctx, r, stack, test); err != nil {
		return cursor.StopInfo{}, err
	}
	return cursor.StopInfo{Stop: cursor.StopDone, Note: oneLine("test failed: " + message), Focus: f.focus(r, place)}, nil
}

// message returns the paragraph that some output begins with, as far as it was printed for the one assertion.
func (f framework) message(ctx context.Context, r *cursor.Replay, output transcript) (string, error) {
	prints := func(frame *symbols.Frame) bool { return f.printer().MatchString(frame.Function) }
	text := string(output[0].data)
	for _, next := range output[1:] {
		if len(text) > maxHeadline || strings.Contains(text, "\n\n") || f.failure().Match(next.data) {
			break
		}
		if err := r.Seek(ctx, next.position); err != nil {
			return "", err
		}
		if runningStack(r.Moment).Find(0, prints) < 0 {
			break
		}
		text += string(next.data)
	}
	text, _, _ = strings.Cut(text, "\n\n")
	return strings.TrimSpace(text), nil
}

// toComparison goes from a failed assertion to just after its comparison. The test's own code sees only a verdict.
func (f framework) toComparison(ctx context.Context, r *cursor.Replay, focus inspect.Focus) (inspect.Focus, error) {
	here, stack := r.Position(), runningStack(r.Moment)
	test := stack.Frame(max(focus.Frame, stack.OwnFrame(0), 0))
	id, place := test.ID(), placeOf(test)
	entries := inspect.EntriesOf(r.Program(), engine.Condition{}, f.witnesses...)
	if len(entries) == 0 {
		return focus, nil
	}
	hit, err := r.Engine.Run(ctx, engine.RunOptions{Direction: f.towards, Probes: engine.Probes{
		Breakpoints: func([]engine.Mapping) []engine.Breakpoint { return entries },
	}})
	if err != nil {
		return focus, err
	}
	if hit.Cause == engine.AtBreakpoint {
		stack = runningStack(r.Moment)
		for n := stack.Find(0, func(frame *symbols.Frame) bool { return frame.ID() == id && placeOf(frame) == place }); n > 0; n-- {
			if callee := stack.Frame(n - 1); !callee.Inlined && f.reporting().MatchString(callee.Function) {
				err := backToOwnCall(ctx, r, stack, n)
				return f.focus(r, place), err
			}
		}
	}
	return focus, r.Seek(ctx, here)
}

func (f framework) focus(r *cursor.Replay, place string) inspect.Focus {
	stack := runningStack(r.Moment)
	if test := f.testFrame(stack, place); test > stack.OwnFrame(0) {
		return inspect.Focus{Frame: test, Choice: inspect.ByUser}
	}
	return ownFocus
}

func placeOf(f *symbols.Frame) string { return fmt.Sprintf("%s:%d", path.Base(f.File), f.Line) }

func (f framework) has(frame *symbols.Frame) bool { return f.functions().MatchString(frame.Function) }

// testFrame returns the frame at a place, else the innermost of the program's own that the framework has called, or -1.
func (f framework) testFrame(stack *inspect.Stack, place string) int {
	if n := stack.Find(0, func(frame *symbols.Frame) bool {
		return placeOf(frame) == place
	}); n >= 0 {
		return n
	}
	n := stack.Find(0, func(frame *symbols.Frame) bool { return frame.IsOwn() && !f.has(frame) })
	if n < 0 || stack.Find(n, f.has) < 0 {
		return -1
	}
	return n
}
