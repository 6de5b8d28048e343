// Package replay runs a recorded image again.
//
// A Machine is one blank, confined process in which one host thread plays all of the image's threads. It makes none
// of the program's system calls: their effects come from the recording, and at each event the replay is checked
// against it. Memory is mapped writable whatever the program asked for, because no fault has to happen again:
// a fault is an event at a position, like any other.
//
// Machines belong to the operating-system thread that made them. Checkpoints belong to none.
//
// Inside the package, failures unwind as panics, as package tracee describes. None leaves it: an exported function
// that can fail catches them and returns an error. After one, a machine may be part way through a step.
package replay

import (
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/fastpath"
	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/tracee"
	"github.com/ttd/ttd/engine/internal/translate"
	"github.com/ttd/ttd/engine/internal/x86"
)

// Env is what all machines of one replay have in common. It is safe for concurrent use.
type Env struct {
	Trace *trace.Reader
	// Warnings, if set before the first machine, hears of what the replay does without.
	Warnings *log.Logger
	// Verified, if set, counts the ticks that Verify has replayed.
	Verified *atomic.Uint64
	reported sync.Map // the snapshots that Warnings has heard of

	cache *translate.Cache
	fast  bool

	// Parked processes wait on a pipe of which only ttd has the other end, so they end when it does, however that is.
	lifeline, lifelineEnd *os.File
	reaping               sync.WaitGroup

	mu    sync.Mutex
	blank *parked
}

// NewEnv checks that this machine can replay a recording, and prepares to.
func NewEnv(reader *trace.Reader, reference bool, cacheDir string) (*Env, error) {
	header := reader.Header()
	if missing := x86.Missing(header.Features); len(missing) > 0 {
		return nil, trace.Errorf(trace.ErrUnsupported,
			"the recording needs a processor with %s; replay it on one, or record again with --cpu x86-64-v2 or x86-64-v3", strings.Join(missing, ", "))
	}
	xcr0 := x86.XCR0Of(header.Features)
	if area := header.SaveArea; area != (x86.SaveArea{}) && area.Offsets != x86.HostSaveArea(xcr0).Offsets {
		return nil, otherSaveArea(header.Model)
	}
	for _, ours := range layout.Reserved {
		if !slices.ContainsFunc(header.Reserved, func(s base.Span) bool { return s.Intersect(ours) == ours }) {
			return nil, trace.Errorf(trace.ErrUnsupported, "the recording leaves no room at %#x for this ttd; it needs a newer ttd", uint64(ours.Addr))
		}
	}
	options := translate.Options{Reference: reference, Dir: cacheDir, XCR0: xcr0, SaveArea: header.SaveArea}
	if !reference {
		options.FastPath = fastpath.EmitReplay
	}
	cache, err := translate.NewCache(options)
	if err != nil {
		return nil, err
	}
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		cache.Close()
		return nil, fmt.Errorf("cannot start a replay: %w", err)
	}
	return &Env{
		Trace: reader, cache: cache, fast: !reference,
		lifelineEnd: os.NewFile(uintptr(ends[0]), "lifeline"), lifeline: os.NewFile(uintptr(ends[1]), "lifeline"),
	}, nil
}

func otherSaveArea(model string) error {
	return trace.Errorf(trace.ErrUnsupported,
		"the recording needs a processor that lays out saved AVX-512 registers as %q does, and AMD and Intel differ in that; "+
			"replay it on the same make, or record again with --cpu x86-64-v3", model)
}

// checkOverrun explains a divergence, if the program can have run xsave on an area that is too small for this machine.
// Such a recording is not refused at the start, as its format does not give the layout, and many programs replay anyway.
func (e *Env) checkOverrun() error {
	header := e.Trace.Header()
	if header.SaveArea == (x86.SaveArea{}) && x86.OutgrowsAreaOf(header.Model, x86.XCR0Of(header.Features)) {
		return otherSaveArea(header.Model)
	}
	return nil
}

// Close waits for the replay's processes to end. All machines and checkpoints must be closed.
func (e *Env) Close() {
	if e.blank != nil {
		e.kill(e.blank.pid)
	}
	e.lifeline.Close()
	e.lifelineEnd.Close()
	e.reaping.Wait()
	e.cache.Close()
}

// kill ends a process without waiting for the kernel to free its memory.
func (e *Env) kill(pid int) {
	_ = unix.Kill(pid, unix.SIGKILL) // it may be dead already
	e.reaping.Go(func() { tracee.Kill(pid) })
}

// parked is a process that no thread traces.
type parked struct {
	mu  sync.Mutex
	pid int
}

// fork returns a traced copy of a parked process.
func (e *Env) fork(p *parked) *tracee.Thread {
	pid := func() int {
		p.mu.Lock()
		defer p.mu.Unlock()
		original := tracee.Attach(p.pid)
		defer original.Park()
		return mustFork(original)
	}()
	var copied *tracee.Thread
	if err := tracee.Catch(func() { copied = tracee.Attach(pid) }); err != nil {
		e.kill(pid)
		tracee.Check(err)
	}
	return copied
}

func mustFork(t *tracee.Thread) int {
	pid, err := t.Fork()
	if err != nil {
		tracee.Fail("cannot copy the replay's process (try a smaller --memory): %w", err)
	}
	return pid
}

// blankProcess returns a process that has nothing but ttd's ranges.
func (e *Env) blankProcess() *tracee.Thread {
	blank := func() *parked {
		e.mu.Lock()
		defer e.mu.Unlock()
		if e.blank == nil {
			e.blank = e.makeBlank()
		}
		return e.blank
	}()
	return e.fork(blank)
}

// makeBlank starts ttd's own program, and empties it before its first instruction.
func (e *Env) makeBlank() *parked {
	t, err := tracee.Start(tracee.Program{Path: "/proc/self/exe", Args: []string{"ttd"}, Files: []*os.File{e.lifelineEnd}, Apart: true})
	if err != nil {
		tracee.Fail("cannot start a replay: %w", err)
	}
	if err := tracee.Catch(func() { e.empty(t) }); err != nil {
		e.kill(t.ID)
		tracee.Check(err)
	}
	return &parked{pid: t.ID}
}

func (e *Env) empty(t *tracee.Thread) {
	mem := tracee.OpenMemory(t.ID)
	defer mem.Close()
	t.SetMask(^tracee.Faults)
	t.Boot(mem, tracee.Setup{Code: e.cache.File(), Filter: tracee.ReplayFilter()})
	mem.Store(layout.Arguments, []byte("ttd-replay\x00"))
	t.Inject(unix.SYS_PRCTL, unix.PR_SET_NAME, layout.Arguments)
	inherited, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", t.ID)) // if /proc were closed, opening its memory had failed
	for _, entry := range inherited {
		var fd uint64
		if _, err := fmt.Sscan(entry.Name(), &fd); err == nil && fd != layout.Lifeline {
			t.Inject(unix.SYS_CLOSE, fd)
		}
	}
	for _, gap := range []base.Span{
		base.Between(0, layout.Data), base.Between(layout.Data+layout.DataSize, layout.Code), base.Between(layout.Code+layout.CodeSize, layout.UserEnd),
	} {
		t.Inject(unix.SYS_MUNMAP, uint64(gap.Addr), gap.Len)
	}
	t.Park()
}
