package record

import (
	"os"
	"strings"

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
	writable bool // it has had a shared, writable mapping
	written  bool // a system call has changed it
	exposure exposure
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
	for _, u := range img.uses {
		img.stopUsing(u.object)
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
		img.rec.outsiders.forget(o)
		delete(all.byID, o.id)
		delete(all.byFile, o.fileID)
		o.file.Close()
		if o.fileID != (fileID{}) && o.fileID.dev != sysvDevice {
			img.rec.shared.unwatch(o.fileID.ino)
		}
	}
}

// dropUnmapped stops using an object if no region maps it, and the fast path cannot map it again.
func (img *image) dropUnmapped(o *object) {
	if o != nil && o != img.remapping.mappable.object && len(img.Space.Showing(o.id)) == 0 {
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
	for region := range img.Space.Within(op.Span) {
		if region.Shared() && (op.Action == trace.Map || op.Action == trace.Move) {
			img.remapping.noteShared(region.Span)
		}
	}
	if op.Object != 0 || op.Action == trace.Move || len(replaced) > 0 {
		img.surveyed = 0
	}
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
	if writes && !o.writable && o.file != nil {
		t.rec.writer.Forget(o.file)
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

// vet decides how exposed a file is that has been mapped shared, and warns of a device.
func (all *outsiders) vet(g *group, o *object, st *unix.Stat_t, name string, writes bool) {
	if all.lent[o.fileID] {
		all.exposeLent(o, st, name)
	}
	switch user := os.Geteuid(); {
	case st.Mode&unix.S_IFMT != unix.S_IFREG:
		all.rec.warn("%q is a device, and is mapped shared; %s", name, outsiderRisk)
	case o.exposure != sheltered || !writes && strings.HasPrefix(name, "/usr/"):
	case writes && user != 0 && st.Uid != uint32(user): // its owner's processes are hidden
		all.expose(o, foreign)
	case o.file != nil && !all.rec.attached(): // an alarm's signal must not outlive the recording
		all.expose(o, reachable)
		all.cover(g, o)
	case all.holder(idOf(st)) != 0:
		all.expose(o, foreign)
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
