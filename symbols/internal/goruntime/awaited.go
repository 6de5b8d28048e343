package goruntime

import "github.com/ttd/ttd/symbols/internal/machine"

// waiterLayout is that of the runtime's record of one wait, a sudog. It is zero if it is not known.
type waiterLayout struct {
	known                  bool
	first                  uint64 // in the goroutine
	next, channel, element uint64
}

func findWaiterLayout(g, sudog layout) waiterLayout {
	if sudog == nil {
		return waiterLayout{}
	}
	l := waiterLayout{known: true}
	offset := func(of layout, field string) uint64 {
		at, ok := of.Offset([]string{field})
		l.known = l.known && ok
		return at
	}
	l.first, l.next, l.channel, l.element = offset(g, "waiting"), offset(sudog, "waitlink"), offset(sudog, "c"), offset(sudog, "elem")
	return l
}

// The statuses that tell how a goroutine is blocked.
const inCall, waiting, leaked = 3, 4, 10

// InCall reports whether the goroutine is in a system call, or in C.
func (g *G) InCall() bool { return g.status == inCall }

// Waiting reports whether the goroutine is parked until something wakes it.
func (g *G) Waiting() bool { return g.status == waiting || g.status == leaked }

// Awaited returns the channels that a goroutine waits on or, since Go 1.26, its semaphore.
func (r *Runtime) Awaited(memory machine.Memory, g *G) (addresses []uint64) {
	const maxCases = 1 << 16 // of a select
	if !r.waiter.known || !g.Waiting() {
		return nil
	}
	word := func(address uint64) uint64 {
		value, _ := machine.Word(memory, address) // zero ends the list
		return value
	}
	for at := word(g.Address + r.waiter.first); at != 0 && len(addresses) < maxCases; at = word(at + r.waiter.next) {
		channel := word(at + r.waiter.channel)
		if channel == 0 { // a semaphore's list goes on to its other waiters
			return append(addresses, word(at+r.waiter.element))
		}
		addresses = append(addresses, channel)
	}
	return addresses
}
