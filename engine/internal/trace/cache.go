package trace

import (
	"container/list"
	"errors"
	"slices"
	"sort"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/ttd/ttd/engine/internal/base"
)

const (
	cacheBudget  = 24 << 20
	slotOverhead = 512
)

// decoded is a frame's records, checked and with absolute numbers. It never changes.
type decoded struct {
	data    []byte
	offsets []uint32
}

func (d *decoded) record(i int) Record { return slices.Clip(First(d.data[d.offsets[i]:])) }

// search returns the index of the first record that is numbered n or later.
func (d *decoded) search(n base.EventNumber) int {
	return sort.Search(len(d.offsets), func(i int) bool { return d.record(i).Event() >= n })
}

var frameDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecoderMaxMemory(maxFrame),
		zstd.WithDecodeAllCapLimit(true))
})

func (r *Reader) decode(f *frame) (*decoded, error) {
	packed, events := make([]byte, f.packedSize), r.parts[f.part]
	if _, err := events.ReadAt(packed, f.offset); err != nil {
		return nil, unreadable(events.Name(), err)
	}
	d, err := f.decode(packed)
	if err != nil {
		return nil, damaged(events.Name(), "in the frame at byte %d (image %d, events %d to %d), %v",
			f.offset, f.image, f.first, f.last, err)
	}
	return d, nil
}

func (f *frame) decode(packed []byte) (*decoded, error) {
	if checksum(packed) != f.checksum {
		return nil, errors.New("the checksum does not match")
	}
	decoder, err := frameDecoder()
	if err != nil {
		return nil, err
	}
	const slack = 16 // lets the decoder copy in whole vectors
	data, err := decoder.DecodeAll(packed, make([]byte, 0, f.size+slack))
	if err != nil {
		return nil, err
	}
	var scan scanner
	offsets, err := scan.fromDeltas(data, make([]uint32, 0, f.records))
	if err != nil {
		return nil, err
	}
	if scan.summary != f.summary {
		return nil, errors.New("the records are not those that the index describes")
	}
	return &decoded{slices.Clip(data), offsets}, nil
}

// frameCache keeps the frames that were used last. Two goroutines that want one frame decode it once.
type frameCache struct {
	mu    sync.Mutex
	slots map[*frame]*list.Element
	order list.List // of *slot, newest first
	size  int
}

type slot struct {
	frame *frame
	get   func() (*decoded, error)
}

func (r *Reader) slot(f *frame) (s *slot, fresh bool) {
	c := &r.cache
	c.mu.Lock()
	defer c.mu.Unlock()
	if e := c.slots[f]; e != nil {
		c.order.MoveToFront(e)
		return e.Value.(*slot), false
	}
	if c.slots == nil {
		c.slots = map[*frame]*list.Element{}
	}
	s = &slot{f, sync.OnceValues(func() (*decoded, error) { return r.decode(f) })}
	c.slots[f] = c.order.PushFront(s)
	// Two always stay, or reading ahead would push out a large frame while it is in use.
	for c.size += int(f.size) + slotOverhead; c.size > cacheBudget && c.order.Len() > 2; {
		old := c.order.Remove(c.order.Back()).(*slot).frame
		delete(c.slots, old)
		c.size -= int(old.size) + slotOverhead
	}
	return s, true
}

func (c *frameCache) clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.slots, c.size = nil, 0
	c.order.Init()
}

func (r *Reader) frame(f *frame) (*decoded, error) {
	s, _ := r.slot(f)
	return s.get()
}

// readAhead decodes a frame in the background, if it is large enough to be worth a goroutine.
func (r *Reader) readAhead(f *frame) {
	if f.size < frameTarget/16 {
		return
	}
	if s, fresh := r.slot(f); fresh {
		go s.get() // whoever needs the frame gets the error
	}
}
