package engine

import (
	"cmp"
	"slices"
	"syscall"
	"time"

	"github.com/ttd/ttd/engine/internal/trace"
)

// Recording is an open recording. It is safe for concurrent use. The slices that it returns are shared: do not change them.
type Recording struct {
	path   string
	trace  *trace.Reader
	info   Info
	images []Image
}

// Info describes a recording as a whole.
type Info struct {
	Command  []string
	Dir      string // the working directory
	Started  time.Time
	Duration time.Duration
	Status   int    // as a shell gives it; zero unless Complete
	Complete bool   // false if the recorder was killed, or ran out of space
	CPU      string // the processor's model, and the level that the program was held to, if any
	Features []string
	Warnings []string
	Chaos    bool
	Seed     uint64
	Attached bool // to a process that was already running

	Events, Size       uint64 // Size is in bytes
	Processes, Threads int
	Version            int // of the format
}

// Image is one address space, from fork or exec to exec or exit.
type Image struct {
	ID         ImageID
	PID        TID
	Parent     ImageID // what it was forked or exec'd from, or 0
	Next       ImageID // what this process became by exec, or 0
	Forked     bool
	Resumed    bool // the recording begins part way through it
	Program    string
	Command    []string
	Start, End Position
	Events     uint64
	Threads    []TID // all that ever ran in it, oldest first
	Ended      bool  // the process ended in this image, with Status
	Status     syscall.WaitStatus
	Detached   bool // ttd let go of the process in this image, and it ran on
}

// Open opens a recording's directory, or a packed file. A directory opens at once whatever its size, since its parts
// are read and checked as they are needed. A packed file is first unpacked into a temporary directory.
func Open(path string) (*Recording, error) {
	reader, err := trace.Open(path)
	if err != nil {
		return nil, err
	}
	r := &Recording{path: path, trace: reader, info: describe(reader)}
	for _, image := range reader.Images() {
		r.images = append(r.images, Image{
			ID: image.ID, PID: image.PID, Parent: image.Parent, Next: image.Next, Forked: image.Forked, Resumed: image.Resumed,
			Program: image.Program, Command: image.Command, Start: image.Start, End: image.End,
			Events: image.Events, Threads: image.Threads, Ended: image.Ended, Status: image.Status,
			Detached: r.info.Attached && image.Closed && !image.Ended && image.Next == 0,
		})
	}
	return r, nil
}

func describe(reader *trace.Reader) Info {
	h := reader.Header()
	info := Info{
		Command: h.Command, Dir: h.Dir, Started: h.Started, Duration: reader.Duration(), Status: reader.Status(),
		Complete: reader.Complete(), CPU: cmp.Or(h.Model, h.CPU), Features: h.Features, Warnings: reader.Warnings(),
		Chaos: h.Chaos, Seed: h.Seed, Size: reader.Size(), Version: h.Version, Attached: h.Attached,
	}
	if h.Model != "" && h.CPU != "" {
		info.CPU = h.Model + " as " + h.CPU
	}
	processes, threads := map[TID]bool{}, map[Thread]bool{}
	for _, image := range reader.Images() {
		info.Events += image.Events
		for _, tid := range image.Threads {
			pid := image.ProcessOf(tid)
			processes[pid], threads[Thread{TID: tid, PID: pid}] = true, true
		}
	}
	info.Processes, info.Threads = len(processes), len(threads)
	return info
}

// Close releases the recording. Close its replayers first.
func (r *Recording) Close() error { return r.trace.Close() }

// Path returns what was given to Open.
func (r *Recording) Path() string { return r.path }

// Info describes the recording.
func (r *Recording) Info() Info { return r.info }

// Images returns the images by ID. A recording that was cut short at its very start has none.
func (r *Recording) Images() []Image { return r.images }

// Image finds one of Images.
func (r *Recording) Image(id ImageID) (Image, bool) {
	i, ok := slices.BinarySearchFunc(r.images, id, func(image Image, id ImageID) int { return cmp.Compare(image.ID, id) })
	if !ok {
		return Image{}, false
	}
	return r.images[i], true
}
