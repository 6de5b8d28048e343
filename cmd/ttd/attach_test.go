package main

import (
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/ttd/ttd/testdata/fixture"
)

// background starts a program that lasts until the test ends, and returns its id.
func (u *user) background(command *exec.Cmd) string {
	u.check(command.Start())
	u.Cleanup(func() {
		_ = command.Process.Kill()
		_ = command.Wait()
	})
	return fmt.Sprint(command.Process.Pid)
}

func TestSignalsEndAnAttachment(t *testing.T) {
	u := newUser(t)
	var printed output
	shell := u.program(fixture.Build(t, "attach/traceable.c"), "sh", "-c", counter)
	shell.Stdout = &printed
	pid := u.background(shell)
	printed.await(u, "line 1\n")
	awaitMore := func() { printed.await(u, fmt.Sprintf("line %d\n", strings.Count(printed.String(), "\n")+2)) }

	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		j := u.start("record", "--pid", pid)
		j.err.await(u, "SIGKILL")
		awaitMore()
		u.check(j.command.Process.Signal(signal))
		u.contains(j.wait(0).err, "recorded in")
		awaitMore()
		replayed := u.ttd(0, "replay", "-a").out
		u.contains(replayed, "line ")
		u.contains(printed.String(), replayed)
	}
	u.ttd(0, "record", "-o", "t", "--pid", pid, "--for", "10ms")
	awaitMore()
	u.contains(u.ttd(0, "info", "t").out, "already running")
	u.contains(u.ttd(0, "query", "t", "-e", "processes").out, "ran on")
}

func TestAttachingToA32BitProcessIsRefused(t *testing.T) {
	u := newUser(t)
	u.write("old.c", `void _start(void) { for (;;) __asm__ volatile("int $0x80" : : "a"(29)); } // pause`, 0o644)
	u.check(u.program(fixture.Need(t, "cc"), "-m32", "-nostdlib", "-static", "-o", "old", "old.c").Run())
	u.refused(126, "32-bit", "record", "-o", "t", "--pid", u.background(u.program(u.path("old"))))
	u.equal("a recording is left", u.exists("t"), false)
}
