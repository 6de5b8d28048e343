package session

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/testdata/fixture"
)

// explains checks an explanation's kind and summary, and that its steps include some "mark:role" in order.
// A cause that ends in "?" is one that the summary remarks on and does not claim as a mistake.
func (d driver) explains(kind, cause string, steps ...string) Explanation {
	d.Helper()
	before := d.ask("where").At
	e := must(d.ExplainFailure(d.Context()))
	equal(d, "the cursor", d.ask("where").At, before)
	cause, unproven := strings.CutSuffix(cause, "?")
	left := e.Facts
	for _, step := range steps {
		mark, role, _ := strings.Cut(step, ":")
		n := slices.IndexFunc(left, func(f Fact) bool { return f.Own.Line == d.line(mark) && f.Role == role })
		if n < 0 {
			d.Fatalf("no step %s in its place in:\n%s", step, e.Text())
		}
		left = left[n+1:]
	}
	if e.Kind != kind || !strings.Contains(e.Summary, cause) || e.Proven != (cause != "" && !unproven) || len(e.Facts) > 12 {
		d.Errorf("want a %s with the cause %q, got a %s:\n%s", kind, cause, e.Kind, e.Text())
	}
	for _, f := range e.Facts {
		frame := must(d.SeekFact(d.Context(), f)).Frame
		equal(d, "the frame on going to "+f.Text, fmt.Sprint(frame.Function, frame.PC), fmt.Sprint(f.Own.Function, f.Own.PC))
	}
	return e
}

// fault is one way in which a program can be told to fail. Its steps are named without the way, which begins each mark.
// After them may come "+ a text that it says" or "- one that would be untrue".
type fault struct{ way, kind, cause, steps string }

var faultClause = regexp.MustCompile(` [-+] `)

func explainFaults(t *testing.T, source string, faults []fault) (program string) {
	program = fixture.Build(t, source)
	for _, c := range faults {
		t.Run(c.way, func(t *testing.T) {
			t.Parallel()
			parts, signs := faultClause.Split(c.steps, -1), faultClause.FindAllString(c.steps, -1)
			steps := convert(strings.Fields(parts[0]), func(step string) string { return c.way + "_" + step })
			text := open(t, record(t, "", program, c.way), source).explains(c.kind, c.cause, steps...).Text()
			for n, sign := range signs {
				if wanted := sign == " + "; strings.Contains(text, parts[n+1]) != wanted {
					t.Errorf("want that it says %q to be %v, in:\n%s", parts[n+1], wanted, text)
				}
			}
		})
	}
	return program
}

// hanging records a program for ever longer, until it has got to where it hangs.
func hanging(t *testing.T, program, source, way string, hangs func(driver) bool) driver {
	for limit := 200 * time.Millisecond; ; limit *= 3 {
		options := engine.RecordOptions{Dir: filepath.Join(t.TempDir(), "t"), Command: []string{program, way}, Timeout: limit}
		if _, err := engine.Record(t.Context(), options); err != nil && limit < time.Minute {
			continue
		}
		if d := open(t, options.Dir, source); hangs(d) || limit > time.Minute {
			return d
		}
	}
}

func spinning(t *testing.T, program, source, way string) driver {
	return hanging(t, program, source, way, func(d driver) bool { return d.ask("goto failure").At.Tick > 1e6 })
}

// waitingAlone is for a program whose last thread waits for something.
func waitingAlone(t *testing.T, program, source, way, on string) driver {
	return hanging(t, program, source, way, func(d driver) bool {
		d.ask("goto failure")
		return strings.Contains(d.Execute(t.Context(), "waits").Text(), on) && !strings.Contains(d.Execute(t.Context(), "threads").Text(), "\n")
	})
}

func TestExplainsFaults(t *testing.T) {
	const source = "explain/faults.c"
	program := explainFaults(t, source, []fault{
		{"null", "crash", "0 was set in lookup?", "use:failure return:origin test:test"},
		{"field", "crash", "writes outside item->tag", "use:failure write:overrun"},
		{"copy", "crash", "0 was set in copy?", "use:failure copy:store null:origin"},
		{"block", "crash", "writes outside a 24-byte block", "use:failure write:overrun made:allocated"},
		{"frame", "crash", "writes outside line", "use:failure write:overrun"},
		{"damage", "abort", "outside a 24-byte block", "use:failure write:overrun made:allocated"},
		{"twice", "abort", "freed twice", "again:failure first:freed made:allocated + SIGABRT: free(): double free"},
		{"unset", "crash", "item->count, read in unset", "use:unset made:allocated"},
		{"local", "crash", "p, read in careless", "use:unset left:origin"},
		{"asserts", "abort", "", "use:failure use:test change:store"},
		{"divide", "crash", "", "use:failure zero:origin"},
		{"deep", "crash", "recursion through deep", "call:call"},
		{"race", "crash", "changed shared in clear", "use:failure clear:race check:check"},
	})
	t.Run("spin", func(t *testing.T) {
		d := spinning(t, program, source, "spin")
		d.explains("hang", "", "spin_test:loop", "spin_set:origin")
		d.explains("hang", "", "spin_call:loop")
	})
	t.Run("none", func(t *testing.T) {
		equal(t, "JSON", string(open(t, record(t, "", program, "none"), source).explains("none", "").JSON()),
			`{"kind":"none","summary":"nothing failed","proven":false,"steps":[]}`)
	})
}

func TestExplainsAnAbortInAStrippedAllocator(t *testing.T) {
	const source = "explain/faults.c"
	d := open(t, record(t, "", "env", strippedLibc(t), fixture.Build(t, source), "damage"), source)
	if text := d.explains("abort", "outside a 24-byte block", "damage_write:overrun").Text(); !strings.Contains(text, "fails on what damage at faults.c") {
		t.Errorf("the write is not tied to the failure in:\n%s", text)
	}
}

func TestExplainsWhatLiesBehindAMistake(t *testing.T) {
	explainFaults(t, "explain/behind.c", []fault{
		{"wrapped", "abort", "outside an 8-byte block", "write:overrun inner:allocated outer:call size:origin"},
		{"grown", "crash", "wide->count, read in grown", "use:unset"},
		{"owners", "abort", "freed twice", "again:failure first:freed share:store"},
		{"borrowed", "crash", "uses a block that was freed", "use:stale free:freed test:test flag:origin"},
		{"room", "crash", "outside b in the frame of room", "write:overrun test:test"},
		{"cycle", "crash", "recursion through walk", "call:call test:test link:origin"},
		{"errors", "crash", "0 was set in find?", "outer:test inner:test"},
		{"aside", "crash", "perhaps unrelated, aside?", "null:origin write:overrun"},
		{"lax", "crash", "", "use:failure test:test limit:origin"},
		{"inside", "abort", "17 bytes into a 32-byte block", "use:failure step:computed"},
		{"lives", "crash", "uses a block that was freed", "use:stale free:freed"},
		{"split", "crash", "reads outside a 100-byte block", "use:overrun made:allocated"},
	})
}

func TestExplainsAWrongPath(t *testing.T) {
	const source = "explain/paths.c"
	program := explainFaults(t, source, []fault{
		{"nested", "abort", "", "use:test outer:test set:origin"},
		{"caller", "crash", "0 was set in reset?", "use:failure set:origin call:call test:test"},
		{"skipped", "crash", "l->count, read in skipped", "use:unset test:test"},
		{"twice", "crash", "l->count, read in twice", "use:unset again:store"},
		{"compared", "abort", "", "use:test use:difference set:origin"},
		{"declared", "crash", "writes outside text", "write:overrun array:allocated"},
		{"counted", "crash", "", "use:failure step:computed start:store"},
		{"room", "abort", "outside a 16-byte block", "write:overrun test:test end:store"},
		{"peeked", "crash", "perhaps unrelated, peeked?", "read:stale free:freed"},
		{"summed", "crash", "0 was set in summed?", "use:failure test:test"},
		{"stepped", "abort", "outside a 64-byte block", "write:overrun set:store"},
		{"parsed", "crash", "", "use:failure set:origin"},
		{"later", "crash", "0 was set in later?", "set:origin - passes by"},
		{"runs", "crash", "writes outside a 16-byte block", "use:overrun - has been freed"},
		{"cleared", "crash", "", "use:failure - has been freed"},
		{"packed", "crash", "0 was set in packed?", "set:store - .flags"},
		{"wrapped", "abort", "", "use:test step:store + stores 4294967295 in - stores -1"},
		{"narrow", "abort", "", "use:test set:origin + the value -3 - 253"},
		{"real", "abort", "", "use:test copy:store + stores 2.5 in"},
		{"streamed", "crash", "", "use:failure read:origin + gets 0 from read - past the end"},
		{"forked", "crash", "l->count, read in forked", "use:unset made:allocated - fork reads - fork stores"},
		{"spaced", "abort", "", `use:failure + "a    b")' failed + "a    b")); //`},
		{"crowded", "crash", "", "use:failure set:store + stores 0 in z[3] - z[8] ="},
	})
	d := spinning(t, program, source, "spin")
	d.explains("hang", "", "spin_exit:loop")
	d.explains("hang", "", "spin_set:origin")
	if e := spinning(t, program, source, "circle").explains("hang", "", "circle_close:store"); !strings.Contains(e.Text(), "a circle of 3") {
		t.Errorf("the circle is not measured in:\n%s", e.Text())
	}
	waitingAlone(t, program, source, "wake", "condition variable filled (").explains("hang", "", "wake_wait:waits", "wake_signal:call", "wake_set:store", "wake_test:unset")
	waitingAlone(t, program, source, "kept", "mutex lock").explains("deadlock", "waits for itself", "kept_wait:waits", "kept_take:holds", "kept_test:test")
}

func TestExplainsWhatLiesBesideTheValue(t *testing.T) {
	const source = "explain/around.c"
	program := explainFaults(t, source, []fault{
		{"wrapped", "abort", "freed twice", "call:call test:test"},
		{"dropped", "crash", "uses a block that was freed", "use:stale last:call extra:store second:store first:store + o->references from 2 to 1"},
		{"reversed", "abort", "freed twice", "use:failure free:freed slip:copy + does not replace it"},
		{"reused", "abort", "through a pointer to one that reused at", "use:failure stale:freed again:allocated first:freed"},
		{"sorted", "abort", "outside a 24-byte block", "swap:overrun fill:overrun test:test made:allocated"},
		{"pushed", "crash", "writes outside stack.room", "write:overrun"},
		{"other", "crash", "0 was set in other?", "use:failure test:test"},
		{"mistaken", "abort", "", "use:failure step:store + changes new.references, which is not the old.references"},
		{"passing", "crash", "0 was set in passing?", "use:failure set:origin - n = 2"},
		{"nulled", "abort", "freed twice", "use:failure free:freed slip:store + clears object->next, and not object->value"},
		{"kept", "crash", "uses a block that was freed", "use:stale free:freed call:call"},
		{"counted", "abort", "", "use:failure step:computed test:test"},
		{"moved", "abort", "freed twice", "slip:copy"},
		{"searched", "abort", "", "use:failure test:test"},
		{"ended", "abort", "", "use:failure set:origin"},
	})
	if text := open(t, record(t, "", program, "split"), source).explains("crash", "").Text(); !strings.Contains(text, "one) / zero;") {
		t.Errorf("the statement is cut short in:\n%s", text)
	}
	spinning(t, program, source, "spin").explains("hang", "", "spin_test:loop", "spin_step:loop")
	spinning(t, program, source, "stalled").explains("hang", "", "stalled_step:loop")
}

func TestExplainsBitFieldsOtherStacksAndTheLibrary(t *testing.T) {
	const source = "explain/library.c"
	program := explainFaults(t, source, []fault{
		{"field", "crash", "", "use:failure set:store + stores 0 in j->retries - j->done - not been set - has been 0"},
		{"large", "crash", "in the frame of walk", "use:failure - recursion"},
		{"nested", "crash", "", "use:failure set:store + which comes from getenv - has returned"},
		{"scanned", "crash", "writes outside person.name", "use:failure write:overrun"},
		{"round", "crash", "0 was set in round?", "use:failure set:origin + i = 1 - i = 7"},
		{"carried", "crash", "", "use:failure set:origin - not been set - has been 0"},
		{"returned", "crash", "uses the frame of set_up, which has returned", "use:stale made:allocated - not been set - has been 0"},
		{"met", "crash", "", "use:failure set:origin + in thread - two reads"},
		{"handled", "crash", "whose handler ends the program?", "use:failure set:origin"},
	})
	waitingAlone(t, program, source, "posted", "semaphore").explains("hang", "", "posted_wait:waits", "posted_test:test")
}

func TestExplainsAFailedLookup(t *testing.T) {
	if text := debug(t, "explain/lookup.rs").explains("panic", "", "use:failure", "get:origin").Text(); !strings.Contains(text, `key = "Port"`) {
		t.Errorf("the key is not shown in:\n%s", text)
	}
}

func TestExplainsWhereOtherThreadsGotIn(t *testing.T) {
	const source = "explain/threads.c"
	program := explainFaults(t, source, []fault{
		{"early", "crash", "still the zero?", "use:failure unlock:check"},
		{"woken", "crash", "still the zero?", "use:failure wait:check test:test"},
		{"relocked", "crash", "still the zero?", "use:failure - unlocks"},
		{"looped", "crash", "still the zero?", "use:failure - does not make the test"},
		{"joined", "abort", "", "use:failure - between two reads"},
		{"tried", "crash", "still the zero?", "use:failure try:check"},
		{"helped", "crash", "still the zero?", "use:failure wait:check test:check"},
	})
	waitingAlone(t, program, source, "wrapped", "mutex lock").explains("deadlock", "waits for itself", "wrapped_again:call", "wrapped_test:test", "wrapped_take:call")
	waitingAlone(t, program, source, "single", "condition variable filled").explains("hang", "", "single_wait:waits", "single_signal:call")
	waitingAlone(t, program, source, "crossed", "condition variable emptied").explains("hang", "", "crossed_wait:waits", "crossed_signal:call")
}

func TestExplainsAWrongPathInGo(t *testing.T) {
	const source = "explain/paths.go"
	explainFaults(t, source, []fault{
		{"deep", "panic", "recursion through main.depth", "call:call"},
		{"equal", "panic", "", "test:difference set:origin"},
		{"again", "deadlock", "waits for itself", "wait:waits take:holds call:call"},
		{"crossed", "hang", "", "wait:waits set:store"},
		{"deferred", "hang", "", "lock:waits take:holds wait:waits defer:call"},
		{"checked", "panic", "", "use:failure test:test set:origin - | func "},
		{"counted", "hang", "", "wait:waits done:store add:store + from 2 to 1 + from 0 to 3"},
		{"shallow", "panic", "recursion through main.halve", "call:call"},
		{"refused", "panic", "", "use:failure return:copy test:test"},
		{"late", "hang", "", "wait:waits defer:call + puts this call off"},
		{"left", "deadlock", "waits for itself", "take:holds return:call test:test"},
		{"spent", "panic", "", "use:failure copy:store"},
		{"huge", "panic", "recursion through main.depth", "link:store"},
		{"written", "deadlock", "waits for itself", "take:holds - takes read lock"},
	})
}

func TestExplainsOptimisedCode(t *testing.T) {
	const source = "explain/optimised.c"
	program := explainFaults(t, source, []fault{
		{"line", "crash", "still the zero?", "load:unset"},
		{"shared", "crash", "0 was chosen in find?", "test:origin"},
		{"paired", "crash", "0 was set in paired_clear?", "second:origin"},
		{"early", "crash", "0 was chosen in at?", "test:origin"},
		{"handed", "crash", "still the zero?", "use:failure pass:copy get:copy load:unset"},
		{"hoisted", "abort", "", "use:test - sets the value 3 - not have run"},
		{"merged", "crash", "8 was set in merged?", "set:origin - stores 8 in *out - not have run"},
		{"tail", "crash", "still the zero?", "use:failure - gets 0 from after - not have run"},
		{"trap", "crash", "", "step:origin - leads there - not have run"},
		{"forked", "crash", "", "use:failure test:test - not have run"},
		{"kept", "crash", "", "use:failure + kept too long"},
		{"entry", "crash", "", "use:failure set:store - not have run"},
		{"doubled", "crash", "still the zero?", "use:failure again:store slip:store + assigns to r->start, as line"},
		{"certain", "crash", "still the zero?", "use:failure test:test + is the test that line"},
		{"ordered", "abort", "", `use:failure + offset 4: "9" and "8"`},
		{"checks", "exit", "", "use:failure use:test"},
		{"linked", "crash", "16 was set in linked?", "use:failure set:store - with head ="},
		{"twins", "crash", "0 was set in twins?", " + may have merged this call"},
		{"copied", "crash", "", "use:failure copy:origin + declares parts"},
	})
	spinning(t, program, source, "spin").explains("hang", "", "spin_call:loop")
	spinning(t, program, source, "climb").explains("hang", "", "climb_step:loop")
	e := open(t, record(t, "", program, "unrun"), source).explains("crash", "0 was set in unrun?", "unrun_line:origin")
	equal(t, "the steps on a line that did not run", strings.Count(e.Text(), "which may not have run"), 1)
}

func TestExplainsWhatClangOptimised(t *testing.T) {
	if text := debug(t, "explain/thrown.cc", fixture.Clang).explains("abort", "", "use:failure", "use:test").Text(); strings.Contains(text, "not have run") {
		t.Errorf("every line has run in:\n%s", text)
	}
}

func TestExplainsAStatusThatOutlastsDestructors(t *testing.T) {
	text := debug(t, "explain/status.cc").explains("exit", "", "status:origin").Text()
	if !strings.Contains(text, "AContainerWithALongName::isEmpty at") {
		t.Errorf("want a name without its template arguments in:\n%s", text)
	}
}

func TestExplainsAFailureWithinDelete(t *testing.T) {
	debug(t, "explain/delete.cc").explains("abort", "outside a 24-byte block", "use:failure", "write:overrun", "made:allocated")
}

func TestExplainsALengthOnGosHeap(t *testing.T) {
	e := debug(t, "explain/length.go").explains("panic", "", "use:failure", "pass:copy", "get:copy", "load:copy")
	if !strings.Contains(e.Text(), "reads 2 from len(s.items)") {
		t.Errorf("the length is not named in:\n%s", e.Text())
	}
}

func TestExplainsAStalePointer(t *testing.T) {
	d := debug(t, "explain/stale.c")
	e := d.explains("crash", "uses a block that was freed", "crash:failure", "stale:stale", "second:allocated", "free:freed", "first:allocated")
	equal(t, "the cause's line", e.Facts[e.Cause].Own.Line, d.line("stale"))
	var answer struct {
		Kind  string
		Steps []struct{ Line int }
	}
	if err := json.Unmarshal(d.Execute(t.Context(), "explain").JSON(), &answer); err != nil {
		t.Fatal(err)
	}
	equal(t, "the command's answer", fmt.Sprint(answer.Kind, len(answer.Steps), answer.Steps[0].Line), fmt.Sprint("crash", 5, d.line("crash")))
}

func TestExplainsPanics(t *testing.T) {
	for _, source := range []string{"explain/index.go", "explain/index.rs"} {
		t.Run(source, func(t *testing.T) {
			t.Parallel()
			debug(t, source).explains("panic", "", "use:failure", "use:test", "set:origin")
		})
	}
}

func TestExplainsADeadlock(t *testing.T) {
	debug(t, "hangs/asleep.go").explains("deadlock", "waits for itself", "holds:holds")
}

func TestExplainLeavesOutWhatAPatternHasYetToBind(t *testing.T) {
	text := debug(t, "explain/shadowed.rs").explains("panic", "", "use:failure", "test:test").Text()
	if _, test, _ := strings.Cut(text, "| if let"); strings.Contains(strings.Split(test, "\n\n")[0], "with half") || strings.Contains(text, "may have moved") {
		t.Errorf("a value or a doubt is out of place in:\n%s", text)
	}
}
