package record

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/shadow"
	"github.com/ttd/ttd/engine/internal/trace"
)

// object is a file or a piece of shared memory that some image maps.
type object struct {
	id       trace.ObjectID
	fileID   fileID   // zero for anonymous memory
	file     *os.File // if it is a regular file that ttd can read
	isELF    bool
	size     uint64
	users    []*user
	writable bool        // it has had a shared, writable mapping
	written  bool        // a system call has changed it
	vetted   bool        // ttd has looked for writers outside the recording
	shadow   shadow.Copy // what its users have been told of
	dropped  func()      // if set, is called when nothing maps it any more
}

// user is an image that maps an object.
type user struct {
	*shadow.User
	image  *image
	object *object
}

func (o *object) addUser(img *image) *user {
	u := &user{image: img, object: o}
	u.User = o.shadow.Join(func() { img.behind = append(img.behind, u) })
	img.uses[o.id], o.users = u, append(o.users, u)
	return u
}

// objects are all that are mapped now.
type objects struct {
	byID   map[trace.ObjectID]*object
	byFile map[fileID]*object
	last   trace.ObjectID
}

func (all *objects) add(id fileID) *object {
	if all.byID == nil {
		all.byID, all.byFile = map[trace.ObjectID]*object{}, map[fileID]*object{}
	}
	all.last++
	o := &object{id: all.last, fileID: id}
	all.byID[o.id] = o
	if id != (fileID{}) {
		all.byFile[id] = o
	}
	return o
}

func (all *objects) close() {
	for _, o := range all.byID {
		o.file.Close()
	}
}

// forget drops an image that has ended.
func (all *objects) forget(img *image) {
	for _, region := range img.Space.Regions() {
		img.stopUsing(all.byID[region.Object])
	}
}

func (img *image) stopUsing(o *object) {
	if o == nil || img.uses[o.id] == nil {
		return
	}
	u := img.uses[o.id]
	u.Leave()
	o.users, img.behind = without(o.users, u), without(img.behind, u)
	delete(img.uses, o.id)
	all := &img.rec.objects
	if len(o.users) == 0 {
		if o.dropped != nil {
			o.dropped()
		}
		delete(all.byID, o.id)
		delete(all.byFile, o.fileID)
		o.file.Close()
		if o.fileID != (fileID{}) && o.fileID.dev != sysvDevice {
			img.rec.shared.unwatch(o.fileID.ino)
		}
	}
}

// dropUnmapped stops using an object if no region maps it.
func (img *image) dropUnmapped(o *object) {
	if o != nil && len(img.Space.Showing(o.id)) == 0 {
		img.stopUsing(o)
	}
}

// apply changes the model of the address space.
func (img *image) apply(op trace.MapOp) {
	var replaced []trace.ObjectID
	for region := range img.Space.Within(op.Span) {
		if region.Object != 0 {
			replaced = append(replaced, region.Object)
		}
	}
	img.Space.Apply(op)
	for _, id := range replaced {
		img.dropUnmapped(img.rec.objects.byID[id])
	}
}

// objectFor returns the object for a file that the image is about to map.
func (t *thread) objectFor(st *unix.Stat_t, path string, writes bool) *object {
	o := t.rec.objects.byFile[idOf(st)]
	if o == nil {
		o = t.rec.objects.add(idOf(st))
		t.rec.shared.watch(st.Ino)
		if st.Mode&unix.S_IFMT == unix.S_IFREG {
			// If it cannot be opened, its content is taken from the program's memory.
			if fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0); err == nil {
				var magic [4]byte
				_, _ = unix.Pread(fd, magic[:], 0)
				_, _ = unix.Seek(fd, 0, unix.SEEK_DATA) // it takes the file's lock, and so waits for a write that began unwatched
				o.file, o.isELF = os.NewFile(uintptr(fd), path), string(magic[:]) == "\x7fELF"
			}
		}
	}
	o.size = uint64(st.Size)
	return t.use(o, writes)
}

// use makes the image a user of an object. If any user can write to it, they all take turns from now on.
func (t *thread) use(o *object, writes bool) *object {
	if t.image.uses[o.id] == nil {
		o.addUser(t.image)
	}
	o.writable = o.writable || writes
	if o.writable {
		t.join(o)
	}
	return o
}

// fill stores the content of a new mapping of an object.
func (t *thread) fill(op *trace.MapOp, o *object) {
	var err error
	op.Object = o.id
	switch {
	case o.file == nil:
		op.Blob = t.snapshot(op.Span)
	case !o.writable && (o.isELF || op.Offset == 0 && op.Span.Len >= o.size):
		op.Attrs, op.BlobOffset = op.Attrs|trace.WholeFile, op.Offset
		op.Blob, err = t.rec.writer.StoreWhole(o.file, op.Name)
	default:
		op.Blob, err = t.rec.writer.StoreFile(o.file, op.Offset, op.Span.Len)
	}
	t.image.checkStored(err)
}

// snapshot stores a span of the program's memory, as far as it can be read.
func (t *thread) snapshot(span base.Span) trace.BlobID {
	id, err := t.rec.writer.StorePages(span.Len, func(yield func(uint64, []byte) bool) {
		wanted := true
		t.image.Pieces(span, func(at base.Addr, data []byte) { wanted = wanted && yield(uint64(at-span.Addr), data) })
	})
	t.image.checkStored(err)
	return id
}

const outsiderRisk = "what it writes there is not recorded, and the replay may diverge"

// warnOfOutsiders warns of a shared mapping that a process outside the recording may write to.
func (t *thread) warnOfOutsiders(o *object, st *unix.Stat_t, path, name string, writes bool) {
	const clockSlack = 20 * time.Millisecond // file times are coarse
	if st.Mode&unix.S_IFMT != unix.S_IFREG {
		t.rec.warn("%q is a device, and is mapped shared; %s", name, outsiderRisk)
		return
	}
	var born unix.Statx_t
	if o.vetted || !writes && strings.HasPrefix(name, "/usr/") ||
		unix.Statx(unix.AT_FDCWD, path, 0, unix.STATX_BTIME, &born) == nil && born.Mask&unix.STATX_BTIME != 0 &&
			time.Unix(born.Btime.Sec, int64(born.Btime.Nsec)).After(t.rec.started.Add(clockSlack)) {
		return
	}
	o.vetted = true
	if pid := t.rec.outsideHolder(st); pid != 0 {
		t.rec.warn("%q is mapped shared, and process %d, which is not being recorded, can write to it; %s", name, pid, outsiderRisk)
	} else if writes && time.Unix(born.Btime.Sec, int64(born.Btime.Nsec)).Before(t.rec.started.Add(-clockSlack)) {
		t.rec.warn("%q is mapped shared, and is older than the recording; if a process that is not being recorded uses it too, %s", name, outsiderRisk)
	}
}

// warnOfMixedSharing warns of bytes that an image is about to map both privately and for shared writing.
// Linux shows such writes in the private mapping too, until that is itself written. A replay does not.
func (t *thread) warnOfMixedSharing(op trace.MapOp) {
	part, shared := base.Span{Addr: base.Addr(op.Offset), Len: op.Span.Len}, op.Attrs&trace.Shared != 0
	if !t.rec.objects.byID[op.Object].writable {
		return
	}
	for _, r := range t.image.Space.Regions() {
		writes := r.Shared() && r.Writable() || shared && op.Prot&unix.PROT_WRITE != 0
		if r.Object == op.Object && r.Shared() != shared && writes && r.InObject().Overlaps(part) && op.Span.Intersect(r.Span) != r.Span {
			t.rec.warn("%q is mapped both shared and private; if the private mapping is read after a write to the other, the replay may diverge", op.Name)
		}
	}
}

// outsideHolder returns a process outside the recording that has a file open or mapped for writing, or zero.
func (r *recorder) outsideHolder(st *unix.Stat_t) int {
	mapped := fmt.Appendf(nil, " %02x:%02x %d ", unix.Major(st.Dev), unix.Minor(st.Dev), st.Ino)
	dirs, _ := filepath.Glob("/proc/[0-9]*") // the pattern is sound
	for _, dir := range dirs {
		pid, _ := strconv.Atoi(filepath.Base(dir))
		if r.threads[pid] != nil || pid == os.Getpid() || pid == r.PID {
			continue
		}
		maps, _ := os.ReadFile(dir + "/maps") // another user's is closed to ttd
		for line := range bytes.Lines(maps) {
			if bytes.Contains(line, mapped) && (bytes.Contains(line, []byte("w-s ")) || bytes.Contains(line, []byte("wxs "))) {
				return pid
			}
		}
		links, _ := filepath.Glob(dir + "/fd/*")
		for _, link := range links {
			var mode, file unix.Stat_t
			if unix.Lstat(link, &mode) == nil && mode.Mode&unix.S_IWUSR != 0 && unix.Stat(link, &file) == nil && idOf(&file) == idOf(st) {
				return pid
			}
		}
	}
	return 0
}
