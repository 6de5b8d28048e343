package app

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/ttd/ttd/testdata/fixture"
	"github.com/ttd/ttd/ui/internal/action"
	"github.com/ttd/ttd/ui/internal/layout"
)

var seeds = flag.Uint("seeds", 2, "how many runs of random keys to try")

const account = "bugs/account.c"

// at is how Source shows that a marked line is the current one.
func at(t *testing.T, arrow, name, mark string) string {
	return fmt.Sprintf("%s%3d ", arrow, fixture.Line(t, name, mark))
}

func TestOverrun(t *testing.T) {
	recording := recordSource(t, account)
	crash, overrun := at(t, "▶", account, "crash"), at(t, "▷", account, "overrun")

	t.Run("from the crash to the write in two keys, and back", func(t *testing.T) {
		d := drive(t, recording).heads("SIGSEGV", "total").shows(crash, "← bad pointer", "last write of a->balance")
		d.press("w enter").heads("!SIGSEGV", "a->balance", "→", "rename_account").shows(overrun, "hat is t")
		d.press("w").heads("0x0 →", "main")
		d.press("u u").heads("SIGSEGV").shows(crash)
		d.press("u").shows("Nothing to undo").press("U").heads("rename_account")
	})
	t.Run("variables", func(t *testing.T) {
		d := drive(t, recording).press("2 home l").press("j").press("j").press("j").shows("▾ list", "▸ next")
		d.press("w").heads("list->next", "main")
		d.press("P").enter("list").shows("»▸ list")
		d.press("home d").shows("!»")
	})
	t.Run("stepping marks changes", func(t *testing.T) {
		d := drive(t, recording).press("V").shows("!was ").press("N N").heads("!SIGSEGV")
		d.press("n").shows("was ", "rax*").press("I").shows("rip*", "!rsp*")
	})
	t.Run("scrubbing", func(t *testing.T) {
		d := drive(t, recording)
		crashed := d.position()
		start := d.press("<").heads("(0%)", "!SIGSEGV").position()
		coarse := d.press("right right right").position()
		fine := d.press("shift+left").position()
		if start.Compare(fine) >= 0 || fine.Compare(coarse) > 0 {
			t.Errorf("start %v, three steps on %v, a fine step back %v", start, coarse, fine)
		}
		if got := d.press("u").position(); got != start {
			t.Errorf("undoing the scrubs led to %v, not %v", got, start)
		}
		d.program.Send(tea.MouseClickMsg{X: 60, Y: 36, Button: tea.MouseLeft})
		d.program.Send(tea.MouseMotionMsg{X: 119, Y: 36, Button: tea.MouseLeft})
		if got := d.position(); got != crashed {
			t.Errorf("dragging to the end led to %v, not %v", got, crashed)
		}
		line := d.press("g").enter("50%").heads("(50%)").press("n").position()
		if got := d.press("u n right").position(); got.Compare(line) <= 0 || got == crashed {
			t.Errorf("a scrub typed during a step to %v led to %v", line, got)
		}
		d.press("+ +").shows("zoom ×16").press("0").shows("!zoom ×")
	})
	t.Run("search", func(t *testing.T) {
		d := drive(t, recording).press("/").write(`"account 1"`).shows(`/"account 1"`, "11 matches", `!account 99`)
		d.write(" nope:1").shows(`unknown key "nope"`).press("esc").shows("!matches", "account 99")
		d.press("/").enter(`"account 1"`).heads("!SIGSEGV")
		d.press("ctrl+n ctrl+n ctrl+p 5").shows("opened account 9", "!opened account 10")
		d.press("k enter").shows("opened account 7", "!opened account 8")
	})
	t.Run("breakpoints and bookmarks", func(t *testing.T) {
		d := drive(t, recording)
		crashed := d.position()
		d.press("m").enter("crash").press("o").enter("rename_account").press("b").shows("●")
		d.press("C").heads("rename_account").shows(`"short"`).press("b").shows("!●")
		d = drive(t, recording).press("<").press("' enter")
		if got := d.position(); got != crashed {
			t.Errorf("the bookmark led to %v, not %v", got, crashed)
		}
	})
	t.Run("history and log", func(t *testing.T) {
		d := drive(t, recording).press("w enter H").shows("History a->balance", "→ 0x21676e6f6c206f6f")
		d.press("! :").enter("history sum").shows("History sum", "▁", "0 to 3297")
		d.press("k enter").heads("sum", "→")
		d.press(":").enter(fmt.Sprintf("log account.c:%d, i * 2", fixture.Line(t, account, "report"))).shows("100 hits")
		if screen := d.idle(); !strings.Contains(screen, "opened account 99") || strings.Index(screen, "i * 2 = 198") > strings.Index(screen, "opened account 99") {
			t.Errorf("the hit is not before the line that follows it:\n%s", screen)
		}
		d.press("d").shows("!i * 2")
	})
	t.Run("origin", func(t *testing.T) {
		d := drive(t, recording).press("O").shows("Origin the bad address", "sum += *a->balance", "copied from")
		d.press("end enter").heads("!SIGSEGV").press("u").heads("SIGSEGV")
		write := d.press(":").enter("last-write list->balance").position()
		d.press("O").shows("Origin the new list->balance", "a->balance = malloc").heads("list->balance", "→")
		if got := d.position(); got != write {
			t.Errorf("asking moved the cursor from %v to %v", write, got)
		}
	})
	t.Run("operands", func(t *testing.T) {
		d := drive(t, recording).press(":").enter("origin sum").press("z").shows("▸ ", " = ", "!▾")
		d.press("end enter").shows("▾ ").press("k enter").shows("!▾")
	})
	t.Run("running to a line", func(t *testing.T) {
		d := drive(t, recording).press("o").enter(fmt.Sprintf("account.c:%d", fixture.Line(t, account, "link")))
		d.press("enter").heads("main", "!breakpoint").shows(at(t, "▶", account, "link"), "99")
	})
	t.Run("commands", func(t *testing.T) {
		d := drive(t, recording).press(":").enter("p 6 * 7").shows("42")
		d.press(":").enter("bt").shows("Console", ":bt")
		d.press(":").write("reverse-fin").press("tab enter").heads("main")
		d.press(":").enter("print nonesuch").shows("nonesuch")
		d.press("t").shows("%r").press("x").enter("0").shows("unmapped")
	})
	t.Run("random keys", func(t *testing.T) {
		for seed := range uint64(*seeds) {
			randomKeys(drive(t, recording), seed, 500)
		}
	})
}

// randomKeys presses, clicks and resizes at random. The driver checks every frame, and that all work comes to an end.
func randomKeys(d *driver, seed uint64, count int) {
	random := rand.New(rand.NewPCG(seed, 0))
	keys := strings.Fields("enter enter enter esc esc down down l sum i")
	for _, a := range action.All() {
		if a != action.Quit && a != action.Suspend {
			keys = append(keys, d.keys.Keys(a)[0])
		}
	}
	width, height := 120, 40
	for range count {
		at := tea.Mouse{X: random.IntN(width + 1), Y: random.IntN(height + 1), Button: tea.MouseLeft}
		switch n := random.IntN(100); {
		case n < 3:
			width, height = random.IntN(200), random.IntN(60)
			d.program.Send(tea.WindowSizeMsg{Width: width, Height: height})
		case n < 9:
			d.program.Send(tea.MouseClickMsg(at))
		case n < 11:
			d.program.Send(tea.MouseMotionMsg(at))
		case n < 13:
			at.Button = tea.MouseWheelDown
			d.program.Send(tea.MouseWheelMsg(at))
		case n < 25:
			d.idle()
		default:
			d.program.Send(key(keys[random.IntN(len(keys))]))
		}
	}
	d.program.Send(tea.WindowSizeMsg{Width: 120, Height: 40})
	d.press("esc esc esc !").heads(d.position().String())
}

func TestGoPanic(t *testing.T) {
	const ledger = "bugs/ledger.go"
	d := drive(t, recordSource(t, ledger)).shows("fmt.Println(*ledger.Owner)")
	d.press("2 2 2").shows("goroutine 1", "thread ", "process ")
	d.press("7 z").shows(" g1 ", "!thread ").press("G").shows("thread ", "! g1 ").press("z")
	d.press("1 w enter").heads("main.audit").shows(at(t, "▶", ledger, "clear"))
	randomKeys(d, 10, 200)
}

func TestTheTimelineNamesCalls(t *testing.T) {
	const name = "ui/phases.c"
	d := drive(t, recordSource(t, name)).shows("┝scan", "┝convert", "‖clock_nanosleep", " ms─", "!┝parse")
	d.press("< 7 z").shows("┝main", "┝parse", "┝report")
	d.press("g").enter("90%").press("j j enter").heads("in report").press("g").enter("90%").press("home h h").shows("%  scan").press("l enter").heads("in convert")
	d.press("z 1").shows(at(t, "▶", name, "convert")).press("right").heads("in convert")
	d.press("+").shows("zoom ×4", "depth 2").press("0").shows("!depth 2")
	for _, percent := range []string{"1", "33", "50", "99"} {
		d.press("g").enter(percent + "%").heads("(" + percent + "%)").shows("s, " + percent + "%  event")
	}

	// The label moves in the same update as the key, before any replay.
	d.press("<")
	label := make(chan string)
	d.program.Send(peek(func() {
		d.Model.Update(key(">"))
		label <- ansi.Strip(d.Model.View().Content)
	}))
	d.expect(<-label, []string{"(→100%)", "Timeline → "})
	d.heads("(100%)").shows("!Timeline → ")
}

func TestLongNamesGiveWay(t *testing.T) {
	const name = "ui/names.cc"
	d := drive(t, recordSource(t, name)).press("2 2")
	d.shows(fmt.Sprintf("Shelf<…>::restock names.cc:%d", fixture.Line(t, name, "crash")), "!basic_string")
	d.press("K").shows("warehouse::Shelf<std::", "basic_string<char")
}

func TestLayoutSuitsTheProgram(t *testing.T) {
	styleOf := func(d *driver) layout.Style {
		d.idle()
		return d.screen.style
	}
	d := drive(t, record(t, fixture.Need(t, "true")))
	if got := styleOf(d); got != layout.ForMachine {
		t.Errorf("with no source the layout is for %s", got)
	}
	if got := styleOf(d.press("V i")); got != layout.ForSource {
		t.Errorf("after a switch and a step the layout is for %s", got)
	}
}

func TestSwitchingProcess(t *testing.T) {
	d := drive(t, record(t, fixture.Need(t, "sh"), "-c", "/bin/echo one; /bin/echo two"))
	first := d.position().Image
	d.press("/").enter(`name:write "two"`).heads("echo")
	if d.position().Image == first {
		t.Error("the search stayed in the first image")
	}
	d.press("u").heads("!echo")
	randomKeys(d, 20, 200)
}

func TestManyEventsArePaged(t *testing.T) {
	d := drive(t, record(t, fixture.Need(t, "dd"), "if=/dev/zero", "of=/dev/null", "bs=1", "count=2000", "status=none"))
	d.press("5 end").shows("exit_group").press("home").shows("!exit_group")
	for range 100 {
		d.press("pgdown")
	}
	rows := d.screen.boxes[layout.Find(d.screen.boxes, layout.Events)].Inner().Height
	if got, least := d.press("enter").position().Event, 100*(rows-1); int(got) < least {
		t.Errorf("100 pages down is event %d, before %d", got, least)
	}
}

func TestEscapeCancelsAndLeavesTheCursor(t *testing.T) {
	d := drive(t, recordSource(t, "bugs/stray.c"))
	aborted := d.position()
	// A condition in floating point is evaluated at a stop, so this would stop at each of twenty million calls.
	d.press(":").enter("break scribble if value * 1.5 < 0")
	d.program.Send(key("C"))
	d.program.Send(key("?"))
	d.press("esc esc").shows("Cancelled").heads("SIGABRT")
	if got := d.position(); got != aborted {
		t.Errorf("the cursor moved from %v to %v", aborted, got)
	}
}
