package engine_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	. "github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/testdata/fixture"
)

func TestSeccompFiltersActAsInTheKernel(t *testing.T) {
	program := fixture.Build(t, "engine/seccomp_random.c")
	native, err := exec.Command(program).Output()
	check(t, err)
	k := recordRun(t, RecordOptions{}, 0, program)
	same(t, "the results", strings.Split(string(k.stdout), "\n"), strings.Split(string(native), "\n"))
}

// lists ends the test unless, for each text, some event has it.
func (k *take) lists(t *testing.T, wanted ...string) {
	t.Helper()
	for e, err := range k.Events(EventRange{}) {
		check(t, err)
		wanted = slices.DeleteFunc(wanted, func(text string) bool { return strings.Contains(e.Text(nil), text) })
	}
	if len(wanted) > 0 {
		t.Fatalf("no event has %q", wanted)
	}
}

func TestForbiddenCallsAreNamed(t *testing.T) {
	k := recordRun(t, RecordOptions{}, 0, fixture.Build(t, "syscalls/seccomp_actions.c"))
	k.lists(t, "SIGSYS {code=SYS_SECCOMP, syscall=getpid}", "SIGSYS {code=SYS_SECCOMP, syscall=getppid}",
		"getppid() is forbidden by seccomp, which kills the thread", "getppid() = -1 EDOM")
	same(t, "the warnings", k.Info().Warnings, nil)
}
