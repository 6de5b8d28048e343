package heap

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"sync"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/symbols/spelling"
)

// Kind is a kind of mistake.
type Kind string

// The kinds.
const (
	Overflow     Kind = "overflow"
	UseAfterFree Kind = "use-after-free"
	DoubleFree   Kind = "double-free"
	InvalidFree  Kind = "invalid-free"
	Leak         Kind = "leak"
)

// Access says how an overflow or a use after free touched memory.
type Access string

// The accesses. Of a fault only the address is known.
const (
	Read  Access = "read"
	Write Access = "write"
	Fault Access = "fault"
)

// mistake is the first time that an instruction has made one of a kind, and how often it has.
type mistake struct {
	Kind   Kind
	Access Access
	Span   engine.Span // what was touched or leaked; for a free it has no length
	Count  uint64
	Bytes  uint64 // the sum of all the spans
	at     engine.Position
	block  *Block // as it was then, or nil
}

type mistakeKey struct {
	program     string
	kind        Kind
	instruction engine.Addr
}

// merge adds a mistake to those under some key, of which the earliest is kept.
func merge[K comparable](all map[K]*mistake, key K, m *mistake) {
	if old := all[key]; old != nil {
		count, bytes := old.Count+m.Count, old.Bytes+m.Bytes
		if before(old.at, m.at) {
			m = old
		}
		m.Count, m.Bytes = count, bytes
	}
	all[key] = m
}

// report gathers what the checkers of all images find.
type report struct {
	heap  *Heap
	leaks bool

	mu       sync.Mutex
	found    map[mistakeKey]*mistake
	warnings map[string]bool
}

func (r *report) add(c *checker, view engine.View) {
	warning := ""
	switch {
	case c.code.has(func(m maker) bool { return m == sanitizer }):
		warning = "has a sanitizer's allocator, so its heap was not checked"
	case r.heap.programs.Of(view.Mappings()).IsGo():
		warning = "is a Go program: ttd knows no allocator of Go's, and checks only what C's gives out"
	case !c.code.has(func(m maker) bool { return m != noAllocator }):
		warning = "has no allocator that ttd knows, or no symbols for it, so its heap was not checked"
	case c.unfollowed:
		warning, c.found = "has an allocator that gives out blocks in ways which ttd does not know, so its heap was not checked", nil
	case c.code.hasOther() && len(c.found) > 0:
		warning = "has an allocator that ttd knows only by the usual names; a block that it gives out otherwise shows as a finding"
	case c.image.Resumed:
		warning = "was running when the recording began, and its earlier blocks were not checked"
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for key, m := range c.found {
		merge(r.found, key, m)
	}
	if warning != "" {
		r.warnings[spelling.Escape(path.Base(c.image.Program))+" "+warning] = true
	}
}

// Check is the outcome of checking every process.
type Check struct {
	Warnings []string // what could not be checked
	mistakes []*mistake
}

// IsClean reports whether there is sure to be no finding.
func (c *Check) IsClean() bool { return len(c.mistakes) == 0 }

// Check replays every image, and finds misuse of the heap. If the recording is cut short, it returns both what it has
// found and engine.ErrCutShort.
func (h *Heap) Check(ctx context.Context, leaks bool) (*Check, error) {
	r := &report{heap: h, leaks: leaks, found: map[mistakeKey]*mistake{}, warnings: map[string]bool{}}
	err := h.audit(ctx, engine.Audit{Accesses: true, Begin: func(id engine.ImageID) engine.AuditReader { return r.newChecker(id, newBlocks()) }})
	if err != nil && !errors.Is(err, engine.ErrCutShort) {
		return nil, err
	}
	return &Check{slices.Sorted(maps.Keys(r.warnings)), slices.Collect(maps.Values(r.found))}, err
}

// Finding is the first time that a place in the program's own code has made a mistake of one kind.
type Finding struct {
	inspect.Site // for a leak, that of the allocation
	Kind         Kind
	Access       Access      // of an overflow or a use after free
	Span         engine.Span // what was touched or leaked; for a free it has no length
	Count        uint64
	Bytes        uint64 // the sum of all the spans
	Block        *Life  // as it was then; nil for an invalid free of what is not in one
}

// Findings finds the sites of a check's mistakes, in order of time. The replayer is used as by Describe.
func (h *Heap) Findings(ctx context.Context, replayer *engine.Replayer, check *Check) (findings []Finding, err error) {
	all := sites{}
	for _, m := range check.mistakes {
		all[m.at] = inspect.Site{}
		if m.block != nil {
			all.want(m.block)
		}
	}
	excused := map[engine.Position]bool{}
	if err := h.visit(ctx, replayer, all, func(m inspect.Moment) { excused[m.Position()] = h.servesAllocator(m) }); err != nil {
		return nil, err
	}
	// One call of a library function may make its mistake with several instructions.
	byCall := map[mistakeKey]*mistake{}
	for _, m := range check.mistakes {
		if m.Access != "" && excused[m.at] {
			continue
		}
		merge(byCall, mistakeKey{h.recording.Image(m.at.Image).Program, m.Kind, engine.Addr(all[m.at].Own.PC)}, new(*m))
	}
	for _, m := range slices.SortedFunc(maps.Values(byCall), inOrder) {
		f := Finding{Site: all[m.at], Kind: m.Kind, Access: m.Access, Span: m.Span, Count: m.Count, Bytes: m.Bytes}
		if m.block != nil {
			f.Block = new(all.life(m.block))
		}
		findings = append(findings, f)
	}
	return findings, nil
}

// inOrder puts leaks last, as they are known only at the end.
func inOrder(a, b *mistake) int {
	rank := map[Kind]int{Leak: 1}
	return cmp.Or(cmp.Compare(rank[a.Kind], rank[b.Kind]), cmp.Compare(a.at.Event, b.at.Event), a.at.Compare(b.at), cmp.Compare(a.Kind, b.Kind))
}

// Summary says what happened, without the sites: "write of 4 bytes just past the end of a 40-byte block".
func (f *Finding) Summary() string {
	switch {
	case f.Kind == Leak && f.Count > 1:
		return fmt.Sprintf("%d blocks, of %s in all, that nothing points to at the exit", f.Count, bytesText(f.Bytes))
	case f.Kind == Leak:
		return fmt.Sprintf("%s that nothing points to at the exit", ABlock(f.Span.Len))
	case f.Kind == DoubleFree:
		return fmt.Sprintf("free of %s that is already freed", ABlock(f.Block.Size))
	case f.Block == nil:
		return fmt.Sprintf("free of %#x, which is in no heap block", f.Span.Addr)
	}
	what := map[Access]string{"": "free", Fault: "fault"}[f.Access]
	if what == "" {
		what = fmt.Sprintf("%s of %s", f.Access, bytesText(f.Span.Len))
	}
	block := ABlock(f.Block.Size)
	if f.Block.Freed != nil {
		block = fmt.Sprintf("a freed %d-byte block", f.Block.Size)
	}
	switch offset := int64(f.Span.Addr - f.Block.Addr); {
	case offset < 0:
		return fmt.Sprintf("%s, %s before %s", what, bytesText(uint64(-offset)), block)
	case uint64(offset) == f.Block.Size:
		return fmt.Sprintf("%s just past the end of %s", what, block)
	default:
		return fmt.Sprintf("%s at offset %d of %s", what, offset, block)
	}
}

// ABlock gives "a 24-byte block", with the article that its number takes.
func ABlock(bytes uint64) string {
	size := strconv.FormatUint(bytes, 10)
	if size[0] == '8' || len(size)%3 == 2 && (size[:2] == "11" || size[:2] == "18") {
		return "an " + size + "-byte block"
	}
	return "a " + size + "-byte block"
}

func bytesText(n uint64) string {
	if n == 1 {
		return "1 byte"
	}
	return fmt.Sprintf("%d bytes", n)
}
