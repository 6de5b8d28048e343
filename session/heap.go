package session

import (
	"context"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/api"
	"github.com/ttd/ttd/session/internal/command"
	"github.com/ttd/ttd/session/internal/events"
	"github.com/ttd/ttd/session/internal/heap"
	"github.com/ttd/ttd/session/internal/inspect"
)

// HeapSite is a moment at which something happened to the heap.
type HeapSite struct {
	At  At
	Own Frame // the innermost in the program's own code and outside its allocator, else frame 0
}

func heapSiteOf(s inspect.Site) HeapSite { return HeapSite{At(s.At), Frame(s.Own)} }

// Block is one life of some bytes of the heap.
type Block struct {
	Span      Span
	Allocated HeapSite
	Freed     *HeapSite // nil if it never is
}

func blockOf(l heap.Life) Block {
	b := Block{Span: Span{Addr: l.Addr, Len: l.Size}, Allocated: heapSiteOf(l.Allocated)}
	if l.Freed != nil {
		b.Freed = new(heapSiteOf(*l.Freed))
	}
	return b
}

// Lives is the heap blocks that ever hold one address.
type Lives struct {
	Addr   Addr
	Count  uint64
	Note   string  // why there are none, if that is known
	Blocks []Block // limited and ordered as in a History
}

// Lives finds the blocks that hold an address, which is an expression, at any time in the current image.
func (s *Session) Lives(ctx context.Context, address string) (Lives, error) {
	l, err := s.analyst.Lives(ctx, address)
	return Lives{l.Addr, l.Count, l.Note, convert(l.Lives, blockOf)}, err
}

// PrepareHeap replays an image for BlockAt and BlocksIn, alongside any other call. They know only the latest image to be
// prepared, and nothing of one with over a million allocations.
func (s *Session) PrepareHeap(ctx context.Context, image ImageID) error {
	_, err := events.WhileOpen(ctx, s.recording, func(ctx context.Context) (struct{}, error) { return struct{}{}, s.heap.Prepare(ctx, image) })
	return err
}

// BlockAt returns the live block that holds an address at a moment, else the latest freed one that did.
func (s *Session) BlockAt(at Position, addr Addr) (block Span, freed, ok bool) {
	b, ok := s.heap.Holding(at, addr)
	return Span{Addr: b.Addr, Len: b.Size}, b.FreedBy(at), ok
}

// BlocksIn returns the blocks that touch a span and are live at a moment, by address.
func (s *Session) BlocksIn(at Position, span Span) []Span {
	return convert(s.heap.LiveIn(at, span), func(b heap.Block) Span { return engine.Span{Addr: b.Addr, Len: b.Size} })
}

// CheckOptions say what Check looks for besides overflows, uses after free and bad frees.
type CheckOptions struct{ Leaks bool }

// Check is the misuse of the heap in all processes.
type Check struct {
	Findings  []Finding // in order of time, and then the leaks
	Unchecked []string  // a sentence for each program that was not checked in full
	CutShort  error     // engine.ErrCutShort if the recording is; it has been checked as far as it goes
}

// Finding is the first time that a place in the program's own code has made a mistake of one kind.
type Finding struct {
	HeapSite        // for a leak, that of the allocation
	Kind     string // "overflow", "use-after-free", "double-free", "invalid-free" or "leak"
	Summary  string // "write of 1 byte just past the end of a 10-byte block"
	Span     Span   // what was touched or leaked; for a free it has no length
	Count    uint64
	Block    *Block // as it was then; nil for an invalid free of what is not in one

	found *heap.Finding
}

// JSON returns a finding of Check's as one line, with no line end.
func (f Finding) JSON() []byte { return api.Encode(command.FindingReply(*f.found)) }

// Text returns a finding of Check's for a person: a few lines, each with its line end.
func (f Finding) Text() string { return command.FindingText(*f.found) }

func findingOf(f heap.Finding) Finding {
	out := Finding{heapSiteOf(f.Site), string(f.Kind), f.Summary(), f.Span, f.Count, nil, &f}
	if f.Block != nil {
		out.Block = new(blockOf(*f.Block))
	}
	return out
}

// Check replays every process, and needs the cursor's replay only at the end.
func (s *Session) Check(ctx context.Context, options CheckOptions) (Check, error) {
	c, err := s.analyst.Check(ctx, options.Leaks)
	return Check{convert(c.Findings, findingOf), c.Unchecked, c.CutShort}, err
}
