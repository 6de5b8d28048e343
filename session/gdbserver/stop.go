package gdbserver

import (
	"context"
	"fmt"

	"github.com/ttd/ttd/session"
)

// gdbSignal is a signal as the protocol numbers it, which is not as Linux does.
type gdbSignal int

const (
	signalNone      gdbSignal = 0
	signalInterrupt gdbSignal = 2
	signalTrap      gdbSignal = 5
	signalUnknown   gdbSignal = 143
)

// renumbered holds the signals whose numbers differ, apart from the run from 33 to 63.
var renumbered = map[int]gdbSignal{
	7: 10, 10: 30, 12: 31, 16: signalUnknown, 17: 20, 18: 19, 19: 17, 20: 18, 23: 16, 29: 23, 30: 32, 31: 12,
	32: 77, 64: 78,
}

func toGDBSignal(linux int) gdbSignal {
	if signal, ok := renumbered[linux]; ok {
		return signal
	}
	if linux > 32 {
		return gdbSignal(linux + 12)
	}
	return gdbSignal(linux)
}

func stopReply(signal gdbSignal, tid session.TID, reason string) string {
	return fmt.Sprintf("T%02x%sthread:%x;", int(signal), reason, tid)
}

// whyStopped answers a gdb that has just connected or attached.
func (g *server) whyStopped(context.Context, string) (string, error) {
	if g.detached {
		return "W00", nil
	}
	return stopReply(signalTrap, g.session.State().TID, ""), nil
}

// report words the end of a move.
func (g *server) report(ctx context.Context, r request, from, to session.State) (string, error) {
	atEnd := to.Stop == session.StopEnd
	switch {
	case g.syscalls.reason() != "":
		return stopReply(signalTrap, to.TID, g.syscalls.reason()), nil
	case to.Stop == session.StopBreakpoint:
		return stopReply(signalTrap, to.TID, g.traps.breakpointAt(to.PC)), nil
	case to.Stop == session.StopWatchpoint && to.Write != nil:
		return stopReply(signalTrap, to.TID, g.traps.watchReason(writeWatch, to.Write.Span)), nil
	case to.Stop == session.StopWatchpoint && to.Read != nil:
		return stopReply(signalTrap, to.TID, g.traps.watchReason(readWatch, to.Read.Span)), nil
	case to.Signal != nil && (to.Stop == session.StopSignal || atEnd && to.Position != from.Position):
		return stopReply(toGDBSignal(to.Signal.Number), to.TID, ""), nil
	case to.Stop == session.StopStart:
		return stopReply(signalNone, to.TID, "replaylog:begin;"), nil
	case atEnd:
		return g.reportEnd(ctx, to)
	case r.motion == session.Continue:
		return "", fmt.Errorf("the run ended at %v for no known reason", to.Position)
	}
	return stopReply(signalTrap, to.TID, ""), nil
}

// reportEnd follows an exec. Any other end is reported as the end of history, not as an exit, after which gdb
// would refuse to go backwards.
func (g *server) reportEnd(ctx context.Context, at session.State) (string, error) {
	image, _ := g.session.Image(at.Position.Image)
	next, execs := g.session.Image(image.Next)
	switch {
	case at.Position.Event < image.End.Event:
		g.link.print(fmt.Sprintf("ttd: thread %d runs no further", at.TID))
	case execs && g.execEvents:
		return g.followExec(ctx, next)
	case execs:
		g.link.print(fmt.Sprintf(`ttd: the process calls exec here; "seek %v" follows it`, next.Start))
	default:
		process := g.session.ProcessOf(image.ID)
		g.link.print(fmt.Sprintf("ttd: process %d ends here: %s", process.PID, process.Outcome()))
	}
	return stopReply(signalNone, at.TID, "replaylog:end;"), nil
}

func (g *server) followExec(ctx context.Context, next session.Image) (string, error) {
	at, err := g.session.Seek(ctx, next.Start)
	if err != nil {
		return "", err
	}
	program, err := g.session.Executable(ctx)
	if err != nil {
		return "", err
	}
	clear(g.traps) // gdb takes them to have gone with the old program
	return stopReply(signalTrap, at.TID, "exec:"+hexText(program.Path)+";"), nil
}
