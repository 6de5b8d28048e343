// Package record runs a program under ptrace and logs all that it takes in from outside.
//
// One operating-system thread traces the whole tree. Each traced thread is a coroutine on it, so the code for a thread
// reads straight down and needs no locks: it yields only where it waits for the kernel or for its turn.
//
// One thread of an image runs program code at a time, and images that share writable memory take turns as a group.
// All else runs in parallel. A system call is logged whole when it returns; while it blocks, its thread stands just
// before the call, and the kernel writes its results to scratch memory.
//
// Inside the package, failures unwind as panics, as package tracee describes. None leaves the recorder's loop: each
// coroutine catches them, and Record returns the first as its error. Code outside that Catch, such as a flush or
// the end of a thread, may call only what cannot fail in that way, or must have a Catch of its own.
package record

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/fastpath"
	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/tracee"
	"github.com/ttd/ttd/engine/internal/translate"
	"github.com/ttd/ttd/engine/internal/x86"
	"github.com/ttd/ttd/engine/internal/x86/asm"
)

// Options say what to record and how.
type Options struct {
	Dir          string
	Path         string
	Command, Env []string
	Files        [3]*os.File
	CPU          x86.CPU
	CacheDir     string
	CPUName      string
	Chaos        bool
	Seed         uint64
	OwnCode      func(path string) []base.Span
	Checksum     bool
	Reference    bool
	// SnapshotEvery, if not zero, takes a snapshot after that many stops and at each failure, whatever they cost.
	SnapshotEvery int
	// Compared, if set, counts the bytes of shared memory that are searched for changes.
	Compared *uint64
	// Last, if not zero, is how much of the run's end to keep.
	Last      time.Duration
	Timeout   time.Duration // if not zero, when to kill the program
	MaxSize   uint64
	Warn      func(string)
	Outlived  func()
	Signalled func(unix.Signal)

	// PID, if not zero, is a running process to record in place of a new one. It is let go after For, unless that is zero.
	PID      int
	For      time.Duration
	Attached func()
}

// StartError says that the program never ran, or that ttd will not attach to the process. No recording is left.
type StartError struct{ Err error }

func (e StartError) Error() string { return e.Err.Error() }
func (e StartError) Unwrap() error { return e.Err }

var errNot64Bit = errors.New("it is a 32-bit program, and ttd records only x86-64")

// recorder is the state of one recording.
type recorder struct {
	Options
	loop
	forwarding
	departure
	timeLimit
	writer    *trace.Writer
	cache     *translate.Cache
	landmarks fastpath.Landmarks
	shared    sharedPage
	policy    policy
	outputs   outputs
	objects   objects
	outsiders outsiders
	rings     rings
	gathering gathering
	snapshots snapshotPlan
	staging   staging
	window    window
	vdso      vdso
	jobs      jobControl
	started   time.Time

	images    map[*image]bool // those that have not ended
	lastImage base.ImageID
	root      *process
	warned    map[string]bool
	buffer    []byte // for the record in hand
	err       error
}

// Record runs the program to its end, and returns its status as a shell gives it.
func Record(ctx context.Context, options Options) (status int, err error) {
	done := make(chan struct{})
	tracee.Go(func() {
		defer close(done)
		r := &recorder{snapshots: newSnapshotPlan(), Options: options, images: map[*image]bool{}, warned: map[string]bool{}}
		r.tracer, r.outsiders = unix.Gettid(), newOutsiders(r)
		defer r.ended.Store(true)
		status, err = r.record(ctx)
	})
	<-done
	return status, err
}

func (r *recorder) record(ctx context.Context) (int, error) {
	stopCatching, err := r.catchSignals()
	if err != nil {
		return 0, err
	}
	defer stopCatching()
	dir, _ := os.Getwd() // it is only for display
	if r.attached() {
		if err := r.vetProcess(); err != nil {
			return 0, StartError{err}
		}
		dir, _ = os.Readlink(procPath(r.PID, "cwd"))
		_, r.Command = titleOf(r.PID)
	}
	if err := r.open(dir); err != nil {
		return 0, err
	}
	defer r.cache.Close()
	defer r.objects.close()

	begin := r.start
	if r.attached() {
		begin = r.attach
	}
	if err := begin(); err != nil {
		r.writer.Discard()
		return 0, err
	}
	if r.attached() && r.For > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, r.For)
		defer cancel()
	}
	ctx, lift := r.limitTime(ctx)
	defer lift()
	r.run(ctx)
	r.snapshots.background.wait()
	r.staging.close()

	if r.lastImage == 0 {
		r.writer.Discard()
		if errors.Is(r.err, errNot64Bit) {
			return 0, StartError{errNot64Bit}
		}
		return 0, errors.Join(r.err, context.Cause(ctx))
	}
	status := r.root.status.ExitStatus()
	if r.root.status.Signaled() {
		status = 128 + int(r.root.status.Signal())
	}
	if r.timedOut {
		status = StatusTimedOut
	}
	fate := "the program was ended"
	if r.attached() {
		fate = "the process was let go"
	}
	if r.err != nil {
		r.writer.Warn(fate + " early: " + r.err.Error())
	}
	r.err = cmp.Or(r.err, r.writer.Close(status))
	if r.err != nil {
		return status, fmt.Errorf("%w; %s, and the recording is kept up to there", r.err, fate)
	}
	return status, nil
}

func (r *recorder) open(dir string) (err error) {
	options := translate.Options{Reference: r.Reference, XCR0: r.CPU.XCR0(), SaveArea: r.CPU.SaveArea()}
	if fixAddresses() { // otherwise nothing that is saved would be of use again
		options.Dir = r.CacheDir
		options.Content = func(id trace.BlobID) (*os.File, error) { return r.writer.OpenBlob(id) }
	}
	if r.Chaos {
		options.Preemptible = preemptibleIn(r.OwnCode)
	}
	if !r.Reference && !r.Checksum {
		options.FastPath = func(a *asm.Asm, links translate.Links) translate.FastEntries {
			return r.landmarks.EmitRecord(a, links, r.CPU)
		}
	}
	if r.cache, err = translate.NewCache(options); err != nil {
		return err
	}
	r.started = time.Now()
	r.writer, err = trace.Create(r.Dir, trace.Header{
		Command: r.Command, Dir: dir, Started: r.started, CPU: r.CPUName, Model: x86.Model(), Features: r.CPU.Features(),
		Chaos: r.Chaos, Seed: r.Seed, Checksum: r.Checksum, Reserved: layout.Reserved, Last: r.Last, SaveArea: r.CPU.SaveArea(),
		Attached: r.attached(),
	}, r.MaxSize)
	if err != nil {
		r.cache.Close()
		return err
	}
	r.shared.init(r.cache.Shared())
	r.policy = fair{}
	if r.Chaos {
		r.policy = newChaotic(r)
	}
	return nil
}

// fixAddresses disables address randomisation for this thread's children, which lets them share translations.
// Where that is refused, recording works without.
func fixAddresses() bool {
	const query, noRandomise = 0xffff_ffff, 0x0004_0000
	old, _, errno := unix.RawSyscall(unix.SYS_PERSONALITY, query, 0, 0)
	if errno == 0 {
		_, _, errno = unix.RawSyscall(unix.SYS_PERSONALITY, old|noRandomise, 0, 0)
	}
	return errno == 0
}

func (r *recorder) start() error {
	r.outputs.init(r.Files[1], r.Files[2], &r.shared)
	first, err := tracee.Start(tracee.Program{Path: r.Path, Args: r.Command, Env: r.Env, Files: r.Files[:], Follow: true})
	if errno, ok := err.(unix.Errno); ok {
		return StartError{errno}
	} else if err != nil {
		return err
	}
	if r.relay != nil {
		if err := r.relay.Watch(r.wake); err != nil {
			tracee.Kill(first.ID)
			return err
		}
	}
	r.root = &process{pid: base.TID(first.ID)}
	t := r.newThread(first, r.root)
	t.start(func() { t.beginProgram(trace.ImageInfo{}) })
	return nil
}

// warn tells the user something once, and keeps it with the recording.
func (r *recorder) warn(format string, args ...any) {
	const most = 200
	text := fmt.Sprintf(format, args...)
	if r.warned[text] || len(r.warned) >= most {
		return
	}
	r.warned[text] = true
	r.writer.Warn(text)
	if r.Warn != nil {
		r.Warn(text)
	}
}

// fail ends the recording early.
func (r *recorder) fail(err error) {
	if r.err == nil {
		r.err = err
	}
	r.stop()
}

// stop kills a program that ttd has started, and lets go of one that it has attached to.
func (r *recorder) stop() {
	if r.attached() {
		r.beginLeaving()
	} else {
		r.killAll()
	}
}
