package events

import (
	"fmt"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine"
)

// Process is one recorded process.
type Process struct {
	PID, Parent engine.TID
	Command     []string       // of its last image, not escaped
	Images      []engine.Image // one more for each exec
	Ended       bool
	Status      syscall.WaitStatus
}

// Outcome says how the process ended: "exit 0", "SIGSEGV", "cut short", or "ran on" once ttd let go.
func (p Process) Outcome() string {
	switch {
	case !p.Ended && len(p.Images) > 0 && p.Last().Detached:
		return "ran on"
	case !p.Ended:
		return "cut short"
	case p.Status.Signaled():
		return SignalName(int(p.Status.Signal()))
	}
	return fmt.Sprintf("exit %d", p.Status.ExitStatus())
}

// First and Last return the images that the process starts and ends in.
func (p Process) First() engine.Image { return p.Images[0] }

func (p Process) Last() engine.Image { return p.Images[len(p.Images)-1] }

// IndexOf returns the place of an image among the process's, or -1.
func (p Process) IndexOf(id engine.ImageID) int {
	return slices.IndexFunc(p.Images, func(image engine.Image) bool { return image.ID == id })
}

var coreSignals = []syscall.Signal{
	syscall.SIGQUIT, syscall.SIGILL, syscall.SIGTRAP, syscall.SIGABRT, syscall.SIGBUS, syscall.SIGFPE,
	syscall.SIGSEGV, syscall.SIGXCPU, syscall.SIGXFSZ, syscall.SIGSYS,
}

// Crashed reports whether a signal that dumps core killed the process.
func (p Process) Crashed() bool {
	return p.Ended && p.Status.Signaled() && slices.Contains(coreSignals, p.Status.Signal())
}

// Failed reports whether the process ended with any status but 0.
func (p Process) Failed() bool { return p.Ended && p.Status != 0 }

// SignalName returns "SIGSEGV", or "signal 34" for one that has no name.
func SignalName(number int) string {
	if name := unix.SignalName(syscall.Signal(number)); name != "" {
		return name
	}
	return fmt.Sprintf("signal %d", number)
}

// groupProcesses joins images along their execs. It does not go by process id, which the kernel may reuse.
func groupProcesses(images []engine.Image) []Process {
	var processes []Process
	successors := map[engine.ImageID]int{}
	pids := map[engine.ImageID]engine.TID{}
	for _, image := range images {
		n, ok := successors[image.ID]
		if !ok {
			n = len(processes)
			processes = append(processes, Process{PID: image.PID, Parent: pids[image.Parent]})
		}
		p := &processes[n]
		p.Images = append(p.Images, image)
		p.Command, p.Ended, p.Status = image.Command, image.Ended, image.Status
		pids[image.ID], successors[image.Next] = image.PID, n
	}
	return processes
}

// ProcessOf returns the process that an image belongs to.
func (r *Recording) ProcessOf(image engine.ImageID) Process {
	for _, p := range r.Processes {
		if p.IndexOf(image) >= 0 {
			return p
		}
	}
	return Process{}
}

// AdjacentImage returns the image that follows or precedes another in the same process.
func (r *Recording) AdjacentImage(id engine.ImageID, direction engine.Direction) (engine.Image, bool) {
	p := r.ProcessOf(id)
	n := p.IndexOf(id) + int(direction)
	if n < 0 || n >= len(p.Images) {
		return engine.Image{}, false
	}
	return p.Images[n], true
}

// ExecOf returns the image whose exec laid out an address space: itself, or for a forked one an ancestor.
func (r *Recording) ExecOf(id engine.ImageID) engine.Image {
	image := r.Image(id)
	for image.Forked && image.Parent < image.ID {
		image = r.Image(image.Parent)
	}
	return image
}

// NearestMoment returns the moment of a process that goes with a position of any process. Of processes that had the
// same id, it takes the latest that had started by then.
func (r *Recording) NearestMoment(pid engine.TID, to engine.Position) (engine.Position, error) {
	var p Process
	for _, other := range r.Processes {
		if other.PID == pid && (p.Images == nil || other.First().Start.Event <= to.Event) {
			p = other
		}
	}
	if p.Images == nil {
		return to, fmt.Errorf("the recording has no process %d; `processes` lists them", pid)
	}
	if p.IndexOf(to.Image) >= 0 {
		return to, nil
	}
	for _, image := range p.Images {
		if to.Event <= image.Start.Event {
			return image.Start, nil
		}
		if to.Event <= image.End.Event {
			for event, err := range r.File.Events(engine.EventRange{Image: image.ID, From: to.Event}) {
				return event.Position, err
			}
		}
	}
	return p.Last().End, nil
}
