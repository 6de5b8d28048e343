package record

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

func procPath(tid int, name string) string { return "/proc/" + strconv.Itoa(tid) + "/" + name }

// readProc reads a file of a thread. It makes half the calls of os.ReadFile, which counts at each new program.
func readProc(tid int, name string) ([]byte, error) {
	fd, err := unix.Open(procPath(tid, name), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	for text := make([]byte, 0, 2048); ; {
		n, err := unix.Read(fd, text[len(text):cap(text)])
		if n <= 0 {
			return text, err
		}
		text = slices.Grow(text[:len(text)+n], 1)
	}
}

// statField is the number of a field in /proc/TID/stat, as proc(5) gives it.
type statField int

const (
	statState    statField = 3 // the first after the name
	statStartBrk statField = 47
	statArgStart statField = 48
	statArgEnd   statField = 49
)

// procStat is that file from the state on, and the thread's name. It is empty for a thread that is gone.
type procStat struct {
	name   string
	fields []string
}

func readStat(tid int) procStat {
	text, _ := readProc(tid, "stat")
	start, end := bytes.IndexByte(text, '('), bytes.LastIndexByte(text, ')')
	if start < 0 || end < start {
		return procStat{}
	}
	return procStat{string(text[start+1 : end]), strings.Fields(string(text[end+1:]))}
}

func (s procStat) number(field statField) (n uint64) {
	if i := int(field - statState); i < len(s.fields) {
		n, _ = strconv.ParseUint(s.fields[i], 10, 64) // the kernel wrote it
	}
	return n
}
