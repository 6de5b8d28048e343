package heap

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/symbols"
)

// Life is a block with its moments as sites.
type Life struct {
	Addr      engine.Addr
	Size      uint64
	Allocated inspect.Site
	Freed     *inspect.Site // nil if it never is
}

// Site is inspect.Moment.Site for the running thread, except that an allocator is never the program's own code.
func (h *Heap) Site(m inspect.Moment) inspect.Site {
	k, _ := m.Stack(inspect.Focus{TID: m.View().Current().TID}) // a thread's cannot fail
	site, code, caller := m.SiteOf(k), h.codes.of(k.Program), 0
	k.Find(0, func(f *symbols.Frame) bool {
		if inside := code.inAllocator(engine.Addr(f.PC)); !inside {
			return true
		}
		caller++
		return false
	})
	if own := k.OwnFrame(caller); own >= 0 {
		site.Own = k.Describe(own)
	}
	return site
}

// servesAllocator reports whether an allocator has called the running code, as jemalloc does to lock itself for a fork.
func (h *Heap) servesAllocator(m inspect.Moment) bool {
	k, _ := m.Stack(inspect.Focus{TID: m.View().Current().TID})
	code := h.codes.of(k.Program)
	return k.Find(0, func(f *symbols.Frame) bool { return code.isInternal(engine.Addr(f.PC)) }) >= 0
}

// sites is the sites of some moments.
type sites map[engine.Position]inspect.Site

func (s sites) want(b *Block) {
	s[b.Allocated] = inspect.Site{}
	if b.IsFreed() {
		s[b.Freed] = inspect.Site{}
	}
}

func (s sites) life(b *Block) Life {
	life := Life{Addr: b.Addr, Size: b.Size, Allocated: s[b.Allocated]}
	if b.IsFreed() {
		life.Freed = new(s[b.Freed])
	}
	return life
}

// visit fills in the sites that are wanted, and shows their moments to look.
func (h *Heap) visit(ctx context.Context, replayer *engine.Replayer, wanted sites, look func(inspect.Moment)) error {
	moment := inspect.Moment{Recording: h.recording, Programs: h.programs}
	positions := slices.SortedFunc(maps.Keys(wanted), func(a, b engine.Position) int { return cmp.Or(cmp.Compare(a.Image, b.Image), a.Compare(b)) })
	return replayer.Visit(ctx, positions, func(i int, view engine.View) {
		wanted[positions[i]] = h.Site(moment.In(view))
		look(moment.In(view))
	})
}

// Describe finds the sites of some blocks. The caller must have the sole use of the replayer, whose cursor stays.
func (h *Heap) Describe(ctx context.Context, replayer *engine.Replayer, blocks ...Block) ([]Life, error) {
	all := sites{}
	for i := range blocks {
		all.want(&blocks[i])
	}
	if err := h.visit(ctx, replayer, all, func(inspect.Moment) {}); err != nil {
		return nil, err
	}
	lives := make([]Life, len(blocks))
	for i := range blocks {
		lives[i] = all.life(&blocks[i])
	}
	return lives, nil
}
