package gdbserver

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/ttd/ttd/session"
)

// cursorPID stands, in "attach", for whichever process the cursor is in.
const cursorPID = 1

func (g *server) detach(context.Context, string) (string, error) {
	g.detached, g.steps, g.inspected = true, stepOvers{}, 0
	clear(g.traps)
	g.calls.discard()
	return "OK", nil
}

func (g *server) kill(ctx context.Context, _ string) (string, error) {
	_, _ = g.detach(ctx, "")
	return "", errNoReply
}

func (g *server) attach(ctx context.Context, args string) (string, error) {
	pid, err := parseThread(args)
	if err != nil {
		return "", err
	}
	if pid == cursorPID {
		return g.attachAfter(ctx, "where")
	}
	return g.attachAfter(ctx, fmt.Sprint("process ", pid))
}

// restart answers gdb's run and starti. Their arguments are an event's number, or anything that goto accepts.
func (g *server) restart(ctx context.Context, args string) (string, error) {
	_, words, _ := strings.Cut(args, ";")
	where, err := parseHexText(strings.ReplaceAll(words, ";", hexText(" ")))
	if err != nil {
		return "", err
	}
	if where = strings.TrimSpace(where); where == "" {
		where = "start"
	} else if _, err := strconv.ParseUint(where, 10, 64); err == nil {
		where = "event " + where
	}
	reply, err := g.attachAfter(ctx, "goto "+where)
	// gdb takes the process's id from this reply, and would otherwise make one up.
	pid := g.session.ProcessOf(g.session.State().Position.Image).PID
	return strings.Replace(reply, "thread:", "thread:p"+hexNumber(pid)+".", 1), err
}

func (g *server) attachAfter(ctx context.Context, command string) (string, error) {
	g.calls.discard()
	if err := g.session.Execute(ctx, command).Err; err != nil {
		return "", err
	}
	g.detached = false
	return g.whyStopped(ctx, "")
}

// monitor runs one of ttd's own debugger commands.
func (g *server) monitor(ctx context.Context, args string) (string, error) {
	line, err := parseHexText(args)
	if err != nil {
		return "", err
	}
	if line == endCalls {
		g.calls.finish()
		return "OK", nil
	}
	if command, _, ok := session.LookupCommand(line); ok && command.Moves && !g.detached {
		g.link.print(fmt.Sprintf(`ttd: gdb would not notice that move; use "seek", or put it between "detach" and "attach %d"`, cursorPID))
		return quietError, nil
	}
	if strings.TrimSpace(line) == "when" {
		at := g.session.State().At
		g.link.print(fmt.Sprintf("Position %v: event %d, tick %d, process %d", at.Position, at.Position.Event, at.Position.Tick, at.PID))
		return "OK", nil
	}
	ctx, done := g.link.interruptible(ctx)
	defer done()
	// A failure is told in words alone. An error would end gdb's seek command before it had attached again.
	switch answer := g.session.Execute(ctx, line); {
	case answer.Err != nil:
		g.link.print("ttd: " + session.Escape(answer.Err.Error()))
	case answer.Text() != "":
		g.link.print(answer.Text())
	}
	return "OK", nil
}
