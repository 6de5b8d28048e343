// Package shadow keeps a copy of shared memory, in order to tell each of its users what the others have changed.
//
// The copy is filled as words are written, so it is never larger than the pages that were.
package shadow

import (
	"encoding/binary"
	"slices"

	"github.com/ttd/ttd/engine/internal/base"
)

// Copy is the copy of one file or piece of shared memory, whose addresses are offsets. The zero value is empty.
type Copy struct {
	pages map[base.Addr]*page
	users []*User // by slot; nil where one has left
	count int
}

type page struct {
	offset base.Addr
	data   *[base.PageSize]byte
	known  Words
	owed   []Words // to the user in each slot
}

// User is one address space that maps the memory.
type User struct {
	copy   *Copy
	slot   int
	pages  []*page     // those with words that it is owed
	spans  []base.Span // what has changed in a way that the copy has not followed
	behind func()
}

// Join adds a user, who is up to date. behind is called whenever it ceases to be.
func (c *Copy) Join(behind func()) *User {
	u := &User{copy: c, slot: slices.Index(c.users, nil), behind: behind}
	if u.slot < 0 {
		u.slot, c.users = len(c.users), append(c.users, nil)
	}
	c.users[u.slot] = u
	c.count++
	return u
}

// Leave removes a user. With one left there is nobody to tell, so the copy is dropped.
func (u *User) Leave() {
	c := u.copy
	u.CatchUp()
	c.users[u.slot] = nil
	c.count--
	if c.count < 2 {
		c.pages = nil
	}
}

// Update takes in some words of the page at an offset, which the user may have written. Those that differ, or were not
// known, are owed to the others. data has the extent of the words.
func (u *User) Update(offset base.Addr, words *Words, data []byte) {
	c := u.copy
	if c.count < 2 {
		return
	}
	p := c.page(offset)
	changed := p.update(words, data)
	if changed.empty() {
		return
	}
	p.owed = append(p.owed, make([]Words, len(c.users)-len(p.owed))...)
	for slot, other := range c.users {
		if other == nil || other == u {
			continue
		}
		if p.owed[slot].empty() {
			other.fallBehind()
			other.pages = append(other.pages, p)
		}
		p.owed[slot].add(&changed)
	}
}

func (c *Copy) page(offset base.Addr) *page {
	p := c.pages[offset]
	if p == nil {
		if c.pages == nil {
			c.pages = map[base.Addr]*page{}
		}
		p = &page{offset: offset, data: new([base.PageSize]byte)}
		c.pages[offset] = p
	}
	return p
}

func (p *page) update(words *Words, data []byte) (changed Words) {
	for i := range words {
		changed[i] = words[i] &^ p.known[i]
	}
	p.known.add(words)
	extent := words.Extent()
	if *words == WholePage && string(data) == string(p.data[:]) {
		return changed
	}
	for at := range words.all() {
		if now := binary.NativeEndian.Uint64(data[at-extent.Addr:]); now != binary.NativeEndian.Uint64(p.data[at:]) {
			binary.NativeEndian.PutUint64(p.data[at:], now)
			changed[at/groupSize] |= 1 << (at / wordSize % groupWords)
		}
	}
	return changed
}

// Overwritten notes a change whose bytes the users are to read for themselves: all but the writer, which may be nil.
func (c *Copy) Overwritten(span base.Span, writer *User) {
	if span.Len == 0 {
		return
	}
	span = base.Between(span.Addr&^(wordSize-1), (span.End()+wordSize-1)&^(wordSize-1)) // the rest of a word may be owed
	if span.Len/base.PageSize <= uint64(len(c.pages)) {
		c.forget(span)
	} else {
		for offset := range c.pages {
			c.forget(span.Intersect(base.Span{Addr: offset, Len: base.PageSize}))
		}
	}
	for _, u := range c.users {
		if u != nil && u != writer {
			u.Expect(span)
		}
	}
}

func (c *Copy) forget(span base.Span) {
	for piece := range pieces(span) {
		if p := c.pages[piece.Addr.PageDown()]; p != nil {
			var gone Words
			gone.addSpan(piece)
			for i := range gone {
				p.known[i] &^= gone[i]
			}
		}
	}
}

// Expect makes the user read a span for itself.
func (u *User) Expect(span base.Span) {
	if span.Len == 0 {
		return
	}
	u.fallBehind()
	if len(u.spans) == cap(u.spans) { // a user that sleeps for long needs no more room than the spans that differ
		u.spans = base.Union(u.spans)
		u.spans = slices.Grow(u.spans, len(u.spans))
	}
	u.spans = append(u.spans, span)
}

func (u *User) fallBehind() {
	if len(u.pages)+len(u.spans) == 0 {
		u.behind()
	}
}

// Changes calls visit with each run of words that the user is owed, and its bytes. The spans of Stale come on top.
func (u *User) Changes(visit func(offset base.Addr, data []byte)) {
	for _, p := range u.pages {
		owed := p.owed[u.slot]
		for i := range owed {
			owed[i] &= p.known[i]
		}
		for run := range owed.runs() {
			visit(p.offset+run.Addr, p.data[run.Addr:run.End()])
		}
	}
}

// Stale returns the spans that the user must read for itself.
func (u *User) Stale() []base.Span {
	u.spans = base.Union(u.spans)
	return u.spans
}

// CatchUp notes that the user has had its Changes, and read what is Stale.
func (u *User) CatchUp() {
	for _, p := range u.pages {
		p.owed[u.slot] = Words{}
	}
	clear(u.pages)
	u.pages, u.spans = u.pages[:0], u.spans[:0]
}
