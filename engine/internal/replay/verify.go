package replay

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"runtime"
	"sync"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/probe"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/tracee"
)

// maxWaiting bounds the forked images that wait, each as a process, for a worker.
const maxWaiting = 32

// task is an image to verify. A forked one comes with a checkpoint of its parent.
type task struct {
	image   base.ImageID
	parent  *Checkpoint
	auditor *auditor // or nil
}

// verifier replays all images, on all cores.
type verifier struct {
	env   *Env
	ctx   context.Context
	audit *probe.Audit // or nil

	mu       sync.Mutex
	changed  sync.Cond
	roots    []task
	forks    []task
	working  int
	verified map[base.ImageID]base.EventNumber // the events below it are checked
	awaited  base.Position                     // by the printer
	err      error
}

// Verify replays every image to its end. It writes each piece of output once the replay has produced the same bytes.
func (e *Env) Verify(ctx context.Context, streams [2]io.Writer) error {
	return e.verifyAll(ctx, streams, nil)
}

// verifyAll makes an audit on the way, if it is given one, and then prints nothing.
func (e *Env) verifyAll(ctx context.Context, streams [2]io.Writer, audit *probe.Audit) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	v := &verifier{env: e, ctx: ctx, audit: audit, verified: map[base.ImageID]base.EventNumber{}}
	v.changed.L = &v.mu
	images := e.Trace.Images()
	_, drafts := e.Trace.Snapshots().List()
	for _, at := range drafts {
		if !e.Trace.InProgress() {
			e.ReportSnapshot(at, errors.New("the recorder has not finished writing it"))
		}
	}
	for _, image := range images {
		if !image.Forked && v.wants(image.ID) {
			v.roots = append(v.roots, task{image: image.ID})
		}
	}
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), len(images)) {
		workers.Add(1)
		tracee.Go(func() {
			defer workers.Done()
			for t, ok := v.take(); ok; t, ok = v.take() {
				v.done(tracee.Catch(func() { v.verify(t) }))
			}
		})
	}
	var printErr error
	if audit == nil {
		printErr = v.print(streams)
	}
	if printErr != nil {
		cancel()
	}
	workers.Wait()
	for _, t := range v.forks {
		t.parent.Close()
	}
	if printErr != nil {
		return printErr
	}
	return v.err
}

// wants reports whether any of an image is to be replayed.
func (v *verifier) wants(image base.ImageID) bool {
	return v.audit == nil || v.audit.Image == 0 || v.env.leadsTo(image, v.audit.Image)
}

func (v *verifier) idle() bool {
	return v.working == 0 && (v.err != nil || len(v.roots)+len(v.forks) == 0)
}

func (v *verifier) take() (t task, ok bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for v.err == nil && v.working > 0 && len(v.roots)+len(v.forks) == 0 {
		v.changed.Wait()
	}
	queue := &v.forks
	if len(v.forks) == 0 {
		queue = &v.roots
	}
	if v.err != nil || len(*queue) == 0 {
		return t, false
	}
	t, *queue = (*queue)[0], (*queue)[1:]
	v.working++
	return t, true
}

func (v *verifier) update(change func()) {
	v.mu.Lock()
	defer v.mu.Unlock()
	change()
	v.changed.Broadcast()
}

func (v *verifier) done(err error) {
	v.update(func() {
		v.working--
		if v.err == nil {
			v.err = err
		}
	})
}

func (v *verifier) verify(t task) {
	var m *Machine
	if t.parent == nil {
		m = v.env.start(t.image)
	} else {
		func() {
			defer t.parent.Close()
			m = t.parent.restore()
		}()
	}
	defer m.Close()
	m.slice = longSlice
	if t.parent != nil {
		m.becomeChild(t.image)
	}
	if v.audit != nil {
		v.auditImage(m, cmp.Or(t.auditor, &auditor{Audit: v.audit}))
		return
	}
	for _, at := range v.env.Trace.SnapshotsOf(t.image) {
		v.runTo(m, Goal{at})
		if m.Position() == at {
			m.checkSnapshot()
		} else {
			v.env.ReportSnapshot(at, errors.New("the run has no such moment"))
		}
	}
	v.runTo(m, Goal{m.image.End})
	m.verifyEnd()
	v.fork(m, nil)
	v.update(func() { v.verified[t.image] = m.next.Event() + 1 })
}

func (v *verifier) runTo(m *Machine, goal Goal) {
	for !m.Reached(goal) {
		tracee.Check(v.ctx.Err())
		before := m.next.Event()
		if m.due() {
			v.fork(m, nil)
		}
		from := m.run.Tick
		m.advance(goal)
		if v.env.Verified != nil {
			v.env.Verified.Add(uint64(m.run.Tick - from))
		}
		if next := m.next.Event(); next != before && m.image.Outputs > 0 {
			v.advance(m.image.ID, next)
		}
	}
}

func (v *verifier) auditImage(m *Machine, a *auditor) {
	defer a.feed.busy.Wait()
	a.attach(m)
	for goal := (Goal{m.image.End}); ; {
		tracee.Check(v.ctx.Err())
		if m.due() && v.fork(m, a) && v.audit.Image != 0 {
			return // the rest is of no use to the child
		}
		if m.Reached(goal) {
			break
		}
		from := m.run.Tick
		a.advance(goal)
		if v.env.Verified != nil {
			v.env.Verified.Add(uint64(m.run.Tick - from))
		}
	}
	m.verifyEnd()
	a.end()
}

// forkedBy returns the image that an event of another forks, if it is in the recording.
func (e *Env) forkedBy(parent base.ImageID, r trace.Record) (child trace.Image, ok bool) {
	spawn, ok := r.Find(trace.Spawn)
	if ok {
		child, ok = e.Trace.Image(spawn.Child().Image)
	}
	return child, ok && child.Forked && child.Parent == parent
}

// fork verifies or queues the child of the event that is due, and reports whether it has one that is wanted.
func (v *verifier) fork(m *Machine, a *auditor) bool {
	child, ok := v.env.forkedBy(m.image.ID, m.next)
	if !ok || !v.wants(child.ID) {
		return false
	}
	t, queued := task{image: child.ID}, false
	if a != nil {
		t.auditor = a.fork(child.ID)
	}
	t.parent = m.checkpoint()
	v.update(func() {
		queued = len(v.forks) < maxWaiting
		if queued {
			v.forks = append(v.forks, t)
		}
	})
	if !queued {
		v.verify(t)
	}
	return true
}

// advance notes that an image's events below next are checked, and wakes the printer only if it waits for one of them.
func (v *verifier) advance(image base.ImageID, next base.EventNumber) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.verified[image] = next
	if v.awaited.Image == image && v.awaited.Event < next {
		v.changed.Broadcast()
	}
}

// await reports whether an event has been checked. With wait it returns false only if it never will be.
func (v *verifier) await(ref base.Position, wait bool) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	for v.awaited = ref; wait && v.verified[ref.Image] <= ref.Event && !v.idle(); {
		v.changed.Wait()
	}
	v.awaited = base.Position{}
	return v.verified[ref.Image] > ref.Event
}

// print writes the output in the recorded order, as far as it has been verified.
func (v *verifier) print(streams [2]io.Writer) error {
	out, stream := bufio.NewWriterSize(streams[0], 64<<10), base.Addr(1)
	for item, err := range v.env.Trace.Outputs() {
		if err != nil {
			return errors.Join(err, out.Flush())
		}
		ref := item.Record.Position(item.Image.ID)
		if !v.await(ref, false) {
			if err := out.Flush(); err != nil || !v.await(ref, true) {
				return err
			}
		}
		for c := range item.Record.Chunks() {
			if c.Role != trace.Output {
				continue
			}
			if c.Addr != stream {
				if err := out.Flush(); err != nil {
					return err
				}
				out.Reset(streams[c.Addr-1])
				stream = c.Addr
			}
			if _, err := out.Write(c.Data); err != nil {
				return err
			}
		}
	}
	return out.Flush()
}
