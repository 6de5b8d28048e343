package timeline

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// availableMemory returns what the machine has free, or what ttd's control groups have left if that is less.
func availableMemory() uint64 {
	available := uint64(1 << 30) // a guess, for a system that does not say
	info, _ := os.ReadFile("/proc/meminfo")
	if _, rest, ok := strings.Cut(string(info), "MemAvailable:"); ok {
		if _, err := fmt.Sscan(rest, &available); err == nil {
			available <<= 10
		}
	}
	return min(available, memory.room())
}

// pointLimit returns how many checkpoints there may be. Each is a process, so it is half of those that may be started.
func pointLimit() int {
	const fewest, most = 16, 2000 // the second keeps thinning, and leaving, quick
	room := processes.room()
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NPROC, &limit) == nil {
		room = min(room, limit.Cur)
	}
	return int(min(max(room/2, fewest), most))
}

// gauge names the file that has a control group's limit, and the file and line that have what it uses.
type gauge struct{ limit, used, line string }

// controller is a resource, as the unified hierarchy of control groups and its own older one account for it.
type controller struct {
	name         string
	unified, old gauge
}

var (
	// Cached files are left out, as they give way.
	memory    = controller{"memory", gauge{"memory.max", "memory.stat", "anon "}, gauge{"memory.limit_in_bytes", "memory.stat", "total_rss "}}
	processes = controller{"pids", gauge{"pids.max", "pids.current", ""}, gauge{"pids.max", "pids.current", ""}}
)

func (c controller) room() uint64 {
	groups, _ := os.ReadFile("/proc/self/cgroup")
	return c.roomIn("/sys/fs/cgroup", string(groups))
}

// roomIn returns the least that the listed control groups and their ancestors can still be given.
func (c controller) roomIn(root, groups string) uint64 {
	room := ^uint64(0)
	for line := range strings.Lines(groups) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) < 3 || fields[1] != "" && fields[1] != c.name {
			continue
		}
		g := c.unified
		if fields[1] != "" {
			g = c.old
		}
		for group := filepath.Clean("/" + fields[2]); ; group = filepath.Dir(group) {
			dir := filepath.Join(root, fields[1], group)
			if limit, ok := readNumber(filepath.Join(dir, g.limit), ""); ok {
				used, _ := readNumber(filepath.Join(dir, g.used), g.line)
				room = min(room, limit-min(used, limit))
			}
			if group == "/" {
				break
			}
		}
	}
	return room
}

func readNumber(path, prefix string) (n uint64, ok bool) {
	text, _ := os.ReadFile(path)
	for line := range strings.Lines(string(text)) {
		if rest, found := strings.CutPrefix(line, prefix); found {
			_, err := fmt.Sscan(rest, &n)
			return n, err == nil
		}
	}
	return 0, false
}
