package analysis

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/cursor"
	"github.com/ttd/ttd/session/internal/events"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/session/internal/lazy"
)

// report is what a runtime printed about a failure. The log says where to look, and the replay then finds the cause.
type report struct {
	kind     *reportKind
	position engine.Position // of the write that begins it
	onStdout bool
	text     string // its start
}

// reportKind is one way in which programs say that they have failed.
type reportKind struct {
	clues    []string     // a write holds one of these, which is far quicker to test than the pattern
	pattern  lazy.Pattern // matches from the start of the headline
	statuses []int        // that the process then ends with; nil for any
	stdout   bool         // it may be there too, rather than on standard error
	prefix   string       // of the headline
	panics   bool
	lines    int // in the headline, beyond the first
	// goesOn reports whether an earlier report would be nearer to the cause. If it is nil the latest one is taken.
	goesOn func(report) bool
	// seek takes the replay to the cause. It returns no stop if the report was not a runtime's after all.
	seek seeker
	// toDecision, if it is not nil, goes on from the cause to where an explanation should begin.
	toDecision func(context.Context, *cursor.Replay, inspect.Focus) (inspect.Focus, error)
}

type seeker func(context.Context, *cursor.Replay, report) (cursor.StopInfo, error)

// quoting makes a seeker whose headline is the report's own.
func quoting(seek func(context.Context, *cursor.Replay, report) (cursor.Stop, error)) seeker {
	return func(ctx context.Context, r *cursor.Replay, found report) (cursor.StopInfo, error) {
		stop, err := seek(ctx, r, found)
		if stop == "" || err != nil {
			return cursor.StopInfo{}, err
		}
		return found.stopAt(r, stop), nil
	}
}

func (r report) stopAt(replay *cursor.Replay, stop cursor.Stop) cursor.StopInfo {
	return cursor.StopInfo{Stop: stop, Note: r.headline(), Focus: blame(replay.Moment), Panicked: r.kind.panics}
}

const aborted = 134

func always(report) bool { return true }

func passesPanicOn(r report) bool { return knockOnPanic().MatchString(r.headline()) }

// fatalReports are in order of preference: a test also fails by panicking, or by racing.
var fatalReports = []*reportKind{
	fatalPanic,
	{clues: []string{"SIG"}, statuses: []int{goFatal, aborted}, seek: seekGoSignal,
		goesOn:  func(r report) bool { return !strings.Contains(r.text, "\nPC=") }, // a panic names its signal too
		pattern: lazy.Regexp(`^SIG(SEGV: segmentation violation|BUS: bus error|FPE: floating-point exception|ILL: illegal instruction|TRAP: trace trap|ABRT: abort)`)},
	{clues: sanitizerClues, pattern: sanitizerReport, seek: quoting(seekWriter)},
	{clues: []string{"test result: "}, pattern: lazy.Regexp(`(?m)^test result: `), statuses: []int{101}, stdout: true, seek: seekRustTest},
	{clues: []string{"panicked at "}, pattern: lazy.Regexp(`panicked at `), statuses: []int{101, aborted}, stdout: true, lines: 1,
		goesOn: passesPanicOn, panics: true, seek: quoting(seekRustPanic)},
	{clues: []string{"terminat"}, pattern: lazy.Regexp(`terminate called after throwing|terminating (due to|with) uncaught`),
		statuses: []int{aborted}, prefix: "SIGABRT: ", lines: 1, seek: quoting(seekThrow)},
	{clues: []string{"Assertion "}, pattern: lazy.Regexp("Assertion [`'f]"), statuses: []int{aborted}, prefix: "SIGABRT: ", seek: quoting(seekAbort)},
	{clues: []string{"terminate", "pure virtual", "*** ", "(): ", "corrupt"}, statuses: []int{aborted}, prefix: "SIGABRT: ", seek: quoting(seekAbort),
		goesOn:  func(r report) bool { return strings.HasPrefix(r.text, "terminate") },
		pattern: lazy.Regexp(`^(terminate called|pure virtual method called|\*\*\* \w+ \w+ detected|(\w*(alloc|free|chunk)\w*)\(\): |double free or corruption|corrupted (size|double))`)},
	{clues: []string{"DATA RACE"}, pattern: lazy.Regexp(`WARNING: DATA RACE`), goesOn: always, seek: quoting(seekRace)},
	{clues: []string{"--- FAIL: "}, pattern: lazy.Regexp(`--- FAIL: `), stdout: true, goesOn: always, seek: seekTestError},
	googleTest.reportKind(),
	catch2.reportKind(),
}

var (
	sanitizerClues  = []string{"Sanitizer", "runtime error: "}
	sanitizerReport = lazy.Regexp(`(ERROR|WARNING): \w+Sanitizer|: runtime error: `)
	// sanitizerWarning is a report after which the program went on, and ended well. That is UBSan's default.
	sanitizerWarning = &reportKind{clues: sanitizerClues, pattern: sanitizerReport, goesOn: always, seek: quoting(seekWarning)}
)

var fatalPanic = &reportKind{
	clues: []string{"panic: ", "fatal error: "}, pattern: lazy.Regexp(`^(panic|fatal error): `),
	statuses: []int{2, aborted}, panics: true, seek: quoting(seekGoPanic),
}

var recoveredPanic = &reportKind{
	clues: []string{"panic", "Panic", "PANIC", "ecovered: ", "runtime error: ", " [running]:"},
	pattern: lazy.Regexp(`http2?: panic serving|.panic: |[Rr]ecovered: |(?i:recover(ed|ing)?( from)?( a)? panic|panic recovered)|` +
		`runtime error: (index out|slice bounds|invalid memory|integer divide)|goroutine \d+ \[running\]:`),
	stdout: true, prefix: "recovered: ", panics: true, seek: quoting(seekGoPanic),
}

// knockOnPanic matches the panics by which Rust passes on another's.
var knockOnPanic = lazy.Regexp(`Any \{|PoisonError|scoped thread panicked|cannot unwind|panic in a destructor`)

const (
	// reportWindow is how many of the last events are searched for a report. Go prints a word at a time.
	reportWindow = 1 << 20
	// abortWindow is the same before an abort, which follows its report at once.
	abortWindow = 1 << 14

	maxHeadline = 200
)

// findReports returns the best report of each kind that fits the way in which a process ended.
func findReports(ctx context.Context, recording *events.Recording, p events.Process, kinds []*reportKind) ([]report, error) {
	status, window := shellStatus(p.Status), reportWindow
	switch {
	case status == aborted:
		window = abortWindow
	case p.Crashed():
		return nil, nil
	}
	kinds = slices.DeleteFunc(slices.Clone(kinds), func(k *reportKind) bool {
		if k.statuses == nil {
			return p.Crashed() // a program goes on after a warning, so its crash is another matter
		}
		return !slices.Contains(k.statuses, status)
	})
	return scanReports(ctx, recording, p.Last().ID, window, kinds)
}

// scanReports reads back from the end of an image, or if that is 0 of the recording. Its answer is in the order of kinds.
func scanReports(ctx context.Context, recording *events.Recording, image engine.ImageID, window int, kinds []*reportKind) ([]report, error) {
	found := make([]report, len(kinds))
	var later [3][]byte // by descriptor, the start of what was written next
	for event, err := range recording.Events(ctx, engine.EventRange{Image: image, Backward: true}) {
		if err != nil {
			return nil, err
		}
		if window--; window < 0 {
			break
		}
		fd, data := standardOutput(event)
		if fd == 0 {
			continue
		}
		settled := false
		for n, kind := range kinds {
			if at := kind.find(fd, data); at >= 0 {
				found[n] = report{kind: kind, position: event.Position, onStdout: fd == 1, text: string(startOf(data[at:], later[fd]))}
				settled = settled || kind.goesOn == nil || !kind.goesOn(found[n])
			}
		}
		if settled {
			break
		}
		later[fd] = startOf(data, later[fd])
	}
	return slices.DeleteFunc(found, func(r report) bool { return r.kind == nil }), nil
}

func startOf(data, later []byte) []byte {
	data = data[:min(len(data), maxHeadline)]
	return slices.Concat(data, later[:min(len(later), maxHeadline-len(data))])
}

// find returns where a report starts in what was written to a descriptor, or -1.
func (k *reportKind) find(fd int32, data []byte) int {
	if fd == 1 && !k.stdout || !slices.ContainsFunc(k.clues, func(clue string) bool { return bytes.Contains(data, []byte(clue)) }) {
		return -1
	}
	if at := k.pattern().FindIndex(data); at != nil {
		return at[0]
	}
	return -1
}

// standardOutput returns what an event wrote to descriptor 1 or 2, as far as the recording holds it. Otherwise fd is 0.
func standardOutput(event engine.Event) (fd int32, data []byte) {
	data, whole := event.Written()
	if len(data) == 0 {
		return 0, nil
	}
	if !whole {
		data = slices.Concat(data, []byte("…\n"))
	}
	if all := event.Descriptors(); len(all) > 0 && (all[0] == 1 || all[0] == 2) {
		return all[0], data
	}
	return 0, nil
}

// headline says in one line what went wrong.
func (r report) headline() string {
	lines := strings.Split(strings.TrimPrefix(r.text, ": "), "\n")
	text, _, _ := strings.Cut(lines[0], " at pc 0x")
	text, _, _ = strings.Cut(text, " in thread T")
	for _, line := range lines[1:min(len(lines), 1+r.kind.lines)] {
		text += " " + strings.TrimSpace(line)
	}
	return r.kind.prefix + strings.ReplaceAll(strings.TrimSpace(text), "what():  ", "what(): ")
}

// oneLine makes a headline of a message.
func oneLine(message string) string {
	text := strings.Join(strings.Fields(message), " ")
	if len(text) > maxHeadline {
		return strings.ToValidUTF8(text[:maxHeadline], "") + "…"
	}
	return text
}
