package trace

import (
	"os"
	"syscall"
)

// lockDir takes a lock on a directory, which lasts until the file is closed or its process ends.
// The file is closed on exec, so a recorded program does not have it.
func lockDir(path string, how int) (*os.File, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(f.Fd()), how); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// InProgress reports whether a writer has the recording at path.
func InProgress(path string) bool {
	f, err := lockDir(path+"/.", syscall.LOCK_SH|syscall.LOCK_NB) // path may be a symbolic link
	if err == nil {
		f.Close()
	}
	return err == syscall.EWOULDBLOCK
}

// InProgress reports whether a writer still has the recording.
func (r *Reader) InProgress() bool { return InProgress(r.dir) }
