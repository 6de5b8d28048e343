package gdbserver

import (
	"path/filepath"
	"testing"

	"github.com/ttd/ttd/testdata/fixture"
)

func TestSignalInfoNamesAndCore(t *testing.T) {
	program, core := fixture.Build(t, "cli/signalled.c"), filepath.Join(t.TempDir(), "core")
	d := connect(t, record(t, program))
	d.do("print $_siginfo", "Unable to read siginfo")
	d.do("continue", "SIGUSR1")
	expectMoment := func() {
		d.expect("$_siginfo.si_signo", 10)
		d.expect("$_siginfo.si_code", -1)
		d.expect("$_siginfo._sifields._rt.si_pid == sender && $_siginfo._sifields._rt.si_uid == user", 1)
		d.expect("$_siginfo._sifields._rt.si_sigval.sival_int", 4321)
		d.do("print text", `"on the heap"`)
		d.do("thread apply all backtrace", `in idle`, `in main`)
	}
	expectMoment()
	d.do("info threads", `Thread \d+ "signalled"`, `Thread \d+ "<idle> "&\\x1b"`)
	d.do("gcore "+core, "^Saved corefile")
	d.do("disconnect")
	d.do("set sysroot /")
	d.do("file " + program)
	d.do("core-file "+core, "terminated with signal SIGUSR1")
	expectMoment()
}
