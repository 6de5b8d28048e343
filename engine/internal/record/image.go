package record

import (
	"syscall"
	"time"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/runner"
	"github.com/ttd/ttd/engine/internal/seccomp"
	"github.com/ttd/ttd/engine/internal/space"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/tracee"
)

// image is one address space and its stream.
type image struct {
	*runner.Runner
	rec           *recorder
	id            base.ImageID
	info          trace.ImageInfo
	stream        *trace.Stream
	process       *process
	group         *group
	threads       []*thread // those that are alive as far as the log goes, oldest first
	kernelThreads int       // threads that the kernel still has in it
	ended         bool
	livesOn       bool // its process does, in another image or natively

	sends       int // fast calls that have sent data since the last slice began, up to busySends
	vdsoAt      base.Span
	ranNatively bool // its program began before ttd attached

	current     *thread // the one that the log has running
	running     *thread // the one that is in translated code now
	placeholder *thread
	// known is the last moment that is sure to be in the log's past. A killed image ends there.
	known struct {
		tick base.Tick
		pc   base.Addr
	}

	loggedAt    time.Duration // the end of its last event
	buffers     buffers
	sharesFiles bool // with another image, or its threads do not
	quiet       int  // flushes since its last event
	stuck       bool // no stop since the last flush

	snapshots      imageSnapshots
	uncut          bool // the open cut needs a snapshot of it
	scratch        scratch
	listedWritable []base.Span     // what the fast path has been told is writable
	judged         seccomp.CallSet // what the fast path leaves to ttd
	remapping      remapping
	brk            base.Addr
	undumpable     bool
	uses           map[trace.ObjectID]*user
	rings          []*ring     // those that it has used last
	foreign        []base.Span // what it maps that outsiders can write
	surveyed       uint64      // the outsiders' generation for which that holds, or zero
	stores         stores
	behind         []*user     // those of its uses that have pending changes
	pendingPrivate []base.Span // what threads that are gone have changed
}

func (r *recorder) newImage(info trace.ImageInfo, t *thread, s *space.Space, mem *tracee.Memory) *image {
	info.PID = t.process.pid
	img := &image{
		Runner: runner.New(r.cache, s, mem, 0), rec: r, id: info.ID, stream: r.writer.NewStream(info),
		process: t.process, current: t, buffers: buffers{start: layout.Buffer, drained: layout.Buffer}, info: info, uses: map[trace.ObjectID]*user{},
	}
	img.stores.run, img.FollowRemaps, img.Meanwhile = img.Runner, img.drainStopped, img.drainBacklog
	img.group = &group{images: []*image{img}}
	img.enter(t)
	if !info.Forked && info.Parent != 0 {
		img.snapshots.ranAt = img.cpuTime()
	}
	r.images[img] = true
	return img
}

func (r *recorder) nextImage() base.ImageID {
	r.lastImage++
	return r.lastImage
}

func (img *image) enter(t *thread) {
	t.image, img.threads = img, append(img.threads, t)
	img.kernelThreads++
}

// leave lets go of a thread that has died or called exec, and of the image with the last.
func (img *image) leave(t *thread) {
	img.threads = without(img.threads, t)
	g := img.group
	img.kernelThreads--
	img.rec.policy.left(t)
	if img.kernelThreads > 0 {
		if img.ended && t.hasTurn && !img.rec.leaving {
			// The turn stays taken until the last is gone, for the kernel writes to shared memory as threads die.
			g.holders, t.hasTurn = append(without(g.holders, t), img.placeholderThread()), false
		}
		t.release()
		return
	}
	img.stream.End(syscall.WaitStatus(img.process.status), !img.livesOn)
	img.rec.objects.forget(img)
	img.Close()
	delete(img.rec.images, img)
	g.images, g.holders = without(g.images, img), without(g.holders, img.placeholder)
	if len(g.images) == 0 {
		img.rec.outsiders.disband(g)
	}
	t.release()
}

// placeholderThread returns a placeholder that holds the turn for an image that has ended.
func (img *image) placeholderThread() *thread {
	if img.placeholder == nil {
		img.placeholder = &thread{image: img, dying: true}
	}
	return img.placeholder
}

// contended reports whether another thread may want the turn.
func (img *image) contended() bool {
	return len(img.threads) > 1 || len(img.group.images) > 1 || len(img.group.dying) > 0
}

// observed reports whether the image's memory may be looked at while one of its threads is blocked in a call.
func (img *image) observed() bool { return img.contended() || img.rec.Last != 0 }

func (img *image) settled(pc uint64) { img.known.tick, img.known.pc = img.Tick, base.Addr(pc) }

// onFlush is called at each flush.
func (img *image) onFlush() {
	img.quiet++
	img.drainRunning()
	img.considerSnapshot()
	if img.running != nil && len(img.group.queue) > 0 {
		// A call that the fast path took to be unable to block may have, if an outside process cleared O_NONBLOCK.
		if img.stuck {
			img.rec.shared.forgetDescriptors()
			img.running.Interrupt()
		}
		img.stuck = true
	}
}

// noteProgress logs how far a long computation has got, so that a recording that is cut short has it.
func (img *image) noteProgress(t *thread) {
	if img.quiet >= 2 {
		t.logProgress()
	}
}

func (r *recorder) scratchBytes(n int) []byte {
	if cap(r.buffer) < n {
		r.buffer = make([]byte, n)
	}
	return r.buffer[:n]
}
