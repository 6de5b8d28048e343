package syscalls

import (
	"slices"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
)

var fastCalls = sync.OnceValue(FastCalls)

func fastFor(c Call) *Fast {
	for i, f := range fastCalls() {
		if f.Number == c.Number && allHold(f.Guards, &c) {
			return &fastCalls()[i]
		}
	}
	return nil
}

// stringsReadable are the plain errors that come only after the kernel has read a call's strings.
var stringsReadable = []unix.Errno{unix.ENOENT, unix.EEXIST, unix.ENOTDIR, unix.EACCES, unix.ENODATA}

// checkFast works out what the fast path would log, from its data alone, and compares that with the row.
func checkFast(t testing.TB, c Call, result int64, written []base.Span, mem base.Memory) {
	t.Helper()
	f := fastFor(c)
	errno := unix.Errno(-result)
	readsStrings, logsFailure := slices.Contains(stringsReadable, errno), slices.Contains(PlainErrors, errno)
	if f == nil || result < 0 && !logsFailure {
		return
	}
	var outs, notes, sent []base.Span
	for _, note := range f.Notes {
		addr, size := c.Args[note.Arg], uint64(note.Size)
		if size == 0 && result < 0 && !readsStrings {
			return
		}
		if size == 0 {
			s, _ := reader{mem}.cString(addr, maxPath)
			size = uint64(len(s)) + 1
		}
		if addr != 0 {
			notes = append(notes, span(addr, size))
		}
	}
	for _, out := range f.Outs {
		size := uint64(out.Size)
		if out.PerResult {
			size *= min(uint64(result), c.Args[out.CapArg])
		}
		if result >= 0 && c.Args[out.Arg] != 0 && size > 0 {
			outs = append(outs, span(c.Args[out.Arg], size))
		}
	}
	if f.SentArg >= 0 && result > 0 {
		sent = append(sent, span(c.Args[f.SentArg], uint64(result)))
		notes = append(notes, span(c.Args[f.SentArg], min(uint64(result), NoteLimit)))
	}
	row := Lookup(c)
	if f.Row != row || !slices.Equal(outs, written) || !slices.Equal(notes, row.Notes(c, result, mem)) || !slices.Equal(sent, row.Sent(c, result, mem)) {
		t.Errorf("%s: the fast path differs: %+v\nouts %x, written %x\nnotes %x, the row's %x",
			row.Text(c, result, mem, nil), *f, outs, written, notes, row.Notes(c, result, mem))
	}
}

// callFor makes up a call that a fast entry takes.
func callFor(f Fast, a *arena) Call {
	c := makeCall(f.Number, 200, 200, 200, 200, 200, 200)
	for at, arg := range f.Row.args {
		if arg.note != nil || arg.plan != nil || arg.sent != nil {
			c.Args[at] = a.room(4096)
			copy(a.at(c.Args[at]), "name\x00")
		}
	}
	for _, g := range f.Guards {
		c.Args[g.Arg] = uint64(uint32(c.Args[g.Arg])&^g.Mask | g.Value)
	}
	return c
}

func TestFastEntriesAgreeWithRows(t *testing.T) {
	a := newArena(t)
	results := []int64{0, 1, 100, 300}
	for _, errno := range PlainErrors {
		results = append(results, -int64(errno))
	}
	for _, f := range fastCalls() {
		a.reset()
		c := callFor(f, a)
		row := Lookup(c)
		if got := fastFor(c); got == nil || got.Row != row || got.Wait != row.Wait {
			t.Fatalf("%s %s: entry %+v", f.Row.Name, f.Row.request, got)
		}
		if !slices.Contains([]Policy{Emulate, Mmap, Munmap, Mprotect, Brk}, row.Policy) || row.Yields || row.KernelLock || row.traits&truncates != 0 || row.ChangesDescriptors() && f.ClosesArg < 0 {
			t.Errorf("%s %s needs the recorder", row.Name, row.request)
		}
		plan := row.Plan(c, a)
		for _, result := range results {
			var written []base.Span
			for _, part := range row.Written(c, plan, result, a) {
				written = append(written, span(uint64(plan[part.Buffer].Addr)+part.Offset, part.Len))
			}
			checkFast(t, c, result, written, a)
		}
	}
}

// A call that Lookup gives to a slow variant must not fall through to a more general fast entry.
func TestFastEntriesDoNotShadowSlowVariants(t *testing.T) {
	for _, r := range allRows() {
		if f := fastFor(callOf(r)); f != nil && f.Row != Lookup(callOf(r)) {
			t.Errorf("%s %s is taken by %+v", r.Name, r.request, *f)
		}
	}
}

func TestFastConditions(t *testing.T) {
	const slow = Wait(99)
	for _, test := range []struct {
		call Call
		want Wait
	}{
		{makeCall(unix.SYS_EPOLL_PWAIT, 3, 8, 1, 0, 0), Never},
		{makeCall(unix.SYS_EPOLL_PWAIT, 3, 8, 1, 5, 0), Usually},
		{makeCall(unix.SYS_EPOLL_PWAIT, 3, 8, 1, 0, 1<<32), slow},
		{makeCall(unix.SYS_OPENAT, cwd, 8, unix.O_DIRECTORY), Never},
		{makeCall(unix.SYS_OPENAT, cwd, 8, unix.O_EXCL), Maybe},
		{makeCall(unix.SYS_FUTEX, 8, 1|futexPrivate), Never},
		{makeCall(unix.SYS_FCNTL, 3, unix.F_SETFL), slow},
		{makeCall(unix.SYS_RECVFROM, 3, 8, 1, 0, 8), slow},
		{makeCall(unix.SYS_RECVFROM, 3, 8, 1, unix.MSG_TRUNC), slow},
		{makeCall(unix.SYS_KILL, 1, 1), slow},
	} {
		got := slow
		if f := fastFor(test.call); f != nil {
			got = f.Wait
		}
		if got != test.want {
			t.Errorf("%+v: %d, want %d", test.call, got, test.want)
		}
	}
}
