package explain

import (
	"context"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/cursor"
	"github.com/ttd/ttd/session/internal/heap"
	"github.com/ttd/ttd/symbols/spelling"
)

// inquiry is the making of one explanation: what the rules ask their questions of.
type inquiry struct {
	travel    *traveller
	decisions *decisions
	pointers  *pointers
	blocks    *blocks
	heap      *heap.Heap
	failure   Failure
	rules     []func(*inquiry, *access) *finding

	failedInAllocator bool            // so that its own workings are followed
	backgrounds       int             // how many mistakes have been proven, each in following what lay behind the one before
	knownFreed        engine.Position // of a block whose use after that is being followed up. More such uses say the same
	checked           bool            // the whole run has been searched for misuse of the heap
}

func newInquiry(ctx context.Context, r *cursor.Replay, h *heap.Heap, failure Failure) (*inquiry, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	t := &traveller{ctx: ctx, replay: r, start: r.Position(), sources: sources{}}
	t.first = t.sceneOf(failure.Focus).step(Failed, "%s", failure.Headline)
	d := &decisions{travel: t}
	b := &blocks{travel: t, heap: h, afterLongHang: failure.Kind == Hang && t.start.Tick > spareTicks}
	p := &pointers{travel: t, decisions: d, blocks: b, heap: h, copies: map[engine.Position]*copying{}}
	return &inquiry{travel: t, decisions: d, pointers: p, blocks: b, heap: h, failure: failure, rules: accessRules}, cancel
}

// failed returns the first step, with more words if there are any.
func (q *inquiry) failed(detail string) Step {
	first := q.travel.first
	if detail != "" {
		first.Text += "; " + spelling.Escape(detail)
	}
	return first
}
