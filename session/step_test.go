package session

import (
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ttd/ttd/testdata/fixture"
)

var gdbStop = regexp.MustCompile(`(?m)^#0 +(?:0x\w+ in )?(\w+) .* at .*steps\.c:(\d+)$`)

// gdbStops returns the function and line after each command, as long as that is in steps.c.
func gdbStops(t *testing.T, program string, commands []string) (stops []string) {
	args := []string{"-nx", "-batch", "-iex", "set debug-file-directory /nonexistent", "-ex", "tbreak main", "-ex", "run"}
	for _, command := range commands {
		args = append(args, "-ex", command, "-ex", "echo @stop\\n", "-ex", "backtrace 1")
	}
	out, _ := exec.Command(fixture.Need(t, "gdb"), append(args, program)...).CombinedOutput()
	for _, part := range strings.Split(string(out), "@stop\n")[1:] {
		m := gdbStop.FindStringSubmatch(part)
		if m == nil {
			break
		}
		stops = append(stops, m[1]+":"+m[2])
	}
	if len(stops) < 8 {
		t.Fatalf("gdb made too few stops:\n%s", out)
	}
	return stops
}

func TestStepsEndWhereGDBsDo(t *testing.T) {
	for _, level := range []string{"-O0", "-O2"} {
		program := fixture.Build(t, "session/steps.c", level)
		d := open(t, record(t, "", program), "session/steps.c")
		for name, pattern := range map[string][]string{
			"next": {"next"}, "step": {"step"}, "mixed": {"step", "step", "next"}, "finish": {"step"},
		} {
			d.part(name+level, func(d driver) {
				d.ask("break main")
				d.ask("continue")
				d.ask("delete")
				var commands, stops []string
				for at := d.ask("where").At; len(commands) < 150; {
					command := pattern[len(commands)%len(pattern)]
					if name == "finish" && at.Function != "main" && at.Function != "twice" && len(commands)%3 == 0 {
						command = "finish"
					}
					if at = d.ask("%s", command).At; !strings.HasSuffix(at.File, "steps.c") {
						break
					}
					commands, stops = append(commands, command), append(stops, fmt.Sprintf("%s:%d", at.Function, at.Line))
				}
				if want := gdbStops(d.T, program, append(commands, "next")); !slices.Equal(stops, want) {
					d.Errorf("stops:\n got %v\nwant %v", stops, want)
				}
			})
		}
	}
}

func TestReverseStepsMirrorForwardOnes(t *testing.T) {
	for _, level := range []string{"-O0", "-O2"} {
		d := debug(t, "session/steps.c", level)
		for _, command := range []string{"next", "step"} {
			d.part(command+level, func(d driver) {
				d.ask("break main")
				stops := []replyAt{d.ask("continue").At}
				d.ask("delete")
				for stops[len(stops)-1].Line != d.line("last") && len(stops) < 200 {
					stops = append(stops, d.ask("%s", command).At)
				}
				d.retraces(command, stops)
			})
		}
	}
}

func TestSteppingAroundCalls(t *testing.T) {
	d := debug(t, "session/steps.c", "-O0")
	d.part("recursion", func(d driver) {
		d.reach("recurse", "n == 3")
		d.walk("next", "after")
		d.prints("n", "3")
		d.walk("reverse-next", "recurse")
		d.prints("n", "3")
		d.walk("step", "base", "reverse-finish", "recurse")
		d.prints("n", "3")
		equal(d, "note", d.walk("step", "base", "up", "base", "finish", "recurse").Note, "factorial returned 6")
		d.prints("n", "4")
	})
	d.part("a breakpoint ends a step", func(d driver) {
		d.reach("factorial")
		d.ask("break %s if n == 2", d.location("after"))
		equal(d, "stop", d.walk("next", "after").Stop, "breakpoint")
		d.walk("finish", "recurse", "finish", "recurse", "finish", "factorial", "next", "inline")
		equal(d, "stop", d.walk("reverse-next", "after").Stop, "breakpoint")
		d.prints("n", "2")
	})
	d.part("a breakpoint beyond a reverse step does not", func(d driver) {
		d.reach("factorial")
		start := d.ask("next").At
		d.ask("next")
		d.ask("break %s", d.location("after"))
		equal(d, "reverse-next", d.ask("reverse-next").At, start)
	})
	d.part("a watch ends a step", func(d driver) {
		d.reach("factorial")
		d.ask("watch sink")
		r := d.ask("next")
		equal(d, "stop", r.Stop+" "+r.At.Function+" "+r.New, "watchpoint factorial 1")
	})
	d.part("instructions", func(d driver) {
		start := d.reach("factorial").At
		forwards := []replyAt{start}
		for range 4 {
			forwards = append(forwards, d.ask("nexti").At)
			equal(d, "function", forwards[len(forwards)-1].Function, "main")
		}
		for _, want := range slices.Backward(forwards[:4]) {
			equal(d, "reverse-nexti", d.ask("reverse-nexti").At, want)
		}
		d.ask("break factorial")
		equal(d, "stepi into a breakpoint", d.ask("stepi 1000").Stop, "breakpoint")
	})
	d.part("inlined", func(d driver) {
		d.reach("factorial")
		equal(d, "function", d.walk("next", "inline", "step", "twice").At.Function, "twice")
		equal(d, "function after finish", d.ask("finish").At.Function, "main")
	})
}

func TestSteppingOverHardCalls(t *testing.T) {
	d := debug(t, "session/jumps.cc")
	d.part("deep recursion", func(d driver) {
		d.reach("fib")
		d.walk("next", "sum")
		d.prints("sum", "196418")
		d.walk("reverse-next", "fib")
		d.prints("n", "27")
	})
	d.part("hot line", func(d driver) {
		start := d.reach("hot").At
		d.walk("step", "cooled")
		equal(d, "reverse-step", d.ask("reverse-step").At, start)
	})
	d.part("exception", func(d driver) {
		d.reach("relay")
		d.walk("next", "catch", "next", "caught")
	})
	d.part("longjmp", func(d driver) {
		d.reach("longjmp")
		r := d.ask("next")
		if r.At.Line == d.line("setjmp") {
			r = d.ask("next")
		}
		equal(d, "line", r.At.Line, d.line("landed"))
	})
	d.part("signal handler", func(d driver) {
		d.reach("spin")
		d.walk("step", "spun", "reverse-next", "spin")
		d.reach("handler")
		d.walk("reverse-finish", "spin")
		d.reach("handler")
		if r := d.ask("next 2"); r.At.Line != d.line("spin") && r.At.Line != d.line("spun") {
			d.Errorf("next out of the handler: %+v", r.At)
		}
	})
	d.part("threads", func(d driver) {
		tid := d.reach("sleep", "who == 1").At.TID
		for _, command := range []string{"next", "reverse-next", "step", "next", "next", "next", "reverse-step"} {
			equal(d, "thread after "+command, d.ask("%s", command).At.TID, tid)
			d.prints("who", "1")
		}
		d.walk("finish", "leave")
		r := d.ask("next 50")
		equal(d, "the thread's end", fmt.Sprint(r.Stop, r.At.TID), fmt.Sprint("end", tid))
		r = d.ask("reverse-next 300")
		equal(d, "the thread's start", fmt.Sprint(r.Stop, r.At.TID), fmt.Sprint("start", tid))
	})
}

func TestTailCallsAndLibraries(t *testing.T) {
	d := open(t, record(t, "", fixture.Build(t, "session/tail.c"), fixture.Build(t, "session/plugin.c")), "session/tail.c")
	d.part("tail call", func(d driver) {
		start := d.reach("hop").At
		d.walk("step", "leaf")
		equal(d, "function after reverse-step", d.ask("reverse-step").At.Function, "hop")
		d.ask("goto %s", start.Position)
		equal(d, "function after next", d.ask("next").At.Function, "main")
	})
	d.part("late library", func(d driver) {
		d.refuses("break plugin_exit", "plugin_exit")
		d.ask("break plugin_entry if seed == 20")
		start := d.ask("continue").At
		equal(d, "function", start.Function, "plugin_entry")
		d.ask("delete")
		d.walk("step", "leaf")
		d.prints("x", "20")
		equal(d, "back through the linker", d.ask("reverse-step").At, start)
	})
}

func TestBreakpointOnALineThatIsOnlyAnInlinedCall(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		source, mark string
		flags        []string
		hits         int
	}{
		{"session/spills.go", "lock", nil, 7},
		{"session/spills.go", "unlock", nil, 7},
		{"session/inlined.rs", "call", []string{"-O"}, 3},
	} {
		d := debug(t, c.source, c.flags...)
		d.ask("break %s", d.location(c.mark))
		hits := 0
		for r := d.ask("continue"); r.Stop == "breakpoint"; r = d.ask("continue") {
			equal(t, "the line", r.At.Line, d.line(c.mark))
			hits++
		}
		equal(t, "the stops at "+d.location(c.mark), hits, c.hits)
	}
}

func TestSteppingAGoroutine(t *testing.T) {
	const source = "session/goroutines.go"
	d := open(t, record(t, "", fixture.Build(t, source, "-gcflags=-N -l"), "none"), source)
	d.part("blocking", func(d driver) {
		d.reach("sleep", "id == 2")
		goroutine := d.State().Goroutine
		d.walk("next", "call", "next", "done", "reverse-next", "call", "reverse-next", "sleep")
		d.prints("id", "2")
		equal(d, "goroutine", d.State().Goroutine, goroutine)
	})
	d.part("moving stack", func(d driver) {
		d.reach("deep", "n == 299")
		goroutine := d.State().Goroutine
		d.walk("next", "unwound")
		d.prints("n", "299")
		d.walk("reverse-next", "deep")
		d.prints("n", "299")
		d.walk("finish", "deep")
		d.prints("n", "300")
		d.walk("reverse-finish", "call")
		equal(d, "function after step", d.ask("step").At.Function, "main.deep")
		equal(d, "goroutine", d.State().Goroutine, goroutine)
	})
	d.part("stack growth is no line", func(d driver) {
		d.reach("deep", "n == 300")
		for range 40 {
			d.walk("step 4", "deep")
		}
	})
	d.part("the end", func(d driver) {
		d.reach("done")
		r := d.ask("next 10")
		equal(d, "stop", r.Stop+" "+r.At.Function, "end runtime.goexit")
		equal(d, "once more", d.ask("next").At, r.At)
	})
	d.part("parked", func(d driver) {
		d.reach("call")
		if all := d.ask("goroutines").Goroutines; len(all) < 5 {
			d.Fatalf("goroutines: %v", all)
		}
		d.ask("goroutine 1")
		frames := d.ask("backtrace").Frames
		n := slices.IndexFunc(frames, func(f replyAt) bool { return f.Function == "main.main" })
		if n < 1 || frames[n].Line != d.line("wait") {
			d.Fatalf("frames: %+v", frames)
		}
		d.ask("frame %d", n-1)
		equal(d, "function after finish", d.ask("finish").At.Function, "main.main")
		d.refuses("goroutine 9999", "9999")
	})
}

func TestStepsStayInTheirFiber(t *testing.T) {
	t.Parallel()
	d := debug(t, "session/fibers.c")
	d.reach("first")
	equal(t, "frames", len(d.ask("backtrace").Frames), 2)
	d.walk("next", "second")
	d.prints("id", "0")
	d.ask("goto start")
	d.reach("resumed")
	d.walk("reverse-finish", "first")
	d.prints("id", "0")
	equal(t, "past a fault that is handled", d.ask("run-to %s", d.location("recovered")).At.Line, d.line("recovered"))
}

func TestABreakpointNamesItsFunctionAndNotWhatIsInlinedThere(t *testing.T) {
	t.Parallel()
	if text := debug(t, "session/begins.rs").Execute(t.Context(), "break boxed").Text(); !strings.Contains(text, "begins::boxed at begins.rs") {
		t.Errorf("it says %q", text)
	}
}
