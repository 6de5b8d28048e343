package session

import (
	"strings"
	"testing"
)

func TestFormatsAndKeptValues(t *testing.T) {
	t.Parallel()
	d := debug(t, "symbols/formats.c")
	d.reach("inner")
	for _, command := range []string{"print b", "watch b", "memory &b 4", "$x = b + 1"} {
		d.refuses(command, `frame 1 (main) has a variable "b"`)
	}
	d.ask("up")
	equal(d, "hex", d.ask("p/x first.id").Value, "0xfffffffffffffffe")
	if text := d.ask("ptype first").Text; !strings.Contains(text, "\n    24      8    struct record *next;\n") {
		d.Errorf("ptype gives %s", text)
	}
	d.refuses("print/q b", "no format /q")
	d.refuses("print/x", "usage")
	d.refuses("$rax = 1", "cannot be changed")
	d.refuses("set b = 1", "usage")
	d.refuses("print $unset", "kept value")
	equal(d, "kept", d.ask("$id = first.id").Value, "-2")
	d.ask("set $p = &first")
	d.reach("end")
	d.prints("$id == -2 && $p->id == 5", "true")
	equal(d, "the old value", d.ask("last-write $p->id").Old, "-2")

	// A condition sees the value that the name has when it is tested.
	d.ask("$wanted = 0")
	d.ask("break inner if by == $wanted")
	for wanted := 6; wanted <= 8; wanted++ {
		d.ask("goto start")
		d.ask("$wanted = %d", wanted)
		equal(d, "stopped at the breakpoint", d.ask("continue").Stop == "breakpoint", wanted == 7)
	}
}

func TestFormatsAndKeptValuesInGo(t *testing.T) {
	t.Parallel()
	d := debug(t, "bugs/ledger.go", "-gcflags=-N -l")
	d.reach("crash")
	equal(d, "hex", d.ask(`p/x ledger.Totals["rent"]`).Value, "0x384")
	d.ask("$name = owner")
	d.ask("$books = &ledger.Totals")
	d.prints(`$name == owner && (*$books)["rent"] == 900`, "true")
	d.refuses("$all = ledger.Totals", "cannot keep")
	equal(d, "Go's int", d.ask("ptype int").Text, "int  // size 8, alignment 8")
}
