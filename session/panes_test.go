package session

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/ttd/ttd/testdata/fixture"
)

func TestEventsAndOutput(t *testing.T) {
	script := `printf 'One\ntw'; printf 'o \033[31m\n'; echo oops >&2; cat /no/such/file 2>/dev/null; read x < /etc/passwd`
	d := open(t, record(t, "", "sh", "-c", script), "")
	ctx := t.Context()
	find := func(query string) []Event {
		return must(d.Events(ctx, must(ParseQuery(query)), 0, Forward, math.MaxInt))
	}
	for query, want := range map[string]int{
		"name:openat err:ENOENT no/such/file": 1, "NAME:WRITE one": 1, "name:write /^tw$/": 1, "name:write fd:1 -oops": 2,
		"kind:exec": 2, "name:write err:any": 0, `name:write "oops\n"`: 1,
	} {
		equal(t, query, len(find(query)), want)
		equal(t, "count of "+query, must(d.CountMatches(ctx, must(ParseQuery(query)), nil)).Count, uint64(want))
	}
	reads := find("name:read fd:0")
	if last := reads[len(reads)-1]; !strings.Contains(last.Detail, "0</etc/passwd>") || !strings.Contains(last.Text, "0</etc/passwd>") {
		t.Errorf("a read through a copied descriptor: %+v", last)
	}

	all := find("")
	if window := must(d.Events(ctx, nil, all[20].Number, Backward, 5)); !slices.Equal(window, all[16:21]) {
		t.Errorf("window: got %+v, want %+v", window, all[16:21])
	}
	shown := func(before Position, limit int) (text string) {
		for _, line := range must(d.Output(ctx, before, limit)) {
			text += fmt.Sprintf("%d:%s|", line.Stream, line.Text)
		}
		return text
	}
	end := all[len(all)-1].Position
	equal(t, "output", shown(end, 10), `1:One|1:two \x1b[31m|2:oops|`)
	equal(t, "the last lines", shown(end, 2), `1:two \x1b[31m|2:oops|`)
	equal(t, "earlier output", shown(find("name:write")[1].Position, 10), "1:One|1:tw|")

	exec := find("kind:exec")[1]
	equal(t, "an exec's moment", d.ask("search kind:exec").At.Position, exec.Position.String())
	d.refuses("search kind:exec", "no event matches")
	equal(t, "wrapping round", must(d.Search(ctx, must(ParseQuery("kind:exec")), Forward, true)).Position.Image, 1)
}

func TestTimeline(t *testing.T) {
	// dd makes enough events for the summary to be thinned.
	d := open(t, record(t, "", fixture.Need(t, "dd"), "if=/dev/zero", "of=/dev/null", "bs=1", "count=20000"), "")
	ctx := t.Context()
	line := must(d.Timeline(ctx, 1))
	if line.Events < 40000 {
		t.Fatalf("%d events", line.Events)
	}
	previous := line.timeline.Process.First().Start
	for x := 0.05; x < 1; x += 0.05 {
		at := must(d.SeekFraction(ctx, line, x)).Position
		if got := line.Fraction(at); math.Abs(got-x) > 1e-4 || at.Compare(previous) <= 0 {
			t.Errorf("%f: went from %s to %s, which is at %f", x, previous, at, got)
		}
		previous = at
	}
	equal(t, "the end", math.Round(1e9*line.Fraction(line.timeline.Process.Last().End)), 1e9)
	sum := func(from, to float64, columns int) (events int) {
		strip := must(line.Strip(ctx, from, to, columns))
		equal(t, "idle columns", slices.Contains(strip.Threads[0].Active, false), false)
		for _, n := range strip.Density {
			events += n
		}
		return events
	}
	equal(t, "events in the whole strip", sum(0, 1, 100), int(line.Events))
	if zoomed := sum(0.5, 0.501, 100); zoomed < 30 || zoomed > 50 {
		t.Errorf("a thousandth of the axis has %d events", zoomed)
	}
}

func TestWhatPanesShow(t *testing.T) {
	d := debug(t, "bugs/account.c").followingSource()
	ctx := t.Context()
	d.ask("goto failure")
	crash := d.State()

	list := must(d.Evaluate(ctx, "*list"))
	members := must(d.Children(ctx, list, 1, 5))
	equal(t, "members", fmt.Sprint(len(members), members[0].Name, members[0].Span.Addr-list.Span.Addr), "2balance16")
	equal(t, "what a member points to", must(d.Children(ctx, members[0], 0, 1))[0].Value, "99")
	d.prints(members[0].Expression, members[0].Value)

	regs := must(d.Registers(ctx, 0))
	meanings := must(d.Explain(ctx, regs.Rsp, regs.Rip, uint64(list.Span.Addr), 5))
	if meanings[0] != "stack" || !strings.HasPrefix(meanings[1], "total+") || meanings[2] != `heap "short"` || meanings[3] != "" {
		t.Errorf("meanings: %q", meanings)
	}

	first := must(d.Mappings(ctx))[0].Start
	edge := must(d.ReadMemory(ctx, Span{Addr: first - 2, Len: 6}))
	equal(t, "memory across a gap", fmt.Sprintf("%q %v", edge.Bytes, edge.Mapped), `"\x00\x00\x7fELF" [false false true true true true]`)

	around := must(d.Disassemble(ctx, crash.PC, 2, 2, true))
	equal(t, "the middle instruction", fmt.Sprint(around[2].PC, around[2].Symbol, around[2].Line), fmt.Sprint(crash.PC, "total", d.line("crash")))
	equal(t, "two instructions back", must(d.Move(ctx, StepInstruction, Backward, 2)).PC, around[0].PC)
	equal(t, "source", strings.Contains(must(d.Source(crash.File)).Lines[crash.Line-1], "@crash"), true)

	for line, want := range map[string]string{
		"rev": "reverse-finish", "goto f": "goto failure", "b rename_": "b rename_account", "b acc": "b account.c:",
		"p 1 + su": "p 1 + sum", "p list->ba": "p list->balance", "b total if su": "b total if sum", "search na": "search name:",
	} {
		if got := d.Complete(line); !slices.Contains(got, want) {
			t.Errorf("completions of %q: got %q, want %q among them", line, got, want)
		}
	}

	write := must(d.SeekWrite(ctx, Backward, "a->balance"))
	equal(t, "the frame with source", write.Frame.Function, "rename_account")
	equal(t, "undo", must(d.Restore(ctx, crash)).Reason(), crash.Reason())
	equal(t, "redo", must(d.Restore(ctx, write)).Reason(), write.Reason())
	d.walk("next 2", "report")

	watch := Traps{Watches: []Span{write.Write.Span}, Breakpoints: []Addr{crash.PC}}
	equal(t, "a raw watch", must(d.RunTo(ctx, Backward, watch)).Position, write.Position)
	watch.Watches = nil
	equal(t, "a raw breakpoint", must(d.RunTo(ctx, Forward, watch)).PC, crash.PC)
}
