package syscalls

import (
	"bytes"
	"encoding/binary"
	"io"
	"os"
	"reflect"
	"runtime"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
)

const (
	poison    = 0xa5
	arenaSize = 128 << 10
)

// arena is all the memory that a test's calls point to: a page that faults comes after it.
type arena struct {
	t     testing.TB
	bytes []byte
	start uint64
	used  uint64
}

func newArena(t testing.TB) *arena {
	b, err := unix.Mmap(-1, 0, arenaSize+base.PageSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	must(t, err)
	t.Cleanup(func() { must(t, unix.Munmap(b)) })
	must(t, unix.Mprotect(b[arenaSize:], unix.PROT_NONE))
	a := &arena{t: t, bytes: b[:arenaSize], start: uint64(reflect.ValueOf(b).Pointer())}
	a.reset()
	return a
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// reset forgets all allocations.
func (a *arena) reset() {
	copy(a.bytes, bytes.Repeat([]byte{poison}, len(a.bytes)))
	a.used = 0
}

func (a *arena) ReadMemory(addr base.Addr, p []byte) (int, error) {
	offset := uint64(addr) - a.start
	if offset >= uint64(len(a.bytes)) {
		return 0, io.EOF
	}
	if n := copy(p, a.bytes[offset:]); n < len(p) {
		return n, io.EOF
	}
	return len(p), nil
}

func (a *arena) at(addr uint64) []byte { return a.bytes[addr-a.start:] }

// room returns n poisoned bytes, with more poison after them.
func (a *arena) room(n int) uint64 {
	addr := a.start + a.used
	a.used += uint64(n+64) &^ 15
	return addr
}

// last returns the n bytes before the page that faults.
func (a *arena) last(n uint64) uint64 { return a.start + arenaSize - n }

// put stores fixed-size values one after another.
func (a *arena) put(values ...any) uint64 {
	var b []byte
	for _, v := range values {
		var err error
		b, err = binary.Append(b, le, v)
		must(a.t, err)
	}
	addr := a.room(len(b))
	copy(a.at(addr), b)
	return addr
}

func (a *arena) words(w ...uint64) uint64 { return a.put(w) }
func (a *arena) ints(n ...int32) uint64   { return a.put(n) }
func (a *arena) str(s string) uint64      { return a.put([]byte(s + "\x00")) }
func (a *arena) int(addr uint64) uint64   { return uint64(le.Uint32(a.at(addr))) }

// event is a call that was made, with what a recording would keep of it.
type event struct {
	Call
	result  int64
	written []base.Span
	log     logged
}

func (e event) text() string { return Lookup(e.Call).Text(e.Call, e.result, e.log, nil) }

// logged is memory that holds only some bytes.
type logged map[base.Addr]byte

func (l logged) ReadMemory(addr base.Addr, p []byte) (int, error) {
	for i := range p {
		b, ok := l[addr+base.Addr(i)]
		if !ok {
			return i, io.EOF
		}
		p[i] = b
	}
	return len(p), nil
}

func makeCall(number uint64, args ...uint64) Call {
	c := Call{Number: number}
	copy(c.Args[:], args)
	return c
}

// try really makes a call, and checks the table's account of it against what happened to memory.
func (a *arena) try(number uint64, args ...uint64) event {
	a.t.Helper()
	c := makeCall(number, args...)
	row := Lookup(c)
	if row.Policy != Emulate {
		a.t.Fatalf("%s is not emulated", row.CallText(c, 0, a, nil))
	}
	plan := row.Plan(c, a)
	before := slices.Clone(a.bytes)
	r, _, errno := unix.Syscall6(uintptr(number), uintptr(c.Args[0]), uintptr(c.Args[1]), uintptr(c.Args[2]),
		uintptr(c.Args[3]), uintptr(c.Args[4]), uintptr(c.Args[5]))
	e := event{Call: c, result: int64(r), log: logged{}}
	if errno != 0 {
		e.result = -int64(errno)
	}
	parts := row.Written(c, plan, e.result, a)
	a.checkParts(e, plan, parts, before)
	for _, part := range parts {
		e.written = append(e.written, span(uint64(plan[part.Buffer].Addr)+part.Offset, part.Len))
	}
	for _, s := range slices.Concat(e.written, row.Notes(c, e.result, a)) {
		for i, b := range a.at(uint64(s.Addr))[:s.Len] {
			e.log[s.Addr+base.Addr(i)] = b
		}
	}
	if full := row.Text(c, e.result, a, nil); e.result >= 0 && full != e.text() {
		a.t.Errorf("the log is not enough for the text:\n got %s\nwant %s", e.text(), full)
	}
	checkFast(a.t, c, e.result, e.written, a)
	return e
}

// ok is try for a call that must succeed. It returns the result.
func (a *arena) ok(number uint64, args ...uint64) uint64 {
	a.t.Helper()
	e := a.try(number, args...)
	if e.result < 0 {
		a.t.Fatal(e.text())
	}
	return uint64(e.result)
}

// fails is try for a call that must fail in a certain way.
func (a *arena) fails(errno unix.Errno, number uint64, args ...uint64) event {
	a.t.Helper()
	e := a.try(number, args...)
	if e.result != -int64(errno) {
		a.t.Errorf("want %s: %s", unix.ErrnoName(errno), e.text())
	}
	return e
}

// fd is ok for a call that returns a descriptor.
func (a *arena) fd(number uint64, args ...uint64) uint64 {
	a.t.Helper()
	return a.closeLater(a.ok(number, args...))
}

func (a *arena) closeLater(fd uint64) uint64 {
	a.t.Cleanup(func() { must(a.t, unix.Close(int(fd))) })
	return fd
}

// pair is ok for a call whose last argument receives two descriptors.
func (a *arena) pair(number uint64, args ...uint64) (uint64, uint64) {
	a.t.Helper()
	fds := a.room(8)
	a.ok(number, append(args, fds)...)
	return a.closeLater(a.int(fds)), a.closeLater(a.int(fds + 4))
}

func (a *arena) file(content string) (fd, path uint64) {
	name := a.t.TempDir() + "/file"
	must(a.t, os.WriteFile(name, []byte(content), 0o600))
	path = a.str(name)
	return a.fd(unix.SYS_OPEN, path, unix.O_RDWR), path
}

func (a *arena) write(fd uint64, s string) { a.ok(unix.SYS_WRITE, fd, a.str(s), uint64(len(s))) }

func (a *arena) checkParts(e event, plan []Buffer, parts []Part, before []byte) {
	a.t.Helper()
	what := func() string { return Lookup(e.Call).Text(e.Call, e.result, a, nil) }
	for _, part := range parts {
		b := plan[part.Buffer]
		offset := uint64(b.Addr) + part.Offset - a.start
		now := a.bytes[offset:][:part.Len]
		copy(before[offset:], now)
		if !b.In && !failedLate(e.result) && bytes.Contains(now, []byte{poison, poison, poison, poison}) {
			a.t.Errorf("%s: %+v is reported and was not all written: %x", what(), part, now)
		}
		for _, child := range plan {
			if child.Parent == part.Buffer && !failedLate(e.result) && span(part.Offset, part.Len).Overlaps(span(uint64(child.At), 8)) {
				a.t.Errorf("%s: %+v includes a pointer", what(), part)
			}
		}
	}
	if bytes.Equal(before, a.bytes) {
		return
	}
	for i := range before {
		if before[i] != a.bytes[i] {
			a.t.Errorf("%s: wrote at %#x, outside %+v; arguments %#x", what(), a.start+uint64(i), parts, e.Args)
			return
		}
	}
}

// onOneThread returns an arena for a test whose calls depend on the thread that makes them.
func onOneThread(t *testing.T) *arena {
	runtime.LockOSThread()
	t.Cleanup(runtime.UnlockOSThread)
	return newArena(t)
}

// interrupting signals the calling thread until f returns. The Go runtime has a harmless handler for SIGURG.
func interrupting(f func()) {
	tid, done := unix.Gettid(), make(chan struct{})
	go func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(2 * time.Millisecond):
				_ = unix.Tgkill(unix.Getpid(), tid, unix.SIGURG)
			}
		}
	}()
	f()
	done <- struct{}{}
}

// uninterrupted blocks SIGURG in the calling thread until f returns. The Go runtime sends it at any time, to preempt.
func uninterrupted(t testing.TB, f func()) {
	var old unix.Sigset_t
	must(t, unix.PthreadSigmask(unix.SIG_BLOCK, &unix.Sigset_t{Val: [16]uint64{1 << (unix.SIGURG - 1)}}, &old))
	defer func() { must(t, unix.PthreadSigmask(unix.SIG_SETMASK, &old, nil)) }()
	f()
}

func (e event) wrote(t testing.TB, want ...base.Span) {
	t.Helper()
	if !slices.Equal(e.written, want) {
		t.Errorf("%s:\n wrote %x\n  want %x", e.text(), e.written, want)
	}
}

func (e event) shows(t testing.TB, want string) {
	t.Helper()
	if got := e.text(); !matches(want, got) {
		t.Errorf("\n got %s\nwant %s", got, want)
	}
}
