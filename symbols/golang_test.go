package symbols_test

import (
	"cmp"
	"fmt"
	"go/constant"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/go-delve/delve/pkg/proc"
	"github.com/go-delve/delve/pkg/proc/linutil"
	"github.com/go-delve/delve/pkg/proc/native"

	"github.com/ttd/ttd/symbols"
	"github.com/ttd/ttd/testdata/fixture"
)

const goSource, unoptimised = "symbols/kinds.go", "-gcflags=-N -l"

func TestGoValues(t *testing.T) {
	t.Parallel()
	d := stopped(t, goSource, "stop", unoptimised)
	expect(t, d.top(), `
		witness => 48
		main.witness + 1 => 49
		ring => {Name: "loop", Next: 0x… <main.ring>}
		ring.Next.Next.Name == "loop" => true
		many => {0, 0, …, ... 936 more}
		many[499:502] => {0, 5, 0}
		len(many) => 1000
		ages => {"ann": 31}
		ages["ann"] => 31
		boxed => float64(2.5)
		boxed.(float64) => 2.5
		failure => &errors.errorString({s: "no\x1b"})
		nothing => nil
		small => -3
		gate => 0x… (holds 0 of 2)
		$rsp == $rsp && small < 0 => true
		$pc => 0x… <main.main+…>
		smal => error: …"smal"…did you mean small?
		many[1000] => error: …out of bounds…
		*(*int)(8) => error: …cannot read memory at 0x8`)
	expectTree(t, d.top(), d.top().Locals(), 2)
	expectSimple(t, d, "small == -3;witness > 47;main.witness == 1;ticks == 7", "len(many) == 1;total == 0")
	if page := mustEvaluate(t, d.top(), "many").Children(400, 101); len(page) != 101 || page[100].Text() != "5" {
		t.Errorf("%d elements from 400 on", len(page))
	}
	if got := place(t, d.top(), "ring").Format(make([]byte, 24)); got != `{Name: "", Next: 0x0}` {
		t.Errorf("a zero ring is %s", got)
	}

	before, _, err := d.FrameID(d.threads[0])
	check(t, err)
	oldCFA := d.top().CFA
	d.do("tbreak "+d.at("grown"), "continue")
	if after, _, _ := d.FrameID(d.threads[0]); after != before || before.Goroutine != 1 || d.top().CFA == oldCFA {
		t.Errorf("the frame was %+v at %#x, and is %+v at %#x", before, oldCFA, after, d.top().CFA)
	}
	d.do("tbreak "+d.at("generic"), "continue")
	expect(t, d.top(), `a + b => 7`)
	d.do("tbreak runtime.exit", "continue")
	expect(t, d.top(), `
		ticks => 7
		main.ring.Name => "loop"`)
}

func TestGoStacksThroughTheRuntime(t *testing.T) {
	t.Parallel()
	d := launch(t, goSource, fixture.Build(t, goSource), "crash")
	d.do("tbreak "+d.at("scaled"), "run", "tbreak runtime.copystack", "continue")
	expectStack(t, d.stack, "runtime.copystack < runtime.newstack < runtime.morestack < main.grow < …main.scaled < main.main < runtime.main < runtime.goexit")
	d.do("continue", "tbreak runtime.sighandler", "continue")
	expectStack(t, d.stack, "runtime.sighandler < …<signal handler called> < main.crash < main.main < runtime.main < runtime.goexit")
	d.do("tbreak runtime.startpanic_m", "continue")
	expectStack(t, d.stack, "runtime.startpanic_m < …runtime.systemstack < runtime.fatalpanic < …runtime.sigpanic < main.crash < main.main < runtime.main < runtime.goexit")
	frames, _ := d.stack.Frames(100)
	crash := frames[len(frames)-4]
	if crash.Line != fixture.Line(t, goSource, "crash") || d.GoroutineID(d.threads[0]) != 1 {
		t.Errorf("the panic is at %+v", crash.Location)
	}
	expect(t, crash, `p => <optimised out>`)
}

func TestGoCallingC(t *testing.T) {
	t.Parallel()
	fixture.Need(t, "cc")
	if os.Getenv("CGO_ENABLED") == "0" {
		t.Skip("cgo is turned off")
	}
	d := stopped(t, "symbols/mixed.go", "add", unoptimised)
	expectStack(t, d.stack, "add < …runtime.asmcgocall < runtime.cgocall < main._Cfunc_add < main.main < runtime.main < runtime.goexit")
	frames, _ := d.stack.Frames(100)
	for _, f := range []*symbols.Frame{d.top(), frames[len(frames)-3]} {
		expect(t, f, `
			c_total => 12
			witness => 3
			main.witness => 3`)
	}
}

func TestGoFunctionInlinedInAWrapper(t *testing.T) {
	t.Parallel()
	const source = "symbols/inlined.go"
	d := stopped(t, source, "count")
	for _, location := range []string{"count", d.at("count")} {
		if found, err := d.Resolve(location); !slices.ContainsFunc(found, func(l symbols.Location) bool { return l.Function == "main.count" }) {
			t.Errorf("%s is at %+v (%v)", location, found, err)
		}
	}
	expectStack(t, d.stack, "main.count < …runtime.goexit")
}

func TestStrippedGo(t *testing.T) {
	t.Parallel()
	d := launch(t, goSource, fixture.Build(t, goSource, "-ldflags=-s -w"), "crash")
	d.do("run")
	if top := d.top(); top.Function != "main.crash" || top.Line != fixture.Line(t, goSource, "crash") {
		t.Errorf("the fault is at %+v", top.Location)
	}
	expectStack(t, d.stack, "main.crash < main.main < runtime.main < runtime.goexit")
	all, err := d.Goroutines(d.threads)
	if err != nil || len(all) < 2 || all[0].ID != 1 || all[0].Location.Function != "main.crash" || d.GoroutineID(d.threads[0]) != 1 {
		t.Errorf("the goroutines are %+v (%v)", all, err)
	}
	if !slices.Contains(symbols.SourceFiles(d.mappings[0].Copy, d.mappings[0].Path), fixture.Path(goSource)) {
		t.Error("its source is not listed")
	}
}

// The same code is linked with DWARF and without, and must be described alike.
func TestStrippedGoAgreesWithDWARF(t *testing.T) {
	t.Parallel()
	full := launch(t, goSource, fixture.Build(t, goSource), "crash")
	stripped := launch(t, goSource, fixture.Build(t, goSource, "-ldflags=-s -w"), "crash")
	full.do("run")
	stripped.do("run")
	describe := func(d *debuggee, pc uint64) string {
		l := d.LocationAt(pc)
		text := fmt.Sprint(l.Function, l.File, l.Line)
		for _, call := range d.InlinedAt(pc) {
			text += fmt.Sprint(" in ", call.Function, call.CallFile, call.CallLine)
		}
		return text
	}
	inlined := 0
	for _, name := range []string{"main.main", "runtime.main", "runtime.chansend", "runtime.gopanic"} {
		a, _ := full.LookupSymbol(name)
		b, _ := stripped.LookupSymbol(name)
		for offset := range a.Size {
			if got, want := describe(stripped, b.Address+offset), describe(full, a.Address+offset); got != want {
				t.Fatalf("%s+%d: got %s, want %s", name, offset, got, want)
			}
			inlined += len(full.InlinedAt(a.Address + offset))
		}
	}
	if inlined == 0 {
		t.Error("no inlined call was compared")
	}
}

// underDelve runs a program to a line with Delve's own backend.
func underDelve(t *testing.T, program string, line int) (*proc.Target, []symbols.Thread) {
	group, err := native.Launch([]string{program}, "", 0, nil, "", "", proc.OutputRedirect{}, proc.OutputRedirect{})
	check(t, err)
	t.Cleanup(func() { check(t, group.Detach(true)) })
	target := group.Selected
	pcs, err := proc.FindFileLocation(target, fixture.Path(goSource), line)
	check(t, err)
	_, err = target.SetBreakpoint(1, pcs[0], proc.UserBreakpoint, nil)
	check(t, err)
	check(t, group.Continue())
	memory, err := os.Open(fmt.Sprintf("/proc/%d/mem", target.Pid()))
	check(t, err)
	t.Cleanup(func() { memory.Close() })
	var threads []symbols.Thread
	for _, th := range target.ThreadList() {
		registers, err := th.Registers()
		check(t, err)
		r := registers.(*linutil.AMD64Registers).Regs
		threads = append(threads, &thread{Tid: th.ThreadID(), memory: memory, Integer: symbols.Registers{RIP: r.Rip, FSBase: r.Fs_base,
			General: [16]uint64{r.Rax, r.Rcx, r.Rdx, r.Rbx, r.Rsp, r.Rbp, r.Rsi, r.Rdi, r.R8, r.R9, r.R10, r.R11, r.R12, r.R13, r.R14, r.R15}}})
	}
	return target, threads
}

func TestGoroutinesAgreeWithDelve(t *testing.T) {
	for _, flags := range [][]string{{unoptimised}, nil} {
		target, threads := underDelve(t, fixture.Build(t, goSource, flags...), fixture.Line(t, goSource, "deep"))
		cache := symbols.NewCache(symbols.Options{})
		defer cache.Close()
		program := cache.Program(mappingsOf(t, target.Pid()))
		ours, err := program.Goroutines(threads)
		check(t, err)
		theirs, _, err := proc.GoroutinesInfo(target, 0, 0)
		check(t, err)
		slices.SortFunc(theirs, func(a, b *proc.G) int { return cmp.Compare(a.ID, b.ID) })
		if len(ours) != len(theirs) {
			t.Fatalf("%d goroutines, but Delve has %d", len(ours), len(theirs))
		}
		waiting := 0
		for i, g := range theirs {
			if ours[i].ID != g.ID || ours[i].System != g.System(target) || (ours[i].Thread != 0) != (g.Thread != nil) {
				t.Errorf("goroutine %d is %+v", g.ID, ours[i])
			}
			if ours[i].State == "waiting (chan receive)" && ours[i].Location.Function == "main.wait" {
				waiting++
			}
			if !ours[i].System && !g.SystemStack {
				stack, err := program.GoroutineStack(threads, g.ID)
				check(t, err)
				compareWithDelve(t, target, g, stack)
			}
		}
		if waiting == 0 {
			t.Errorf("nothing waits on the channel: %+v", ours)
		}
	}
}

func compareWithDelve(t *testing.T, target *proc.Target, g *proc.G, stack *symbols.Stack) {
	theirs, err := proc.GoroutineStacktrace(target, g, 1000, 0)
	check(t, err)
	ours, note := stack.Frames(1000)
	if len(ours) != len(theirs) || note != "" {
		t.Fatalf("goroutine %d has %d frames (%s), but Delve has %d", g.ID, len(ours), note, len(theirs))
	}
	for i, want := range theirs {
		// A parked goroutine is still in its call, where Delve gives the line after.
		if got := ours[i]; got.Function != want.Call.Fn.Name || got.Line != want.Call.Line && (i > 0 || g.Thread != nil) {
			t.Errorf("frame %d is %+v, but Delve has %s line %d", i, got.Location, want.Call.Fn.Name, want.Call.Line)
		}
		arguments, err := proc.FrameToScope(target, target.Memory(), g, 0, theirs[i:]...).FunctionArguments(proc.LoadFullValue())
		check(t, err)
		for _, a := range arguments {
			if a.Unreadable == nil && a.Value != nil && a.Value.Kind() == constant.Int && len(a.Children) == 0 && !strings.HasPrefix(a.Name, "~") && a.Flags&proc.VariableFakeAddress == 0 {
				expect(t, ours[i], a.Name+" => "+a.Value.String())
			}
		}
	}
}
