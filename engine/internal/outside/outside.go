// Package outside finds the processes outside a recording that can write to a file which the program maps.
//
// One that has the file already shows in /proc. One that comes later has to open it, and inside that open the kernel
// signals the thread that is running the program. So the thread has stopped before the newcomer can map the file.
package outside

import (
	"encoding/binary"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// Alarm stops one thread at a time when a file is opened. It sends SIGSTOP, which no mask holds back.
type Alarm struct {
	fd     int
	thread int
}

// Watch names a file within an Alarm.
type Watch int32

// News is what has happened to a file.
type News struct {
	Opened bool
	Left   bool // a writer has let go of it
}

// NewAlarm returns one that has no thread yet.
func NewAlarm() (*Alarm, error) {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC)
	if err != nil {
		return nil, err
	}
	if _, err = unix.FcntlInt(uintptr(fd), unix.F_SETFL, unix.O_ASYNC|unix.O_NONBLOCK); err == nil {
		_, err = unix.FcntlInt(uintptr(fd), unix.F_SETSIG, int(unix.SIGSTOP))
	}
	if err != nil {
		unix.Close(fd)
		return nil, err
	}
	return &Alarm{fd: fd}, nil
}

// Close does not wait, as the kernel takes milliseconds to.
func (a *Alarm) Close() {
	a.Aim(0)
	go unix.Close(a.fd)
}

// Add watches a file.
func (a *Alarm) Add(f *os.File) (Watch, error) {
	watch, err := unix.InotifyAddWatch(a.fd, fmt.Sprintf("/proc/self/fd/%d", f.Fd()), unix.IN_OPEN|unix.IN_CLOSE_WRITE)
	return Watch(watch), err
}

// Remove ends a watch.
func (a *Alarm) Remove(watch Watch) {
	_, _ = unix.InotifyRmWatch(a.fd, uint32(watch)) // it has ended by itself if the file system is gone
}

// Aim chooses the thread to stop, or with zero none.
func (a *Alarm) Aim(thread int) {
	if thread != a.thread {
		setOwner(a.fd, thread)
		a.thread = thread
	}
}

// Rang reports whether there is news.
func (a *Alarm) Rang() bool {
	queued, _ := unix.IoctlGetInt(a.fd, unix.TIOCINQ) // it cannot fail on inotify
	return queued > 0
}

// Take adds what has happened since the last time to news.
func (a *Alarm) Take(news map[Watch]News) {
	var queue [64 * unix.SizeofInotifyEvent]byte // those of a file have no names
	for {
		n, err := unix.Read(a.fd, queue[:])
		if err != nil {
			return
		}
		for events := queue[:n]; len(events) > 0; events = events[unix.SizeofInotifyEvent:] {
			watch, mask := Watch(binary.NativeEndian.Uint32(events)), binary.NativeEndian.Uint32(events[4:])
			news[watch] = News{news[watch].Opened || mask&unix.IN_OPEN != 0, news[watch].Left || mask&unix.IN_CLOSE_WRITE != 0}
		}
	}
}

// Overflow is the watch of news that is about every file: the kernel has dropped some.
const Overflow Watch = -1
