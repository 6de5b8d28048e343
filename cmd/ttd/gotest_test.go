package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

// prepareForGo lets the user run the go command.
func (u *user) prepareForGo() {
	// A new home would mean an empty build cache, and compiling the standard library. Even the real one may be cold.
	cache, err := exec.Command("go", "env", "GOCACHE").Output()
	u.check(err)
	u.env, u.patience = append(u.env, "GOCACHE="+strings.TrimSpace(string(cache))), 8*time.Minute
	// In a new home it would also leave a process behind that writes there.
	u.check(u.program("go", "telemetry", "off").Run())
}

// newGoUser has a module with a package that fails and one of the same name that passes.
func newGoUser(t *testing.T) *user {
	u := newUser(t)
	u.prepareForGo()
	u.check(os.MkdirAll(u.path("sound/m"), 0o700))
	u.write("go.mod", "module m\ngo 1.22\n", 0o600)
	u.write("sound/m/m_test.go", "package m\nimport \"testing\"\nfunc TestA(t *testing.T) {}\n", 0o600)
	u.write("m_test.go", `package m
import "testing"
var version string
func TestA(t *testing.T) {
	got := len(t.Name()) * 2
	t.Fatal("it broke", got > 0, version)
}
`, 0o600)
	return u
}

func TestGoTestExec(t *testing.T) {
	u := newGoUser(t)
	out, _ := u.program("go", "test", "-exec", binary+" record").CombinedOutput()
	u.contains(string(out), "it broke", "FAIL")
	u.contains(u.ttd(0, "replay", "-a").out, "it broke")
}

func TestGoTestInOneCommand(t *testing.T) {
	u := newGoUser(t)
	r := u.ttd(1, "test", "-ldflags", "-X m.version=seven", "--until-fail", "--max-runs", "2", "-timeout", "5m", "./...")
	u.contains(r.out, "it broke true seven", "ok  \tm/sound/m")
	kept := u.list()
	u.equal("recordings", len(kept), 1)
	u.equal("the time limit", kept[0].Command[len(kept[0].Command)-1], "-test.timeout=5m")
	u.equal("the last line", strings.HasSuffix(r.err, "ttd replay "+kept[0].Path+"\n"), true)
	u.contains(u.ttd(0, "query", "-e", "goto failure", "-e", "print got").out, "got = 10")
}
