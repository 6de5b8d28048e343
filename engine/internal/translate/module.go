package translate

import (
	"os"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/trace"
)

// maxModule bounds a module's span, so that an address in it fits an index key.
const maxModule = 1 << 29

// moduleKey is all that a module's translation depends on.
type moduleKey struct {
	span       base.Span
	blob       trace.BlobID // zero unless the bytes are known to be those of this file
	blobOffset uint64
	pointers   pointers
	guarded    bool // the bytes can change unnoticed, so the code compares them as it runs
	aliased    bool // guarded, and even by a store to another address
	stores     bool
	loads      bool
	listing    Listing
	auditing   Auditing
	outside    bool // loads are tested
	breaks     string
	points     uint64 // a hash of the preemptible spans, or zero
}

func (k moduleKey) shareable() bool { return k.blob != trace.BlobID{} }

// probed reports whether any instruction may have a probe's code before it.
func (k moduleKey) probed() bool {
	return k.stores || k.loads || k.outside || k.auditing != NoAudit || k.breaks != ""
}

// module is the translation of one executable range.
type module struct {
	moduleKey
	cache       *Cache
	breakpoints []base.Addr
	preemptible []base.Span
	users       int // guarded by the cache's lock

	mu           sync.Mutex
	index        index
	waiting      map[uint32][]offset // the ends of unlinked transfers, by their target's key
	chunks       []*chunk
	hot, cold    *chunk
	size         int
	home         int                  // the granule from which to look for room
	content      *os.File             // its blob, if it is translated from that
	steps, fresh int                  // instructions translated: in all, and in this run
	firstHead    map[base.Addr]offset // of guarded code that has been replaced
	replaced     int
}

// open readies a new module.
func (m *module) open() error {
	c := m.cache
	if c.disk.accepts(m) {
		// Saved modules cannot move, so they are spread out. The bottom is left to the others, and the top to grow into.
		m.home = granuleCount/8 + int(xxh3.HashString(c.disk.path(m))%(granuleCount*3/4))
		if c.options.Content != nil {
			m.content, _ = c.options.Content(m.blob) // without it the module is not saved
		}
		if c.disk.load(m) {
			return nil
		}
	}
	return m.openIndex()
}

// ReadMemory reads the module's code from its blob.
func (m *module) ReadMemory(addr base.Addr, p []byte) (int, error) {
	return m.content.ReadAt(p, int64(m.blobOffset+uint64(addr-m.span.Addr)))
}

func (m *module) newChunk(size int) (*chunk, error) {
	ch, err := m.cache.allocate(size, m)
	if err != nil {
		return nil, err
	}
	for _, page := range hugePagesOf([]*chunk{{start: ch.start, next: ch.end}}) {
		m.cache.makeHuge(page)
	}
	m.chunks = append(m.chunks, ch)
	m.size += int(ch.end - ch.start)
	return ch, nil
}

// renewChunk replaces the hot or the cold chunk, unless it has more than need bytes left.
func (m *module) renewChunk(ch **chunk, need, size int) error {
	if need < (*ch).room() {
		return nil
	}
	fresh, err := m.newChunk(max(size, 2*need))
	if err == nil {
		*ch = fresh
	}
	return err
}

// link points the transfer that ends at an offset at a translation.
func (c *Cache) link(end, to offset) { le.PutUint32(c.bytes[end-4:], uint32(to-end)) }

// replace translates guarded code anew after the guard at head found other bytes.
// Only the module's one process can be in it, and that is stopped.
func (m *module) replace(pc base.Addr, head offset, source base.Memory) (to offset, err error) {
	to = m.find(pc, jumpedTo)
	if to == 0 || to == head {
		t := newTranslator(m, source)
		defer t.recycle()
		t.renew = true
		if to, err = t.translate(pc, jumpedTo); err != nil {
			return 0, err
		}
	}
	if m.firstHead == nil {
		m.firstHead = map[base.Addr]offset{}
	}
	if m.firstHead[pc] == 0 {
		m.firstHead[pc] = head
	}
	// Most links lead to the first version. Redirecting it too keeps them from walking through every later one.
	for _, old := range []offset{head, m.firstHead[pc]} {
		m.cache.bytes[old] = 0xe9
		m.cache.link(old+5, to)
	}
	m.replaced++
	return to, nil
}

// wornOut reports whether so much of the module is dead code that it is better dropped.
func (m *module) wornOut() bool {
	return m.replaced > 0 && m.size > layout.CodeSize/4 || m.replaced > 5000+int(m.index.count)/8
}
