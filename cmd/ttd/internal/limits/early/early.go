// Package early keeps ttd alive until it can report a limit on open files. A library opens a file as it starts, and if
// that takes one of the last descriptors, the runtime cannot make its poller and dumps. With none left the open just fails.
//
// It imports only syscall, so that it is initialised before package os, and so before whatever opens files.
package early

import "syscall"

func init() {
	const needed = 3 // the file, and the poller's two
	var taken []int
	for len(taken) < needed {
		fd, err := syscall.Open("/", syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
		if err == syscall.EMFILE {
			return
		} else if err != nil {
			break
		}
		taken = append(taken, fd)
	}
	for _, fd := range taken {
		syscall.Close(fd)
	}
}
