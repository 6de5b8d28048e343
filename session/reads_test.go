package session

import (
	"testing"

	"golang.org/x/sys/cpu"
)

func TestReads(t *testing.T) {
	d := debug(t, "session/reads.c", "-O0")
	type read struct{ place, mark, value, syscall string }
	reads := []read{
		{"moved[2]", "moved", "3", ""}, {"moved[3]", "", "", ""}, {"copy", "", "", ""},
		{"scanned[2]", "scanned", "44 ','", ""}, {"scanned[3]", "", "", ""},
		{"vector[3]", "vector", "4", ""}, {"vector[4]", "", "", ""},
		{"popped[0]", "popped", "7", ""}, {"popped[1]", "", "", ""},
		{"counter", "counter", "41", ""}, {"hook", "hook", "", ""}, {"local", "local", "5", ""},
		{"path[9]", "path", "", "openat"}, {"sent[1]", "sent", "105 'i'", "write"}, {"sent[3]", "", "", ""},
	}
	if cpu.X86.HasAVX2 {
		reads = append(reads, read{"gathered[5]", "gathered", "15", ""}, read{"gathered[3]", "", "", ""},
			read{"masked[2]", "masked", "3", ""}, read{"masked[1]", "", "", ""})
	}
	d.reach("end")
	end := d.ask("where").At.Position
	d.ask("last-read rate")
	loop := d.ask("where").At.Position
	for _, want := range reads {
		for _, way := range [][3]string{{"last-read", end, "start"}, {"next-read", loop, "end"}} {
			d.ask("goto %s", way[1])
			got, what := d.ask("%s %s", way[0], want.place), way[0]+" "+want.place
			if want.mark == "" {
				equal(d, what, got.Stop, way[2])
				continue
			}
			equal(d, what+": line", got.Own.Line, d.line(want.mark))
			equal(d, what+": call", got.Syscall, want.syscall)
			if want.value != "" {
				equal(d, what+": value", got.Value, want.value)
			}
		}
	}
	d.ask("goto %s", loop)
	d.prints("item", "199999")
	d.ask("last-read rate")
	d.ask("last-read")
	d.ask("next-read")
	d.prints("item", "199998")
}
