package gdbserver

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ttd/ttd/session"
)

// mapped returns the bytes of a span up to the first that is not mapped.
func mapped(ctx context.Context, s *session.Session, span session.Span) ([]byte, error) {
	span.Len = min(span.Len, ^uint64(span.Addr))
	memory, err := s.ReadMemory(ctx, span)
	if gap := slices.Index(memory.Mapped, false); gap >= 0 {
		return memory.Bytes[:gap], err
	}
	return memory.Bytes, err
}

func (g *server) readMemory(ctx context.Context, args string) (string, error) {
	var addr, length uint64
	if err := parseNumbers(args, &addr, &length); err != nil {
		return "", err
	}
	data, err := g.calls.read(ctx, session.Span{Addr: session.Addr(addr), Len: min(length, maxData)})
	if len(data) == 0 {
		return quietError, err
	}
	return hex.EncodeToString(data), err
}

// process answers the questions about the cursor's process that do not depend on what gdb has done.
type process struct{ session *session.Session }

func (p process) auxv(ctx context.Context) ([]byte, error) {
	program, err := p.session.Executable(ctx)
	return program.Auxv, err
}

func (p process) execFile(ctx context.Context) ([]byte, error) {
	program, err := p.session.Executable(ctx)
	return []byte(program.Path), err
}

// An object is a document that gdb reads in pieces, with qXfer.
type object struct {
	name string
	read func(context.Context) ([]byte, error)
}

func (g *server) objects() []object {
	p := process{g.session}
	return []object{
		{"features", p.targetDescription},
		{"threads", g.threadList},
		{"libraries-svr4", p.libraryList},
		{"siginfo", g.signalInfo},
		{"auxv", p.auxv},
		{"exec-file", p.execFile},
	}
}

// transfer answers OBJECT:read:ANNEX:OFFSET,LENGTH.
func (g *server) transfer(ctx context.Context, args string) (string, error) {
	fields := strings.Split(args, ":")
	for _, object := range g.objects() {
		if len(fields) != 4 || fields[0] != object.name || fields[1] != "read" {
			continue
		}
		var offset, length uint64
		if err := parseNumbers(fields[3], &offset, &length); err != nil {
			return "", err
		}
		data, err := object.read(ctx)
		if errors.Is(err, errNoSignal) {
			return quietError, nil
		}
		data = data[min(offset, uint64(len(data))):]
		if length = min(length, maxData); uint64(len(data)) > length {
			return "m" + escapeBinary(data[:length]), err
		}
		return "l" + escapeBinary(data), err
	}
	return unsupported, nil
}

func (g *server) listThreads(ctx context.Context) ([]session.Thread, error) {
	g.steps.shown() // gdb lists the threads at every stop that it shows
	if g.detached {
		return nil, nil
	}
	return g.session.Threads(ctx)
}

func (g *server) threadList(ctx context.Context) ([]byte, error) {
	threads, err := g.listThreads(ctx)
	xml := []byte("<threads>")
	for _, thread := range threads {
		xml = fmt.Appendf(xml, `<thread id="%x"%s/>`, thread.TID, nameAttribute(thread.Name))
	}
	return append(xml, "</threads>"...), err
}

// threadIDs is threadList for a client that does not read XML.
func (g *server) threadIDs(ctx context.Context, _ string) (string, error) {
	threads, err := g.listThreads(ctx)
	if len(threads) == 0 {
		return "l", err
	}
	var ids []string
	for _, thread := range threads {
		ids = append(ids, hexNumber(uint64(thread.TID)))
	}
	return "m" + strings.Join(ids, ","), err
}

// parseThread returns zero for both "any thread" and "all threads".
func parseThread(text string) (session.TID, error) {
	var tid uint64
	if both, ok := strings.CutPrefix(text, "p"); ok { // only while commands.gdb has gdb connect or run
		_, text, _ = strings.Cut(both, ".")
	}
	if text == "-1" || text == "" {
		return 0, nil
	}
	if err := parseNumbers(text, &tid); err != nil || tid >= 1<<31 {
		return 0, errMalformed
	}
	return session.TID(tid), nil
}

func (p process) currentThread(_ context.Context, rest string) (string, error) {
	if rest != "" {
		return unsupported, nil // a longer name, such as qCRC
	}
	return "QC" + hexNumber(p.session.State().TID), nil
}

func (g *server) chooseThread(_ context.Context, args string) (string, error) {
	choice := &g.inspected
	id, ok := strings.CutPrefix(args, "g")
	if !ok {
		choice, id = &g.resumed, strings.TrimPrefix(args, "c")
	}
	tid, err := parseThread(id)
	*choice = tid
	return "OK", err
}

func (p process) threadAlive(ctx context.Context, args string) (string, error) {
	tid, err := parseThread(args)
	if err != nil {
		return "", err
	}
	threads, err := p.session.Threads(ctx)
	if !slices.ContainsFunc(threads, func(t session.Thread) bool { return t.TID == tid }) {
		return quietError, err
	}
	return "OK", nil
}
