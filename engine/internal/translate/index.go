package translate

import (
	"encoding/binary"

	"github.com/ttd/ttd/engine/internal/base"
)

var le = binary.LittleEndian

// entryKind says in what state a way into translated code expects the machine.
type entryKind uint8

const (
	jumpedTo   entryKind = iota // the program's own
	called                      // the scratch register holds what belongs in the return slot
	calledBack                  // as called, and the call's tick has yet to be counted
	returnedTo                  // a landing; only the translation of a call makes one
)

// index is a module's hash table from program address to translation. It lives in the cache, because the miss
// routine reads it too: a process that shares a module then needs no stop to find what another has translated.
// An entry is a 32-bit key and a 32-bit cache offset.
type index struct {
	header offset // of the word that holds table in its low half and mask in its high half
	table  offset
	mask   uint32
	count  uint32
}

const (
	firstSlots = granule / 8 / 2 // leaves room for the header
	golden     = 0x9e3779b1
)

func (m *module) key(pc base.Addr, kind entryKind) uint32 {
	return uint32(pc-m.span.Addr)*4 + uint32(kind) + 1
}

// home keeps neighbouring addresses in neighbouring slots, so that translating a function touches few cache lines.
func home(key uint32) uint32 { return (key>>10)*golden>>8 + key>>4 }

// slot returns the entry that holds key, or the empty one where it belongs.
func (m *module) slot(key uint32) []byte {
	for i := home(key); ; i++ {
		entry := m.cache.bytes[m.index.table+offset(i&m.index.mask)*8:][:8]
		if k := le.Uint32(entry); k == key || k == 0 {
			return entry
		}
	}
}

// find returns the translation for an address in the module, or zero.
func (m *module) find(pc base.Addr, kind entryKind) offset {
	return offset(le.Uint32(m.slot(m.key(pc, kind))[4:]))
}

// insert makes a translation known, and links the transfers that have been waiting for it.
// reserveIndex must have made space for it.
func (m *module) insert(pc base.Addr, kind entryKind, to offset) {
	key := m.key(pc, kind)
	m.put(key, to)
	if sites, ok := m.waiting[key]; ok {
		for _, end := range sites {
			m.cache.link(end, to)
		}
		delete(m.waiting, key)
	}
}

func (m *module) put(key uint32, to offset) {
	entry := m.slot(key)
	if le.Uint32(entry) == 0 {
		m.index.count++
	}
	le.PutUint64(entry, uint64(to)<<32|uint64(key)) // one store, as other processes may be looking
}

func (m *module) openIndex() error {
	ch, err := m.blankChunk(granule)
	if err != nil {
		return err
	}
	m.waiting = map[uint32][]offset{}
	m.index = index{header: ch.end - 8, table: ch.start, mask: firstSlots - 1}
	m.publishIndex()
	return nil
}

// reserveIndex grows the index until it stays about half empty with n more entries.
func (m *module) reserveIndex(n int) (err error) {
	for err == nil && int(m.index.count)+n-1 > int(m.index.mask/2) {
		err = m.growIndex()
	}
	return err
}

// growIndex leaves the old table in place for any process that is in the middle of it.
func (m *module) growIndex() error {
	old := m.cache.bytes[m.index.table:][:8*(m.index.mask+1)]
	factor := 4
	if len(old) > hugePage { // clearing it, and loading it in later runs, now costs more than moving the entries
		factor = 2
	}
	table, err := m.blankChunk(factor * len(old))
	if err != nil {
		return err
	}
	if ch := m.cache.chunkAt(m.index.table); m.index.header >= ch.end || m.index.header < ch.start {
		ch.next = ch.start // so that it is not saved
	}
	m.index.table = table.start
	m.index.mask, m.index.count = uint32(factor)*(m.index.mask+1)-1, 0
	for ; len(old) > 0; old = old[8:] {
		if key := le.Uint32(old); key != 0 {
			m.put(key, offset(le.Uint32(old[4:])))
		}
	}
	m.publishIndex()
	return nil
}

func (m *module) publishIndex() {
	le.PutUint64(m.cache.bytes[m.index.header:], uint64(m.index.mask)<<32|uint64(m.index.table))
}

func (m *module) blankChunk(size int) (*chunk, error) {
	ch, err := m.newChunk(size)
	if err != nil {
		return nil, err
	}
	clear(m.cache.bytes[ch.start:ch.end])
	ch.next = ch.end
	return ch, nil
}
