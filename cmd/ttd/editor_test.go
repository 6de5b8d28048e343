package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/google/go-dap"
	"github.com/google/jsonschema-go/jsonschema"

	"github.com/ttd/ttd/testdata/fixture"
)

type object = map[string]any

// specification holds the protocol's own definitions, which come with go-dap.
var specification = sync.OnceValues(func() (map[string]*jsonschema.Schema, error) {
	dir, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/google/go-dap").Output()
	if err != nil {
		return nil, err
	}
	text, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(dir)), "cmd/gentypes/debugProtocol.json"))
	if err != nil {
		return nil, err
	}
	var schema jsonschema.Schema
	err = json.Unmarshal(text, &schema)
	return schema.Definitions, err
})

var resolvedDefinitions = struct {
	sync.Mutex
	byName map[string]*jsonschema.Resolved
}{byName: map[string]*jsonschema.Resolved{}}

func conforms(definition string, text []byte) error {
	definitions, err := specification()
	if err != nil {
		return err
	}
	cache := &resolvedDefinitions
	cache.Lock()
	defer cache.Unlock()
	if cache.byName[definition] == nil {
		root := jsonschema.Schema{Schema: "http://json-schema.org/draft-07/schema#", Ref: "#/definitions/" + definition, Definitions: definitions}
		if cache.byName[definition], err = root.Resolve(nil); err != nil {
			return err
		}
	}
	var message any
	if err := json.Unmarshal(text, &message); err != nil {
		return err
	}
	return cache.byName[definition].Validate(message)
}

// startPiped starts ttd with pipes for its standard input and output.
func (u *user) startPiped(args ...string) (*job, io.WriteCloser, *bufio.Reader) {
	j := &job{user: u, command: u.program(append([]string{binary}, args...)...)}
	j.command.Stderr = &j.err
	in, err := j.command.StdinPipe()
	u.check(err)
	out, err := j.command.StdoutPipe()
	u.check(err)
	u.check(j.command.Start())
	return j, in, bufio.NewReader(out)
}

// An editor is a client of the Debug Adapter Protocol. It checks all that it receives against the specification.
type editor struct {
	*job
	to             io.WriteCloser
	from           *bufio.Reader
	sent, received int
	unread         []dapMessage
	printed        strings.Builder

	stop   dap.StoppedEventBody // the latest
	frames []dap.StackFrame     // of its thread
}

type dapMessage struct {
	dap.Response
	Event string
	Body  json.RawMessage
}

func (u *user) editor(args ...string) *editor {
	e := new(editor)
	e.job, e.to, e.from = u.startPiped(append([]string{"serve", "--dap"}, args...)...)
	e.ask("initialize", object{"adapterID": "ttd", "supportsProgressReporting": true}, nil)
	return e
}

func (e *editor) send(command string, arguments object) (seq int) {
	e.sent++
	text, err := json.Marshal(object{"seq": e.sent, "type": "request", "command": command, "arguments": arguments})
	e.check(err)
	e.check(dap.WriteBaseMessage(e.to, text))
	return e.sent
}

func (e *editor) receive() (m dapMessage) {
	e.Helper()
	text, err := dap.ReadBaseMessage(e.from)
	if err != nil {
		e.Fatalf("%v\n%s\n%s", err, e.printed.String(), &e.err)
	}
	e.check(json.Unmarshal(text, &m))
	e.received++
	e.equal("seq", m.Seq, e.received)
	definition := "errorResponse"
	if m.Type == "event" {
		definition = m.Event + "Event"
	} else if m.Success {
		definition = m.Command + "Response"
	}
	if err := conforms(strings.ToUpper(definition[:1])+definition[1:], text); err != nil {
		e.Errorf("%s: %v", text, err)
	}
	if m.Event == "output" {
		var body dap.OutputEventBody
		e.check(json.Unmarshal(m.Body, &body))
		e.printed.WriteString(body.Output)
	}
	return m
}

func (e *editor) await(wanted func(dapMessage) bool) dapMessage {
	e.Helper()
	for !slices.ContainsFunc(e.unread, wanted) {
		e.unread = append(e.unread, e.receive())
	}
	n := slices.IndexFunc(e.unread, wanted)
	m := e.unread[n]
	e.unread = slices.Delete(e.unread, n, n+1)
	return m
}

func (e *editor) response(seq int) dapMessage {
	e.Helper()
	return e.await(func(m dapMessage) bool { return m.Type == "response" && m.RequestSeq == seq })
}

func (e *editor) event(name string, body any) {
	e.Helper()
	if m := e.await(func(m dapMessage) bool { return m.Event == name }); body != nil {
		e.check(json.Unmarshal(m.Body, body))
	}
}

func (e *editor) ask(command string, arguments object, body any) {
	e.Helper()
	m := e.response(e.send(command, arguments))
	if !m.Success {
		e.Fatalf("%s %v: %s", command, arguments, m.Message)
	}
	if body != nil {
		e.check(json.Unmarshal(m.Body, body))
	}
}

func (e *editor) fails(command string, arguments object, word string) {
	e.Helper()
	m := e.response(e.send(command, arguments))
	e.equal(command+" succeeds", m.Success, false)
	e.contains(m.Message, word)
}

func (e *editor) launch(arguments object) {
	e.Helper()
	e.ask("launch", arguments, nil)
	e.configure()
}

func (e *editor) configure() {
	e.Helper()
	e.event("initialized", nil)
	e.ask("configurationDone", nil, nil)
	e.stopped()
}

func (e *editor) stopped() {
	e.Helper()
	e.stop = dap.StoppedEventBody{}
	e.event("stopped", &e.stop)
	e.frames = e.stack(e.stop.ThreadId)
}

func (e *editor) stack(thread int) []dap.StackFrame {
	e.Helper()
	var body dap.StackTraceResponseBody
	e.ask("stackTrace", object{"threadId": thread}, &body)
	return body.StackFrames
}

func (e *editor) move(command string) {
	e.Helper()
	e.ask(command, object{"threadId": e.stop.ThreadId}, nil)
	e.stopped()
}

// shown is the frame that an editor opens on.
func (e *editor) shown() dap.StackFrame {
	e.Helper()
	n := slices.IndexFunc(e.frames, func(f dap.StackFrame) bool { return f.Source != nil && f.Source.PresentationHint != "deemphasize" })
	if n < 0 {
		e.Fatalf("no frame has source: %+v", e.frames)
	}
	return e.frames[n]
}

func (e *editor) isAt(reason, file, mark string) {
	e.Helper()
	f := e.shown()
	e.equal("stop", fmt.Sprint(e.stop.Reason, " ", f.Source.Name, ":", f.Line), fmt.Sprint(reason, " ", filepath.Base(file), ":", fixture.Line(e, file, mark)))
}

func (e *editor) evaluate(context string, frame dap.StackFrame, expression string) (body dap.EvaluateResponseBody) {
	e.Helper()
	e.ask("evaluate", object{"context": context, "frameId": frame.Id, "expression": expression}, &body)
	return body
}

func (e *editor) value(expression string) string {
	e.Helper()
	return e.evaluate("watch", e.shown(), expression).Result
}

func (e *editor) variables(arguments object) []dap.Variable {
	e.Helper()
	var body dap.VariablesResponseBody
	e.ask("variables", arguments, &body)
	return body.Variables
}

// local returns a variable of a frame, and the reference of the scope that holds it.
func (e *editor) local(frame dap.StackFrame, name string) (dap.Variable, int) {
	e.Helper()
	var body dap.ScopesResponseBody
	e.ask("scopes", object{"frameId": frame.Id}, &body)
	scope := body.Scopes[0].VariablesReference
	all := e.variables(object{"variablesReference": scope})
	n := slices.IndexFunc(all, func(v dap.Variable) bool { return v.Name == name })
	if n < 0 {
		e.Fatalf("no %s in %+v", name, all)
	}
	return all[n], scope
}

func (e *editor) set(command string, arguments object) []dap.Breakpoint {
	e.Helper()
	var body dap.SetBreakpointsResponseBody
	e.ask(command, arguments, &body)
	return body.Breakpoints
}

func (e *editor) breakIn(path string, breakpoints ...object) []dap.Breakpoint {
	e.Helper()
	return e.set("setBreakpoints", object{"source": object{"path": path}, "breakpoints": breakpoints})
}

func (e *editor) disconnect() {
	e.Helper()
	e.ask("disconnect", nil, nil)
	e.equal("messages", e.wait(0).err, "")
}
