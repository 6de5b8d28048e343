package inspect

import (
	"testing"

	"github.com/ttd/ttd/engine"
)

func TestMappingAt(t *testing.T) {
	mappings := []engine.Mapping{{Start: 10, End: 20, Name: "a"}, {Start: 20, End: 30, Name: "b"}, {Start: 40, End: 50, Name: "c"}}
	for addr, want := range map[engine.Addr]string{9: "", 10: "a", 19: "a", 20: "b", 30: "", 49: "c", 50: ""} {
		if got, ok := MappingAt(mappings, addr); got.Name != want || ok != (want != "") {
			t.Errorf("%d: got %q, %v; want %q", addr, got.Name, ok, want)
		}
	}
}
