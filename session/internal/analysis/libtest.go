package analysis

import (
	"context"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/cursor"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/session/internal/lazy"
	"github.com/ttd/ttd/symbols"
)

// Rust's test harness, libtest, runs each test on a thread of its name. Tests that pass may panic too, so only its
// closing list says which panics matter.

var (
	libtestFailures = lazy.Regexp(`\nfailures:\n((?:    .+\n)+)\ntest result: FAILED`)
	libtestSection  = lazy.Regexp(`\n(---- .+ stdout ----\n|\nfailures:\n    )`)
	libtestError    = lazy.Regexp(`(?s)\n(note: run with|stack backtrace:).*\nError: `)
	// rustPanic gives the thread's name, its id since Rust 1.91, and the report.
	rustPanic     = lazy.Regexp(`thread '(.*?)' (?:\((\d+)\) )?(panicked at .*\n.*)`)
	panicLocation = lazy.Regexp(`^panicked at (?:'.*', )?(\S+):(\d+):\d+`)
)

// seekRustTest goes to the panic of the first failed test that ended in one.
func seekRustTest(ctx context.Context, r *cursor.Replay, found report) (cursor.StopInfo, error) {
	stdout, err := readTranscript(ctx, r, found.position.Image, 1)
	text := stdout.text()
	lists := libtestFailures().FindAllStringSubmatch(text, -1)
	if len(lists) == 0 {
		return cursor.StopInfo{}, err
	}
	stderr, err := readTranscript(ctx, r, found.position.Image, 2)
	if err != nil {
		return cursor.StopInfo{}, err
	}
	threads, err := readThreads(ctx, r, found.position.Image)
	if err != nil {
		return cursor.StopInfo{}, err
	}
	for line := range strings.Lines(lists[len(lists)-1][1]) {
		test := strings.TrimSpace(line)
		stop, err := seekCapturedPanic(ctx, r, found.position, test, capturedOutput(text, test), threads)
		if stop.Stop == "" && err == nil {
			stop, err = seekPrintedPanic(ctx, r, test, stderr, threads)
		}
		if stop.Stop != "" || err != nil {
			return stop, err
		}
	}
	return cursor.StopInfo{}, nil
}

func capturedOutput(stdout, test string) string {
	_, section, _ := strings.Cut(stdout, "\n---- "+test+" stdout ----\n")
	return libtestSection().Split(section, 2)[0]
}

// testPanic is one panic's report in a test's output.
type testPanic struct {
	report
	tid    engine.TID // 0 if the report does not say
	offset int
}

// decisivePanic returns the last panic in a test's output that does not just pass another on.
func decisivePanic(output string) (p testPanic, ok bool) {
	all := rustPanic().FindAllStringSubmatchIndex(output, -1)
	if len(all) == 0 || libtestError().MatchString(output[all[len(all)-1][1]:]) { // it caught that, and returned an error
		return p, false
	}
	for _, m := range slices.Backward(all) {
		p = testPanic{report: report{kind: &reportKind{lines: 1, panics: true}, text: string(startOf([]byte(output[m[6]:m[7]]), nil))}, offset: m[6]}
		if m[4] >= 0 {
			tid, _ := strconv.ParseInt(output[m[4]:m[5]], 10, 32)
			p.tid = engine.TID(tid)
		}
		if !passesPanicOn(p.report) {
			break
		}
	}
	return p, true
}

// seekCapturedPanic is for a report that the harness held back, and printed at the end.
func seekCapturedPanic(ctx context.Context, r *cursor.Replay, end engine.Position, test, output string, threads threadTree) (cursor.StopInfo, error) {
	p, ok := decisivePanic(output)
	if !ok {
		return cursor.StopInfo{}, nil
	}
	family := threads.family(threads.named(test))
	if p.tid != 0 {
		family = []engine.TID{p.tid}
	}
	place := panicLocation().FindStringSubmatch(p.text)
	isThere := func(f *symbols.Frame) bool { return placeOf(f) == path.Base(place[1])+":"+place[2] }
	isTest := func(f *symbols.Frame) bool {
		_, inCrate, _ := strings.Cut(f.Function, "::")
		return inCrate == test || strings.HasPrefix(inCrate, test+"::{")
	}
	accept := func(k *inspect.Stack) bool {
		if !slices.Contains(family, engine.TID(k.Thread.ID())) && (len(family) > 0 || k.Find(0, isTest) < 0) {
			return false
		}
		own := k.OwnFrame(0)
		return place == nil || own < 0 || k.Frame(own).Line == 0 || k.Find(0, isThere) >= 0
	}
	if err := r.Seek(ctx, end); err != nil {
		return cursor.StopInfo{}, err
	}
	if entered, err := backToEntry(ctx, r, accept, rustFailures...); !entered {
		return cursor.StopInfo{}, err
	}
	stop, err := backToCause(ctx, r)
	return p.stopAt(r, stop), err
}

// seekPrintedPanic is for --nocapture, under which a thread prints its own report.
func seekPrintedPanic(ctx context.Context, r *cursor.Replay, test string, stderr transcript, threads threadTree) (cursor.StopInfo, error) {
	thread := threads.named(test)
	if at := strings.Index(stderr.text(), "thread '"+test+"' "); at >= 0 {
		thread = stderr.from(at)[0].tid
	}
	own := stderr.by(threads.family(thread))
	p, ok := decisivePanic(own.text())
	if !ok {
		return cursor.StopInfo{}, nil
	}
	p.position = own.from(p.offset)[0].position
	return quoting(seekWriter)(ctx, r, p.report)
}
