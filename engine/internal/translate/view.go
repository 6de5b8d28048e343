package translate

import (
	"fmt"
	"slices"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/space"
	"github.com/ttd/ttd/engine/internal/x86/asm"
)

// Variant is the instrumentation of a translation. It changes neither ticks nor anything that the program can see.
type Variant struct {
	Breakpoints []base.Addr // sorted
	Stores      bool        // stores consult the filters
	Loads       bool        // and loads
	Listing     Listing
	Auditing    Auditing
}

func (v Variant) within(span base.Span) []base.Addr {
	first, _ := slices.BinarySearch(v.Breakpoints, span.Addr)
	end, _ := slices.BinarySearch(v.Breakpoints, span.End())
	return v.Breakpoints[first:end]
}

func (v Variant) keyed(key moduleKey) moduleKey {
	key.stores, key.loads, key.listing, key.breaks = v.Stores, v.Loads, v.Listing, ""
	key.auditing = v.Auditing
	if inside := v.within(key.span); len(inside) > 0 {
		key.breaks = fmt.Sprint(inside)
	}
	return key
}

// View is the translated code of one process. Only that process's tracer may use it, while the process is stopped.
type View struct {
	cache   *Cache
	space   *space.Space
	source  base.Memory
	variant Variant
	modules []*module
	guesses []guess // the likeliest last

	pointless   bool // the code has no preemption points for now
	outside     bool // its loads are tested
	listStale   bool // the process's module list is out of date
	blank       bool // its lookup tables have yet to be used
	tablesStale bool // its lookup tables may lead to dropped modules

	block    *module // owns the one-off block
	routines *chunk
}

// NewView returns the view of a process whose data range is blank. It listens to the address space for changes.
func (c *Cache) NewView(s *space.Space, source base.Memory) *View {
	v := &View{cache: c, space: s, source: source, blank: true}
	s.OnChange = func(span base.Span) {
		v.drop(func(m *module) bool { return m.span.Overlaps(span) || m.pointers.span.Overlaps(span) })
	}
	return v
}

// Close gives up the view's modules, once its process can run no more.
func (v *View) Close() {
	v.drop(func(*module) bool { return true })
	if v.block != nil {
		v.cache.free(v.block.chunks...)
	}
	if v.routines != nil {
		v.cache.free(v.routines)
	}
	v.block, v.routines = nil, nil
}

func (v *View) drop(doomed func(*module) bool) {
	v.modules = slices.DeleteFunc(v.modules, func(m *module) bool {
		if !doomed(m) {
			return false
		}
		v.cache.release(m)
		v.ForgetGuesses()
		v.listStale, v.tablesStale = true, true
		return true
	})
}

// SetVariant changes the instrumentation of the code that runs from now on.
func (v *View) SetVariant(variant Variant) {
	v.variant = variant
	v.drop(func(m *module) bool { return variant.keyed(m.moduleKey) != m.moduleKey })
}

// moduleAt returns the module for an address, or nil if that is not executable.
func (v *View) moduleAt(pc base.Addr) (*module, error) {
	for _, m := range v.modules {
		if m.span.Contains(pc) {
			v.grow(m)
			return m, nil
		}
	}
	code, ok := v.unclaimed(pc)
	if !ok {
		return nil, nil
	}
	for _, m := range v.modules {
		if m.span.End() == code.Addr && v.grow(m) {
			return m, nil
		}
	}
	key, preemptible := v.keyOf(code)
	m := v.cache.acquire(key, v.variant)
	v.modules, v.listStale = append(v.modules, m), true
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.index.header == 0 {
		m.preemptible = preemptible
		return m, m.open()
	}
	return m, nil
}

// unclaimed returns the code around an address that could be one module, and that no module has yet.
func (v *View) unclaimed(pc base.Addr) (space.Region, bool) {
	region, ok := v.space.Find(pc)
	if !ok || !region.Executable() {
		return region, false
	}
	span := region.Intersect(base.Span{Addr: pc &^ (maxModule - 1), Len: maxModule})
	for _, m := range v.modules { // the region may have grown around them
		if m.span.Overlaps(span) && m.span.Addr < pc {
			span = base.Between(m.span.End(), span.End())
		} else if m.span.Overlaps(span) {
			span = base.Between(span.Addr, m.span.Addr)
		}
	}
	return region.Slice(span), span.Len > 0
}

func (v *View) keyOf(code space.Region) (key moduleKey, preemptible []base.Span) {
	key = moduleKey{span: code.Span, guarded: code.Writable() || code.Shared(), outside: v.outside}
	key.aliased = key.guarded && (code.Shared() || code.Object != 0)
	if code.Pristine {
		key.blob, key.blobOffset = code.Blob, code.BlobOffset
		if !v.cache.options.Reference {
			key.pointers = v.readPointers(code)
		}
	}
	preemptible, key.points = v.preemptible(code)
	return v.variant.keyed(key), preemptible
}

// grow lets a module of generated code take in more of the same that has been mapped after it, and reports whether it has.
// A JIT commits its memory in small pieces, and transfers between modules are slow.
func (v *View) grow(m *module) bool {
	if !m.guarded || m.span.End()%maxModule == 0 {
		return false
	}
	more, ok := v.unclaimed(m.span.End())
	if !ok {
		return false
	}
	key, _ := v.keyOf(more)
	if key.span = m.span; key != m.moduleKey {
		return false
	}
	m.span.Len += more.Len
	v.listStale = true
	return true
}

// Entry returns where to run the program from pc. It reports false if pc is not executable.
func (v *View) Entry(pc base.Addr) (CacheAddr, bool, error) {
	if len(v.modules) >= layout.MaxModules {
		v.drop(func(*module) bool { return true })
	}
	m, err := v.moduleAt(pc)
	if m == nil || err != nil {
		return 0, false, err
	}
	to, err := v.entry(m, pc, jumpedTo)
	return to.addr(), true, err
}

// Resolve deals with an Unlinked, Missed or Outdated exit, and returns where to go on with the registers as they are.
// If it reports false, the registers are the program's before the address that it returns.
func (v *View) Resolve(e Exit, targetWord uint64) (CacheAddr, base.Addr, bool, error) {
	if e.Kind == Missed {
		e.PC = base.Addr(targetWord)
	}
	m, err := v.moduleAt(e.PC)
	if m == nil || err != nil || e.Kind == Missed && len(v.modules) > layout.MaxModules {
		return 0, e.PC, false, err
	}
	switch {
	case e.Kind == Missed:
		_, err := v.entry(m, e.PC, e.entry)
		return e.site.addr(), 0, true, err
	case e.Kind == Unlinked:
		to, err := v.entry(m, e.PC, e.entry)
		return to.addr(), 0, true, err
	case m.wornOut():
		v.drop(func(o *module) bool { return o == m })
		return 0, e.PC, false, nil
	}
	to, err := m.replace(e.PC, e.site, v.source)
	return to.addr(), 0, true, err
}

// ModuleList returns what must be written at layout.Modules before the process runs again, or nil.
func (v *View) ModuleList() []byte {
	if !v.listStale {
		return nil
	}
	v.listStale = false
	var list []byte
	for _, m := range v.modules {
		list = le.AppendUint64(le.AppendUint64(list, uint64(m.span.Addr)), m.span.Len)
		list = le.AppendUint64(list, uint64(m.index.header.addr()))
		list = le.AppendUint64(le.AppendUint64(list, uint64(m.span.Addr)), uint64(max(m.span.End(), m.pointers.span.End())))
	}
	return append(list, make([]byte, layout.ModuleSize)...)
}

// Reset returns the routine that must empty the lookup tables before an Entry runs, if one must.
// It goes on at the context's Next word.
func (v *View) Reset() (CacheAddr, bool) {
	routine, due := v.cache.routines.reset, v.blank || v.tablesStale
	if v.blank {
		routine = v.cache.routines.ready
	}
	v.blank, v.tablesStale = false, false
	return CacheAddr(routine), due
}

// SetRoutines replaces the view's own machine code with what emit makes. emit may be called twice.
func (v *View) SetRoutines(emit func(*asm.Asm)) (err error) {
	for a := (asm.Asm{}); ; {
		if v.routines != nil {
			a = asm.Asm{Origin: uint64(v.routines.start.addr())}
			emit(&a)
			if len(a.Buf) <= v.routines.room() {
				copy(v.cache.bytes[v.routines.start:], a.Buf)
				return nil
			}
			v.cache.free(v.routines)
			v.routines = nil
		}
		if v.routines, err = v.cache.allocate(max(len(a.Buf), granule), nil); err != nil {
			return err
		}
	}
}
