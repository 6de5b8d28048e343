package waits

import (
	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/lazy"
)

// libc++ builds its shared and timed mutexes from a plain one, one or two condition variables, and then a state.
const plainMutexSize, conditionSize = 40, 48

var (
	llvmTimed   = lazy.Regexp(`^std::__\w+::(recursive_)?timed_mutex::(try_)?lock`)
	llvmShared  = lazy.Regexp(`^std::__\w+::(__shared_mutex_base|shared_timed_mutex)::(try_)?lock`)
	llvmReading = lazy.Regexp(`^std::__\w+::(__shared_mutex_base|shared_timed_mutex)::(try_)?lock_shared`)
)

// condition reads a wait on a condition variable, which may be part of one of those.
func (b blocked) condition(f futexCall) Wait {
	const writer = 1 << 31
	switch {
	case b.isIn(llvmTimed):
		if base, _, ok := b.enclosingLock(f, 1); ok { // a flag, or a count of how often its owner has it
			return b.withLock(Mutex, "mutex", base, lock{word: base + plainMutexSize + conditionSize, mask: 0xff})
		}
		return b.on(Mutex, "mutex", f.addr)
	case b.isIn(llvmShared):
		kind := WriteLock
		if b.isIn(llvmReading) {
			kind = ReadLock
		}
		base, gate, ok := b.enclosingLock(f, 2)
		if !ok {
			return b.on(kind, rwNouns[kind], f.addr)
		}
		l := lock{word: base + plainMutexSize + 2*conditionSize, mask: writer}
		if gate == 1 { // a writer is through the first, and waits for the readers
			l.mask, l.shared = writer-1, true
		}
		return b.withLock(kind, rwNouns[kind], base, l)
	}
	return b.on(Condition, "condition variable", f.addr)
}

// enclosingLock finds the start of the lock that has a futex in one of its condition variables, and which of them that is.
// Where glibc keeps the futex depends on its version, but a mutex that only such waiters use is all zeros except for their count.
func (b blocked) enclosingLock(f futexCall, conditions engine.Addr) (base, which engine.Addr, ok bool) {
	const usersAt = 12
	found := 0
	for n := range conditions {
		for _, futexAt := range []engine.Addr{32, 40} {
			start, fits := f.addr&^7-futexAt-n*conditionSize-plainMutexSize, true
			for at := engine.Addr(0); at < plainMutexSize; at += 4 {
				fits = fits && (word(b.View(), start+at) != 0) == (at == usersAt)
			}
			if fits {
				base, which, found = start, n, found+1
			}
		}
	}
	return base, which, found == 1
}
