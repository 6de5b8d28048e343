package session

import (
	"context"
	"fmt"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine"
)

// Process is one recorded process.
type Process struct {
	PID, Parent TID
	Command     []string // of its last image, not escaped
	Images      []Image  // one more for each exec
	Ended       bool
	Status      syscall.WaitStatus
}

// Outcome says how the process ended: "exit 0", "SIGSEGV" or "cut short".
func (p Process) Outcome() string {
	switch {
	case !p.Ended:
		return "cut short"
	case p.Status.Signaled():
		return signalName(int(p.Status.Signal()))
	}
	return fmt.Sprintf("exit %d", p.Status.ExitStatus())
}

func (p Process) first() Image { return p.Images[0] }
func (p Process) last() Image  { return p.Images[len(p.Images)-1] }

// indexOf returns the place of an image among the process's, or -1.
func (p Process) indexOf(id ImageID) int {
	return slices.IndexFunc(p.Images, func(image Image) bool { return image.ID == id })
}

func signalName(number int) string {
	if name := unix.SignalName(syscall.Signal(number)); name != "" {
		return name
	}
	return fmt.Sprintf("signal %d", number)
}

// groupProcesses joins images along their execs. It does not go by process id, which the kernel may reuse.
func groupProcesses(images []Image) []Process {
	var processes []Process
	successors := map[ImageID]int{}
	pids := map[ImageID]TID{}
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

// Processes lists the processes in the order in which they started.
func (s *Session) Processes() []Process { return slices.Clone(s.processes) }

// ProcessOf returns the process that an image belongs to.
func (s *Session) ProcessOf(image ImageID) Process {
	for _, p := range s.processes {
		if p.indexOf(image) >= 0 {
			return p
		}
	}
	return Process{}
}

// adjacentImage returns the image that follows or precedes another in the same process.
func (s *Session) adjacentImage(id ImageID, direction Direction) (Image, bool) {
	p := s.ProcessOf(id)
	n := p.indexOf(id) + int(direction)
	if n < 0 || n >= len(p.Images) {
		return Image{}, false
	}
	return p.Images[n], true
}

// execOf returns the image whose exec laid out an address space: itself, or for a forked one an ancestor.
func (s *Session) execOf(id ImageID) Image {
	image := s.image(id)
	for image.Forked && image.Parent < image.ID {
		image = s.image(image.Parent)
	}
	return image
}

// selectProcess moves to another process, at the moment nearest the cursor.
func (s *Session) selectProcess(ctx context.Context, pid TID) (State, error) {
	return s.jump(ctx, func(ctx context.Context) (arrival, error) {
		cursor := s.State().Position
		var found *Process
		for i, p := range s.processes {
			if p.PID == pid && (found == nil || p.first().Start.Event <= cursor.Event) {
				found = &s.processes[i]
			}
		}
		if found == nil {
			return arrival{}, fmt.Errorf("the recording has no process %d; `processes` lists them", pid)
		}
		to, err := s.nearestMoment(*found, cursor)
		if err != nil {
			return arrival{}, err
		}
		return arrival{stop: StopDone}, s.seek(ctx, to)
	})
}

// nearestMoment returns the moment of a process that goes with a position of any process.
func (s *Session) nearestMoment(p Process, to Position) (Position, error) {
	if p.indexOf(to.Image) >= 0 {
		return to, nil
	}
	for _, image := range p.Images {
		if to.Event <= image.Start.Event {
			return image.Start, nil
		}
		if to.Event <= image.End.Event {
			for event, err := range s.recording.Events(engine.EventRange{Image: image.ID, From: to.Event}) {
				return event.Position, err
			}
		}
	}
	return p.last().End, nil
}
