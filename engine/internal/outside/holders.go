package outside

import (
	"bytes"
	"fmt"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// Holder returns a process that has a file open or mapped for writing, or zero. It passes over those that are inside.
// Another user's processes are closed to it.
func Holder(device, inode uint64, inside func(pid int) bool) int {
	for _, name := range list("/proc") {
		pid, err := strconv.Atoi(name)
		// Descriptors come first, since a process maps a file before it closes it.
		if err == nil && !inside(pid) && (hasOpen(pid, device, inode) || hasMapped(pid, device, inode)) {
			return pid
		}
	}
	return 0
}

func list(dir string) []string {
	f, err := os.Open(dir)
	if err != nil {
		return nil
	}
	defer f.Close()
	names, _ := f.Readdirnames(0) // a process may end meanwhile
	return names
}

func hasOpen(pid int, device, inode uint64) bool {
	dir := fmt.Sprintf("/proc/%d/fd/", pid)
	for _, fd := range list(dir) {
		var mode, file unix.Stat_t
		if unix.Lstat(dir+fd, &mode) == nil && mode.Mode&unix.S_IWUSR != 0 && unix.Stat(dir+fd, &file) == nil && file.Dev == device && file.Ino == inode {
			return true
		}
	}
	return false
}

func hasMapped(pid int, device, inode uint64) bool {
	file := fmt.Appendf(nil, " %02x:%02x %d ", unix.Major(device), unix.Minor(device), inode)
	maps, _ := os.ReadFile(fmt.Sprintf("/proc/%d/maps", pid)) // likewise
	for line := range bytes.Lines(maps) {
		if bytes.Contains(line, file) && (bytes.Contains(line, []byte("w-s ")) || bytes.Contains(line, []byte("wxs "))) {
			return true
		}
	}
	return false
}
