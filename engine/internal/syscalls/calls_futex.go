package syscalls

import "math"

const (
	futexPrivate  = 128
	futexRealtime = 256
	futexNUMA     = 4 // FUTEX2_NUMA
)

func showFutexOp(p *printer, v uint64) {
	showRequest(p, v)
	if p.row.request != "" && v&futexPrivate != 0 {
		p.put("_PRIVATE")
	}
	if p.row.request != "" && v&futexRealtime != 0 {
		p.put("|FUTEX_CLOCK_REALTIME")
	}
}

// lockWord is a futex that the kernel changes in place. Even a failed attempt may set FUTEX_WAITERS.
func lockWord(p *planner, at int) {
	p.arg(at, 4, Buffer{In: true, Pinned: true, wrote: whole(always)})
}

func futexRequests() []*Row {
	unused := arg{show: showNothing}
	// The first futex comes before the request, so the argument after the request plans it.
	first := custom("the futex word (argument 1)", func(p *planner, _ int) { lockWord(p, 0) }).shown(showNothing)
	second := custom("the futex word", lockWord)
	bitset := enum("FUTEX_BITSET_", "MATCH_ANY=0xffffffff")
	return []*Row{
		on(0, "FUTEX_WAIT", unsigned, in(timespec)).waits(Usually).fast(),
		on(1, "FUTEX_WAKE", integer).fast(),
		on(9, "FUTEX_WAIT_BITSET", unsigned, in(timespec), unused, bitset).waits(Usually).fast(),
		on(10, "FUTEX_WAKE_BITSET", integer, unused, unused, bitset).fast(),
		on(3, "FUTEX_REQUEUE", integer, integer, pointer).fast(),
		on(4, "FUTEX_CMP_REQUEUE", integer, integer, pointer, unsigned).fast(),
		on(5, "FUTEX_WAKE_OP", integer, integer, second, hex),
		on(6, "FUTEX_LOCK_PI", first, in(timespec)).locks(),
		on(7, "FUTEX_UNLOCK_PI", first),
		on(8, "FUTEX_TRYLOCK_PI", first),
		on(11, "FUTEX_WAIT_REQUEUE_PI", unsigned, in(timespec), second).locks(),
		on(12, "FUTEX_CMP_REQUEUE_PI", integer, integer, second, unsigned),
		on(13, "FUTEX_LOCK_PI2", first, in(timespec)).locks(),
	}
}

// A FUTEX2_NUMA futex is followed by a node number, which the kernel fills in if it is -1.
const nodeWritten = "the node of a FUTEX2_NUMA futex"

var nodeWord = Buffer{In: true, Pinned: true, wrote: ranges(always, 4, 4)}

func (p *planner) lacksNode(futex, flags uint64) bool {
	return flags&futexNUMA != 0 && p.word(futex+4, 4) == math.MaxUint32
}

func futexWithNode(flagsAt int) arg {
	return custom(nodeWritten, func(p *planner, at int) {
		if p.lacksNode(p.args[at], p.args[flagsAt]) {
			p.arg(at, 8, nodeWord)
		}
	})
}

// futexList is an array of struct futex_waitv.
func futexList(length func(*planner) uint64) arg {
	const entrySize, futexAt, flagsAt, maxEntries = 24, 8, 16, 128
	return custom(nodeWritten, func(p *planner, at int) {
		entries := p.bytes(p.args[at], min(length(p), maxEntries)*entrySize)
		list := p.arg(at, uint64(len(entries)), Buffer{In: true, Pinned: true})
		for offset := 0; offset < len(entries); offset += entrySize {
			if e := entries[offset:]; p.lacksNode(le.Uint64(e[futexAt:]), number(e[flagsAt:][:4])) {
				p.child(list, uint64(offset+futexAt), 8, nodeWord)
			}
		}
	})
}
