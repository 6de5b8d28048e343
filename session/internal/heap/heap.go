// Package heap knows the blocks that a program's allocator gave out, and finds their misuse.
//
// It tells an engine.Audit which functions to follow, by their symbols, and reads its notes. An audit has a replay of its
// own, so nothing here needs the cursor's, except to turn moments into sites. A Heap is safe for concurrent use, and keeps
// the history of the image that was last asked about.
package heap

import (
	"context"
	"errors"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/events"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/symbols"
)

// Heap answers for all images of a recording. Its calls with a context must be made while the recording is open.
type Heap struct {
	recording *events.Recording
	programs  *inspect.Programs
	codes     codes

	replaying *semaphore.Weighted // held while a history is read
	whole     atomic.Pointer[imageHistory]
	answered  *history // of the latest question, where there are too many lives to keep
	running   atomic.Pointer[pass]
}

// imageHistory has no history if there are too many lives.
type imageHistory struct {
	image engine.ImageID
	*history
}

// pass is how far an audit has got, in ticks.
type pass struct {
	done  atomic.Uint64
	total uint64
}

// New returns the heap of a recording. It replays nothing.
func New(recording *events.Recording, programs *inspect.Programs) *Heap {
	return &Heap{recording: recording, programs: programs, replaying: semaphore.NewWeighted(1)}
}

// Lives is the blocks that ever hold an address.
type Lives struct {
	Count  uint64
	Blocks []Block // the inspect.MaxListed nearest the moment, oldest first
}

// Lives lists the blocks that hold an address at any time in a moment's image, or before it was forked.
func (h *Heap) Lives(ctx context.Context, at engine.Position, addr engine.Addr) (Lives, error) {
	known, err := h.historyFor(ctx, question{at, addr})
	if err != nil {
		return Lives{}, err
	}
	return known.livesOf(question{at, addr}), nil
}

// Nearest returns the block that an access to an address at a moment is about: the live one that holds it, else the
// latest freed one that did, else the nearest live one within Reach, else nil. A live block that ends just short of the
// address is preferred to a freed one that it has replaced.
func (h *Heap) Nearest(ctx context.Context, at engine.Position, addr engine.Addr) (*Block, error) {
	known, err := h.historyFor(ctx, question{at, addr})
	if err != nil {
		return nil, err
	}
	if b := known.nearest(question{at, addr}); b != nil {
		return new(*b), nil
	}
	return nil, nil
}

// InAllocator reports whether an address is in the code of an allocator or of its operators.
func (h *Heap) InAllocator(program *symbols.Program, pc engine.Addr) bool {
	return h.codes.of(program).inAllocator(pc)
}

// HasAllocator reports whether a program has any function that Lives and Nearest follow.
func (h *Heap) HasAllocator(program *symbols.Program) bool {
	return len(h.codes.of(program).historyHooks()) > 0
}

// Prepare reads the history of an image, so that Holding and LiveIn know it unless it is too long.
func (h *Heap) Prepare(ctx context.Context, image engine.ImageID) error {
	if err := h.replaying.Acquire(ctx, 1); err != nil {
		return err
	}
	defer h.replaying.Release(1)
	_, err := h.wholeHistory(ctx, image)
	return err
}

func (h *Heap) prepared(image engine.ImageID) *history {
	if known := h.whole.Load(); known != nil && known.image == image {
		return known.history
	}
	return nil
}

// Holding returns the live block that holds an address, else the latest freed one that did. It does not replay or wait.
func (h *Heap) Holding(at engine.Position, addr engine.Addr) (Block, bool) {
	if known := h.prepared(at.Image); known != nil {
		if b := known.holding(question{at, addr}); b != nil {
			return *b, true
		}
	}
	return Block{}, false
}

// LiveIn returns the blocks in a span that are live at a moment, by address. It does not replay or wait.
func (h *Heap) LiveIn(at engine.Position, span engine.Span) []Block {
	if known := h.prepared(at.Image); known != nil {
		return known.liveIn(span, at)
	}
	return nil
}

// Progress says how far the replay for a question or a check has got, if one is running.
func (h *Heap) Progress() (done float64, running bool) {
	if p := h.running.Load(); p != nil {
		return min(float64(p.done.Load())/float64(p.total+1), 1), true
	}
	return 0, false
}

func (h *Heap) historyFor(ctx context.Context, q question) (*history, error) {
	if known := h.prepared(q.at.Image); known != nil {
		return known, nil
	}
	if err := h.replaying.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer h.replaying.Release(1)
	if known, err := h.wholeHistory(ctx, q.at.Image); known != nil || err != nil {
		return known, err
	}
	if h.answered == nil || *h.answered.only != q {
		known := &history{only: &q}
		if err := h.read(ctx, q.at.Image, known); err != nil {
			return nil, err
		}
		h.answered = known
	}
	return h.answered, nil
}

var errTooMany = errors.New("too many lives to keep")

// wholeHistory returns nil if there are too many lives.
func (h *Heap) wholeHistory(ctx context.Context, image engine.ImageID) (*history, error) {
	if known := h.whole.Load(); known != nil && known.image == image {
		return known.history, nil
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	known := &history{overflow: func() { cancel(errTooMany) }}
	if err := h.read(ctx, image, known); errors.Is(context.Cause(ctx), errTooMany) {
		known = nil
	} else if err != nil {
		return nil, err
	}
	h.whole.Store(&imageHistory{image, known})
	return known, nil
}

func (h *Heap) read(ctx context.Context, id engine.ImageID, into *history) error {
	into.heap, into.ledger = h, newLedger(newBlocks())
	return h.audit(ctx, engine.Audit{Image: id, Begin: func(engine.ImageID) engine.AuditReader { return into }})
}

func (h *Heap) codeOf(mappings []engine.Mapping) image { return h.codes.of(h.programs.Of(mappings)) }

func (h *Heap) audit(ctx context.Context, audit engine.Audit) error {
	p := new(pass)
	for _, image := range h.recording.File.Images() {
		if audit.Image == 0 {
			p.total += uint64(image.End.Tick - image.Start.Tick)
		}
	}
	for image := h.recording.Image(audit.Image); image.ID != 0; image = h.recording.Image(image.Parent) {
		p.total += uint64(image.End.Tick - image.Start.Tick) // of a parent, only some is needed
		if !image.Forked || image.Parent >= image.ID {
			break
		}
	}
	h.running.Store(p)
	defer h.running.CompareAndSwap(p, nil)
	options := h.recording.ReplayOptions
	options.Verified, audit.Contracts = &p.done, contracts()
	return h.recording.File.Audit(ctx, audit, options)
}
