// Package limits checks ttd's resource limits before it starts work. Where threads, memory or the first descriptors run
// out, the Go runtime ends the process with a dump, so an error afterwards would come too late.
//
// No limit is changed: the recorded program inherits them.
package limits

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"

	"golang.org/x/sys/unix"

	_ "github.com/ttd/ttd/cmd/ttd/internal/limits/early"
)

// Needs is what a command takes, beyond what is in use when ttd starts.
type Needs struct {
	files, tasks           uint64
	fileSize, addressSpace uint64 // in bytes
}

const (
	codeCache = 512 << 20 // a file in memory, which ttd maps
	heap      = 256 << 20
	// replayHeap has room for symbols, and for threads, which take 72 MB each in a build that links the C library.
	replayHeap = 1536 << 20
)

// What the commands need.
var (
	ToRead   = Needs{files: 8, tasks: 8, addressSpace: heap}
	ToRecord = Needs{files: 32, tasks: 16, fileSize: codeCache, addressSpace: codeCache + heap}
	ToReplay = Needs{files: 32, tasks: 48, fileSize: codeCache, addressSpace: codeCache + replayHeap}
)

// limit is one resource limit, as the shell's ulimit shows it.
type limit struct {
	resource   int
	flag, what string
	unit       uint64
	unitName   string
	cause      unix.Errno // of a call that it makes fail
}

var (
	files        = limit{unix.RLIMIT_NOFILE, "-n", "open files", 1, "", unix.EMFILE}
	tasks        = limit{unix.RLIMIT_NPROC, "-u", "processes and threads", 1, "", unix.EAGAIN}
	fileSize     = limit{unix.RLIMIT_FSIZE, "-f", "file size", 1 << 10, " KiB", unix.EFBIG}
	addressSpace = limit{unix.RLIMIT_AS, "-v", "address space", 1 << 10, " KiB", unix.ENOMEM}
)

// value returns what ttd is held to.
func (l limit) value() uint64 {
	var r unix.Rlimit
	if unix.Getrlimit(l.resource, &r) != nil {
		return unix.RLIM_INFINITY
	}
	return r.Cur
}

// shown is the value as the user has set it.
func (l limit) shown() string {
	var r unix.Rlimit
	_ = unix.Getrlimit(l.resource, &r) // it fails only for a bad argument
	if l == files {
		r.Cur = r.Max // Go raises the soft limit to one below this
	}
	return fmt.Sprintf("the limit on %s (ulimit %s) is %d%s", l.what, l.flag, r.Cur/l.unit, l.unitName)
}

// require refuses a limit below need. The advice has some slack, since what is in use varies from run to run.
func (l limit) require(need, slack uint64) error {
	if l.value() >= need {
		return nil
	}
	return fmt.Errorf("%s, and ttd needs %d%s", l.shown(), (need+slack+l.unit-1)/l.unit, l.unitName)
}

// Check returns an error that names the first limit that is too low, and a value that will do.
func Check(needs Needs) error {
	if err := files.require(filesFor(needs.files), 5); err != nil {
		return err
	}
	if err := fileSize.require(needs.fileSize, 0); err != nil {
		return err
	}
	if addressSpace.value() != unix.RLIM_INFINITY {
		const slack = 512 << 20 // the runtime has started a varying number of threads by now
		if err := addressSpace.require(addressSpaceInUse()+needs.addressSpace, slack); err != nil {
			return err
		}
	}
	return checkTasks(needs.tasks)
}

func checkTasks(need uint64) error {
	const plenty = 4096
	most := tasks.value()
	if os.Getuid() == 0 || most >= allTasks()+plenty { // root is not held to it
		return nil
	}
	used := ownTasks()
	if err := tasks.require(used+need, 4); err != nil {
		return err
	}
	// A processor can take a thread of the runtime's, a tracer and a replay.
	processors := min(uint64(runtime.GOMAXPROCS(0)), 2+(most-used-need)/8)
	runtime.GOMAXPROCS(int(processors))
	startThreads(min(int(processors)+8, int(most-used)*3/4))
	return nil
}

// startThreads leaves the runtime with spare threads, for when the program has taken all that the limit allows.
func startThreads(count int) {
	var started sync.WaitGroup
	started.Add(count)
	for range count {
		go func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			started.Done()
			started.Wait()
		}()
	}
	started.Wait()
}

// Hint names the limit that may be behind an error, as words to add to it, or returns "".
func Hint(err error) string {
	for _, l := range []limit{files, tasks, fileSize, addressSpace} {
		if errors.Is(err, l.cause) && l.value() != unix.RLIM_INFINITY {
			return "; " + l.shown()
		}
	}
	return ""
}
