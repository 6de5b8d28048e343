// Package symbols turns addresses, registers and memory into functions, lines, stacks and values.
//
// A Cache holds the parsed files of one recording. A Program is a cheap view of them at the addresses of one
// address space. A Stack is a Program applied to one stopped Thread, and its Frames evaluate Expressions to Values.
//
// Caches, Programs and Expressions are safe for concurrent use. A Stack, its Frames and their Values read the
// thread lazily: they belong to one goroutine, and are valid only until the thread moves.
//
// Go values and goroutines are read by Delve. Everything else is read from ELF and DWARF by the internal packages.
// Damaged files give a warning and fewer answers, never a panic.
package symbols

import "time"

// Options say where to find the files that a recording does not hold.
type Options struct {
	// Locate maps the path of a source or separate debug file to a stand-in, or returns "" to use the path itself.
	Locate func(path string) string
	// SourceMap rewrites the start of recorded source paths. The first match that exists wins.
	SourceMap []PathRule
	// Recorded is when the recording was made. A source file modified later is reported as changed.
	Recorded time.Time
}

// PathRule replaces the leading directories Old of a path by New.
type PathRule struct{ Old, New string }

// Cache parses each file once, when it is first needed.
type Cache struct{}

// NewCache returns an empty cache.
func NewCache(options Options) *Cache { return &Cache{} }

// Close releases the cache's files. Nothing made from it may be used afterwards.
func (c *Cache) Close() {}

// Warnings returns the problems found in files since the last call, each once.
func (c *Cache) Warnings() []string { return nil }

// Program returns the view of an address space. It reads no file.
func (c *Cache) Program(mappings []Mapping) *Program { return &Program{} }

// ResolveFile is Program.Resolve for one file, mapped or not. Each PC in the result is an offset in the file.
func (c *Cache) ResolveFile(copy, path, location string) ([]Location, error) { return nil, ErrNotFound }

// Source is the text of a source file.
type Source struct {
	Path    string   // where it was found
	Lines   []string // Lines[0] is line 1; control characters are not escaped
	Warning string   // set if the file seems to have changed since the build
}

// Source finds the text of a file named by a Location.
func (p *Program) Source(file string) (*Source, error) { return nil, ErrNotFound }

// HasSource reports whether Source would find the file, without reading it.
func (p *Program) HasSource(file string) bool { return false }

// DebugFiles names the separate debug files on this machine that belong to an ELF file.
// These are the paths that Options.Locate will be asked for.
func DebugFiles(copy, path string) []string { return nil }

// SourceFiles lists the source paths in an ELF file's debug information, whether they exist or not.
func SourceFiles(copy, path string) []string { return nil }
