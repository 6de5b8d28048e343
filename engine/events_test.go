package engine

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/trace/tracetest"
	"github.com/ttd/ttd/engine/internal/x86"
)

// writeEveryKind makes a recording that has each kind of record. Event numbers are even, to leave gaps.
func writeEveryKind(t *testing.T) string {
	dir := filepath.Join(t.TempDir(), "recording")
	w, err := trace.Create(dir, trace.Header{Command: []string{"prog"}, Model: "A CPU"}, 0)
	if err != nil {
		t.Fatal(err)
	}
	var n EventNumber
	event := func(kind trace.Kind, flags trace.Flags, tid TID, number uint16, result int64, args ...uint64) trace.Record {
		n += 2
		h := trace.Head{Kind: kind, Flags: flags, TID: tid, Number: number, Result: result, Event: n, Tick: Tick(n), PC: 0x1000}
		copy(h.Args[:], args)
		return trace.NewRecord(nil, h)
	}
	const cwd = 1<<32 - 100
	first := w.NewStream(trace.ImageInfo{ID: 1, PID: 10, Program: "/bin/prog", Command: []string{"prog", "\x1b[2J"}})
	first.Append(event(trace.Start, 0, 10, 0, 0, 10))
	first.Append(event(trace.Query, 0, 10, uint16(x86.RDTSC), 0).AddRegisters(&x86.Regs{Rdx: 1, Rax: 2}))
	first.Append(event(trace.Syscall, 0, 10, syscall.SYS_OPENAT, -int64(syscall.ENOENT), cwd, 0x2000).Add(trace.Note, 0x2000, []byte("no\x00")))
	first.Append(event(trace.Syscall, 0, 10, syscall.SYS_OPENAT, 3, cwd, 0x2000).Add(trace.Note, 0x2000, []byte("in\x00")))
	first.Append(event(trace.Syscall, 0, 10, syscall.SYS_READ, 2, 3, 0x3000, 9).Add(trace.Write, 0x3000, []byte("hi")))
	first.Append(event(trace.Progress, 0, 10, 0, 0))
	first.Append(event(trace.Syscall, 0, 10, syscall.SYS_WRITE, 3, 2, 0x3000, 3).
		AddSent(Span{Addr: 0x3000, Len: 3}).Add(trace.Output, 2, []byte("hi\n")))
	first.Append(event(trace.Syscall, 0, 10, syscall.SYS_FORK, 20).AddChild(trace.Child{TID: 20, PID: 20, Image: 2}))
	forked := w.NewStream(trace.ImageInfo{ID: 2, Parent: 1, PID: 20, Forked: true, ParentEvent: n})
	forked.Append(event(trace.Start, 0, 20, 0, 0, 20))
	first.Append(event(trace.Syscall, 0, 10, syscall.SYS_VFORK, 30).AddChild(trace.Child{TID: 30, PID: 30}))
	first.Append(event(trace.Switch, trace.Blocked, 10, syscall.SYS_VFORK, 0, 30))
	first.Append(event(trace.Exit, 0, 30, syscall.SYS_EXIT_GROUP, 1<<8, 1).Add(trace.Next, 10, nil))
	forked.Append(event(trace.Exec, trace.Last, 20, syscall.SYS_EXECVE, 0, 0x2000).
		Add(trace.Note, 0x2000, []byte("/bin/x\x00")).AddChild(trace.Child{TID: 20, PID: 20, Image: 3}))
	forked.End(0, false)
	last := w.NewStream(trace.ImageInfo{ID: 3, Parent: 2, PID: 20, ParentEvent: n, Program: "/bin/x"})
	last.Append(event(trace.Start, 0, 20, 0, 0, 20))
	last.Append(event(trace.Exit, trace.Killed|trace.Last, 20, uint16(syscall.SIGKILL), 9))
	last.End(9, true)
	first.Append(event(trace.Memory, 0, 10, 0, 0).Add(trace.Write, 0x4000, make([]byte, 16)))
	first.Append(event(trace.Signal, trace.Fault|trace.Fatal|trace.Last, 10, uint16(syscall.SIGSEGV), 0, 1, 8))
	first.End(11, true)
	if err := w.Close(139); err != nil {
		t.Fatal(err)
	}
	return dir
}

func openForEvents(t *testing.T, path string) *Recording {
	t.Helper()
	r, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { r.Close() })
	return r
}

func eventsIn(t *testing.T, r *Recording, q EventRange) (events []Event) {
	t.Helper()
	for e, err := range r.Events(q) {
		if err != nil {
			t.Fatal(err)
		}
		events = append(events, e)
	}
	return events
}

func TestEventsOfEveryKind(t *testing.T) {
	var got []string
	for _, e := range eventsIn(t, openForEvents(t, writeEveryKind(t)), EventRange{}) {
		got = append(got, fmt.Sprintf("%d %d %s %s: %s", e.Position.Event, e.PID, e.Kind, e.Name(), e.Text(nil)))
	}
	want := []string{
		`2 10 exec exec: exec "/bin/prog" ["prog", "\x1b[2J"]`,
		`4 10 instruction rdtsc: rdtsc = 4294967298`,
		`6 10 syscall openat: openat(AT_FDCWD, "no", O_RDONLY) = -1 ENOENT (No such file or directory)`,
		`8 10 syscall openat: openat(AT_FDCWD, "in", O_RDONLY) = 3`,
		`10 10 syscall read: read(3, "hi", 9) = 2`,
		`14 10 syscall write: write(2, "hi\n", 3) = 3`,
		`16 10 syscall fork: fork() = 20`,
		`18 20 fork fork: process 20 starts, forked at event 16`,
		`20 10 syscall vfork: vfork() = 30`,
		`22 10 switch switch: switch to thread 30 (10 waits in vfork)`,
		`24 30 exit exit_group: exit_group(1)`,
		`26 20 syscall execve: execve("/bin/x", NULL, NULL) = 0`,
		`28 20 exec exec: exec "/bin/x" []`,
		`30 20 exit SIGKILL: killed by SIGKILL`,
		`32 10 memory memory: 16 bytes from 0x4000 changed from outside`,
		`34 10 signal SIGSEGV: SIGSEGV {code=SEGV_MAPERR, addr=0x8}`,
	}
	if len(got) != len(want) {
		t.Fatalf("got %q", got)
	}
	for i := range want {
		if got[i] != want[i] {
			t.Errorf("got  %s\nwant %s", got[i], want[i])
		}
	}
}

func TestEventDetails(t *testing.T) {
	r := openForEvents(t, writeEveryKind(t))
	at := func(n EventNumber) Event {
		e, err := r.Event(n)
		if err != nil {
			t.Fatal(err)
		}
		return e
	}
	stream, data := at(14).Output()
	signal, _ := at(34).Signal()
	_, between := r.Event(12)
	_, after := r.Event(99)
	for i, c := range []struct{ got, want string }{
		{at(6).Error() + at(8).Error(), "ENOENT"},
		{at(8).Result() + at(4).Result(), "3"},
		{fmt.Sprint(at(8).Effects()[0].FD, at(8).Effects()[0].Name, at(6).Effects()), "3in[]"},
		{fmt.Sprint(at(10).Descriptors()), "[3]"},
		{fmt.Sprintf("%d %q", stream, data), `2 "hi\n"`},
		{fmt.Sprint(at(16).Children(), at(26).Children()), "[{20 20}] []"},
		{fmt.Sprint(at(22).NextThread(), at(24).NextThread(), at(20).NextThread()), "30 10 0"},
		{fmt.Sprintf("%+v", signal), "{Number:11 Code:1 Addr:8 Fault:true Fatal:true DumpsCore:true}"},
		{between.Error(), "there is no event 12: the next is 14"},
		{after.Error(), "there is no event 99: the last is 34"},
		{Event{}.Name() + Event{}.Text(nil) + Event{}.Result() + fmt.Sprint(Event{}.Children()), "[]"},
	} {
		if c.got != c.want {
			t.Errorf("case %d: got %s, want %s", i, c.got, c.want)
		}
	}
}

func TestEventRanges(t *testing.T) {
	r := openForEvents(t, writeEveryKind(t))
	for q, want := range map[EventRange][]EventNumber{
		{Image: 2}:                 {18, 26},
		{Image: 3, Backward: true}: {30, 28},
		{From: 29}:                 {30, 32, 34},
		{From: 12, Backward: true}: {10, 8, 6, 4, 2},
		{Image: 2, From: 27}:       nil,
	} {
		var got []EventNumber
		for _, e := range eventsIn(t, r, q) {
			got = append(got, e.Position.Event)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%+v: got %v, want %v", q, got, want)
		}
	}
}

func TestInfoAndImagesOfAPack(t *testing.T) {
	pack, source := filepath.Join(t.TempDir(), "pack"), "events_test.go"
	if err := openForEvents(t, writeEveryKind(t)).Pack(pack, []string{source}); err != nil {
		t.Fatal(err)
	}
	r := openForEvents(t, pack)
	if i := r.Info(); !i.Complete || i.Status != 139 || i.Events != 16 || i.Processes != 3 || i.Threads != 3 || i.CPU != "A CPU" {
		t.Errorf("%+v", i)
	}
	if image, _ := r.Image(2); image.Next != 3 || !image.Forked || image.Start != (Position{Image: 2, Event: 26, Tick: 18, PC: 0x1000}) {
		t.Errorf("%+v", image)
	}
	original, _ := os.ReadFile(source)
	if packed, _ := os.ReadFile(r.Locate(source)); r.Locate(source) == source || !slices.Equal(packed, original) || r.Locate("x") != "x" {
		t.Errorf("the source is at %q", r.Locate(source))
	}
}

func TestRewrittenEvent(t *testing.T) {
	to := filepath.Join(t.TempDir(), "changed")
	err := tracetest.Rewrite(writeEveryKind(t), to, func(_ ImageID, r trace.Record) trace.Record {
		if c, ok := r.Find(trace.Output); ok {
			c.Data[0] = 'H'
		}
		return r
	})
	if err != nil {
		t.Fatal(err)
	}
	events := eventsIn(t, openForEvents(t, to), EventRange{})
	if _, data := events[5].Output(); string(data) != "Hi\n" || len(events) != 16 {
		t.Errorf("%d events, and the output %q", len(events), data)
	}
}

func TestPositionText(t *testing.T) {
	want := Position{Image: 3, Event: 42, Tick: 1 << 63, PC: 0x7fffabcd}
	if got, err := ParsePosition(want.String()); got != want || err != nil {
		t.Errorf("got %v, %v", got, err)
	}
	for _, text := range []string{"", "1:2:3", "1:2:3@", "1:2:3@4 ", "-1:2:3@4", "4294967296:2:3@4", "1:2:3@g"} {
		if got, err := ParsePosition(text); err == nil {
			t.Errorf("%q gives %v", text, got)
		}
	}
}
