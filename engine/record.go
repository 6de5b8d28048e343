package engine

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/ttd/ttd/engine/internal/record"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/x86"
)

// RecordOptions say what to record and how.
type RecordOptions struct {
	Dir     string   // the recording; it must not exist
	Command []string // looked up in PATH as a shell would
	Env     []string // nil for ttd's own

	Stdin, Stdout, Stderr *os.File // nil for ttd's own

	Chaos bool
	Seed  uint64
	// OwnCode gives the parts of a mapped file in which chaos mode is to preempt most, in order, with offsets for
	// addresses. It is asked once about each file that has code. If it is nil, all code counts.
	OwnCode  func(path string) []Span
	Checksum bool   // log a hash of memory at each event
	CPU      string // "", or a level such as x86-64-v3 to hide newer features
	MaxSize  uint64 // stop when the recording reaches this many bytes; zero for no limit
	// Last, if not zero, keeps at least that much of the end of the run, and drops what is older.
	Last      time.Duration
	Reference bool // turn the translator's optimisations and the fast path off
	// Timeout, if not zero, kills a program that runs for longer. The status is then StatusTimedOut. It is not used with PID.
	Timeout time.Duration
	// CacheDir, if set, is where translated code is kept for later recordings and replays. It is made if need be.
	CacheDir string

	// Warn is given each warning once, as a line of text. It may be nil.
	Warn func(string)
	// Outlived is called if other processes live on after the first. It may be nil.
	Outlived func()
	// Signalled, if set, makes Record catch every signal that is sent to this process or its group, and see that the
	// program gets it once. It is told of each beforehand, and may cancel the recording instead. It is not told of what the
	// program sends to the group, or of signals that this process ignores. Only one recording at a time can have it.
	Signalled func(syscall.Signal)

	// PID, if not zero, is a running process to record, with the children that it starts from then on. Command, Env,
	// Signalled and the three files are then not used, and CPU must be empty.
	// The process dies if the caller does before Record returns.
	PID int
	// For, if not zero, is how long to stay attached.
	For time.Duration
	// Attached is called when the recording of a running process has begun. It may be nil.
	Attached func()

	snapshotEvery int     // stops; for tests
	compared      *uint64 // bytes of shared memory; for tests
}

// Record runs a program to its end, and returns its exit status as a shell gives it: 128+N for signal N.
// Cancelling ctx kills the program's processes and closes the recording cleanly.
// The error wraps ErrNotFound or ErrCannotRun if the program never started; then no recording is left.
//
// With PID, nothing is killed: on cancellation or failure the processes go on natively, and the status is 0 if the first
// still runs. The error wraps ErrCannotRun if ttd refuses to attach, which leaves the process as it was.
func Record(ctx context.Context, options RecordOptions) (status int, err error) {
	cpu, err := x86.ParseCPU(options.CPU)
	if err != nil {
		return 0, err
	}
	job := record.Options{
		Dir: options.Dir, CPU: cpu, CPUName: options.CPU, CacheDir: options.CacheDir, Chaos: options.Chaos, Seed: options.Seed, Checksum: options.Checksum,
		Last: options.Last, Compared: options.compared, SnapshotEvery: options.snapshotEvery, Reference: options.Reference,
		OwnCode: options.OwnCode, MaxSize: options.MaxSize, Timeout: options.Timeout, Warn: options.Warn, Outlived: options.Outlived,
	}
	if options.PID != 0 {
		return attach(ctx, options, job)
	}
	if len(options.Command) == 0 {
		return 0, trace.Errorf(ErrNotFound, "no program was named")
	}
	name := options.Command[0]
	if job.Path, err = findProgram(name); err != nil {
		return 0, err
	}
	job.Command, job.Env = options.Command, environment(options.Env)
	if options.Chaos {
		job.Env = withProcessors(job.Env, options.Seed)
	}
	job.Files = [3]*os.File{cmp.Or(options.Stdin, os.Stdin), cmp.Or(options.Stdout, os.Stdout), cmp.Or(options.Stderr, os.Stderr)}
	job.Signalled = options.Signalled
	status, err = record.Record(ctx, job)
	if start, ok := errors.AsType[record.StartError](err); ok {
		return 0, cannotStart(name, job.Path, start.Err)
	}
	return status, err
}

func attach(ctx context.Context, options RecordOptions, job record.Options) (status int, err error) {
	if options.CPU != "" {
		return 0, errors.New("a running process has already seen this processor, so none of its features can be hidden")
	}
	job.PID, job.For, job.Attached = options.PID, options.For, options.Attached
	status, err = record.Record(ctx, job)
	if start, ok := errors.AsType[record.StartError](err); ok {
		return 0, trace.Errorf(ErrCannotRun, "cannot attach to process %d: %v", options.PID, start.Err)
	}
	return status, err
}

func findProgram(name string) (string, error) {
	if strings.Contains(name, "/") {
		return name, nil
	}
	path, err := exec.LookPath(name)
	if err != nil && !errors.Is(err, exec.ErrDot) {
		return "", trace.Errorf(ErrNotFound, "cannot run %q: it is not in PATH", name)
	}
	return path, nil
}

func cannotStart(name, path string, cause error) error {
	info, statErr := os.Stat(path)
	switch {
	case errors.Is(cause, fs.ErrNotExist) && statErr == nil:
		return trace.Errorf(ErrNotFound, "cannot run %q: its interpreter or loader is missing", name)
	case errors.Is(cause, fs.ErrNotExist), cause == syscall.ENOTDIR:
		return trace.Errorf(ErrNotFound, "cannot run %q: there is no such file", name)
	case statErr == nil && info.IsDir():
		return trace.Errorf(ErrCannotRun, "cannot run %q: it is a directory", name)
	case cause == syscall.EACCES:
		return trace.Errorf(ErrCannotRun, "cannot run %q: it is not executable", name)
	case cause == syscall.ENOEXEC:
		return trace.Errorf(ErrCannotRun, "cannot run %q: it is neither an x86-64 program (a 32-bit one, say) nor a script that starts with #!", name)
	}
	return trace.Errorf(ErrCannotRun, "cannot record %q: %v", name, cause)
}

// withProcessors lets a Go program run more goroutines at once than a small machine would, unless the user has chosen.
// Chaos mode orders threads, so a goroutine can overtake only those that are on other threads.
func withProcessors(env []string, seed uint64) []string {
	const prefix = "GOMAXPROCS="
	if slices.ContainsFunc(env, func(entry string) bool { return strings.HasPrefix(entry, prefix) }) {
		return env
	}
	choices := []string{"4", "8", "2", "4"}
	return append(env, prefix+choices[seed%uint64(len(choices))])
}

// environment turns LeakSanitizer off, as it cannot work under ptrace. The user's own options come later, and win.
func environment(env []string) []string {
	const prefix, setting = "ASAN_OPTIONS=", "detect_leaks=0"
	if env == nil {
		env = os.Environ()
	}
	env = slices.Clone(env)
	for i, entry := range env {
		if own, ok := strings.CutPrefix(entry, prefix); ok {
			env[i] = prefix + setting + ":" + own
			return env
		}
	}
	return append(env, prefix+setting)
}
