package session

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ttd/ttd/testdata/fixture"
)

// printedValues returns the words of the line of the program's output that starts with a label.
func (d driver) printedValues(label string) string {
	d.Helper()
	for line := range strings.Lines(string(must(os.ReadFile(filepath.Join(filepath.Dir(d.path), "out"))))) {
		if values, ok := strings.CutPrefix(line, label+" "); ok {
			return strings.Trim(values, "[]\n")
		}
	}
	d.Fatalf("the program has not printed %q", label)
	return ""
}

// values returns the values that writes leave, and checks that each starts from the one before.
func (d driver) values(writes []reply) string {
	d.Helper()
	var all []string
	for n, w := range writes {
		if n > 0 {
			equal(d, "the old value", w.Old, writes[n-1].New)
		}
		all = append(all, w.New)
	}
	return strings.Join(all, " ")
}

// agrees checks that last-write, next-write and a watch all find the writes of a variable's history, and returns those.
func (d driver) agrees(name string) []reply {
	d.Helper()
	writes := d.ask("history %s", name).Writes
	id := d.ask("watch %s", name).ID
	same := func(command string, r, want reply, before bool) {
		d.Helper()
		equal(d, command, [3]string{r.Stop, r.Old, r.New}, [3]string{"watchpoint", want.Old, want.New})
		equal(d, command+" ends before the write", r.At.Position == want.At.Position, before)
	}
	d.ask("next-write %s", name)
	d.ask("goto end")
	for _, want := range slices.Backward(writes) {
		same("last-write", d.ask("last-write"), want, true)
	}
	equal(d, "before the first", d.ask("last-write").Stop, "done")
	for _, want := range writes[1:] {
		same("next-write", d.ask("next-write"), want, true)
	}
	equal(d, "after the last", d.ask("next-write").Stop, "done")
	d.ask("goto start")
	for _, want := range writes {
		same("continue", d.ask("continue"), want, false)
	}
	equal(d, "the watch after the last", d.ask("continue").Stop, "end")
	for _, want := range slices.Backward(writes) {
		same("reverse-continue", d.ask("reverse-continue"), want, true)
	}
	equal(d, "the watch before the first", d.ask("reverse-continue").Stop, "start")
	d.ask("delete %d", id)
	return writes
}

// stepped returns the values that print shows for a variable at each instruction of the call, one after another.
func (d driver) stepped(name string) string {
	d.Helper()
	function := d.ask("where").At.Function
	d.ask("reverse-finish")
	var all []string
	for at := d.ask("stepi").At; at.Function == function; at = d.ask("nexti").At {
		if r := d.try("print " + name); r.OK && !strings.HasPrefix(r.Value, "<") {
			all = append(all, r.Value)
		}
	}
	return strings.Join(slices.Compact(all), " ")
}

func TestVariablesInRegisters(t *testing.T) {
	t.Parallel()
	d := debug(t, "session/registers.c")
	d.part("recursion", func(d driver) {
		d.reach("second")
		d.reach("recurse", "depth == 2")
		writes := d.agrees("sum")
		equal(d, "values", d.values(writes), d.printedValues("recurse"))
		equal(d, "line", writes[1].Own.Line, d.line("recurse"))
	})
	d.part("threads, from a callee", func(d driver) {
		d.reach("work", "state == 42")
		d.reach("noting", "value == 295")
		d.ask("up")
		equal(d, "values", d.values(d.agrees("state")), d.printedValues("work"))
	})
	d.part("a call that never returns", func(d driver) {
		d.reach("abandoned", "n == 11")
		if got, want := d.values(d.agrees("n")), d.printedValues("abandoned"); got != want {
			d.Errorf("got %s, want %s", got, want)
		}
	})
	d.part("a vector register", func(d driver) {
		d.reach("halve")
		equal(d, "values", d.values(d.ask("history x").Writes), "24 12 6 3")
		equal(d, "as stepping shows them", d.stepped("x"), "24 12 6 3")
	})
	d.part("a condition, a breakpoint and steps", func(d driver) {
		d.reach("work", "state == 6")
		d.ask("watch state if state > 1000")
		id := d.ask("break %s if value == 295", d.location("noting")).ID
		equal(d, "the breakpoint comes first", d.ask("continue").ID, id)
		equal(d, "then the watch", d.ask("continue").New, "2067")
		equal(d, "next", d.ask("next 20").New, "14472")
		equal(d, "nexti", d.ask("nexti 100").New, "101308")
		equal(d, "reverse-stepi", d.ask("reverse-stepi").Old, "14472")
	})
	d.part("a long call", func(d driver) {
		d.reach("seldom")
		equal(d, "values", d.values(d.ask("history best").Writes), d.printedValues("seldom"))
		d.ask("goto start")
		d.reach("often", "i == 1048570")
		d.ask("watch best")
		d.ask("break %s if i < 1048574", d.location("often"))
		for range 3 {
			equal(d, "short of the change", d.ask("continue").Stop, "breakpoint")
		}
		equal(d, "the change", d.ask("continue").New, strings.Fields(d.printedValues("seldom"))[1])
		d.ask("delete")
		d.reach("often", "i == 3000000")
		equal(d, "the last of millions", d.ask("last-write i").New, "3000000")
		ctx, cancel := context.WithCancel(d.Context())
		_, err := d.History(ctx, "i", func(Write) { cancel() })
		equal(d, "cancelled", errors.Is(err, context.Canceled), true)
		history, err := d.analyst.HistoryOf(d.Context(), "i", 300, nil)
		if err != nil || !history.More || len(history.Writes) != 300 || history.Writes[0].New > "3000000" || history.Writes[299].New < "3000000" {
			d.Errorf("%d writes, more %v, %v", len(history.Writes), history.More, err)
		}
	})
}

// A variable whose address is taken is in a register at first, and then in a slot that a callee writes to.
func TestVariableLentToACallee(t *testing.T) {
	t.Parallel()
	d := debug(t, "session/registers.c", fixture.Clang)
	d.reach("bump")
	d.ask("up")
	writes := d.agrees("n")
	equal(t, "values", d.values(writes), d.printedValues("lend"))
	equal(t, "the last writer", writes[len(writes)-1].Own.Line, d.line("bump"))
}

func TestHistoryOfALocalKeepsToItsCall(t *testing.T) {
	t.Parallel()
	d := debug(t, "session/slots.c")
	d.part("between other calls", func(d driver) {
		d.reach("count", "seed == 20")
		history := d.ask("history total")
		equal(d, "values", d.values(history.Writes), "20 21 23 26")
		equal(d, "count", history.Count, 4)
		equal(d, "note", history.Note, "in this call of count")
		equal(d, "an element", d.values(d.ask("history pair[1]").Writes), "20 26")
		equal(d, "a static", d.values(d.ask("history calls").Writes), "1 2 3")
		equal(d, "the bytes have other users", slices.ContainsFunc(d.ask("history *&total").Writes, func(w reply) bool { return w.Own.Function == "other" }), true)
	})
	d.part("a long call that is left by longjmp", func(d driver) {
		d.reach("halfway")
		equal(d, "values", d.values(d.ask("history stage").Writes), "1 2 3")
	})
	d.part("a write that also covers the return address", func(d driver) {
		d.reach("victim")
		writes := d.ask("history kept").Writes
		equal(d, "the last value", writes[len(writes)-1].New, "16843009")
	})
	d.part("from a deeper call of the same function", func(d driver) {
		d.reach("bottom")
		d.ask("up")
		equal(d, "values", d.values(d.ask("history mine").Writes), "1 101")
	})
}

func TestGoLocalsOnAMovingStack(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{"optimised": nil, "unoptimised": {"-gcflags=-N -l"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := debug(t, "session/moving.go", flags...)
			d.reach("total", "seed == 2")
			d.ask("break %s", d.location("done"))
			goroutine := d.State().Goroutine
			for d.ask("continue"); d.State().Goroutine != goroutine; {
				d.ask("continue")
			}
			d.ask("delete")
			end := d.ask("where").At.Position
			for place, label := range map[string]string{"box[1]": "box", "total": "total", "word": "word"} {
				var values []string
				for _, w := range d.ask("history %s", place).Writes {
					if w.Own.Function == "main.work" || w.Own.Function == "main.add" {
						equal(d, "goroutine", int64(w.Goroutine), goroutine)
						values = append(values, w.New)
					}
					equal(d, "written by another goroutine", int64(w.Goroutine) != goroutine, false)
					equal(d, "written by memmove", w.At.Function == "runtime.memmove", false)
				}
				if got, want := strings.Join(values, " "), d.printedValues("2 "+label); !containsInOrder(values, strings.Fields(want)) {
					t.Errorf("%s: got %s, want %s among them", place, got, want)
				}
			}
			chain := slices.DeleteFunc(d.ask("origin box[1]").Chain, func(l reply) bool { return l.Hop })
			equal(d, "the origin", chain[len(chain)-1].Own.Line, d.line("add"))
			equal(d, "copied by memmove", slices.ContainsFunc(chain, func(l reply) bool { return l.At.Function == "runtime.memmove" }), false)
			boxes := strings.Fields(d.printedValues("2 box"))
			for n, want := range slices.Backward(boxes) {
				r := d.ask("last-write %s", map[bool]string{true: "box[1]"}[n == len(boxes)-1])
				equal(d, "last-write", [2]any{r.New, r.At.Line}, [2]any{want, d.line("add")})
			}
			equal(d, "next-write", d.ask("next-write").New, boxes[1])
			d.ask("goto %s", end)
			if flags != nil { // the runtime makes it follow the stack
				equal(d, "the last write to a pointer", d.ask("last-write pointer").At.Line, d.line("pointer"))
				d.ask("undo")
			}
			d.ask("watch box[1]")
			for _, want := range slices.Backward(boxes) {
				equal(d, "reverse-continue", d.ask("reverse-continue").New, want)
			}
			for _, want := range boxes[1:] {
				equal(d, "continue", d.ask("continue").New, want)
			}
		})
	}
}

func TestAGoVariableIsNotReadFromAnothersSlot(t *testing.T) {
	t.Parallel()
	d := debug(t, "session/spills.go")
	d.reach("search")
	known := 0
	for range 100 {
		d.ask("nexti")
		if j, err := strconv.Atoi(d.try("print j").Value); err == nil {
			known++
			if upper := must(strconv.Atoi(d.ask("print main.upper").Value)); j < upper {
				t.Fatalf("j is %d, below %d, at %+v", j, upper, d.ask("where").At)
			}
		}
	}
	equal(t, "j is known at times", known > 10, true)
}

func TestReassignedVariablesOfOptimisedGoAreMarked(t *testing.T) {
	t.Parallel()
	d := debug(t, "session/spills.go")
	d.reach("sum")
	equal(t, "total", d.ask("print total + 1").MayBeStale, true)
	equal(t, "step", d.ask("print step").MayBeStale, false)
	equal(t, "a global", d.ask("print main.upper").MayBeStale, false)
	marked := map[string]bool{}
	for _, v := range d.ask("locals").Variables {
		marked[v.Name] = v.MayBeStale
	}
	equal(t, "among the locals", marked["total"] && !marked["step"], true)
}

func containsInOrder(all, wanted []string) bool {
	for _, value := range all {
		if len(wanted) > 0 && value == wanted[0] {
			wanted = wanted[1:]
		}
	}
	return len(wanted) == 0
}

func TestAMemberInsideAWrapperInARegister(t *testing.T) {
	t.Parallel()
	d := debug(t, "session/cell.rs", "-Copt-level=2")
	d.reach("sum")
	equal(d, "print", d.ask("print cell.value").Value, "3")
	equal(d, "history", d.values(d.ask("history cell.value").Writes), "3")
	equal(d, "a member that only the struct has", d.values(d.ask("history cell.other").Writes), "100")
}

func TestAGoResultIsNotReadBeforeItIsAllocated(t *testing.T) {
	t.Parallel()
	d := debug(t, "session/escaping.go", "-gcflags=-N -l")
	d.ask("break main.double if n == 4")
	d.ask("continue")
	d.prints("result", "<not set up yet: it is about to be allocated>")
	d.refuses("watch result", "not set up yet")
	d.ask("next")
	d.prints("result", "0")
	d.ask("break main.next if n == 8")
	d.ask("continue")
	d.prints("n", "8")
}
