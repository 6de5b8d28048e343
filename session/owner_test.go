package session

import (
	"fmt"
	"strings"
	"testing"
)

func TestBreakpointForOneThread(t *testing.T) {
	t.Parallel()
	d := debug(t, "bugs/lost_update.c")
	d.ask("break work")
	first, second := d.ask("continue").At, d.ask("continue").At
	if first.TID == second.TID {
		t.Fatalf("both stops are in thread %d", first.TID)
	}
	d.part("forwards", func(d driver) {
		d.ask("break work thread %d", second.TID)
		equal(d, "the stop", d.ask("continue").At, second)
		equal(d, "the next", d.ask("continue").Stop, "end")
	})
	d.part("backwards", func(d driver) {
		d.ask("goto end")
		d.ask("break work thread %d", first.TID)
		equal(d, "the stop", d.ask("reverse-continue").At, first)
	})
	d.part("with a condition", func(d driver) {
		d.ask("break lost_update.c:11 thread %d if i == 7", second.TID)
		equal(d, "the thread", d.ask("continue").At.TID, second.TID)
		d.prints("i", "7")
		equal(d, "the next", d.ask("continue").Stop, "end")
		equal(d, "the list", strings.HasSuffix(d.Execute(d.Context(), "breakpoints").Text(), fmt.Sprintf("thread %d if i == 7", second.TID)), true)
	})
	d.part("a watch and a log", func(d driver) {
		d.ask("watch counter thread %d", second.TID)
		equal(d, "the writer", d.ask("continue").At.TID, second.TID)
		equal(d, "hits", d.ask("log lost_update.c:11 thread %d, i", first.TID).Count, 2000)
	})
	d.refuses("break work thread", "needs an id")
	d.refuses("break work thread 1", "no thread 1")
	d.refuses("break work goroutine 1", "not a Go program")
	d.refuses("break work thread 1 thread 2", "only one")
}

func TestBreakpointForOneGoroutine(t *testing.T) {
	t.Parallel()
	d := debug(t, "session/owners.go")
	d.reach("add", "worker == 2")
	id := d.State().Goroutine
	// The program tests the first itself. In the runtime it cannot.
	for location, count := range map[string]uint64{d.location("add"): 4, "runtime.chansend": 4} {
		equal(d, "hits of "+location, d.ask("log %s goroutine %d, 1", location, id).Count, count)
	}
	d.ask("break %s goroutine %d", d.location("add"), id)
	for _, move := range [][2]string{{"continue", "1"}, {"continue", "2"}, {"reverse-continue", "1"}} {
		d.ask("%s", move[0])
		d.prints("worker", "2")
		d.prints("round", move[1])
	}
	d.ask("delete")
	d.ask("goto main")
	d.ask("watch main.total goroutine %d if main.total > 6", id)
	equal(d, "the write", d.ask("continue").New, "9")
}
