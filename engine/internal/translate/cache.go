// Package translate turns a program's code into code that counts ticks and leaves for ttd at every outside input.
//
// A Cache is a memory file that ttd writes and every process of a recording or replay maps at layout.Code. Code is
// kept by module: one executable range, translated for one Variant. A module of an unmodified file is shared by all
// processes that map it at the same address; any other belongs to one process. Modules never link to each other, so
// each can be dropped alone: transfers between them go through a process's private lookup tables.
//
// A View is one process's set of modules. Wherever a thread can stop, its registers, flags and stack are the program's.
// Marks lead back from a cache address to the program's state.
package translate

import (
	"fmt"
	"os"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/space"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/x86"
	"github.com/ttd/ttd/engine/internal/x86/asm"
)

// CacheAddr is an address of translated code.
type CacheAddr uint64

// offset is a place in the cache, counted from its start.
type offset uint32

func (o offset) addr() CacheAddr { return layout.Code + CacheAddr(o) }

func offsetOf[T CacheAddr | uint64](addr T) offset { return offset(addr - layout.Code) }

// inCache reports whether an instruction pointer is in translated code or its routines.
func inCache(rip uint64) bool { return rip-layout.Code < layout.CodeSize }

// Options are fixed for the life of a Cache.
type Options struct {
	// Reference asks for the plain translation, against which the optimised one is tested.
	Reference bool
	// XCR0 has the xsave components that the program is shown.
	XCR0 uint64
	// SaveArea is the form in which xsave stores them. Its offsets must be this machine's.
	SaveArea x86.SaveArea
	// FastPath, if set, emits the routines that system calls and queries enter first.
	FastPath func(a *asm.Asm, links Links) FastEntries
	// Preemptible, if set, returns the code in a mapped file that is to have preemption points, in order.
	Preemptible func(space.Region) []base.Span
	// Dir, if set, is where modules are kept between runs.
	Dir string
	// Content, if set, opens a blob. Its code is then translated from there, and only such code is saved in Dir:
	// a process's memory follows any change to the mapped file, and a replayed recording may be anyone's.
	Content func(trace.BlobID) (*os.File, error)
}

// Cache holds the translations for any number of processes. It is safe for concurrent use.
type Cache struct {
	options  Options
	file     *os.File
	bytes    []byte
	mapping  []byte // it holds bytes
	routines routines
	disk     *diskCache

	mu     sync.Mutex
	arena  arena
	shared map[moduleKey]*module
	idle   []*module // shared modules that no view uses, oldest first
}

// maxIdle bounds the unused modules that are kept in case another process wants them.
const maxIdle = 400

// NewCache makes an empty cache.
func NewCache(options Options) (*Cache, error) {
	fd, err := unix.MemfdCreate("ttd-code", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("cannot create the code cache: %w", err)
	}
	c := &Cache{options: options, file: os.NewFile(uintptr(fd), "ttd-code"), shared: map[moduleKey]*module{}}
	if err = c.file.Truncate(layout.CodeSize); err == nil {
		c.bytes, c.mapping, err = mapCache(fd)
	}
	if err != nil {
		c.file.Close()
		return nil, fmt.Errorf("cannot make room for the code cache (are ulimit -f or -v set?): %w", err)
	}
	a := &asm.Asm{Origin: layout.Gate}
	c.routines = emitRoutines(a, options)
	copy(c.bytes[offsetOf(a.Origin):], a.Buf)
	c.disk = openDiskCache(options, a.Buf[:max(c.routines.fast.Syscall, a.Origin)-a.Origin])
	c.arena.init(offsetOf(a.Here()))
	return c, nil
}

// File returns the file that a process must map.
func (c *Cache) File() *os.File { return c.file }

// Shared returns the memory that processes see at layout.Shared.
func (c *Cache) Shared() []byte { return c.bytes[:layout.SharedSize] }

// SetClockCode fills layout.ClockCode.
func (c *Cache) SetClockCode(code []byte) { copy(c.bytes[layout.ClockCode-layout.Code:], code) }

// Close frees the cache. No view may be in use.
func (c *Cache) Close() {
	for len(c.idle) > 0 {
		c.evictOldest()
	}
	_ = unix.Munmap(c.mapping) // it fails only for a range that is not mapped
	c.file.Close()
}

// acquire returns the module for a key, and counts one more user of it.
func (c *Cache) acquire(key moduleKey, variant Variant) *module {
	c.mu.Lock()
	defer c.mu.Unlock()
	m := c.shared[key]
	if m == nil {
		m = &module{cache: c, moduleKey: key, breakpoints: variant.within(key.span)}
		if key.shareable() {
			c.shared[key] = m
		}
	} else if m.users == 0 {
		c.idle = slices.DeleteFunc(c.idle, func(o *module) bool { return o == m })
	}
	m.users++
	return m
}

func (c *Cache) release(m *module) {
	c.mu.Lock()
	defer c.mu.Unlock()
	m.users--
	if m.users > 0 {
		return
	}
	if !m.shareable() {
		c.arena.free(m.chunks...)
		return
	}
	c.idle = append(c.idle, m)
	for len(c.idle) > 0 && (len(c.idle) > maxIdle || c.arena.used > layout.CodeSize/4) {
		c.evictOldest()
	}
}

func (c *Cache) evictOldest() {
	m := c.idle[0]
	c.idle = c.idle[1:]
	delete(c.shared, m.moduleKey)
	if m.content != nil {
		c.disk.save(m)
		m.content.Close()
	}
	c.arena.free(m.chunks...)
}

// allocate returns a chunk of at least size bytes. A full cache is the only way in which translation can fail.
func (c *Cache) allocate(size int, owner *module) (*chunk, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for {
		if ch := c.arena.allocate(size, owner); ch != nil {
			return ch, nil
		}
		if len(c.idle) == 0 {
			return nil, fmt.Errorf("the running code needs more than the %d MB of the code cache", layout.CodeSize>>20)
		}
		c.evictOldest()
	}
}

// claim gives chunks their places, if all are free.
func (c *Cache) claim(chunks []*chunk) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.arena.claim(chunks)
}

func (c *Cache) free(chunks ...*chunk) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.arena.free(chunks...)
}

func (c *Cache) chunkAt(o offset) *chunk {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.arena.granules[o/granule]
}
