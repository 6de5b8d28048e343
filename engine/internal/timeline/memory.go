package timeline

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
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
	groups, _ := os.ReadFile("/proc/self/cgroup")
	return min(available, groupRoom("/sys/fs/cgroup", string(groups)))
}

// groupRoom returns the least memory that the listed control groups and their ancestors can still be given.
func groupRoom(root, groups string) uint64 {
	room := ^uint64(0)
	for line := range strings.Lines(groups) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) < 3 || fields[1] != "" && fields[1] != "memory" {
			continue
		}
		limitFile, usedField := "memory.max", "anon "
		if fields[1] == "memory" {
			limitFile, usedField = "memory.limit_in_bytes", "total_rss "
		}
		for group := filepath.Clean("/" + fields[2]); ; group = filepath.Dir(group) {
			dir := filepath.Join(root, fields[1], group)
			if limit, ok := readNumber(filepath.Join(dir, limitFile), ""); ok {
				used, _ := readNumber(filepath.Join(dir, "memory.stat"), usedField) // cached files give way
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
