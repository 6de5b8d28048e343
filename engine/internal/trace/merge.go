package trace

import (
	"cmp"
	"container/heap"
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/ttd/ttd/engine/internal/base"
)

// Item is a record with the image that it belongs to.
type Item struct {
	Image  *Image
	Record Record
}

// direction is a mask that makes keys of event numbers, such that a walk in that direction meets rising keys.
type direction base.EventNumber

const (
	forward  direction = 0
	backward direction = math.MaxUint64
)

func (d direction) key(n base.EventNumber) uint64 { return uint64(n) ^ uint64(d) }

// enters and leaves return the keys of the first and last record that a walk meets in a frame.
func (d direction) enters(f *frame) uint64 { return min(d.key(f.first), d.key(f.last)) }
func (d direction) leaves(f *frame) uint64 { return max(d.key(f.first), d.key(f.last)) }

func (r *Reader) allFrames(d direction) []*frame {
	var frames []*frame
	for i := range r.catalog.images {
		frames = append(frames, r.catalog.images[i].frames...)
	}
	slices.SortFunc(frames, func(a, b *frame) int { return cmp.Compare(d.enters(a), d.enters(b)) })
	return frames
}

// Records yields an image's records from a number on, that one included, upwards or in reverse.
// Image 0 stands for all images, merged by number. An error ends the sequence.
func (r *Reader) Records(image base.ImageID, from base.EventNumber, reverse bool) iter.Seq2[Item, error] {
	return func(yield func(Item, error) bool) {
		m := merge{r: r, from: from}
		if reverse {
			m.direction = backward
		}
		switch found := r.catalog.byID[image]; {
		case image == 0 && reverse:
			m.waiting = r.backward()
		case image == 0:
			m.waiting = r.forward()
		case found == nil:
			yield(Item{}, fmt.Errorf("the recording has no image %d", image))
			return
		case reverse:
			m.waiting = slices.Clone(found.frames[:min(found.search(from)+1, len(found.frames))])
			slices.Reverse(m.waiting)
		default:
			m.waiting = found.frames[found.search(from):]
		}
		m.run(yield)
	}
}

// Outputs yields the events that have Output chunks, by number, as far as none is missing. It decodes no frame that has none.
func (r *Reader) Outputs() iter.Seq2[Item, error] {
	return func(yield func(Item, error) bool) {
		m := merge{r: r}
		for _, f := range r.forward() {
			if hasOutputs(f) {
				m.waiting = append(m.waiting, f)
			}
		}
		m.run(func(item Item, err error) bool {
			if err != nil {
				return yield(Item{}, err)
			}
			n := item.Record.Event()
			return n < r.Horizon() && (!item.Record.hasOutput() || n < r.catalog.floor || yield(item, nil))
		})
	}
}

// merge walks frames in event order. It decodes a frame on reaching its first record and drops it after its last,
// so it holds only those that span the current number. The recorder had all of those in memory too.
type merge struct {
	direction
	r       *Reader
	from    base.EventNumber
	waiting []*frame
	open    walkers
	held    int
}

// walker is a place in an open frame.
type walker struct {
	*decoded
	image    *Image
	at, step int
	key      uint64
}

func (m *merge) run(yield func(Item, error) bool) {
	for {
		for len(m.waiting) > 0 && (len(m.open) == 0 || m.enters(m.waiting[0]) < m.open[0].key) {
			if err := m.openNext(); err != nil {
				yield(Item{}, err)
				return
			}
		}
		if len(m.open) == 0 {
			return
		}
		w := m.open[0]
		if !yield(Item{w.image, w.record(w.at)}, nil) {
			return
		}
		if w.at += w.step; w.at < 0 || w.at == len(w.offsets) {
			m.held -= len(w.data)
			heap.Pop(&m.open)
			continue
		}
		w.key = m.key(w.record(w.at).Event())
		if len(m.open) > 1 {
			heap.Fix(&m.open, 0)
		}
	}
}

func (m *merge) openNext() error {
	f := m.waiting[0]
	m.waiting = m.waiting[1:]
	if m.leaves(f) < m.key(m.from) {
		return nil
	}
	if m.held += int(f.size); m.held > maxOverlap {
		return damaged(m.r.path(indexFile), "more than %d bytes of frames overlap at event %d", maxOverlap, f.first)
	}
	if len(m.waiting) > 0 && m.enters(f) >= m.key(m.from) { // a walk that starts inside a frame is often short
		m.r.readAhead(m.waiting[0])
	}
	d, err := m.r.frame(f)
	if err != nil {
		return err
	}
	w := &walker{decoded: d, image: m.r.catalog.byID[f.image], at: d.search(m.from), step: 1}
	if m.direction == backward {
		w.step = -1
		if w.at == len(d.offsets) || d.record(w.at).Event() > m.from {
			w.at--
		}
	}
	w.key = m.key(d.record(w.at).Event())
	heap.Push(&m.open, w)
	return nil
}

// walkers is a heap with the lowest key on top.
type walkers []*walker

func (h walkers) Len() int           { return len(h) }
func (h walkers) Less(i, j int) bool { return h[i].key < h[j].key }
func (h walkers) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *walkers) Push(w any)        { *h = append(*h, w.(*walker)) }
func (h *walkers) Pop() any {
	*h = slices.Delete(*h, len(*h)-1, len(*h))
	return nil
}
