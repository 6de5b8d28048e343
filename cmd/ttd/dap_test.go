package main

import (
	"bufio"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-dap"

	"github.com/ttd/ttd/testdata/fixture"
)

const accountSource = "bugs/account.c"

// replaysOf lists the children of a process.
func replaysOf(j *job) (pids []string) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", j.command.Process.Pid))
	for _, list := range lists {
		text, _ := os.ReadFile(list)
		pids = append(pids, strings.Fields(string(text))...)
	}
	if len(pids) == 0 {
		j.Fatal("the server has no children")
	}
	return pids
}

func TestEditorMovesAndBreakpoints(t *testing.T) {
	e := newUser(t).editor()
	path := fixture.Path(accountSource)
	line := func(mark string) int { return fixture.Line(t, accountSource, mark) }
	e.launch(object{"program": fixture.Build(t, accountSource)})
	e.isAt("exception", accountSource, "crash")
	e.contains(e.printed.String(), "opened account 99\n", "recorded in "+e.store)
	var exception dap.ExceptionInfoResponseBody
	e.ask("exceptionInfo", object{"threadId": e.stop.ThreadId}, &exception)
	e.equal("exception", exception.ExceptionId, "SIGSEGV")

	// A place is that of the moment when it was named, wherever the cursor is when the breakpoint is set.
	var place dap.DataBreakpointInfoResponseBody
	e.ask("dataBreakpointInfo", object{"frameId": e.shown().Id, "name": "a->balance"}, &place)
	stale := e.shown()
	e.evaluate("repl", e.shown(), "run-to main")
	e.stopped()
	e.fails("scopes", object{"frameId": stale.Id}, "nothing at this stop")
	e.set("setDataBreakpoints", object{"breakpoints": []object{{"dataId": place.DataId}}})
	e.move("continue")
	e.equal("reason", e.stop.Reason, "data breakpoint")
	e.equal("i", e.value("i"), "57")
	e.set("setDataBreakpoints", nil)

	set := e.breakIn(path, object{"line": line("link"), "condition": "i == 3"}, object{"line": 9999}, object{"line": line("link"), "hitCondition": "2"},
		object{"line": line("report"), "logMessage": "{i} has {*a->balance}", "condition": "i < 6"})
	e.equal("verified", fmt.Sprint(set[0].Verified, set[1].Verified, set[2].Verified, set[3].Verified), "true false false true")
	e.printed.Reset()
	e.move("reverseContinue")
	e.isAt("breakpoint", accountSource, "link")
	e.equal("hit", fmt.Sprint(e.stop.HitBreakpointIds), fmt.Sprint([]int{set[0].Id}))
	e.equal("logged", e.printed.String(), "5 has 5\n4 has 4\n3 has 3\n")
	e.printed.Reset()
	e.move("next")
	e.isAt("step", accountSource, "rename")
	e.move("stepIn")
	e.isAt("step", accountSource, "overrun")
	// The console works in the editor's frame, and that does not change what a step means.
	e.equal("the caller's i", e.evaluate("repl", e.frames[1], "print i").Result, "i = 3")
	e.move("stepOut")
	e.equal("function", e.shown().Name, "main")
	for e.shown().Line != line("report") {
		e.move("next")
	}
	e.equal("logged by a step", e.printed.String(), "3 has 3\n")
	e.move("stepBack")
	e.isAt("step", accountSource, "rename")

	e.evaluate("repl", e.shown(), fmt.Sprint("delete ", set[0].Id))
	var removed dap.BreakpointEventBody
	e.event("breakpoint", &removed)
	e.equal("removed", removed.Breakpoint.Id, set[0].Id)
	e.breakIn(path)

	e.set("setExceptionBreakpoints", object{"filterOptions": []object{{"filterId": "event", "condition": `"account 20"`}}})
	e.move("continue")
	e.equal("caught", e.stop.Reason+" "+e.value("i"), "exception 20")
	e.set("setFunctionBreakpoints", object{"breakpoints": []object{{"name": "total"}}})
	e.move("continue")
	e.equal("stop", e.stop.Reason+" "+e.shown().Name, "function breakpoint total")

	var code dap.DisassembleResponseBody
	e.ask("disassemble", object{"memoryReference": e.shown().InstructionPointerReference, "instructionOffset": -2, "instructionCount": 6}, &code)
	e.equal("instructions", len(code.Instructions), 6)
	e.equal("the third", code.Instructions[2].Address, e.shown().InstructionPointerReference)
	e.ask("next", object{"threadId": e.stop.ThreadId, "granularity": "instruction"}, nil)
	e.stopped()
	e.equal("pc", e.shown().InstructionPointerReference, code.Instructions[3].Address)
	e.set("setInstructionBreakpoints", object{"breakpoints": []object{{"instructionReference": code.Instructions[0].Address}}})
	e.set("setFunctionBreakpoints", nil)
	e.move("reverseContinue")
	e.equal("stop", e.stop.Reason+" "+e.frames[0].InstructionPointerReference, "instruction breakpoint "+code.Instructions[0].Address)

	var targets dap.GotoTargetsResponseBody
	e.ask("gotoTargets", object{"source": object{"path": path}, "line": line("crash")}, &targets)
	e.ask("goto", object{"threadId": e.stop.ThreadId, "targetId": targets.Targets[0].Id}, nil)
	e.stopped()
	e.isAt("goto", accountSource, "crash")
	var memory dap.ReadMemoryResponseBody
	a, _ := e.local(e.shown(), "a")
	e.ask("readMemory", object{"memoryReference": a.MemoryReference, "offset": 1, "count": 4}, &memory)
	e.equal("memory", memory.Data, base64.StdEncoding.EncodeToString([]byte("hort")))
	e.ask("readMemory", object{"memoryReference": "0x0", "count": 4}, &memory)
	e.equal("unreadable", memory.UnreadableBytes, 4)
	var completions dap.CompletionsResponseBody
	e.ask("completions", object{"text": "break rename_a", "column": 15}, &completions)
	e.equal("completion", completions.Targets[0], dap.CompletionItem{Label: "rename_account", Start: 7, Length: 8})

	replays := replaysOf(e.job)
	e.disconnect()
	for _, pid := range replays {
		e.awaitDeath(pid)
	}
}

const tableProgram = `#include <stdlib.h>
int squares[2500];
__attribute__((noipa)) int twice(int n) { return 2 * n; }
int main(int n, char **argv) {
  for (int n = 0; n < 2500; n++)
    squares[n] = n * n;
  abort();
}
`

func TestEditorValuesAndPackedSource(t *testing.T) {
	u := newUser(t)
	u.write("table.c", tableProgram, 0o600)
	u.ttd(134, "record", "-o", "t", fixture.Build(t, u.path("table.c"), "-O0"))
	u.ttd(0, "pack", "t", "-o", "t.ttd")
	u.check(os.Mkdir(u.path("moved"), 0o700))
	u.check(os.Rename(u.path("table.c"), u.path("moved/table.c")))

	e := u.editor("t.ttd")
	e.launch(nil)
	e.equal("line", e.shown().Line, 7)
	var source dap.SourceResponseBody
	e.ask("source", object{"sourceReference": e.shown().Source.SourceReference}, &source)
	e.equal("source", source.Content, tableProgram)
	e.fails("source", object{"source": object{"path": u.path("moved/table.c")}}, "no such source")
	squares := e.evaluate("hover", e.shown(), "squares")
	e.equal("indexed", squares.IndexedVariables, 2500)
	page := e.variables(object{"variablesReference": squares.VariablesReference, "filter": "indexed", "start": 2498, "count": 100})
	e.equal("page", fmt.Sprint(len(page), page[0].Name, page[0].Value), "2[2498]6240004")
	unpaged := e.variables(object{"variablesReference": squares.VariablesReference})
	e.equal("the rest", e.variables(object{"variablesReference": unpaged[1000].VariablesReference})[0].Value, "1000000")
	e.equal("a call", e.value("twice(21)"), "42")
	e.fails("evaluate", object{"context": "hover", "expression": "twice(21)"}, "")
	e.set("setBreakpoints", object{"source": e.shown().Source, "breakpoints": []object{{"line": 6}}})
	e.move("reverseContinue")
	n, _ := e.local(e.shown(), "n")
	outer, _ := e.local(e.shown(), "n (shadowed)")
	e.equal("the two n", n.Value+" "+outer.Value, "2499 1")
	e.disconnect()

	e = u.editor()
	e.launch(object{"trace": "t", "at": "start", "sourceMap": object{u.dir: u.path("moved")}})
	e.breakIn(u.path("moved/table.c"), object{"line": 6})
	e.move("continue")
	e.equal("moved source", e.shown().Source.Path, u.path("moved/table.c"))
	e.disconnect()
}

func TestEditorShowsLastValues(t *testing.T) {
	const source = "session/lost.c"
	e := newUser(t).editor()
	e.launch(object{"program": fixture.Build(t, source)})
	e.equal("opening", e.stop.Reason+" "+e.shown().Name, "entry main")
	e.breakIn(fixture.Path(source), object{"line": fixture.Line(t, source, "unwound")})
	e.move("continue")
	seed, _ := e.local(e.frames[1], "seed")
	e.contains(e.variables(object{"variablesReference": seed.VariablesReference})[0].Value, "7 (at line")
	e.disconnect()
}

func TestEditorListsGoroutines(t *testing.T) {
	const source = "session/goroutines.go"
	e := newUser(t).editor()
	e.launch(object{"program": fixture.Build(t, source), "args": []string{"index"}})
	e.isAt("exception", source, "index")
	e.breakIn(fixture.Path(source), object{"line": fixture.Line(t, source, "call")})
	e.move("reverseContinue")
	e.isAt("breakpoint", source, "call")
	var list dap.ThreadsResponseBody
	e.ask("threads", nil, &list)
	n := slices.IndexFunc(list.Threads, func(t dap.Thread) bool { return strings.HasPrefix(t.Name, "goroutine 1 ") })
	if n < 0 || !slices.ContainsFunc(list.Threads, func(t dap.Thread) bool { return t.Id == e.stop.ThreadId }) {
		t.Fatalf("stopped in %d of %v", e.stop.ThreadId, list.Threads)
	}
	e.breakIn(fixture.Path(source))
	e.equal("main's stack", slices.ContainsFunc(e.stack(list.Threads[n].Id), func(f dap.StackFrame) bool { return f.Name == "main.main" }), true)
	e.stop.ThreadId = list.Threads[n].Id
	e.move("stepBack")
	e.equal("the goroutine that stepped", e.stop.ThreadId, list.Threads[n].Id)
	e.disconnect()
}

func TestEditorInterrupts(t *testing.T) {
	e := newUser(t).editor()
	e.launch(object{"program": fixture.Build(t, "cli/spin.c")})
	from := e.evaluate("repl", e.shown(), "where").Result
	// A condition that has to be evaluated at a stop, fifty million times.
	const slow = "turns * 1.5 < 0"
	e.breakIn(fixture.Path("cli/spin.c"), object{"line": 6, "condition": slow})
	e.unread = nil // a slow request before now has had progress events of its own
	e.ask("continue", object{"threadId": e.stop.ThreadId}, nil)
	e.ask("threads", nil, nil)
	e.event("progressStart", nil)
	e.ask("threads", nil, nil)
	e.move("pause")
	e.event("progressEnd", nil)
	e.equal("reason", e.stop.Reason, "pause")
	e.equal("position", e.evaluate("repl", e.shown(), "where").Result, from)

	seq := e.send("evaluate", object{"context": "repl", "expression": "continue"})
	e.ask("cancel", object{"requestId": seq}, nil)
	e.equal("answer", e.response(seq).Message, "cancelled")

	e.ask("continue", object{"threadId": e.stop.ThreadId}, nil)
	replays := replaysOf(e.job)
	e.check(e.to.Close())
	e.wait(0)
	for _, pid := range replays {
		e.awaitDeath(pid)
	}
}

func TestEditorEndsAProgramThatRunsOn(t *testing.T) {
	for _, how := range []string{"cancel", "disconnect", "kill"} {
		t.Run(how, func(t *testing.T) {
			u := newUser(t)
			u.env = append(u.env, "GONE=1")
			e := u.editor()
			launch := e.send("launch", object{"program": "sh", "cwd": "/", "env": object{"WORD": "\x1b[2J", "GONE": nil},
				"args": []string{"-c", `trap "" TERM; echo "$$ $PWD $WORD ${GONE-unset}"; exec sleep 1000`}})
			e.event("output", nil)
			pid, rest, _ := strings.Cut(e.printed.String(), " ")
			e.equal("output", rest, `/ \x1b[2J unset`+"\n")
			switch how {
			case "cancel":
				var progress dap.ProgressStartEventBody
				e.event("progressStart", &progress)
				e.ask("cancel", object{"progressId": progress.ProgressId}, nil)
				e.equal("launch", e.response(launch).Message, "")
				e.configure()
				e.disconnect()
			case "disconnect":
				e.disconnect()
			case "kill":
				e.check(e.command.Process.Kill())
				e.wait(-1)
			}
			e.awaitDeath(pid)
		})
	}
}

func TestEditorSendsNonsense(t *testing.T) {
	u := newUser(t)
	e := u.editor()
	e.fails("threads", nil, "launch first")
	e.fails("launch", object{"program": "./nothing"}, "nothing")
	e.fails("launch", object{"program": "true", "cwd": "nowhere"}, "nowhere")
	e.fails("launch", object{"trace": "nowhere"}, "no such recording")
	e.fails("launch", object{"trace": 7}, "malformed")
	e.fails("launch", object{"program": "true", "at": "noon"}, "noon")
	e.launch(object{"at": "50%"})
	e.fails("launch", nil, "already")
	e.fails("setVariable", nil, "does not support")
	for _, body := range []string{"", "{", "[]", "null", `{"type":"event"}`} {
		e.check(dap.WriteBaseMessage(e.to, []byte(body)))
		e.equal(body, e.response(0).Success, false)
	}
	// Whatever the numbers, each request is answered.
	for _, n := range []int{-1 << 63, -1, 0, 1, 1 << 31, 1<<63 - 1} {
		for command := range strings.FieldsSeq("stackTrace scopes variables evaluate completions source readMemory disassemble dataBreakpointInfo gotoTargets setBreakpoints") {
			for name := range strings.FieldsSeq("threadId startFrame levels frameId variablesReference start count column sourceReference offset instructionOffset instructionCount line") {
				arguments := object{"threadId": e.stop.ThreadId, "memoryReference": e.frames[0].InstructionPointerReference, "instructionCount": 1, "count": 1, "text": "p"}
				arguments[name] = n
				e.response(e.send(command, arguments))
			}
		}
	}
	e.disconnect()

	for word, input := range map[string]string{
		"header":     "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n",
		"over":       "Content-Length: 99999999999\r\n\r\n",
		"has no end": strings.Repeat("x", 5<<20),
	} {
		e := u.editor()
		_, _ = io.WriteString(e.to, input) // the server need not read it all
		e.contains(e.response(0).Message, word)
		e.contains(e.wait(statusFailed).err, word)
	}
}

func TestEditorOnASocket(t *testing.T) {
	u := newUser(t)
	u.ttd(0, "record", "-o", "t", "true")
	u.ttd(0, "record", "-o", "other", "true")
	for network, address := range map[string]string{"unix": u.path("s"), "tcp": "0"} {
		j := u.start("serve", "--dap", "--listen", address, "t")
		address = j.err.await(u, `listening on (.*)\n`)
		for range 2 {
			conn, err := net.Dial(network, address)
			u.check(err)
			e := &editor{job: j, to: conn, from: bufio.NewReader(conn)}
			if network == "tcp" {
				e.equal("loopback", regexp.MustCompile(`^127\.0\.0\.1:`).MatchString(address), true)
				e.fails("launch", object{"program": "true"}, "only the recording")
				e.fails("launch", object{"trace": "other"}, "only the recording")
				e.fails("launch", object{"sourceMap": object{"/": u.dir}}, "only the recording")
			} else {
				info, err := os.Stat(address)
				u.check(err)
				e.equal("others' rights", info.Mode().Perm()&0o077, os.FileMode(0))
			}
			e.launch(nil)
			u.check(conn.Close())
		}
		j.signalGroup(syscall.SIGTERM)
		j.wait(128 + int(syscall.SIGTERM))
	}
	u.equal("the socket is left", u.exists("s"), false)
}
