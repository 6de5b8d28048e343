// Package space places parsed files at the addresses of a process.
package space

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/ttd/ttd/symbols/internal/cfi"
	"github.com/ttd/ttd/symbols/internal/debuginfo"
	"github.com/ttd/ttd/symbols/internal/goruntime"
	"github.com/ttd/ttd/symbols/internal/macro"
	"github.com/ttd/ttd/symbols/internal/object"
	"github.com/ttd/ttd/symbols/internal/types"
)

// File is everything known about one ELF file. Each part is read when it is first asked for.
type File struct {
	*object.File
	Frames  *cfi.Table
	Macros  macro.Tables
	Info    func() *debuginfo.Info
	Types   func() *types.Reader
	Runtime func() *goruntime.Runtime // nil unless it is Go
	Main    func() bool
	GoRoot  func() string // where Go's standard library was compiled from, with a final slash; else empty
	Mixed   func() bool   // the C library, a sanitizer or Go's runtime is linked in
	Rust    func() bool   // Rust's runtime is

	info atomic.Pointer[debuginfo.Info]
}

// Library opens each file once. It is safe for concurrent use.
type Library struct {
	host object.Host

	mu     sync.Mutex
	files  map[string]*File // by copy; nil for what is not ELF
	closed bool
}

// NewLibrary returns an empty library.
func NewLibrary(host object.Host) *Library { return &Library{host: host, files: map[string]*File{}} }

// Open returns the file whose content is at copy, or nil if it is not a usable ELF file.
func (l *Library) Open(copy, path string) *File {
	l.mu.Lock()
	defer l.mu.Unlock()
	if f, seen := l.files[copy]; seen || l.closed || copy == "" {
		return f
	}
	l.files[copy] = nil
	file, err := object.Open(copy, path, l.host)
	if err != nil {
		if !errors.Is(err, object.ErrNotELF) {
			l.host.Warn(fmt.Sprintf("%s: no symbols: %v", path, err))
		}
		return nil
	}
	f := &File{File: file, Frames: cfi.New(file), Main: sync.OnceValue(file.IsProgram)}
	f.Info = sync.OnceValue(func() *debuginfo.Info {
		f.info.Store(debuginfo.Load(file))
		return f.info.Load()
	})
	f.Types = sync.OnceValue(func() *types.Reader { return types.NewReader(f.Info()) })
	f.Runtime = sync.OnceValue(func() *goruntime.Runtime {
		if !file.IsGo() {
			return nil
		}
		return goruntime.Load(file, f.Info(), f.Types())
	})
	f.GoRoot = sync.OnceValue(f.findGoRoot)
	f.Mixed = sync.OnceValue(func() bool {
		return f.IsGo() || len(f.Lookup("__libc_start_main"))+len(f.Lookup("__sanitizer_set_report_path")) > 0
	})
	f.Rust = sync.OnceValue(func() bool { return len(f.Lookup("rust_eh_personality")) > 0 })
	l.files[copy] = f
	return f
}

// InfoIfRead returns Info if it has been asked for before, and otherwise nil.
func (f *File) InfoIfRead() *debuginfo.Info { return f.info.Load() }

// HasGoValues reports whether the file is Go with DWARF of its own, which alone describes variables.
func (f *File) HasGoValues() bool { return f.IsGo() && f.Debug() != nil && f.Runtime() != nil }

func (f *File) findGoRoot() string {
	for _, symbol := range f.Lookup("runtime.main") {
		position, _ := Unplaced(f).Describe(symbol.Address)
		return strings.TrimSuffix(position.File, "runtime/proc.go")
	}
	return ""
}

// Close closes every file.
func (l *Library) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	for _, f := range l.files {
		if f != nil {
			f.Close()
		}
	}
}
