package record

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/syscalls"
)

// addressee names the task whose memory a call writes: by process_vm_writev, or through /proc/PID/mem.
// Where the name may fit several, all count as written. To log bytes that have not changed does no harm.
type addressee struct {
	id     int  // zero if the task has gone, and any process may have its memory
	nested bool // the id is one in another PID namespace than ttd's
}

func (a addressee) fits(t *thread) bool {
	if a.nested && a.id != 0 {
		return slices.Contains(readStatus(t.ID).ids()[1:], a.id)
	}
	return a.id == 0 || a.id == t.ID
}

// memoryOwner returns whose memory a descriptor's file is, or nil for any other file.
func memoryOwner(fdPath string, st *unix.Stat_t) *addressee {
	link, _ := os.Readlink(fdPath) // a sibling may have closed it
	name, gone := strings.CutSuffix(link, deletedSuffix)
	var system unix.Statfs_t
	if filepath.Base(name) != "mem" || unix.Statfs(fdPath, &system) != nil || system.Type != unix.PROC_SUPER_MAGIC {
		return nil
	}
	id, _ := strconv.Atoi(filepath.Base(filepath.Dir(name)))
	var own unix.Stat_t
	// Another mount of /proc may be of any namespace.
	if gone || unix.Stat("/proc/self", &own) != nil || own.Dev != st.Dev {
		id = 0
	}
	return &addressee{id: id}
}

// writeProcess records process_vm_writev.
func writeProcess(t *thread, c *call) {
	to := addressee{id: int(int32(c.Args[0])), nested: len(readStatus(t.ID).ids()) > 1}
	if to.id == 0 {
		to.id = -1
	}
	poke(t, c, to, func() []base.Span { return syscalls.RemoteSpans(c.Call, t.image.Mem) })
}

// writeMemoryFile records a write to /proc/PID/mem.
func writeMemoryFile(t *thread, c *call) {
	poke(t, c, *c.memory, func() []base.Span {
		span := base.Span{Addr: base.Addr(c.Args[3])}
		if c.Number == unix.SYS_WRITE || c.Number == unix.SYS_WRITEV || c.Number == unix.SYS_PWRITEV2 && int64(c.Args[3]) == -1 {
			span.Addr = base.Addr(t.position(c.fd))
		}
		for _, part := range c.row.Sent(c.Call, math.MaxInt32, t.image.Mem) {
			span.Len += part.Len
		}
		if c.Number == unix.SYS_WRITE || c.Number == unix.SYS_PWRITE64 {
			span.Len = min(span.Len, c.Args[2])
		}
		return []base.Span{span}
	})
}

// poke makes a call that fills spans of a task's memory, in order. The task's image logs them before it next runs.
func poke(t *thread, c *call, to addressee, spans func() []base.Span) {
	images := stopImages(t, to)
	wanted := spans()
	for _, img := range images {
		for _, span := range wanted {
			reach := base.Span{Addr: span.Addr, Len: min(span.Len, img.Space.Mapped(span)+1)} // the kernel stops at a gap
			if slices.ContainsFunc(img.reserved(), reach.Overlaps) {
				t.refuseRange(c, span, unix.EFAULT)
				return
			}
		}
	}
	c.mappable = true
	t.perform(c)
	if c.result != -int64(unix.EFAULT) { // that may come after some pages have been written
		wanted = syscalls.FirstBytes(wanted, uint64(max(c.result, 0)))
	}
	for _, img := range images {
		img.kernelWrote(wanted...)
	}
	t.finish(c)
}

// stopImages returns the recorded images that an addressee may be in, once none of them runs or will before the thread's turn ends.
func stopImages(t *thread, to addressee) []*image {
	for {
		var images []*image
		starting := false
		for _, other := range t.rec.threads {
			switch {
			case other.dying || !to.fits(other):
			case other.image == nil:
				starting = true
			case !slices.Contains(images, other.image):
				images = append(images, other.image)
			}
		}
		if starting { // a call lets the loop get on with it
			restore := t.BlockSignals()
			t.Inject(unix.SYS_SCHED_YIELD)
			restore()
		} else if !t.joinImages(images) {
			return images
		}
	}
}
