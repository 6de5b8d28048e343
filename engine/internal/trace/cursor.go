package trace

import (
	"fmt"
	"io"
	"sort"

	"github.com/ttd/ttd/engine/internal/base"
)

// Cursor is a place in one image's stream. It may be copied. Once used, it keeps its frame in memory.
type Cursor struct {
	r      *Reader
	frames []*frame // the current one and those after it
	from   base.EventNumber
	skip   int    // bytes to pass over once the frame is loaded
	rest   []byte // nil until the frame is loaded
	err    error
}

// Cursor returns a cursor at an image's first record that is numbered from or later. It reads nothing yet.
func (r *Reader) Cursor(image base.ImageID, from base.EventNumber) *Cursor {
	found := r.catalog.byID[image]
	if found == nil {
		return &Cursor{err: fmt.Errorf("the recording has no image %d", image)}
	}
	return &Cursor{r: r, frames: found.frames[found.search(from):], from: from}
}

// search returns the index of the first frame that reaches event n.
func (image *Image) search(n base.EventNumber) int {
	return sort.Search(len(image.frames), func(i int) bool { return image.frames[i].last >= n })
}

// Peek returns the record at the cursor, or io.EOF.
func (c *Cursor) Peek() (Record, error) {
	rest, err := c.Rest()
	if err != nil {
		return nil, err
	}
	size := le.Uint32(rest)
	return rest[:size:size], nil
}

// Rest returns the record at the cursor and all that follow it in its frame, or io.EOF. The bytes never change.
func (c *Cursor) Rest() ([]byte, error) {
	for c.rest == nil && c.err == nil {
		c.err = c.load()
	}
	return c.rest, c.err
}

func (c *Cursor) load() error {
	if len(c.frames) == 0 {
		return io.EOF
	}
	if len(c.frames) > 1 {
		c.r.readAhead(c.frames[1])
	}
	d, err := c.r.frame(c.frames[0])
	if err != nil {
		return err
	}
	skip := c.skip
	c.rest, c.skip = d.data[d.offsets[d.search(c.from)]:], 0
	c.Skip(skip)
	return nil
}

// Skip moves over whole records that have the given size in all.
func (c *Cursor) Skip(bytes int) {
	switch {
	case c.rest == nil:
		c.skip += bytes
	case bytes < len(c.rest):
		c.rest = c.rest[bytes:]
	default:
		c.frames, c.skip, c.rest = c.frames[1:], bytes-len(c.rest), nil
	}
}
