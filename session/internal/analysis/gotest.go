package analysis

import (
	"context"
	"encoding/binary"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/cursor"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/session/internal/lazy"
)

const goTestMethod = "testing.(*common)."

// seekTestError goes to the first error of any Go test. The headline is read from the replay, since parallel tests
// print in another order than they fail in.
func seekTestError(ctx context.Context, r *cursor.Replay, found report) (cursor.StopInfo, error) {
	if err := r.Seek(ctx, r.Recording.Image(found.position.Image).Start); err != nil {
		return cursor.StopInfo{}, err
	}
	entries := inspect.EntriesOf(r.Program(), engine.Condition{Ask: true}, goTestMethod+"Fail")
	if len(entries) == 0 {
		return cursor.StopInfo{}, nil
	}
	hit, err := r.Engine.Run(ctx, engine.RunOptions{Direction: engine.Forward, Probes: engine.Probes{
		Breakpoints: func([]engine.Mapping) []engine.Breakpoint { return entries },
		// A test of a test helper may fail a T of its own making, which has no name.
		Accept: func(view engine.View, hit engine.Hit) bool { return goTestName(view, hit.TID) != "" },
	}})
	if err != nil || hit.Cause != engine.AtBreakpoint {
		return cursor.StopInfo{}, err
	}
	headline := "--- FAIL: " + goTestName(r.View(), hit.TID)
	if message, err := goTestMessage(ctx, r); err != nil {
		return cursor.StopInfo{}, err
	} else if message != "" {
		headline += ": " + message
	}
	if err := r.Seek(ctx, hit.At); err != nil {
		return cursor.StopInfo{}, err
	}
	stop, err := backToCause(ctx, r)
	return cursor.StopInfo{Stop: stop, Note: oneLine(headline), Focus: blame(r.Moment)}, err
}

var testName = lazy.Regexp(`^(Test|Benchmark|Fuzz)\S*$`)

// goTestName returns the name of the test whose method a thread is entering, or "". Tests are built with no DWARF, so the
// name is found as the first string in the receiver that looks like one.
func goTestName(view engine.View, tid engine.TID) string {
	const searched, longest = 400, 4096 // the name lies within that in every version, and the next T beyond it
	regs, err := view.Registers(tid)
	if err != nil {
		return ""
	}
	for fields := readBytes(view, regs.Rax, searched); len(fields) >= 16; fields = fields[8:] {
		if length := binary.LittleEndian.Uint64(fields[8:]); length <= longest {
			if text := readBytes(view, binary.LittleEndian.Uint64(fields), length); testName().Match(text) {
				return string(text)
			}
		}
	}
	return ""
}

// goTestMessage goes back from Fail for what the same call has logged.
func goTestMessage(ctx context.Context, r *cursor.Replay) (string, error) {
	const longest = 4096
	if !isIn(runningStack(r.Moment), goTestMethod+"Error", goTestMethod+"Errorf", goTestMethod+"Fatal", goTestMethod+"Fatalf") {
		return "", nil
	}
	if entered, err := backToEntry(ctx, r, sameOwner(r.Moment), goTestMethod+"log", goTestMethod+"logDepth"); !entered {
		return "", err
	}
	regs, err := r.View().Registers(r.View().Current().TID)
	return string(readBytes(r.View(), regs.Rbx, min(regs.Rcx, longest))), err
}
