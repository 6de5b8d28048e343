package heap

import (
	"bytes"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/symbols"
)

// maker says whose allocator a file has.
type maker uint8

const (
	noAllocator maker = iota
	otherMaker        // it has malloc, and no more is known
	glibc
	dedicated // jemalloc, tcmalloc or that of TBB
	sanitizer
)

// trademarks are names that tell the maker. The highest counts, as the others also define glibc's names.
var trademarks = map[string]maker{
	"malloc": otherMaker, "__libc_mallopt": glibc,
	"mallocx": dedicated, "je_mallocx": dedicated, "_rjem_mallocx": dedicated, "tc_posix_memalign": dedicated,
	"TCMallocInternalMalloc": dedicated, "scalable_posix_memalign": dedicated,
	"__asan_init": sanitizer, "__tsan_init": sanitizer, "__msan_init": sanitizer, "__lsan_init": sanitizer,
}

// dedicatedNames start the names of a dedicated allocator's functions, where it is linked into something else.
var dedicatedNames = []string{
	"je_", "_rjem_", "tc_", "_ZN8tcmalloc", "_ZNK8tcmalloc", "tsd_", "tcache_", "arena_", "background_thread",
	"TCMalloc", "Tcmalloc", "MallocExtension_", "scalable_",
}

func isDedicatedName(name []byte) bool {
	return slices.ContainsFunc(dedicatedNames, func(prefix string) bool { return bytes.HasPrefix(name, []byte(prefix)) })
}

// glibcNames are defined in the one file of glibc that has its allocator.
var glibcNames = strings.Fields("__libc_malloc __libc_free __libc_calloc __libc_mallopt posix_memalign malloc_info malloc_stats")

// code is what one file has to do with the heap.
type code struct {
	module   symbols.Module
	maker    maker
	hooks    []engine.Hook
	internal []symbols.Range // the allocator's own code, which may touch what it likes
}

func (c *code) isLoader() bool { return strings.HasPrefix(path.Base(c.module.Path), "ld-linux") }

// isNamesake reports whether a function only happens to have an allocator's name, as a static program's own cfree does.
func (c *code) isNamesake(d symbols.Definition, f family) bool {
	if f == allocator && c.maker == glibc && !d.Global && !glibcRange(c.module).Contains(d.Start) {
		return true
	}
	if strings.HasPrefix(d.Mangled, "mi_") { // mimalloc's, which counts only where it has taken malloc's place
		return c.maker != otherMaker
	}
	return f == allocator && c.maker == noAllocator || c.maker < dedicated && isDedicatedName([]byte(d.Mangled))
}

// codes reads each file's symbols once. It is safe for concurrent use.
type codes struct {
	mu       sync.Mutex
	rows     map[string]int
	byModule map[symbols.Module]*code
}

func (cs *codes) of(program *symbols.Program) (all image) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if cs.rows == nil {
		cs.rows, cs.byModule = rowsByName(), map[symbols.Module]*code{}
	}
	for _, module := range program.Modules() {
		if cs.byModule[module] == nil {
			cs.byModule[module] = cs.read(module)
		}
		all = append(all, cs.byModule[module])
	}
	return all
}

func (cs *codes) read(module symbols.Module) *code {
	c := &code{module: module}
	if c.isLoader() { // it has an allocator of its own for the start, whose blocks are never freed
		return c
	}
	known := func(name []byte) bool { return cs.rows[string(plainName(name))] != 0 || trademarks[string(name)] != 0 }
	definitions := module.Definitions(known)
	for _, d := range definitions {
		c.maker = max(c.maker, trademarks[d.Mangled])
	}
	for _, d := range definitions {
		if row, ok := cs.rows[string(plainName([]byte(d.Mangled)))]; ok && !c.isNamesake(d, functions[row].family) {
			c.hooks = append(c.hooks, engine.Hook{Code: spanOf(d.Range), Contract: row, Chooses: d.Indirect})
		}
	}
	switch isLibrary := strings.Contains(path.Base(module.Path), "malloc"); {
	case c.maker == sanitizer: // most of it is string functions and checks
	case c.maker == glibc:
		c.internal = []symbols.Range{glibcRange(module)}
	case c.maker != noAllocator && isLibrary && strings.Contains(module.Path, ".so"):
		c.internal = []symbols.Range{module.Range}
	case c.maker == dedicated:
		for _, d := range module.Definitions(isDedicatedName) {
			c.internal = append(c.internal, d.Range)
		}
	}
	return c
}

// glibcRange finds the code of glibc's allocator. Its static functions come first, and may have no symbols.
func glibcRange(module symbols.Module) (r symbols.Range) {
	for _, d := range module.Definitions(func([]byte) bool { return true }) {
		if slices.Contains(glibcNames, d.Mangled) {
			r.End = max(r.End, d.End)
		} else if r.End == 0 && d.Global && !strings.Contains(d.Mangled, "mall") && !strings.Contains(d.Mangled, "morecore") {
			r.Start = d.End
		}
	}
	return r
}

func spanOf(r symbols.Range) engine.Span {
	return engine.Span{Addr: engine.Addr(r.Start), Len: r.End - r.Start}
}

// image is the code of one address space.
type image []*code

func (im image) at(pc engine.Addr) *code {
	for _, c := range im {
		if c.module.Contains(uint64(pc)) {
			return c
		}
	}
	return &code{}
}

// isInternal reports whether an address is in the code of an allocator proper.
func (im image) isInternal(pc engine.Addr) bool {
	return slices.ContainsFunc(im.at(pc).internal, func(r symbols.Range) bool { return r.Contains(uint64(pc)) })
}

// inAllocator also counts the operators.
func (im image) inAllocator(pc engine.Addr) bool {
	return im.isInternal(pc) || slices.ContainsFunc(im.at(pc).hooks, func(h engine.Hook) bool {
		return functions[h.Contract].Role == engine.RoleAllocates && h.Code.Contains(pc)
	})
}

// has reports whether any file has an allocator that satisfies a test.
func (im image) has(test func(maker) bool) bool {
	return slices.ContainsFunc(im, func(c *code) bool { return test(c.maker) })
}

// hasOther reports whether there is an allocator of which only the usual names are known.
func (im image) hasOther() bool { return im.has(func(m maker) bool { return m == otherMaker }) }

// historyHooks follow the outermost call, whatever is below it.
func (im image) historyHooks() (hooks []engine.Hook) {
	for _, c := range im {
		for _, hook := range c.hooks {
			if functions[hook.Contract].family != text {
				hooks = append(hooks, hook)
			}
		}
	}
	return hooks
}

// checkHooks follow the allocator proper. An operator may be inlined in some places and not in others, unless it is an allocator's own.
func (im image) checkHooks() (hooks []engine.Hook) {
	if im.has(func(m maker) bool { return m == sanitizer }) {
		return nil
	}
	for _, c := range im {
		for _, hook := range c.hooks {
			if f := &functions[hook.Contract]; f.family == operator && (c.maker == noAllocator || c.maker == glibc) || f.family == shim {
				if f.Block == nil {
					continue
				}
				hook.Contract = wrapper
			}
			hooks = append(hooks, hook)
		}
	}
	return hooks
}
