package command

import (
	"testing"

	"github.com/ttd/ttd/engine"
)

func TestLookupCommand(t *testing.T) {
	for line, want := range map[string]string{
		"c": "continue|", "rc": "reverse-continue|", " si\t5 ": "stepi|5", "b main if x": "break|main if x",
		"p a + b": "print|a + b", "bt": "backtrace|", "info threads": "threads|", "rn": "reverse-next|", "frobnicate": "|", "": "|",
	} {
		command, arguments, _ := LookupCommand(line)
		equal(t, line, command.Name+"|"+arguments, want)
	}
	owners := map[string]string{}
	for _, c := range Commands() {
		for _, name := range append([]string{c.Name}, c.Short...) {
			if other, taken := owners[name]; taken {
				t.Errorf("%s names both %s and %s", name, other, c.Name)
			}
			owners[name] = c.Name
		}
	}
	for typed, want := range map[string]string{"contineu": "continue", "hist": "history", "zzz": ""} {
		equal(t, "the command nearest "+typed, nearestCommand(typed), want)
	}
}

func TestShareOf(t *testing.T) {
	image := engine.Image{End: engine.Position{Tick: 1<<60 + 1}}
	for percent, want := range map[string]engine.Tick{"0": 0, "100": 1<<60 + 1, "50": 1 << 59, "12.5": 1 << 57} {
		got, err := shareOf(image, percent)
		equal(t, percent, err, nil)
		equal(t, percent, got, want)
	}
	for _, percent := range []string{"", "-1", "100.1", "1e9999999", "1/2", "NaN"} {
		if _, err := shareOf(image, percent); err == nil {
			t.Errorf("%s%% was accepted", percent)
		}
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func TestVectorsAreShownAtTheLeastWidth(t *testing.T) {
	vector := func(name string, size, used int) engine.Vector {
		v := engine.Vector{Name: name, Bytes: make([]byte, size)}
		for n := range used {
			v.Bytes[n] = 1
		}
		return v
	}
	names := ""
	for _, v := range vectorsInUse([]engine.Vector{
		vector("xmm0", 16, 0), vector("ymm0", 32, 0), vector("xmm1", 16, 16), vector("ymm1", 32, 16),
		vector("xmm2", 16, 16), vector("ymm2", 32, 17), vector("st0", 10, 0), vector("mxcsr", 4, 2),
	}) {
		names += " " + v.Name
	}
	equal(t, "shown", names, " xmm1 ymm2 mxcsr")
}

func TestParseNumber(t *testing.T) {
	for text, want := range map[string]uint64{"010": 10, "0x10": 16, "255": 255, "256": 0, "-1": 0, "0x": 0, "1_0": 0} {
		got, err := parseNumber("it", text, 8)
		equal(t, text, got, want)
		equal(t, text+" is refused", err != nil, want == 0)
	}
}
