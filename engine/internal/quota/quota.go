// Package quota tells how much more memory, and how many more processes, ttd may have.
package quota

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// Memory returns what the machine has free, or what ttd's control groups have left if that is less.
func Memory() uint64 {
	available := uint64(1 << 30) // a guess, for a system that does not say
	info, _ := os.ReadFile("/proc/meminfo")
	if _, rest, ok := strings.Cut(string(info), "MemAvailable:"); ok {
		if _, err := fmt.Sscan(rest, &available); err == nil {
			available <<= 10
		}
	}
	return min(available, memory.available())
}

// Processes returns how many may be started.
func Processes() uint64 {
	available := processes.available()
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NPROC, &limit) == nil {
		available = min(available, limit.Cur)
	}
	return available
}

// limitFiles names the file that has a control group's limit, and the file and line that have what it uses.
type limitFiles struct{ limit, used, line string }

// controller is a resource, as the unified hierarchy of control groups and its own older one account for it.
type controller struct {
	name         string
	unified, old limitFiles
}

var (
	// Cached files are left out, as they give way.
	memory    = controller{"memory", limitFiles{"memory.max", "memory.stat", "anon "}, limitFiles{"memory.limit_in_bytes", "memory.stat", "total_rss "}}
	processes = controller{"pids", limitFiles{"pids.max", "pids.current", ""}, limitFiles{"pids.max", "pids.current", ""}}
)

func (c controller) available() uint64 {
	groups, _ := os.ReadFile("/proc/self/cgroup")
	return c.availableIn("/sys/fs/cgroup", string(groups))
}

// availableIn returns the least that the listed control groups and their ancestors can still be given.
func (c controller) availableIn(root, groups string) uint64 {
	available := ^uint64(0)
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
				available = min(available, limit-min(used, limit))
			}
			if group == "/" {
				break
			}
		}
	}
	return available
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
