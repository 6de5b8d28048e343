package session

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

type lastReply struct {
	Name, Value string
	Last        *struct {
		Value string
		At    replyAt
	}
}

// lastOf returns the last value of a variable that is optimised out, or "". print at its moment must agree, and locals too.
func (d driver) lastOf(name string) string {
	d.Helper()
	var printed lastReply
	var locals struct{ Variables []lastReply }
	for command, into := range map[string]any{"print " + name: &printed, "locals": &locals} {
		if err := json.Unmarshal(d.Execute(d.Context(), command).JSON(), into); err != nil {
			d.Fatal(err)
		}
	}
	if !strings.HasPrefix(printed.Value, "<") {
		d.Fatalf("%s is %q, and not optimised out", name, printed.Value)
	}
	for _, v := range locals.Variables {
		if v.Name == name {
			equal(d, "in locals", fmt.Sprint(v.Last), fmt.Sprint(printed.Last))
		}
	}
	if printed.Last == nil {
		return ""
	}
	d.ask("goto %s", printed.Last.At.Position)
	d.prints(name, printed.Last.Value)
	d.ask("undo")
	return printed.Last.Value
}

func (d driver) frameList(count int) string {
	var list []string
	for _, f := range d.ask("backtrace %d", count).Frames {
		list = append(list, fmt.Sprint(f.Function, ":", f.Line))
	}
	return strings.Join(list, " ")
}

func TestWhatTheOptimiserDrops(t *testing.T) {
	d := debug(t, "session/lost.c")
	d.part("recursion", func(d driver) {
		d.reach("unwound")
		d.ask("up")
		equal(d, "the caller's", d.lastOf("seed"), "7")
		for _, want := range []string{"7", "11"} {
			d.reach("unwound")
			equal(d, "seed", d.lastOf("seed"), want)
		}
		if text := d.Execute(d.Context(), "print/x seed").Text(); !strings.Contains(text, "last seen as 0xb ") {
			d.Errorf("in hex: %s", text)
		}
	})
	for mark, wants := range map[string][]string{"sometimes": {"13", ""}, "pass": {"5", "", "11"}} {
		d.part(mark, func(d driver) {
			for _, want := range wants {
				d.reach(mark)
				equal(d, "seed", d.lastOf("seed"), want)
			}
		})
	}
	d.part("tail calls", func(d driver) {
		d.reach("leaf")
		equal(d, "frames", d.frameList(4), fmt.Sprintf("leaf:%d middle:%d outer:%d main:%d", d.line("leaf"), d.line("middle"), d.line("outer"), d.line("tails")))
		d.ask("up")
		equal(d, "doubled", d.lastOf("doubled"), "14")
		equal(d, "function after finish", d.ask("finish").At.Function, "main")
		d.reach("leaf")
		equal(d, "frames", d.frameList(3), fmt.Sprintf("leaf:%d either:0 main:%d", d.line("leaf"), d.line("forks")))
	})
}
