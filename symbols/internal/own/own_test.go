package own

import "testing"

func TestDefaults(t *testing.T) {
	const program, root = "/usr/bin/a", "/opt/go/src/"
	for code, want := range map[Code]bool{
		{Function: "main", File: "/src/a.c"}:                                                true,
		{Function: "core::Engine::run", File: "/src/core/engine.cc"}:                        true,
		{Function: "parse"}:                                                                 true,
		{Function: "<app::Shape as core::fmt::Debug>::fmt"}:                                 true,
		{Function: "main", Mixed: true}:                                                     true,
		{Function: "main.f", File: "/src/runtime/a.go", GoRoot: root}:                       true,
		{Function: "bank.f", File: "bank/a.go"}:                                             true,
		{Function: "puts", Mixed: true}:                                                     false,
		{Function: "main", Rust: true}:                                                      false,
		{Function: "testing::Test::Run", File: "/src/gtest.cc"}:                             false,
		{Function: "testing::Rig::get", File: "/src/rig.cc"}:                                true,
		{Function: "puts@plt"}:                                                              false,
		{Function: "_start"}:                                                                false,
		{Function: "core::option::unwrap_failed"}:                                           false,
		{Function: "{closure#0}", File: "/rustc/5980/library/std/src/rt.rs"}:                false,
		{Function: "net/http.HandlerFunc", File: root + "net/http/server.go", GoRoot: root}: false,
		{Function: "fmt.Println", File: "fmt/print.go"}:                                     false,
		{Function: "main.main", File: "_testmain.go"}:                                       false,
		{Function: "operator()", File: "/opt/gcc/include/c++/12/bits/stl_algo.h"}:           false,
		{Function: "memcpy", File: "/usr/include/bits/string_fortified.h"}:                  false,
		{Function: "__asan_report_load4"}:                                                   false,
		{Function: "abort", File: "./stdlib/abort.c", Module: "/nix/store/x/lib/libc.so.6"}: false,
	} {
		if code.Module == "" {
			code.Module = program
		}
		if got := NewRules(nil).Owns(code); got != want {
			t.Errorf("%+v: got %v", code, got)
		}
	}
}

func TestPatterns(t *testing.T) {
	rules := NewRules([]string{"libz.so*", "!third_party/", "third_party/ours", "!log_*", "!"})
	for code, want := range map[Code]bool{
		{Function: "inflate", Module: "/usr/lib/libz.so.1"}:                 true,
		{Function: "f", File: "/src/third_party/x/a.c", Module: "/a"}:       false,
		{Function: "f", File: "/src/third_party/ours/a.c", Module: "/a"}:    true,
		{Function: "f", File: "/src/not_third_party/a.c", Module: "/a"}:     true,
		{Function: "log_error", File: "/src/a.c", Module: "/a"}:             false,
		{Function: "catalog_error", File: "/src/catalog_a.c", Module: "/a"}: true,
	} {
		if got := rules.Owns(code); got != want {
			t.Errorf("%+v: got %v", code, got)
		}
	}
}
