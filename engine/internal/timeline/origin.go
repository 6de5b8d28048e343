package timeline

import (
	"context"
	"fmt"
	"slices"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/probe"
	"github.com/ttd/ttd/engine/internal/replay"
	"github.com/ttd/ttd/engine/internal/tracee"
	"github.com/ttd/ttd/engine/internal/x86/dataflow"
)

// Origin is the way that a value took to where it is.
type Origin struct {
	Chain []Link // newest first, and never empty
	End   Ending // what the last link is
}

// Link is one instruction or event that passed a value on, or made it.
type Link struct {
	At base.Position // just before it
	probe.Thread
	Text     string          // such as "copied from 0x4040a0 to rax"
	Syscall  string          // the system call that the value came in by, if one
	Mappings []probe.Mapping // the address space then
}

// Ending says why a value is followed no further.
type Ending string

// The endings.
const (
	Computed    Ending = "computed"
	Constant    Ending = "constant"     // the instruction holds the value
	CameIn      Ending = "event"        // from the kernel, another process or an instruction such as rdtsc
	NotModelled Ending = "not modelled" // what the instruction does is not known well enough
	Assembled   Ending = "assembled"    // its parts have different origins
	FromStart   Ending = "start"        // it was there when the program began
	TooLong     Ending = "too long"     // the chain has been cut off
)

var endings = map[dataflow.How]Ending{
	dataflow.Computed: Computed, dataflow.Extended: Computed, dataflow.Constant: Constant,
	dataflow.Outside: CameIn, dataflow.NotModelled: NotModelled,
}

const (
	// maxLinks bounds the work, which is some milliseconds a link.
	maxLinks = 1000

	// A copy may move a value in parts, as memcpy does. The parts are followed together, in case they meet again in
	// one place, for so many links and ticks and up to such a size.
	maxSplitLinks           = 130
	maxSplitTicks base.Tick = 64 << 10
	maxSplitBytes           = 512
)

// Origin follows the value in a place back from the cursor, which stays. tid matters only for a register.
func (tl *Timeline) Origin(ctx context.Context, tid base.TID, place dataflow.Place) (Origin, error) {
	return tl.trace(ctx, func(t *tracer) {
		tracee.Check(tl.cursor.checkPlace(tid, place))
		t.pieces = []piece{newPiece(place, tid)}
	})
}

func (w *walker) checkPlace(tid base.TID, place dataflow.Place) error {
	if place.Space != dataflow.Memory {
		_, err := w.Registers(tid)
		return err
	}
	span := place.Span()
	if span.End() <= span.Addr {
		return fmt.Errorf("%v is empty, or runs past the end of the address space", place)
	}
	next := span.Addr
	for _, m := range w.Mappings() {
		if m.Start <= next && next < m.End {
			next = m.End
		}
	}
	if next < span.End() {
		return tracee.Unmapped(next)
	}
	return nil
}

// tracer follows one value back in time.
type tracer struct {
	Origin
	tl     *Timeline
	now    base.Position
	pieces []piece // where the value's bytes are then
	split  *split  // set while there are several
}

// split is the place in a chain at which the value fell into pieces, and where the chain ends unless they meet again.
type split struct {
	links int
	last  Link
	floor base.Tick
}

// trace follows the pieces that begin sets out.
func (tl *Timeline) trace(ctx context.Context, begin func(*tracer)) (Origin, error) {
	t := &tracer{tl: tl}
	if err := tl.do(true, func() {
		t.now = tl.cursor.Position()
		for begin(t); t.End == ""; {
			t.stepBack(ctx)
		}
	}); err != nil {
		return Origin{}, err
	}
	return Origin{folded(t.Chain), t.End}, nil
}

// folded lists a copy that is made again and again only once, as when each call in a loop saves and restores a
// register. The last link stays as it is.
func folded(chain []Link) (out []Link) {
	type copying struct {
		pc   base.Addr
		tid  base.TID
		text string
	}
	key := func(l Link) copying { return copying{l.At.PC, l.TID, l.Text} }
	times, last := map[copying]int{}, len(chain)-1
	for _, l := range chain[:last] {
		if times[key(l)]++; times[key(l)] == 1 {
			out = append(out, l)
		}
	}
	for i, l := range out {
		if n := times[key(l)]; n > 1 {
			out[i].Text += fmt.Sprintf(" (the latest of %d times)", n)
		}
	}
	return append(out, chain[last])
}

func (t *tracer) stepBack(ctx context.Context) {
	tracee.Check(ctx.Err())
	if t.split != nil && len(t.Chain) > t.split.links+maxSplitLinks {
		t.giveUpPieces()
		return
	} else if t.split == nil && len(t.Chain) >= maxLinks {
		t.End = TooLong
		return
	}
	track := t.tl.store.track(t.tl.env, t.now.Image)
	switch at, found := t.lastWriter(ctx, track); {
	case found:
		t.visit(ctx, at, func(w *walker) { t.undo(w, w.nextAct()) })
	case t.split != nil:
		t.giveUpPieces()
	case track.image.Forked:
		fork, err := t.tl.env.Trace.Cursor(track.image.Parent, track.image.ParentEvent).Peek()
		tracee.Check(err)
		t.visit(ctx, fork.Position(track.image.Parent), func(w *walker) { t.undo(w, w.forkAct(&track.image)) })
	default:
		t.visit(ctx, track.image.Start, func(w *walker) {
			t.finish(w.link("already in "+name(t.pieces[0].Place)+" when the program began"), FromStart)
		})
	}
}

// visit takes the tracer back to a position, and shows look the state there.
func (t *tracer) visit(ctx context.Context, at base.Position, look func(*walker)) {
	w := t.tl.reach(ctx, nil, replay.Goal{Position: at}, forCursor)
	defer w.close()
	t.now = at
	look(w)
}

func (w *walker) link(text string) Link {
	return Link{At: w.Position(), Thread: w.Current(), Text: text, Mappings: w.Mappings()}
}

func (t *tracer) finish(last Link, end Ending) { t.Chain, t.End = append(t.Chain, last), end }

func (t *tracer) giveUpPieces() {
	t.Chain = t.Chain[:t.split.links]
	t.finish(t.split.last, Assembled)
}

// lastWriter finds the last instruction or event that wrote to any of the pieces.
func (t *tracer) lastWriter(ctx context.Context, track *track) (at base.Position, found bool) {
	floor := track.image.Start.Tick
	if t.split != nil {
		floor = max(floor, t.split.floor)
	}
	consider := func(p base.Position) {
		if !found || p.Compare(at) > 0 {
			at, found, floor = p, true, p.Tick
		}
	}
	var watches probe.Set
	registers := map[base.TID][]dataflow.Place{}
	for _, p := range t.pieces {
		if p.Space == dataflow.Memory {
			watches.Watches = append(watches.Watches, probe.Watch{Span: p.Span()})
		} else {
			registers[p.tid] = append(registers[p.tid], p.Place)
		}
	}
	for tid, places := range registers {
		if p, ok := t.tl.newRegisterSearch(tid, places).last(ctx, floor, t.now); ok {
			consider(p)
		}
	}
	var hit *probe.Hit
	if len(watches.Watches) > 0 && t.split != nil {
		hit = t.tl.lastIn(ctx, &watches, []*stretch{{from: replay.AtTick(t.now.Image, floor), to: replay.Goal{Position: t.now}}})
	} else if len(watches.Watches) > 0 {
		hit = t.tl.lastHit(ctx, &watches, track, t.now)
	}
	if hit != nil {
		consider(hit.At)
	}
	return at, found
}

// undo adds the link for an act, and moves the pieces to where they were before it.
func (t *tracer) undo(w *walker, a act) {
	writes, kept := a.on(t.pieces)
	if len(writes) == 0 { // the watch has seen a write to another mapping of the same memory
		writes, kept = a.on(w.throughAlias(t.pieces, a))
	}
	if len(writes) == 0 {
		t.finish(w.link("written by "+a.name+" in a way that is not modelled"), NotModelled)
		return
	}
	// Zero and sign bits around a value are no part of it, unless they are all that was asked about.
	if isFill := is(dataflow.Extended); len(kept) > 0 || !all(writes, isFill) {
		writes = slices.DeleteFunc(writes, isFill)
	}
	link, next := w.link(a.describe(writes)), kept
	if slices.ContainsFunc(writes, is(dataflow.Outside)) {
		link.Syscall = a.syscall
	}
	for _, write := range writes {
		next = append(next, newPiece(write.From, link.TID))
	}
	switch {
	case all(writes, is(dataflow.Copied)):
		t.goOn(link, merged(next), len(kept) > 0)
	case len(kept) == 0 && all(writes, is(writes[0].How)):
		t.finish(link, endings[writes[0].How])
	default:
		t.noteSplit(link, len(kept) > 0)
		t.giveUpPieces()
	}
}

func (t *tracer) goOn(link Link, pieces []piece, partial bool) {
	var size uint64
	for _, p := range pieces {
		size += p.Len
	}
	if t.pieces = pieces; len(pieces) == 1 {
		t.split = nil
	} else if t.noteSplit(link, partial); size > maxSplitBytes {
		t.giveUpPieces()
		return
	}
	t.Chain = append(t.Chain, link)
}

func (t *tracer) noteSplit(link Link, partial bool) {
	if t.split != nil {
		return
	}
	if link.Text = "assembled from several sources: " + link.Text; partial {
		link.Text += "; the rest is older"
	}
	t.split = &split{len(t.Chain), link, t.now.Tick - min(t.now.Tick, maxSplitTicks)}
}

// throughAlias replaces each piece that an act writes under another address by that.
func (w *walker) throughAlias(pieces []piece, a act) []piece {
	pieces = slices.Clone(pieces)
	for i, p := range pieces {
		if p.Space != dataflow.Memory {
			continue
		}
		for _, span := range w.Aliases(p.Span()) {
			other := piece{Place: dataflow.InMemory(span)}
			if writes, _ := a.on([]piece{other}); len(writes) > 0 && span.Len == p.Len {
				pieces[i] = other
			}
		}
	}
	return pieces
}

func is(how dataflow.How) func(dataflow.Write) bool {
	return func(w dataflow.Write) bool { return w.How == how }
}

func all(writes []dataflow.Write, test func(dataflow.Write) bool) bool {
	return !slices.ContainsFunc(writes, func(w dataflow.Write) bool { return !test(w) })
}
