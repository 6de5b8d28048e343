package gdbserver

import (
	"fmt"
	"testing"

	"github.com/ttd/ttd/testdata/fixture"
)

func TestFunctionCalls(t *testing.T) {
	const source = "session/invoke.cc"
	d := connect(t, record(t, fixture.Build(t, source, "-O0")))
	d.do(fmt.Sprint("break invoke.cc:", fixture.Line(t, source, "stop")))
	d.do("continue", "Breakpoint 1")
	d.do("print bump(2) + bump(3)", `bumped by 2\s+bumped by 3\s+\$\d+ = 7`)
	d.do("print counter", `= 0\n`)
	d.do("print shape->area()", "= 42")
	d.do(`print kind("text")`, "= 3")
	d.do("print mirror(point)", `x = -1, y = -2.5`)
	d.do("print spread(4)", `a = 4, b = 5, c = 6`)
	d.do("print third(5)", "= 1.25")
	d.do("print bump(1) + deface()", "SIGSEGV")
	d.do("print counter", `= 0\n`)
	d.do("print lock()", "waits for a lock")
	d.do("print bump(1)", `= 1\n`)
	d.do("set var counter = 5", "cannot set|Cannot access")
	d.do("next", "@end")
	d.do("reverse-next", "@stop")
}

func TestCatchSyscall(t *testing.T) {
	d := connect(t, record(t, fixture.Build(t, "session/catches.cc", "-O0")))
	d.do("catch syscall write")
	d.do("continue", "call to syscall write")
	d.expect("$rdx", 6)
	d.do("continue", "returned from syscall write")
	d.expect("$rax", 6)
	d.do("catch throw")
	d.do("continue", "exception thrown")
	d.do("delete 2")
	d.do("continue", "call to syscall write")
	d.expect("$rdx", 7)
	d.do("reverse-continue", "returned from syscall write")
	d.do("reverse-continue", "call to syscall write")
	d.expect("$rdx", 6)
	d.do("reverse-continue", "No more reverse-execution history")
}

func TestCallWhileAnotherThreadIsAtABreakpoint(t *testing.T) {
	d := connect(t, record(t, fixture.Build(t, "session/perthread.c", "-O0")))
	d.do("break visit if (int)strcmp(name, \"second\") == 0")
	d.do("continue", `Breakpoint 1, visit .*"second"`)
	d.expect("get()", 1)
	d.do("thread 2")
	d.expect("get()", 7)
	d.do("maint flush register-cache")
	d.expect("mine", 7)
	d.do("thread 1", `visit .*"second"`)
	d.do("continue", "No more reverse-execution history")
}
