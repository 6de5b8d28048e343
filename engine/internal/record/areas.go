package record

import (
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/tracee"
)

// area is a mapping as the kernel lists it.
type area struct {
	base.Span
	prot                  uint8
	attrs                 trace.MapAttrs
	offset, device, inode uint64
	name                  string
	swapped               bool // some of it is
}

// kernels reports whether the area is one of those that the kernel lends to every process.
func (a area) kernels() bool { return strings.HasPrefix(a.name, "[v") }

// listing is a file in /proc/PID that lists areas.
type listing string

const (
	brief listing = "maps"
	// detailed also gives the attributes other than Shared, and takes time for every page.
	detailed listing = "smaps"
)

var vmFlags = map[string]trace.MapAttrs{"gd": trace.GrowsDown, "dc": trace.DontFork, "wf": trace.WipeOnFork}

func (t *thread) readAreas(from listing) (areas []area) {
	text, err := readProc(t.ID, string(from))
	if err != nil {
		tracee.Fail("cannot record process %d (its program must be readable): %w", t.process.pid, err)
	}
	for line := range strings.Lines(string(text)) {
		switch key, rest, _ := strings.Cut(line, " "); {
		case key == "VmFlags:":
			for flag := range strings.FieldsSeq(rest) {
				areas[len(areas)-1].attrs |= vmFlags[flag]
			}
		case key == "Swap:":
			areas[len(areas)-1].swapped = strings.TrimSpace(rest) != "0 kB"
		case !strings.HasSuffix(key, ":"):
			areas = append(areas, parseArea(line))
		}
	}
	if len(areas) == 0 {
		panic(tracee.Gone{})
	}
	return areas
}

// parseArea reads "start-end perms offset major:minor inode name".
func parseArea(line string) (a area) {
	next := func(end string) (field string) {
		field, line, _ = strings.Cut(line, end)
		return field
	}
	number := func(end string, radix int) uint64 {
		n, _ := strconv.ParseUint(next(end), radix, 64) // the kernel wrote it
		return n
	}
	a.Span = base.Between(base.Addr(number("-", 16)), base.Addr(number(" ", 16)))
	for _, letter := range next(" ") {
		a.prot |= protLetters[letter]
		if letter == 's' {
			a.attrs = trace.Shared
		}
	}
	a.offset = number(" ", 16)
	a.device = unix.Mkdev(uint32(number(":", 16)), uint32(number(" ", 16)))
	a.inode = number(" ", 10)
	a.name = strings.TrimSpace(line)
	return a
}

var protLetters = map[rune]uint8{'r': unix.PROT_READ, 'w': unix.PROT_WRITE, 'x': unix.PROT_EXEC}

// reconcile returns the changes that make the model of a span agree with the kernel, after a call that has failed.
// The kernel works through a range one area at a time, and does not undo what it has done.
func (t *thread) reconcile(span base.Span, from listing) (ops []trace.MapOp) {
	const inherited = trace.DontFork | trace.WipeOnFork
	regions := slices.Collect(t.image.Space.Within(span))
	if len(regions) == 0 || span.Addr != span.Addr.PageDown() {
		return nil
	}
	areas := t.readAreas(from)
	for _, region := range regions {
		gaps := []base.Span{region.Span}
		for _, a := range areas {
			part := a.Intersect(region.Span)
			if part.Len == 0 {
				continue
			}
			gaps = base.Subtract(gaps, part)
			if a.prot != region.Prot {
				ops = append(ops, protect(part, a.prot))
			}
			if from == detailed && (a.attrs^region.Attrs)&inherited != 0 {
				ops = append(ops, inherit(part, inherited, a.attrs&inherited))
			}
		}
		if region.Attrs&trace.GrowsDown != 0 { // the model has a stack at its full size from the start
			continue
		}
		for _, gap := range gaps {
			ops = append(ops, change(trace.Unmap, gap))
		}
	}
	return ops
}
