package session

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/testdata/fixture"
)

type waitReply struct {
	Line, PID, TID, Goroutine, Holder int
	Kind, On                          string
	Taken                             struct{ Line int }
	Holders                           []struct{ Ended, Forked bool }
}

func (w waitReply) id() int { return max(w.TID, w.Goroutine) }

// hang is a program that has been timed out, with the cursor at that failure.
type hang struct {
	driver
	Waits  []waitReply
	Cycles [][]int
}

// recordHang gives a program ever longer, until a number of its threads or goroutines have got to their waits.
func recordHang(t *testing.T, source string, waiters int, wrapper ...string) hang {
	t.Parallel()
	return recordHangOf(t, source, waiters, append(wrapper, fixture.Build(t, source))...)
}

func recordHangOf(t *testing.T, source string, waiters int, command ...string) hang {
	for limit := 300 * time.Millisecond; limit < time.Minute; limit *= 3 {
		options := engine.RecordOptions{Dir: filepath.Join(t.TempDir(), "t"), Command: command, Timeout: limit, Stdin: must(os.Open(os.DevNull))}
		status, err := engine.Record(t.Context(), options)
		options.Stdin.Close()
		if err != nil {
			continue // it had yet to start
		}
		equal(t, "status", status, 124)
		h := hang{driver: open(t, options.Dir, source)}
		equal(t, "note", h.ask("goto failure").Note, fmt.Sprintf("timed out after %v", limit))
		if err := json.Unmarshal(h.Execute(t.Context(), "waits").JSON(), &h); err != nil {
			t.Fatal(err)
		}
		// The time may run out while a thread is in some call on the way to its wait.
		onTheWay := slices.ContainsFunc(h.Waits, func(w waitReply) bool { return w.Kind == "other" })
		if len(h.Waits) >= waiters && len(h.Cycles) > 0 && !onTheWay {
			return h
		}
	}
	t.Fatalf("%s never had %d waits and a cycle", source, waiters)
	return hang{}
}

// at checks the wait at a marked line: its kind, a pattern for its text, and the mark at which its lock was taken, if any.
func (h hang) at(mark, kind, on, taken string) waitReply {
	h.Helper()
	n := slices.IndexFunc(h.Waits, func(w waitReply) bool { return w.Line == h.line(mark) })
	if n < 0 {
		h.Fatalf("nothing waits at @%s: %+v", mark, h.Waits)
	}
	w, line := h.Waits[n], 0
	if taken != "" {
		line = h.line(taken)
	}
	if w.Kind != kind || !regexp.MustCompile("^"+on+"$").MatchString(w.On) || w.Taken.Line != line {
		h.Errorf("@%s: got %+v, want %s on %q, taken at line %d", mark, w, kind, on, line)
	}
	return w
}

// deadlock checks that there is one cycle, and that it is the first two waits.
func (h hang) deadlock(marks ...string) {
	h.Helper()
	equal(h, "cycles", fmt.Sprint(h.Cycles), "[[0 1]]")
	a, b := h.Waits[0], h.Waits[1]
	equal(h, "holders", [2]int{a.Holder, b.Holder}, [2]int{b.id(), a.id()})
	equal(h, "lines", [2]int{min(a.Line, b.Line), max(a.Line, b.Line)}, [2]int{h.line(marks[0]), h.line(marks[1])})
}

const address = ` \(0x\w+\)`

func TestWaitsOfThreads(t *testing.T) {
	h := recordHang(t, "hangs/threads.c", 8, "env", strippedLibc(t))
	h.deadlock("waits", "waits")
	h.at("waits", "mutex", "mutex to->lock"+address, "holds")
	equal(t, "the holder has ended", h.at("inherits", "mutex", "mutex abandoned", "abandons").Holders[0].Ended, true)
	main := h.at("joins", "join", `end of thread \d+`, "")
	equal(t, "the reader", h.at("writer", "write-lock", `write lock tables\[0\]`, "reads").Holder, main.TID)
	equal(t, "the writer", h.at("reader", "read-lock", `read lock tables\[1\]`, "writes").Holder, main.TID)
	equal(t, "a condition's holder", h.at("sleeper", "condition", "condition variable never", "").Holder, 0)
	h.at("taker", "semaphore", "semaphore tokens", "")

	taken := must(h.Hang(t.Context())).Waits[0].Obstacles[0].Taken
	state := must(h.SeekSighting(t.Context(), *taken))
	equal(t, "the line where it was taken", state.Frame.Line, h.line("holds"))
	equal(t, "the thread that took it", int(state.TID), h.Waits[0].Holder)
	h.ask("goto main")
	equal(t, "at the start", h.Execute(t.Context(), "waits").Text(), "nothing is blocked")
}

func TestWaitsOfProcesses(t *testing.T) {
	h := recordHang(t, "hangs/processes.c", 4, "sh", "-c", `"$0"; true`)
	h.deadlock("writes", "waits")
	h.at("writes", "pipe", `write to \d+<pipe:#\d+>`, "")
	h.at("waits", "child", `end of process \d+`, "")
	equal(t, "the lock is a copy", h.at("copy", "mutex", "mutex logging", "holds").Holders[0].Forked, true)
	if err := h.Session.recording.File.Verify(t.Context(), new(strings.Builder), new(strings.Builder), engine.ReplayOptions{}); err != nil {
		t.Error(err)
	}
}

func TestWaitsInCPlusPlus(t *testing.T) {
	h := recordHang(t, "hangs/locks.cc", 2)
	h.deadlock("reader_waits", "writer_waits")
	h.at("reader_waits", "mutex", "mutex cache.statistics", "counts")
	h.at("writer_waits", "write-lock", "write lock cache.entries", "reads")
}

func TestWaitsInLibcxx(t *testing.T) {
	const source = "hangs/llvm.cc"
	t.Parallel()
	fixture.NeedFile(t, "/usr/include/c++/v1")
	h := recordHangOf(t, source, 4, fixture.Build(t, source, fixture.Clang))
	h.at("wait_readers", "write-lock", "write lock read_only", "take_read")
	h.at("wait_timed", "mutex", "mutex timed", "take_timed")
	h.at("wait_plain", "mutex", "mutex plain", "take_plain")
	h.at("wait_writer", "read-lock", "read lock written", "take_written")
}

func TestWaitsInRust(t *testing.T) {
	h := recordHang(t, "hangs/locks.rs", 4)
	h.deadlock("reader_waits", "writer_waits")
	h.at("reader_waits", "mutex", "mutex other.0"+address, "counts")
	h.at("writer_waits", "write-lock", "write lock table"+address, "reads")
	h.at("receives", "receive", "receive from a channel", "")
	h.at("sleeps", "condition", "condition variable locks::NEVER", "")
}

func TestWaitsOfGoroutines(t *testing.T) {
	h := recordHang(t, "hangs/goroutines.go", 28)
	h.deadlock("writer", "rereads")
	h.at("writer", "write-lock", "write lock .*", "reads")
	h.at("rereads", "read-lock", "read lock s.entries"+address, "writer")
	equal(t, "the holder", h.at("queues", "mutex", "mutex .*", "logs").Holder, 1)
	h.at("sends", "send", "send on channel .*", "")
	h.at("selects", "select", "select on channels .*, .*", "")
	h.at("sleeps", "condition", "condition variable .*", "")
	h.at("pipe", "pipe", `read from \d+<pipe:#\d+>`, "")
	h.at("group", "wait-group", "wait group .*, with 3 not done", "")
}
