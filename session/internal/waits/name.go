package waits

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/session/internal/lazy"
	"github.com/ttd/ttd/symbols"
	"github.com/ttd/ttd/symbols/spelling"
)

// target is something to find a name for: an address inside a lock, or the one that a channel's variables hold.
type target struct {
	addr    engine.Addr
	channel bool
}

// Limits on the search for names. What it misses is shown by its address.
const (
	maxNamings     = 200 // in one report
	maxNamedFrames = 3
	maxValues      = 150 // for one name
	maxMembers     = 40
)

func (b blocked) on(kind Kind, noun string, addr engine.Addr) Wait {
	return Wait{Kind: kind, On: noun + " " + b.name(target{addr: addr}), Addr: addr}
}

func (b blocked) withLock(kind Kind, noun string, addr engine.Addr, l lock) Wait {
	w := b.on(kind, noun, addr)
	w.lock = &l
	return w
}

// name returns a global's name, else an expression of the waiter's own code. That may differ between waiters, so the
// address goes with it.
func (b blocked) name(t target) string {
	own := b.stack.OwnFrame(0)
	key := naming{t, b.process.PID, b.stack.Frame(max(own, 0)).PC}
	if _, known := b.names[key]; !known {
		b.names[key] = b.findName(t, own)
	}
	return b.names[key]
}

// naming is what a name depends on. Thousands of goroutines may wait in the same way.
type naming struct {
	target
	pid engine.TID
	pc  uint64
}

func (b blocked) findName(t target, own int) string {
	if symbol, ok := b.stack.Program.SymbolAt(uint64(t.addr)); ok && !symbol.Code {
		if value, ok := evaluate(b.stack.Frame(max(own, 0)), symbol.Name); ok && t.isIn(value) {
			return t.within(value)
		}
		return spelling.Escape(inspect.WithOffset(symbol.Name, uint64(t.addr)-symbol.Address))
	}
	for range maxNamedFrames {
		if own < 0 || len(b.names) >= b.maxNames {
			break
		}
		if name := t.search(b.View(), b.stack.Frame(own).Locals()); name != "" {
			return fmt.Sprintf("%s (%#x)", name, t.addr)
		}
		own = b.stack.OwnFrame(own + 1)
	}
	return fmt.Sprintf("%#x", t.addr)
}

// search looks through some values and what they lead to, nearest first.
func (t target) search(view engine.View, queue []*symbols.Value) string {
	for n := 0; n < len(queue) && n < maxValues; n++ {
		value := queue[n]
		switch {
		case strings.HasPrefix(value.Name, "."): // Go's compiler made it up
		case channelType().MatchString(value.Type):
			if t.channel && channelOf(view, value) == t.addr {
				return spell(value)
			}
		case !t.channel && t.isIn(value):
			return t.within(value)
		case !t.channel && value.IsPointer() && lockType().MatchString(strings.TrimSuffix(value.Type, " *")):
			if slices.ContainsFunc(value.Children(0, maxMembers), t.isIn) {
				return spell(value)
			}
		case len(queue) < maxValues && !testingType().MatchString(value.Type):
			queue = append(queue, value.Children(0, maxMembers)...)
		}
	}
	return ""
}

var (
	channelType = lazy.Regexp(`^(<-)?chan\b`)
	testingType = lazy.Regexp(`^\*testing\.`)
	lockType    = lazy.Regexp(`^(pthread_\w+_t|mtx_t|cnd_t|sem_t|(std::(__\w+::)?)?(\w*mutex|condition_variable\w*)|` +
		`([\w:/]*[.:])?(Mutex|RwLock|RWMutex|WaitGroup|Cond|Condvar|Once)(<.*)?)$`)
)

// channelOf returns the address of the runtime's record of a channel, which is where its first member is.
func channelOf(view engine.View, value *symbols.Value) engine.Addr {
	if at, _, ok := value.Address(); ok {
		channel, _ := inspect.ReadWord(view, engine.Addr(at))
		return engine.Addr(channel)
	}
	for _, member := range value.Children(0, 1) {
		at, _, _ := member.Address()
		return engine.Addr(at)
	}
	return 0
}

func (t target) isIn(value *symbols.Value) bool {
	start, size, ok := value.Address()
	return ok && uint64(t.addr)-start < size
}

// within names the lock inside a value that holds it.
func (t target) within(value *symbols.Value) string {
	if lockType().MatchString(value.Type) {
		return spell(value)
	}
	members := value.Children(0, maxMembers)
	if start, size, _ := value.Address(); value.Len() > maxMembers && size >= uint64(value.Len()) { // an array, if anything
		members = append(members, value.Children(int((uint64(t.addr)-start)/(size/uint64(value.Len()))), 1)...)
	}
	for _, member := range members {
		if t.isIn(member) && member.Expression != "" {
			return t.within(member)
		}
	}
	return spell(value)
}

var dereferenced = lazy.Regexp(`\(\*(\w+)\)\.`)

func spell(value *symbols.Value) string {
	text := strings.TrimPrefix(cmp.Or(value.Expression, value.Name), "*")
	if strings.HasPrefix(value.Type, "sync.") { // Go needs no star
		text = dereferenced().ReplaceAllString(text, "$1.")
	}
	return spelling.Escape(strings.TrimSuffix(text, "->inner")) // a smart pointer of Rust's shows its lock's members
}
