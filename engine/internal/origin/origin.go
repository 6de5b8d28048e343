// Package origin follows a value back in time, through its copies, to the instruction or event that made it.
//
// It alternates between two searches for the last write: a backward watch for memory, and single steps with a model of
// each instruction's data flow for registers. It reaches the replay only through a timeline.Query.
package origin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/probe"
	"github.com/ttd/ttd/engine/internal/replay"
	"github.com/ttd/ttd/engine/internal/timeline"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/tracee"
	"github.com/ttd/ttd/engine/internal/x86/dataflow"
)

// The answer to where a value came from.
type (
	Origin = timeline.Origin
	Link   = timeline.Link
	Ending = timeline.Ending
	Input  = timeline.Input
)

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
	// impatientBlocks is about a second's search for one link, for a caller that is content with a part of the chain.
	impatientBlocks = 30_000

	// A copy may move a value in parts, as memcpy does. The parts are followed together, in case they meet again in
	// one place, for so many links and ticks and up to such a size.
	maxSplitLinks           = 130
	maxSplitTicks base.Tick = 64 << 10
	maxSplitBytes           = 512
)

// Of follows the value in a place back from the cursor, which stays. tid matters only for a register.
// If enough is not nil, it is shown the chain as that grows, and may cut it off. Copies that repeat are then all listed.
func Of(ctx context.Context, tl *timeline.Timeline, tid base.TID, place dataflow.Place, enough func([]Link) bool) (Origin, error) {
	return follow(ctx, tl, func(f *follower, m *moment) error {
		f.pieces, f.enough = []piece{newPiece(place, tid)}, enough
		return m.checkPlace(tid, place)
	})
}

func (m *moment) checkPlace(tid base.TID, place dataflow.Place) error {
	if place.Space != dataflow.Memory {
		_, err := m.Registers(tid)
		return err
	}
	span := place.Span()
	if span.End() <= span.Addr {
		return fmt.Errorf("%v is empty, or runs past the end of the address space", place)
	}
	next := span.Addr
	for _, mapping := range m.Mappings() {
		if mapping.Start <= next && next < mapping.End {
			next = mapping.End
		}
	}
	if next < span.End() {
		return tracee.Unmapped(next)
	}
	return nil
}

// follower follows one value back in time.
type follower struct {
	Origin
	query    timeline.Query
	now      base.Position
	pieces   []piece       // where the value's bytes are then
	split    *split        // set while there are several
	used     base.Position // what now was before: where they were taken from there
	restored bool          // the latest link took a register back from where it had been saved
	enough   func([]Link) bool
}

// split is the place in a chain at which the value fell into pieces, and where the chain ends unless they meet again.
type split struct {
	links int
	last  Link
	floor base.Tick
}

// follow follows the pieces that begin finds at the cursor.
func follow(ctx context.Context, tl *timeline.Timeline, begin func(*follower, *moment) error) (Origin, error) {
	var f follower
	if err := tl.Query(ctx, func(q timeline.Query) error {
		f = follower{query: q, now: q.Cursor.Position()}
		m, err := inspect(q.Cursor)
		if err == nil {
			err = begin(&f, m)
		}
		for err == nil && f.End == "" {
			err = f.stepBack(ctx)
		}
		return err
	}); err != nil {
		return Origin{}, err
	}
	if f.enough == nil {
		f.Chain = folded(f.Chain)
	}
	return f.Origin, nil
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
		times[key(l)]++
		if times[key(l)] == 1 {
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

func (f *follower) stepBack(ctx context.Context) error {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case f.split != nil && len(f.Chain) > f.split.links+maxSplitLinks:
		f.giveUpPieces()
		return nil
	case f.split == nil && len(f.Chain) >= maxLinks, f.split == nil && f.enough != nil && len(f.Chain) > 0 && f.enough(f.Chain):
		f.End = TooLong
		return nil
	}
	image, _ := f.query.Trace.Image(f.now.Image) // a machine has been there
	switch at, found, err := f.lastWriter(ctx, image.Start.Tick); {
	case errors.Is(err, errTooFar):
		return f.visit(f.now, func(m *moment) error {
			f.finish(m.link("held in "+name(f.pieces[0].Place)+" for too long to follow"), TooLong)
			return nil
		})
	case err != nil:
		return err
	case found:
		return f.visit(at, f.undoNext)
	case f.split != nil:
		f.giveUpPieces()
		return nil
	case image.Forked:
		return f.undoFork(&image)
	}
	return f.visit(image.Start, func(m *moment) error {
		f.finish(m.link("already in "+name(f.pieces[0].Place)+" when the program began"), FromStart)
		return nil
	})
}

// visit takes the follower back to a position, and shows look the state there.
func (f *follower) visit(at base.Position, look func(*moment) error) error {
	machine, err := f.query.MachineAt(replay.Goal{Position: at})
	if err != nil {
		return err
	}
	defer machine.Close()
	m, err := inspect(machine)
	if err != nil {
		return err
	}
	f.used, f.now = f.now, at
	return look(m)
}

// undoNext undoes the instruction or event that comes next at a moment.
func (f *follower) undoNext(m *moment) error {
	if r := m.Due(); r != nil {
		op, err := m.eventOperation(r)
		if err != nil {
			return err
		}
		return f.undoEvent(m, op)
	}
	in := instruction(m.Machine)
	f.undo(m, operation{
		name: instructionText(&in, m.Position().PC), instruction: &in, tid: m.Current().TID, writes: dataflow.Analyze(&in, m.state()),
	})
	return nil
}

func (f *follower) undoEvent(m *moment, op operation) (err error) {
	if op.name, op.syscall, err = f.nameEvent(m); err == nil {
		f.undo(m, op)
	}
	return err
}

// undoFork follows the pieces from the start of an image into its parent.
func (f *follower) undoFork(image *trace.Image) error {
	fork, forkErr := f.query.Trace.Cursor(image.Parent, image.ParentEvent).Peek()
	start, startErr := f.query.Trace.Cursor(image.ID, 0).Peek()
	if err := cmp.Or(forkErr, startErr); err != nil {
		return err
	}
	return f.visit(fork.Position(image.Parent), func(m *moment) error {
		spawn, ok := m.Next().Find(trace.Spawn)
		if !ok {
			return trace.Errorf(trace.ErrDamaged, "the recording is damaged: image %d is not forked where it says", image.ID)
		}
		return f.undoEvent(m, m.forkOperation(spawn.Child(), start))
	})
}

func (m *moment) link(text string) Link {
	return Link{At: m.Position(), Thread: m.Current(), Text: text, Mappings: m.Mappings()}
}

func (f *follower) finish(last Link, end Ending) { f.Chain, f.End = append(f.Chain, last), end }

func (f *follower) giveUpPieces() {
	f.Chain = f.Chain[:f.split.links]
	f.finish(f.split.last, Assembled)
}

// lastWriter finds the last instruction or event that wrote to any of the pieces, from the tick floor on.
func (f *follower) lastWriter(ctx context.Context, floor base.Tick) (at base.Position, found bool, err error) {
	if f.split != nil {
		floor = max(floor, f.split.floor)
	}
	consider := func(p base.Position) {
		if !found || p.Compare(at) > 0 {
			at, found, floor = p, true, p.Tick
		}
	}
	var watches probe.Set
	registers := map[base.TID][]dataflow.Place{}
	for _, p := range f.pieces {
		if p.Space == dataflow.Memory {
			watches.Watches = append(watches.Watches, probe.Watch{Span: p.Span()})
		} else {
			registers[p.tid] = append(registers[p.tid], p.Place)
		}
	}
	for tid, places := range registers {
		search := newRegisterSearch(f.query, tid, places)
		if f.enough != nil {
			search.blocksLeft = impatientBlocks
		}
		p, ok, err := search.last(ctx, floor, f.now)
		if err != nil {
			return at, false, err
		}
		if ok {
			consider(p)
		}
	}
	var hit *probe.Hit
	if len(watches.Watches) > 0 && f.split != nil {
		hit, err = f.query.LastHitSince(&watches, floor, f.now)
	} else if len(watches.Watches) > 0 {
		hit, err = f.query.LastHit(&watches, f.now)
	}
	if hit != nil {
		consider(hit.At)
	}
	return at, found, err
}

// undo adds the link for an operation, and moves the pieces to where they were before it.
func (f *follower) undo(m *moment, op operation) {
	writes, kept := op.on(f.pieces)
	if len(writes) == 0 { // the watch has seen a write to another mapping of the same memory
		writes, kept = op.on(m.throughAlias(f.pieces, op))
	}
	if len(writes) == 0 {
		f.finish(m.link("written by "+op.name+" in a way that is not modelled"), NotModelled)
		return
	}
	// Zero and sign bits around a value are no part of it, unless they are all that was asked about.
	if isFill := is(dataflow.Extended); len(kept) > 0 || !all(writes, isFill) {
		writes = slices.DeleteFunc(writes, isFill)
	}
	link, next := m.link(op.describe(writes)), kept
	f.annotate(&link, m, op, writes)
	if slices.ContainsFunc(writes, is(dataflow.Outside)) {
		link.Syscall = op.syscall
	}
	for _, write := range writes {
		next = append(next, newPiece(write.From, link.TID))
	}
	switch {
	case all(writes, is(dataflow.Copied)):
		f.continueWith(link, merged(next), len(kept) > 0)
	case len(kept) == 0 && all(writes, is(writes[0].How)):
		f.finish(link, endings[writes[0].How])
	default:
		f.noteSplit(link, len(kept) > 0)
		f.giveUpPieces()
	}
}

func (f *follower) continueWith(link Link, pieces []piece, partial bool) {
	var size uint64
	for _, p := range pieces {
		size += p.Len
	}
	f.pieces = pieces
	if len(pieces) == 1 {
		f.split = nil
	} else {
		f.noteSplit(link, partial)
		if size > maxSplitBytes {
			f.giveUpPieces()
			return
		}
	}
	f.Chain = append(f.Chain, link)
}

func (f *follower) noteSplit(link Link, partial bool) {
	if f.split != nil {
		return
	}
	link.Text = "assembled from several sources: " + link.Text
	if partial {
		link.Text += "; the rest is older"
	}
	f.split = &split{len(f.Chain), link, f.now.Tick - min(f.now.Tick, maxSplitTicks)}
}

// throughAlias replaces each piece that an operation writes under another address by that.
func (m *moment) throughAlias(pieces []piece, op operation) []piece {
	pieces = slices.Clone(pieces)
	for i, p := range pieces {
		if p.Space != dataflow.Memory {
			continue
		}
		for _, span := range m.Aliases(p.Span()) {
			other := piece{Place: dataflow.InMemory(span)}
			if writes, _ := op.on([]piece{other}); len(writes) > 0 && span.Len == p.Len {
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
