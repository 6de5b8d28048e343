// Package shadow keeps a copy of shared memory as its users were last told of it, and the sets of words in which
// they differ from it.
//
// The copy is filled as words are written, so it is never larger than the pages that were.
package shadow

import (
	"encoding/binary"

	"github.com/ttd/ttd/engine/internal/base"
)

// Copy is the copy of one file or piece of shared memory, whose addresses are offsets. The zero value is empty.
type Copy struct{ pages map[base.Addr]*page }

type page struct {
	known Words
	data  *[base.PageSize]byte
}

// Update copies some words of the page at an offset, and returns those that differed or were not known.
// data has the extent of the words.
func (c *Copy) Update(offset base.Addr, words *Words, data []byte) (changed Words) {
	p := c.pages[offset]
	if p == nil {
		if c.pages == nil {
			c.pages = map[base.Addr]*page{}
		}
		p = &page{data: new([base.PageSize]byte)}
		c.pages[offset] = p
	}
	for i := range words {
		changed[i] = words[i] &^ p.known[i]
		p.known[i] |= words[i]
	}
	extent := words.Extent()
	if string(data) == string(p.data[extent.Addr:extent.End()]) {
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

// Forget makes the words that a span touches unknown.
func (c *Copy) Forget(span base.Span) {
	if span.Len/base.PageSize <= uint64(len(c.pages)) {
		c.forgetEach(span)
		return
	}
	for offset := range c.pages {
		c.forgetEach(span.Intersect(base.Span{Addr: offset, Len: base.PageSize}))
	}
}

func (c *Copy) forgetEach(span base.Span) {
	for piece := range pieces(span) {
		if p := c.pages[piece.Addr.PageDown()]; p != nil {
			for i, group := range wordsIn(piece) {
				p.known[i] &^= group
			}
		}
	}
}
