package events

import (
	"bytes"
	"context"
	"strconv"
	"strings"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/lazy"
	"github.com/ttd/ttd/symbols/spelling"
)

// threadNames follows what /proc shows as each thread's comm.
type threadNames map[engine.TID]history[string]

// maxThreadName is where the kernel cuts a name.
const maxThreadName = 15

func (t threadNames) set(tid engine.TID, after engine.EventNumber, name string) {
	name = name[:min(len(name), maxThreadName)]
	if old, _ := t[tid].before(after + 1); name != old {
		t[tid] = append(t[tid], change[string]{after, name})
	}
}

var commFile = lazy.Regexp(`^/proc/(?:[^/]+/task/)?([^/]+)/comm$`)

// written follows a write to a file, which is how one thread names another.
func (t threadNames) written(event engine.Event, file string) {
	if !strings.HasSuffix(file, "/comm") {
		return
	}
	m := commFile().FindStringSubmatch(file)
	if m == nil {
		return
	}
	tid := event.PID
	if n, err := strconv.ParseInt(m[1], 10, 32); err == nil {
		tid = engine.TID(n)
	} else if m[1] == "thread-self" {
		tid = event.TID
	}
	data, _ := event.Written()
	name, _, _ := bytes.Cut(data, []byte{0})
	t.set(tid, event.Position.Event, string(name))
}

// ThreadNames returns the names that threads have at a position, escaped. One that is not known is empty.
func (c *Catalog) ThreadNames(ctx context.Context, at engine.Position, threads []engine.Thread) ([]string, error) {
	names := make([]string, len(threads))
	err := c.covering(ctx, at.Event, func() {
		for i, t := range threads {
			name, _ := c.threads[t.TID].before(at.Event)
			names[i] = spelling.Escape(name)
		}
	})
	return names, err
}

// Title returns the command line that ps would show for the process of a view, escaped. Servers overwrite theirs to say
// what they are doing. It is empty if the recording does not say where that is kept.
func (r *Recording) Title(view engine.View) (string, error) {
	const longest = 4096
	s, err := r.File.Surroundings(r.ExecOf(view.Position().Image).ID)
	if s == nil || s.Arguments.Len == 0 {
		return "", err
	}
	text := make([]byte, longest)
	n, _ := view.ReadMemory(s.Arguments.Addr, text) // the stack may end sooner
	text = text[:n]
	if size := s.Arguments.Len; size <= uint64(n) && text[size-1] == 0 {
		text = text[:size]
	} else if size <= uint64(n) { // it runs on into the environment
		text, _, _ = bytes.Cut(text, []byte{0})
	}
	return spelling.Escape(strings.TrimSpace(strings.ReplaceAll(string(text), "\x00", " "))), nil
}
