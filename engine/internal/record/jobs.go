package record

import (
	"os"
	"os/signal"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/relay"
)

// jobControl makes Ctrl-Z work. ttd must run on until the program has dealt with the signal, and then stop as it has,
// since ttd is the child that the shell is waiting for.
type jobControl struct {
	asked     bool           // the job has been told to stop
	stoppedBy unix.Signal    // the first process is stopped, by this
	ctrlZ     chan os.Signal // for a recording that has no relay
}

// watch starts catching SIGTSTP, and returns the function that ends that.
func (j *jobControl) watch() func() {
	j.ctrlZ = make(chan os.Signal, 1)
	signal.Notify(j.ctrlZ, unix.SIGTSTP)
	return func() { signal.Stop(j.ctrlZ) }
}

// follow takes note that the first process has stopped. Unless the job is asked to, that is the process's own affair.
func (j *jobControl) follow(cause unix.Signal) {
	j.stoppedBy = cause
	select {
	case <-j.ctrlZ:
		j.asked = true
	default:
		j.asked = j.asked || cause == unix.SIGTSTP && inForeground()
	}
}

// stopIfDue stops ttd once the job has been asked to and the program has, whichever is heard of first.
func (j *jobControl) stopIfDue() {
	if j.asked && j.stoppedBy != 0 {
		relay.StopSelf(j.stoppedBy)
		j.asked, j.stoppedBy = false, 0
	}
}

func inForeground() bool {
	tty, err := unix.Open("/dev/tty", unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer unix.Close(tty)
	group, err := unix.IoctlGetInt(tty, unix.TIOCGPGRP)
	return err == nil && group == unix.Getpgrp()
}
