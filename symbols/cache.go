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

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/ttd/ttd/symbols/internal/debuginfod"
	"github.com/ttd/ttd/symbols/internal/golang"
	"github.com/ttd/ttd/symbols/internal/object"
	"github.com/ttd/ttd/symbols/internal/own"
	"github.com/ttd/ttd/symbols/internal/space"
	"github.com/ttd/ttd/symbols/spelling"
)

// Options say where to find the files that a recording does not hold.
type Options struct {
	// Locate maps the path of a source or separate debug file to a stand-in, or returns "" to use the path itself.
	Locate func(path string) string
	// SourceMap rewrites the start of recorded source paths. The first match that exists wins.
	SourceMap []PathRule
	// Dir is where the program ran. Sources with relative paths are looked for in and above it.
	Dir string
	// Recorded is when the recording was made. A source file modified later is reported as changed.
	Recorded time.Time
	// Own adjusts what Program.IsOwn reports. In each pattern * stands for any text. It matches a function's name, or
	// components of the path of a source file or mapped file; after a ! it names what is not own. The last match wins.
	Own []string
	// ThreadRegisters makes "$name" the thread's register in every frame, and not what the frame had there.
	ThreadRegisters bool
	// Debuginfod lets missing debug files and sources be downloaded from the servers in DEBUGINFOD_URLS, if it names any.
	Debuginfod bool
}

// PathRule replaces the leading directories Old of a path by New.
type PathRule struct{ Old, New string }

// Cache parses each file once, when it is first needed.
type Cache struct {
	options Options
	library *space.Library
	own     own.Rules
	kept    sync.Map           // name to value.Value
	trees   sync.Map           // *space.File to tree
	servers *debuginfod.Client // may be nil

	mu         sync.Mutex
	warnings   []string
	reported   int // how many warnings have been handed out
	targets    map[space.Module]*golang.Target
	preloaded  map[*space.File]bool
	background sync.Mutex // held by the one preload that runs at a time
}

// NewCache returns an empty cache.
func NewCache(options Options) *Cache {
	c := &Cache{options: options, own: own.NewRules(options.Own), targets: map[space.Module]*golang.Target{}, preloaded: map[*space.File]bool{}}
	if options.Debuginfod {
		c.servers = debuginfod.FromEnvironment(c.warn)
	}
	c.library = space.NewLibrary(object.Host{Locate: c.locate, Warn: c.warn, Servers: c.servers})
	return c
}

// Close releases the cache's files. Nothing made from it may be used afterwards.
func (c *Cache) Close() {
	c.StopDownloads()
	c.library.Close()
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, t := range c.targets {
		go t.Close() // it may have to wait for a load, and the caller need not
	}
}

// Warnings returns the problems found in files since the last call, each once.
func (c *Cache) Warnings() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	fresh := slices.Clone(c.warnings[c.reported:])
	c.reported = len(c.warnings)
	return fresh
}

// Program returns the view of an address space. It reads no file.
func (c *Cache) Program(mappings []Mapping) *Program {
	converted := make([]space.Mapping, len(mappings))
	for i, m := range mappings {
		converted[i] = space.Mapping(m)
	}
	return &Program{cache: c, space: c.library.New(converted), mappings: converted}
}

func (c *Cache) locate(path string) string {
	if c.options.Locate == nil {
		return path
	}
	return cmp.Or(c.options.Locate(path), path)
}

func (c *Cache) warn(message string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if message = spelling.Escape(message); !slices.Contains(c.warnings, message) {
		c.warnings = append(c.warnings, message)
	}
}

// guard is deferred by each way into the package. The libraries that parse files and names can panic on damage;
// that becomes the call's error if it has one, and otherwise a warning.
func (c *Cache) guard(err *error) {
	problem := recover()
	if problem == nil {
		return
	}
	failure := fmt.Errorf("the symbols cannot be read: %v", problem)
	if err != nil {
		*err = failure
	} else {
		c.warn(failure.Error())
	}
}

// goTarget returns the reader of a module's Go values, which all views of the same load share.
func (c *Cache) goTarget(m *space.Module) *golang.Target {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.targets[*m] == nil {
		c.targets[*m] = golang.NewTarget(m)
	}
	return c.targets[*m]
}

// preload reads what the first questions about a module will need. A library's DWARF waits until it is wanted.
func (c *Cache) preload(m *space.Module) {
	defer c.guard(nil)
	c.background.Lock()
	defer c.background.Unlock()
	if c.preloaded[m.File] {
		return
	}
	c.preloaded[m.File] = true
	m.Symbols()
	if m.Main() {
		m.Info().Index()
	}
	if m.HasGoValues() {
		_ = c.goTarget(m).Load() // the first use reports the error
	}
}
