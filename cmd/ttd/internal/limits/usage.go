package limits

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// filesFor returns the limit under which count descriptors are free. It opens nothing.
func filesFor(count uint64) (limit uint64) {
	for ; count > 0; limit++ {
		if _, err := unix.FcntlInt(uintptr(limit), unix.F_GETFD, 0); err != nil {
			count--
		}
	}
	return limit
}

func addressSpaceInUse() uint64 {
	status, _ := os.ReadFile("/proc/self/status")
	return field(string(status), "VmSize") << 10
}

// allTasks counts the machine's threads.
func allTasks() uint64 {
	var info unix.Sysinfo_t
	_ = unix.Sysinfo(&info) // it fails only for a bad argument
	return uint64(info.Procs)
}

// ownTasks counts the user's threads.
func ownTasks() (count uint64) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if _, err := strconv.Atoi(entry.Name()); err != nil {
			continue
		}
		status, _ := os.ReadFile("/proc/" + entry.Name() + "/status") // it may have ended
		if text := string(status); field(text, "Uid") == uint64(os.Getuid()) {
			count += field(text, "Threads")
		}
	}
	return count
}

// field returns the first number in a line of /proc/PID/status, or zero.
func field(status, name string) (n uint64) {
	_, rest, _ := strings.Cut(status, "\n"+name+":")
	_, _ = fmt.Sscan(rest, &n)
	return n
}
