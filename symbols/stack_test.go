package symbols_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/ttd/ttd/symbols"
	"github.com/ttd/ttd/testdata/fixture"
)

func TestHardStacks(t *testing.T) {
	t.Parallel()
	const source = "symbols/stacks.c"
	program := fixture.Build(t, source)
	for mode, want := range map[string]string{
		"null":  "< call < main < …_start",
		"smash": "fault < smash the stack ends here: the return address 0x4141414141414141 is not code…",
		"deep":  "fault < dive < dive < … there are more than 1000 frames",
	} {
		d := launch(t, source, program, mode)
		d.do("run")
		expectStack(t, d.stack, want)
		if mode == "deep" {
			expect(t, d.stack.Frame(90_001), `depth => 90000`)
		}
	}

	d := launch(t, source, program, "signal")
	d.do("break handler", "run", "continue")
	expectStack(t, d.stack, "handler < <signal handler called> < fault < main < …_start")
	if f := d.stack.Frame(2); f.Line != fixture.Line(t, source, "fault") || !d.stack.Frame(1).Signal {
		t.Errorf("the interrupted frame is %+v", f.Location)
	}
	expect(t, d.stack.Frame(2), `$rax => 0`)
}

func TestStackAtTheFirstInstruction(t *testing.T) {
	t.Parallel()
	d := launch(t, "", fixture.Build(t, "bugs/values.c"))
	d.do("starti")
	if frames, note := d.stack.Frames(10); len(frames) != 1 || note != "" {
		t.Errorf("%d frames, note %q", len(frames), note)
	}
	expect(t, d.top(), `
		grid[0][1] => 2
		per_thread => <…no thread-local storage…>`)
}

func TestLibraryLoadedLater(t *testing.T) {
	t.Parallel()
	library := fixture.Build(t, "symbols/plugin.c")
	d := launch(t, "symbols/plugin.c", fixture.Build(t, "symbols/host.c"), library)
	d.do("tbreak main", "run")
	if _, err := d.Resolve("plugin_run"); !errors.Is(err, symbols.ErrNotFound) {
		t.Errorf("before loading: %v", err)
	}
	early, err := d.cache.ResolveFile(library, library, d.at("run"))
	check(t, err)

	d.do("set breakpoint pending on", "break "+d.at("run"), "continue", "continue")
	code := d.mappings[slices.IndexFunc(d.mappings, func(m symbols.Mapping) bool { return m.Start <= d.top().PC && d.top().PC < m.End })]
	if want := d.top().PC - code.Start + code.Offset; len(early) != 1 || early[0].PC != want {
		t.Errorf("the line is at offsets %#x, want %#x", addresses(early), want)
	}
	expectStack(t, d.stack, "plugin_run < work < …clone…")
	expect(t, d.top(), `
		plugin_local => 35
		plugin_calls => 2
		own => 2
		errno => 32`)
	expect(t, d.Stack(d.threads[1]).Frame(0), `
		own => 1
		plugin_local => <…no thread-local storage…>`)
}

func TestWhatSteppingNeeds(t *testing.T) {
	t.Parallel()
	const source = "symbols/walk.c"
	d := stopped(t, source, "square", "-O0")
	top := d.top()
	expectStack(t, d.stack, "square < norm < measure < descend < descend < descend < main < …_start")
	function, _ := d.FunctionAt(top.PC)
	if function.Name != "measure" || !function.HasLines || function.Body <= function.Entry || !function.Ranges[0].Contains(top.PC) {
		t.Errorf("the function is %+v", function)
	}
	row, _ := d.RowAt(top.PC + 1)
	if row.Start != top.PC || row.Depth != 2 || row.Line != top.Line || !slices.Contains(d.Statements(top.PC), row) {
		t.Errorf("the row is %+v", row)
	}
	if calls := d.InlinedAt(top.PC); len(calls) != 2 || calls[0].Function != "norm" || calls[0].CallLine != fixture.Line(t, source, "loop") {
		t.Errorf("the inlined calls are %+v", calls)
	}
	id, back, err := d.FrameID(d.threads[0])
	if caller := d.stack.Frame(3); err != nil || id != top.ID() || id.Base >= caller.ID().Base || back != caller.PC {
		t.Errorf("the frame is %+v and returns to %#x (%v)", id, back, err)
	}

	stub, _ := d.LookupSymbol("qsort@plt")
	if f, _ := d.FunctionAt(stub.Address + 1); !f.Trampoline || f.Name != "qsort@plt" {
		t.Errorf("the stub is %+v", f)
	}
	// strlen's symbol only chooses an implementation, so the breakpoints belong on the candidates.
	sites, err := d.Resolve("strlen")
	check(t, err)
	d.do("tbreak by_length", "continue", "next", "tbreak by_length", "continue")
	for f, _ := d.FunctionAt(d.top().PC); f.Name == "by_length" || f.Trampoline; f, _ = d.FunctionAt(d.top().PC) {
		d.do("stepi")
	}
	if !slices.Contains(addresses(sites), d.top().PC) {
		t.Errorf("the call arrived at %+v, which is not among %#x", d.top().Location, addresses(sites))
	}

	for location, want := range map[string]string{
		"mesure": "did you mean measure?", "wakl.c:3": "did you mean walk.c?", "walk.c:999": "no code at or after line 999",
		"walk.c:0": "not a line number", "*zz": "not an address", "12": "a location is",
	} {
		if _, err := d.Resolve(location); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %s", location, err, want)
		}
	}
}
