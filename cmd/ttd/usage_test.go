package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

func TestWrongUsage(t *testing.T) {
	u := newUser(t)
	for line, word := range map[string]string{
		"recrod":                                "record",
		"help nothing":                          "nothing",
		"completion":                            "bash",
		"completion csh":                        "csh",
		"record":                                "program",
		"record --fast true":                    "--fast",
		"record --output= true":                 "-o",
		"record --seed -1 true":                 "--seed",
		"record --max-runs 3 true":              "--until-fail",
		"record --until-fail --max-runs 0 true": "at least 1",
		"record --max-size lots true":           "500M",
		"record --cpu pentium true":             "x86-64-v2",
		"record --pid 0":                        "process id",
		"record --pid 7 true":                   "not both",
		"record --pid 7 --until-fail":           "--until-fail",
		"record --pid 7 --cpu x86-64-v2":        "--cpu",
		"record --pid 7 --for 0":                "more than zero",
		"record --jobs 2 true":                  "--until-fail",
		"record --until-fail --jobs 0 true":     "from 1",
		"record --timeout 0 true":               "more than zero",
		"record --pid 7 --timeout 1s":           "--for",
		"test --max-runs 2":                     "--until-fail",
		"test --output t":                       "TTD_DIR",
		"test -exec env":                        "-exec",
		"record --for 1s true":                  "--pid",
		"replay a b":                            "at most 1",
		"replay --memory 0":                     "--memory",
		"query --source-map nowhere":            "OLD=NEW",
		"events -q colour:red":                  "name",
		"gdb a b":                               "after --",
		"serve":                                 "--gdb",
		"serve --gdb --stdio --listen 0":        "--stdio",
		"serve --dap --mcp":                     "one protocol",
		"serve --mcp --listen 0":                "--listen",
		"serve --gdb --listen somewhere":        "PORT",
		"pack":                                  "-o",
		"rm":                                    "--all",
		"rm --all a":                            "--all",
		"ls a":                                  `"a"`,
	} {
		u.refused(statusUsage, word, strings.Fields(line)...)
	}
}

func TestNoSuchRecording(t *testing.T) {
	u := newUser(t)
	u.check(os.Mkdir(u.path("folder"), 0o700))
	u.write("notes", "not a recording", 0o600)
	for _, line := range []string{"replay", "replay -a", "query", "events", "gdb", "serve --gdb", "serve --dap --listen 0", "info", "pack -o out"} {
		words := strings.Fields(line)
		u.refused(statusFailed, "no recordings", words...)
		for _, trace := range []string{"nowhere", "folder", "notes"} {
			u.refused(statusFailed, trace, append(words, trace)...)
		}
	}
	u.refused(statusFailed, `a\x1b[2J\nb`, "info", "a\x1b[2J\nb")
}

func TestEveryCommandHasAnExample(t *testing.T) {
	u := newUser(t)
	for _, command := range newRoot().Commands() {
		if name := command.Name(); name != "help" {
			u.contains(u.ttd(0, name, "--help").out, "Examples:", "ttd "+name)
		}
	}
	u.contains(u.ttd(0, "query", "--help").out, "last-write")
	u.contains(u.ttd(0, "completion", "bash").out, "__start_ttd")
	u.contains(u.ttd(0, "--version").out, "ttd ")
}

func TestScreenNeedsATerminal(t *testing.T) {
	u := newUser(t)
	u.refused(statusFailed, "terminal", "run", "touch", "ran")
	u.equal("the program ran", u.exists("ran"), false)
}

// Every recording pays for what packages make as they start. A collection then would add a fifth to a short one.
func TestStartNeedsNoCollection(t *testing.T) {
	version := exec.Command(binary, "--version")
	version.Env = []string{"GODEBUG=gctrace=1"}
	if out, err := version.CombinedOutput(); err != nil || !strings.HasPrefix(string(out), "ttd ") || strings.Count(string(out), "\n") != 1 {
		t.Errorf("%v: %s", err, out)
	}
}
