package record

import (
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/tracee"
	"github.com/ttd/ttd/engine/internal/x86"
)

// cpuTime returns how long the image's process has run, which is about how long its replay will take.
func (img *image) cpuTime() time.Duration {
	const schedulerClock = 2
	var used unix.Timespec
	_ = unix.ClockGettime(^int32(img.process.pid)<<3|schedulerClock, &used) // a process that is gone needs no snapshot
	return time.Duration(used.Nano())
}

// considerSnapshot asks for one at the image's next stop, if it is due.
func (img *image) considerSnapshot() {
	if ran := img.cpuTime() - img.snapshots.ranAt; !img.ended && img.snapshots.overdue(ran) {
		img.snapshots.wanted = img.rec.snapshots.affords(img.snapshotCost(), time.Since(img.rec.started))
	}
}

func (img *image) snapshotCost() time.Duration {
	return img.rec.snapshots.cost(img.Mem.Resident()) + tracee.ScanTime(img.Space.Size())
}

func (img *image) worthAtFailure() bool {
	return img.rec.SnapshotEvery != 0 || img.snapshots.worthAtFailure(img.cpuTime()-img.snapshots.ranAt, img.snapshotCost)
}

// snapshotIfWanted marks the moment in the log, and takes a snapshot of it. The thread has the turn.
func (t *thread) snapshotIfWanted() {
	if g := t.image.group; t.rec.window.open != nil && len(g.holders) == 1 && slices.ContainsFunc(g.images, (*image).awaitsCut) {
		t.rec.cutGroup(g, t)
	}
	s := &t.image.snapshots
	s.stops++
	if every := t.rec.SnapshotEvery; s.wanted || every != 0 && s.stops%every == 0 {
		_ = t.image.snapshot(t.logProgress(), t) // the recording does without
	}
}

// logProgress logs where the thread is, and returns the position before that record.
func (t *thread) logProgress() base.Position {
	e := t.beginProgress()
	e.commit()
	return e.Position(t.image.id)
}

func (t *thread) beginProgress() *event {
	return t.begin(trace.Head{Kind: trace.Progress, Hash: trace.HashRegs(&t.regs)})
}

// commitEnd logs the end of a process. If it has failed, that is where the user will start, so it may get a snapshot.
func (t *thread) commitEnd(e *event, failed bool) {
	img := t.image
	threads := slices.Clone(img.threads)
	e.addUnfinished(t.process)
	t.logLeaving(e, true).commit()
	if failed && img.worthAtFailure() {
		_ = img.snapshotOf(e.Position(img.id), threads, t, t, true) // the recording does without
	}
}

// snapshotAtFault is for a fault that has a handler. It may be how a runtime fails, or how it works.
func (t *thread) snapshotAtFault() {
	img := t.image
	if img.worthAtFailure() && (t.rec.SnapshotEvery != 0 || t.rec.snapshots.affords(img.snapshotCost()/2, time.Since(t.rec.started))) {
		_ = img.snapshot(t.logProgress(), nil) // the recording does without
	}
}

// snapshot saves the image, in which nothing may run meanwhile. stopped, if not nil, is a thread that can make calls.
func (img *image) snapshot(at base.Position, stopped *thread) error {
	return img.snapshotOf(at, img.threads, img.current, stopped, false)
}

func (img *image) snapshotOf(at base.Position, threads []*thread, current, stopped *thread, failure bool) error {
	_, err := img.save(at, threads, current, stopped)
	if err == nil {
		img.rec.keepSnapshot(keptSnapshot{at: at, ran: img.snapshots.ranAt, taken: time.Since(img.rec.started), failure: failure})
	}
	return err
}

// save writes a snapshot that is not subject to thinning.
func (img *image) save(at base.Position, threads []*thread, current, stopped *thread) (*trace.Snapshot, error) {
	r, began := img.rec, time.Now()
	img.snapshots.wanted, img.snapshots.ranAt = false, img.cpuTime()
	img.Mem.Through(current.ID)
	snapshot := &trace.Snapshot{Position: at, Current: slices.Index(threads, current)}
	var changes []trace.Changes
	err := tracee.Catch(func() { // a thread may have been killed, which its own coroutine finds out
		for _, t := range threads {
			snapshot.Threads = append(snapshot.Threads, trace.ThreadState{TID: t.tid, PID: t.process.pid, Regs: t.regs, Vectors: t.vectors().Portable()})
		}
		snapshot.Regions, changes = img.describe(current, stopped)
	})
	if err == nil {
		err = r.writer.SaveSnapshot(snapshot, changes, img.Mem.InBulk())
	}
	if err == nil && img.writtenInPlace() {
		r.writer.Snapshots().Remove(at)
		err = errWrittenInPlace
	}
	size := trace.Total(changes)
	r.snapshots.charge(time.Since(began), size, err == nil)
	if err == nil {
		img.snapshots.taken, img.snapshots.size = true, size
	}
	return snapshot, err
}

// keepSnapshot thins the snapshots to a few times the memory that the program has had at once.
func (r *recorder) keepSnapshot(newest keptSnapshot) {
	var resident uint64
	for img := range r.images {
		resident += img.snapshots.size
	}
	s := &r.snapshots
	s.thinning.Wait()
	s.kept, s.peak = append(s.kept, newest), max(s.peak, resident)
	r.writer.Flush() // a snapshot is of no use before the log reaches it
	s.thinning.Go(func() {
		for store := r.writer.Snapshots(); len(s.kept) > 1 && s.overBudget(store.Size()); {
			store.Remove(s.dropOne())
		}
	})
}

// saveVectors is for a thread that is about to wait where ptrace cannot reach it.
func (t *thread) saveVectors() { t.waitingVectors = t.XStateIn(t.waitingVectors) }

func (t *thread) vectors() (state x86.XState) {
	if tracee.Catch(func() { state = t.XState() }) == nil {
		return state
	}
	if t.waitingVectors == nil || t.hasStatus && dying(t.nextStatus) {
		panic(tracee.Gone{})
	}
	return t.waitingVectors
}

// describe returns the mappings, and the pages that a replay cannot get from the stored files.
func (img *image) describe(member, stopped *thread) ([]trace.Region, []trace.Changes) {
	s := img.Space.Clone()
	for _, a := range member.readAreas(brief) { // the kernel extends a stack unasked
		if op, grown := s.Growth(a.Addr); grown && a.End() >= op.Span.End() && !slices.ContainsFunc(img.reserved(), a.Overlaps) {
			s.Apply(op)
		}
	}
	var changes []trace.Changes
	for _, region := range s.Regions() {
		zeros := region.Blob == trace.BlobID{}
		switch o := img.rec.objects.byID[region.Object]; {
		case region.Pristine:
		case o == nil || !o.written && !o.writable:
			changes = append(changes, trace.Changes{Spans: img.Mem.Modified(region.Span), Zeros: zeros && o == nil})
		case o.fileID == fileID{} || o.fileID.dev == sysvDevice:
			changes = append(changes, trace.Changes{Spans: stopped.inUse(region.Span, zeros)})
		default:
			changes = append(changes, trace.Changes{Spans: []base.Span{region.Span}})
		}
	}
	return s.Saved(), changes
}

// inUse returns the parts of some shared memory that any process has filled, or all of it if that cannot be told.
// To read the rest would make the kernel allocate it.
func (t *thread) inUse(span base.Span, startsEmpty bool) (parts []base.Span) {
	const small, most = 16 << 20, 16 << 10 // the second is in pages
	if t == nil || !startsEmpty || span.Len <= small ||
		slices.ContainsFunc(t.readAreas(detailed), func(a area) bool { return a.swapped && a.Overlaps(span) }) {
		return []base.Span{span}
	}
	room := t.allocate(most)
	defer t.image.scratch.release(room)
	defer t.BlockSignals()()
	for at := span.Addr; at < span.End(); at += most * base.PageSize {
		length := min(most*base.PageSize, uint64(span.End()-at))
		if t.Inject(unix.SYS_MINCORE, uint64(at), length, uint64(room.Addr)) != 0 {
			return []base.Span{span}
		}
		for i, state := range t.image.Mem.Bytes(base.Span{Addr: room.Addr, Len: length / base.PageSize}) {
			if state&1 != 0 {
				parts = append(parts, base.Span{Addr: at + base.Addr(i)*base.PageSize, Len: base.PageSize})
			}
		}
		parts = base.Union(parts)
	}
	return parts
}
