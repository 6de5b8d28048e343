// Package gdbserver shows a session to gdb as a remote target that runs both ways.
//
// gdb sees one process: the image at the session's cursor. It keeps its own symbols and stepping logic, and asks
// only for registers, memory, single steps and runs to an address. It reads the program and its libraries through
// the protocol's file access, which is answered from the recording's copies and never from this machine's files.
//
// gdb caches registers, threads and libraries, and the protocol cannot tell it that time has jumped. So the cursor
// jumps only while gdb is detached, and attaching again makes it read everything afresh. Commands wraps that up.
package gdbserver

import (
	"context"
	_ "embed"
	"errors"
	"io"
	"strings"

	"github.com/ttd/ttd/session"
)

// Commands is a gdb script that defines when, seek, processes and process, and sets what suits a recording.
//
//go:embed commands.gdb
var Commands string

// Options connect a server to its surroundings. The zero value works.
type Options struct {
	// Explain is given the reason for a refusal that the protocol has no way to pass on.
	Explain func(string)
}

// server is the state of one connection.
type server struct {
	session *session.Session
	link    *link
	options Options

	execEvents bool // gdb can follow an exec
	readsXML   bool // a gdb that was built without expat does not
	detached   bool
	inspected  session.TID // whose registers gdb reads; zero for the thread that stopped
	resumed    session.TID // the only thread that gdb lets report a breakpoint; zero for all
	traps      traps
	steps      stepOvers
	calls      calls
	syscalls   syscallCatch
}

// Serve answers one gdb until it hangs up or ctx ends, which is no error. The cursor stays where gdb left it.
// The caller closes conn afterwards.
func Serve(ctx context.Context, s *session.Session, conn io.ReadWriter, options Options) error {
	if _, err := s.Where(ctx); err != nil {
		return err
	}
	ctx, hangUp := context.WithCancelCause(ctx)
	defer hangUp(nil)
	g := &server{session: s, link: newLink(conn), options: options, traps: traps{}}
	g.calls.session = s
	defer g.calls.discard()
	files := &fileServer{s, map[uint64]openFile{}}
	defer files.closeAll()
	routes := g.routes(files)
	go func() { hangUp(linkError{g.link.receive(ctx)}) }()
	for {
		select {
		case packet := <-g.link.packets:
			reply, err := answer(ctx, routes, packet)
			if ctx.Err() != nil || errors.Is(err, errNoReply) {
				continue
			}
			if err != nil {
				reply = g.refusal(err)
			}
			if err := g.link.send(reply); err != nil {
				return unlessHungUp(err)
			}
		case <-ctx.Done():
			broken, _ := errors.AsType[linkError](context.Cause(ctx))
			return unlessHungUp(broken.error)
		}
	}
}

// A handler is given what follows its packet's name.
type handler func(ctx context.Context, args string) (reply string, err error)

// A route gives the packets with a prefix to a handler.
type route struct {
	prefix string
	handle handler
}

// routes lists the packets that are understood.
func (g *server) routes(files *fileServer) []route {
	p := process{g.session}
	return []route{
		{"qSupported", g.supported},
		{"QStartNoAckMode", g.stopAcknowledging},
		{"!", constant("OK")},
		{"qSymbol:", constant("OK")},
		{"qAttached", constant("1")},
		{"qRcmd,", g.monitor},

		{"g", g.readRegisters},
		{"m", g.readMemory},
		{"G", refuseWrite},
		{"P", g.writeRegister},
		{"M", g.writeMemory},
		{"qXfer:", g.transfer},
		{"qGetTLSAddr:", p.threadLocal},

		{"?", g.whyStopped},
		{"qC", p.currentThread},
		{"qfThreadInfo", g.threadIDs},
		{"qsThreadInfo", constant("l")},
		{"H", g.chooseThread},
		{"T", p.threadAlive},

		{"Z", g.traps.insert},
		{"z", g.traps.remove},
		{"QCatchSyscalls:", g.syscalls.set},
		{"vCont?", constant("vCont;c;C;s;S")},
		{"vCont;", g.resumeThreads},
		{"c", g.resumeWith(session.Continue, session.Forward)},
		{"s", g.resumeWith(session.StepInstruction, session.Forward)},
		{"bc", g.resumeWith(session.Continue, session.Backward)},
		{"bs", g.resumeWith(session.StepInstruction, session.Backward)},

		{"D", g.detach},
		{"vKill;", g.detach},
		{"k", g.kill},
		{"vAttach;", g.attach},
		{"vRun;", g.restart},

		{"vFile:setfs:", constant("F0")},
		{"vFile:open:", files.openFile},
		{"vFile:pread:", files.readFile},
		{"vFile:fstat:", files.statFile},
		{"vFile:close:", files.closeFile},
	}
}

// unsupported is the protocol's answer to a packet that a server does not know.
const unsupported = ""

var (
	errNoReply   = errors.New("this packet has no reply")
	errMalformed = errors.New("malformed packet")
	errReadOnly  = errors.New("a recording cannot be changed, so gdb cannot set variables or registers")
)

func answer(ctx context.Context, routes []route, packet string) (string, error) {
	for _, row := range routes {
		if args, ok := strings.CutPrefix(packet, row.prefix); ok {
			return row.handle(ctx, args)
		}
	}
	return unsupported, nil
}

// refusal words an error. gdb shows the words for only some packets, so they are explained on the side as well.
func (g *server) refusal(err error) string {
	reason := session.Escape(err.Error())
	if g.options.Explain != nil {
		g.options.Explain(reason)
	}
	return "E." + strings.Map(func(r rune) rune {
		if strings.ContainsRune(framing, r) {
			return '?'
		}
		return r
	}, reason)
}

// quietError is a refusal that gdb expects in the normal course of things.
const quietError = "E01"

func constant(reply string) handler {
	return func(context.Context, string) (string, error) { return reply, nil }
}

func refuseWrite(context.Context, string) (string, error) { return "", errReadOnly }

func (g *server) supported(_ context.Context, offers string) (string, error) {
	g.execEvents = strings.Contains(offers, "exec-events+")
	g.readsXML = strings.Contains(offers, "xmlRegisters=")
	features := []string{"PacketSize=" + hexNumber(packetSize), "QStartNoAckMode+", "vContSupported+",
		"ReverseContinue+", "ReverseStep+", "swbreak+", "hwbreak+", "exec-events+", "QCatchSyscalls+"}
	for _, object := range g.objects() {
		features = append(features, "qXfer:"+object.name+":read+")
	}
	return strings.Join(features, ";"), nil
}

func (g *server) stopAcknowledging(context.Context, string) (string, error) {
	g.link.quiet.Store(true)
	return "OK", nil
}
