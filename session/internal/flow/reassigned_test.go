package flow

import (
	"maps"
	"strings"
	"testing"
)

func TestGoChanges(t *testing.T) {
	lines := strings.Split(`func before() { once = 2 }
func f(limit int, out *int) {
	once := "total = 1" // limit = 2
	data, err := read()
	more, err := read()
	for i, line := range data {
		if total += len(line); total >= limit || total == once {
			stats.long++
			*out, seen[i+1] = 1, true
		}
	}
	for n := 0; n != 3; n++ {
		once := 4
	}
}
func after() { more = 2 }`, "\n")
	changes := GoChanges(lines, 7)
	maps.DeleteFunc(changes, func(_ string, c Change) bool { return c == Unchanged })
	want := map[string]Change{"err": AsWhole, "i": AsWhole, "line": AsWhole, "total": AsWhole, "n": AsWhole, "stats": InPart, "seen": InPart}
	if !maps.Equal(changes, want) {
		t.Errorf("got %v, want %v", changes, want)
	}
}
