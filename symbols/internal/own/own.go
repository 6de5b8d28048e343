// Package own tells a program's own code from that of its languages: their libraries and runtimes, the loader,
// the sanitizers and the common test frameworks. It judges by names and paths alone.
package own

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// Code is what is known of some code. What is unknown is empty.
type Code struct {
	Function, File, Module string
	// GoRoot is the directory that the module's Go standard library was compiled from, with a final slash.
	// It is empty after -trimpath.
	GoRoot string
	// Mixed says that a C library, sanitizer or runtime is linked into the module, where only lines tell them from the rest.
	Mixed bool
	// Rust says that the module has Rust's runtime, whose C main the compiler wrote.
	Rust bool
}

var (
	systemModule = regexp.MustCompile(`^\[vdso\]$|^(/usr)?/lib(64)?/.*\.so\b|/(ld-(linux|musl)[^/]*|lib(c|m|pthread|gcc_s|stdc\+\+|c\+\+(abi)?|(a|hwa|l|t|ub)san|clang_rt\.[^/]*|std-[0-9a-f]+))\.so\b[^/]*$`)
	systemFile   = regexp.MustCompile(`^(/usr/include/|/usr/lib/|/rustc/|/rust/deps/|/cargo/registry/|<)|` +
		`/(include/c\+\+|lib/gcc|lib/clang|rustlib/src|libsanitizer|compiler-rt|libstdc\+\+-v3|libgcc|sysdeps|runtime/cgo)/|` +
		`(^|/)(_testmain\.go|_cgo_[^/]*|cgo-[^/.]*)$`)
	systemFunction = regexp.MustCompile(`^(testing::(internal|(Unit)?Test(Info|Suite|Case)?|Message|AssertionResult)::|Catch::|std::|__gnu_cxx::|__cxx?abiv1::|__cxa_|_Unwind_|__rustc?(::|_)|_*(asan|tsan|msan|lsan|ubsan|sanitizer|interceptor)(::|_))`)
	// With no file to go by, more names are taken for the system's: those that C reserves, and Rust's crates.
	systemSymbol = regexp.MustCompile(`^(_[_A-Z]|(_start|_init|_fini|frame_dummy|(de)?register_tm_clones)$|operator (new|delete)|rust_|` +
		`[<&]*(core|alloc|std|hashbrown|panic_unwind)::|<[^:]* as (core|alloc|std)::)|@plt$`)
)

// goDirectories are the top of Go's standard library.
var goDirectories = strings.Fields(`archive bufio bytes cmp compress container context crypto database debug embed encoding
	errors expvar flag fmt go hash html image index internal io iter log maps math mime net os path plugin reflect regexp runtime
	slices sort strconv strings structs sync syscall testing text time unicode unique unsafe vendor weak`)

// IsSystemModule reports whether a mapped file is one of the system's libraries.
func IsSystemModule(module string) bool { return module == "" || systemModule.MatchString(module) }

// IsRustPlatform reports whether a mangled name is in the part of Rust's library that starts threads and talks to the
// system. No own code is inlined there.
func IsRustPlatform(symbol string) bool {
	_, rest, _ := strings.Cut(symbol, "3std3sys")
	return strings.HasPrefix(rest, "3pal") || strings.HasPrefix(rest, "6thread") || strings.HasPrefix(rest, "12thread_local")
}

func (c Code) isOwn() bool {
	switch {
	case c.inGoLibrary() || IsSystemModule(c.Module) || systemFunction.MatchString(c.Function):
		return false
	case c.File == "" && c.Function == "main":
		return !c.Rust
	case c.File == "":
		return !c.Mixed && !systemSymbol.MatchString(c.Function)
	}
	return !systemFile.MatchString(c.File)
}

func (c Code) inGoLibrary() bool {
	rest, ok := strings.CutPrefix(c.File, c.GoRoot)
	top, _, _ := strings.Cut(rest, "/")
	extension := path.Ext(rest)
	return ok && (extension == ".go" || extension == ".s") && slices.Contains(goDirectories, top)
}

// Rules are a user's patterns, of which the last that matches decides.
type Rules []rule

type rule struct {
	function, path *regexp.Regexp
	own            bool
}

// NewRules reads patterns in which * stands for any text. One matches a whole function name, or whole components of
// the path of a source file or module. After a ! it names what is not own.
func NewRules(patterns []string) (rules Rules) {
	for _, pattern := range patterns {
		pattern, excluded := strings.CutPrefix(strings.ToValidUTF8(pattern, "*"), "!")
		if pattern = strings.TrimSuffix(pattern, "/"); pattern == "" {
			continue
		}
		text := strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*")
		rules = append(rules, rule{regexp.MustCompile("^" + text + "$"), regexp.MustCompile("(^|/)" + text + "(/|$)"), !excluded})
	}
	return rules
}

// Owns reports whether code is the program's own.
func (rules Rules) Owns(c Code) bool {
	for _, r := range slices.Backward(rules) {
		if r.function.MatchString(c.Function) || r.path.MatchString(c.File) || r.path.MatchString(c.Module) {
			return r.own
		}
	}
	return c.isOwn()
}
