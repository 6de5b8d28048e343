package waits

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine"
)

// thread reads the wait of a thread that is blocked in a call. It has no Kind if call is empty.
func (b blocked) thread(ctx context.Context, tid engine.TID, call string) (Wait, error) {
	regs, err := b.View().Registers(tid)
	if call == "" || err != nil {
		return Wait{}, err
	}
	args := regs.Args()
	switch uint32(regs.Rax) {
	case unix.SYS_FUTEX:
		return b.futex(futexCall{engine.Addr(args[0]), uint32(args[1]), uint32(args[2]), args[3] != 0}), nil
	case unix.SYS_READ, unix.SYS_READV, unix.SYS_RECVFROM, unix.SYS_RECVMSG:
		return b.descriptors(ctx, "read from", int32(args[0]))
	case unix.SYS_WRITE, unix.SYS_WRITEV, unix.SYS_SENDTO, unix.SYS_SENDMSG:
		return b.descriptors(ctx, "write to", int32(args[0]))
	case unix.SYS_ACCEPT, unix.SYS_ACCEPT4, unix.SYS_CONNECT, unix.SYS_FLOCK, unix.SYS_FCNTL:
		return b.descriptors(ctx, call+" on", int32(args[0]))
	case unix.SYS_POLL:
		return b.poll(ctx, engine.Addr(args[0]), args[1], int32(args[2]) >= 0)
	case unix.SYS_PPOLL:
		return b.poll(ctx, engine.Addr(args[0]), args[1], args[2] != 0)
	case unix.SYS_WAIT4:
		return b.child(engine.TID(max(int32(args[0]), 0))), nil
	case unix.SYS_WAITID:
		if args[0] == unix.P_PID {
			return b.child(engine.TID(args[1])), nil
		}
		return b.child(0), nil
	case unix.SYS_NANOSLEEP, unix.SYS_CLOCK_NANOSLEEP:
		return Wait{Kind: Sleep, On: "sleep", Timed: true}, nil
	case unix.SYS_PAUSE, unix.SYS_RT_SIGSUSPEND, unix.SYS_RT_SIGTIMEDWAIT:
		return Wait{Kind: Other, On: "a signal, in " + call}, nil
	}
	return Wait{Kind: Other, On: call}, nil
}

// child is the wait for a child to end; for any of them if pid is 0.
func (b blocked) child(pid engine.TID) Wait {
	w := Wait{Kind: Child, On: "end of a child", AnyOf: true}
	var names []string
	for _, p := range b.processes {
		if p.Parent == b.process.PID && (pid == 0 || pid == p.PID) {
			w.Holders = append(w.Holders, Holder{Who: Who{PID: p.PID}})
			names = append(names, fmt.Sprint(p.PID))
		}
	}
	if len(names) > 0 {
		w.On = "end of process " + joinSome(names, " or ")
	}
	return w
}

func joinSome(items []string, separator string) string {
	const most = 4
	if len(items) > most {
		items = append(items[:most:most], fmt.Sprintf("%d more", len(items)-most))
	}
	return strings.Join(items, separator)
}

func (b blocked) poll(ctx context.Context, list engine.Addr, count uint64, timed bool) (Wait, error) {
	const entrySize, most = 8, 64
	var fds []int32
	for n := range min(count, most+1) {
		if fd := int32(word(b.View(), list+engine.Addr(n*entrySize))); fd >= 0 {
			fds = append(fds, fd)
		}
	}
	if len(fds) == 0 || count > most {
		return Wait{Kind: Other, On: "poll", Timed: timed}, nil
	}
	w, err := b.descriptors(ctx, "poll of", fds...)
	w.Timed = timed
	return w, err
}

// descriptors is the wait for any of some descriptors. It has holders only if all are pipes that the recording has made.
func (b blocked) descriptors(ctx context.Context, doing string, fds ...int32) (Wait, error) {
	live := map[engine.TID]engine.EventNumber{}
	for _, p := range b.processes {
		live[p.PID] = p.at.Event
	}
	w := Wait{Kind: Pipe, AnyOf: true}
	var names []string
	for _, fd := range fds {
		end, err := b.Recording.Catalog.End(ctx, b.process.PID, fd, live)
		if err != nil {
			return Wait{}, err
		}
		names = append(names, strings.TrimSuffix(fmt.Sprintf("%d<%s>", fd, end.Name), "<>"))
		if !end.Paired {
			w.Kind = Other
		}
		for _, pid := range end.Peers {
			if h := (Holder{Who: Who{PID: pid}}); !slices.Contains(w.Holders, h) {
				w.Holders = append(w.Holders, h)
			}
		}
	}
	if w.Kind != Pipe {
		w.Holders = nil
	}
	w.On = doing + " " + joinSome(names, ", ")
	return w, nil
}
