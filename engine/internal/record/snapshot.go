package record

import (
	"runtime"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/quota"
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
	r, p := img.rec, &img.rec.snapshots
	if img.ended {
		return
	}
	ran := img.cpuTime() - img.snapshots.ranAt
	// A process that is killed cannot have one at its end, and questions about a hang are asked from just before that.
	if ran >= timeoutGap && r.endsWithin(r.flushInterval()+timeoutMargin) && p.affords(img.snapshotCost(), time.Since(r.started)) {
		img.snapshots.wanted = true
		return
	}
	if !img.snapshots.due(ran) || !p.background.rested() {
		return
	}
	size, elapsed := max(img.Mem.Resident(), img.snapshots.size), time.Since(r.started)
	switch pause := p.staged.cost(size) + tracee.ScanTime(img.Space.Size()); {
	case !p.affords(pause, elapsed):
	case r.hasSpareCore() && r.staging.holds(size+size/16):
		img.snapshots.wanted = true
	case r.hasSpareCore() && size <= quota.Memory()/4:
		p.background.start(false, func() { r.staging.reserve(size + size/4 + 1<<20) })
	default:
		img.snapshots.wanted = p.affords(img.snapshotCost(), elapsed)
	}
}

func (r *recorder) hasSpareCore() bool {
	spare := runtime.GOMAXPROCS(0)
	for img := range r.images {
		if img.running != nil {
			spare--
		}
	}
	return spare > 0
}

func (img *image) snapshotCost() time.Duration {
	return img.rec.snapshots.direct.cost(img.Mem.Resident()) + tracee.ScanTime(img.Space.Size())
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
	if img.worthAtFailure() && (t.rec.SnapshotEvery != 0 || t.rec.snapshots.affords(img.snapshotCost(), time.Since(t.rec.started))) {
		_ = img.snapshot(t.logProgress(), nil) // the recording does without
	}
}

// snapshot saves the image, in which nothing may run meanwhile. stopped, if not nil, is a thread that can make calls.
func (img *image) snapshot(at base.Position, stopped *thread) error {
	return img.snapshotOf(at, img.threads, img.current, stopped, false)
}

// snapshotOf takes a snapshot that may be thinned out later. If there is room to stage it, the background writes it.
func (img *image) snapshotOf(at base.Position, threads []*thread, current, stopped *thread, failure bool) error {
	r, p := img.rec, &img.rec.snapshots
	if r.SnapshotEvery != 0 && !failure {
		const enough = 16 << 20
		p.background.wait()
		if !r.staging.holds(enough) {
			r.staging.reserve(enough)
		}
	}
	var staged []trace.Changes
	snapshot, err := img.capture(at, threads, current, stopped, func(snapshot *trace.Snapshot, changes []trace.Changes) (*rate, error) {
		if failure || p.background.busy.Load() || !r.staging.holds(trace.Total(changes)) {
			return img.writeNow(snapshot, changes)
		}
		staged = changes
		return &p.staged, r.staging.fill(changes, img.Mem.InBulk())
	})
	if err != nil {
		return err
	}
	r.keepSnapshot(keptSnapshot{at: at, ran: img.snapshots.ranAt, taken: time.Since(r.started), failure: failure}, func() error {
		if staged == nil {
			return nil
		}
		defer r.staging.release()
		return r.writer.SaveSnapshot(snapshot, staged, &r.staging, 1)
	})
	return nil
}

// save writes a snapshot at which the image may come to start.
func (img *image) save(at base.Position, threads []*thread, current, stopped *thread) (*trace.Snapshot, error) {
	img.rec.snapshots.background.wait() // if its save failed, it would remove files that this one counts on
	unprotect := img.rec.writer.Protect(at)
	snapshot, err := img.capture(at, threads, current, stopped, img.writeNow)
	if err != nil {
		unprotect()
	}
	return snapshot, err
}

// A memoryTaker reads the memory of a snapshot, and says what rate that counts towards.
type memoryTaker func(*trace.Snapshot, []trace.Changes) (*rate, error)

func (img *image) writeNow(snapshot *trace.Snapshot, changes []trace.Changes) (*rate, error) {
	return &img.rec.snapshots.direct, img.rec.writer.SaveSnapshot(snapshot, changes, img.Mem.InBulk(), runtime.GOMAXPROCS(0))
}

func (img *image) capture(at base.Position, threads []*thread, current, stopped *thread, take memoryTaker) (*trace.Snapshot, error) {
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
	var way *rate
	if err == nil {
		way, err = take(snapshot, changes)
	}
	if err == nil && img.writtenInPlace() {
		r.writer.Snapshots().Remove(at)
		err = errWrittenInPlace
	}
	took := time.Since(began)
	r.snapshots.spent += took
	if err == nil {
		img.snapshots.taken, img.snapshots.size = true, trace.Total(changes)
		way.measure(took, img.snapshots.size)
	}
	return snapshot, err
}

// keepSnapshot has the background finish a snapshot, and thin them all to a few times the memory that the program has
// had at once.
func (r *recorder) keepSnapshot(newest keptSnapshot, finish func() error) {
	var resident uint64
	for img := range r.images {
		resident += img.snapshots.size
	}
	s := &r.snapshots
	r.writer.Flush() // a snapshot is of no use before the log reaches it
	s.background.start(true, func() {
		if finish() != nil {
			return // the recording does without
		}
		s.kept, s.peak = append(s.kept, newest), max(s.peak, resident)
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
	for _, region := range slices.Concat(img.exposedRegions(reachable), img.exposedRegions(foreign)) {
		s.Apply(inherit(region.Span, trace.Exposed, trace.Exposed))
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
	buffer := t.allocate(most)
	defer t.image.scratch.release(buffer)
	defer t.BlockSignals()()
	for at := span.Addr; at < span.End(); at += most * base.PageSize {
		length := min(most*base.PageSize, uint64(span.End()-at))
		if t.Inject(unix.SYS_MINCORE, uint64(at), length, uint64(buffer.Addr)) != 0 {
			return []base.Span{span}
		}
		for i, state := range t.image.Mem.Bytes(base.Span{Addr: buffer.Addr, Len: length / base.PageSize}) {
			if state&1 != 0 {
				parts = append(parts, base.Span{Addr: at + base.Addr(i)*base.PageSize, Len: base.PageSize})
			}
		}
		parts = base.Union(parts)
	}
	return parts
}
