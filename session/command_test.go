package session

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ttd/ttd/session/internal/cursor"
	"github.com/ttd/ttd/testdata/fixture"
)

func TestFromCrashToCause(t *testing.T) {
	d := debug(t, "bugs/account.c")
	d.part("last write", func(d driver) {
		equal(d, "stop", d.walk("goto failure", "crash").Stop, "signal")
		equal(d, "signal", d.State().Signal.Name, "SIGSEGV")
		r := d.ask("last-write a->balance")
		equal(d, "stop", r.Stop, "watchpoint")
		n := slices.IndexFunc(d.ask("bt").Frames, func(f replyAt) bool { return f.Function == "main" })
		equal(d, "frame", d.ask("frame %d", n).Frame.Line, d.line("rename"))
		equal(d, "the cursor after frame", d.ask("where").At, r.At)
		d.prints("i", "57")
		equal(d, "down", d.ask("down").Frame.Function, "rename_account")
	})
	d.part("breakpoints both ways", func(d driver) {
		d.ask("break rename_account")
		d.ask("b %s if i %% 25 == 0", d.location("report"))
		var stops []replyAt
		for r := d.ask("c"); r.Stop == "breakpoint"; r = d.ask("c") {
			stops = append(stops, r.At)
		}
		equal(d, "stops", len(stops), 104)
		for _, want := range slices.Backward(stops) {
			equal(d, "reverse-continue", d.ask("rc").At, want)
		}
		equal(d, "before the first", d.ask("rc").Stop, "start")
		equal(d, "continue 10", d.ask("c 10").At, stops[9])
		equal(d, "goto", d.ask("goto %s", stops[50].Position).At, stops[50])
	})
	d.part("watch", func(d driver) {
		d.reach("link", "i == 3")
		d.ask("watch i if i %% 10 == 0")
		r := d.ask("continue")
		equal(d, "change", r.Old+" "+r.New, "9 10")
		d.prints("i", "10")
		d.ask("continue")
		d.ask("next")
		d.ask("reverse-continue")
		d.prints("i", "19")
		equal(d, "onwards from the write", d.ask("continue").New, "30")
		d.ask("delete")
		d.ask("watch i if i >= 77")
		equal(d, "compiled condition", d.ask("continue").New, "77")
	})
	d.part("a condition that cannot be tested stops", func(d driver) {
		d.ask("break total if nonesuch")
		if r := d.ask("continue"); r.At.Function != "total" || !strings.Contains(r.Note, "nonesuch") {
			d.Errorf("got %+v", r)
		}
	})
	d.part("log", func(d driver) {
		start := d.ask("where").At
		r := d.ask("log %s if i >= 90, i, i * 2", d.location("report"))
		equal(d, "count", r.Count, 10)
		equal(d, "cursor", r.At, start)
		for n, hit := range r.Hits {
			equal(d, "values", fmt.Sprint(hit.Values), fmt.Sprint([]int{90 + n, 180 + 2*n}))
		}
		equal(d, "a hit's moment", d.ask("goto %s", r.Hits[3].At.Position).At, r.Hits[3].At)
	})
	d.part("looking", func(d driver) {
		at := d.reach("rename", "i == 5").At
		var names []string
		for _, v := range d.ask("locals").Variables {
			names = append(names, v.Name)
		}
		slices.Sort(names)
		equal(d, "locals", fmt.Sprint(names), "[a i list]")
		equal(d, "rip", d.ask("registers").Registers["rip"], at.PC)
		equal(d, "xmm0", len(d.ask("registers").Registers["xmm0"]), 34)
		equal(d, "memory", d.ask("memory a->balance 4").Bytes, "05000000")
		code := d.ask("disassemble 3").Instructions
		equal(d, "second instruction", code[1].PC, d.ask("stepi").At.PC)
		for command, want := range map[string]string{
			"where": "rename_account(a", "list": "fflush", "mappings": "r-xp", "help": "reverse-finish", "help b": "LOCATION",
			"threads": "running", "processes": "SIGSEGV", "breakpoints": "no breakpoints", "index": "indexed", "registers": "stack",
		} {
			if text := d.Execute(d.Context(), command).Text(); !strings.Contains(text, want) {
				d.Errorf("%s lacks %q:\n%s", command, want, text)
			}
		}
	})
	d.part("mistakes", func(d driver) {
		d.reach("link")
		for command, cause := range map[string]string{
			"contineu": "`continue`", "print": "usage: print EXPR", "print nonesuch": "nonesuch", "locals now": "usage",
			"goto": "usage", "goto tick": "usage", "goto tick 99999999999": "no tick", "goto 101%": "101%", "goto event 999999": "no event",
			"goto 9:1:1@1": "no image 9", "goto nowhere": "nowhere", "stepi -1": "-1", "break nonesuch": "nonesuch", "break main if": "condition",
			"watch 1 + 1": "1 + 1", "delete 99": "99", "frame 99": "no frame 99", "down": "innermost", "thread 1": "no thread 1",
			"process 1": "no process 1", "memory 0 8": "0x0", "memory a": "usage", "memory a 999999999999": "limit",
			"search name:nonesuch": "no event matches", "search key:1": "unknown key", "goto bookmark b": "no bookmark",
			"log total, nonesuch": "nonesuch", "log total,": "usage",
		} {
			d.refuses(command, cause)
		}
	})
	d.part("cancelling", func(d driver) {
		before := d.reach("link").At
		ctx, cancel := context.WithCancel(d.Context())
		_, err := d.cursor.Move(ctx, func(ctx context.Context, r *cursor.Replay, _ cursor.State) (cursor.StopInfo, error) {
			if err := r.Seek(ctx, r.Recording.ProcessOf(1).Last().End); err != nil {
				return cursor.StopInfo{}, err
			}
			cancel()
			return cursor.StopInfo{}, r.Engine.SeekTick(ctx, 1, 5)
		})
		equal(d, "cancelled", errors.Is(err, context.Canceled), true)
		equal(d, "rip", d.ask("registers").Registers["rip"], before.PC)
		equal(d, "cursor", d.ask("where").At, before)
	})
}

func TestEveryKindOfWriter(t *testing.T) {
	d := debug(t, "bugs/writers.c")
	d.refuses("last-write", "name a place")
	end := d.ask("goto end").At
	history := d.ask("history block.cell")
	equal(t, "cursor", history.At, end)
	var writers []string
	place := "block.cell"
	for _, want := range slices.Backward(history.Writes) {
		r := d.ask("last-write %s", place)
		equal(t, "write", fmt.Sprint(r.At, r.Old, r.New, r.Syscall), fmt.Sprint(want.At, want.Old, want.New, want.Syscall))
		if r.Syscall == "" {
			r.Syscall = r.At.Function
		}
		writers, place = append(writers, r.Syscall+"="+r.New), ""
	}
	equal(t, "writers", fmt.Sprint(writers[:5]), "[by_string=0 by_thread=4 by_handler=3 read=2 by_main=1]")
	equal(t, "before the first", d.ask("last-write").Stop, "start")
	for _, want := range history.Writes {
		equal(t, "next-write", d.ask("next-write").At, want.At)
	}
	equal(t, "after the last", d.ask("next-write").Stop, "end")

	at := d.ask("goto %s", history.Writes[len(history.Writes)-2].At.Position).At
	threads := d.ask("threads").Threads
	equal(t, "threads", fmt.Sprint(len(threads), threads[1].TID), fmt.Sprint(2, at.TID))
	other := d.ask("thread %d", end.TID).At
	equal(t, "focus", fmt.Sprint(other.Position, other.TID, other.PC), fmt.Sprint(at.Position, end.TID, threads[0].PC))
	equal(t, "the thread that steps", d.ask("stepi").At.TID, end.TID)
}

func TestFailures(t *testing.T) {
	const c, golang = "session/failures.c", "session/goroutines.go"
	programs := map[string]string{
		"c": fixture.Build(t, c), "asan": fixture.Build(t, c, "-fsanitize=address"),
		"go": fixture.Build(t, golang), "ledger": fixture.Build(t, "bugs/ledger.go"),
	}
	for _, test := range []struct{ program, source, mark, reason string }{
		{"c", c, "assert", "SIGABRT"}, {"c", c, "null", "SIGSEGV accessing 0x8"},
		{"asan", c, "overflow", "heap-buffer-overflow"}, {"asan", c, "null", "SEGV"},
		{"go", golang, "panic", "panic: gave up"}, {"go", golang, "index", "index out of range"},
		{"go", golang, "deadlock", "deadlock"}, {"ledger", "bugs/ledger.go", "crash", "nil pointer"},
	} {
		t.Run(test.program+"/"+test.mark, func(t *testing.T) {
			// The shell outlives the failure, which is then not in the first process.
			d := open(t, record(t, "", "sh", "-c", programs[test.program]+" "+test.mark+"; exit 0"), test.source)
			d.ask("goto failure")
			equal(t, "line", d.State().Frame.Line, d.line(test.mark))
			if reason := d.State().Reason(); !strings.Contains(reason, test.reason) {
				t.Errorf("reason: got %q, want %q in it", reason, test.reason)
			}
			if test.source == c {
				d.prints("answer", "41")
			}
		})
	}
	d := open(t, record(t, "", programs["c"], "exit"), c)
	equal(t, "with no failure", d.ask("goto failure").At, d.ask("goto end").At)
}

func TestProcessesAndExec(t *testing.T) {
	program := fixture.Build(t, "session/steps.c", "-O0")
	d := open(t, record(t, "", "sh", "-c", program+"; exec "+program), "session/steps.c")
	start := d.ask("where").At
	d.ask("break factorial if n == 1")
	first := d.ask("continue").At
	equal(t, "through exec", fmt.Sprint(first.Function, first.PID, first.Image != start.Image), fmt.Sprint("factorial", start.PID, true))
	equal(t, "back through exec", d.ask("reverse-continue").At, start)
	equal(t, "hits after exec", d.ask("log factorial, n").Count, 6)
	d.ask("index")
	equal(t, "the end's image", d.ask("goto end").At.Image, first.Image)
	equal(t, "executable", must(d.Executable(t.Context())).Path, program)

	child := d.ask("processes").Processes[1].PID
	at := d.ask("process %d", child).At
	equal(t, "the child's nearest moment", at, d.ask("goto end").At)
	equal(t, "in the child", d.ask("reverse-continue").At.PID, child)
	equal(t, "search across processes", d.ask("search name:write pid:%d", start.PID).At.PID, start.PID)
	equal(t, "and back", d.ask("reverse-search name:write").At.PID, child)
}

func TestBookmarksAreSaved(t *testing.T) {
	path := record(t, "", "true")
	d := open(t, path, "")
	at := d.ask("goto 50%%").At
	d.ask("bookmark half way")
	d.ask("goto end")
	d.ask("bookmark")
	d = open(t, path, "")
	equal(t, "position", d.ask("goto bookmark half way").At, at)
	d.ask("delete-bookmark half way")
	if left := open(t, path, "").Bookmarks(); len(left) != 1 || left[0].Name != "1" {
		t.Errorf("bookmarks left: %+v", left)
	}
}

func TestOrigin(t *testing.T) {
	d := open(t, record(t, "0123456789abcdef", fixture.Build(t, "bugs/copies.c")), "bugs/copies.c")
	end := d.ask("goto end").At
	last := func(r reply) reply { return r.Chain[len(r.Chain)-1] }
	equal(t, "where the input came in", last(d.ask("origin from_input")).Syscall, "read")
	sum := d.ask("origin from_sum")
	equal(t, "where the sum was made", last(sum).At.Line, d.line("computed"))
	equal(t, "cursor", sum.At, end)
	d.refuses("origin", "no fault")
	equal(t, "a link's moment", d.ask("goto %s", sum.Chain[0].At.Position).At, sum.Chain[0].At)
	equal(t, "from the register", last(d.ask("origin $rax")).At, last(sum).At)

	d = debug(t, "bugs/account.c")
	d.ask("goto failure")
	// Without debug information for the C library, its variants of memcpy have no names.
	overrun := func(link reply) bool {
		return strings.Contains(link.At.Function, "mem") || link.At.Function == "" && link.Own.Line > 0
	}
	equal(t, "the bad address passed through memcpy", slices.ContainsFunc(d.ask("origin").Chain, overrun), true)
}

func TestOriginOfAValueAboutToBeWritten(t *testing.T) {
	d := open(t, record(t, "0123456789abcdef", fixture.Build(t, "bugs/copies.c")), "bugs/copies.c")
	d.ask("goto end")
	want := d.ask("origin from_sum").Chain
	write := d.ask("last-write from_sum").At
	equal(t, "subject", d.State().OriginSubject(), "the new from_sum")
	got := d.ask("origin")
	equal(t, "cursor", got.At, write)
	equal(t, "chain", fmt.Sprint(got.Chain), fmt.Sprint(want))
	equal(t, "where the sum was made", got.Chain[len(got.Chain)-1].At.Line, d.line("computed"))
}

func TestRunToAndUndo(t *testing.T) {
	d := debug(t, "bugs/account.c")
	d.refuses("undo", "no move to undo")
	start := d.ask("where").At
	d.ask("break main")
	d.walk("run-to "+d.location("total"), "total")
	total := d.State()
	equal(t, "stop", total.Stop, StopDone)
	d.refuses("run-to "+d.location("total"), "not reached")
	d.refuses("run-to nowhere", "nowhere")
	equal(t, "an earlier location", d.ask("run-to rename_account").At.Function, "rename_account")
	d.ask("up")
	earlier := d.State()

	equal(t, "undo", d.ask("undo").At.Position, total.Position.String())
	equal(t, "the second undo", d.ask("undo").At, start)
	d.refuses("undo", "no move to undo")
	d.ask("redo")
	d.ask("redo")
	equal(t, "redo keeps the frame", d.State(), earlier)
	d.ask("undo")
	d.ask("stepi")
	d.refuses("redo", "no move to redo")
}

func TestInspectingAnotherFrameKeepsTheFocus(t *testing.T) {
	d := debug(t, "bugs/account.c")
	d.ask("run-to rename_account")
	before, ctx := d.State(), t.Context()
	got := must(d.Inspect(before.TID, 0, 1).Locals(ctx))
	equal(t, "state", d.State(), before)
	d.ask("up")
	equal(t, "the caller's variables", fmt.Sprint(got), fmt.Sprint(must(d.Locals(ctx))))
	equal(t, "any variables", len(got) > 0, true)
	for _, missing := range []Inspector{d.Inspect(before.TID, 0, 99), d.Inspect(before.TID+1, 0, 0), d.Inspect(0, 7, 0)} {
		if _, err := missing.Locals(ctx); err == nil {
			t.Error("a frame that does not exist has variables")
		}
	}
}
