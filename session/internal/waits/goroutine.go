package waits

import (
	"context"
	"fmt"
	"strings"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/symbols"
)

// goWaits has the functions in which goroutines park. Each reader is given the channels or the semaphore.
var goWaits = map[string]func(blocked, []uint64) Wait{
	"internal/sync.(*Mutex).lockSlow": onSemaphore(Mutex, blocked.goMutex),
	"sync.(*Mutex).lockSlow":          onSemaphore(Mutex, blocked.goMutex),
	"sync.(*RWMutex).RLock":           onSemaphore(ReadLock, blocked.goReader),
	"sync.(*RWMutex).Lock":            onSemaphore(WriteLock, blocked.goWriter),
	"sync.(*WaitGroup).Wait":          onSemaphore(WaitGroup, blocked.goGroup),
	"sync.(*Cond).Wait":               blocked.goCond,
	"runtime.chansend":                onChannels(Send, "send on", "send on a nil channel"),
	"runtime.chanrecv":                onChannels(Receive, "receive from", "receive from a nil channel"),
	"runtime.selectgo":                onChannels(Select, "select on", "select with only nil channels"),
	"runtime.block":                   onChannels(Select, "", "select with no cases"),
	"time.Sleep":                      func(blocked, []uint64) Wait { return Wait{Kind: Sleep, On: "sleep", Timed: true} },
}

var goTransfers = map[string]string{
	"internal/poll.(*FD).Read": "read from", "internal/poll.(*FD).Write": "write to", "internal/poll.(*FD).Accept": "accept on",
}

// goroutine reads the wait of a goroutine, whose thread, if it has one, may be blocked in a call.
func (b blocked) goroutine(ctx context.Context, g inspect.GoroutineStack, call string) (Wait, error) {
	const maxFrames = 12
	if g.InCall {
		return b.thread(ctx, engine.TID(g.Thread), call)
	}
	if !g.Waiting {
		return Wait{}, nil
	}
	for n := 0; n < maxFrames && b.stack.Frame(n) != nil && !b.stack.Frame(n).IsOwn(); n++ {
		frame := b.stack.Frame(n)
		if read := goWaits[frame.Function]; read != nil {
			return read(b, g.Awaited), nil
		}
		if doing := goTransfers[frame.Function]; doing != "" {
			if fd, ok := number(frame, "fd.Sysfd"); ok {
				return b.descriptors(ctx, doing, int32(fd))
			}
		}
	}
	return Wait{Kind: Other, On: strings.TrimSuffix(strings.TrimPrefix(g.State, "waiting ("), ")")}, nil
}

func evaluate(frame *symbols.Frame, text string) (*symbols.Value, bool) {
	expression, err := symbols.Parse(text)
	if err != nil {
		return nil, false
	}
	value, err := frame.Evaluate(expression)
	return value, err == nil
}

func number(frame *symbols.Frame, text string) (uint64, bool) {
	value, ok := evaluate(frame, text)
	if !ok {
		return 0, false
	}
	n, err := value.Uint()
	return n, err == nil
}

// argument reads a number in the innermost frame of a function.
func (b blocked) argument(function, text string) (uint64, bool) {
	n := b.frameOf(function)
	if n < 0 {
		return 0, false
	}
	return number(b.stack.Frame(n), text)
}

func (b blocked) frameOf(function string) int {
	return b.stack.Find(0, func(f *symbols.Frame) bool { return f.Function == function })
}

func onSemaphore(kind Kind, read func(blocked, engine.Addr) Wait) func(blocked, []uint64) Wait {
	return func(b blocked, awaited []uint64) Wait {
		if len(awaited) == 1 {
			return read(b, engine.Addr(awaited[0]))
		}
		// Before Go 1.26 a goroutine keeps no note of its semaphore.
		if addr, ok := b.argument("runtime.semacquire1", "s.elem"); ok {
			return read(b, engine.Addr(addr))
		}
		return Wait{Kind: kind, On: "an unknown " + strings.ReplaceAll(string(kind), "-", " ")}
	}
}

// Where package sync keeps things. An RWMutex begins with the Mutex that its writers take.
const (
	mutexSemaphoreAt  = 4
	writerSemaphoreAt = 8
	readerSemaphoreAt = 12
	readerCountAt     = 16
	readersLeftAt     = 20
	groupCountAt      = 4
	groupSemaphoreAt  = 8
	condListAt        = 16
)

func goMutexAt(base engine.Addr) lock { return lock{word: base, mask: 1} }

func (b blocked) goMutex(semaphore engine.Addr) Wait {
	base := semaphore - mutexSemaphoreAt
	if n := b.frameOf("sync.(*RWMutex).Lock"); n >= 0 && n < b.stack.OwnFrame(0) {
		return b.withLock(WriteLock, rwNouns[WriteLock], base, goMutexAt(base))
	}
	return b.withLock(Mutex, "mutex", base, goMutexAt(base))
}

// goReader waits for a writer, which may itself still wait for earlier readers.
func (b blocked) goReader(semaphore engine.Addr) Wait {
	base := semaphore - readerSemaphoreAt
	return b.withLock(ReadLock, rwNouns[ReadLock], base, goMutexAt(base))
}

// goWriter waits for the readers that came before it. The count also has those that queue behind it.
func (b blocked) goWriter(semaphore engine.Addr) Wait {
	const writerBias = 1 << 30
	base := semaphore - writerSemaphoreAt
	l := lock{word: base + readerCountAt, mask: writerBias - 1, shared: true}
	l.queued = l.holds(word(b.View(), l.word)) - int(word(b.View(), base+readersLeftAt))
	return b.withLock(WriteLock, rwNouns[WriteLock], base, l)
}

func (b blocked) goGroup(semaphore engine.Addr) Wait {
	base := semaphore - groupSemaphoreAt
	w := b.on(WaitGroup, "wait group", base)
	w.Count = base + groupCountAt
	w.On += fmt.Sprintf(", with %d not done", int32(word(b.View(), w.Count)))
	return w
}

func (b blocked) goCond(awaited []uint64) Wait {
	if len(awaited) == 1 {
		return b.on(Condition, "condition variable", engine.Addr(awaited[0]-condListAt))
	}
	if addr, ok := b.argument("sync.(*Cond).Wait", "c"); ok {
		return b.on(Condition, "condition variable", engine.Addr(addr))
	}
	return Wait{Kind: Condition, On: "an unknown condition variable"}
}

func onChannels(kind Kind, doing, none string) func(blocked, []uint64) Wait {
	return func(b blocked, channels []uint64) Wait {
		if len(channels) == 0 {
			return Wait{Kind: kind, On: none}
		}
		var names []string
		for _, channel := range channels {
			names = append(names, b.name(target{addr: engine.Addr(channel), channel: true}))
		}
		if len(names) > 1 {
			return Wait{Kind: kind, On: doing + " channels " + joinSome(names, ", ")}
		}
		return Wait{Kind: kind, On: doing + " channel " + names[0], Addr: engine.Addr(channels[0])}
	}
}
