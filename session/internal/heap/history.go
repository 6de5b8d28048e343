package heap

import (
	"slices"
	"sort"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/inspect"
)

const (
	// maxLives bounds a history of a whole image, to about 200 MB. Past it, each question takes a replay.
	maxLives = 1 << 20
	// Reach is how far from an address the nearest block is looked for.
	Reach = 4096
)

// question is an address, and the moment around which its lives matter most.
type question struct {
	at   engine.Position
	addr engine.Addr
}

// history is the lives of an image's blocks, and of those that it inherited. Once read, it does not change.
type history struct {
	ledger
	heap     *Heap
	only     *question // if set, just what that needs is kept
	lives    uint64    // how many there are; with a question, how many hold its address
	later    int       // of the latter, how many begin after its moment
	overflow func()    // is called if there are too many
}

func (h *history) Hooks(mappings []engine.Mapping) []engine.Hook {
	return h.heap.codeOf(mappings).historyHooks()
}

func (h *history) Fork(engine.ImageID) engine.AuditReader { return h } // the parent goes no further
func (h *history) End(engine.View)                        {}

func (h *history) Read(n *engine.Note) {
	switch {
	case n.Kind == engine.NoteFreed:
		h.free(n)
	case n.Kind != engine.NoteAllocated || !h.allocated(n):
	case h.only != nil:
		h.addIfAsked(blockOf(n))
	case h.lives == maxLives:
		h.overflow()
	default:
		h.lives++
		h.add(blockOf(n))
	}
}

func (h *history) add(b Block) *slot {
	s := h.slotFor(b.Addr, b.Size)
	if s.Addr != 0 {
		s.earlier = append(s.earlier, s.Block)
	}
	s.Block = b
	return s
}

func (h *history) addIfAsked(b Block) {
	holds, late := b.Holds(h.only.addr), before(h.only.at, b.Allocated)
	if holds {
		h.lives++
	}
	if late && holds {
		h.later++
	}
	if b.Distance(h.only.addr) > Reach || late && (!holds || h.later > inspect.MaxListed) {
		return
	}
	if s := h.add(b); !late && len(s.earlier) > 2*inspect.MaxListed || !holds && len(s.earlier) > 0 {
		s.trim(h.only.addr)
	}
}

// trim keeps, of the earlier lives, only the latest of those that hold an address.
func (s *slot) trim(addr engine.Addr) {
	if last := len(s.earlier) - 1; !s.earlier[last].Holds(addr) {
		s.earlier = s.earlier[:last]
	}
	if len(s.earlier) > 2*inspect.MaxListed {
		s.earlier = slices.Delete(s.earlier, 0, inspect.MaxListed)
	}
}

// at returns the latest of the slot's blocks to have been allocated by a moment, or nil.
func (s *slot) at(moment engine.Position) *Block {
	if !before(moment, s.Allocated) {
		return &s.Block
	}
	n := sort.Search(len(s.earlier), func(i int) bool { return before(moment, s.earlier[i].Allocated) })
	if n == 0 {
		return nil
	}
	return &s.earlier[n-1]
}

func (h *history) livesOf(q question) Lives {
	var all []Block
	for s := range h.around(engine.Span{Addr: q.addr}) {
		if s.Addr > q.addr {
			continue
		}
		for _, lives := range [][]Block{s.earlier, {s.Block}} {
			for i := range lives {
				if lives[i].Holds(q.addr) {
					all = append(all, lives[i])
				}
			}
		}
	}
	sort.Slice(all, func(i, j int) bool { return before(all[i].Allocated, all[j].Allocated) })
	count := uint64(len(all))
	if h.only != nil {
		count = h.lives
	}
	now := sort.Search(len(all), func(i int) bool { return before(q.at, all[i].Allocated) })
	start := max(min(now-inspect.MaxListed/2, len(all)-inspect.MaxListed), 0)
	return Lives{Count: count, Blocks: slices.Clone(all[start:min(start+inspect.MaxListed, len(all))])}
}

// holding returns the block that is live at an address, else the latest to have been freed there, else nil.
func (h *history) holding(q question) (found *Block) {
	for s := range h.around(engine.Span{Addr: q.addr}) {
		if b := s.at(q.at); b != nil && b.Holds(q.addr) && (found == nil || before(found.Allocated, b.Allocated)) {
			found = b
		}
	}
	return found
}

// liveIn returns the blocks that are live at a moment and touch a span, by address.
func (h *history) liveIn(span engine.Span, at engine.Position) (live []Block) {
	for s := range h.around(span) {
		if b := s.at(at); b != nil && !b.FreedBy(at) && b.Addr < span.End() && max(b.End(), b.Addr+1) > span.Addr {
			live = append(live, *b)
		}
	}
	sort.Slice(live, func(i, j int) bool { return live[i].Addr < live[j].Addr })
	return live
}

func (h *history) nearest(q question) *Block {
	var nearest *Block
	for _, b := range h.liveIn(reach(q.addr, Reach), q.at) {
		if nearest == nil || b.Distance(q.addr) < nearest.Distance(q.addr) {
			nearest = &b
		}
	}
	return likelier(q.addr, nearest, h.holding(q))
}

// likelier chooses between the live block nearest an address and the latest to hold it. Either may be nil.
// The bytes just past a block are its slack and the next one's header, whatever lay there before it was allocated.
func likelier(addr engine.Addr, live, held *Block) *Block {
	const slack = 16
	if held == nil || live != nil && live.Distance(addr) <= slack && before(held.Allocated, live.Allocated) && held.Holds(live.End()-1) {
		return live
	}
	return held
}
