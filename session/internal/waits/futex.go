package waits

import (
	"fmt"
	"slices"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/lazy"
	"github.com/ttd/ttd/symbols"
)

// futexCall is the arguments of a wait on a futex.
type futexCall struct {
	addr      engine.Addr
	op, value uint32
	timed     bool
}

const (
	futexLockPI, futexLockPI2 = 6, 13
	futexPrivate              = 128
	futexTID                  = 1<<30 - 1 // the owner's part of a robust or priority-inheriting futex
)

func (f futexCall) inheritsPriority() bool {
	command := f.op % futexPrivate
	return command == futexLockPI || command == futexLockPI2
}

// futexUser is a library's function that waits on a futex.
type futexUser struct {
	function lazy.Pattern
	read     func(blocked, futexCall) Wait
}

// futexUsers are tried on each frame, from the innermost out.
var futexUsers = []futexUser{
	{lazy.Regexp(`pthread_mutex_\w*lock|mtx_(timed)?lock|lll_lock_wait|^std::.*\bMutex>?::lock_contended`), blocked.plainMutex},
	{lazy.Regexp(`pthread_rwlock_\w*rdlock`), glibcRWLock(ReadLock)},
	{lazy.Regexp(`pthread_rwlock_\w*wrlock`), glibcRWLock(WriteLock)},
	{lazy.Regexp(`^<?std::.*\bRwLock>?::read_contended`), rustRWLock(ReadLock, 0)},
	{lazy.Regexp(`^<?std::.*\bRwLock>?::write_contended`), rustRWLock(WriteLock, 4)},
	{lazy.Regexp(`pthread_cond_\w*wait|cnd_(timed)?wait|^<?std::.*\bCondvar>?::wait`), blocked.condition},
	{lazy.Regexp(`(^|_)sem_\w*wait`), named(Semaphore, "semaphore")},
	{lazy.Regexp(`pthread_barrier_wait`), named(Other, "barrier")},
	{lazy.Regexp(`pthread_once|^<?std::.*\bOnce>?::call`), named(Other, "once")},
	{lazy.Regexp(`^std::__(atomic_futex_unsigned|future_base)`), unnamed(Other, "a future")},
	{lazy.Regexp(`^<?std::sync::mp[ms]c::.*::recv`), unnamed(Receive, "receive from a channel")},
	{lazy.Regexp(`^<?std::sync::mp[ms]c::.*::send`), unnamed(Send, "send on a channel")},
	{lazy.Regexp(`^<?std::thread::(scoped::)?scope`), unnamed(Join, "end of a scope's threads")},
	{lazy.Regexp(`^<?parking_lot::.*RawMutex`), unnamed(Mutex, "a parking_lot mutex")},
	{lazy.Regexp(`^<?parking_lot::.*RawRwLock>?::lock_shared`), unnamed(ReadLock, "a parking_lot read lock")},
	{lazy.Regexp(`^<?parking_lot::.*RawRwLock>?::(lock_exclusive|wait_for_readers)`), unnamed(WriteLock, "a parking_lot write lock")},
}

// futex reads a wait on a futex. A stripped C library has no names for some of its functions, so what the memory
// proves comes first.
func (b blocked) futex(f futexCall) Wait {
	w, ok := b.join(f)
	if !ok {
		w, ok = b.ownedMutex(f)
	}
	if !ok {
		w = b.userOf(f)
	}
	w.Timed = f.timed
	return w
}

func (b blocked) userOf(f futexCall) Wait {
	const maxFrames = 32
	for n := 0; n < maxFrames && b.stack.Frame(n) != nil; n++ {
		names := []string{b.Imported(b.stack, n), b.stack.Frame(n).Function}
		for _, user := range futexUsers {
			if slices.ContainsFunc(names, user.function().MatchString) {
				return user.read(b, f)
			}
		}
		if frame := b.stack.Frame(n); frame.IsOwn() && !parkingLot().MatchString(frame.Function) {
			break
		}
	}
	return named(Other, "futex")(b, f)
}

var (
	parkingLot = lazy.Regexp(`^<?parking_lot`)
	joins      = lazy.Regexp(`pthread_\w*join|thrd_join`)
)

func named(kind Kind, noun string) func(blocked, futexCall) Wait {
	return func(b blocked, f futexCall) Wait { return b.on(kind, noun, f.addr) }
}

func unnamed(kind Kind, text string) func(blocked, futexCall) Wait {
	return func(blocked, futexCall) Wait { return Wait{Kind: kind, On: text} }
}

// join recognises the word that the kernel clears when a thread ends. It lies in the C library's record of the thread.
func (b blocked) join(f futexCall) (Wait, bool) {
	const recordSize = 0x900
	for _, t := range b.View().Threads() {
		regs, err := b.View().Registers(t.TID)
		if err != nil || uint64(f.addr)-regs.FSBase >= recordSize {
			continue
		}
		if f.value == uint32(t.TID) || b.stack.Find(0, func(f *symbols.Frame) bool { return joins().MatchString(f.Function) }) >= 0 {
			who := Who{PID: t.PID, TID: t.TID}
			return Wait{Kind: Join, On: fmt.Sprintf("end of %v", who), Holders: []Holder{{Who: who}}}, true
		}
	}
	return Wait{}, false
}

// ownedMutex recognises glibc's pthread_mutex_t: the futex, a count, the owner's id, and how many use it.
func (b blocked) ownedMutex(f futexCall) (Wait, bool) {
	const ownerAt, usersAt, contended = 8, 12, 2
	state, owner := word(b.View(), f.addr), engine.TID(word(b.View(), f.addr+ownerAt))
	fits := f.value == contended && state != 0 || engine.TID(state&futexTID) == owner
	switch {
	case owner != 0 && fits && word(b.View(), f.addr+usersAt) > 0 && b.isThread(owner) && !b.isIn(rustLock):
		return b.withLock(Mutex, "mutex", f.addr, lock{word: f.addr + ownerAt, mask: wholeWord, owner: owner}), true
	case f.inheritsPriority():
		return b.withLock(Mutex, "mutex", f.addr, lock{word: f.addr, mask: wholeWord, owner: engine.TID(state & futexTID)}), true
	}
	return Wait{}, false
}

// rustLock matches the waits of locks that keep the program's data where glibc's keep an owner.
var rustLock = lazy.Regexp(`_contended`)

func (b blocked) isIn(function lazy.Pattern) bool {
	return b.stack.Find(0, func(f *symbols.Frame) bool { return function().MatchString(f.Function) }) >= 0
}

func (s *survey) isThread(tid engine.TID) bool {
	return slices.ContainsFunc(s.Recording.File.Images(), func(image engine.Image) bool { return slices.Contains(image.Threads, tid) })
}

// plainMutex reads a lock that is one word, which is zero when it is free.
func (b blocked) plainMutex(f futexCall) Wait {
	return b.withLock(Mutex, "mutex", f.addr, lock{word: f.addr, mask: wholeWord})
}

var rwNouns = map[Kind]string{ReadLock: "read lock", WriteLock: "write lock"}

// glibcRWLock reads a pthread_rwlock_t. The wait is on one of three of its words.
func glibcRWLock(kind Kind) func(blocked, futexCall) Wait {
	const phaseAt, writersAt, writerAt, flags, writePhase, largestPhase = 8, 12, 24, 7, 1, 3
	return func(b blocked, f futexCall) Wait {
		if _, isGlibc := b.stack.Program.LookupSymbol("gnu_get_libc_version"); !isGlibc && !b.isIn(glibcInternal) {
			return b.on(kind, rwNouns[kind], f.addr)
		}
		base := f.addr
		if f.addr%8 != 0 {
			base -= writersAt
		} else if f.value <= largestPhase {
			base -= phaseAt
		}
		if writer := engine.TID(word(b.View(), base+writerAt)); writer != 0 {
			return b.withLock(kind, rwNouns[kind], base, lock{word: base + writerAt, mask: wholeWord, owner: writer})
		}
		if word(b.View(), base)&writePhase != 0 { // it is changing hands
			return b.on(kind, rwNouns[kind], base)
		}
		return b.withLock(kind, rwNouns[kind], base, lock{word: base, mask: wholeWord &^ flags, shared: true})
	}
}

var glibcInternal = lazy.Regexp(`^__futex_abstimed_wait`)

// rustRWLock reads a std::sync::RwLock, whose state lies some bytes before the futex.
func rustRWLock(kind Kind, before engine.Addr) func(blocked, futexCall) Wait {
	const count = 1<<30 - 1 // all ones stand for a writer
	return func(b blocked, f futexCall) Wait {
		state := f.addr - before
		return b.withLock(kind, rwNouns[kind], state, lock{word: state, mask: count, shared: word(b.View(), state)&count != count})
	}
}
