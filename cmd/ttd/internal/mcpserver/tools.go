package mcpserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ttd/ttd/cmd/ttd/internal/report"
	"github.com/ttd/ttd/cmd/ttd/internal/store"
	"github.com/ttd/ttd/cmd/ttd/internal/text"
	"github.com/ttd/ttd/session"
)

const (
	maxCommands      = 64
	usualEvents      = 50
	maxEvents        = 1000
	listedRecordings = 10
)

// writing holds the commands that change a recording.
var writing = map[string]bool{"bookmark": true, "delete-bookmark": true}

func (m *server) addTools(sdk *mcp.Server) {
	addTool(m, sdk, "explain", "Explain the failure",
		"Say why the recorded run failed: the chain of facts from the crash, abort, panic, deadlock or bad exit back to its cause, "+
			"each with its source line and position. Call this first. It leaves the cursor at the failure, ready for query.", m.explain)
	addTool(m, sdk, "query", "Run debugger commands", queryDescription(), m.query)
	addTool(m, sdk, "events", "List system calls and signals",
		"List the run's system calls, signals and other events in order, as strace -y would, each with its position. Use it to find "+
			`failed calls, files, connections and output. It does not move the cursor; "goto event N" in query does, and "data N" shows `+
			"all that event N read or wrote.", m.events)
	addTool(m, sdk, "recording", "Describe or choose the recording",
		"Describe the open recording: command, exit status, duration, processes and warnings. Unless ttd was started on one recording, "+
			"this also lists the latest ones, and opens another. Use that after recording again.", m.recording)
	addTool(m, sdk, "more", "Read on", "Return the next page of an answer that was too long. A narrower question is often better.", m.more)
}

func queryDescription() string {
	var description strings.Builder
	description.WriteString(`Run debugger commands in order. The cursor (a moment, a thread and a frame) and the breakpoints last between ` +
		`calls; the cursor begins at the start of the run. A command that fails leaves it alone, and later ones still run. EXPR is in the ` +
		`program's language; PLACE is an expression that has an address; LOCATION is a function or file:line; QUERY is as for events. ` +
		`Prefer one search (last-write, origin, history, log, calls) to many steps. Example: ["goto failure", "backtrace 10", "locals", ` +
		`"last-write node->next", "list"].` + "\n")
	for _, c := range session.Commands() {
		if !writing[c.Name] {
			fmt.Fprintf(&description, "\n%s: %s", strings.TrimSpace(c.Name+" "+c.Usage), c.Summary)
		}
	}
	return description.String()
}

func (m *server) explain(ctx context.Context, _ struct{}) (answer, error) {
	return m.query(ctx, queryInput{Commands: []string{"goto failure", "explain"}})
}

type queryInput struct {
	Commands []string `json:"commands" jsonschema:"up to 64 debugger commands, one in each string"`
}

func (m *server) query(ctx context.Context, input queryInput) (a answer, err error) {
	if len(input.Commands) == 0 || len(input.Commands) > maxCommands {
		return a, fmt.Errorf("give from 1 to %d commands", maxCommands)
	}
	if err := m.needRecording(); err != nil {
		return a, err
	}
	var data strings.Builder
	for n, line := range input.Commands {
		result := m.execute(ctx, line)
		if ctx.Err() != nil {
			return a, ctx.Err()
		}
		prefix := ""
		if result.Err != nil {
			prefix, a.failed = "error: ", true
			a.advice += fmt.Sprintf("Command %d failed.\n", n+1)
		}
		if data.Len() <= maxAnswer {
			fmt.Fprintf(&data, "(ttd) %.200s\n%s%s\n", session.Escape(line), prefix, result.Text())
			for _, warning := range result.Warnings {
				fmt.Fprintln(&data, "warning:", session.Escape(warning))
			}
		}
	}
	at := m.session.State().Position.String()
	a.data = data.String()
	a.advice += fmt.Sprintf("The cursor is at %s. A person can open that, or any other position, with: %s", at, m.howToOpen(at))
	return a, nil
}

func (m *server) execute(ctx context.Context, line string) session.Answer {
	if c, _, _ := session.LookupCommand(line); writing[c.Name] {
		return session.Answer{Err: fmt.Errorf("%s would change the recording, which is only read here; note the position instead", c.Name)}
	}
	return m.session.Execute(ctx, line)
}

func (m *server) howToOpen(position string) string {
	path, err := filepath.Abs(m.path)
	if err != nil {
		path = m.path
	}
	return session.Escape(text.ShellWords("ttd", "replay", "--at", position, path))
}

type eventsInput struct {
	Query    string `json:"query,omitempty" jsonschema:"terms that must all match: name:openat, name:read|write, kind:signal, err:any, err:ENOENT, fd:2, pid:N, tid:N, path:TEXT, after:2s, before:3s, took:>200ms, /regexp/, or plain or double-quoted text, which is also sought in all data read or written; -TERM must not match; leave it out for all events"`
	From     uint64 `json:"from,omitempty" jsonschema:"the event number to start at; by default the first, or with backward the last"`
	Backward bool   `json:"backward,omitempty" jsonschema:"take the latest matches up to from; they are still listed oldest first"`
	Limit    int    `json:"limit,omitempty" jsonschema:"how many to list, up to 1000; 50 by default"`
}

func (m *server) events(ctx context.Context, input eventsInput) (a answer, err error) {
	limit := cmp.Or(input.Limit, usualEvents)
	if limit < 0 || limit > maxEvents {
		return a, fmt.Errorf("limit must be from 1 to %d", maxEvents)
	}
	var q *session.Query
	if strings.TrimSpace(input.Query) != "" {
		if q, err = session.ParseQuery(input.Query); err != nil {
			return a, err
		}
	}
	if err := m.needRecording(); err != nil {
		return a, err
	}
	direction := session.Forward
	if input.Backward {
		direction = session.Backward
	}
	events, err := m.session.Events(ctx, q, session.EventNumber(input.From), direction, limit+1)
	if err != nil {
		return a, err
	}
	if len(events) > limit {
		beyond := limit
		if input.Backward {
			beyond = 0
		}
		a.advice = fmt.Sprintf("More events match: repeat the call with \"from\": %d.\n", events[beyond].Number)
		events = slices.Delete(events, beyond, beyond+1)
	}
	var lines []string
	for _, e := range events {
		lines = append(lines, fmt.Sprintf("%v  %v", e.Position, e))
	}
	if len(events) == 0 {
		lines = append(lines, "no event matches")
	}
	notes, err := m.session.QueryNotes(ctx, q)
	a.data = strings.Join(append(lines, notes...), "\n")
	a.advice += "Each line has a position, an event number, a thread, a time and the event. A person can open one with: " + m.howToOpen("POSITION")
	return a, err
}

type recordingInput struct {
	Trace string `json:"trace,omitempty" jsonschema:"the recording to open in place of this one: a folder, a packed file, a name from the list, or the word newest"`
}

func (m *server) recording(_ context.Context, input recordingInput) (a answer, err error) {
	switch {
	case input.Trace == "":
		err = m.needRecording()
	case m.options.Trace != "":
		err = errors.New("ttd was started on one recording, and opens no other")
	case input.Trace == "newest":
		err = m.open("")
	default:
		err = m.open(input.Trace)
	}
	if err != nil {
		return a, err
	}
	var data strings.Builder
	if err := report.Info(&data, store.Entry{Path: m.path, Info: m.session.Info()}, false); err != nil {
		return a, err
	}
	if entries, _ := store.List(); m.options.Trace == "" && len(entries) > 0 { // a store is not needed
		data.WriteString("\nThe latest recordings:\n")
		err = report.List(&data, entries[max(len(entries)-listedRecordings, 0):], false)
	}
	return answer{data: data.String()}, err
}

type moreInput struct {
	Page int `json:"page" jsonschema:"the number that the end of the previous page gave"`
}

func (m *server) more(_ context.Context, input moreInput) (answer, error) {
	return m.pages.get(input.Page)
}
