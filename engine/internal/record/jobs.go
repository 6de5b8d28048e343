package record

import (
	"os"
	"os/signal"

	"golang.org/x/sys/unix"
)

// jobControl makes Ctrl-Z work. ttd must run on until the program has dealt with the signal, and then stop as it has,
// since ttd is the child that the shell is waiting for.
type jobControl struct{ asked chan os.Signal }

// watch starts catching SIGTSTP, and returns the function that ends that.
func (j *jobControl) watch() func() {
	j.asked = make(chan os.Signal, 1)
	signal.Notify(j.asked, unix.SIGTSTP)
	return func() { signal.Stop(j.asked) }
}

// follow stops ttd after the first process has stopped, unless that was only the process's own affair.
func (j *jobControl) follow(cause unix.Signal) {
	select {
	case <-j.asked:
	default:
		if cause != unix.SIGTSTP || !inForeground() {
			return
		}
	}
	_ = unix.Tgkill(unix.Getpid(), unix.Gettid(), unix.SIGSTOP) // a process may always signal itself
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
