package inspect

import (
	"testing"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/symbols"
)

func TestIsOwnCode(t *testing.T) {
	for location, want := range map[symbols.Location]bool{
		{Function: "main", File: "/src/a.c", Line: 1, Module: "/usr/bin/a"}:                true,
		{Function: "main.runtime.f", File: "/src/a.go", Line: 1}:                           true,
		{Function: "main", Module: "/src/a"}:                                               false,
		{Function: "runtime.gopanic", File: "/go/src/runtime/panic.go", Line: 1}:           false,
		{Function: "std::sort", File: "/opt/include/algorithm", Line: 1}:                   false,
		{Function: "memcpy", File: "/usr/include/bits/string_fortified.h", Line: 1}:        false,
		{Function: "abort", File: "./stdlib/abort.c", Line: 1, Module: "/lib64/libc.so.6"}: false,
	} {
		if got := IsOwnCode(&symbols.Frame{Location: location}); got != want {
			t.Errorf("%+v: got %v", location, got)
		}
	}
}

func TestMappingAt(t *testing.T) {
	mappings := []engine.Mapping{{Start: 10, End: 20, Name: "a"}, {Start: 20, End: 30, Name: "b"}, {Start: 40, End: 50, Name: "c"}}
	for addr, want := range map[engine.Addr]string{9: "", 10: "a", 19: "a", 20: "b", 30: "", 49: "c", 50: ""} {
		if got, ok := MappingAt(mappings, addr); got.Name != want || ok != (want != "") {
			t.Errorf("%d: got %q, %v; want %q", addr, got.Name, ok, want)
		}
	}
}
