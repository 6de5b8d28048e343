package session

import (
	"slices"
	"strings"
	"testing"
)

// stops repeats a move up to an end, and returns the stops at breakpoints.
func (d driver) stops(move string) (all []reply) {
	for r := d.ask("%s", move); r.Stop == "breakpoint"; r = d.ask("%s", move) {
		all = append(all, r)
	}
	return all
}

// catches checks the stops from start to end by their notes, and that the way back and the marks have the same moments.
func (d driver) catches(notes ...string) []reply {
	d.Helper()
	d.ask("goto start")
	ahead, back := d.stops("continue"), d.stops("reverse-continue")
	slices.Reverse(back)
	if !slices.EqualFunc(ahead, notes, func(r reply, note string) bool { return resembles(r.Note, note) }) {
		d.Fatalf("the stops are %+v, want %q", ahead, notes)
	}
	if !slices.EqualFunc(ahead, back, func(a, b reply) bool { return a.At == b.At && a.ID == b.ID }) {
		d.Errorf("backwards the stops are %+v", back)
	}
	marks := must(d.Caught(d.Context(), d.State().Position.Image))
	slices.SortFunc(marks, Position.Compare)
	caught := slices.DeleteFunc(slices.Clone(ahead), func(r reply) bool { return r.Note == "" })
	if !slices.EqualFunc(caught, marks, func(r reply, p Position) bool { return r.At.Position == p.String() }) {
		d.Errorf("the marks are %v", marks)
	}
	return ahead
}

func TestCatch(t *testing.T) {
	d := debug(t, "session/catches.cc", "-O0")
	d.part("throws", func(d driver) {
		d.ask("catch throw")
		stops := d.catches("throw std::out_of_range", "throw", "throw …Own")
		equal(d, "the selected line", stops[0].Frame.Line, d.line("throw"))
		equal(d, "the list", strings.Join(strings.Fields(d.Execute(d.Context(), "breakpoints").Text())[1:], " "), "catch throw")
		d.refuses("catch panic", "nothing in this recording can panic")
		d.refuses("catch /(/", "(")
	})
	d.part("events", func(d driver) {
		d.ask("catch name:write second")
		d.catches(`write(…second…`)
		d.ask("catch name:getppid")
		d.ask("break %s", d.location("throw"))
		d.catches("getppid…", "", `write(…second…`, "getppid…")
	})
	d.part("steps", func(d driver) {
		d.reach("first")
		id := d.ask("catch name:write").ID
		equal(d, "next", d.ask("next").ID, id)
		d.ask("finish")
		equal(d, "reverse-next", d.ask("reverse-next").ID, id)
	})
}

func TestCatchPanic(t *testing.T) {
	for _, source := range []string{"session/catches.rs", "session/catches.go"} {
		d := debug(t, source)
		d.ask("catch panic")
		equal(d, "the selected line", d.catches("panic", "panic")[1].Frame.Line, d.line("panic"))
		if strings.HasSuffix(source, ".go") {
			d.ask("continue")
			d.refuses("print main.fail(1)", "functions in Go cannot be called")
		}
	}
}
