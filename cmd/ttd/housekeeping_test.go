package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ttd/ttd/testdata/fixture"
)

func TestListAndInfo(t *testing.T) {
	u := newUser(t)
	u.equal("an empty list", u.ttd(0, "ls"), result{})
	u.ttd(5, "record", "sh", "-c", "/bin/true; exit 5")
	const hostile = "\x1b[2J\u009b\n"
	u.ttd(0, "record", "echo", hostile)
	all := u.list()
	u.equal("recordings", len(all), 2)
	u.equal("status", *all[0].Status, 5)
	u.equal("processes", all[0].Processes, 2)
	u.equal("argument", all[1].Command[1], hostile)
	u.contains(u.ttd(0, "info", all[0].Name).out, "sh -c '/bin/true; exit 5'")
	u.contains(u.ttd(0, "info").out, all[1].Name)
	u.contains(u.ttd(0, "__complete", "replay", "sh").out, all[0].Name)
	for _, line := range []string{"ls", "ls --json", "info", "info --json", "events", "events --json"} {
		if out := u.ttd(0, strings.Fields(line)...).out; strings.ContainsAny(out, "\x1b\u009b") {
			t.Errorf("%s prints a control character: %q", line, out)
		}
	}
}

func TestDamagedRecordingIsStillTheNewest(t *testing.T) {
	u := newUser(t)
	u.ttd(0, "record", "echo", "older")
	u.ttd(0, "record", "echo", "newer")
	name := u.list()[1].Name
	u.check(os.Remove(filepath.Join(u.store, name, "header")))
	u.refused(statusFailed, name, "replay", "-a")
	u.contains(u.ttd(0, "ls").out, "damaged")
	u.ttd(0, "rm", name)
	u.equal("replay", u.ttd(0, "replay", "-a").out, "older\n")
}

func TestRemoveTakesOnlyRecordings(t *testing.T) {
	u := newUser(t)
	u.ttd(0, "record", "true")
	u.ttd(0, "record", "-o", "t", "true")
	u.ttd(0, "pack", "t", "-o", "t.ttd")
	u.write("../store/notes", "mine", 0o600)
	u.write("header", "mine", 0o600)
	u.check(os.Symlink("t", u.path("link")))
	for _, other := range []string{"header", u.dir, u.store, "t/..", "nowhere"} {
		u.refused(statusFailed, other, "rm", other)
	}
	u.ttd(0, "rm", "link/")
	u.ttd(0, "replay", "-a", "t")
	u.ttd(statusFailed, "rm", "t", "header", "t.ttd")
	u.ttd(0, "rm", "--all")
	u.equal("recordings", len(u.list()), 0)
	for name, want := range map[string]bool{"t": false, "t.ttd": false, "link": false, "header": true, "../store/notes": true} {
		u.equal(name+" exists", u.exists(name), want)
	}
}

// recordAndLose records a crash into t, runs then, and deletes the program, its source and the recording.
func (u *user) recordAndLose(then func()) (output string) {
	source, err := os.ReadFile(fixture.Path("bugs/account.c"))
	u.check(err)
	u.check(os.Mkdir(u.path("a folder é"), 0o755))
	u.write("a folder é/account.c", string(source), 0o644)
	u.check(u.program(fixture.Need(u.T, "cc"), "-g", "-o", "account", "a folder é/account.c").Run())
	output = u.ttd(139, "record", "-o", "t", "./account").out
	then()
	for _, name := range []string{"t", "account", "a folder é"} {
		u.check(os.RemoveAll(u.path(name)))
	}
	return output
}

func TestPackedFileInAReadOnlyFolder(t *testing.T) {
	u := newUser(t)
	u.dropPrivileges()
	const packed = "it's $HOME.ttd"
	output := u.recordAndLose(func() {
		u.check(os.Chmod(u.path("t"), 0o500))
		u.ttd(0, "pack", "t", "-o", packed)
		u.refused(statusFailed, "exists", "pack", "t", "-o", packed)
		u.check(os.Chmod(u.path("t"), 0o700))
	})
	u.refused(statusFailed, "sources", "pack", packed, "--no-sources", "-o", "again.ttd")
	u.check(os.Chmod(u.dir, 0o500))
	defer os.Chmod(u.dir, 0o700)
	u.equal("replay", u.ttd(0, "replay", "-a", packed).out, output)
	u.equal("status", *u.info(packed).Status, 139)
	u.contains(u.ttd(0, "events", "-q", "kind:signal", packed).out, "SIGSEGV")
	u.contains(u.ttd(0, "query", "-e", "goto failure", "-e", "backtrace", packed).out, "total", "account.c")
	left, _ := os.ReadDir(u.path("../tmp"))
	u.equal("temporary files left", len(left), 0)
}

func TestGDBShowsPackedSources(t *testing.T) {
	u := newUser(t)
	fixture.Need(t, "gdb")
	u.recordAndLose(func() {
		u.ttd(0, "pack", "t", "-o", "it's $HOME.ttd")
		u.contains(u.ttd(0, "pack", "t", "--no-sources", "-o", "bare.ttd").err, "0 source files")
	})
	const line = "sum += *a->balance"
	u.contains(u.ttd(0, "gdb", "it's $HOME.ttd", "--", "-nx", "-batch", "-ex", "continue").out, "SIGSEGV", line)
	bare := u.ttd(0, "gdb", "bare.ttd", "--", "-nx", "-batch", "-ex", "continue").out
	u.contains(bare, "SIGSEGV", "in total")
	u.equal("source without sources", strings.Contains(bare, line), false)
	left, _ := os.ReadDir(u.path("../tmp"))
	u.equal("temporary files left", len(left), 0)
}

func TestSourcesOfBuildsWithRelativePaths(t *testing.T) {
	u := newUser(t)
	u.prepareForGo()
	u.check(u.program("mkdir", "-p", "tree/src", "tree/build").Run())
	u.write("tree/src/a.c", "int main(void) {\n  return 0; // in C\n}\n", 0o600)
	u.write("tree/go.mod", "module example.com/tree\n", 0o600)
	u.write("tree/build/main.go", "package main\n\nfunc main() {} // in Go\n", 0o600)
	build := u.program("sh", "-ec", `cd tree; root=$PWD; cd build
		cc -g -ffile-prefix-map="$root=." -o c "$root/src/a.c"; go build -buildvcs=false -trimpath -o go .`)
	u.check(build.Run())
	for program := range strings.FieldsSeq("c go") {
		u.ttd(0, "record", "-o", program, "tree/build/"+program)
		u.ttd(0, "pack", program, "-o", program+".ttd")
	}
	u.check(os.Rename(u.path("tree/src/a.c"), u.path("tree/a.c")))
	u.equal("a file of the same name elsewhere", strings.Contains(u.ttd(0, "query", "-e", "goto main", "c").out, "// in C"), false)
	u.check(os.Rename(u.path("tree/a.c"), u.path("tree/src/a.c")))
	u.check(os.Rename(u.path("tree"), u.path("moved")))
	u.ttd(0, "pack", "c", "--source-map", ".="+u.path("moved"), "-o", "moved.ttd")
	u.check(os.RemoveAll(u.path("moved")))
	for packed, line := range map[string]string{"c.ttd": "// in C", "go.ttd": "// in Go", "moved.ttd": "// in C"} {
		u.contains(u.ttd(0, "query", "-e", "goto main", packed).out, line)
	}
}

func TestRecordingInProgressStays(t *testing.T) {
	u := newUser(t)
	j := u.start("record", "sh", "-c", "ls -l /proc/$$/fd; echo up; exec sleep 1000")
	j.out.await(u, "up\n")
	u.equal("the program has the lock", strings.Contains(j.out.String(), u.store), false)
	name := u.list()[0].Name
	u.refused(statusFailed, "still being recorded", "rm", name)
	u.refused(statusFailed, "still being recorded", "rm", "--all")
	u.contains(u.ttd(0, "ls").out, " recording ")
	u.contains(u.ttd(0, "info").out, " recording\n")
	u.contains(u.ttd(0, "ls", "--json").out, `"recording":true`)
	u.check(j.command.Process.Kill())
	j.wait(-1)
	u.contains(u.ttd(0, "ls").out, "cut short")
	u.ttd(0, "rm", name)
}

func TestCompletionPrintsNoEscapes(t *testing.T) {
	u := newUser(t)
	u.ttd(0, "record", "true")
	u.ttd(0, "record", "-o", filepath.Join(u.store, "a\x1b[2J\nb"), "true")
	u.equal("names", u.ttd(0, "__complete", "replay", "").out, u.list()[0].Name+"\n:0\n")
}
